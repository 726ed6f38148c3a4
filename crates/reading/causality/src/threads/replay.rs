//! The threads of one process side by side, in the order of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use skewline_format::record::Record;
use skewline_format::threads::{OTHER_PROCESSES, UNSEEN_WAKER, wait_kind};
use skewline_model::stacks::{call_path, callers};
use skewline_model::{Location, LocationId};
use skewline_store::{Fate, Process, Role};

use super::manners::{Manners, was_dismissed};
use super::retaking::{Hold, Moment, Retaking};
use super::state::{Action, Barrier, Frame, Member, Round, Seat, Share, State, Waiting};
use super::teams::Teams;
use crate::deadlock::{Awaited, Blocked, SETTLED_NS};
use crate::dependency::{Dependency, Kind, Point, Site};
use crate::matcher::{Remainder, Scope};

/// No team is larger.
const MAX_MEMBERS: u32 = 1 << 16;
/// A shorter time before a task is the scheduler's work, and no wait.
const SCHEDULING_NS: u64 = 5_000;

struct Team {
    opener: Moment,
    members: Vec<usize>,
    last_task: Option<Moment>,
}

struct Emitter<'a> {
    process: &'a Process,
    emit: &'a mut dyn FnMut(Dependency),
}

struct Replay<'a> {
    scope: &'a Scope<'a>,
    process: &'a Process,
    out: Emitter<'a>,
    states: Vec<State<'a>>,
    by_tid: FxHashMap<u32, usize>,
    /// The threads that wait for each lock, condition or thread, or will take each mutex again.
    queues: FxHashMap<u64, Vec<usize>>,
    rounds: FxHashMap<Barrier, Round>,
    last_round: u64,
    /// By handle: the ends of threads that nobody was waiting for.
    ended: FxHashMap<u64, Moment>,
    /// When the members of each barrier were last together.
    meetings_ns: FxHashMap<Barrier, u64>,
    /// Those that are at work.
    teams: FxHashMap<u32, Team>,
    /// By parallel region: the call of its closing barrier, which only its opener makes.
    closings: FxHashMap<u32, u32>,
    manners: Manners,
    /// By thread: its time in waits that another has ended.
    waited_ns: Vec<u64>,
    sums: Teams<'a>,
    /// Each with whether those that it needs are certain, and not only the last seen to let go.
    blocked: Vec<(bool, Blocked)>,
    is_damaged: bool,
}

pub(crate) fn dependencies(
    scope: &Scope,
    process: &Process,
    remainder: &mut Remainder,
    emit: &mut dyn FnMut(Dependency),
) {
    let mut calls =
        process.call_regions().map(|region| &scope.run.functions[process.function_of(region)]);
    let synchronises = calls.any(|call| call.is_synchronisation() || call.is_openmp_construct());
    let (by_tid, queues, rounds, teams, closings, blocked) = Default::default();
    let (states, sums) =
        (process.threads.iter().map(|_| State::new()).collect(), Teams::new(scope));
    let (out, functions) = (Emitter { process, emit }, &scope.run.functions);
    let mut replay = Replay {
        scope,
        process,
        out,
        states,
        by_tid,
        queues,
        rounds,
        last_round: 0,
        ended: FxHashMap::default(),
        meetings_ns: FxHashMap::default(),
        teams,
        closings,
        manners: Manners::new(process, functions),
        waited_ns: vec![0; process.threads.len()],
        sums,
        blocked,
        is_damaged: false,
    };
    let locations = Vec::from_iter(Location::all_in(process));
    // Of actions at the same time the ends of waits come last, since another may be their cause.
    let start = |(thread, it): (usize, &Location)| Reverse((it.life_ns().start, false, thread));
    let mut due = BinaryHeap::from_iter(locations.iter().enumerate().map(start));
    let has_tasks = process.call_regions().any(|region| process.is_task(region));
    while let Some(Reverse((time_ns, _, thread))) = due.pop() {
        let action = replay.states[thread].next;
        replay.take(Moment { thread, region: 0, time_ns }, action);
        if synchronises && !matches!(action, Action::End) {
            let state = &mut replay.states[thread];
            let next_ns = state.read(locations[thread], [has_tasks, scope.is_ending]);
            let ends_wait = matches!(state.next, Action::Close) && state.waiting().is_some();
            due.push(Reverse((next_ns.max(time_ns), ends_wait, thread)));
        }
    }
    replay.finish(remainder);
}

