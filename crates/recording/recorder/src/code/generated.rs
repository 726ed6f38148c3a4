//! Code that a virtual machine generates. Only a source that knows the machine can walk its frames,
//! and their names exist nowhere but in the running process.

use core::sync::atomic::Ordering::{Acquire, Release};

use skewline_format::record::Record;
use skewline_sys::signal::Blocked;
use skewline_unwind::Cursor;

use super::Code;
use crate::Process;

/// Both functions run in signal handlers.
pub struct Generator {
    pub holds: fn(address: usize) -> bool,
    /// Fills `sites` with those of a run of generated frames, innermost first. Returns their
    /// number, and whether the cursor has moved up to the frame that entered the run.
    pub walk: fn(&mut Cursor, sites: &mut [u32], &Blocked) -> (usize, bool),
}

impl Code {
    /// Call this before the generator has made any code. A forked child does not inherit it.
    pub fn set_generator(&self, generator: &'static Generator) {
        self.generator.store((&raw const *generator).cast_mut(), Release);
    }

    #[inline]
    pub(crate) fn generator_of(&self, address: usize) -> Option<&'static Generator> {
        // SAFETY: the pointer is null or came from a static reference.
        unsafe { self.generator.load(Acquire).as_ref() }.filter(|found| (found.holds)(address))
    }

    /// Gives a site the next id. `None` once recording has failed.
    pub fn define_site<'a>(
        &self,
        process: &Process,
        definition: impl FnOnce(u32) -> Record<'a>,
        blocked: &Blocked,
    ) -> Option<u32> {
        define(&mut self.known.lock(blocked).last_site, process, definition, blocked)
    }

    /// The same for a region.
    pub fn define_region<'a>(
        &self,
        process: &Process,
        definition: impl FnOnce(u32) -> Record<'a>,
        blocked: &Blocked,
    ) -> Option<u32> {
        define(&mut self.known.lock(blocked).last_region, process, definition, blocked)
    }
}

fn define<'a>(
    last_id: &mut u32,
    process: &Process,
    definition: impl FnOnce(u32) -> Record<'a>,
    blocked: &Blocked,
) -> Option<u32> {
    process.define(&definition(*last_id + 1), blocked).then(|| *last_id += 1)?;
    Some(*last_id)
}
