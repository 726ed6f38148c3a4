//! A position in a walk.

use crate::frame::Frame;
use crate::{Memory, Rule, Tables, arch};

/// One frame of a stack. It means something only while that frame is live.
#[derive(Clone, Debug)]
pub struct Cursor(Frame);

/// The registers of a frame, for code that follows conventions of its own. An unknown one is 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Handover {
    /// The next instruction of an interrupted frame, else a return address.
    pub pc: usize,
    /// The stack pointer.
    pub sp: usize,
    /// The frame pointer.
    pub fp: usize,
    /// On x86-64, rax and r13, in which HotSpot's interpreter keeps parts of its frame.
    pub extra: [usize; 2],
    /// Whether the frame may be at any instruction.
    pub is_interrupted: bool,
}

impl Handover {
    /// Whether `pc` follows a call instruction.
    pub fn follows_call(&self, memory: &mut impl Memory) -> bool {
        arch::follows_call(self.pc, memory)
    }
}

/// The outcome of [`Cursor::step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The cursor has moved to the caller.
    Caller,
    /// The frame is the true root of its stack. The cursor has not moved.
    End,
    /// The caller cannot be found. The cursor has not moved.
    Lost,
}

impl Cursor {
    /// The frame that a signal interrupted.
    ///
    /// # Safety
    ///
    /// `context` must point to a context with readable general registers, such as the third
    /// argument of an `SA_SIGINFO` handler.
    #[inline]
    pub unsafe fn from_context(context: *const libc::ucontext_t) -> Cursor {
        // SAFETY: the caller's promise is passed on.
        Cursor(unsafe { Frame::from_context(context) })
    }

    /// The calling function's own frame. Finish the walk before that function returns.
    #[inline(always)]
    pub fn here() -> Cursor {
        Cursor(Frame::here())
    }

    /// The address that stands for this frame: the exact program counter for the innermost frame
    /// and for one that a signal interrupted, else the return address minus one.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.address()
    }

    /// The stack pointer in this frame.
    #[inline]
    pub fn stack_pointer(&self) -> usize {
        self.0.stack_pointer()
    }

    /// The value and the address of the word that holds the return address into this frame. The value
    /// may be signed. `None` if the frame was reached in another way.
    pub fn return_link(&self, memory: &mut impl Memory) -> Option<[usize; 2]> {
        let slot = Some(self.0.slot).filter(|&slot| slot != 0 && !self.0.interrupted)?;
        memory.read(slot).filter(|&it| arch::plain(it) == self.0.pc).map(|it| [it, slot])
    }

    /// Whether any step so far was a guess. Frames after a guess may be missing or wrong.
    #[inline]
    pub fn guessed(&self) -> bool {
        self.0.guessed()
    }

    /// What a walker of generated code needs to go on from this frame.
    pub fn hand_over(&self, memory: &mut impl Memory) -> Handover {
        self.0.hand_over(memory)
    }

    /// Goes on at an outer frame that such a walker has found.
    pub fn take_back(&mut self, frame: &Handover, is_guessed: bool) {
        self.0.take_back(frame, is_guessed);
    }

    /// Moves to the caller, given the rule for [`Cursor::address`].
    ///
    /// `tables` is called only for rules that do not fit the compact form, which are evaluated from
    /// the tables each time. With [`Rule::UNKNOWN`] the step may be [a guess](Cursor::guessed).
    ///
    /// Every walk ends: all but a few of its steps must move up through readable memory.
    #[inline]
    pub fn step(
        &mut self,
        rule: Rule,
        tables: impl FnOnce() -> Option<Tables>,
        memory: &mut impl Memory,
    ) -> Step {
        self.0.step(rule.0, tables, memory)
    }
}
