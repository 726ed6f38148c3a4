//! Names, files and lines, and a run that stands alone.

use crate::functions::tree_of_calls;
use crate::support::{Lab, Report, Row, TRACED, in_one_of_three, line_of};

/// The function is in `source`, on the line that holds `text`.
#[track_caller]
fn assert_defined(row: &Row, source: &str, text: &str) {
    assert!(row.text("file").ends_with(&format!("/programs/{source}")), "{row:?}");
    assert_eq!(row["line"], line_of(source, text), "{row:?}");
}

#[test]
fn c() {
    for compiler in [TRACED, "clang -O2 -finstrument-functions", &format!("{TRACED} -no-pie")] {
        let lab = Lab::with(compiler, "calls.c");
        lab.measure("-- ./calls 1");
        let flat = lab.report("flat");
        assert_defined(flat.row("step"), "calls.c", "void step(");
        assert_defined(lab.report("tree").row("main/step/inlined"), "calls.c", "void inlined(");
        assert_eq!(flat.row("step")["module"], "calls");
    }
}

#[test]
fn cpp() {
    for compiler in ["g++", "clang++"] {
        let lab = Lab::with(&format!("{compiler} -O2 -finstrument-functions"), "shapes.cpp");
        lab.measure("-- ./shapes");
        let flat = lab.report("flat");
        assert_defined(flat.row("shapes::Grid::fill(double)"), "shapes.cpp", "fill(double");
        assert_defined(flat.row("shapes::paint<int>"), "shapes.cpp", "void paint(");
    }
}

#[test]
fn fortran() {
    let lab = Lab::with("gfortran -O2 -finstrument-functions", "heat.f90");
    lab.measure("-- ./heat");
    let flat = lab.report("flat");
    assert_defined(flat.row("grid::relax"), "heat.f90", "subroutine relax");
    assert_defined(flat.row("sweep"), "heat.f90", "subroutine sweep");
}

#[test]
fn rust() {
    let lab = Lab::with("rustc -O", "spin.rs");
    in_one_of_three(|times| {
        lab.measure("-- ./spin");
        let tree = lab.report("tree");
        let iterate = tree.only(|row| row.key().ends_with("/spin::main/spin::solver::iterate"));
        assert!(iterate.key().starts_with("main/"), "{iterate:?}");
        assert_defined(iterate, "spin.rs", "fn iterate");
        times.about_ms(iterate, "total_cpu_ns", 200);
    });
}

fn assert_inlined_frames(lab: &Lab) {
    in_one_of_three(|times| {
        lab.measure("-- ./recursion 1 0 100");
        let tree = lab.report("tree");
        let inlined = tree.row("main/descend/bottom/burn_ms");
        assert_defined(inlined, "common.h", "void burn_ms(");
        times.about_ms(inlined, "self_cpu_ns", 100);
        assert_defined(tree.row("main/descend/bottom"), "recursion.c", "void bottom(");
    });
}

#[test]
fn inlined_frames() {
    assert_inlined_frames(&Lab::with("gcc -O2", "recursion.c"));
}

#[test]
fn separate_debug_file() {
    let lab = Lab::with("gcc -O2", "recursion.c");
    lab.stdout("objcopy --only-keep-debug recursion recursion.debug");
    lab.stdout("objcopy --strip-all --add-gnu-debuglink=recursion.debug recursion");
    assert_inlined_frames(&lab);
}

#[test]
fn stripped_code_is_grouped_by_function_and_not_charged_to_a_neighbour() {
    let lab = Lab::with("gcc -O2 -rdynamic -fno-toplevel-reorder", "stripped.c");
    let symbols = lab.stdout("nm stripped");
    let start = symbols.lines().find_map(|line| line.strip_suffix(" t nameless")).unwrap();
    lab.stdout("strip stripped");
    in_one_of_three(|times| {
        lab.measure("-- ./stripped");
        let tree = lab.report("tree");
        let row = tree.row(&format!("main/stripped+0x{}", start.trim_start_matches('0')));
        times.about_ms(row, "self_cpu_ns", 200);
        assert!(row["file"].is_null() && row["line"].is_null());
        assert!(tree.rows.iter().all(|row| !row.key().contains("neighbour")), "{tree:#?}");
    });
}

#[test]
fn a_run_reads_the_same_after_a_move_and_a_rebuild() {
    let lab = Lab::with(TRACED, "calls.c");
    lab.measure("-q -- ./calls 30000");
    lab.stdout("cp -r run copy");
    let before = lab.report("tree");
    before.assert_calls(&tree_of_calls(30_000));

    let elsewhere = Lab::new();
    std::fs::rename(lab.path("copy"), elsewhere.path("run")).unwrap();
    lab.build_as(TRACED, "jumps.c", "calls");
    assert_eq!(elsewhere.report("tree"), before);
    drop(lab);
    assert_eq!(elsewhere.report("tree"), before);
}

#[test]
fn a_binary_rebuilt_before_the_run_was_finished_lends_no_wrong_names() {
    let lab = crate::endings::killed_with_its_group();
    lab.build_as(TRACED, "calls.c", "endings");
    let flat = lab.report("flat");
    assert!(flat.gap("missing-symbols").contains("endings"));
    assert!(flat.calls().keys().all(|name| name.starts_with("endings+0x")), "{flat:#?}");
    assert_eq!(flat.calls().values().sum::<u64>(), 200_003);
}

