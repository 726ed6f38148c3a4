//! Telling a child that its own job has ended from one that was killed.
//!
//! A pool sends SIGTERM to its idle workers, and `head` lets SIGPIPE end the command before it.
//! `timeout` sends the same signals as a pool, but then fails. So a signal dismisses a child only
//! if its sender goes on to succeed.

use libc::SIGPIPE;
use rustc_hash::FxHashMap;
use skewline_format::programs::is_launcher;

use crate::contents::Contents;
use crate::fate::SignalSent;
use crate::image::Image;
use crate::{Fate, Process};

type Pid = (String, u32);

/// What the images say about one another, beyond what their processes keep.
#[derive(Default)]
pub(crate) struct Dismissals {
    /// By target, each with its sender.
    signals: FxHashMap<Pid, Vec<(u32, SignalSent)>>,
    /// Those that went to a group, by sender.
    groups: FxHashMap<Pid, Vec<(u32, SignalSent)>>,
}

/// The last image of each process that has had a pid, in order.
struct Lives<'a>(FxHashMap<(&'a str, u32), Vec<&'a Process>>);

impl<'a> Lives<'a> {
    fn new(processes: &'a [Process]) -> Lives<'a> {
        let mut lives = FxHashMap::<_, Vec<&Process>>::default();
        for process in processes.iter().filter(|process| process.fate != Fate::Replaced) {
            lives.entry((&*process.host, process.pid)).or_default().push(process);
        }
        lives.values_mut().for_each(|all| all.sort_by_key(|process| process.start_ticks));
        Lives(lives)
    }

    /// The process that had `pid` when `child` started, or the next to get it. A killed one may
    /// have lived on after its last sign.
    fn beside(&self, child: &Process, pid: u32) -> Option<&'a Process> {
        let all = self.0.get(&(&*child.host, pid))?;
        all.iter().find(|other| other.end_ticks >= child.start_ticks).or(all.last()).copied()
    }
}

impl Dismissals {
    pub(crate) fn new(images: &[Image], contents: &[Contents]) -> Dismissals {
        let mut all = Dismissals::default();
        for (Image { identity, .. }, contents) in images.iter().zip(contents) {
            let on_host = |pid| (identity.host.clone(), pid);
            for &sent in &contents.signals {
                all.signals.entry(on_host(sent.pid)).or_default().push((identity.pid, sent));
                if sent.is_group {
                    all.groups.entry(on_host(identity.pid)).or_default().push((identity.pid, sent));
                }
            }
        }
        all
    }

    /// Gives [`Fate::Dismissed`] to the killed processes that have earned it.
    pub(crate) fn apply(&self, processes: &mut [Process]) {
        if !processes.iter().any(|process| matches!(process.fate, Fate::Killed(_))) {
            return;
        }
        let lives = Lives::new(processes);
        let signals = Vec::from_iter(processes.iter().map(|child| self.signal_of(child, &lives)));
        for (process, signal) in processes.iter_mut().zip(signals) {
            process.fate = signal.map_or(process.fate, Fate::Dismissed);
        }
    }

    /// The signal that has dismissed `child`, if one has.
    fn signal_of(&self, child: &Process, lives: &Lives) -> Option<i32> {
        /// This also ends a circle of pids that were used twice.
        const MOST_GENERATIONS: usize = 64;
        const SOON_NS: u64 = 1_000_000_000;
        let Fate::Killed(seen) = child.fate else { return None };
        let parent_of = |process: &Process| lives.beside(process, process.parent_pid);
        // The command itself has no measured parent, and a rank has a launcher.
        let parent = parent_of(child).filter(|parent| !is_launcher(&parent.program))?;
        // A shell passes the death of its last command on as its own status.
        if seen.is_some_and(|signal| parent.fate == Fate::Exited(128 + signal as u32)) {
            return None;
        }
        if seen == Some(SIGPIPE) {
            return seen;
        }
        // Groups are not recorded, so a group is taken to be its leader's descendants.
        let line = std::iter::successors(Some(child), |&process| parent_of(process));
        let sent = line.take(MOST_GENERATIONS).flat_map(|leader| {
            let all = self.signals.get(&(child.host.clone(), leader.pid)).into_iter().flatten();
            all.filter(move |(_, sent)| sent.is_group || leader.pid == child.pid)
        });
        let dismisses = |&&(sender, sent): &&(u32, SignalSent)| {
            let succeeds = |sender: &Process| {
                matches!(sender.fate, Fate::Exited(0) | Fate::Running)
                    && !is_launcher(&sender.program)
            };
            seen.is_none_or(|signal| signal == sent.signal)
                && child.clock.ticks_at_monotonic(sent.monotonic_ns) >= child.start_ticks
                && lives.beside(child, sender).is_some_and(succeeds)
        };
        // The other commands of a shell's pipeline are in the first one's group, as its siblings.
        let of_groups = self.groups.get(&(child.host.clone(), child.parent_pid));
        let sent_ns = |sent: &SignalSent| {
            child.clock.time_ns(child.clock.ticks_at_monotonic(sent.monotonic_ns))
        };
        let ends_soon = |(_, sent): &&(u32, SignalSent)| {
            let after_ns = child.life_ns().end.saturating_sub(sent_ns(sent));
            seen.is_some() && after_ns < SOON_NS && sent_ns(sent) <= child.life_ns().end
        };
        let mut sent = sent.chain(of_groups.into_iter().flatten().filter(ends_soon));
        sent.find(dismisses).map(|(_, sent)| sent.signal)
    }
}
