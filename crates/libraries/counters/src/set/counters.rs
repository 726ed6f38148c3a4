//! The open counters behind a set.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::layout::Layout;
use crate::count::Totals;
use crate::kernel::{Counter, Page, Request, fork::Generation, watchdog};
use crate::names::sysfs;
use crate::{Count, Encoding, Error, ErrorKind, Options, Part, Result, Target};

/// Bounds the buffer of a group's `read`, which is on the stack.
const MAX_GROUP: usize = 64;
/// A group's `read` starts with its size and its two times.
const GROUP_HEADER: usize = 3;

struct Member {
    counter: Counter,
    /// On a processor with several kinds of core, its counters for the other kinds.
    others: Vec<Counter>,
    page: Option<Page>,
    /// The kernel books the time on other CPUs as waiting, but nothing was missed in it.
    ignores_waiting: bool,
}

impl Member {
    #[inline(always)]
    fn read_alone(&self) -> Result<Totals> {
        let read = |counter: &Counter| {
            let mut buffer = [MaybeUninit::uninit(); 3];
            counter.read(&mut buffer).map(|words| totals(words[0], words))
        };
        self.others
            .iter()
            .try_fold(read(&self.counter)?, |sum, other| Ok(sum.by_turns_with(read(other)?)))
    }

    /// The first is its own.
    fn counter(&self, copy: usize) -> &Counter {
        copy.checked_sub(1).map_or(&self.counter, |other| &self.others[other])
    }
}

/// A member's share in an event.
struct Term {
    member: usize,
    coefficient: i64,
    /// As in the member.
    ignores_waiting: bool,
    /// The totals from which counts are measured. Keeping them here saves a system call at each
    /// start, and unlike the kernel's reset, it covers the times and the children that have ended.
    base: [AtomicU64; 3],
}

impl Term {
    #[inline(always)]
    fn count(&self, totals: Totals, origin: Origin) -> Count {
        let [value, enabled_ns, waiting_ns] = self.base.each_ref().map(|word| word.load(Relaxed));
        if origin == Origin::Move {
            let words = [totals.value, totals.enabled_ns, totals.waiting_ns];
            self.base.iter().zip(words).for_each(|(base, word)| base.store(word, Relaxed));
        }
        let base = match origin {
            Origin::Opening => Totals::default(),
            _ => Totals { value, enabled_ns, waiting_ns },
        };
        totals.since(if self.ignores_waiting {
            Totals { waiting_ns: u64::MAX, ..base }
        } else {
            base
        })
    }
}

/// Both layouts have the times in their second and third word.
#[inline(always)]
fn totals(value: u64, words: &[u64]) -> Totals {
    Totals { value, enabled_ns: words[1], waiting_ns: words[1].saturating_sub(words[2]) }
}

/// From when a reading counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Base,
    /// From the base, which then moves to now.
    Move,
    Opening,
}

pub struct Counters {
    members: Vec<Member>,
    terms: Vec<Term>,
    /// The terms of each event.
    events: Vec<Range<usize>>,
    /// Each is a member and one of its counters. Under multiplexing every counter leads a group of its
    /// own, and otherwise the first for each kind of core leads the others.
    leaders: Vec<(usize, usize)>,
    reads_group: bool,
    has_pages: bool,
    /// Each event is one member, counted once.
    is_plain: bool,
    pub is_running: AtomicBool,
    pub thread_id: u32,
    pub generation: Generation,
}

