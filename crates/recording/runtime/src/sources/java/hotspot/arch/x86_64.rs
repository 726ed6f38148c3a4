//! Stepping through HotSpot's frames on x86-64.
//!
//! A frame that has made a call is complete, and its caller is known exactly. One that a signal
//! has interrupted may be half built. The instructions around it then say where the caller should
//! be, and [`Jvm::is_sound`] checks that it is.

use skewline_unwind::{Cursor, Handover as Frame};

use super::code::Code;
use super::memory::WORD;
use super::{Jvm, Layout, Place};

/// Why Java's frames are not read on this processor.
pub const LIMIT: Option<&str> = None;

/// Words of an interpreted frame, from its frame pointer.
const CALLER_SP: isize = -1;
/// Not 0 while the frame calls a method.
const LAST_SP: isize = -2;
const METHOD: isize = -3;

/// No frame is larger: a method has at most 65,535 locals and as many operands.
const MAX_FRAME_BYTES: usize = 2 << 20;

struct Step {
    /// `None` for a frame that only leads from one method to another.
    place: Option<Place>,
    caller: Option<Frame>,
    is_guess: bool,
}

impl Step {
    fn exact(place: Option<Place>, caller: Option<Frame>) -> Step {
        Step { place, caller, is_guess: false }
    }
}

/// Shows `visit` each generated frame from the cursor outwards, and moves the cursor to the native
/// frame behind them. `None` if that was not reached.
pub fn walk(
    layout: &Layout,
    cursor: &mut Cursor,
    mut visit: impl FnMut(&mut Jvm, Place) -> Option<()>,
) -> Option<()> {
    let jvm = &mut Jvm::new(layout);
    let (mut frame, mut is_guessed) = (cursor.hand_over(jvm), false);
    loop {
        let step = match jvm.code_at(frame.pc)? {
            Code::Entry => Step::exact(None, jvm.by_frame_pointer(&frame)),
            Code::Interpreter => jvm.leave_interpreted(&frame)?,
            Code::Compiled(blob) => jvm.leave_compiled(&frame, blob),
            Code::Stub(blob) => jvm.leave_stub(&frame, blob),
        };
        step.place.map_or(Some(()), |place| visit(jvm, place))?;
        frame = step.caller.filter(|caller| lies_behind(caller, &frame))?;
        is_guessed |= step.is_guess;
        if layout.native_code.contains(&frame.pc) {
            cursor.take_back(&frame, is_guessed);
            return Some(());
        }
    }
}

fn is_just_above(address: usize, sp: usize) -> bool {
    address > sp && address - sp < MAX_FRAME_BYTES
}

/// An interrupted frame may have nothing on the stack, not even its return address.
fn lies_behind(caller: &Frame, frame: &Frame) -> bool {
    is_just_above(caller.sp, frame.sp) || frame.is_interrupted && caller.sp == frame.sp
}

fn caller(pc: usize, sp: usize, fp: usize) -> Option<Frame> {
    Some(Frame { pc, sp, fp, ..Frame::default() })
}

