//! Calls that are not measured, but change what a descriptor stands for.

use core::ops::RangeInclusive;

use crate::wrap::forward;

fn forget(numbers: RangeInclusive<u32>) {
    if let Some(hooks) = crate::hooks() {
        (hooks.forget)(*numbers.start(), *numbers.end());
    }
}

fn only(number: usize) -> RangeInclusive<u32> {
    number as u32..=number as u32
}

/// The range is forgotten before the call too: another thread may get a number as soon as it is free.
macro_rules! changing {
    ($($name:ident($($argument:ident),*) => $numbers:expr;)* @new $($maker:ident)*) => {
        functions!($($name)* $($maker)*);
        $(
            #[unsafe(no_mangle)]
            #[allow(unused_unsafe, reason = "few need it to find their descriptor")]
            unsafe extern "C" fn $name($($argument: usize),*) -> isize {
                // SAFETY: the program's own call.
                unsafe {
                    let numbers = $numbers;
                    forget(numbers.clone());
                    let result = forward(&next::$name, &[$($argument),*]);
                    forget(numbers);
                    result
                }
            }
        )*
        $(
            /// The number's last user may have closed it with a bare system call.
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $maker(first: usize, second: usize, third: usize, fourth: usize) -> isize {
                // SAFETY: the program's own call.
                let result = unsafe { forward(&next::$maker, &[first, second, third, fourth]) };
                forget(only(result as usize));
                result
            }
        )*
    };
}

changing! {
    dup2(old, new) => only(new);
    dup3(old, new, flags) => only(new);
    connect(socket, peer, length) => only(socket);
    close_range(first, last, flags) => first as u32..=last as u32;
    closefrom(first) => (first as i32).max(0) as u32..=u32::MAX;
    closedir(directory) => only(if directory == 0 { usize::MAX } else { libc::dirfd(directory as *mut _) as usize });
    @new dup socket accept accept4 eventfd memfd_create
}