impl Counters {
    /// Each event comes as its parts, and the period at which the kernel is to interrupt, or 0.
    pub fn open(events: &[(Vec<Part>, u64)], options: Options) -> Result<Counters> {
        let Layout { wanted, places } = Layout::of(events);
        let size = wanted.len();
        if size > MAX_GROUP && !options.multiplex {
            return Err(Error::new(
                ErrorKind::TooMany,
                "too many events for a set without multiplexing",
            ));
        }
        let is_on_one_cpu = matches!(options.target, Target::CallerOnCpu(_));
        if is_on_one_cpu && options.multiplex {
            return Err(Error::new(
                ErrorKind::Invalid,
                "a thread's events on one CPU cannot be multiplexed",
            ));
        }
        // A CPU's own PMU takes its generic events.
        let is_roaming = matches!(options.target, Target::Caller | Target::Thread(_));
        let kinds = if is_roaming && wanted.iter().any(|it| it.0.kind != Encoding::SOFTWARE) {
            sysfs::core_kinds()
        } else {
            &[]
        };
        // The kernel allocates for a group's read, and refuses it while an heir is half made.
        let reads_group = size > 1 && !options.multiplex && !options.inherit && kinds.is_empty();
        let is_own = options.target == Target::Caller && !options.inherit && !options.multiplex;
        let (mut members, mut groups) = (Vec::<Member>::new(), Vec::<(u32, (usize, usize))>::new());
        for &(encoding, period) in &wanted {
            let (copies, mut counters) = (encoding.on_cores(kinds), Vec::new());
            if period != 0 && copies.len() > 1 {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "the event has a counter for each kind of core, so it cannot interrupt",
                ));
            }
            for (copy, &(cores, encoding)) in copies.iter().enumerate() {
                let group = groups.iter().find(|it| it.0 == cores && !options.multiplex);
                let leader = group.map(|&(_, (member, copy))| members[member].counter(copy));
                counters.push(Counter::open(Request {
                    encoding,
                    options,
                    leader,
                    reads_group,
                    period,
                })?);
                if leader.is_none() {
                    groups.push((cores, (members.len(), copy)));
                }
            }
            let is_in_kernel = matches!(
                encoding.kind,
                Encoding::SOFTWARE | Encoding::TRACEPOINT | Encoding::BREAKPOINT
            );
            let counter = counters.remove(0);
            let page = (is_own && !is_in_kernel && kinds.is_empty())
                .then(|| Page::map(&counter))
                .flatten();
            // A pinned counter waits only for its kind of core. One kind's count must not stand for another's.
            let ignores_waiting = is_on_one_cpu
                || copies[0].0 != 0 && (!options.multiplex || copies.len() < kinds.len());
            members.push(Member { counter, others: counters, page, ignores_waiting });
        }
        if !options.multiplex && wanted.iter().filter(|wanted| wanted.0.needs_pmu()).count() > 1 {
            for &(cores, (member, copy)) in groups.iter().filter(|it| it.0 != 0 || kinds.is_empty())
            {
                watchdog::check_room(members[member].counter(copy), cores, options)?;
            }
        }
        let (mut terms, mut ranges) = (Vec::new(), Vec::new());
        for ((parts, _), places) in events.iter().zip(places) {
            ranges.push(terms.len()..terms.len() + parts.len());
            terms.extend(parts.iter().zip(places).map(|(&Part { coefficient, .. }, member)| {
                let ignores_waiting = members[member].ignores_waiting;
                Term { member, coefficient, ignores_waiting, base: Default::default() }
            }));
        }
        Ok(Counters {
            has_pages: members.iter().all(|member| member.page.is_some()),
            is_plain: terms.len() == events.len()
                && terms
                    .iter()
                    .enumerate()
                    .all(|(at, term)| (term.member, term.coefficient) == (at, 1)),
            leaders: groups.into_iter().map(|it| it.1).collect(),
            members,
            terms,
            events: ranges,
            reads_group,
            is_running: false.into(),
            thread_id: skewline_sys::process::tid(),
            generation: Generation::current(),
        })
    }

    pub fn first_of(&self, event: usize) -> &Counter {
        &self.members[self.terms[self.events[event].start].member].counter
    }

    pub fn switch(&self, is_on: bool) -> Result<()> {
        self.leaders
            .iter()
            .try_for_each(|&(member, copy)| self.members[member].counter(copy).switch(is_on))
    }

    /// Gives each event's count to `each`, without allocating.
    #[inline(always)]
    pub fn read(&self, origin: Origin, each: impl FnMut(usize, Count)) -> Result<()> {
        let mut buffer = [MaybeUninit::uninit(); GROUP_HEADER + MAX_GROUP];
        // A page's times are stale, so they cannot serve as a base.
        if self.has_pages
            && origin != Origin::Move
            && let Some(values) = self.read_pages(&mut buffer)
        {
            return self.sum_together(origin, values, Totals::default(), each);
        }
        let (words, values) = match &self.members[..] {
            [only] if only.others.is_empty() => (only.counter.read(&mut buffer[..3])?, 0..1),
            all @ [leader, ..] if self.reads_group => {
                let length = GROUP_HEADER + all.len();
                (leader.counter.read(&mut buffer[..length])?, GROUP_HEADER..length)
            }
            _ => return self.sum(origin, |index| self.members[index].read_alone(), each),
        };
        self.sum_together(origin, &words[values], totals(0, words), each)
    }

    /// For members that share their times.
    #[inline(always)]
    fn sum_together(
        &self,
        origin: Origin,
        values: &[u64],
        times: Totals,
        mut each: impl FnMut(usize, Count),
    ) -> Result<()> {
        if !self.is_plain || times.waiting_ns != 0 || origin != Origin::Base {
            return self.sum(origin, |index| Ok(Totals { value: values[index], ..times }), each);
        }
        for (event, (term, value)) in self.terms.iter().zip(values).enumerate() {
            each(event, Count::exact(value.wrapping_sub(term.base[0].load(Relaxed)) as i64));
        }
        Ok(())
    }

    fn read_pages<'a>(&self, buffer: &'a mut [MaybeUninit<u64>]) -> Option<&'a [u64]> {
        let values = &mut buffer[..self.members.len()];
        for (value, member) in values.iter_mut().zip(&self.members) {
            value.write(member.page.as_ref()?.read()?.value);
        }
        // SAFETY: the loop has written every value.
        Some(unsafe { values.assume_init_ref() })
    }

    #[inline(never)]
    fn sum(
        &self,
        origin: Origin,
        totals_of: impl Fn(usize) -> Result<Totals>,
        mut each: impl FnMut(usize, Count),
    ) -> Result<()> {
        for (event, indexes) in self.events.iter().enumerate() {
            let mut count = Count::default();
            for term in &self.terms[indexes.clone()] {
                count = count.plus(term.coefficient, term.count(totals_of(term.member)?, origin));
            }
            each(event, count);
        }
        Ok(())
    }
}
