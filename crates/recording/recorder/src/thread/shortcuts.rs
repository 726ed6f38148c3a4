//! The functions that a thread only counts, or that are filtered, where the hooks look first.
//!
//! A function has one possible [`Shortcut`]. If that is vacant, the function is traced. If it holds
//! anything but the function, the slow path decides, so two functions may share one.

use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU64, fence};

use skewline_sys::arch::{self, SHORTCUTS, Shortcut};
use skewline_sys::signal::Blocked;
use skewline_sys::{memory, syscall};

use super::{Recording, Thread, slot};
use crate::Process;

const VACANT: usize = 0;
/// Matches no function, and leads to the slow path.
const DETOUR: usize = 1;

#[repr(C)]
struct Table {
    shortcuts: [Shortcut; SHORTCUTS],
    /// A bit for each that is not vacant.
    taken: [AtomicU64; SHORTCUTS / 64],
    /// Takes the calls of filtered functions.
    sink: AtomicU64,
}

/// The table is added at first use. Other threads may turn its shortcuts into detours.
#[derive(Default)]
pub(super) struct Shortcuts(AtomicPtr<Table>);

impl Table {
    fn set_taken_to(&self, function: usize) {
        for (word, shortcuts) in self.taken.iter().zip(self.shortcuts.as_chunks::<64>().0) {
            let mut bits = word.load(Relaxed);
            while let Some(shortcut) = shortcuts.get(bits.trailing_zeros() as usize) {
                shortcut.function.store(function, Relaxed);
                bits &= bits - 1;
            }
        }
    }

    /// The function's shortcut, unless another has it.
    fn take(&self, function: usize) -> Option<&Shortcut> {
        let index = Shortcut::index(function);
        let shortcut = &self.shortcuts[index];
        (shortcut.function.load(Relaxed) <= DETOUR).then(|| {
            self.taken[index / 64].fetch_or(1 << (index % 64), Relaxed);
            shortcut.function.store(DETOUR, Relaxed);
            shortcut
        })
    }
}

impl Shortcuts {
    fn table(&self) -> Option<&'static Table> {
        // SAFETY: a table is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub(super) fn exist(&self) -> bool {
        self.table().is_some()
    }

    /// For a thread that begins.
    pub(super) fn clear(&self) {
        if let Some(table) = self.table() {
            table.set_taken_to(VACANT);
            table.taken.iter().for_each(|word| word.store(0, Relaxed));
        }
    }

    /// Has each function take the slow path once more.
    pub(super) fn close(&self) {
        self.table().inspect(|table| table.set_taken_to(DETOUR));
    }

    #[cold]
    fn add_table(&self) -> Option<&'static Table> {
        let table = memory::allocate(size_of::<Table>()).ok()?.as_ptr();
        // A forked child must not find the counts of its parent, which it does not have mapped.
        // SAFETY: the pages are the table's, and zeros are an empty one.
        let _ = unsafe {
            syscall!(libc::SYS_madvise, table, size_of::<Table>(), libc::MADV_WIPEONFORK)
        };
        self.0.store(table.cast(), Release);
        self.table()
    }
}

impl Process {
    /// Call this once a pause has begun, or as a library is about to be unloaded.
    pub fn close_shortcuts(&self) {
        fence(SeqCst);
        self.threads.each(|thread: &Thread| thread.shortcuts.close(), &Blocked::all());
    }
}

impl Recording {
    fn shortcut_table(&mut self) -> Option<&'static Table> {
        let shortcuts = &self.thread.shortcuts;
        let table = shortcuts.table().or_else(|| shortcuts.add_table())?;
        if arch::thread_slot() != slot::SHARED {
            arch::set_shortcuts(Some(&table.shortcuts));
        }
        Some(table)
    }

    /// Keeps the function from the quick path. False if there is no memory for that.
    pub(super) fn add_detour(&mut self, function: usize) -> bool {
        self.shortcut_table().inspect(|table| _ = table.take(function)).is_some()
    }

    /// Has the hooks count the function's calls in `calls`, or ignore them, if there is room.
    pub(super) fn add_shortcut(&mut self, function: usize, calls: Option<NonNull<u64>>) {
        let Some(table) = self.shortcut_table() else { return };
        // No function is known while a library is being unloaded.
        if let Some(shortcut) = table.take(function)
            && self.thread.process.code.known_function(function).is_some()
        {
            shortcut.calls.store(calls.map_or(table.sink.as_ptr(), NonNull::as_ptr), Relaxed);
            shortcut.function.store(function, SeqCst);
            fence(SeqCst);
            // Another thread may have begun a pause, and have missed this shortcut.
            if calls.is_some() && self.thread.is_paused() {
                shortcut.function.store(DETOUR, Relaxed);
            }
        }
    }
}
