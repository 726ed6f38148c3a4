// Functions without unwind tables, each with another kind of frame. They spin for x0 turns.
    .text
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm
    .macro spin
1:  subs x0, x0, 1
    b.ne 1b
    .endm

// As the kernels of BLAS libraries: it keeps x30 and uses x29 for data.
function leaf
    sub sp, sp, 176
    stp d8, d9, [sp]
    str x29, [sp, 160]
    mov x29, 0
    spin
    ldr x29, [sp, 160]
    ldp d8, d9, [sp]
    add sp, sp, 176
    ret
    .size leaf, . - leaf

// It signs its return address, and has no frame pointer.
function signs
    hint 25
    str x30, [sp, -48]!
    mov x30, 0
    spin
    ldr x30, [sp], 48
    hint 29
    ret
    .size signs, . - signs

// Its frame has a size that only x29 undoes.
function realigns
    stp x29, x30, [sp, -32]!
    mov x29, sp
    sub x9, sp, 1024
    and sp, x9, -256
    bl leaf
    mov sp, x29
    ldp x29, x30, [sp], 32
    ret
    .size realigns, . - realigns

// Its loop has its exit at the start.
function circles
    stp x19, x30, [sp, -16]!
    mov x30, 0
1:  cbz x0, 2f
    sub x0, x0, 1
    b 1b
2:  ldp x19, x30, [sp], 16
    ret
    .size circles, . - circles

    .section .note.GNU-stack, "", @progbits
