//! The calls in another tool's trace, whose regions' roles say what they wait for.

use super::backlog::Item;
use super::process::{OPENMP_RUNTIME, call_flags, name_of};
use super::teams::{IMPLICIT_TASK, TEAM_ATTRIBUTE};
use super::thread::{Frame, MAX_CROSSED, OPEN_CUDA_CALL, OPEN_WAIT, Share, Thread};
use crate::otf2::binding::constants::{paradigm, role};
use crate::otf2::binding::{Event, Notes};
use skewline_format::record::Record;
use skewline_format::threads::{region_flags::CONSTRUCT, wait_kind};
use std::io;

impl Thread<'_, '_, '_> {
    /// `context` is that of its caller, if the trace has unwound the stack.
    pub fn enter_foreign(
        &mut self,
        mut region: u32,
        context: Option<u32>,
        notes: Notes,
    ) -> io::Result<()> {
        let (all, is_mpi) = (&self.process.archive.definitions, self.is_mpi(region));
        let role_of = |region| {
            all.regions.get(&region).filter(|it| it.paradigm == paradigm::OPENMP).map(|it| it.role)
        };
        let is_barrier = |role| matches!(role, Some(role::BARRIER | role::IMPLICIT_BARRIER));
        let (role, outer) = (role_of(region), self.stack.last().and_then(|it| role_of(it.region)));
        let barrier = Record::Wait { kind: wait_kind::BARRIER, object: 0, holder: 0 };
        self.backlog.fill(
            OPEN_WAIT,
            if is_barrier(role) && is_barrier(outer) {
                Item::Record(barrier)
            } else {
                Item::Nothing
            },
        );
        if matches!(outer, Some(role::CRITICAL | role::ORDERED)) {
            self.end_call()?;
        }
        let known = all.regions.get(&region).filter(|it| call_flags(it).is_some());
        let is_team = |&(id, _): &(u32, u64)| {
            all.attributes.get(&id).is_some_and(|&name| all.text(name) == TEAM_ATTRIBUTE)
        };
        let told = notes.last_number.filter(is_team).map(|(_, number)| (None, number));
        let around =
            self.stack.iter().rev().take(MAX_CROSSED).find(|frame| frame.share.is_some()).copied();
        let mut callers = match context {
            _ if !is_mpi && known.is_none() => None,
            // A task belongs to its team, not to the wait in which it happens to run.
            _ if let (Some(role::TASK | role::UNTIED_TASK), Some(share)) = (role, around) => {
                share.path
            }
            Some(context) => Some(self.process.path_of(context)?),
            None => Some(self.open_path()?),
        };
        let (own, mut share, mut fork) = (region, None, self.member.fork);
        let is_opener =
            self.member.fork.is_some() || told.is_some() && name_of(all, region) != IMPLICIT_TASK;
        if let Some(key) = told.or(self.member.team.take_if(|_| role == Some(role::PARALLEL))) {
            let team = self.shared.teams.team(key);
            if is_opener {
                team.opening =
                    callers.map(|path| (region, path, self.member.fork.unwrap_or(self.ticks)));
            } else if let Some((parallel, path, ticks)) = team.opening {
                (region, callers, fork) =
                    (parallel, Some(path), Some(ticks.clamp(self.pushed_ticks, self.ticks)));
            }
            // The opener's own implicit task is only more of its parallel region.
            if told.is_some()
                && !is_opener
                && self.stack.last().is_some_and(|it| it.region == region)
            {
                let path = self.stack.last().and_then(|it| it.path);
                self.stack.push(Frame { region: own, path, has_ended: true, ..Frame::default() });
                return Ok(());
            }
            share = Some((
                if told.is_some() && !is_opener { Share::Loose } else { Share::Plain },
                team.share(is_opener),
            ));
        }
        (self.member.fork, self.first_ticks) =
            (fork, self.first_ticks.min(fork.or(self.first_ticks)));
        let id = self.process.region(region, callers)?;
        let path = callers
            .filter(|_| !is_mpi)
            .map(|path| self.process.path(Some(path), region))
            .transpose()?;
        let is_in_cuda = self.stack.last().is_some_and(|it| it.is_cuda);
        let is_cuda = is_in_cuda || known.is_some_and(|it| it.paradigm == paradigm::CUDA);
        self.open(
            Frame {
                region: own,
                id,
                path,
                is_mpi,
                is_cuda,
                share: share.map(|it| it.0),
                has_ended: false,
            },
            false,
        )?;
        let record = match role {
            _ if share.is_some() => share.map(|(_, record)| record),
            _ if is_cuda && !is_in_cuda => {
                self.cuda_call = Some((self.stack.len(), region, self.ticks));
                self.push(Item::Blank(OPEN_CUDA_CALL))?;
                None
            }
            Some(role::TASK_WAIT) => {
                Some(Record::Wait { kind: wait_kind::TASKS, object: 0, holder: 0 })
            }
            _ if is_barrier(role)
                && !is_barrier(outer)
                && around.is_some_and(|it| it.share == Some(Share::Plain)) =>
            {
                Some(barrier)
            }
            _ if known.and_then(call_flags).is_some_and(|it| it & CONSTRUCT == 0)
                && !is_cuda
                && !is_barrier(outer) =>
            {
                self.push(Item::Blank(OPEN_WAIT))?;
                None
            }
            _ => None,
        };
        record.map_or(Ok(()), |record| self.record(record))?;
        self.member.released = None;
        if share.is_some() && fork.is_some_and(|ticks| ticks < self.ticks) {
            let starting = self.process.region(OPENMP_RUNTIME, None)?;
            self.push(Item::Enter(starting))?;
            self.member.fork = None;
            self.push(Item::Exit)?;
        }
        self.member.fork = None;
        Ok(())
    }

    pub fn meet(&mut self, event: Event) -> io::Result<()> {
        match self.member.take((self.id, self.ticks), event, &mut self.shared.teams) {
            Some(wait @ Record::Wait { .. })
                if self.backlog.fill(OPEN_WAIT, Item::Record(wait)) =>
            {
                self.end_call()
            }
            Some(Record::Wait { .. }) => {
                self.process.lose(
                    1,
                    "locks and joins are in no call of their own, so their waits are unknown",
                );
                Ok(())
            }
            other => other.map_or(Ok(()), |record| self.record(record)),
        }
    }

    /// What the archive's region goes on to do, such as a critical section's work, is no waiting.
    fn end_call(&mut self) -> io::Result<()> {
        let Some(frame) = self.stack.pop_if(|frame| !frame.has_ended) else { return Ok(()) };
        let path = Some(self.open_path()?).filter(|&path| path != 0);
        self.stack.push(Frame { path, has_ended: true, ..frame });
        self.push(Item::Exit)
    }
}
