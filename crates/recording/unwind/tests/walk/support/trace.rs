//! Walks the stack after every instruction, and works out the right answer without any tables by
//! watching the calls go by.

use std::cell::RefCell;

use libc::{REG_EFL, REG_RIP, REG_RSP};
use skewline_unwind::Cursor;

use super::process::{Process, Walk, libgcc_path};
use super::signal;

const TRAP_FLAG: i64 = 1 << 8;
const CALL_BYTES: std::ops::RangeInclusive<usize> = 2..=8;

pub struct Stop {
    pub walk: Walk,
    pub expected: Vec<usize>,
}

#[derive(Default)]
struct Tracer {
    /// The frames above `single_step`'s own, outermost last.
    base: Vec<usize>,
    /// The slot and value of each live return address.
    calls: Vec<(usize, usize)>,
    previous: (usize, usize),
    stops: Vec<Stop>,
}

impl Tracer {
    fn stop(&mut self, pc: usize, sp: usize, walk: Walk) {
        let (last_pc, last_sp) = std::mem::replace(&mut self.previous, (pc, sp));
        self.calls.retain(|&(slot, _)| slot >= sp);
        if sp + 8 == last_sp {
            // SAFETY: the stack pointer points into this thread's stack.
            let top = unsafe { *(sp as *const usize) };
            if top != pc && CALL_BYTES.contains(&top.wrapping_sub(last_pc)) {
                self.calls.push((sp, top));
            }
        }
        let calls = self.calls.iter().rev().map(|&(_, return_address)| return_address - 1);
        let expected = [pc].into_iter().chain(calls).chain(self.base.iter().copied()).collect();
        self.stops.push(Stop { walk, expected });
    }
}

/// `body` must not allocate.
#[inline(never)]
pub fn single_step(body: &dyn Fn()) -> Vec<Stop> {
    let process = Process::now();
    let tracer = RefCell::new(Tracer::default());
    let handler = |info: &libc::siginfo_t, context: *mut libc::ucontext_t| {
        // SAFETY: the kernel's context is valid, and this handler's alone.
        let (cursor, gregs) =
            unsafe { (Cursor::from_context(context), &mut (*context).uc_mcontext.gregs) };
        let (pc, sp) = (gregs[REG_RIP as usize] as usize, gregs[REG_RSP as usize] as usize);
        let mut tracer = tracer.borrow_mut();
        if info.si_code == libc::SI_KERNEL {
            // Each of the two breakpoints.
            gregs[REG_EFL as usize] ^= TRAP_FLAG;
            tracer.base = libgcc_path().into_iter().skip_while(|&a| a != pc).skip(1).collect();
            tracer.previous = (pc, sp);
        } else {
            tracer.stop(pc, sp, process.walk(cursor));
        }
    };
    signal::handling(libc::SIGTRAP, None, &handler, || between_breakpoints(body));
    let stops = tracer.into_inner().stops;
    assert!(stops.len() > 2);
    stops
}

#[inline(never)]
fn between_breakpoints(body: &dyn Fn()) {
    // SAFETY: the handler resumes with only the trap flag changed.
    unsafe { std::arch::asm!("int3") };
    std::hint::black_box(body)();
    // SAFETY: as above.
    unsafe { std::arch::asm!("int3") };
}
