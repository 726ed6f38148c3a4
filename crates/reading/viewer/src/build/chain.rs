//! How one wait passes its delay on.

use rustc_hash::FxHashMap;

use crate::index::{Exchanges, Place};
use crate::view::View;

pub struct Chains<'a> {
    view: &'a View<'a>,
    /// By the row of a cause: the rows that ever wait for it.
    waiters: FxHashMap<usize, Vec<usize>>,
}

impl<'a> Chains<'a> {
    pub const MOST_LINKS: usize = 8;

    pub fn new(view: &'a View<'a>) -> Chains<'a> {
        let mut waiters = FxHashMap::<usize, Vec<usize>>::default();
        if let Some(Exchanges { waits, reasons, .. }) = view.index.exchanges.get() {
            for (row, layer) in waits.iter().enumerate() {
                let sums = layer.root().into_iter().flat_map(|root| view.index.store.sums(root));
                for (_, cause) in sums.filter_map(|(key, _)| reasons.get(key as usize)) {
                    waiters.entry(*cause as usize).or_default().push(row);
                }
            }
        }
        waiters.values_mut().for_each(Vec::dedup);
        Chains { view, waiters }
    }

    /// That wait, a wait for its waiter, and so on while most of the delay is left.
    pub fn from(&self, first: Place) -> Vec<Place> {
        let mut chain = vec![first];
        while let Some(&last) = chain.last().filter(|_| chain.len() < Self::MOST_LINKS) {
            let is_new =
                |&&row: &&usize| chain.iter().all(|it| it.row != row && it.cause != Some(row));
            let rows = self.waiters.get(&last.row).into_iter().flatten().filter(is_new);
            let next = rows.filter_map(|&row| self.next_wait(row, last));
            let next = next.min_by_key(|it| it.length_ns().abs_diff(last.length_ns()));
            let Some(next) = next.filter(|it| it.length_ns() > first.length_ns() / 2) else {
                break;
            };
            chain.push(next);
        }
        chain
    }

    /// The first wait of `row` for the waiter of `earlier` that ends after that one does.
    fn next_wait(&self, row: usize, earlier: Place) -> Option<Place> {
        let (all, store) = (self.view.index.exchanges.get()?, &self.view.index.store);
        // A wait that comes much later has another reason.
        let window_ns =
            earlier.to_ns.saturating_sub(1)..earlier.to_ns.saturating_add(earlier.length_ns());
        let leaves = all.waits[row].cover(&window_ns, |_| false).opened;
        let waits = leaves.into_iter().flat_map(|leaf| store.items(leaf)).filter(|it| {
            let cause = all.reasons.get(it.key as usize).map(|reason| reason.1 as usize);
            cause == Some(earlier.row)
                && it.span_ns().end > window_ns.start
                && it.start_ns < window_ns.end
        });
        let span_ns = waits.min_by_key(|it| it.span_ns().end)?.span_ns();
        // So has one that began long before.
        let is_linked = earlier.from_ns.saturating_sub(span_ns.start) <= earlier.length_ns();
        is_linked.then_some(Place {
            row,
            cause: Some(earlier.row),
            from_ns: span_ns.start,
            to_ns: span_ns.end,
        })
    }
}
