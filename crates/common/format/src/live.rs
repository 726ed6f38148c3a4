//! The live file: memory that a running process shares with the disk, so that it outlasts a kill.
//!
//! A [`Header`] comes first, then a chain of windows, each a [`Window`] followed by its payload. The
//! first is one of definitions. A stream that outgrows its window goes on in a later one.

use core::mem::{offset_of, size_of};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::wire::Fixed;

pub const MAGIC: u64 = u64::from_le_bytes(*b"\xd3SKLlive");
/// Where the first window starts.
pub const HEADER_BYTES: usize = 256;
/// Where a copy of a live file has the size of the log that goes with it.
pub const COPIED_LOG_BYTES_OFFSET: usize = HEADER_BYTES - 8;
pub const WINDOW_HEADER_BYTES: usize = 64;

/// Values of [`Header::state`].
pub mod state {
    /// Also the last state of a process that was killed.
    pub const RUNNING: u32 = 0;
    pub const EXITED: u32 = 1;
    /// It called `exec`.
    pub const REPLACED: u32 = 2;
}

/// Declares a layout once, as the runtime's atomics and as the tools' plain copy.
macro_rules! shared {
    ($(#[$doc:meta])* $name:ident / $copy:ident {
        $($(#[$field_doc:meta])* $field:ident: $atomic:ident / $plain:ident,)*
    }) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $atomic,)* }

        #[doc = concat!("A [`", stringify!($name), "`] as read from the file.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $copy { $(pub $field: $plain,)* }

        impl $copy {
            pub fn decode(bytes: &[u8]) -> Option<Self> {
                Some(Self { $($field: Fixed(bytes.get(offset_of!($name, $field)..)?).$plain()?,)* })
            }
        }
    };
}

shared! {
    Header / HeaderCopy {
        /// Written once the first window is in place.
        magic: AtomicU64 / u64,
        state: AtomicU32 / u32,
        exit_code: AtomicU32 / u32,
        /// When `state` was set.
        end_ticks: AtomicU64 / u64,
        end_monotonic_ns: AtomicU64 / u64,
        /// CPU time that threads have accounted for.
        cpu_ns: AtomicU64 / u64,
        /// CPU time of the whole process when it ended; 0 if not known.
        used_cpu_ns: AtomicU64 / u64,
        /// Events that could not be recorded.
        lost_events: AtomicU64 / u64,
        /// Exits from functions that were not open.
        unmatched_exits: AtomicU64 / u64,
        /// When recording stopped, and below the `errno` that stopped it.
        failure_ticks: AtomicU64 / u64,
        failure: AtomicU32 / u32,
    }
}

shared! {
    /// The chunk that a stream is filling.
    ///
    /// The writer stores the payload, then `used_bytes`. When the window is full it appends the
    /// chunk to the log, clears `used_bytes`, and only then moves `sequence` on. So a window is
    /// either new, or a copy of the log's chunk with the same thread, stream and sequence.
    Window / WindowCopy {
        used_bytes: AtomicU32 / u32,
        /// The payload's capacity; the next window follows it. 0 where no window is in place yet.
        capacity_bytes: AtomicU32 / u32,
        stream: AtomicU32 / u32,
        thread: AtomicU32 / u32,
        sequence: AtomicU32 / u32,
        first_ticks: AtomicU64 / u64,
    }
}

const _: () = assert!(size_of::<Header>() == 80 && offset_of!(Header, failure) == 72);
const _: () = assert!(size_of::<Window>() == 32 && offset_of!(Window, first_ticks) == 24);
const _: () = assert!(cfg!(target_endian = "little"), "the live file is written in place");
