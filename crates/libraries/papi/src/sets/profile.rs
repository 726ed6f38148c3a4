//! Histograms of code addresses in the program's buffers, as `profil(3)` makes them.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::overflow::connect;
use crate::abi::*;
use crate::status::{Result, require, status};

struct Profile {
    /// Where two overlap, the one that starts later wins, and comes first here.
    ranges: Vec<ProfileRange>,
    bucket_bytes: usize,
    flags: i32,
    draws: AtomicU64,
}

impl Profile {
    /// The address of the bucket for a code address.
    fn bucket(&self, address: usize) -> Option<usize> {
        self.ranges.iter().find_map(|range| {
            // By the convention of `sprofil(3)`, this one bucket takes all other addresses.
            if (range.start, range.scale) == (0, 2) {
                return Some(range.buckets);
            }
            let index = (address.checked_sub(range.start)? as u128 * u128::from(range.scale)) >> 17;
            let count = range.bytes as usize / self.bucket_bytes;
            (index < count as u128).then(|| range.buckets + index as usize * self.bucket_bytes)
        })
    }

    /// A number below 65536, by SplitMix64.
    fn draw(&self) -> u64 {
        let state = self.draws.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 48
    }

    /// A full bucket stays full, and does not wrap round to look cold.
    fn raised(&self, hits: u64, periods: u64, limit: u64) -> u64 {
        let is_dropped = self.flags & PROFIL_RANDOM != 0 && self.draw() < 65536 / 4
            || self.flags & PROFIL_COMPRESS != 0 && self.draw() < hits;
        if is_dropped { hits } else { hits.saturating_add(periods).min(limit) }
    }

    fn hit(&self, address: usize, periods: u64) {
        let Some(bucket) = self.bucket(address) else { return };
        macro_rules! raise {
            ($atomic:ty, $plain:ty) => {{
                // SAFETY: the bucket is aligned, and lies in a buffer that the program keeps for us.
                let bucket = unsafe { <$atomic>::from_ptr(bucket as *mut $plain) };
                bucket.update(Relaxed, Relaxed, |hits| self.raised(hits.into(), periods, <$plain>::MAX.into()) as $plain);
            }};
        }
        match self.bucket_bytes {
            2 => raise!(AtomicU16, u16),
            4 => raise!(AtomicU32, u32),
            _ => raise!(AtomicU64, u64),
        }
    }
}

fn profile(
    ranges: &[ProfileRange],
    handle: i32,
    code: i32,
    threshold: i32,
    flags: i32,
) -> Result<()> {
    require(flags & (PROFIL_DATA_EAR | PROFIL_INST_EAR) == 0, ENOSUPP)?;
    let bucket_bytes = match flags & PROFIL_BUCKETS {
        0 | PROFIL_BUCKET_16 => 2,
        PROFIL_BUCKET_32 => 4,
        PROFIL_BUCKET_64 => 8,
        _ => return Err(EINVAL.into()),
    };
    let is_usable = |range: &ProfileRange| {
        range.buckets != 0 && range.buckets.is_multiple_of(bucket_bytes) && range.bytes != 0
    };
    require(threshold == 0 || !ranges.is_empty() && ranges.iter().all(is_usable), EINVAL)?;
    let mut profile = Profile { ranges: ranges.into(), bucket_bytes, flags, draws: 1.into() };
    profile.ranges.sort_by_key(|range| Reverse(range.start));
    // SAFETY: a hit is arithmetic and atomics.
    unsafe {
        connect(handle, code, threshold, OVERFLOWING | PROFILING, move |_, at| {
            profile.hit(at.address, at.periods)
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_sprofil(
    ranges: Array<ProfileRange>,
    count: i32,
    handle: i32,
    code: i32,
    threshold: i32,
    flags: i32,
) -> i32 {
    // SAFETY: the array has `count` elements.
    let ranges = unsafe { ranges.first(count.max(0) as usize) }.unwrap_or_default();
    status(|| profile(ranges, handle, code, threshold, flags))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_profil(
    buckets: usize,
    bytes: u32,
    start: usize,
    scale: u32,
    handle: i32,
    code: i32,
    threshold: i32,
    flags: i32,
) -> i32 {
    status(|| {
        profile(&[ProfileRange { buckets, bytes, start, scale }], handle, code, threshold, flags)
    })
}