impl Emitter<'_> {
    fn id(&self, thread: usize) -> LocationId {
        LocationId::of_thread(self.process, self.process.threads[thread].number)
    }

    fn dependency(
        &self,
        kind: Kind,
        waiter: Moment,
        cause: Option<Moment>,
        span_ns: Range<u64>,
    ) -> Dependency {
        let point =
            |it: Moment| Point { location: self.id(it.thread), site: Site::of_region(it.region) };
        Dependency::new(kind, point(waiter), cause.map(point), span_ns)
    }

    /// The waiter has been idle since its moment, until that of the cause.
    fn idle(&mut self, kind: Kind, waiter: Moment, cause: Moment) {
        let dependency = self.dependency(kind, waiter, Some(cause), waiter.time_ns..cause.time_ns);
        (self.emit)(dependency)
    }

    /// Blames a wait's time up to `until_ns` on its present cause.
    fn settle(&mut self, waiting: &mut Waiting, until_ns: u64) {
        let span_ns = std::mem::replace(&mut waiting.since_ns, until_ns)..until_ns;
        let cause = waiting.cause.filter(|cause| cause.thread != waiting.waiter.thread);
        if cause.is_some() || waiting.is_sure {
            let blamed = Some(cause.map(|cause| cause.thread));
            let is_new = std::mem::replace(&mut waiting.blamed, blamed) != blamed;
            let kind = if waiting.manner == wait_kind::GIL { Kind::Gil } else { waiting.kind };
            let dependency = self.dependency(kind, waiting.waiter, cause, span_ns);
            (self.emit)(Dependency { is_new, ..dependency });
        }
    }

    /// The same where the holder has let go unseen.
    fn assume_release(&mut self, waiting: &mut Waiting, time_ns: u64) {
        waiting.cause = waiting.cause.map(|holder| Moment { region: 0, time_ns, ..holder });
        self.settle(waiting, time_ns);
    }
}

