//! One screen that says where the time goes.

use std::io;

use serde_json::json;
use skewline_analysis::Profile;
use skewline_analysis::summary::{Activity, Basis, Spot, Summary, Worker};
use skewline_analysis::units::{counted, duration, percent, share};

use crate::report::table::Table;
use crate::report::text::{self, Page, bar, shortened};

pub(super) fn table<'a>(profile: &Profile) -> Table<'a> {
    let findings = Summary::new(profile).findings.into_iter();
    let rows =
        findings.map(|found| json!([found.finding, found.cost_ns, found.advice, found.kind]));
    Table::new(&["finding", "cost_ns", "advice", "kind"], rows)
}

pub(super) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let summary = Summary::new(profile);
    let mut screen = Screen { profile, summary: &summary, page };
    screen.heading()?;
    if summary.spots.iter().all(|spot| spot.activity == Activity::Other) {
        screen.section("There are no samples and no calls: the program did too little work to see where it went.")?;
    } else {
        screen.functions()?;
        screen.workers()?;
    }
    screen.findings()?;
    screen.whereabouts()
}

struct Screen<'a, 'b> {
    profile: &'a Profile<'a>,
    summary: &'a Summary,
    page: &'a mut Page<'b>,
}

impl Screen<'_, '_> {
    fn section(&mut self, title: &str) -> io::Result<()> {
        self.page.line("")?;
        self.page.line(title)
    }

