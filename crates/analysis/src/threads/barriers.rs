//! One passage of a barrier.
//!
//! A member may run tasks while it is there, which is no waiting. Idle time up to the last arrival
//! is the last arriver's doing, and that afterwards of whoever finishes the last task.

use std::ops::Range;

use super::ledger::Cause;

pub(super) struct Member {
    pub thread: usize,
    /// 0 for a worker at the closing barrier, which has no call of its own.
    pub region: u32,
    pub arrival_ns: u64,
    /// `None` while it runs a task.
    idle_since_ns: Option<u64>,
    /// Before and after the last of the `arrivals` that it has reckoned with.
    idle_ns: [u64; 2],
    arrivals: usize,
}

pub(super) struct Round {
    /// Tells it from later rounds of the same barrier.
    pub id: u64,
    members: Vec<Member>,
    last_arrival: Cause,
    last_task: Option<Cause>,
}

impl Round {
    pub fn new(id: u64, first: Cause) -> Round {
        Round { id, members: Vec::new(), last_arrival: first, last_task: None }
    }

    /// Returns the member's index.
    pub fn arrive(&mut self, who: Cause) -> usize {
        let Cause { thread, region, time_ns, .. } = who;
        self.members.push(Member {
            thread,
            region,
            arrival_ns: time_ns,
            idle_since_ns: Some(time_ns),
            idle_ns: [0; 2],
            arrivals: 0,
        });
        (self.last_arrival, self.last_task) = (who, None);
        self.members.len() - 1
    }

    pub fn start_task(&mut self, index: usize, time_ns: u64) {
        let (arrivals, last_ns, member) =
            (self.members.len(), self.last_arrival.time_ns, &mut self.members[index]);
        if std::mem::replace(&mut member.arrivals, arrivals) != arrivals {
            member.idle_ns = [member.idle_ns[0] + member.idle_ns[1], 0];
        }
        if let Some(since_ns) = member.idle_since_ns.take() {
            member.idle_ns[0] += time_ns.min(last_ns).saturating_sub(since_ns);
            member.idle_ns[1] += time_ns.saturating_sub(since_ns.max(last_ns));
        }
    }

    pub fn end_task(&mut self, index: usize, who: Cause) {
        self.members[index].idle_since_ns = Some(who.time_ns);
        self.last_task = Some(who);
    }

    /// Gives `each` every member's idle time, with its cause and the span in which it lies.
    pub fn complete(mut self, mut each: impl FnMut(&Member, &Cause, Range<u64>, u64)) {
        let end_ns = self.last_task.as_ref().unwrap_or(&self.last_arrival).time_ns;
        (0..self.members.len()).for_each(|index| self.start_task(index, end_ns));
        let arrival_ns = self.last_arrival.time_ns;
        for member in &self.members {
            each(member, &self.last_arrival, member.arrival_ns..arrival_ns, member.idle_ns[0]);
            self.last_task
                .iter()
                .for_each(|last| each(member, last, arrival_ns..end_ns, member.idle_ns[1]));
        }
    }
}
