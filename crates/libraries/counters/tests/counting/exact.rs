//! Page faults and breakpoints, which count exactly on any machine.

use std::process::Command;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use skewline_counters::{Count, Domain, ErrorKind, Event, EventSet, Options, Target};

use crate::support::*;

/// A `fork` makes the next write to each page of the parent a fault.
static FORKING: Mutex<()> = Mutex::new(());

fn plain(names: &[&str]) -> EventSet {
    set_of(Options::default(), names)
}

#[test]
fn page_faults() {
    let _no_fork = FORKING.lock();
    as_each_user(|| {
        let mut set = plain(&["page-faults", "minor-faults"]);
        // The first pass also faults in the code and the stack.
        let passes = [(); 2].map(|()| counted(&mut set, || touch_pages(1000)));
        assert_eq!(passes[1], [1000, 1000]);
    });
}

#[test]
fn each_member_of_a_mixed_group_counts_from_the_start() {
    as_each_user(|| {
        let word = Watched::default();
        let mut set = plain(&["task-clock", "page-faults", &word.event(), "cpu-clock"]);
        for _ in 0..20 {
            let counts = counted(&mut set, || (touch_pages(5), word.write(3)).1);
            assert!(
                counts[0] > 0 && counts[1] >= 5 && counts[2] == 3 && counts[3] > 0,
                "{counts:?}"
            );
        }
    });
}

#[test]
fn breakpoints_through_a_whole_life() {
    as_each_user(|| {
        let [first, second] = [(); 2].map(|()| Watched::default());
        let mut set = plain(&[&first.event(), &second.event()]);
        first.write(9);
        set.start().unwrap();
        first.write(1000);
        second.write(7);
        assert_eq!(values(&set), [1000, 7]);
        assert_eq!(set.remove(0).unwrap_err().kind(), ErrorKind::Running);
        assert_eq!(set.start().unwrap_err().kind(), ErrorKind::Running);
        let mut sums = [Count::default(); 2];
        for _ in 0..2 {
            set.accumulate(&mut sums).unwrap();
            second.write(2);
        }
        assert_eq!(sums.map(Count::value), [Some(1000), Some(9)]);
        set.reset().unwrap();
        first.write(3);
        set.stop().unwrap();
        first.write(9);
        assert_eq!(values(&set), [3, 0]);
        assert_eq!(set.stop().unwrap_err().kind(), ErrorKind::NotRunning);
        assert_eq!(counted(&mut set, || second.write(4)), [0, 4]);
        set.remove(0).unwrap();
        assert_eq!(counted(&mut set, || second.write(5)), [5]);
    });
}

#[test]
fn one_breakpoint_too_many_leaves_the_set_working() {
    let words = [(); 17].map(|()| Watched::default());
    let mut set = plain(&[]);
    let refusal =
        words.iter().find_map(|word| set.add(Event::find(&word.event()).unwrap()).err()).unwrap();
    assert_eq!(refusal.kind(), ErrorKind::TooMany);
    assert_eq!(counted(&mut set, || words[1].write(6))[..2], [0, 6]);
}

#[test]
fn inherit_adds_the_threads_that_start_later() {
    as_each_user(|| {
        let word = Watched::default();
        let work =
            || thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| word.write(100)))));
        let mut set = set_of(
            Options { inherit: true, ..Options::default() },
            &[&word.event(), "page-faults"],
        );
        assert_eq!([counted(&mut set, work)[0], counted(&mut set, work)[0]], [300, 300]);
        set.set_options(Options::default()).unwrap();
        assert_eq!(counted(&mut set, work)[0], 0);
    });
}

#[test]
fn a_set_counts_the_thread_that_starts_it_or_the_one_it_is_attached_to() {
    let word = Watched::default();
    let mut moved = plain(&[&word.event()]);
    let ((send_id, id), (go, wait)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let word = &word;
        let worker = scope.spawn(move || {
            // SAFETY: the call takes nothing.
            send_id.send(unsafe { libc::gettid() } as u32).unwrap();
            wait.recv().unwrap();
            counted(&mut moved, || word.write(40))
        });
        let mut attached = set_of(
            Options { target: Target::Thread(id.recv().unwrap()), ..Options::default() },
            &[&word.event()],
        );
        let counts = counted(&mut attached, || {
            word.write(5);
            go.send(()).unwrap();
            assert_eq!(worker.join().unwrap(), [40]);
        });
        assert_eq!(counts, [40]);
    });
}

