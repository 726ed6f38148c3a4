//! `PAPI_get_opt`.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::{TIMER, defaults, settings};
use crate::abi::*;
use crate::components::{
    self, COUNTERS, MAX_MULTIPLEXED, PAPI_get_component_info, PAPI_num_cmp_hwctrs,
};
use crate::library;
use crate::machine::{hardware, modules};
use crate::status::{DEBUG_HANDLER, DEBUG_LEVEL, Result, number, require};

/// The options that are one number.
fn plain(option: i32, component: i32) -> Option<i32> {
    Some(match option {
        LIB_VERSION => release::version(),
        CLOCKRATE => hardware::info().max_mhz,
        MAX_CPUS => hardware::info().cpus_per_node,
        MAX_HWCTRS => PAPI_num_cmp_hwctrs(component),
        MAX_MPX_CTRS => MAX_MULTIPLEXED * i32::from(component == COUNTERS),
        DEFDOM => defaults::domain(),
        DEFGRN => defaults::granularity(),
        _ => return None,
    })
}

/// # Safety
/// `value` points to the member that belongs to `option`.
unsafe fn fill(option: i32, value: *mut OptionValue, component: i32) -> Result<i32> {
    // SAFETY: each case touches only what its member has.
    unsafe {
        let set = move |index: usize| settings((*value).integers[index]);
        match option {
            DEBUG => {
                (*value).debug =
                    Pair(DEBUG_LEVEL.load(Relaxed), DEBUG_HANDLER.with(|handler| *handler))
            }
            DOMAIN => (*value).integers[2] = set(1)?.domain,
            GRANUL => (*value).integers[2] = set(1)?.granularity,
            INHERIT => (*value).integers[1] = set(0)?.inherit.into(),
            DEF_ITIMER => (*value).integers = TIMER.with(|timer| *timer),
            DEF_ITIMER_NS => (*value).integers[2] = TIMER.with(|timer| timer[2]),
            DEF_MPX_NS => (*value).integers[1] = TIMER.with(|timer| timer[2]),
            PRELOAD => {
                (*value).preload = [
                    Pair(Chars::new("LD_PRELOAD"), b' '),
                    Pair(Chars::new("LD_LIBRARY_PATH"), b':'),
                ]
            }
            HWINFO => (*value).address = ptr::from_ref(hardware::info()) as usize,
            EXEINFO => (*value).address = ptr::from_ref(modules::executable()) as usize,
            SHLIBINFO => (*value).address = modules::libraries() as usize,
            COMPONENTINFO => (*value).address = PAPI_get_component_info(component) as usize,
            // These also return whether the option is on.
            MULTIPLEX => {
                ((*value).integers[1], (*value).integers[2]) =
                    (TIMER.with(|timer| timer[2]), MULTIPLEX_DEFAULT);
                return Ok(set(0)?.multiplex.into());
            }
            ATTACH | DETACH => {
                let thread = set(0)?.thread;
                (*value).attach.1 = thread.unwrap_or(0).into();
                return Ok((thread.is_some() == (option == ATTACH)).into());
            }
            CPU_ATTACH => {
                let cpu = set(0)?.cpu;
                (*value).integers[1] = cpu.unwrap_or(0) as i32;
                return Ok(cpu.is_some().into());
            }
            _ => return Err(EINVAL.into()),
        }
    }
    Ok(OK)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_cmp_opt(option: i32, value: *mut OptionValue, component: i32) -> i32 {
    number(|| {
        if !matches!(option, DEBUG | LIB_VERSION) {
            library::require_initialized()?;
        }
        components::check(component)?;
        if let Some(number) = plain(option, component) {
            return Ok(number);
        }
        require(!value.is_null(), EINVAL)?;
        // SAFETY: the program passes the member that belongs to the option.
        unsafe { fill(option, value, component) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn PAPI_get_opt(option: i32, value: *mut OptionValue) -> i32 {
    // SAFETY: the two promise the same.
    unsafe { PAPI_get_cmp_opt(option, value, COUNTERS) }
}
