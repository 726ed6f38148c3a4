//! Where in the code an event happens.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Overflows by code address, for [`EventSet::profile`](crate::EventSet::profile).
#[derive(Debug)]
pub struct Histogram {
    addresses: Range<usize>,
    bucket_bytes: usize,
    buckets: Box<[AtomicU64]>,
    outside: AtomicU64,
}

impl Histogram {
    /// An empty histogram. A bucket is at least one byte wide.
    pub fn new(addresses: Range<usize>, bucket_bytes: usize) -> Histogram {
        let bucket_bytes = bucket_bytes.max(1);
        let buckets = (0..addresses.len().div_ceil(bucket_bytes)).map(|_| 0.into()).collect();
        Histogram { addresses, bucket_bytes, buckets, outside: 0.into() }
    }

    pub(crate) fn add(&self, address: usize, hits: u64) {
        let bucket = match self.addresses.contains(&address) {
            true => &self.buckets[(address - self.addresses.start) / self.bucket_bytes],
            false => &self.outside,
        };
        bucket.fetch_add(hits, Relaxed);
    }

    /// Each bucket's first address and its hits.
    pub fn buckets(&self) -> impl Iterator<Item = (usize, u64)> {
        let starts = self.addresses.clone().step_by(self.bucket_bytes);
        starts.zip(self.buckets.iter().map(|hits| hits.load(Relaxed)))
    }

    /// The hits outside the range.
    pub fn outside(&self) -> u64 {
        self.outside.load(Relaxed)
    }
}
