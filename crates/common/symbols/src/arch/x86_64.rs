//! What x86-64's instructions mean.

use std::ops::Range;

use object::elf::{self, RelocationType};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec, register_class};

use super::{Data, Lead, Processor};
use crate::code::{Arithmetic, Flow, Table};

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];

pub(super) struct X86_64;

/// The starts of mnemonics, without the `v`. Moves, shuffles, comparisons and conversions are no work.
const ARITHMETIC: [&str; 16] = [
    "add", "sub", "mul", "div", "sqrt", "rsqrt", "rcp", "min", "max", "fmadd", "fmsub", "fnm",
    "hadd", "hsub", "dp", "scalef",
];
const X87_ARITHMETIC: [&str; 5] = ["fadd", "fsub", "fmul", "fdiv", "fsqrt"];

/// Each with the address after it. They end at anything that is no instruction.
fn decode(mut code: &[u8], mut address: u64) -> impl Iterator<Item = (Instruction, u64)> {
    let decoder = InstDecoder::default();
    std::iter::from_fn(move || {
        let instruction = decoder.decode_slice(code).ok()?;
        let length = instruction.len().to_const();
        (code, address) = (code.get(length as usize..)?, address.checked_add(length)?);
        Some((instruction, address))
    })
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = Operand> {
    (0..instruction.operand_count()).map(|index| instruction.operand(index))
}

fn flow(instruction: &Instruction, next: u64) -> Flow {
    let target = || match operands(instruction).next()? {
        Operand::ImmediateI8 { imm } => next.checked_add_signed(imm.into()),
        Operand::ImmediateI32 { imm } => next.checked_add_signed(imm.into()),
        _ => None,
    };
    match instruction.opcode() {
        Opcode::NOP => Flow::Nothing,
        Opcode::CALL => target().map_or(Flow::Next, Flow::Call),
        Opcode::JMP => target().map_or(Flow::Computed, Flow::Jump),
        Opcode::RETURN | Opcode::UD2 | Opcode::HLT | Opcode::INT => Flow::End,
        Opcode::JRCXZ | Opcode::LOOP => target().map_or(Flow::Next, Flow::Branch),
        opcode if opcode.is_jcc() => target().map_or(Flow::Next, Flow::Branch),
        _ => Flow::Next,
    }
}

/// Recognises the jumps of switches, in the order of the addresses.
#[derive(Default)]
struct Switches {
    /// The last address that each register was given. A loop loads that of its table before it starts.
    addresses: [Option<u64>; 16],
    /// The table whose address has been added to an entry, and the bound that a value was compared with.
    /// Each has the address after its instruction.
    added: Option<(u64, u64)>,
    compared: Option<(usize, u64)>,
}

impl Switches {
    /// The instructions of one switch lie within so many bytes.
    const NEAR: u64 = 48;

    fn follow(&mut self, instruction: &Instruction, next: u64) -> Option<Table> {
        let opcode = instruction.opcode();
        matches!(opcode, Opcode::LEA | Opcode::ADD | Opcode::CMP | Opcode::JMP).then_some(())?;
        let number = |operand: Option<Operand>| match operand? {
            Operand::Register { reg } if reg.class() == register_class::Q => {
                Some(usize::from(reg.num()))
            }
            _ => None,
        };
        let mut operands = operands(instruction);
        let (first, second) = (operands.next(), operands.next());
        let entries = self.compared.filter(|it| next - it.1 < Switches::NEAR).map(|it| it.0 + 1);
        match (opcode, first, second) {
            (Opcode::LEA, to, Some(Operand::Disp { base, disp })) if base == RegSpec::rip() => {
                self.addresses[number(to)?] = next.checked_add_signed(disp.into())
            }
            (Opcode::ADD, _, from) => self.added = Some((self.addresses[number(from)?]?, next)),
            (Opcode::CMP, _, Some(Operand::ImmediateI8 { imm })) => {
                self.compared = Some((imm as u8 as usize, next))
            }
            (Opcode::CMP, _, Some(Operand::ImmediateI32 { imm })) => {
                self.compared = Some((imm as u32 as usize, next))
            }
            (Opcode::JMP, Some(Operand::MemIndexScaleDisp { scale: 8, disp, .. }), _) => {
                return Some(Table {
                    address: disp as u32 as u64,
                    entry_bytes: 8,
                    is_signed: false,
                    base: 0,
                    shift: 0,
                    entries,
                });
            }
            (Opcode::JMP, Some(Operand::Register { .. }), _) => {
                let (address, _) = self.added.filter(|it| next - it.1 < Switches::NEAR)?;
                return Some(Table {
                    address,
                    entry_bytes: 4,
                    is_signed: true,
                    base: address,
                    shift: 0,
                    entries,
                });
            }
            _ => {}
        }
        None
    }
}

fn lead(stub: &[u8], address: u64) -> Option<Lead> {
    let code = stub.strip_prefix(ENDBR64).unwrap_or(stub);
    match code {
        // `jmp *slot(%rip)`: plain, after a `bnd` prefix, or after mold's `mov $index, %r11d`.
        [0xff, 0x25, rest @ ..]
        | [0xf2, 0xff, 0x25, rest @ ..]
        | [0x41, 0xbb, _, _, _, _, 0xff, 0x25, rest @ ..] => {
            let (displacement, after) = rest.split_first_chunk()?;
            let next = address.wrapping_add((stub.len() - after.len()) as u64);
            let slot = next.wrapping_add_signed(i32::from_le_bytes(*displacement).into());
            Some(Lead::Slot { address: slot })
        }
        // `push $index`: the lazy half of a stub whose jump is in `.plt.sec`.
        [0x68, rest @ ..] => {
            let index = u32::from_le_bytes(*rest.first_chunk()?) as usize;
            Some(Lead::Relocation { index })
        }
        _ => None,
    }
}

impl Processor for X86_64 {
    fn flows(&self, code: &[u8], address: u64) -> Vec<(Flow, u64)> {
        let mut switches = Switches::default();
        decode(code, address)
            .map(move |(instruction, next)| {
                let table = switches.follow(&instruction, next);
                (table.map_or_else(|| flow(&instruction, next), Flow::Switch), next)
            })
            .collect()
    }

    fn arithmetic(&self, code: &[u8]) -> Vec<Arithmetic> {
        decode(code, 0)
            .filter_map(|(instruction, _)| {
                let mnemonic = instruction.opcode().to_string();
                let (plain, is_baseline) =
                    (mnemonic.trim_start_matches('v'), !mnemonic.starts_with('v'));
                let starts = |all: &[&str]| all.iter().any(|start| plain.starts_with(start));
                let widest =
                    || operands(&instruction).filter_map(|it| it.width()).max().unwrap_or(0);
                let vector_bits = match plain.get(plain.len().checked_sub(2)?..)? {
                    "ss" | "sd" | "sh" if starts(&ARITHMETIC) => 0,
                    "ps" | "pd" | "ph" if starts(&ARITHMETIC) => 8 * u32::from(widest()),
                    _ => starts(&X87_ARITHMETIC).then_some(0)?,
                };
                Some(Arithmetic { vector_bits, is_baseline })
            })
            .collect()
    }

    fn call_before(&self, code: &[u8], address: u64) -> Option<u64> {
        let &[0xe8, ref offset @ ..] = code.last_chunk::<5>()? else { return None };
        address.checked_add(1)?.checked_add_signed(i32::from_le_bytes(*offset).into())
    }

    fn main_from(&self, entry: &[u8], address: u64, _: Data) -> Option<u64> {
        const MOST_INSTRUCTIONS: usize = 24;
        let before_call = decode(entry, address).take(MOST_INSTRUCTIONS);
        let mut before_call = before_call.take_while(|it| it.0.opcode() != Opcode::CALL);
        before_call.find_map(|(instruction, next)| {
            let mut operands = operands(&instruction);
            let is_first = |reg| reg == RegSpec::rdi() || reg == RegSpec::edi();
            matches!(operands.next()?, Operand::Register { reg } if is_first(reg)).then_some(())?;
            match (instruction.opcode(), operands.next()?) {
                (Opcode::LEA, Operand::Disp { base, disp }) if base == RegSpec::rip() => {
                    next.checked_add_signed(disp.into())
                }
                (Opcode::MOV, Operand::ImmediateI32 { imm }) => imm.try_into().ok(),
                _ => None,
            }
        })
    }

    fn stubs(&self, code: &[u8], address: u64) -> Vec<(Range<u64>, Lead)> {
        // A stub that is never bound lazily is just a jump and a short no-op.
        let is_short =
            matches!(code, [0xff, 0x25, _, _, _, _, 0x66, 0x90, ..] | [0xf2, 0xff, 0x25, ..]);
        let size = if is_short { 8 } else { 16 };
        let stub = |(code, start): (&[u8], u64)| {
            Some((start..start.saturating_add(size as u64), lead(code, start)?))
        };
        code.chunks(size).zip((address..u64::MAX).step_by(size)).filter_map(stub).collect()
    }

    fn slot_relocations(&self) -> [RelocationType; 3] {
        [elf::R_X86_64_JUMP_SLOT, elf::R_X86_64_GLOB_DAT, elf::R_X86_64_IRELATIVE]
    }
}

#[test]
fn only_arithmetic_has_a_width() {
    let cases: [(&[u8], _); 8] = [
        (&[0xf2, 0x0f, 0x58, 0xc1], Some((0, true))),   // addsd
        (&[0x66, 0x0f, 0x59, 0x07], Some((128, true))), // mulpd (%rdi)
        (&[0xc4, 0xe2, 0xf5, 0xb8, 0xc2], Some((256, false))), // vfmadd231pd ymm
        (&[0x62, 0xf1, 0x74, 0x49, 0x58, 0xc2], Some((512, false))), // vaddps zmm{k1}
        (&[0xd8, 0xc1], Some((0, true))),               // fadd
        (&[0xc5, 0xfd, 0x28, 0xc1], None),              // vmovapd
        (&[0x66, 0x0f, 0xfe, 0xc1], None),              // paddd
        (&[0x48, 0x01, 0xc8], None),                    // add
    ];
    for (code, expected) in cases {
        let found = X86_64.arithmetic(code).first().map(|it| (it.vector_bits, it.is_baseline));
        assert_eq!(found, expected, "{code:x?}");
    }
}
