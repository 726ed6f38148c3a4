//! Wall time and CPU time.

mod wall;

use skewline_sys::{arch, clock};

use crate::machine::hardware;

fn nominal_cycles(ns: i64) -> i64 {
    (i128::from(ns) * i128::from(hardware::info().max_mhz) / 1000) as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_nsec() -> i64 {
    wall::now_ns() as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_usec() -> i64 {
    (wall::now_ns() / 1000) as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_real_cyc() -> i64 {
    arch::cycles() as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_nsec() -> i64 {
    clock::read_ns(libc::CLOCK_THREAD_CPUTIME_ID) as i64
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_usec() -> i64 {
    PAPI_get_virt_nsec() / 1000
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_get_virt_cyc() -> i64 {
    nominal_cycles(PAPI_get_virt_nsec())
}
