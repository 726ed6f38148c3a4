//! Scripting what a thread does. Each thread's steps come in the order of time.

use skewline_format::gpu::flags_of;
use skewline_format::payload;
use skewline_format::record::Record;
use skewline_format::threads::wait_kind;

use crate::files;
use crate::rank::Rank;

/// About what a window of the runtime holds.
const CHUNK_BYTES: usize = 150 << 10;

pub struct Thread<'a> {
    rank: &'a mut Rank,
    number: usize,
}

impl Rank {
    pub fn thread(&mut self, number: usize) -> Thread<'_> {
        Thread { rank: self, number }
    }

    /// A call of its first thread.
    pub fn call(&mut self, name: &'static str, span_ns: [u64; 2], details: &[Record]) {
        self.thread(0).call(name, span_ns, details);
    }
}

fn id_in(names: &mut Vec<&'static str>, name: &'static str) -> u32 {
    let index = names.iter().position(|&known| known == name).unwrap_or(names.len());
    names.extend((index == names.len()).then_some(name));
    index as u32 + 1
}

impl Thread<'_> {
    /// The ticks since its last event.
    fn step(&mut self, true_ns: u64) -> u64 {
        let ticks = self.rank.ticks(true_ns);
        ticks - std::mem::replace(&mut self.rank.threads[self.number].header.last_ticks, ticks)
    }

    fn word(&mut self, region: u32, true_ns: u64) {
        let (mut step, payload) = (self.step(true_ns), &mut self.rank.threads[self.number].payload);
        if step > payload::MAX_WORD_TICKS {
            files::push(payload, &Record::Elapse {}, std::mem::take(&mut step));
        }
        payload.extend(payload::word(region, step).to_le_bytes());
    }

    pub fn record(&mut self, true_ns: u64, record: &Record) -> &mut Self {
        let step = self.step(true_ns);
        files::push(&mut self.rank.threads[self.number].payload, record, step);
        self
    }

    pub fn enter(&mut self, name: &'static str, true_ns: u64, details: &[Record]) -> &mut Self {
        let events = &mut self.rank.threads[self.number];
        if events.depth == 0 && events.payload.len() >= CHUNK_BYTES {
            self.rank
                .full
                .extend(files::chunk(events.header, &std::mem::take(&mut events.payload)));
            events.header.sequence += 1;
            events.header.first_ticks = events.header.last_ticks;
        }
        events.depth += 1;
        let region = id_in(&mut self.rank.regions, name);
        self.word(region, true_ns);
        details.iter().for_each(|detail| _ = self.record(true_ns, detail));
        self
    }

    pub fn exit(&mut self, true_ns: u64) -> &mut Self {
        self.rank.threads[self.number].depth -= 1;
        self.word(payload::EXIT, true_ns);
        self
    }

    pub fn call(
        &mut self,
        name: &'static str,
        [enter_ns, exit_ns]: [u64; 2],
        details: &[Record],
    ) -> &mut Self {
        self.enter(name, enter_ns, details).exit(exit_ns)
    }

    pub fn work(&mut self, name: &'static str, span_ns: [u64; 2]) -> &mut Self {
        self.call(name, span_ns, &[])
    }

    /// Returns the new thread's number.
    pub fn spawn(&mut self, true_ns: u64) -> usize {
        self.rank.add_thread(self.number as u32 + 1, true_ns)
    }

    pub fn end(&mut self, true_ns: u64) {
        self.record(true_ns, &Record::Elapse {});
        self.rank.threads[self.number].end_ticks = Some(self.rank.ticks(true_ns));
    }

    pub fn join(&mut self, thread: usize, span_ns: [u64; 2]) -> &mut Self {
        self.call(
            "pthread_join",
            span_ns,
            &[Record::Wait { kind: wait_kind::JOIN, object: thread as u64 + 1, holder: 0 }],
        )
    }

    /// Enters a wait for a mutex, whose number must be no thread's.
    pub fn lock(&mut self, object: u64, holder: usize, true_ns: u64) -> &mut Self {
        self.enter(
            "pthread_mutex_lock",
            true_ns,
            &[Record::Wait { kind: wait_kind::LOCK, object, holder: holder as u32 + 1 }],
        )
    }

    pub fn unlock(&mut self, object: u64, true_ns: u64) -> &mut Self {
        self.call("pthread_mutex_unlock", [true_ns; 2], &[Record::Release { object }])
    }

    /// Enters its share of a parallel region.
    pub fn share(&mut self, team: u32, member: u32, true_ns: u64) -> &mut Self {
        self.enter("omp parallel", true_ns, &[Record::Share { team, member }])
    }

    /// Enters a barrier of its team.
    pub fn barrier(&mut self, name: &'static str, true_ns: u64) -> &mut Self {
        self.enter(
            name,
            true_ns,
            &[Record::Wait { kind: wait_kind::BARRIER, object: 0, holder: 0 }],
        )
    }

    pub fn cuda(&mut self, name: &'static str, correlation: u32, span_ns: [u64; 2]) -> &mut Self {
        self.call(name, span_ns, &[Record::GpuCall { correlation, flags: flags_of(name) }])
    }

    /// Reports, right after its last event, a kernel that has ended by then.
    pub fn kernel(
        &mut self,
        name: &'static str,
        (stream, correlation): (u32, u32),
        span_ns: [u64; 2],
    ) -> &mut Self {
        let (name, [start, end]) =
            (id_in(&mut self.rank.kernels, name), span_ns.map(|ns| self.rank.ticks(ns)));
        let events = &mut self.rank.threads[self.number];
        let (age_ns, duration_ns) = ((events.header.last_ticks - start) as i64, end - start);
        let [grid_x, grid_y, grid_z, block_x, block_y, block_z] = [1; 6];
        let [
            device,
            context,
            registers_per_thread,
            static_shared_bytes,
            dynamic_shared_bytes,
            local_bytes,
        ] = [0; 6];
        let kernel = Record::Kernel {
            age_ns,
            duration_ns,
            device,
            context,
            stream,
            correlation,
            name,
            grid_x,
            grid_y,
            grid_z,
            block_x,
            block_y,
            block_z,
            registers_per_thread,
            static_shared_bytes,
            dynamic_shared_bytes,
            local_bytes,
        };
        files::push(&mut events.payload, &kernel, 0);
        self
    }
}
