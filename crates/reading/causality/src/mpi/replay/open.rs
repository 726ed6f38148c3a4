//! A rank's operations that have begun and not ended.

use std::collections::VecDeque;
use std::num::NonZero;

use rustc_hash::FxHashMap;

use super::notes::{Arrival, Cause};
use crate::mpi::visit::{Operation, OperationId};

pub(crate) struct Open {
    pub operation: Operation,
    /// The other end of a message has been seen, or a collective may be left.
    pub is_answered: bool,
    pub cause: Option<Cause>,
    /// The receiver's entry to the call that completes the message, if that is a later call.
    pub comeback: Option<Arrival>,
    /// For the receive of a long message.
    pub long_send: Option<NonZero<OperationId>>,
}

/// Ids count up and most operations end soon, so the recent ones need no hashing.
#[derive(Default)]
pub(crate) struct Opens {
    /// The id of the first of `recent`.
    first: OperationId,
    recent: VecDeque<Option<Open>>,
    /// How many of those are open.
    count: usize,
    lasting: FxHashMap<OperationId, Open>,
}

impl Opens {
    #[inline]
    pub fn insert(&mut self, id: OperationId, operation: &Operation) {
        while self.recent.len() > 4 * self.count + 16 {
            if let Some(Some(open)) = self.recent.pop_front() {
                self.lasting.insert(self.first, open);
                self.count -= 1;
            }
            self.first += 1;
        }
        if self.recent.is_empty() {
            self.first = id;
        }
        // Cancelled operations leave holes.
        while self.first + (self.recent.len() as u64) <= id {
            self.recent.push_back(None);
        }
        let (cause, comeback, long_send) = (None, None, None);
        // Filled in place: a copy of what has only just been written would stall the processor.
        let index = (id - self.first) as usize;
        self.recent[index] =
            Some(Open { operation: *operation, is_answered: false, cause, comeback, long_send });
        self.count += 1;
    }

    #[inline]
    pub fn get_mut(&mut self, id: OperationId) -> Option<&mut Open> {
        match id.checked_sub(self.first) {
            Some(index) => self.recent.get_mut(index as usize)?.as_mut(),
            None => self.lasting.get_mut(&id),
        }
    }

    #[inline]
    pub fn remove(&mut self, id: OperationId) {
        let Some(index) = id.checked_sub(self.first) else {
            self.lasting.remove(&id);
            return;
        };
        if let Some(open @ Some(_)) = self.recent.get_mut(index as usize) {
            (*open, self.count) = (None, self.count - 1);
        }
        while let Some(None) = self.recent.front() {
            self.recent.pop_front();
            self.first += 1;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (OperationId, &Open)> {
        let recent = (self.first..).zip(&self.recent);
        let lasting = self.lasting.iter().map(|(&id, open)| (id, open));
        lasting.chain(recent.filter_map(|(id, open)| Some((id, open.as_ref()?))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_operation_is_kept_and_holds_no_others_back() {
        let (turn, mut opens) = ((0, 0, 0), Opens::default());
        let any = Operation::Collective { communicator: 1, turn, pattern: 0, root: None, bytes: 0 };
        opens.insert(1, &any);
        for id in (2..10_000).filter(|id| id % 7 != 0) {
            opens.insert(id, &any);
            assert!(opens.get_mut(id).is_some() && opens.get_mut(id + 1).is_none());
            opens.remove(id);
            assert!(opens.recent.len() < 30 && opens.get_mut(id).is_none());
        }
        assert_eq!(Vec::from_iter(opens.iter().map(|(id, _)| id)), [1]);
        opens.remove(1);
        assert_eq!(opens.iter().count(), 0);
    }
}
