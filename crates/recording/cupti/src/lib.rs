//! NVIDIA's CUPTI, of CUDA 12 and 13. Nothing here allocates, so the runtime can use it.

#![no_std]

pub mod activity;
pub mod counters;
pub mod driver;
mod find;
pub mod tracing;

use core::fmt;

pub use find::{Library, PATH_VARIABLE, find};

/// A `CUptiResult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub u32);

pub type Result<T> = core::result::Result<T, Status>;

impl Status {
    pub const SUCCESS: Status = Status(0);
    pub const NO_MEMORY: Status = Status(8);
    pub const NO_MORE: Status = Status(12);
    pub const NOT_SUPPORTED: Status = Status(27);
    pub const TAKEN: Status = Status(39);

    pub fn ok(self) -> Result<()> {
        if self == Status::SUCCESS { Ok(()) } else { Err(self) }
    }
}

/// CUPTI's own texts only repeat the names of the codes, and some versions have none without a driver.
impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let meaning = match self.0 {
            8 => "there is not enough memory",
            15 => "the driver is missing, or older than this CUPTI",
            26 => "another program is using the GPU's counters",
            27 | 33 | 41..=45 => "it is not supported on this GPU as it is set up",
            35 | 40 => {
                "permission is missing; run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"
            }
            39 => "another tool is using CUPTI",
            code => return write!(out, "CUPTI error {code}"),
        };
        write!(out, "{meaning} (CUPTI error {})", self.0)
    }
}

/// Declares a struct of functions, and `bind`, which looks them up.
#[macro_export]
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($field:ident = $name:ident($($type:ty),*);)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $table {
            $(pub $field: unsafe extern "C" fn($($type),*) -> $crate::Status,)*
        }

        impl $table {
            /// The error is the name of a function that the library lacks.
            pub fn bind(library: &$crate::Library) -> core::result::Result<$table, &'static str> {
                Ok($table {$(
                    // SAFETY: NVIDIA's headers declare the function with this type.
                    $field: unsafe {
                        core::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $crate::Status>(
                            library.symbol(concat!(stringify!($name), "\0")).ok_or(stringify!($name))?,
                        )
                    },
                )*})
            }
        }
    };
}
