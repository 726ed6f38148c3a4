//! Finds the rule for code without tables, by following its instructions to a return.
//!
//! Only what moves sp, or saves and loads x29 and x30, matters. Those few instructions are told by
//! their bits. A way that does anything else to sp is given up, and another branch is tried.

use core::ops::Range;

use super::{FP, RA, Rule, SP, code};
use crate::Memory;
use crate::rule::Kind;

const MOST_INSTRUCTIONS: u32 = 50_000;
const MOST_BRANCHES: usize = 32;
const MOST_JUMPS: usize = 128;

/// Where the value that a register has at the return comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The register itself, at the start.
    Itself,
    /// The stack, at this offset from the base.
    Stack(i32),
    Lost,
}

#[derive(Clone, Copy)]
struct Tracked {
    origin: Origin,
    /// Where the way has stored the value that the register had at the start.
    stored_at: Option<i32>,
}

/// One way through the code.
#[derive(Clone, Copy)]
struct Way {
    pc: usize,
    /// Offsets count from sp at the start, or else from x29.
    is_from_frame_pointer: bool,
    /// `None` once it has been changed by an unknown amount.
    sp: Option<i32>,
    /// Its offset, if the way has made x29 point into the stack.
    frame_pointer: Option<i32>,
    /// x29 and x30.
    tracked: [Tracked; 2],
}

enum Flow {
    Next,
    Jump(i32),
    Branch(i32),
    Return,
    /// Its end is not known.
    Unknown,
}

/// `width` bits from bit `low` on.
fn field(instruction: u32, low: u32, width: u32) -> u32 {
    instruction.unbounded_shr(low) & !u32::MAX.unbounded_shl(width)
}

fn signed(instruction: u32, low: u32, width: u32) -> i32 {
    let unused = 32u32.wrapping_sub(width);
    (field(instruction, low, width).unbounded_shl(unused) as i32).unbounded_shr(unused)
}

fn flow(instruction: u32) -> Flow {
    match instruction {
        // ret, retaa and retab
        0xd65f_03c0 | 0xd65f_0bff | 0xd65f_0fff => Flow::Return,
        // br x16 and br x17, by which stubs and tail calls leave
        0xd61f_0200 | 0xd61f_0220 => Flow::Return,
        _ if instruction >> 26 == 0b00_0101 => Flow::Jump(signed(instruction, 0, 26)),
        // b.cond, cbz and cbnz
        _ if instruction >> 24 == 0x54 || field(instruction, 25, 6) == 0b01_1010 => {
            Flow::Branch(signed(instruction, 5, 19))
        }
        // tbz and tbnz
        _ if field(instruction, 25, 6) == 0b01_1011 => Flow::Branch(signed(instruction, 5, 14)),
        // Other jumps through a register, brk, and the undefined instructions that fill gaps.
        _ if instruction >> 25 == 0b110_1011 && !code::is_call(instruction) => Flow::Unknown,
        _ if instruction >> 21 == 0b110_1010_0001 || instruction >> 16 == 0 => Flow::Unknown,
        _ => Flow::Next,
    }
}

/// A load or a store at a constant distance from sp.
struct Transfer {
    is_load: bool,
    /// Those of them that are whole general registers.
    registers: [Option<u32>; 2],
    offset: i32,
    /// What is added to sp.
    advance: i32,
}

