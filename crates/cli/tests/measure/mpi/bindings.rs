//! One program in each language, and MPI beside other libraries.

use serde_json::json;

use super::library::{ALL, DEBIAN, Library, chosen};
use super::truth::assert_agrees;
use crate::support::Lab;
use crate::support::tool;

/// The messages of `ring` on two ranks, and its calls under their large-count names too.
#[track_caller]
pub fn assert_ring(lab: &Lab, launches: u64) {
    let messages = lab.report("messages").without_sites();
    let row = |from: u64| {
        let (count, bytes) = (3 * launches, 120 * launches);
        json!({"kind": "send", "from": from, "to": 1 - from, "count": count, "bytes": bytes})
    };
    let rows = messages.assert_complete().rows.iter().map(|row| row.0.clone());
    assert_eq!(Vec::from_iter(rows), [row(0), row(1)]);
    let calls = lab.report("mpi");
    for (name, count, bytes) in [
        ("MPI_Irecv", 6, 0),
        ("MPI_Send", 6, 240),
        ("MPI_Wait", 6, 0),
        ("MPI_Allreduce", 2, 8),
        ("MPI_Barrier", 2, 0),
        ("MPI_Finalize", 2, 0),
    ] {
        let row = calls.only(|row| row.key().trim_end_matches("_c") == name);
        let found = [row.number("calls"), row.number("bytes")];
        assert_eq!(found, [count * launches, bytes * launches], "{row:?}");
    }
}

/// The paths on which `name` was called.
fn paths_to(lab: &Lab, name: &str) -> Vec<String> {
    lab.report("tree").calls().into_keys().filter(|path| path.ends_with(name)).collect()
}

#[test]
fn c() {
    for library in chosen(ALL) {
        let lab = library.lab("ring", "");
        library.measure(&lab, 2, "./ring");
        assert_ring(&lab, 1);
        assert_eq!(paths_to(&lab, "MPI_Send"), ["main/exchange/MPI_Send"]);
    }
}

#[test]
fn cpp_with_an_error_handler_that_throws() {
    for library in chosen(DEBIAN) {
        let compiler = format!("{} -O1 -DOMPI_SKIP_MPICXX", library.compiler("mpicxx"));
        let lab = Lab::with(&compiler, "mpi/throwing.cpp");
        library.measure(&lab, 2, "./throwing");
        assert_agrees(&lab);
        assert_eq!(paths_to(&lab, "MPI_Sendrecv"), ["main/grid::Halo::swap/MPI_Sendrecv"]);
    }
}

#[test]
fn fortran_in_all_three_bindings() {
    for library in chosen(DEBIAN) {
        for binding in ["-DHEADER -Wno-unused-parameter", "-DMODULE", ""] {
            println!("{library:?} {binding}");
            let compiler = format!("{} -cpp {binding}", library.compiler("mpif90"));
            let lab = Lab::with(&compiler, "mpi/ring.f90");
            library.measure(&lab, 2, "./ring");
            assert_ring(&lab, 1);
            assert_eq!(lab.report("mpi").rows.len(), 7);
            let paths = paths_to(&lab, "MPI_Send");
            assert!(paths.len() == 1 && paths[0].ends_with("exchange/MPI_Send"), "{paths:?}");
        }
    }
}

#[test]
fn mpi4py_finds_the_functions_that_it_finds_alone() {
    for (library, abi, answer) in [
        (Library::OpenMpi, "openmpi", "Open MPI lacks persistent collectives\n"),
        (Library::Mpich, "mpich", "MPICH has persistent collectives\n"),
    ] {
        let lab = Lab::new();
        lab.copy("mpi/ring.py");
        // The wheel asks for MPICH by the name that it has outside Debian.
        let mpich = lab.stdout("gcc -print-file-name=libmpich.so.12");
        std::os::unix::fs::symlink(mpich.trim(), lab.path("libmpi.so.12")).unwrap();
        let (launcher, python) = (library.launcher(), tool("mpi4py", "python"));
        let job =
            format!("env LD_LIBRARY_PATH=. MPI4PY_MPIABI={abi} {launcher} -n 2 {python} ring.py");
        assert_eq!(lab.stdout(&job), answer);
        assert_eq!(lab.measure(&format!("-x mpi -- {job}")).stdout, answer);
        assert_eq!(lab.report("mpi").rows, []);
        assert_eq!(lab.measure(&format!("-- {job}")).stdout, answer);
        assert_ring(&lab, 1);
    }
}

#[test]
fn dlsym_finds_no_wrapper_without_its_library() {
    let lab = Lab::with("gcc", "mpi/probing.c");
    lab.measure("-- ./probing");
    assert_eq!(lab.report("mpi").assert_complete().row("MPI_Finalize")["calls"], 1);
}

#[test]
fn an_error_handler_that_throws_out_of_a_call_that_was_counted_is_a_gap() {
    let compiler = format!("{} -O1 -DOMPI_SKIP_MPICXX", Library::Mpich.compiler("mpicxx"));
    let lab = Lab::with(&compiler, "mpi/throwing.cpp");
    Library::Mpich.measure(&lab, 2, "./throwing more");
    let messages = lab.report("messages");
    assert!(messages.gap("unmatched-messages").contains("2 messages"));
    assert!(messages.gap("unmeasured-mpi").contains("error handler"));
}

#[test]
fn an_unknown_library_runs_unmeasured_with_a_warning() {
    let lab = Lab::new();
    lab.build_as("gcc -shared -fPIC -DLIBRARY", "mpi/unknown.c", "libhomespun.so");
    lab.build("gcc ./libhomespun.so", "mpi/unknown.c");
    let finished = lab.measure("-- ./unknown");
    assert_eq!(finished.stdout, "sent 1 2 3 4 5\n");
    assert!(finished.stderr.contains("Homespun"), "{}", finished.stderr);
    let calls = lab.report("mpi");
    assert!(calls.rows.is_empty() && calls.gap("unmeasured-mpi").contains("Homespun MPI 0.1"));
}

#[test]
fn another_tool_keeps_working() {
    for library in chosen(DEBIAN) {
        let (lab, compiler) = (Lab::new(), library.compiler("mpicc"));
        lab.build_as(&format!("{compiler} -shared -fPIC"), "mpi/other_tool.c", "libtool.so");
        lab.build_as(&format!("{compiler} -c"), "mpi/other_tool.c", "tool.o");
        // A library comes after Skewline in the loader's order, and the program before it.
        for tool in ["./libtool.so", "tool.o"] {
            lab.build(&format!("{compiler} {tool}"), "mpi/ring.c");
            let output = library.measure(&lab, 2, "./ring").stdout;
            assert_eq!(output.matches("the other tool saw 3 sends").count(), 2, "{output}");
            assert_ring(&lab, 1);
            assert_eq!(paths_to(&lab, "MPI_Send"), ["main/exchange/MPI_Send"], "{tool}");
        }
    }
}
