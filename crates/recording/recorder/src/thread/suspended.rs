//! The calls of stacks that no thread is running on. Any thread may resume them.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use skewline_sys::Result;
use skewline_sys::lock::Lock;
use skewline_sys::memory::Vector;
use skewline_sys::signal::Blocked;

use super::Call;
use crate::code::Writer;

/// What is kept about a stack besides its calls.
#[derive(Clone, Copy, Default)]
pub(super) struct Notes {
    pub calls: usize,
    pub floor: usize,
    /// Its thread was only counting some functions, which may be open on it too.
    pub has_unlisted_calls: bool,
}

/// A member of a list. `next` is an index plus one, or 0.
#[derive(Clone, Copy)]
struct Link {
    call: Call,
    next: usize,
}

#[derive(Default)]
struct Table {
    /// Indices into `stacks`, by root.
    indices: Writer<usize>,
    /// Each with the list of its calls, outermost first.
    stacks: Vector<(Notes, usize)>,
    links: Vector<Link>,
    free: usize,
}

impl Table {
    /// Empties a stack, and fills `calls` as far as it can.
    fn take(&mut self, index: usize, calls: &mut [Call]) {
        let ((_, mut next), mut places) =
            (core::mem::take(&mut self.stacks[index]), calls.iter_mut());
        while let Some(link) = next.checked_sub(1).map(|index| &mut self.links[index]) {
            places.next().into_iter().for_each(|place| *place = link.call);
            (next, link.next, self.free) = (link.next, self.free, next);
        }
    }

    fn put(&mut self, root: usize, notes: Notes, calls: &[Call]) -> Result<()> {
        let index = self.indices.get(root).unwrap_or(self.stacks.len());
        if index == self.stacks.len() {
            self.stacks.push(Default::default())?;
            self.indices.insert(root, index)?;
        }
        // A coroutine that never finished may have had this memory.
        self.take(index, &mut []);
        let mut next = 0;
        for &call in calls.iter().rev() {
            if self.free == 0 {
                self.links.push(Link { call, next: 0 })?;
                self.free = self.links.len();
            }
            let link = core::mem::replace(&mut self.links[self.free - 1], Link { call, next });
            (next, self.free) = (self.free, link.next);
        }
        self.stacks[index] = (notes, next);
        Ok(())
    }
}

pub(crate) struct Suspended {
    table: Lock<Table>,
    is_in_use: AtomicBool,
}

impl Suspended {
    pub(crate) fn new() -> Suspended {
        let table = Lock::new(Table::default());
        Suspended { table, is_in_use: AtomicBool::new(false) }
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.is_in_use.load(Relaxed)
    }

    pub(super) fn put(
        &self,
        root: usize,
        notes: Notes,
        calls: &[Call],
        blocked: &Blocked,
    ) -> Result<()> {
        self.is_in_use.store(true, Relaxed);
        self.table.lock(blocked).put(root, notes, calls)
    }

    /// `None` unless calls are suspended on that stack.
    pub(super) fn notes(&self, root: usize, blocked: &Blocked) -> Option<Notes> {
        let table = self.table.lock(blocked);
        Some(table.stacks[table.indices.get(root)?].0).filter(|notes| notes.calls > 0)
    }

    pub(super) fn take(&self, root: usize, calls: &mut [Call], blocked: &Blocked) {
        let mut table = self.table.lock(blocked);
        table.indices.get(root).inspect(|&index| table.take(index, calls));
    }
}
