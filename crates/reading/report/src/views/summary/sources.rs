//! The summary's sections for sources that most runs lack.

use std::io;

use skewline_query::{CounterTotal, counter_totals, flat, views};
use skewline_text::units::{amount, counted, duration, percent};

use super::super::openmp;
use super::screen::Screen;
use crate::page::shortened;

impl Screen<'_, '_> {
    pub(crate) fn arrays(&mut self) -> io::Result<()> {
        let rows = views::arrays(self.profile);
        if rows.is_empty() {
            return Ok(());
        }
        self.section("Global Arrays")?;
        super::super::arrays::write_grid(self.profile, &rows, [2, 1], self.page)
    }

    /// The program's own regions that took the longest.
    pub(crate) fn regions(&mut self) -> io::Result<()> {
        let (run, tree) = (self.profile.run, &self.profile.tree);
        if !run.functions.has_regions() {
            return Ok(());
        }
        let mut rows = flat(tree, run);
        rows.retain(|row| run.functions[row.function].is_region() && row.total.timed_ns > 0);
        rows.sort_by_key(|row| std::cmp::Reverse(row.total.timed_ns));
        for (index, row) in rows.iter().take(self.page.limit(rows.len(), 4)).enumerate() {
            if index == 0 {
                self.section("Regions, by elapsed time in all threads")?;
            }
            let cpu = match row.total.cpu_ns {
                0 => String::new(),
                cpu_ns => format!(", {} of CPU time", duration(cpu_ns)),
            };
            let name = shortened(&run.functions[row.function].name, self.page.width / 2);
            let (time, calls) = (duration(row.total.timed_ns), counted(row.own.calls, "call"));
            self.page.line(format!("{time:>9}  {name}  ({calls}{cpu})"))?;
        }
        Ok(())
    }

    pub(crate) fn parallel_regions(&mut self) -> io::Result<()> {
        let teams = Vec::from_iter(views::openmp(self.profile).filter(|it| it.shares_ns.len() > 1));
        if teams.is_empty() {
            return Ok(());
        }
        self.section("Parallel regions")?;
        openmp::write_grid(&teams, 3, self.page)
    }

    /// Each counter's total, and the function that has the most of it.
    pub(crate) fn counters(&mut self) -> io::Result<()> {
        let (run, rows) = (
            self.profile.run,
            counter_totals(self.profile.run, &self.profile.selection, &self.profile.threads),
        );
        if rows.is_empty() {
            return Ok(());
        }
        self.section("Counters")?;
        let functions = flat(&self.profile.tree, run);
        for (index, CounterTotal { counter, values, .. }) in rows.into_iter().enumerate() {
            let most = functions
                .iter()
                .map(|row| (row.counts[index][0], row.function))
                .max()
                .filter(|&(count, _)| count > 0);
            let place = match (values, most) {
                (Some([.., total]), Some((count, function))) => {
                    format!(
                        ", {} of it in {}",
                        percent(count as u64, total.max(count) as u64),
                        run.functions[function].name
                    )
                }
                (Some([.., total]), None) if total > 0 && !counter.is_sampled => {
                    "; to see where, sample it with @PERIOD".to_owned()
                }
                _ => String::new(),
            };
            let total = values.map_or("not read".to_owned(), |[.., total]| {
                amount(total, counter.unit.as_deref())
            });
            self.page.paragraph("  ", &format!("{}: {total}{place}", counter.name))?;
        }
        Ok(())
    }
}
