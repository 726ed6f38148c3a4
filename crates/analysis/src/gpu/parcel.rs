//! What one process's use of GPUs adds up to, in a form that can pass between workers.

use serde::{Deserialize, Serialize};
use skewline_store::{Process, Thread};

use super::replay::Part;
use super::{Device, Path, Wait};

/// A thread's number and its path.
type Place = (u32, Path);

#[derive(Serialize, Deserialize)]
pub(super) struct Parcel {
    /// Without its devices and waits, which follow with threads as their numbers.
    rest: Part<'static>,
    devices: Vec<(u32, usize, [u64; 2], Option<Place>)>,
    waits: Vec<(Place, [u64; 2], Option<Place>)>,
}

impl Parcel {
    pub fn pack(part: Part) -> Parcel {
        let Part { tree, launches, longest, counts, copies, devices, waits, gaps } = part;
        let place = |(thread, path): (&Thread, Path)| (thread.number, path);
        let device = |Device { process: _, number, streams, busy_ns, idle_ns, meanwhile }| {
            (number, streams, [busy_ns, idle_ns], meanwhile.map(place))
        };
        let wait = |Wait { process: _, thread, path, count, wait_ns, cause }| {
            (place((thread, path)), [count, wait_ns], cause.map(place))
        };
        Parcel {
            rest: Part { tree, launches, longest, counts, copies, gaps, ..Part::default() },
            devices: devices.into_iter().map(device).collect(),
            waits: waits.into_iter().map(wait).collect(),
        }
    }

    pub fn unpack(self, process: &Process) -> Part<'_> {
        let place = |(number, path): Place| (process.thread_numbered(number), path);
        let devices = self.devices.into_iter().map(|(number, streams, [busy_ns, idle_ns], at)| {
            Device { process, number, streams, busy_ns, idle_ns, meanwhile: at.map(place) }
        });
        let waits = self.waits.into_iter().map(|(own, [count, wait_ns], cause)| {
            let (thread, path) = place(own);
            Wait { process, thread, path, count, wait_ns, cause: cause.map(place) }
        });
        Part { devices: devices.collect(), waits: waits.collect(), ..self.rest }
    }
}
