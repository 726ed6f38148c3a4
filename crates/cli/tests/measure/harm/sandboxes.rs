//! Seccomp filters, a forbidden cycle counter, Valgrind, and an old C library.

use super::{LATE, assert_unharmed, warnings_of};
use crate::support::{Lab, Report, Row, TRACED};

/// The calls of `work` in one thread of `sandbox`.
const CALLS: u64 = 2000;
/// What measuring can do without.
const OPTIONAL: &str = "perf_event_open,process_vm_readv,timerfd_create,fallocate";
const BARE: &str = "only:write,exit_group,brk";
/// What the loader and `sandbox` need to start and to install a further filter.
const TO_START: &str = "execve,brk,mmap,munmap,mprotect,access,openat,newfstatat,read,pread64,close,\
    arch_prctl,futex,set_tid_address,set_robust_list,rseq,prlimit64,getrandom,write,exit_group";

fn with_sandbox() -> Lab {
    Lab::with(&format!("{TRACED} -lseccomp"), "harm/sandbox.c")
}

/// In the first thread, a second one and a forked child.
#[track_caller]
fn assert_measured(flat: &Report, threads: u64) {
    assert_eq!(flat.row("work")["calls"], threads * CALLS);
    assert!(flat.row("inside").number("total_samples") > 0, "{flat:#?}");
    // On a busy machine, the kernel's ticks may miss a thread.
    let is_of_rate = |gap: &Row| ["reduced-rate", "unsampled-time"].contains(&gap.text("kind"));
    assert!(flat.gaps.iter().all(is_of_rate), "{:#?}", flat.gaps);
}

#[test]
fn a_deny_list_of_the_programs_own() {
    let lab = with_sandbox();
    for (way, action) in [("prctl", "kill"), ("syscall", "trap"), ("libseccomp", "kill")] {
        let script = format!("$RUN ./sandbox {way} {action}:{OPTIONAL}");
        assert_measured(&assert_unharmed(&lab, &script), 3);
    }
}

#[test]
fn a_deny_list_that_is_inherited() {
    let lab = with_sandbox();
    let (rules, program) = (format!("kill:{OPTIONAL}"), "./sandbox prctl kill:reboot");
    for script in [
        format!("./sandbox prctl {rules} $RUN {program}"),
        format!("$RUN ./sandbox prctl {rules} env -i {program}"),
        format!("$RUN ./sandbox unseen {rules} {program}"),
    ] {
        assert_measured(&assert_unharmed(&lab, &script), 3);
    }
}

#[test]
fn a_filter_that_forbids_timers_costs_the_samples() {
    let lab = with_sandbox();
    let script = "./sandbox prctl kill:timer_create $RUN ./sandbox prctl kill:reboot";
    let flat = assert_unharmed(&lab, script);
    assert_eq!(flat.row("work")["calls"], 3 * CALLS);
    flat.gap("unsampled-threads");
}

#[test]
fn a_filter_that_touches_no_call_of_ours_costs_nothing() {
    let lab = with_sandbox();
    let script = "./sandbox prctl errno:mount,ptrace $RUN ./sandbox libseccomp kill:reboot,prctl=1";
    let flat = assert_unharmed(&lab, script);
    assert_measured(&flat, 3);
    assert!(flat.gaps.iter().all(|gap| gap["kind"] != "reduced-rate"), "{:#?}", flat.gaps);
}

#[test]
fn counters_are_not_opened_under_a_filter_that_kills_for_them() {
    let lab = with_sandbox();
    let run = "${RUN:+${RUN% --} -e counter:page-faults --}";
    let deny = "./sandbox prctl kill:perf_event_open";
    for script in [format!("{deny} {run} ./sandbox prctl kill:reboot"), format!("{run} {deny}")] {
        warnings_of(&lab, &script);
        lab.report("flat").gap("counter-failed");
    }
    lab.stdout(&format!("{deny} skewline list sources"));
}

#[test]
fn an_allow_list_with_what_sampling_needs() {
    let script = format!(
        "$RUN ./sandbox libseccomp {BARE},rt_sigreturn,rt_sigprocmask,clock_gettime,getpid"
    );
    assert_measured(&assert_unharmed(&with_sandbox(), &script), 1);
}

#[test]
fn an_allow_list_without_it_and_strict_mode_stop_the_recording() {
    let lab = with_sandbox();
    for arguments in [
        format!("libseccomp {BARE},rt_sigreturn,clock_gettime"),
        format!("prctl {BARE}"),
        format!("threads {BARE}"),
        "syscall errno:rt_sigreturn".to_owned(),
        "strict -".to_owned(),
    ] {
        let flat = assert_unharmed(&lab, &format!("$RUN ./sandbox {arguments}"));
        assert!(flat.gap("seccomp").contains("forbids rt_sig"), "{arguments}");
        assert_eq!(flat.row("main")["calls"], 1, "what came before is there");
    }
}

