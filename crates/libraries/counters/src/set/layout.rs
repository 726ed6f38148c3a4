//! Which counters a set needs. Hardware has few, so derived events use those of the others.

use crate::{Encoding, Part};

pub struct Layout {
    /// What each counter counts, and the period at which it interrupts, or 0.
    pub wanted: Vec<(Encoding, u64)>,
    /// For each part of each event, its counter.
    pub places: Vec<Vec<usize>>,
}

impl Layout {
    /// Two events of one part never share, so that adding one again and again finds the PMU's size.
    pub fn of(events: &[(Vec<Part>, u64)]) -> Layout {
        let plain = events.iter().filter(|(parts, _)| parts.len() == 1);
        let mut wanted: Vec<_> =
            plain.map(|(parts, period)| (parts[0].encoding, *period)).collect();
        let mut plain_places = 0..;
        let mut shared = |part: &Part| {
            wanted.iter().position(|known| known.0 == part.encoding).unwrap_or_else(|| {
                wanted.push((part.encoding, 0));
                wanted.len() - 1
            })
        };
        let places = events.iter().map(|(parts, _)| match parts.len() {
            1 => Vec::from_iter(plain_places.next()),
            _ => parts.iter().map(&mut shared).collect(),
        });
        Layout { places: places.collect(), wanted }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use crate::{Count, Event, EventSet, Options, Part};

    /// No x86 processor has the eight breakpoints that these would take on their own.
    #[test]
    fn derived_events_share_counters_and_still_count_exactly() {
        let words = [const { AtomicU64::new(0) }; 3];
        let sum = |terms: &[(i64, usize)]| {
            let watch = |word: usize| Event::find(&format!("mem:{:p}/8:w", &words[word])).unwrap();
            let part =
                |&(coefficient, word): &(i64, usize)| Part { coefficient, ..watch(word).parts[0] };
            Event { parts: terms.iter().map(part).collect(), ..watch(0) }
        };
        for multiplex in [false, true] {
            let mut set = EventSet::new(Options { multiplex, ..Options::default() });
            for terms in
                [&[(1, 0), (-1, 1)][..], &[(1, 1)], &[(1, 0), (2, 1), (4, 2)], &[(1, 0)], &[(1, 1)]]
            {
                set.add(sum(terms)).unwrap();
            }
            set.start().unwrap();
            let mut sums = [Count::default(); 5];
            for _ in 0..2 {
                for (word, writes) in words.iter().zip([100, 10, 1]) {
                    (0..writes).for_each(|value| std::hint::black_box(word).store(value, Relaxed));
                }
                set.accumulate(&mut sums).unwrap();
            }
            assert_eq!(sums.map(|sum| sum.value().unwrap()), [180, 20, 248, 200, 20]);
        }
    }
}
