//! A list that only grows, so that it can be read and extended without a lock.

use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

use skewline_sys::memory;

struct Node<T: 'static> {
    value: T,
    next: List<T>,
}

pub struct List<T: 'static>(AtomicPtr<Node<T>>);

impl<T: Sync> List<T> {
    pub const fn new() -> List<T> {
        List(AtomicPtr::new(null_mut()))
    }

    fn first(&self) -> Option<&'static Node<T>> {
        // SAFETY: a node is complete before it is linked, and is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> {
        core::iter::successors(self.first(), |node| node.next.first()).map(|node| &node.value)
    }

    /// The value that `is_wanted`, which is `new` if there is none yet. `None` without memory.
    pub fn find_or_add(
        &self,
        is_wanted: impl Fn(&T) -> bool,
        new: impl FnOnce() -> T,
    ) -> Option<&'static T> {
        self.iter().find(|value| is_wanted(value)).or_else(|| {
            let added = &raw mut *memory::leak(Node { value: new(), next: List::new() }).ok()?;
            let mut rest = self;
            loop {
                // If another thread adds the same value meanwhile, this node is left unused.
                let _ = rest.0.compare_exchange(null_mut(), added, AcqRel, Acquire);
                let node = rest.first()?;
                if is_wanted(&node.value) {
                    return Some(&node.value);
                }
                rest = &node.next;
            }
        })
    }
}

impl<T: Sync> Default for List<T> {
    fn default() -> List<T> {
        List::new()
    }
}
