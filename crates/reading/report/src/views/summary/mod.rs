//! One screen that says where the time goes.

mod bars;
mod bounds;
mod processes;
mod resources;
mod screen;
mod sources;
mod whereabouts;

use std::io;

use skewline_model::Activity;
use skewline_query::Profile;
use skewline_query::bounds::timeline_end_ns;
use skewline_query::causality::mpi::{Communication, Load};
use skewline_query::summary::{Basis, Spot, Summary, findings};
use skewline_store::{Fate, Process};
use skewline_text::units::{counted, duration, percent, share};

use crate::page::{self, Page, bar, shortened};
use bars::Bar;
use screen::Screen;

pub(crate) fn write_text(profile: &Profile, page: &mut Page) -> io::Result<()> {
    let summary = Summary::new(profile);
    let mut screen = Screen { profile, summary: &summary, page };
    screen.heading()?;
    screen.overhead()?;
    match profile.communication().filter(|communication| communication.loads.len() > 1) {
        Some(communication) => {
            screen.functions(&[Activity::Compute, Activity::Kernel])?;
            screen.ranks(communication)?;
        }
        None if summary.spots.iter().all(|spot| spot.activity == Activity::Other) => {
            screen.section(match timeline_end_ns(profile.run) {
                Some(_) => "The size limit left no room for times; `--view flat` has the calls.",
                None if profile.sum(|totals| totals.cpu_ns) >= 20_000_000 => "There are no samples and no calls, so the CPU time has no functions.",
                None => "There are no samples and no calls: the program did too little work to see where it went.",
            })?;
        }
        None => {
            screen.functions(&[
                Activity::Compute,
                Activity::Mpi,
                Activity::Synchronisation,
                Activity::Kernel,
            ])?;
            screen.workers()?;
        }
    }
    screen.regions()?;
    screen.parallel_regions()?;
    screen.arrays()?;
    super::gpu::write_summary(profile, screen.page)?;
    screen.counters()?;
    resources::write_text(profile, screen.page)?;
    screen.findings()?;
    screen.whereabouts()
}

impl Screen<'_, '_> {
    fn heading(&mut self) -> io::Result<()> {
        let (run, threads) = (self.profile.run, &self.profile.threads);
        self.page
            .line(shortened(&format!("Skewline: {}", run.command.join(" ")), self.page.width))?;
        // The images of one process, before and after an `exec`, count once.
        let is_last_image = |process: &Process| {
            process.fate != Fate::Replaced || process.unrecorded_cpu.unmeasured_ns > 0
        };
        let images = threads.chunk_by(|first, second| std::ptr::eq(first.0, second.0));
        let processes = images
            .filter(|rows| rows[0].0.rank.is_none() && is_last_image(rows[0].0))
            .count() as u64;
        let mut ranks: Vec<u32> = threads.iter().filter_map(|(process, ..)| process.rank).collect();
        ranks.dedup();
        let size = match ranks.len() {
            0 => counted(processes.max(1), "process"),
            ranks if processes == 0 => counted(ranks as u64, "rank"),
            ranks => format!(
                "{}, {}",
                counted(ranks as u64, "rank"),
                counted(processes, "other process")
            ),
        };
        let cpu_ns = self.profile.sum(|totals| totals.cpu_ns);
        let cpu = if self.profile.is_sampled() {
            let limit = timeline_end_ns(run).map_or("", |_| " up to the size limit");
            format!(
                ", {} of CPU time{limit}{}",
                duration(cpu_ns),
                processes::launcher_time(self.profile)
            )
        } else {
            String::new()
        };
        // So does the thread that goes on into the next image.
        let threads = threads
            .iter()
            .filter(|(process, thread, _)| thread.number != 0 || is_last_image(process))
            .count();
        let (elapsed, threads) =
            (duration(run.duration_ns), counted(threads.max(1) as u64, "thread"));
        self.page.paragraph(
            "",
            &format!(
                "{elapsed} elapsed{cpu}; {size}, {threads}; recorded in {}",
                run.path.display()
            ),
        )
    }

    fn functions(&mut self, activities: &[Activity]) -> io::Result<()> {
        let summary = self.summary;
        let basis = if summary.basis == Basis::Cpu {
            "CPU time"
        } else {
            "elapsed time in instrumented calls"
        };
        let groups = [
            (Activity::Compute, format!("Compute, by {basis}"), 4, 0.005),
            (Activity::Mpi, "MPI".to_owned(), 2, 0.01),
            (Activity::Synchronisation, "Synchronisation".to_owned(), 1, 0.05),
            (Activity::Kernel, "Kernel, by caller".to_owned(), 1, 0.05),
        ];
        let mut gap = true;
        for (activity, title, usual, least) in
            groups.into_iter().filter(|group| activities.contains(&group.0))
        {
            let most = self.page.limit(usize::MAX, usual);
            for (index, spot) in summary.spots_of(activity).take(most).enumerate() {
                let part = share(spot.ns, summary.total_ns);
                let is_top = index == 0 && activity == Activity::Compute;
                if part < least {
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
            self.page.paragraph(&lead, &page::path(callers, functions, 2 * room - 30))?;
        }
        Ok(())
    }

    fn workers(&mut self) -> io::Result<()> {
        let bars = processes::bars(&self.summary.breakdowns, self.page.shows_all);
        bars::write(
            "",
            &["█ compute", "▓ kernel", "▒ MPI", "▚ sync", "░ other", "▫ no core", "· asleep"],
            &bars,
            self.page,
        )
    }

    fn ranks(&mut self, communication: &Communication) -> io::Result<()> {
        let entry = |load: &Load| Bar {
            label: format!("rank {}", load.rank),
            host: load.host.clone(),
            parts_ns: vec![load.useful_ns, load.transfer_ns, load.wait_ns],
        };
        let bars: Vec<Bar> = communication.loads.iter().map(entry).collect();
        bars::write("Ranks", &["█ outside MPI", "▒ in MPI", "░ waiting"], &bars, self.page)?;
        // Those of a deadlocked job would only say how long it was left to hang.
        let Some(efficiency) =
            communication.efficiency.filter(|_| self.profile.causality.deadlock.is_empty())
        else {
            return Ok(());
        };
        let [balance, transfer, parallel] =
            [efficiency.load_balance, efficiency.communication, efficiency.parallel]
                .map(|value| format!("{:.0}%", 100.0 * value));
        let clocks = self
            .profile
            .run
            .clock_error_ns
            .map(|ns| format!("; clocks agree within {}", duration(ns.max(1))));
        let text = format!(
            "load balance {balance} × communication efficiency {transfer} = parallel efficiency {parallel}, over {}{}",
            duration(efficiency.runtime_ns),
            clocks.unwrap_or_default()
        );
        self.page.paragraph("  ", &text)
    }

    fn findings(&mut self) -> io::Result<()> {
        // The next section says the same, with whole paths.
        let findings: Vec<_> = findings(self.summary, self.profile)
            .into_iter()
            .filter(|found| found.kind != "blocked")
            .collect();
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
}
