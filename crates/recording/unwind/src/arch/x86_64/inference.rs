//! Works out the rule for code without tables, by following its instructions to a return.
//!
//! Whatever a function has done to its stack, its way out undoes. So any one path to a return says
//! where the return address and the saved registers are, and the function's start need not be known.

use core::ops::Range;

use gimli::{Register, X86_64};
use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec};

use super::rule::{AT_FRAME_POINTER, LOST, Rule};
use super::symbolic::{Origin, RBP, RSP, State, Value, immediate};
use super::{CALLEE_SAVED, code};
use crate::Memory;
use crate::frame::bit;
use crate::rule::Kind;

/// Over all paths. It bounds the time for one address at about a millisecond.
const MOST_INSTRUCTIONS: u32 = 1 << 15;
const MOST_PATHS: usize = 24;
const BY_NUMBER: [Register; 16] = {
    use X86_64 as R;
    [
        R::RAX,
        R::RCX,
        R::RDX,
        R::RBX,
        R::RSP,
        R::RBP,
        R::RSI,
        R::RDI,
        R::R8,
        R::R9,
        R::R10,
        R::R11,
        R::R12,
        R::R13,
        R::R14,
        R::R15,
    ]
};
/// The numbers of [`CALLEE_SAVED`].
const SAVED_NUMBERS: [u8; 6] = [3, RBP, 12, 13, 14, 15];

struct Search<'a, M> {
    module: Range<usize>,
    memory: &'a mut M,
    /// By a hash of a branch's address: whether it has been passed an odd number of times.
    turns: [u64; 64],
    instructions_left: u32,
}

impl Rule {
    /// `pc` is the next instruction to run, or a return address if it `is_after_call`.
    pub fn infer(
        pc: usize,
        is_after_call: bool,
        module: Range<usize>,
        memory: &mut impl Memory,
    ) -> Rule {
        if code::is_root(pc, memory) || code::is_signal_return(pc, memory) {
            return Rule::of(Kind::UNKNOWN);
        }
        let mut search =
            Search { module, memory, turns: [0; _], instructions_left: MOST_INSTRUCTIONS };
        let found = (0..MOST_PATHS).find_map(|path| {
            rule_at_return(&search.path(pc, is_after_call, path >= MOST_PATHS / 2)?)
        });
        found.unwrap_or(Rule::of(Kind::UNKNOWN))
    }
}