    fn heading(&mut self) -> io::Result<()> {
        let (run, threads) = (self.profile.run, &self.profile.threads);
        self.page
            .line(shortened(&format!("Skewline: {}", run.command.join(" ")), self.page.width))?;
        let processes = threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0)).count();
        let mut ranks: Vec<u32> = threads.iter().filter_map(|(process, ..)| process.rank).collect();
        ranks.dedup();
        let size = match ranks.len() {
            0 => counted(processes as u64, "process"),
            ranks => counted(ranks as u64, "rank"),
        };
        let cpu_ns = self.profile.sum(|totals| totals.cpu_ns);
        let cpu = if self.profile.is_sampled() {
            format!(", {} of CPU time", duration(cpu_ns))
        } else {
            String::new()
        };
        let (elapsed, threads) =
            (duration(run.duration_ns), counted(threads.len() as u64, "thread"));
        self.page.paragraph(
            "",
            &format!(
                "{elapsed} elapsed{cpu}; {size}, {threads}; recorded in {}",
                run.path.display()
            ),
        )
    }

    fn functions(&mut self) -> io::Result<()> {
        let summary = self.summary;
        let basis = if summary.basis == Basis::Cpu {
            "CPU time"
        } else {
            "elapsed time in instrumented calls"
        };
        let groups = [
            (Activity::Compute, format!("Compute, by {basis}"), 4, 0.005),
            (Activity::Mpi, "MPI".to_owned(), 2, 0.01),
            (Activity::Kernel, "Kernel, by caller".to_owned(), 1, 0.05),
        ];
        let mut gap = true;
        for (activity, title, usual, least) in groups {
            let most = self.page.limit(usize::MAX, usual);
            for (index, spot) in summary.spots_of(activity).take(most).enumerate() {
                let part = share(spot.ns, summary.total_ns);
                let is_top = index == 0 && activity == Activity::Compute;
                if part < least && !is_top {
                    break;
                }
                if index == 0 {
                    if std::mem::take(&mut gap) {
                        self.section(&title)?
                    } else {
                        self.page.line(&title)?
                    }
                }
                self.spot(spot, self.page.shows_all || is_top || index < 3 && part >= 0.05)?;
            }
        }
        Ok(())
    }

    fn spot(&mut self, spot: &Spot, with_path: bool) -> io::Result<()> {
        const INDENT: usize = 28;
        let (functions, total_ns) = (&self.profile.run.functions, self.summary.total_ns);
        let room = self.page.width - INDENT;
        let calls =
            spot.calls.map(|calls| format!("  ({})", counted(calls, "call"))).unwrap_or_default();
        let name = shortened(&functions[spot.function].name, room - calls.len());
        let (time, part) = (duration(spot.ns), percent(spot.ns, total_ns));
        self.page
            .line(format!("{time:>9} {part:>5} {}  {name}{calls}", bar(spot.ns, total_ns, 10)))?;
        let callers = &spot.path[..spot
            .path
            .iter()
            .rposition(|&function| function != spot.function)
            .map_or(0, |last| last + 1)];
        if with_path && !callers.is_empty() {
            let lead = format!("{:>INDENT$}", "from ");
            self.page.paragraph(&lead, &text::path(callers, functions, 2 * room - 30))?;
        }
        Ok(())
    }

    fn workers(&mut self) -> io::Result<()> {
        const CELLS: usize = 20;
        const USUAL: usize = 8;
        let all = &self.summary.workers;
        let parts = |worker: &Worker| {
            [worker.compute_ns, worker.kernel_ns, worker.mpi_ns, worker.other_ns, worker.asleep_ns]
        };
        let length = |worker: &Worker| parts(worker).into_iter().fold(0, u64::saturating_add);
        let Some(longest_ns) = all.iter().map(length).max().filter(|&ns| ns > 0) else {
            return Ok(());
        };
        // Of many, the busiest and the idlest say the most.
        let mut shown: Vec<usize> = (0..all.len()).collect();
        if self.page.limit(all.len(), USUAL) < all.len() {
            shown.sort_by_key(|&index| all[index].busy_ns());
            shown.drain(USUAL / 2..all.len() - USUAL / 2);
            shown.sort_unstable();
        }
        let has_hosts = all.iter().any(|worker| worker.host != all[0].host);
        let row = |worker: &Worker| {
            let (mut bar, mut sum_ns) = (String::new(), 0u64);
            for (ns, shade) in parts(worker).into_iter().zip(['█', '▓', '▒', '░', '·']) {
                sum_ns = sum_ns.saturating_add(ns);
                let cells = (share(sum_ns, longest_ns) * CELLS as f64).round() as usize;
                bar.extend(std::iter::repeat_n(shade, cells - bar.chars().count()));
            }
            let host = if has_hosts { worker.host.clone() } else { String::new() };
            let times = parts(worker).map(|ns| {
                if ns >= longest_ns.div_ceil(200) { duration(ns) } else { String::new() }
            });
            [format!("  {}", shortened(&worker.label, 32)), host, bar]
                .into_iter()
                .chain(times)
                .collect()
        };
        self.page.line("")?;
        let rows: Vec<_> = shown.iter().map(|&index| row(&all[index])).collect();
        self.page.grid(
            &["", "", "", ">█ compute", ">▓ kernel", ">▒ MPI", ">░ other", ">· asleep"],
            &rows,
        )?;
        self.page.note_hidden(all.len() - shown.len(), "between these")
    }

    fn findings(&mut self) -> io::Result<()> {
        let findings = &self.summary.findings;
        for (index, found) in findings.iter().take(self.page.limit(findings.len(), 3)).enumerate() {
            if index == 0 {
                self.section("Findings")?;
            }
            self.page.paragraph(
                &format!("{:>3}. ", index + 1),
                &format!("{} {}", found.finding, found.advice),
            )?;
        }
        Ok(())
    }

    /// Where the threads of a killed or hung program are. Threads on one path share a line.
    fn whereabouts(&mut self) -> io::Result<()> {
        let mut groups = Vec::<(&[_], String, u64)>::new();
        for (process, thread, totals) in &self.profile.threads {
            let path = totals.last_path();
            if process.fate.is_cut_short() && thread.end_ticks.is_none() && !path.is_empty() {
                match groups.iter_mut().find(|(other, ..)| *other == path) {
                    Some((.., others)) => *others += 1,
                    None => groups.push((
                        path,
                        format!("{}, thread {}", process.label(), thread.number),
                        0,
                    )),
                }
            }
        }
        let shown = self.page.limit(groups.len(), 4);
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
