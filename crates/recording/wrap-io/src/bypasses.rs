//! Calls that are not measured, but tell of input and output that no wrapper will see.

use skewline_sys::symbol::Anywhere;

use crate::wrap::forward;

functions!(mmap mmap64);

macro_rules! mapping {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            address: usize,
            bytes: usize,
            protection: usize,
            flags: usize,
            file: usize,
            offset: usize,
        ) -> isize {
            // SAFETY: the program's own call. An allocator may make it while a lookup is not safe.
            let result = unsafe {
                if next::$name.known_address() == 0 {
                    libc::syscall(libc::SYS_mmap, address, bytes, protection, flags, file, offset) as isize
                } else {
                    forward(&next::$name, &[address, bytes, protection, flags, file, offset])
                }
            };
            let is_data = flags as i32 & libc::MAP_ANONYMOUS == 0 && protection as i32 & libc::PROT_EXEC == 0;
            if let Some(hooks) = crate::hooks().filter(|_| is_data && result != -1) {
                (hooks.mapped)(file as i32);
            }
            result
        }
    )*};
}

mapping!(mmap mmap64);

/// liburing and libaio make bare system calls. A queue that is never closed shows at the end.
macro_rules! queueing {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(queue: usize, least: usize, most: usize, events: usize, timeout: usize) -> isize {
            static REAL: Anywhere = Anywhere::new(concat!(stringify!($name), "\0"));
            crate::hooks().inspect(|hooks| (hooks.queued)());
            // SAFETY: the program's own call. Both libraries return errors as negative numbers.
            unsafe {
                let real: Option<unsafe extern "C" fn(usize, usize, usize, usize, usize) -> isize> = core::mem::transmute(REAL.address());
                real.map_or(-libc::ENOSYS as isize, |real| real(queue, least, most, events, timeout))
            }
        }
    )*};
}

queueing!(io_uring_queue_exit io_getevents);