impl<M: Memory> Search<'_, M> {
    fn decode(&mut self, pc: usize) -> Option<Instruction> {
        self.instructions_left = self.instructions_left.checked_sub(1)?;
        let first = self.memory.read(Some(pc).filter(|pc| self.module.contains(pc))?)?;
        let second = self.memory.read(pc.wrapping_add(8)).unwrap_or(0);
        let bytes = [first, second].map(usize::to_le_bytes);
        InstDecoder::default().decode_slice(bytes.as_flattened()).ok()
    }

    /// A branch goes forwards the first time, and then each way by turns. So a path leaves any loop,
    /// and each new path differs from those before.
    fn takes(&mut self, pc: usize, is_forward: bool) -> bool {
        let hash = pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52;
        let Some(word) = self.turns.get_mut(hash / 64) else { return is_forward };
        *word ^= 1 << (hash % 64);
        (*word >> (hash % 64) & 1 == 1) == is_forward
    }

    /// The state at a return, or `None` if this path leads nowhere. Padding after a call mostly means
    /// that the function ends there, but may also align a loop.
    fn path(
        &mut self,
        mut pc: usize,
        mut is_after_call: bool,
        passes_padding: bool,
    ) -> Option<State> {
        let mut state = State::new();
        // A call that never returns may be followed by another function, whose return is not ours.
        // That one has the stack pointer of the call, or a lower one.
        let mut at_call = None::<Value>;
        // The latest instructions that moved the stack pointer, oldest first, each with where that was.
        let (start, mut moves) = (pc, [None::<(usize, Value)>; 8]);
        loop {
            let instruction = self.decode(pc)?;
            let (opcode, length) = (instruction.opcode(), instruction.len().to_const() as usize);
            let (next, top) = (pc.wrapping_add(length), state.get(RSP));
            let operand = (instruction.operand_count() > 0).then(|| instruction.operand(0));
            let offset = operand.as_ref().and_then(immediate);
            let target = offset.map(|offset| next.wrapping_add_signed(offset as isize));
            let is_padding = opcode == Opcode::NOP && length > 1 && !passes_padding;
            if is_after_call {
                (!is_padding && opcode != Opcode::ENDBR64).then_some(())?;
                let is_outermost =
                    at_call.is_none_or(|it| it.origin == top.origin && it.offset < top.offset);
                at_call = at_call.filter(|_| !is_outermost).or(Some(top));
            }
            let is_own_return =
                at_call.is_none_or(|it| it.origin != top.origin || it.offset < top.offset);
            is_after_call = opcode == Opcode::CALL;
            pc = match (opcode, operand) {
                (Opcode::RETURN, None) => return is_own_return.then_some(state),
                // A tail call by way of the loader's table.
                (Opcode::JMP, Some(Operand::Disp { base, .. })) if base == RegSpec::rip() => {
                    return is_own_return.then_some(state);
                }
                (Opcode::JMP, _) => target?,
                (Opcode::RETURN | Opcode::RETF | Opcode::JMPF | Opcode::IRETQ, _) => return None,
                (Opcode::UD2 | Opcode::HLT | Opcode::INT, _) => return None,
                _ if opcode.is_jcc() || matches!(opcode, Opcode::JRCXZ | Opcode::LOOP) => {
                    // How often a loop turns is not known, so one that moves the stack pointer loses it.
                    let body = target?..pc;
                    let first = moves.iter().flatten().find(|it| body.contains(&it.0));
                    if first.is_some_and(|it| it.1 != top) && !body.contains(&start.wrapping_sub(1))
                    {
                        state.forget(RSP);
                    }
                    target.filter(|&target| self.takes(pc, target > pc)).unwrap_or(next)
                }
                _ => {
                    state.run(&instruction);
                    if state.get(RSP) != top {
                        moves.rotate_left(1);
                        moves[7] = Some((pc, top));
                    }
                    next
                }
            };
        }
    }
}

fn rule_at_return(state: &State) -> Option<Rule> {
    let cfa = state.get(RSP).plus(8);
    let register = |number: u8| BY_NUMBER.get(usize::from(number)).map(|it| it.0 as u8);
    let mut rule = match cfa.origin {
        Origin::Register(RSP) if cfa.offset < 8 => return None,
        Origin::Register(base) => Rule {
            cfa_register: register(base)?,
            cfa_offset: cfa.offset,
            ..Rule::of(Kind::INFERRED)
        },
        // A stack pointer that comes from anywhere but the frame is that of another coroutine.
        Origin::Loaded(base @ (RSP | RBP), cfa_offset) => Rule {
            cfa_register: register(base)?,
            cfa_offset,
            after_load: cfa.offset.try_into().ok()?,
            ..Rule::of(Kind::INFERRED_LOAD)
        },
        _ => return None,
    };
    for ((number, saved), slot) in SAVED_NUMBERS.into_iter().zip(CALLEE_SAVED).zip(&mut rule.slots)
    {
        let value = state.get(number);
        let address = match value.origin {
            _ if value == Value::of(Origin::Register(number)) => continue,
            Origin::Loaded(base, offset) => Some(Value::of(Origin::Register(base)).plus(offset)),
            Origin::LoadedTwice(base, first, offset) => {
                Some(Value::of(Origin::Loaded(base, first)).plus(offset))
            }
            _ => None,
        };
        let address = address.filter(|it| it.origin == cfa.origin && value.offset == 0);
        let bytes = address.map(|it| cfa.offset.wrapping_sub(it.offset));
        let words = bytes.filter(|&bytes| bytes > 0 && bytes % 8 == 0).map(|bytes| bytes / 8);
        let words =
            words.and_then(|words| u8::try_from(words).ok()).filter(|&it| it < AT_FRAME_POINTER);
        let is_at_frame_pointer = value == Value::of(Origin::Loaded(RBP, 0));
        *slot = words.unwrap_or(if is_at_frame_pointer { AT_FRAME_POINTER } else { LOST });
        rule.saved |= bit(saved) as u16;
    }
    Some(rule)
}
