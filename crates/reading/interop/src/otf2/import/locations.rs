//! Reading a process's locations in turn, and defining its threads.

use super::definitions::Location;
use super::gpu::Gpu;
use super::mpi;
use super::process::Process;
use super::teams::Teams;
use super::thread::{Life, Shared, Thread};
use crate::otf2::binding::constants::location_type;
use skewline_format::record::Record;
use std::io;

pub(super) fn read_all(process: &mut Process) -> io::Result<()> {
    mpi::define_world(process)?;
    let mut shared = Shared { teams: Teams::default(), gpu: Gpu::read(process)? };
    let (locations, mut idle) = (&process.unit.locations, Vec::new());
    for (id, location) in (1..).zip(locations) {
        let id = if location.kind == location_type::METRIC { 0 } else { id };
        let life = Thread::new(process, &mut shared, id).read(location)?;
        if let Some(Life { ticks: [first, last], .. }) = life {
            let [start, end] = process.life.unwrap_or([first, last]);
            process.life = Some([start.min(first), end.max(last)]);
        }
        match life {
            _ if id == 0 => {}
            Some(life) => define(process, id, location, life)?,
            None => idle.push((id, location)),
        }
        process.archive.progress.finish_part();
    }
    let Some(ticks) = process.life else { return Ok(()) };
    let life = |ticks| Life { ticks, parent: None, handle: Some(0) };
    if locations[0].kind == location_type::METRIC {
        return define(process, 1, &locations[0], life(ticks));
    }
    idle.into_iter()
        .try_for_each(|(id, location)| define(process, id, location, life([ticks[0]; 2])))
}

fn define(process: &mut Process, thread: u32, location: &Location, life: Life) -> io::Result<()> {
    let name = process.archive.definitions.text(location.name).as_bytes();
    let (parent, [start, end]) = (life.parent.unwrap_or((thread > 1).into()), life.ticks);
    process.define(&Record::ThreadStart { thread, tid: thread, parent, ticks: start, name })?;
    life.handle.map_or(Ok(()), |handle| {
        process.define(&Record::ThreadEnd { thread, ticks: end, handle, cpu_ns: 0 })
    })
}
