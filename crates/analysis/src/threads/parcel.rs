//! What one process's threads add up to, in a form that can pass between workers.

use serde::{Deserialize, Serialize};
use skewline_store::{FunctionId, Process};

use super::{Blocked, ParallelRegion, Serial, Synchronisation, Wait, WaitKind};
use crate::critical::Stretch;

/// A thread's number and its path.
type Place = (u32, Vec<FunctionId>);
type PackedWait = (WaitKind, Place, [u64; 2], Option<u32>, Vec<FunctionId>);

/// The fields are those of a [`Synchronisation`], with threads as their numbers.
#[derive(Serialize, Deserialize)]
pub(super) struct Parcel {
    waits: Vec<PackedWait>,
    regions: Vec<ParallelRegion>,
    serial: Vec<(Place, u64, usize)>,
    blocked: Vec<(Place, u64, Option<u32>)>,
    critical_path: Vec<Stretch>,
}

impl Parcel {
    pub fn pack(all: Synchronisation) -> Parcel {
        let Synchronisation { waits, regions, serial, blocked, critical_path } = all;
        let wait = |Wait { kind, process: _, thread, path, count, wait_ns, cause, cause_path }| {
            (kind, (thread.number, path), [count, wait_ns], cause.map(|it| it.number), cause_path)
        };
        let alone = |Serial { process: _, thread, serial_ns, members, path }| {
            ((thread.number, path), serial_ns, members)
        };
        let stuck = |Blocked { process: _, thread, path, blocked_ns, holder }| {
            ((thread.number, path), blocked_ns, holder.map(|it| it.number))
        };
        Parcel {
            waits: waits.into_iter().map(wait).collect(),
            regions,
            serial: serial.into_iter().map(alone).collect(),
            blocked: blocked.into_iter().map(stuck).collect(),
            critical_path,
        }
    }

    pub fn unpack(self, process: &Process) -> Synchronisation<'_> {
        let named = |number| process.thread_numbered(number);
        let waits =
            self.waits.into_iter().map(|(kind, (own, path), amounts, cause, cause_path)| {
                let (thread, cause, [count, wait_ns]) = (named(own), cause.map(named), amounts);
                Wait { kind, process, thread, path, count, wait_ns, cause, cause_path }
            });
        let serial = self.serial.into_iter().map(|((own, path), serial_ns, members)| Serial {
            process,
            thread: named(own),
            serial_ns,
            members,
            path,
        });
        let blocked = self.blocked.into_iter().map(|((own, path), blocked_ns, holder)| Blocked {
            process,
            thread: named(own),
            path,
            blocked_ns,
            holder: holder.map(named),
        });
        Synchronisation {
            waits: waits.collect(),
            regions: self.regions,
            serial: serial.collect(),
            blocked: blocked.collect(),
            critical_path: self.critical_path,
        }
    }
}
