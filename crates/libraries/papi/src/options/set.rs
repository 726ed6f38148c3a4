//! `PAPI_set_opt`.

use super::{TIMER, attach, configure, defaults, detach, multiplex, set_domain};
use crate::abi::*;
use crate::library;
use crate::status::{DEBUG_HANDLER, PAPI_set_debug, Result, require, status};

/// # Safety
/// `value` points to the member that belongs to `option`.
unsafe fn set(option: i32, value: *const OptionValue) -> Result<()> {
    // SAFETY: each case below reads only what its member has.
    let integer = |index: usize| unsafe { (*value).integers[index] };
    match option {
        DEBUG => {
            // SAFETY: as above.
            let Pair(level, handler) = unsafe { (*value).debug };
            require(PAPI_set_debug(level) == OK, EINVAL)?;
            DEBUG_HANDLER.with(|place| *place = handler);
            Ok(())
        }
        DEFDOM | DEFGRN => defaults::set(option, integer(2), integer(0)),
        DOMAIN => set_domain(integer(1), integer(2)),
        GRANUL => {
            let granularity = defaults::checked_granularity(integer(2))?;
            configure(integer(1), |settings| settings.granularity = granularity)
        }
        INHERIT => configure(integer(0), |settings| settings.inherit = integer(1) != INHERIT_NONE),
        MULTIPLEX => multiplex(integer(0)),
        // SAFETY: as above.
        ATTACH => attach(integer(0), unsafe { (*value).attach.1 }),
        CPU_ATTACH => configure(integer(0), |settings| settings.cpu = Some(integer(1) as u32)),
        DETACH => detach(integer(0)),
        DEF_ITIMER => {
            TIMER.with(|timer| *timer = [0, 1, 2, 3].map(integer));
            Ok(())
        }
        DEF_ITIMER_NS | DEF_MPX_NS => {
            let ns = integer(if option == DEF_MPX_NS { 1 } else { 2 });
            require(ns >= 0, EINVAL).map(|()| TIMER.with(|timer| timer[2] = ns))
        }
        DATA_ADDRESS | INSTR_ADDRESS | USER_EVENTS_FILE => Err(ENOSUPP.into()),
        _ => Err(EINVAL.into()),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_set_opt(option: i32, value: *const OptionValue) -> i32 {
    status(|| {
        if option != DEBUG {
            library::require_initialized()?;
        }
        require(!value.is_null(), EINVAL)?;
        // SAFETY: the program passes the member that belongs to the option.
        unsafe { set(option, value) }
    })
}
