//! An open archive, and reading the events of a location that may be damaged.

use std::io;
use std::path::Path;

use skewline_store::Gaps;

use super::definitions::{Definitions, Location};
use crate::otf2::binding::{Event, Notes, Reader};
use crate::progress::Progress;

/// The kind of gap for what a run has no place for.
pub(super) const NOT_IMPORTED: &str = "not-imported";

/// Which processes of the trace can be trusted to have one clock. Messages align the others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clocks {
    All,
    OfEachHost,
    None,
}

pub(super) struct Archive<'a> {
    pub reader: Reader,
    pub definitions: Definitions,
    /// It holds the files of the locations.
    pub folder: &'a Path,
    pub is_ours: bool,
    /// Whether its definitions can be trusted to say how many events each location has.
    pub has_true_counts: bool,
    pub clocks: Clocks,
    pub progress: &'a Progress,
}

impl Archive<'_> {
    /// Hands `each` the events with their ticks, as long as it returns true. Damage costs only the
    /// events after it.
    pub fn read(
        &self,
        location: &Location,
        gaps: &mut Gaps,
        each: &mut dyn FnMut(u64, Event, Notes) -> io::Result<bool>,
    ) -> io::Result<()> {
        let file_name = format!("{}.evt", location.id);
        // In a file that is cut short the library goes round. Time, which no writer lets go back,
        // tells that at once; failing that, an event takes at least a byte.
        let most =
            std::fs::metadata(self.folder.join(&file_name)).map_or(u64::MAX, |file| file.len());
        let (mut events, mut last_ticks, mut goes_back, mut goes_on) = (0, 0, false, Ok(true));
        let read = self.reader.events(location.id, most, &mut |time, event, notes| {
            let ticks = self.definitions.ticks(time);
            (events, goes_back) = (events + 1, ticks < std::mem::replace(&mut last_ticks, ticks));
            if !goes_back {
                goes_on = each(ticks, event, notes);
            }
            !goes_back && matches!(goes_on, Ok(true))
        });
        match read {
            _ if !goes_on? => {}
            _ if goes_back => {
                gaps.damaged(
                    &file_name,
                    format!("it is cut short or damaged after {} events", events - 1),
                );
            }
            Ok(unknown) if self.has_true_counts && events + unknown != location.events => {
                let (found, defined) = (events + unknown, location.events);
                gaps.damaged(
                    &file_name,
                    format!("it has {found} events, but should have {defined}"),
                );
            }
            Ok(0) => {}
            Ok(unknown) => {
                gaps.add(NOT_IMPORTED, unknown, "events are of kinds that have no counterpart")
            }
            Err(error) => gaps
                .damaged(&file_name, format!("some or all of its events cannot be read; {error}")),
        }
        Ok(())
    }
}
