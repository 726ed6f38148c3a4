//! Interrupts at every instruction: prologues, epilogues, PLT stubs, lazy binding and the vDSO.

use skewline_unwind::Step;

use crate::support::fixture::{BUILDS, Fixture};
use crate::support::process::Process;
use crate::support::trace::{Stop, single_step};

extern "C" fn nothing() {}

fn assert_exact(stops: &[Stop], build: &str) {
    for (index, Stop { walk, expected }) in stops.iter().enumerate() {
        assert_eq!(walk.path, *expected, "{build}, instruction {index}");
        assert_eq!((walk.last, walk.guessed), (Step::End, false), "{build}, instruction {index}");
    }
}

/// Whether any stop is in the module whose base the auxiliary vector gives under `key`.
fn visits(stops: &[Stop], key: libc::c_ulong) -> bool {
    // SAFETY: no memory is involved.
    let base = unsafe { libc::getauxval(key) } as usize;
    let span = Process::now().module(base).unwrap().span.clone();
    stops.iter().any(|stop| span.contains(&stop.expected[0]))
}

#[test]
fn compiled_code_loader_and_vdso() {
    for fixture in BUILDS.map(Fixture::load) {
        assert_exact(&single_step(&|| (fixture.chain)(nothing)), fixture.build);

        let stops = single_step(&|| (fixture.library_calls)());
        assert_exact(&stops, fixture.build);
        assert!(visits(&stops, libc::AT_BASE), "nothing was bound lazily");
        assert!(visits(&stops, libc::AT_SYSINFO_EHDR), "the vDSO was not entered");
        assert!(stops.iter().any(|stop| stop.walk.full_steps > 0), "no PLT stub was seen");
    }
}

/// Halfway through, the tables switch to describing the target, with rsp and rip in registers.
#[test]
fn longjmp_keeps_its_root() {
    let fixture = Fixture::load("gcc -O2");
    for Stop { walk, expected } in single_step(&|| (fixture.jumps)()) {
        assert_eq!((walk.last, walk.guessed), (Step::End, false));
        assert_eq!(walk.path.last(), expected.last());
    }
}
