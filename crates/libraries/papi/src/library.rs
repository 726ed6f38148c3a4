//! Starting and ending. Starting does next to nothing: each fact is found when it is first asked for.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::abi::*;
use crate::status::{Result, number, require, warn};
use crate::{options, rates, sets, threads};

static LEVELS: AtomicI32 = AtomicI32::new(NOT_INITED);

pub fn reach(level: i32) {
    if LEVELS.fetch_or(level, SeqCst) != NOT_INITED {
        return;
    }
    // A preset that such a file defines anew would otherwise count something else without a word.
    for name in ["PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"] {
        if std::env::var_os(name).is_some_and(|path| !path.is_empty()) {
            warn(format_args!("{name} is ignored: this library reads no event definitions"));
        }
    }
}

pub fn require_initialized() -> Result<()> {
    require(PAPI_is_initialized() != NOT_INITED, ENOINIT)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_library_init(version: i32) -> i32 {
    number(|| {
        require(version >> 16 == release::version() >> 16, EINVAL)?;
        reach(LOW_LEVEL_INITED);
        threads::register();
        Ok(version)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_is_initialized() -> i32 {
    LEVELS.load(SeqCst)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_shutdown() {
    rates::stop();
    sets::table::destroy_where(|_| true);
    threads::forget_all();
    options::defaults::restore();
    LEVELS.store(NOT_INITED, SeqCst);
}