#[test]
fn an_allow_list_across_exec() {
    let lab = with_sandbox();
    let needs = "rt_sigreturn,rt_sigprocmask,clock_gettime,getpid";
    for more in ["", needs] {
        let rules = format!("only:{TO_START},{more}");
        let script =
            format!("$RUN ./sandbox prctl {} /bin/echo ran && exit 7", rules.trim_end_matches(','));
        assert!(!assert_unharmed(&lab, &script).gaps.is_empty());
    }
}

#[test]
fn a_filter_that_would_kill_skewline_leaves_the_program_unmeasured() {
    let script = "./sandbox prctl kill:socket,socketpair $RUN ./sandbox prctl kill:reboot";
    assert!(warnings_of(&with_sandbox(), script).contains("runs unmeasured"));
}

#[test]
fn a_forbidden_cycle_counter() {
    let lab = with_sandbox();
    for clock in ["", "SKEWLINE_CLOCK=monotonic"] {
        let start = std::time::Instant::now();
        let flat = assert_unharmed(&lab, &format!("{clock} $RUN ./sandbox tsc -"));
        assert_measured(&flat, 3);
        let (work, elapsed) = (flat.row("work"), start.elapsed());
        let timed_ns = work.number("total_ns");
        assert!(timed_ns > work.number("self_cpu_ns") / 2, "{work:#?}");
        assert!(u128::from(timed_ns) < elapsed.as_nanos(), "{work:#?}");
    }
}

#[test]
fn libc_is_preloaded() {
    let lab = Lab::with("gcc", "harm/old_libc.c");
    assert_unharmed(&lab, "LD_PRELOAD=libc.so.6 $RUN ./old_libc").gap("preloaded-libc");
}

#[test]
fn a_process_whose_recording_is_put_off() {
    let lab = Lab::with("gcc -O2 -lseccomp", "harm/sandbox.c");
    // With a command, it does no work before it enters the sandbox.
    for arguments in [format!("prctl {BARE},execve"), "tsc -".to_owned()] {
        assert_unharmed(&lab, &format!("$RUN {LATE} ./sandbox {arguments} /absent"));
    }
}

#[test]
fn code_that_cannot_be_named_without_proc_is_a_gap() {
    let lab = with_sandbox();
    let user = if rustix::process::geteuid().is_root() { "" } else { "--map-root-user" };
    lab.write("hidden.sh", "mount -t tmpfs none /proc && exec ./sandbox prctl kill:reboot");
    assert_unharmed(&lab, &format!("$RUN unshare {user} --mount sh hidden.sh")).gap("unknown-code");
}

#[test]
fn valgrind() {
    let lab = Lab::with("gcc", "harm/old_libc.c");
    let options = "-q --error-exitcode=9 --leak-check=full --errors-for-leak-kinds=all";
    assert_unharmed(&lab, &format!("$RUN valgrind {options} ./old_libc")).gap("valgrind");
}

#[test]
fn a_child_on_an_old_glibc() {
    let lab = Lab::new();
    crate::systems::build_on_glibc(&lab, "sysroot_linux-64");
    for run in ["$RUN", "${RUN:+${RUN% --} -e io -e memory --}"] {
        for command in ["./plain", "./loads ./threads.so"] {
            assert_unharmed(&lab, &format!("{run} env {command}")).gap("old-libc");
        }
    }
}

/// It has threads and `dlopen` only in libraries of their own, which these programs lack at first.
#[test]
fn a_child_on_the_oldest_glibc_is_measured() {
    let lab = Lab::new();
    crate::systems::build_on_glibc(&lab, "glibc-2.28-x86_64");
    for run in ["$RUN", "${RUN:+${RUN% --} -e io -e memory --}"] {
        for (command, threads) in [("plain", 1), ("loads ./threads.so", 2)] {
            let flat = assert_unharmed(&lab, &format!("{run} env ./{command}"));
            let main = flat
                .assert_complete()
                .only(|row| row["name"] == "main" && row["module"] == command[..5]);
            assert_eq!(main["calls"], 1);
            let is_own = |row: &&Row| row["program"] == command[..5];
            let rows = lab.report("threads").rows;
            assert_eq!(rows.iter().filter(is_own).count(), threads, "{rows:#?}");
        }
    }
}

#[test]
fn a_child_on_musl() {
    let lab = Lab::with("musl-gcc", "harm/old_libc.c");
    for run in ["$RUN", "${RUN:+${RUN% --} -e io -e memory --}"] {
        assert_unharmed(&lab, &format!("{run} env ./old_libc")).gap("old-libc");
    }
}

/// It refuses to start behind a preloaded library, unless its options say otherwise.
#[test]
fn address_sanitizer_with_options_of_its_own() {
    let lab = Lab::with("gcc -fsanitize=address", "harm/old_libc.c");
    for before in ["env -i", "env ASAN_OPTIONS=detect_leaks=0"] {
        assert_unharmed(&lab, &format!("$RUN {before} ./old_libc")).assert_complete();
    }
}
