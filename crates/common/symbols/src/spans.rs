//! Address ranges made disjoint, for look-up by address.

use std::cmp::Reverse;
use std::ops::Range;

pub(crate) struct Span<T> {
    pub range: Range<u64>,
    /// The start of the range that this span is a piece of.
    pub origin: u64,
    pub value: T,
}

pub(crate) struct Spans<T>(Vec<Span<T>>);

impl<T: Copy> Spans<T> {
    /// Where ranges overlap, the one that starts later wins, and the other resumes after it.
    /// Of equal ranges the first wins.
    pub(crate) fn new(mut ranges: Vec<(Range<u64>, T)>) -> Spans<T> {
        ranges.retain(|(range, _)| !range.is_empty());
        ranges.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        ranges.dedup_by_key(|(range, _)| range.clone());
        let mut spans = Vec::with_capacity(ranges.len());
        let mut open = Vec::new();
        for (index, entry) in ranges.iter().enumerate() {
            open.push(entry);
            let mut at = entry.0.start;
            let next_start = ranges.get(index + 1).map_or(u64::MAX, |(range, _)| range.start);
            while at < next_start
                && let Some((range, value)) = open.last()
            {
                let end = range.end.min(next_start);
                if at < end {
                    spans.push(Span { range: at..end, origin: range.start, value: *value });
                    at = end;
                }
                if range.end <= at {
                    open.pop();
                }
            }
        }
        Spans(spans)
    }

    pub(crate) fn find(&self, address: u64) -> Option<&Span<T>> {
        self.0.get(self.count_before(address)).filter(|span| span.range.contains(&address))
    }

    /// The end of the last span that lies wholly before `address`, or 0.
    pub(crate) fn end_before(&self, address: u64) -> u64 {
        self.0[..self.count_before(address)].last().map_or(0, |span| span.range.end)
    }

    /// The start of the first span that lies wholly after an `address` that is in none.
    pub(crate) fn start_after(&self, address: u64) -> u64 {
        self.0.get(self.count_before(address)).map_or(u64::MAX, |span| span.range.start)
    }

    pub(crate) fn edges(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|span| [span.range.start, span.range.end])
    }

    fn count_before(&self, address: u64) -> usize {
        self.0.partition_point(|span| span.range.end <= address)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_innermost_range_wins(bounds in prop::collection::vec((0..24u64, 0..24u64), 0..10)) {
            let ranges: Vec<_> = bounds.iter().map(|&(start, end)| start..end).zip(0..).collect();
            let spans = Spans::new(ranges.clone());
            for address in 0..25 {
                let expected = (ranges.iter().filter(|(range, _)| range.contains(&address)))
                    .min_by_key(|(range, _)| (Reverse(range.start), range.end))
                    .map(|(range, value)| (range.start, *value));
                prop_assert_eq!(spans.find(address).map(|span| (span.origin, span.value)), expected);
            }
        }
    }
}