#[test]
fn split_debug_information_is_read_loose_or_packed_and_is_missed_when_gone() {
    let builds = [
        ("gcc -gdwarf-4", "dwp -e recursion"),
        ("clang", "llvm-dwp -e recursion -o recursion.dwp"),
    ];
    for (compiler, pack) in builds {
        let lab = Lab::with(&format!("{compiler} -O2 -gsplit-dwarf -c"), "recursion.c");
        lab.write("first.c", "int first(int value) { return value + 1; }");
        lab.stdout(&format!("{compiler} -g -gsplit-dwarf -c first.c"));
        lab.stdout("mv recursion recursion.o");
        lab.stdout("gcc -pthread first.o recursion.o -o recursion");
        assert_inlined_frames(&lab);
        lab.stdout(pack);
        lab.stdout("rm first.dwo recursion.dwo");
        assert_inlined_frames(&lab);
        lab.stdout("rm recursion.dwp");
        lab.measure("-- ./recursion 1 0 100");
        assert!(lab.report("flat").gap("missing-symbols").contains(".dwp"));
    }
}

fn stripped_kernels() -> Lab {
    let lab = Lab::with("gcc -O2", "lines/kernels.c");
    lab.stdout("objcopy --only-keep-debug kernels symbols");
    lab.stdout("strip kernels");
    lab
}

#[test]
fn a_stripped_file_may_carry_packed_symbols() {
    let lab = stripped_kernels();
    lab.stdout("xz symbols");
    lab.stdout("objcopy --add-section .gnu_debugdata=symbols.xz kernels");
    lab.measure("-- ./kernels");
    lab.report("tree").assert_complete().row("main/scramble");
}

fn build_id(lab: &Lab) -> String {
    lab.stdout("readelf -n kernels").split_once("Build ID: ").unwrap().1[..40].to_owned()
}

#[test]
fn a_stripped_program_has_its_main_and_gains_names_after_the_run() {
    let lab = stripped_kernels();
    lab.measure("-- ./kernels");
    assert!(lab.report("tree").rows.iter().any(|row| row.key().starts_with("main/kernels+0x")));
    let summary = lab.report("summary");
    let spot = summary.rows.iter().find(|row| row["kind"] == "hot-spot").unwrap();
    assert!(spot.text("advice").contains("No symbols of kernels were found"), "{spot:?}");

    let (id, before) = (build_id(&lab), lab.report("loops").sum("self_cpu_ns"));
    lab.stdout(&format!("install -D symbols debug/.build-id/{}/{}.debug", &id[..2], &id[2..]));
    let report = |view| {
        let line =
            format!("env SKEWLINE_DEBUG_PATH=debug skewline report --format json --view {view}");
        Report::parse(&lab.stdout(&line))
    };
    assert_eq!(report("loops").row("carry")["line"], line_of("lines/kernels.c", "/* scalar */"));
    lab.stdout("rm kernels");
    assert_defined(report("tree").row("main/scramble"), "lines/kernels.c", "void scramble(");
    assert_eq!(report("loops").sum("self_cpu_ns"), before);
}

#[test]
fn a_debuginfod_server_is_asked_only_on_request() {
    let lab = stripped_kernels();
    let (id, store) = (build_id(&lab), format!("file://{}", lab.path("server").display()));
    lab.stdout(&format!("install -D symbols server/buildid/{id}/debuginfo"));
    lab.measure("-- ./kernels");
    let flat =
        |variable: &str| {
            let cache = lab.path("cache");
            let line = "skewline report --format json --view flat";
            Report::parse(&lab.stdout(&format!(
                "env DEBUGINFOD_CACHE_PATH={} {variable} {line}",
                cache.display()
            )))
        };
    let has_name = |flat: &Report| flat.rows.iter().any(|row| row.key() == "scramble");
    assert!(!has_name(&flat(&format!("DEBUGINFOD_URLS={store}"))));
    assert!(has_name(flat(&format!("SKEWLINE_DEBUGINFOD={store}")).assert_complete()));
    let without_client = flat(&format!("PATH=/nowhere SKEWLINE_DEBUGINFOD={store}"));
    assert!(without_client.gap("missing-symbols").contains("debuginfod-find"));
}

#[test]
fn generated_code_is_named_by_its_perf_map() {
    let lab = Lab::new();
    let script = "function hot(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum + i * i) % 1000003; return sum }
        for (let round = 0; round < 60; round++) hot(500000); console.log(process.pid)";
    lab.write("hot.js", script);
    let pid = lab.measure("-- node --perf-basic-prof hot.js").stdout;
    std::fs::remove_file(format!("/tmp/perf-{}.map", pid.trim())).unwrap();
    let flat = lab.report("flat");
    let hot = flat.row("hot");
    assert!(hot.text("file").ends_with("/hot.js") && hot["line"] == 1, "{hot:?}");
    assert!(hot.number("self_samples") > flat.sum("self_samples") / 4, "{flat:#?}");
}

#[test]
fn the_functions_of_constructs_are_named_for_them() {
    let line = line_of("lines/region.c", "#pragma omp parallel");
    for compiler in ["gcc", "clang", "clang -O0"] {
        let lab = Lab::with(&format!("{compiler} -fopenmp"), "lines/region.c");
        lab.measure("-- ./region");
        lab.report("tree")
            .row(&format!("main/omp parallel @region.c:{line}/parallel body @region.c:{line}"));
    }
    let lab = Lab::with("gcc -fopenmp -g0", "lines/region.c");
    lab.measure("-- ./region");
    lab.report("flat").row("parallel body 0 @main");
}
