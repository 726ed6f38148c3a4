//! The program's own counters.

use core::marker::PhantomData;

use crate::table;

/// Whether a counter's values add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// A level, such as a temperature.
    Absolute = 0,
    /// An amount, such as bytes written. Reports give its total.
    Accumulated = 4,
}

/// The time that a value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interval {
    /// The moment at which it is recorded.
    Point = 0,
    /// All time since the thread's start.
    FromStart = 16,
    /// The time since the thread's previous value.
    SinceLast = 32,
    /// The time until the thread's next value.
    UntilNext = 48,
}

/// The type of a counter's values: `f64`, `i64` or `u64`.
pub trait Value: sealed::Value {}

mod sealed {
    pub trait Value {
        const TYPE: u32;
        fn bits(self) -> u64;
    }
}

macro_rules! values {
    ($($type:ty = $number:literal),*) => {$(
        impl Value for $type {}

        impl sealed::Value for $type {
            const TYPE: u32 = $number;

            #[inline]
            fn bits(self) -> u64 {
                u64::from_ne_bytes(self.to_ne_bytes())
            }
        }
    )*};
}

values!(f64 = 0, i64 = 1, u64 = 2);

/// A counter, of which each thread has its own values.
#[derive(Clone, Copy, Debug)]
pub struct Counter<T> {
    id: u32,
    value: PhantomData<fn(T)>,
}

impl<T: Value> Counter<T> {
    /// Defining a counter again gives the same one. `unit` and `group` may be empty.
    pub fn new(name: &str, unit: &str, group: &str, mode: Mode, interval: Interval) -> Self {
        let flags = T::TYPE | mode as u32 | interval as u32;
        let [name, unit, group] = [name, unit, group].map(|text| (text.as_ptr(), text.len()));
        // SAFETY: the runtime only reads the texts, and only during the call.
        let id = table::get().map_or(0, |table| unsafe {
            (table.counter)(name.0, name.1, unit.0, unit.1, group.0, group.1, flags)
        });
        Counter { id, value: PhantomData }
    }

    /// The counter has this value now, in the calling thread.
    #[inline]
    pub fn record(&self, value: T) {
        if let Some(table) = table::get() {
            (table.record)(self.id, T::TYPE, value.bits());
        }
    }
}
