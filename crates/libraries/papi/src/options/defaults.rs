//! What new sets start with.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use skewline_counters::{Domain, Event};

use crate::abi::*;
use crate::components::{self, COUNTERS};
use crate::library;
use crate::status::{Result, require, status};

static DEFAULT_DOMAIN: AtomicI32 = AtomicI32::new(DOM_USER);
static DEFAULT_GRANULARITY: AtomicI32 = AtomicI32::new(GRN_THR);
static DEFAULT_INHERIT: AtomicBool = AtomicBool::new(false);

pub fn domain() -> i32 {
    DEFAULT_DOMAIN.load(SeqCst)
}

pub fn granularity() -> i32 {
    DEFAULT_GRANULARITY.load(SeqCst)
}

pub fn inherit() -> bool {
    DEFAULT_INHERIT.load(SeqCst)
}

pub fn set_inherit(inherit: bool) {
    DEFAULT_INHERIT.store(inherit, SeqCst);
}

pub fn restore() {
    DEFAULT_DOMAIN.store(DOM_USER, SeqCst);
    DEFAULT_GRANULARITY.store(GRN_THR, SeqCst);
    set_inherit(false);
    components::refresh();
}

pub fn available_domains() -> i32 {
    static MAY_COUNT_KERNEL: OnceLock<bool> = OnceLock::new();
    let probe = || Event::find("page-faults:k").and_then(|event| event.probe()).is_ok();
    if *MAY_COUNT_KERNEL.get_or_init(probe) { DOM_USER | DOM_KERNEL } else { DOM_USER }
}

/// `PAPI_DOM_ALL` stands for whatever this user may count. Any other domain is given in full or refused.
pub fn checked_domain(domain: i32) -> Result<i32> {
    require((DOM_MIN..=DOM_MAX).contains(&domain), EINVAL_DOM)?;
    match domain {
        DOM_USER => Ok(domain),
        DOM_ALL => Ok(available_domains()),
        _ => {
            // The hypervisor's modes come with the two others, and cannot be had alone.
            let own = domain & (DOM_USER | DOM_KERNEL);
            let is_whole = own == domain || own == DOM_USER | DOM_KERNEL;
            require(is_whole && own & !available_domains() == 0, EINVAL_DOM).map(|()| domain)
        }
    }
}

pub fn modes(domain: i32) -> Domain {
    match domain {
        DOM_USER => Domain::User,
        DOM_KERNEL => Domain::Kernel,
        _ => Domain::All,
    }
}

pub fn checked_granularity(granularity: i32) -> Result<i32> {
    require((GRN_MIN..=GRN_MAX).contains(&granularity), EINVAL)?;
    require(matches!(granularity, GRN_THR | GRN_SYS), ECMP).map(|()| granularity)
}

pub fn set(option: i32, value: i32, component: i32) -> Result<()> {
    library::require_initialized()?;
    components::check(component)?;
    require(component == COUNTERS, ECMP)?;
    match option {
        DEFDOM => DEFAULT_DOMAIN.store(checked_domain(value)?, SeqCst),
        _ => DEFAULT_GRANULARITY.store(checked_granularity(value)?, SeqCst),
    }
    components::refresh();
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_cmp_domain(domain: i32, component: i32) -> i32 {
    status(|| set(DEFDOM, domain, component))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_domain(domain: i32) -> i32 {
    PAPI_set_cmp_domain(domain, COUNTERS)
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_cmp_granularity(granularity: i32, component: i32) -> i32 {
    status(|| set(DEFGRN, granularity, component))
}

#[unsafe(no_mangle)]
pub extern "C" fn PAPI_set_granularity(granularity: i32) -> i32 {
    PAPI_set_cmp_granularity(granularity, COUNTERS)
}