#[test]
fn time_on_another_cpu_is_not_made_up_for() {
    let word = Watched::default();
    // SAFETY: zeros are an empty set, and the size is its own.
    let move_to = |cpu| unsafe {
        let mut cpus: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(cpu, &mut cpus);
        libc::sched_setaffinity(0, size_of_val(&cpus), &cpus) == 0
    };
    let cpus: Vec<_> =
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| move_to(cpu)).take(2).collect();
    let options = Options { target: Target::CallerOnCpu(cpus[0] as u32), ..Options::default() };
    let work = || cpus.iter().filter(|&&cpu| move_to(cpu)).for_each(|_| word.write(100));
    assert_eq!(counted(&mut set_of(options, &[&word.event()]), work), [100]);
}

#[test]
fn multiplexed_events_that_never_wait_are_exact() {
    let word = Watched::default();
    let mut set =
        set_of(Options { multiplex: true, ..Options::default() }, &["task-clock", &word.event()]);
    assert_eq!(counted(&mut set, || word.write(25))[1], 25);
    assert!(!set.read().unwrap().iter().any(|count| count.is_estimate()));
}

#[test]
fn a_forked_child_cannot_stop_its_parents_counters() {
    let _forking = FORKING.lock();
    let word = Watched::default();
    let mut set = plain(&[&word.event()]);
    set.start().unwrap();
    // SAFETY: the child neither allocates nor locks.
    unsafe {
        let (child, mut status) = (libc::fork(), -1);
        if child == 0 {
            libc::_exit(set.stop().is_ok().into());
        }
        libc::waitpid(child, &mut status, 0);
        assert_eq!(status, 0);
    }
    word.write(8);
    assert_eq!(values(&set), [8]);
}

/// What needs privileges either works, or is refused with the setting that stands in the way.
#[test]
fn the_kernel_and_whole_cpus() {
    fn permitted(options: Options, name: &str) -> Option<EventSet> {
        let mut set = EventSet::new(options);
        let Err(refusal) = set.add(Event::find(name).unwrap()) else { return Some(set) };
        assert_eq!(refusal.kind(), ErrorKind::Denied);
        assert!(refusal.to_string().contains("perf_event_paranoid"), "{refusal}");
        None
    }
    as_each_user(|| {
        let nap = || (0..5).for_each(|_| thread::sleep(Duration::from_millis(5)));
        if let Some(mut set) = permitted(Options::default(), "context-switches") {
            assert!(counted(&mut set, nap)[0] >= 1);
        }
        if let Some(mut set) =
            permitted(Options { domain: Domain::Kernel, ..Options::default() }, "page-faults")
        {
            assert!(counted(&mut set, || touch_pages(500))[0] < 50);
        }
        if let Some(mut set) =
            permitted(Options { target: Target::Cpu(0), ..Options::default() }, "cpu-clock")
        {
            assert!(counted(&mut set, nap)[0] > 20_000_000);
        }
    });
}

/// Run by the test below, as a process of its own.
#[test]
#[ignore = "a workload"]
fn workload() {
    let mut set = plain(&["page-faults"]);
    let pages = std::env::var("PAGES").map_or(1, |pages| pages.parse().unwrap());
    println!("counted {} ", counted(&mut set, || touch_pages(pages))[0]);
}

#[test]
fn agrees_with_perf_stat() {
    let run = |pages: &str| {
        let mut perf = Command::new("perf");
        perf.args(["stat", "-x,", "-e", "page-faults:u"]).arg(std::env::current_exe().unwrap());
        let output = perf
            .args(["--ignored", "--nocapture", "workload"])
            .env("PAGES", pages)
            .output()
            .expect("perf is installed");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let ours = stdout.split("counted ").nth(1).and_then(|rest| rest.split(' ').next());
        let theirs = stderr
            .lines()
            .find(|line| line.contains("page-faults"))
            .and_then(|line| line.split(',').next());
        [ours, theirs]
            .map(|count| count.and_then(|count| count.parse::<i64>().ok()).expect(&stderr))
    };
    // perf also counts the start of the process, which varies by some pages.
    let (few, many) = (run("1"), run("20001"));
    let [ours, theirs] = [0, 1].map(|tool| many[tool] - few[tool]);
    assert!(ours.abs_diff(theirs) < 100 && ours.abs_diff(20_000) < 10, "{ours} and {theirs}");
}
