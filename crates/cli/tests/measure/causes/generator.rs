//! Real programs, made from a seed, in which one function of one rank is late.

use std::fmt::Write;

use fastrand::Rng;

use crate::mpi::library::{DEBIAN, Library};
use crate::support::{Finished, Lab};

/// About how long a program runs without its delay.
const LENGTH_US: u64 = 600_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    /// One of those in `patterns.h`, after each step.
    Exchange(&'static str),
    Pipeline,
    MasterAndWorkers,
    /// Two threads of one rank, which meet after each step.
    Barrier,
    Team,
    /// Two ranks that start a thread in each step, which does little but for the delay.
    Hybrid(&'static str),
}

/// How a program differs from others of its seed.
#[derive(Clone, Copy, Default)]
pub struct Variant<'a> {
    pub has_delay: bool,
    /// Another rank or thread is nearly as late, in a function of its own.
    pub has_rival: bool,
    /// The function that is twice as fast.
    pub faster: &'a str,
    /// All share the delay evenly.
    pub is_balanced: bool,
}

#[derive(Debug)]
pub struct Program {
    pub source: String,
    pub library: Library,
    pub ranks: u64,
    /// These two have the delay.
    pub function: String,
    pub rank: u64,
    /// The number of threads that it holds up.
    pub victims: u64,
    /// False if it is under a lock, or in a thread of its own.
    pub can_be_shared: bool,
}

fn pattern(random: &mut Rng) -> Pattern {
    let exchange = random.choice(["ring", "halo", "tree", "reduction"]).unwrap();
    match random.u8(..10) {
        0 => Pattern::Pipeline,
        1 => Pattern::MasterAndWorkers,
        2 => Pattern::Barrier,
        3 => Pattern::Team,
        4 => Pattern::Hybrid(exchange),
        _ => Pattern::Exchange(exchange),
    }
}

impl Program {
    pub fn build(&self, lab: &Lab) {
        lab.write("generated.c", &self.source);
        let (compiler, headers) = (self.library.compiler("mpicc"), env!("CARGO_MANIFEST_DIR"));
        lab.stdout(&format!(
            "{compiler} -O2 -g -fopenmp -I {headers}/tests/programs generated.c -o generated"
        ));
    }

    pub fn measure(&self, lab: &Lab) -> Finished {
        self.library.measure(lab, self.ranks, "./generated")
    }

    /// No more than two threads compute at a time, so that two cores are enough.
    pub fn new(seed: u64, variant: Variant) -> Program {
        let random = &mut Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let pattern = pattern(random);
        let ranks = match pattern {
            Pattern::Barrier | Pattern::Team => 1,
            Pattern::MasterAndWorkers => random.u64(3..=8),
            Pattern::Hybrid(_) => 2,
            _ if random.bool() => 2,
            _ => random.u64(3..=8),
        };
        let is_hybrid = matches!(pattern, Pattern::Hybrid(_));
        let has_threads = ranks == 1 || is_hybrid;
        let (library, spend, step_us) = match ranks > 2 || is_hybrid {
            true => (Library::OpenMpi, "sleep_us", random.u64(5000..15_000)),
            false => (
                random.choice(DEBIAN).unwrap(),
                "compute_us",
                random.u64(100..200) << random.u64(..7),
            ),
        };
        let idle = u64::from(pattern == Pattern::MasterAndWorkers);
        let (rank, thread) = (
            random.u64(idle..ranks),
            if is_hybrid { 1 } else { random.u64(..=u64::from(has_threads)) },
        );
        let delay_us = step_us * random.u64(20..100) / 100;
        let weights = Vec::from_iter((0..random.usize(1..5)).map(|_| random.u64(1..10)));
        let place = random.usize(..weights.len());
        // The delay is a function of its own, or more of one that all run.
        let is_own = is_hybrid || random.bool();
        let function = if is_own { "extra".to_owned() } else { format!("phase_{place}") };
        let peers = (ranks - idle).max(2);
        let late = match variant.is_balanced {
            true => String::new(),
            false => format!(
                "if ({} && rank == {rank} && thread == {thread})",
                u8::from(variant.has_delay)
            ),
        };
        let length = |name: &str, us: u64| if variant.faster == name { us / 2 } else { us };
        let rival_us = delay_us * 8 / 10;
        let delay_us = length(&function, delay_us) / if variant.is_balanced { peers } else { 1 };

        let mut source = "#include \"causes/patterns.h\"\n".to_owned();
        let mut define = |name: &str, body: &str| {
            writeln!(source, "__attribute__((noipa)) void {name}(void) {{ {body} keep(); }}")
                .unwrap();
        };
        define(
            "extra",
            &format!("PLANT({}({delay_us}));", if is_hybrid { "compute_us" } else { spend }),
        );
        let is_locked = random.bool() && ranks == 1;
        let extra = match is_locked {
            true => format!("LOCKED({late} extra());"),
            false => format!("{late} extra(); LOCKED(keep());"),
        };
        let mut step = String::new();
        if variant.has_rival {
            let (rank, thread) = (
                idle + (rank + 1 - idle) % (ranks - idle),
                if ranks == 1 { 1 - thread } else { 0 },
            );
            define("rival", &format!("{spend}({rival_us});"));
            write!(step, "if (rank == {rank} && thread == {thread}) rival(); ").unwrap();
        }
        for (index, weight) in weights.iter().enumerate() {
            let name = format!("phase_{index}");
            let mut body = format!(
                "{spend}({});",
                length(&name, step_us * weight / weights.iter().sum::<u64>())
            );
            match (index == place, is_own) {
                (true, true) if is_hybrid => {
                    define("help", &extra);
                    step += "in_two_threads(help); ";
                }
                (true, true) => step += &extra,
                (true, false) => write!(body, "{late} PLANT({spend}({delay_us}));").unwrap(),
                _ => {}
            }
            define(&name, &body);
            write!(step, "{name}(); ").unwrap();
        }
        define("step", &step);
        let round = match pattern {
            Pattern::Exchange(name) | Pattern::Hybrid(name) => format!("step(); {name}();"),
            Pattern::Pipeline => "receive_from(rank - 1); step(); send_to(rank + 1);".to_owned(),
            Pattern::MasterAndWorkers => {
                "if (rank == 0) { hand_out(); } else { receive_from(0); step(); send_to(0); }"
                    .to_owned()
            }
            Pattern::Barrier => "step(); pthread_barrier_wait(&barrier);".to_owned(),
            Pattern::Team => "IN_TEAM(step())".to_owned(),
        };
        define(
            "solve",
            &format!("for (int turn = 0; turn < {}; turn++) {{ {round} }}", LENGTH_US / step_us),
        );
        let solve = if pattern == Pattern::Barrier { "in_two_threads(solve)" } else { "solve()" };
        writeln!(source, "int main(void) {{ start(); {solve}; finish(); }}").unwrap();

        let victims = peers - 1;
        Program {
            source,
            library,
            ranks,
            function,
            rank,
            victims,
            can_be_shared: !(is_hybrid || is_own && is_locked),
        }
    }
}