impl Transfer {
    fn of(instruction: u32) -> Option<Transfer> {
        let bits = |low, width| field(instruction, low, width);
        (bits(5, 5) == SP.0.into()).then_some(())?;
        let (is_vector, size, is_load) = (bits(26, 1) == 1, bits(30, 2), bits(22, 1) == 1);
        // The mode is 1 if sp moves afterwards, and 3 if it moves first.
        let (mode, amount, registers) = match (bits(27, 3), bits(24, 2)) {
            (0b101, 0 | 1) => {
                let scale = if is_vector { size } else { size >> 1 }.wrapping_add(2);
                let both = [bits(0, 5), bits(10, 5)].map(|it| (size == 2).then_some(it));
                (bits(23, 2), signed(instruction, 15, 7).unbounded_shl(scale), both)
            }
            (0b111, 0) if bits(21, 1) == 0 => {
                (bits(10, 2), signed(instruction, 12, 9), [(size == 3).then_some(bits(0, 5)), None])
            }
            (0b111, 1) if size == 3 && bits(23, 1) == 0 => {
                (0, (bits(10, 12) << 3) as i32, [Some(bits(0, 5)), None])
            }
            _ => return None,
        };
        Some(Transfer {
            is_load,
            registers: if is_vector { [None; 2] } else { registers },
            offset: if mode == 1 { 0 } else { amount },
            advance: if mode & 1 == 1 { amount } else { 0 },
        })
    }
}

impl Way {
    fn tracked(&mut self, register: u32) -> Option<&mut Tracked> {
        self.tracked.get_mut(register.checked_sub(FP.0.into())? as usize)
    }

    fn lose(&mut self, register: u32) {
        self.tracked(register).into_iter().for_each(|it| it.origin = Origin::Lost);
        self.frame_pointer = self.frame_pointer.filter(|_| register != FP.0.into());
    }

    /// `None` if the way cannot be followed further.
    fn apply(&mut self, instruction: u32) -> Option<()> {
        let bits = |low, width| field(instruction, low, width);
        let (to, from, [sp, fp]) = (bits(0, 5), bits(5, 5), [SP, FP].map(|it| u32::from(it.0)));
        if code::is_call(instruction) {
            self.lose(RA.0.into());
        } else if let Some(transfer) = Transfer::of(instruction) {
            // A way that saves a spent x30 has run from a call that never returns into the next function.
            let saves_link = !transfer.is_load && transfer.registers.contains(&Some(RA.0.into()));
            (!saves_link || self.tracked[1].origin != Origin::Lost).then_some(())?;
            self.transfer(transfer);
        } else if instruction & 0xbf80_0000 == 0x9100_0000 && (to == sp || to == fp) {
            // add or sub, with a constant that may be shifted by 12
            let amount = (bits(10, 12) << if bits(22, 1) == 1 { 12 } else { 0 }) as i32;
            let amount = if bits(30, 1) == 1 { amount.wrapping_neg() } else { amount };
            let base = match from {
                _ if from == sp => self.sp,
                _ if from == fp && to == sp => Some(self.frame_base()?),
                _ => None,
            };
            let sum = base.and_then(|base| base.checked_add(amount));
            if to == sp {
                self.sp = sum;
            } else {
                self.lose(fp);
                self.frame_pointer = sum;
            }
        } else if to == sp && writes_stack_pointer(instruction) {
            self.sp = None;
        }
        Some(())
    }

    /// The offset of x29. If the way has not set it, offsets count from it from now on.
    fn frame_base(&mut self) -> Option<i32> {
        self.frame_pointer.or_else(|| {
            let [frame, link] = self.tracked;
            let is_unused =
                |it: Tracked| it.stored_at.is_none() && !matches!(it.origin, Origin::Stack(_));
            (frame.origin == Origin::Itself && is_unused(frame) && is_unused(link)).then_some(())?;
            (self.is_from_frame_pointer, self.frame_pointer) = (true, Some(0));
            Some(0)
        })
    }

    fn transfer(&mut self, Transfer { is_load, registers, offset, advance }: Transfer) {
        for (register, further) in registers.into_iter().zip([0, 8]) {
            let slot = self.sp.and_then(|sp| sp.checked_add(offset)?.checked_add(further));
            let Some((register, tracked)) = register.and_then(|it| Some((it, self.tracked(it)?)))
            else {
                continue;
            };
            match (is_load, slot) {
                (false, _) if tracked.origin == Origin::Itself => tracked.stored_at = slot,
                (false, _) => {}
                (true, None) => tracked.origin = Origin::Lost,
                (true, _) if slot == tracked.stored_at => tracked.origin = Origin::Itself,
                (true, Some(slot)) => tracked.origin = Origin::Stack(slot),
            }
            self.frame_pointer = self.frame_pointer.filter(|_| !is_load || register != FP.0.into());
        }
        self.sp = self.sp.and_then(|sp| sp.checked_add(advance));
    }

