//! What a region is: the programming model that it belongs to, and what it does there.
//!
//! A `CallRegion` may say so in its `flags`. For any other, the store works it out from the name.

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $number:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant = $number,)* }

        impl From<$name> for u8 {
            fn from(value: $name) -> u8 {
                value as u8
            }
        }

        impl From<u8> for $name {
            /// A number from a later release is the default.
            fn from(number: u8) -> $name {
                match number { $($number => $name::$variant,)* _ => $name::default() }
            }
        }
    };
}

numbered! {
    Paradigm {
        /// The program's own code.
        #[default]
        Program = 0,
        /// What the program has named itself.
        User = 1,
        Mpi = 2,
        OpenMp = 3,
        OpenAcc = 4,
        /// The locks, conditions and threads of POSIX, C11 and Java, and futexes.
        Threads = 5,
        Cuda = 6,
        GlobalArrays = 7,
        /// Methods, and code that the JVM has generated.
        Java = 8,
        /// The JVM's own native code.
        Jvm = 9,
        /// The C library and the loader.
        System = 10,
        /// Other code that the user did not choose, such as a language's standard library.
        Library = 11,
        /// Skewline's stand-ins, such as `[asleep]`.
        Measurement = 12,
        /// Python functions, and the interpreter that runs them.
        Python = 13,
    }
}

numbered! {
    Role {
        #[default]
        Function = 0,
        Region = 1,
        Marker = 2,
        /// The insides of a runtime, or a function of the standard library of Java or Python.
        Internal = 3,
        /// It starts a process or a thread, before the program's own code.
        Startup = 4,
        /// It only passes a call on from another language.
        Binding = 5,
        /// It reads a clock or a setting.
        Query = 6,
        /// The body of a construct, which the compiler has made a function.
        Outlined = 7,
        Parallel = 8,
        Workshare = 9,
        Task = 10,
        /// Any other construct.
        Code = 11,
        Barrier = 12,
        ImplicitBarrier = 13,
        /// It waits for a thread or a device, lets one go on, or makes one.
        Synchronisation = 14,
        /// A pause for garbage collection.
        Pause = 15,
        Init = 16,
        Finalize = 17,
        Abort = 18,
        Spawn = 19,
        /// It makes or frees a communicator.
        Management = 20,
        PointToPoint = 21,
        OneSided = 22,
        FileIo = 23,
        /// It waits for the requests that it records.
        Completion = 24,
        /// It tests for something, or waits for any one of several things.
        Poll = 25,
        Cancel = 26,
        /// It waits until buffered data has left.
        Flush = 27,
        /// It opens or closes a file.
        Open = 28,
        /// It converts between numbers and text.
        Conversion = 29,
        /// It copies or fills memory, or is libc's and has no name.
        Memory = 30,
        Math = 31,
        Loader = 32,
        Kernel = 33,
        /// It waits for its turn in a loop whose iterations must keep their order.
        Ordered = 34,
        /// A library's loop that keeps a core busy while it waits.
        Spin = 35,
        /// It belongs to a package that is installed for Python.
        Package = 36,
        /// It imports a Python module.
        Import = 37,
        /// It waits for a thread to end, by way of a lock.
        Join = 38,
        /// It gives a training loop its next batch.
        DataLoader = 39,
        /// A Python function that numba has compiled.
        Compiled = 40,
        /// It waits for a signal from another thread, by way of a lock.
        Condition = 41,
    }
}

/// The bits of a call region's `flags` that say what it is.
pub const fn flags(paradigm: Paradigm, role: Role) -> u32 {
    (paradigm as u32) << 8 | (role as u32) << 16
}

/// `None` if the flags do not say.
pub fn from_flags(flags: u32) -> Option<(Paradigm, Role)> {
    let [_, paradigm, role, _] = flags.to_le_bytes();
    (paradigm != 0).then(|| (paradigm.into(), role.into()))
}
