//! The NMI watchdog holds a hardware counter. The kernel forgets that when it admits a group, and
//! then never runs one that needs them all.

use std::fs;
use std::sync::OnceLock;

use super::{Counter, Request};
use crate::{Encoding, Error, ErrorKind, Options, Result};

/// Refuses a group that the watchdog's event, cycles, would not fit into. `cores` is the PMU of its kind of
/// core, or 0.
pub fn check_room(leader: &Counter, cores: u32, options: Options) -> Result<()> {
    static IS_ON: OnceLock<bool> = OnceLock::new();
    let setting = || fs::read("/proc/sys/kernel/nmi_watchdog").is_ok_and(|text| text == b"1\n");
    if !*IS_ON.get_or_init(setting) {
        return Ok(());
    }
    let (encoding, leader) =
        (Encoding::of(Encoding::HARDWARE, u64::from(cores) << 32), Some(leader));
    match Counter::open(Request { encoding, options, leader, reads_group: false, period: 0 }) {
        Err(error) if error.kind() == ErrorKind::TooMany => Err(Error::new(
            ErrorKind::TooMany,
            "too many events: the NMI watchdog holds one counter (see sysctl kernel.nmi_watchdog)",
        )),
        _ => Ok(()),
    }
}