    /// At a return, sp is the CFA.
    fn rule(&self) -> Option<Rule> {
        let cfa_offset = self.sp.filter(|&sp| sp >= 0)?;
        let [frame_offset, return_offset] = self.tracked.map(|it| match it.origin {
            Origin::Itself => Some(0),
            Origin::Stack(slot) => slot.checked_sub(cfa_offset).filter(|&it| it < 0),
            Origin::Lost => None,
        });
        Some(Rule {
            kind: Kind::INFERRED,
            cfa_register: if self.is_from_frame_pointer { FP.0 } else { SP.0 } as u8,
            changed: u16::MAX,
            cfa_offset,
            return_offset: return_offset?,
            frame_offset: frame_offset?,
        })
    }
}

/// For an instruction whose last field is 31: whether that is sp, and not the register of zeros.
fn writes_stack_pointer(instruction: u32) -> bool {
    let bits = |low, width| field(instruction, low, width);
    let is_extended_sum = bits(21, 9) == 0b0_0101_1001;
    let is_logical = bits(23, 6) == 0b10_0100 && bits(29, 2) != 3;
    let adds_vector_length = instruction & 0xffa0_f000 == 0x0420_5000;
    is_extended_sum || is_logical || adds_vector_length
}

impl Rule {
    /// A frame that `has_called` no longer has its own return address in x30.
    pub fn infer(
        pc: usize,
        has_called: bool,
        module: Range<usize>,
        memory: &mut impl Memory,
    ) -> Rule {
        let itself = Tracked { origin: Origin::Itself, stored_at: None };
        let mut first = Way {
            pc,
            is_from_frame_pointer: false,
            sp: Some(0),
            frame_pointer: None,
            tracked: [itself; 2],
        };
        if has_called {
            first.lose(RA.0.into());
        }
        let found = (!code::is_signal_return(pc, memory)).then(|| search(first, module, memory));
        found.flatten().unwrap_or(Rule::of(Kind::UNKNOWN))
    }
}

/// Takes each branch that leads forwards, which skips loops, and keeps the other way for later.
fn search(mut way: Way, module: Range<usize>, memory: &mut impl Memory) -> Option<Rule> {
    let (mut others, mut newest) = ([None; MOST_BRANCHES], 0usize);
    let (mut jumps, mut jump_count) = ([0; MOST_JUMPS], 0usize);
    for _ in 0..MOST_INSTRUCTIONS {
        let (here, next) = (way.pc, way.pc.wrapping_add(4));
        let target = |distance: i32| here.wrapping_add_signed((distance as isize) << 2);
        let instruction = code::instruction(here, memory).filter(|_| module.contains(&here));
        let goes_on = match instruction.map(|it| (it, flow(it))) {
            Some((instruction, Flow::Next)) => way.apply(instruction).map(|()| next),
            Some((_, Flow::Return)) => match way.rule() {
                None => None,
                found => return found,
            },
            // A loop without an exit at its end has been gone round.
            Some((_, Flow::Jump(_))) if jumps.contains(&here) => None,
            Some((_, Flow::Jump(distance))) => {
                *jumps.get_mut(jump_count)? = here;
                jump_count = jump_count.wrapping_add(1);
                Some(target(distance))
            }
            Some((_, Flow::Branch(distance @ 1..))) => {
                newest = newest.wrapping_add(1) % MOST_BRANCHES;
                *others.get_mut(newest)? = Some(Way { pc: next, ..way });
                Some(target(distance))
            }
            Some((_, Flow::Branch(_))) => Some(next),
            Some((_, Flow::Unknown)) | None => None,
        };
        match goes_on {
            Some(pc) => way.pc = pc,
            None => {
                way = others.get_mut(newest)?.take()?;
                newest = newest.wrapping_sub(1) % MOST_BRANCHES;
            }
        }
    }
    None
}