impl Jvm<'_> {
    /// The caller if the frame has `bytes`, with the return address and, if there is room for it,
    /// the caller's frame pointer at the top.
    fn by_size(&mut self, frame: &Frame, bytes: usize) -> Option<Frame> {
        let sp = frame.sp.checked_add(bytes).filter(|_| bytes > 0)?;
        caller(self.slot(sp, -1)?, sp, if bytes > WORD { self.slot(sp, -2)? } else { frame.fp })
    }

    fn by_frame_pointer(&mut self, frame: &Frame) -> Option<Frame> {
        self.by_size(frame, frame.fp.checked_sub(frame.sp)?.checked_add(2 * WORD)?)
    }

    /// While an adapter or the interpreter moves the arguments, r13 has the caller's stack
    /// pointer, and the return address is on top of the stack or in rax.
    fn by_registers(&mut self, frame: &Frame) -> [Option<Frame>; 2] {
        let [rax, r13] = frame.extra;
        [self.slot(frame.sp, 0), Some(rax)].map(|pc| caller(pc?, r13, frame.fp))
    }

    /// Whether a frame could have made a call, as could `depth` compiled callers of it.
    fn is_sound(&mut self, frame: &Frame, depth: u32) -> bool {
        match self.code_at(frame.pc) {
            Some(Code::Entry) => self
                .by_frame_pointer(frame)
                .is_some_and(|caller| self.layout.native_code.contains(&caller.pc)),
            Some(Code::Interpreter) => self.has_interpreted_frame(frame),
            Some(Code::Compiled(blob)) => {
                let bytes = self.frame_bytes(blob);
                (frame.follows_call(self) || self.original_pc(blob, frame.pc, frame.sp).is_some())
                    && self
                        .by_size(frame, bytes)
                        .is_some_and(|caller| depth == 0 || self.is_sound(&caller, depth - 1))
            }
            // A virtual thread's stack ends in a stub's address that no call has pushed.
            Some(Code::Stub(_)) => depth == 0 || frame.follows_call(self),
            None => self.layout.native_code.contains(&frame.pc) && frame.follows_call(self),
        }
    }

    fn first_sound(
        &mut self,
        frame: &Frame,
        callers: impl IntoIterator<Item = Option<Frame>>,
    ) -> Option<Frame> {
        let above = |caller: &Frame| lies_behind(caller, frame);
        callers.into_iter().flatten().filter(above).find(|caller| self.is_sound(caller, 1))
    }

    /// The lowest of the words that every interpreted frame has but one.
    fn bytecode_slot(&self) -> isize {
        if self.layout.release == 8 { -7 } else { -8 }
    }

    fn has_interpreted_frame(&mut self, frame: &Frame) -> bool {
        is_just_above(frame.fp.wrapping_add_signed(self.bytecode_slot() * WORD as isize), frame.sp)
            && self.slot(frame.fp, METHOD).and_then(|method| self.parts(method)).is_some()
    }

    fn leave_interpreted(&mut self, frame: &Frame) -> Option<Step> {
        let (&Frame { sp, fp, extra: [_, r13], .. }, mut is_guess) = (frame, false);
        let outer = |jvm: &mut Self, sp| caller(jvm.slot(fp, 1)?, sp, jvm.slot(fp, 0)?);
        let is_whole = !frame.is_interrupted || self.has_interpreted_frame(frame);
        if frame.is_interrupted && !(is_whole && self.slot(fp, LAST_SP)? == 0) {
            // Between two methods, where the frame pointer may be that of any caller.
            let is_begun = !is_whole && (sp..sp.saturating_add(10 * WORD)).contains(&fp);
            let caller_sp = if fp > sp { self.slot(fp, CALLER_SP) } else { Some(r13) };
            let begun = caller_sp.filter(|_| is_begun).and_then(|sp| outer(self, sp));
            let ([on_top, in_rax], bare) = (self.by_registers(frame), self.by_size(frame, WORD));
            let found = self.first_sound(frame, [begun, on_top, in_rax, bare]);
            if found.is_some() || !is_whole {
                return Some(Step::exact(None, found));
            }
            // Later releases count the words from the frame pointer.
            let last_sp = match self.slot(fp, LAST_SP)? as isize {
                words @ ..0 => fp.wrapping_add_signed(words.wrapping_mul(WORD as isize)),
                address => address as usize,
            };
            is_guess = last_sp.abs_diff(sp) > 32 * WORD;
        }
        let method = self.slot(fp, METHOD)?;
        // The frame's own word is brought up to date only for a call.
        let bytecode = if frame.is_interrupted && self.index_of(method, r13).is_some() {
            r13
        } else {
            self.slot(fp, self.bytecode_slot())?
        };
        let caller = self.slot(fp, CALLER_SP).and_then(|sp| outer(self, sp));
        Some(Step { place: Some(Place::Interpreted { method, bytecode }), caller, is_guess })
    }

    fn leave_compiled(&mut self, frame: &Frame, blob: usize) -> Step {
        let bytes = self.frame_bytes(blob);
        if !frame.is_interrupted {
            let address = self.original_pc(blob, frame.pc, frame.sp).unwrap_or(frame.pc) - 1;
            return Step::exact(
                Some(Place::Compiled { blob, address }),
                self.by_size(frame, bytes),
            );
        }
        // A method's call of an interpreted one leads through a stub at its own end.
        if let Some(stubs) = self.stubs_of(blob).filter(|&stubs| frame.pc >= stubs)
            && let Some(own) = self.by_size(frame, WORD)
            && (blob..stubs).contains(&own.pc)
            && self.is_sound(&own, 1)
        {
            return Step::exact(None, Some(own));
        }
        let place = Some(Place::Compiled { blob, address: frame.pc });
        let expected = self.expected_caller(frame, blob, bytes);
        match self.first_sound(frame, [expected]) {
            Some(caller) => Step::exact(place, Some(caller)),
            None => {
                // An instruction sequence may push a register or two for a moment.
                let sizes =
                    [bytes, WORD, 2 * WORD, bytes + WORD, bytes + 2 * WORD, bytes + 4 * WORD];
                let others = sizes.map(|bytes| self.by_size(frame, bytes));
                Step { place, caller: self.first_sound(frame, others), is_guess: true }
            }
        }
    }

    /// The eight bytes of code at an address.
    fn code(&mut self, address: usize) -> Option<[u8; 8]> {
        self.word(address).map(usize::to_le_bytes)
    }

    fn expected_caller(&mut self, frame: &Frame, blob: usize, bytes: usize) -> Option<Frame> {
        let start = self.part(blob, self.layout.code)?;
        let prologue_bytes = self.short(blob, self.fields.blob_frame_complete)? as i16;
        if frame.pc.checked_sub(start)? < prologue_bytes.max(0) as usize {
            // The prologue leaves rbp alone, but may make it a frame pointer once it has pushed it.
            let earlier = start.max(frame.pc - 96)..frame.pc - 3;
            return match earlier
                .rev()
                .find_map(|address| self.reserved_bytes(address, frame.pc, bytes))
            {
                Some(reserved) if reserved + WORD == bytes => self
                    .by_size(frame, bytes)
                    .and_then(|found| caller(found.pc, found.sp, frame.fp)),
                Some(_) => self.by_size(frame, bytes),
                None => self.pushed_bytes(frame).and_then(|bytes| self.by_size(frame, bytes)),
            };
        }
        let bytes = match (self.code(frame.pc - 8)?, self.code(frame.pc)?) {
            // pop rbp
            (_, [0x5d, ..]) => 2 * WORD,
            // ret, or the safepoint poll before it: cmp rsp, [r15+n]; ja
            (_, [0xc3, ..] | [0x49, 0x3b, 0x67 | 0xa7, ..] | [0x0f, 0x87, _, _, _, _, 0xc3, _]) => {
                WORD
            }
            // The polls of releases 8 and 11: test [page], eax; ret
            (_, [0x85, 0x05, _, _, _, _, 0xc3, _] | [0x41, 0x85, 0x02, 0xc3, ..]) => WORD,
            // Just after add rsp, n; pop rbp
            ([.., 0x48, 0x83, 0xc4, _, 0x5d] | [0x48, 0x81, 0xc4, _, _, 0, 0, 0x5d], _) => WORD,
            // A native method's wrapper looks for an exception after leave: cmp [r15+8], 0; jne; ret
            ([.., 0xc9], [0x49, 0x81 | 0x83, 0x7f, 0x08, ..])
            | (_, [0x0f, 0x85, 1, 0, 0, 0, 0xc3, _]) => WORD,
            _ => bytes,
        };
        self.by_size(frame, bytes)
    }

    /// What a `sub rsp` at `address` has taken, if it ends by `pc` and makes a frame of `bytes`.
    fn reserved_bytes(&mut self, address: usize, pc: usize, bytes: usize) -> Option<usize> {
        let (reserved, length) = match self.code(address)? {
            [0x48, 0x83, 0xec, short, ..] => (usize::from(short), 4),
            [0x48, 0x81, 0xec, a, b, c, d, _] => (u32::from_le_bytes([a, b, c, d]) as usize, 7),
            _ => return None,
        };
        (address + length <= pc && [WORD, 2 * WORD].contains(&bytes.wrapping_sub(reserved)))
            .then_some(reserved)
    }

    /// The size of a frame that has at most pushed rbp.
    fn pushed_bytes(&mut self, frame: &Frame) -> Option<usize> {
        let has_pushed = frame.fp == frame.sp || self.slot(frame.sp, 0)? == frame.fp;
        Some(if has_pushed { 2 * WORD } else { WORD })
    }

    /// Whether an adapter into the interpreter has put its caller's stack pointer in r13 by `pc`.
    /// Only the moving of arguments follows that.
    fn has_noted_sp(&mut self, blob: usize, pc: usize) -> bool {
        // pop rax; mov r13, rsp, or in later releases lea r13, [rsp+8]
        (blob.max(pc - 256)..pc - 3).any(|address| {
            matches!(
                self.code(address),
                Some(
                    [0x58, 0x4c, 0x8b, 0xec, ..]
                        | [0x58, 0x49, 0x89, 0xe5, ..]
                        | [0x4c, 0x8d, 0x6c, 0x24, 8, ..]
                )
            )
        })
    }

    /// A stub has a frame of a fixed size, one with a frame pointer, or none.
    fn leave_stub(&mut self, frame: &Frame, blob: usize) -> Step {
        let bytes = self.frame_bytes(blob);
        let (fixed, linked) = (self.by_size(frame, bytes), self.by_frame_pointer(frame));
        if !frame.is_interrupted {
            // The outer frames of a virtual thread may be on the heap, with a stub in their place.
            if !frame.follows_call(self) {
                return Step::exact(None, None);
            }
            // An adapter that calls the JVM keeps the address of its return address in r13.
            let r13 = frame.extra[1];
            let adapter = self.slot(r13, 0).and_then(|pc| caller(pc, r13 + WORD, frame.fp));
            // The barrier at a method's entry pushes a word before it links its frame.
            let barrier =
                linked.and_then(|link| caller(self.slot(link.sp, 0)?, link.sp + WORD, link.fp));
            return Step::exact(None, self.first_sound(frame, [fixed, linked, barrier, adapter]));
        }
        let bare = self.pushed_bytes(frame).and_then(|bytes| self.by_size(frame, bytes));
        let [on_top, in_rax] = self.by_registers(frame);
        let popped = caller(frame.extra[0], frame.sp, frame.fp);
        let callers = match self.has_noted_sp(blob, frame.pc) {
            true => [on_top, in_rax, bare, None, None],
            false => [bare, in_rax, fixed, linked, popped],
        };
        let caller = self.first_sound(frame, callers);
        Step::exact(Some(Place::Stub { blob, address: frame.pc }), caller)
    }
}