impl Replay<'_> {
    fn take(&mut self, now: Moment, action: Action) {
        let Moment { thread, time_ns, .. } = now;
        let state = &mut self.states[thread];
        let passed_ns = std::mem::replace(&mut state.last_ns, time_ns)..time_ns;
        // Time that is not waiting is work in each region that the thread has a share in.
        let lingering = state.lingering.iter().map(|(share, _)| share);
        for share in lingering.chain(&state.shares).filter(|_| state.is_at_work()) {
            self.sums.add((self.out.id(thread), share.region), &passed_ns, |it| {
                it.share_mut(share.member)
            });
        }
        if self.scope.has_replay && !matches!(action, Action::Start) {
            let joins = matches!(action, Action::Record(Record::Share { member: 1.., .. }, _));
            let is_idle = state.frames.is_empty() && (joins || state.lingering.is_some());
            let since_ns =
                if is_idle || state.waiting().is_some() { passed_ns.start } else { time_ns };
            let region = if let Action::Record(_, region) = action { region } else { 0 };
            let whole = self.out.dependency(
                Kind::Overhead,
                Moment { region, ..now },
                None,
                since_ns..time_ns,
            );
            (self.out.emit)(Dependency { wait_ns: 0, ..whole });
        }
        match action {
            Action::Start => self.start(now),
            Action::Record(Record::Wait { kind: wait_kind::RETAKE, object: mutex, .. }, _) => {
                match state.waiting().map(|waiting| &mut waiting.retaking) {
                    Some(Some(retaking)) => retaking.has_timed_out = true,
                    Some(retaking) => {
                        *retaking = Some(Retaking::new(mutex));
                        self.queues.entry(mutex).or_default().push(thread);
                    }
                    None => {}
                }
            }
            Action::Record(Record::Wait { kind, object, holder }, region) => {
                if let Some(manner) = self.manners.of(region, kind) {
                    self.begin_wait(Moment { region, ..now }, manner, object, holder)
                }
            }
            Action::Record(Record::Release { object }, region) => {
                self.release(object, Moment { region, ..now })
            }
            Action::Record(Record::Share { team, member: member @ ..MAX_MEMBERS }, region) => {
                let share = Share { region, team, member: member as usize, start_ns: time_ns };
                self.enter_share(Moment { time_ns: passed_ns.start, ..now }, share)
            }
            Action::Record(..) => {}
            Action::Task => self.start_task(now),
            Action::Close => self.close(now),
            Action::End => self.end(now),
        }
    }

    fn start(&mut self, now: Moment) {
        let threads = &self.process.threads;
        self.by_tid.extend(threads[now.thread].tid.map(|tid| (tid, now.thread)));
        self.states[now.thread].serial_since_ns = now.time_ns;
        let parent = threads[now.thread]
            .parent
            .and_then(|it| threads.binary_search_by_key(&it, |it| it.number).ok());
        if let Some(thread) = Some(parent.unwrap_or(0)).filter(|_| now.thread != 0) {
            // A parent that is waiting by now has made it before that.
            let time_ns = self.states[thread].waiting().map_or(now.time_ns, |it| it.waiter.time_ns);
            if self.scope.has_replay && time_ns == now.time_ns {
                let parent = Point::anywhere_in(self.out.id(thread));
                (self.out.emit)(Dependency::milestone(parent, time_ns));
            }
            self.out.idle(
                Kind::Start,
                Moment { time_ns: 0, ..now },
                Moment { thread, region: 0, time_ns },
            );
        }
    }

    fn begin_wait(&mut self, mut waiter: Moment, manner: u32, object: u64, holder: u32) {
        /// A thread that waits again this soon after a time limit has been waiting all along.
        const SOON_NS: u64 = 1_000_000;
        let (kind, is_sure) = match manner {
            wait_kind::LOCK | wait_kind::MONITOR | wait_kind::GIL => (Kind::Lock, true),
            wait_kind::ACQUIRE => (Kind::Lock, false),
            wait_kind::CONDITION => (Kind::Condition, holder == UNSEEN_WAKER),
            wait_kind::JOIN => (Kind::Join, false),
            wait_kind::BARRIER => (Kind::Barrier, true),
            wait_kind::TASKS => (Kind::Tasks, false),
            _ => return,
        };
        let cause = self.by_tid.get(&holder).filter(|_| kind != Kind::Join);
        let cause = cause.map(|&thread| Moment { thread, region: 0, ..waiter });
        if let Some(holder) = cause.filter(|_| manner == wait_kind::MONITOR) {
            self.hand_over(object, holder);
        }
        if let Some(end) = self
            .ended
            .remove(&object)
            .filter(|&it| kind == Kind::Join && !self.was_dismissed(it, waiter))
        {
            self.out.idle(kind, waiter, end);
        }
        let team = self.states[waiter.thread].team().map(|share| Barrier::Team(share.team));
        let barrier = match kind {
            Kind::Barrier if holder == OTHER_PROCESSES => None,
            Kind::Barrier if object == 0 => team,
            Kind::Barrier => Some(Barrier::Object(object)),
            Kind::Tasks => None,
            _ => {
                self.queues.entry(object).or_default().push(waiter.thread);
                None
            }
        };
        let (seat, state) =
            (barrier.map(|it| self.arrive(it, waiter)), &mut self.states[waiter.thread]);
        if let Some((last, span_ns)) = state.timed_out.take()
            && last == object
            && waiter.time_ns < span_ns.end.saturating_add(SOON_NS)
        {
            waiter.time_ns = span_ns.start;
        }
        let (since_ns, is_held, retaking, blamed) = (waiter.time_ns, cause.is_some(), None, None);
        state.push(Frame::Wait(Waiting {
            waiter,
            kind,
            manner,
            object,
            since_ns,
            cause,
            is_held,
            is_sure,
            retaking,
            blamed,
            seat,
        }));
    }

    fn was_dismissed(&self, end: Moment, joiner: Moment) -> bool {
        let location =
            Location { process: self.process, thread: &self.process.threads[end.thread] };
        was_dismissed(self.scope.run, location, self.waited_ns[end.thread], joiner.time_ns)
    }

    /// Calls `each` for the other threads that wait for `object`.
    fn others(
        &mut self,
        object: u64,
        own: usize,
        mut each: impl FnMut(&mut Waiting, &mut Emitter),
    ) {
        for &thread in
            self.queues.get(&object).into_iter().flatten().filter(|&&thread| thread != own)
        {
            let waiting = self.states[thread].waiting().filter(|waiting| waiting.object == object);
            waiting.into_iter().for_each(|waiting| each(waiting, &mut self.out));
        }
    }

    /// Calls `each` for the threads that will take `mutex` again after a condition.
    fn retakers(&mut self, mutex: u64, mut each: impl FnMut(&mut Retaking)) {
        for &thread in self.queues.get(&mutex).into_iter().flatten() {
            let retaking =
                self.states[thread].waiting().and_then(|waiting| waiting.retaking.as_mut());
            retaking.filter(|retaking| retaking.mutex == mutex).into_iter().for_each(&mut each);
        }
    }

    fn leave_queue(&mut self, object: u64, thread: usize) {
        if let Some(queue) = self.queues.get_mut(&object) {
            queue.retain(|&other| other != thread);
            if queue.is_empty() {
                self.queues.remove(&object);
            }
        }
    }

    fn release(&mut self, object: u64, now: Moment) {
        self.retakers(object, |retaking| retaking.unlock(now));
        self.others(object, now.thread, |waiting, out| {
            waiting.retaking.iter_mut().for_each(|retaking| retaking.signal(now.time_ns));
            (waiting.cause, waiting.is_held) = (Some(now), false);
            if waiting.kind == Kind::Lock {
                out.settle(waiting, now.time_ns);
            }
        });
    }

    /// A monitor has been seen with `holder`, so whoever had it before has let go.
    fn hand_over(&mut self, object: u64, holder: Moment) {
        self.others(object, holder.thread, |waiting, out| {
            if waiting.cause.is_some() {
                out.assume_release(waiting, holder.time_ns);
            }
            (waiting.cause, waiting.is_held) = (Some(holder), true);
        });
    }

    fn end_wait(&mut self, mut waiting: Waiting, now: Moment) {
        let (Moment { thread, time_ns: now_ns, .. }, object) = (now, waiting.object);
        self.leave_queue(object, thread);
        if waiting.cause.is_some() || waiting.seat.is_some() {
            self.waited_ns[thread] += now_ns.saturating_sub(waiting.waiter.time_ns);
        }
        let waiter = waiting.waiter;
        waiting
            .cause
            .take_if(|&mut end| waiting.kind == Kind::Join && self.was_dismissed(end, waiter));
        match (waiting.kind, waiting.seat) {
            // The first to leave shows that all have come.
            (_, Some(seat)) => self.complete(seat),
            (Kind::Lock, _) if waiting.manner == wait_kind::MONITOR => {
                self.out.assume_release(&mut waiting, now_ns);
                self.hand_over(object, now);
            }
            // A holder that has not let go shows that the wait has timed out.
            (Kind::Lock, _) if waiting.is_held => self.out.settle(&mut waiting, now_ns),
            (Kind::Lock, _) => {
                // After the last release it has only been waking up.
                if waiting.cause.is_none() {
                    self.out.settle(&mut waiting, now_ns);
                }
                self.retakers(object, |retaking| retaking.lock(now_ns));
                self.others(object, thread, |other, _| {
                    (other.cause, other.is_held) = (Some(now), true)
                });
            }
            (Kind::Condition | Kind::Join, _) => {
                match waiting.cause.map(|cause| cause.time_ns).or(waiting.is_sure.then_some(now_ns))
                {
                    Some(until_ns) => self.out.settle(&mut waiting, until_ns),
                    None => {
                        self.states[thread].timed_out =
                            Some((object, waiting.waiter.time_ns..now_ns))
                    }
                }
                let Some(retaking) = waiting.retaking else { return };
                self.leave_queue(retaking.mutex, thread);
                self.retakers(retaking.mutex, |other| other.lock(now_ns));
                for Hold { span_ns, held_ns, unlock } in retaking.into_holds() {
                    let whole =
                        self.out.dependency(Kind::Lock, waiting.waiter, Some(unlock), span_ns);
                    (self.out.emit)(Dependency { wait_ns: held_ns, ..whole });
                }
            }
            (Kind::Barrier, None) if object != 0 => self.out.settle(&mut waiting, now_ns),
            _ => {}
        }
    }

    fn arrive(&mut self, barrier: Barrier, now: Moment) -> Seat {
        self.last_round += 1;
        let new = || Round {
            id: self.last_round,
            members: Vec::new(),
            last_arrival: now,
            last_task: None,
        };
        let round = self.rounds.entry(barrier).or_insert_with(new);
        let Moment { thread, region, time_ns } = now;
        round.members.push(Member {
            thread,
            region,
            idle_since_ns: Some(time_ns),
            is_counted: false,
        });
        (round.last_arrival, round.last_task) = (now, None);
        Seat { barrier, round: round.id, index: round.members.len() - 1 }
    }

    fn round(&mut self, seat: Seat) -> Option<&mut Round> {
        self.rounds.get_mut(&seat.barrier).filter(|round| round.id == seat.round)
    }

    /// Blames a member's idle time up to the moment of the cause.
    fn blame(&mut self, barrier: Barrier, member: &mut Member, cause: Moment) {
        let Some(since_ns) = member.idle_since_ns.filter(|_| cause.thread != member.thread) else {
            return;
        };
        let waiter = Moment { thread: member.thread, region: member.region, time_ns: since_ns };
        let dependency =
            self.out.dependency(Kind::Barrier, waiter, Some(cause), since_ns..cause.time_ns);
        if let Barrier::Team(team) = barrier
            && let Some(team) = self.teams.get(&team)
        {
            self.sums.add(
                (dependency.waiter.location, team.opener.region),
                &dependency.span_ns,
                |it| &mut it.imbalance_ns,
            );
        }
        let is_new = dependency.wait_ns > 0 && !std::mem::replace(&mut member.is_counted, true);
        member.idle_since_ns = Some(since_ns.max(cause.time_ns));
        let met_ns = self.meetings_ns.get(&barrier).copied().unwrap_or(0);
        (self.out.emit)(Dependency { is_new, met_ns, is_meeting: true, ..dependency });
    }

    /// Idle time up to the last arrival is the last arriver's doing, and that afterwards of whoever
    /// finishes the last task.
    fn complete(&mut self, seat: Seat) {
        let is_current = self.round(seat).is_some();
        let Some(round) = is_current.then(|| self.rounds.remove(&seat.barrier)).flatten() else {
            return;
        };
        let last = round.last_task.unwrap_or(round.last_arrival);
        for mut member in round.members {
            if let Some(time_ns) = member
                .idle_since_ns
                .filter(|_| self.scope.has_replay && member.thread != last.thread)
            {
                self.out.idle(
                    Kind::Barrier,
                    last,
                    Moment {
                        thread: member.thread,
                        region: member.region,
                        time_ns: time_ns.min(last.time_ns),
                    },
                );
            }
            for cause in [round.last_arrival].into_iter().chain(round.last_task) {
                self.blame(seat.barrier, &mut member, cause);
            }
        }
        self.meetings_ns.insert(seat.barrier, last.time_ns);
    }

    /// Who makes a task is not recorded. It is taken to be a member that has not come to the
    /// barrier, or else one that is at work, or else the last to finish a task.
    fn start_task(&mut self, now: Moment) {
        self.settle_tasks(now);
        let (seat, share) = (self.states[now.thread].seat(), self.states[now.thread].team());
        self.states[now.thread].push(Frame::Task);
        let Some((seat, mut round)) =
            seat.and_then(|seat| Some((seat, self.rounds.remove(&seat.barrier)?)))
        else {
            return;
        };
        if let Some(member) = round.members.get_mut(seat.index).filter(|_| round.id == seat.round) {
            let has_idled = member
                .idle_since_ns
                .is_some_and(|since_ns| now.time_ns >= since_ns + SCHEDULING_NS);
            if let Some(team) =
                share.and_then(|share| self.teams.get(&share.team)).filter(|_| has_idled)
            {
                let others = team
                    .members
                    .iter()
                    .copied()
                    .filter(|&it| it != now.thread && self.states[it].is_at_work());
                let maker = others.max_by_key(|&it| {
                    matches!(self.states[it].frames.last(), Some((Frame::Share, _)))
                });
                let cause = maker.map(|thread| Moment { thread, ..now }).or(team.last_task);
                self.blame(seat.barrier, member, cause.unwrap_or(round.last_arrival));
            }
            member.idle_since_ns = None;
        }
        self.rounds.insert(seat.barrier, round);
    }

    /// Idling for tasks is the doing of whoever has last finished one.
    fn settle_tasks(&mut self, now: Moment) {
        let team = self.states[now.thread].team().and_then(|share| self.teams.get(&share.team));
        if let Some(waiting) = self.states[now.thread].waiting().filter(|it| it.kind == Kind::Tasks)
        {
            waiting.cause =
                team.and_then(|team| team.last_task).filter(|last| last.time_ns > waiting.since_ns);
            self.out.settle(waiting, waiting.cause.unwrap_or(now).time_ns);
        }
    }

    /// `before` is the thread's last action.
    fn enter_share(&mut self, before: Moment, share: Share) {
        let (thread, state) = (before.thread, &mut self.states[before.thread]);
        if state.frames.is_empty() {
            state.lingering = None;
        }
        if share.member == 0 {
            let is_outermost = state.team().is_none();
            state.has_opened |= is_outermost;
            let since_ns = if is_outermost { state.serial_since_ns } else { share.start_ns };
            self.sums
                .add_serial((self.out.id(thread), Some(share.region)), since_ns..share.start_ns);
            let opener = Moment { thread, region: share.region, time_ns: share.start_ns };
            self.meetings_ns.insert(Barrier::Team(share.team), share.start_ns);
            self.teams.insert(share.team, Team { opener, members: vec![thread], last_task: None });
        } else if let Some(team) = self.teams.get_mut(&share.team) {
            team.members.push(thread);
            self.out.idle(Kind::Fork, before, team.opener);
        }
        if state.shares.is_empty() && !std::mem::replace(&mut state.is_numbered, true) {
            self.sums.numbers.push((self.out.id(thread), share.member as u32));
        }
        state.shares.push(share);
        state.push(Frame::Share);
    }

    fn close(&mut self, now: Moment) {
        self.settle_tasks(now);
        let state = &mut self.states[now.thread];
        match state.frames.pop().map(|(frame, _)| frame) {
            Some(Frame::Wait(waiting)) => self.end_wait(waiting, now),
            Some(Frame::Share) => self.leave_share(now),
            Some(Frame::Task) => {
                let team = state.team().and_then(|share| self.teams.get_mut(&share.team));
                team.into_iter().for_each(|team| team.last_task = Some(now));
                state.waiting().into_iter().for_each(|waiting| waiting.since_ns = now.time_ns);
                if let Some(seat) = state.seat()
                    && let Some(round) = self.round(seat)
                {
                    (round.members[seat.index].idle_since_ns, round.last_task) =
                        (Some(now.time_ns), Some(now));
                }
            }
            None => {}
        }
    }

    fn leave_share(&mut self, now: Moment) {
        let Some(share) = self.states[now.thread].shares.pop() else { return };
        if share.member == 0 {
            self.sums.add(
                (self.out.id(now.thread), share.region),
                &(share.start_ns..now.time_ns),
                |it| &mut it.total_ns,
            );
            self.states[now.thread].serial_since_ns = now.time_ns;
            self.teams.remove(&share.team);
            self.meetings_ns.remove(&Barrier::Team(share.team));
            self.rounds.remove(&Barrier::Team(share.team));
        } else if let Some(team) = self.teams.get(&share.team) {
            let region = self.closing_of(team.opener.region);
            self.states[now.thread].lingering =
                Some((share, self.arrive(Barrier::Team(share.team), Moment { region, ..now })));
        }
    }

    fn closing_of(&mut self, parallel: u32) -> u32 {
        let (process, functions) = (self.process, &self.scope.run.functions);
        *self.closings.entry(parallel).or_insert_with(|| {
            let path = call_path(process, functions, parallel);
            let closes = |&region: &u32| {
                functions[process.function_of(region)].role == Role::ImplicitBarrier
                    && callers(process, functions, region) == path
            };
            process.call_regions().filter(closes).min().unwrap_or(parallel)
        })
    }

    fn end(&mut self, now: Moment) {
        let (Moment { thread, time_ns: now_ns, .. }, location) = (now, self.out.id(now.thread));
        let handle = self.process.threads[thread].handle;
        if self.scope.has_replay && !self.queues.contains_key(&handle) {
            self.ended.insert(handle, now);
        }
        self.release(handle, now);
        let mut state = std::mem::replace(&mut self.states[thread], State::new());
        self.is_damaged |= state.cursor.as_ref().is_some_and(|cursor| cursor.is_damaged());
        // Also where the process has exited, as a signal handler or a watchdog may make it do.
        let is_stuck = self.process.threads[thread].end_ticks.is_none()
            && state.cursor.as_ref().is_some_and(|it| it.is_whole());
        let team = state.team().and_then(|share| self.teams.get(&share.team));
        if let Some(waiting) = state.waiting().filter(|_| is_stuck) {
            let round = waiting
                .seat
                .filter(|_| waiting.object == 0)
                .and_then(|seat| self.rounds.get(&seat.barrier));
            let awaited = match (waiting.kind, team.zip(round)) {
                (Kind::Barrier, Some((team, round))) => {
                    let is_absent =
                        |it: &usize| round.members.iter().all(|member| member.thread != *it);
                    team.members.iter().copied().filter(is_absent).collect()
                }
                (Kind::Lock, _) => Vec::from_iter(waiting.cause.map(|holder| holder.thread)),
                _ => Vec::new(),
            };
            let blocked_ns = now_ns.saturating_sub(waiting.waiter.time_ns);
            let blocked = Blocked {
                location,
                path: call_path(self.process, &self.scope.run.functions, waiting.waiter.region),
                line: skewline_model::stacks::calling_line(
                    self.process,
                    &self.scope.run.functions,
                    waiting.waiter.region,
                ),
                blocked_ns,
                needs: awaited.iter().map(|&it| vec![Awaited::Thread(self.out.id(it))]).collect(),
                is_settled: blocked_ns >= SETTLED_NS || self.process.fate == Fate::Killed(None),
                is_stalled: false,
            };
            self.blocked.push((waiting.is_held || waiting.kind == Kind::Barrier, blocked));
            if let (Kind::Barrier, Some(&thread)) = (waiting.kind, awaited.first()) {
                waiting.cause = Some(Moment { thread, ..now });
            }
            if waiting.kind == Kind::Lock || waiting.kind == Kind::Barrier && !awaited.is_empty() {
                self.out.settle(waiting, now_ns);
            }
        }
        for share in state.shares.iter().filter(|share| share.member == 0) {
            self.sums
                .add((location, share.region), &(share.start_ns..now_ns), |it| &mut it.total_ns);
        }
        if state.has_opened && state.shares.is_empty() {
            self.sums.add_serial((location, None), state.serial_since_ns..now_ns);
        }
    }

    fn finish(mut self, remainder: &mut Remainder) {
        let (process, end_ns) = (self.process, self.process.life_ns().end);
        self.blocked.sort_by_key(|(_, call)| call.location);
        let blocked = |it: &Location| {
            self.blocked.binary_search_by_key(&it.id(), |(_, call)| call.location).ok()
        };
        // A first thread that has ended, or is stuck, leaves the end to the one that was last seen.
        let last_sign = |it: &Location| {
            let chunks = it.thread.events.last().into_iter().chain(it.thread.samples.last());
            chunks.map(|chunk| chunk.header.last_ticks).max().max(it.thread.end_ticks)
        };
        let mut threads = Location::all_in(process);
        if let Some(first) = threads.next()
            && let Some(last) = threads.filter(|it| blocked(it).is_none()).max_by_key(last_sign)
            && last_sign(&last) > last_sign(&first)
        {
            let stuck_ns = blocked(&first)
                .map(|at| &self.blocked[at].1)
                .filter(|it| it.threads().next().is_none());
            let since_ns =
                stuck_ns.map_or(first.life_ns().end, |call| end_ns.saturating_sub(call.blocked_ns));
            (self.out.emit)(Dependency::idle(
                Kind::Exit,
                first.id(),
                last.id(),
                since_ns..last.life_ns().end,
            ));
        }
        // Where every thread is stuck, a lock's last holder has taken it again.
        let are_all_stuck = self.blocked.len()
            == process.threads.iter().filter(|it| it.end_ticks.is_none()).count();
        for (is_certain, mut call) in
            self.blocked.into_iter().filter(|_| end_ns <= self.scope.window_ns.end)
        {
            call.needs.retain(|_| is_certain || are_all_stuck);
            remainder.blocked.push(call);
        }
        if self.is_damaged {
            let message = format!(
                "the waits of {} are analysed only as far as its events are whole",
                process.label()
            );
            remainder.gaps.add("lost-events", 1, message);
        }
        self.sums.finish(process, remainder);
    }
}
