//! Evaluates the DWARF expressions that call frame information may hold: those on untyped words.
//!
//! gimli's evaluator also covers typed and floating-point values, pieces and calls. None of that
//! belongs in a signal handler, so only its decoder is used.

use gimli::{Encoding, Format, Operation as Op, Register};

use super::Bytes;

/// Expressions can branch backwards. Real ones run a dozen operations.
const MAX_OPERATIONS: usize = 256;
const MAX_STACK_WORDS: usize = 32;
const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };

/// What an expression can look at.
pub trait Machine {
    fn register(&mut self, register: Register) -> Option<usize>;
    fn word(&mut self, address: usize) -> Option<usize>;
}

/// The value of `code`, run with `initial` on the stack.
pub fn evaluate(code: Bytes, initial: Option<usize>, machine: &mut dyn Machine) -> Option<usize> {
    let mut stack = Stack { words: [0; MAX_STACK_WORDS], depth: 0 };
    if let Some(initial) = initial {
        stack.push(initial)?;
    }
    let mut rest = code;
    for _ in 0..MAX_OPERATIONS {
        if rest.is_empty() {
            return stack.pop();
        }
        match Op::parse(&mut rest, ENCODING).ok()? {
            Op::Skip { target } => rest = jump(code, rest, target)?,
            Op::Bra { target } => {
                if stack.pop()? != 0 {
                    rest = jump(code, rest, target)?;
                }
            }
            operation => stack.apply(operation, machine)?,
        }
    }
    None
}

fn jump<'a>(code: Bytes<'a>, rest: Bytes<'a>, distance: i16) -> Option<Bytes<'a>> {
    let offset = code.len().checked_sub(rest.len())?.checked_add_signed(distance.into())?;
    Some(Bytes::new(code.slice().get(offset..)?, gimli::NativeEndian))
}

struct Stack {
    words: [usize; MAX_STACK_WORDS],
    depth: usize,
}

impl Stack {
    fn push(&mut self, word: usize) -> Option<()> {
        *self.words.get_mut(self.depth)? = word;
        self.depth = self.depth.checked_add(1)?;
        Some(())
    }

    fn pop(&mut self) -> Option<usize> {
        self.depth = self.depth.checked_sub(1)?;
        self.words.get(self.depth).copied()
    }

    fn apply(&mut self, operation: Op<Bytes>, machine: &mut dyn Machine) -> Option<()> {
        let result = match operation {
            Op::Nop => return Some(()),
            Op::Drop => return self.pop().map(drop),
            Op::Pick { index } => *self.words.get(..self.depth)?.iter().nth_back(index.into())?,
            Op::Swap => {
                let (top, second) = (self.pop()?, self.pop()?);
                self.push(top)?;
                second
            }
            Op::Rot => {
                let (top, second, third) = (self.pop()?, self.pop()?, self.pop()?);
                self.push(top)?;
                self.push(third)?;
                second
            }

            Op::UnsignedConstant { value } => value as usize,
            Op::SignedConstant { value } => value as usize,
            Op::Register { register } => machine.register(register)?,
            Op::RegisterOffset { register, offset, .. } => {
                machine.register(register)?.wrapping_add(offset as usize)
            }
            Op::Deref { size, space: false, .. } => {
                let unused_bits = 8u32.checked_sub(size.into())?.checked_mul(8)?;
                machine.word(self.pop()?)? & usize::MAX.checked_shr(unused_bits)?
            }

            Op::Abs => (self.pop()? as isize).unsigned_abs(),
            Op::Neg => self.pop()?.wrapping_neg(),
            Op::Not => !self.pop()?,
            Op::PlusConstant { value } => self.pop()?.wrapping_add(value as usize),
            binary => {
                let (right, left) = (self.pop()?, self.pop()?);
                combine(binary, left, right)?
            }
        };
        self.push(result)
    }
}

fn combine(operation: Op<Bytes>, left: usize, right: usize) -> Option<usize> {
    let order = (left as isize).cmp(&(right as isize));
    let shift = u32::try_from(right).unwrap_or(u32::MAX);
    Some(match operation {
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::Plus => left.wrapping_add(right),
        Op::Minus => left.wrapping_sub(right),
        Op::Mul => left.wrapping_mul(right),
        Op::Div => (left as isize).checked_div(right as isize)? as usize,
        Op::Mod => left.checked_rem(right)?,
        Op::Shl => left.unbounded_shl(shift),
        Op::Shr => left.unbounded_shr(shift),
        Op::Shra => (left as isize).unbounded_shr(shift) as usize,
        Op::Eq => order.is_eq().into(),
        Op::Ne => order.is_ne().into(),
        Op::Lt => order.is_lt().into(),
        Op::Le => order.is_le().into(),
        Op::Gt => order.is_gt().into(),
        Op::Ge => order.is_ge().into(),
        _ => return None,
    })
}
