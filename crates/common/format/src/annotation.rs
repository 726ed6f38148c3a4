//! The constants in the records of annotations and plugins.

/// Names the library that NVTX loads.
pub const NVTX_VARIABLE: &str = "NVTX_INJECTION64_PATH";

/// A series' `flags` are one value from each of these three groups. The annotation interfaces use
/// the same numbers.
pub mod series_flags {
    /// How to read a value's `bits`.
    pub const TYPE: u32 = 3;
    pub const DOUBLE: u32 = 0;
    pub const SIGNED: u32 = 1;
    pub const UNSIGNED: u32 = 2;

    pub const MODE: u32 = 12;
    pub const ABSOLUTE: u32 = 0;
    pub const ACCUMULATED: u32 = 4;
    pub const RELATIVE: u32 = 8;

    /// The time that a value stands for.
    pub const INTERVAL: u32 = 48;
    pub const POINT: u32 = 0;
    pub const FROM_START: u32 = 16;
    pub const SINCE_LAST: u32 = 32;
    pub const UNTIL_NEXT: u32 = 48;

    /// The series' `exponent` is one of 2, not of 10.
    pub const BINARY: u32 = 64;
}

/// What a series measures. Both plugin interfaces use the same numbers.
pub mod scope {
    pub const THREAD: u32 = 0;
    pub const PROCESS: u32 = 1;
    pub const HOST: u32 = 2;
    pub const JOB: u32 = 3;
}

/// What is wrong with the end of a region.
pub mod stray {
    pub const NOT_OPEN: u32 = 0;
    /// A region that was begun inside it is still open.
    pub const OUT_OF_ORDER: u32 = 1;
    /// It came from inside a wrapped call that the region surrounds, and had no effect.
    pub const INSIDE_CALL: u32 = 2;
}

/// A longer name of a region, marker or thread is cut.
pub const MAX_NAME_BYTES: usize = 4096;
/// The same for a series' name, unit and group.
pub const MAX_SERIES_TEXT_BYTES: usize = 255;
