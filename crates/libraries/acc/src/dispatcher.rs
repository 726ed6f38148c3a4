//! Registrations, toggles, and the order of the calls.
//!
//! All that is known of one callback and one event lies in one word, so a request is one atomic
//! change, and may come from a callback, a signal handler or a forked child.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::abi::{Arguments, Callback, event, request};
use crate::{List, ThreadWord};

/// A registration is its turn, its references and whether it is off, from the high bits down;
/// or 0 if there is none.
const OFF: u64 = 1;
const REFERENCE: u64 = 2;
const TURN: u64 = 1 << 24;
const REFERENCES: u64 = TURN - REFERENCE;

struct Listener {
    callback: Callback,
    registrations: [AtomicU64; event::LAST as usize],
}

pub struct Dispatcher {
    listeners: List<Listener>,
    /// The references of all registrations. It rises before one appears, and falls after.
    references: &'static AtomicU32,
    last_turn: AtomicU64,
    /// A bit for each event that is toggled off. That of [`event::NONE`] is the global toggle.
    events_off: AtomicU32,
    is_thread_off: ThreadWord,
}

impl Dispatcher {
    /// `references` is 0 while no callback is registered. Dispatchers may share it.
    pub const fn new(references: &'static AtomicU32) -> Dispatcher {
        Dispatcher {
            listeners: List::new(),
            references,
            last_turn: AtomicU64::new(0),
            events_off: AtomicU32::new(0),
            is_thread_off: ThreadWord::new(None),
        }
    }

    /// `acc_prof_register` if `is_on`, else `acc_prof_unregister`.
    pub fn request(&self, is_on: bool, event: i32, callback: Option<Callback>, kind: i32) {
        match (kind, event, callback) {
            (request::TOGGLE_PER_THREAD, event::NONE, None) => {
                self.is_thread_off.set(usize::from(!is_on));
            }
            (request::TOGGLE, event::NONE..event::LAST, None) => {
                match is_on {
                    true => self.events_off.fetch_and(!(1 << event), Relaxed),
                    false => self.events_off.fetch_or(1 << event, Relaxed),
                };
            }
            (request::TOGGLE, 1..event::LAST, Some(callback)) => {
                self.change(event, callback, |state| state & !OFF | u64::from(!is_on));
            }
            (request::REFERENCE, 1..event::LAST, Some(callback)) if is_on => {
                self.add_reference(event, callback)
            }
            (request::REFERENCE, 1..event::LAST, Some(callback)) => {
                let release =
                    |state| if state & REFERENCES == REFERENCE { 0 } else { state - REFERENCE };
                self.references.fetch_sub(self.change(event, callback, release).into(), Relaxed);
            }
            _ => {}
        }
    }

    fn add_reference(&self, event: i32, callback: Callback) {
        let new = || Listener { callback, registrations: Default::default() };
        let Some(listener) = self.listeners.find_or_add(|known| known.is(callback), new) else {
            return;
        };
        self.references.fetch_add(1, Relaxed);
        let add = |state| match state & REFERENCES {
            0 => Some((self.last_turn.fetch_add(1, AcqRel) + 1).wrapping_mul(TURN) | REFERENCE),
            REFERENCES => None,
            _ => Some(state + REFERENCE),
        };
        if listener.registrations[event as usize].try_update(AcqRel, Acquire, add).is_err() {
            self.references.fetch_sub(1, Relaxed);
        }
    }

    /// False if the callback is not registered for the event.
    fn change(&self, event: i32, callback: Callback, change: impl Fn(u64) -> u64) -> bool {
        self.listeners.iter().find(|known| known.is(callback)).is_some_and(|listener| {
            listener.registrations[event as usize]
                .try_update(AcqRel, Acquire, |state| (state != 0).then(|| change(state)))
                .is_ok()
        })
    }

    /// The global and the thread's toggle. Ask once for a start and its end, so that they come in pairs.
    pub fn is_on(&self) -> bool {
        self.events_off.load(Relaxed) & 1 == 0 && self.is_thread_off.get() == 0
    }

    /// A callback that is removed meanwhile is not called, nor is one that is added.
    ///
    /// # Safety
    /// The arguments are valid for the callbacks of `event`.
    pub unsafe fn dispatch(&self, event: i32, Arguments { info, details, api }: Arguments) {
        if !(1..event::LAST).contains(&event) || self.events_off.load(Relaxed) & 1 << event != 0 {
            return;
        }
        let (is_reversed, mut turns) = (event::is_end(event), 1..self.last_turn.load(Acquire) + 1);
        loop {
            let waiting = self.listeners.iter().filter_map(|listener| {
                let state = listener.registrations[event as usize].load(Acquire);
                (state & OFF == 0 && turns.contains(&(state / TURN)))
                    .then_some((state / TURN, listener.callback))
            });
            let next = waiting.min_by_key(|&(turn, _)| if is_reversed { !turn } else { turn });
            let Some((turn, callback)) = next else { return };
            turns = if is_reversed { turns.start..turn } else { turn + 1..turns.end };
            // SAFETY: see above.
            unsafe { callback(info, details, api) };
        }
    }
}

impl Listener {
    fn is(&self, callback: Callback) -> bool {
        core::ptr::fn_addr_eq(self.callback, callback)
    }
}
