//! The JVM's threads, and which of them owns a monitor.

use super::Jvm;
use super::memory::WORD;

/// What does not change in a thread's life.
#[derive(Clone, Copy)]
pub struct JavaThread {
    pub address: usize,
    /// The kernel's id.
    pub tid: u32,
    stack: [usize; 2],
    /// What a monitor that it owns has for an owner.
    mark: usize,
}

/// Who has a monitor, in the JVM's terms.
#[derive(Clone, Copy)]
pub enum Owner {
    /// A thread's mark, or an address in the frame that has taken the lock.
    Marked(usize),
    /// The thread that lists this object among its locks.
    Listing(usize),
}

impl Jvm<'_> {
    pub fn thread(&mut self, address: usize) -> Option<JavaThread> {
        let fields = self.fields;
        let os_thread = self.pointer(address, fields.thread_os)?;
        let top = self.pointer(address, fields.thread_stack_top)?;
        let id = self.layout.thread_owner_id.and_then(|field| self.pointer(address, field));
        Some(JavaThread {
            address,
            tid: self.count(os_thread, fields.os_tid)? as u32,
            stack: [top.checked_sub(self.pointer(address, fields.thread_stack_bytes)?)?, top],
            mark: id.unwrap_or(address),
        })
    }

    /// The monitor for which a thread is about to block.
    pub fn wanted_monitor(&mut self, thread: usize) -> Option<usize> {
        self.pointer(thread, self.fields.thread_monitor)
    }

    /// `reference` is a local one to the monitor's object. `None` if it is free just now.
    pub fn owner(&mut self, monitor: usize, reference: usize) -> Option<Owner> {
        const ANONYMOUS: usize = 1;
        match self.pointer(monitor, self.fields.monitor_owner)? {
            ANONYMOUS => self.pointer(reference, 0).map(Owner::Listing),
            mark => Some(Owner::Marked(mark)),
        }
    }

    pub fn is_owner(&mut self, thread: &JavaThread, owner: Owner) -> bool {
        const MAX_LISTED: usize = 16;
        match (owner, self.layout.thread_locks) {
            (Owner::Marked(mark), _) => {
                mark == thread.mark || (thread.stack[0]..thread.stack[1]).contains(&mark)
            }
            (Owner::Listing(object), Some((start, end_field))) => {
                let end = self.count(thread.address, end_field).unwrap_or(0);
                let mut places = (start..end).step_by(WORD).take(MAX_LISTED);
                places.any(|place| self.pointer(thread.address, place) == Some(object))
            }
            (Owner::Listing(_), None) => false,
        }
    }
}
