//! The summary's section for a program that was killed or hangs.

use std::collections::HashSet;
use std::io;

use skewline_analysis::summary::blocked_groups;
use skewline_analysis::units::{counted, duration};

use super::Screen;
use crate::report::text::{self};

impl Screen<'_, '_> {
    /// Where the threads of a killed or hung program are. Threads on one path share a line.
    pub(super) fn whereabouts(&mut self) -> io::Result<()> {
        let blocked = self
            .profile
            .communication
            .as_ref()
            .map_or(&[][..], |communication| &communication.blocked);
        let mut named: HashSet<_> =
            blocked.iter().map(|call| (Some(call.rank), call.thread)).collect();
        let mut groups = Vec::<(&[_], String, u64)>::new();
        for (who, what, calls) in blocked_groups(blocked) {
            // It is 0 where nothing says when the rank was killed.
            let time = match calls[0].blocked_ns {
                0 => String::new(),
                blocked_ns => format!(", for {}", duration(blocked_ns)),
            };
            groups.push((&calls[0].path, format!("{who}{what}{time}"), 0));
        }
        for call in &self.profile.synchronisation.blocked {
            if let Some(holder) = call.holder {
                let (process, thread) = (call.process, call.thread.number);
                let label = format!(
                    "{}, thread {thread}, waiting for thread {}",
                    process.label(),
                    holder.number
                );
                groups.push((&call.path, label, 0));
                named.insert((process.rank, thread));
            }
        }
        let first_free = groups.len();
        for (process, thread, totals) in &self.profile.threads {
            let path = totals.last_path();
            // An MPI library's own threads do next to nothing.
            let is_helper = process.mpi.is_some() && totals.events == 0 && totals.samples < 10;
            let is_elsewhere = is_helper || named.contains(&(process.rank, thread.number));
            if process.fate.is_cut_short()
                && thread.end_ticks.is_none()
                && !path.is_empty()
                && !is_elsewhere
            {
                match groups[first_free..].iter_mut().find(|(other, ..)| *other == path) {
                    Some((.., others)) => *others += 1,
                    None => groups.push((
                        path,
                        format!("{}, thread {}", process.label(), thread.number),
                        0,
                    )),
                }
            }
        }
        let shown = self.page.limit(groups.len(), 8);
        for (index, (path, label, others)) in groups[..shown].iter().enumerate() {
            if index == 0 {
                self.section("Last seen")?;
            }
            let others = if *others > 0 {
                format!(" and {}", counted(*others, "other"))
            } else {
                String::new()
            };
            let path = text::path(path, &self.profile.run.functions, self.page.width);
            self.page.paragraph("  - ", &format!("{label}{others}: {path}"))?;
        }
        self.page.note_hidden(groups.len() - shown, "paths")
    }
}
