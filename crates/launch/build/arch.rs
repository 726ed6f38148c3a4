//! The instructions of the object for Global Arrays, for the processor that is being built for.

pub struct Code {
    /// Jumps through the slot with this label.
    pub jump: fn(&str) -> String,
    /// Looks `.Lattach` up, and calls it with `.Lslots` and this count. Else it clears `dlerror`.
    pub start: fn(usize) -> String,
}

impl Code {
    pub fn of_target() -> Code {
        match std::env::var("CARGO_CFG_TARGET_ARCH").as_deref() {
            Ok("aarch64") => AARCH64,
            _ => X86_64,
        }
    }
}

const X86_64: Code = Code {
    jump: |slot| format!("jmp *{slot}(%rip)"),
    start: |count| {
        format!(
            "
    push %rax
    .cfi_adjust_cfa_offset 8
    xor %edi, %edi
    lea .Lattach(%rip), %rsi
    call dlsym@PLT
    test %rax, %rax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    jnz 1f
    jmp dlerror@PLT
1:  lea .Lslots(%rip), %rdi
    mov ${count}, %esi
    jmp *%rax"
        )
    },
};

const AARCH64: Code = Code {
    jump: |slot| format!("adrp x16, {slot}\nldr x16, [x16, :lo12:{slot}]\nbr x16"),
    start: |count| {
        format!(
            "
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    mov x0, 0
    adrp x1, .Lattach
    add x1, x1, :lo12:.Lattach
    bl dlsym
    mov x16, x0
    ldr x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    cbnz x16, 1f
    b dlerror
1:  adrp x0, .Lslots
    add x0, x0, :lo12:.Lslots
    mov w1, {count}
    br x16"
        )
    },
};
