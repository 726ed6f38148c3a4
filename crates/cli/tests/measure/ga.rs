//! The `ga` source, against Debian's Global Arrays.

use std::collections::BTreeMap;

use crate::support::{Lab, MPICH, OPEN_MPI, Row, in_one_of_three};

const STATIC: &str =
    "-lga-openmpi -larmci-openmpi -lscalapack-openmpi -llapack -lblas -lgfortran -lm";
const FORTRAN: &str = "mpif90.openmpi -O2 -fdefault-integer-8 -I/usr/include -Wno-unused-parameter";

fn relinked(lab: Lab, compiler: &str, source: &str) -> Lab {
    lab.build(&format!("{compiler} {} {STATIC}", lab.stdout("skewline config --libs ga")), source);
    lab
}

/// The operations, bytes and local bytes of each array and line are those that were printed.
#[track_caller]
fn assert_exact(lab: &Lab, output: &str, idle_arrays: usize) {
    let add = |sums: &mut BTreeMap<_, [u64; 3]>, name: &str, row: &Row, operations: u64| {
        let sum = sums.entry((name.to_owned(), row.number("line"))).or_default();
        *sum =
            [sum[0] + operations, sum[1] + row.number("bytes"), sum[2] + row.number("local_bytes")];
    };
    let (mut planted, mut reported) = (BTreeMap::new(), BTreeMap::new());
    for row in output.lines().map(|line| Row(serde_json::from_str(line).expect(line))) {
        add(&mut planted, row.text("name"), &row, 1);
    }
    let arrays = lab.report("arrays");
    for array in &arrays.rows {
        let sites = Vec::from_iter(array["sites"].as_array().unwrap().iter().cloned().map(Row));
        for site in sites.iter().filter(|site| site["waits"] == 0) {
            add(&mut reported, array.text("name"), site, site.number("operations"));
        }
        for field in ["operations", "bytes", "local_bytes", "remote_bytes", "waits"] {
            assert_eq!(
                array.number(field),
                sites.iter().map(|site| site.number(field)).sum::<u64>()
            );
        }
    }
    assert_eq!(reported, planted);
    assert_eq!(arrays.row("array 7")["waits"], 4);
    assert_eq!(
        arrays.rows.iter().filter(|row| row["operations"] == 0).count(),
        idle_arrays,
        "{arrays:#?}"
    );
    assert!(arrays.gaps.iter().all(|gap| gap["kind"] != "unmeasured-ga"), "{:?}", arrays.gaps);
    assert!(arrays.gap("estimated").contains("293") && arrays.rows[0]["is_estimate"] == true);
}

fn assert_exact_in_c(lab: &Lab, launcher: &str) {
    let output = lab.measure(&format!("-- {launcher} -n 2 sh ./quiet")).stdout;
    assert_eq!(output, "");
    assert_exact(lab, &std::fs::read_to_string(lab.path("truth")).unwrap(), 1);
    crate::scale::assert_distributes(lab, &["arrays"]);
    let tree = lab.report("tree");
    let metrics = |path, names: [&str; 2]| {
        names.map(|name| tree.row(path)["metrics"][name].as_u64().unwrap())
    };
    assert_eq!(metrics("main/collectives", ["ga.collective_ops", "ga.one_sided_ops"]), [12, 0]);
    assert_eq!(
        metrics("main/collectives", ["ga.bytes", "ga.one_sided_ops"]),
        [2 * (40 + 24 + 16), 0]
    );
    assert_eq!(metrics("main/points/NGA_Scatter", ["ga.one_sided_ops", "ga.bytes"]), [100, 2400]);
    assert!(lab.report("flat").row("patches")["metrics"]["ga.latency_ns"].as_u64().is_some());
    let waits = lab.report("waits");
    let late = waits
        .rows
        .iter()
        .filter(|row| row.key().starts_with("main/straggle/GA_Sync/"))
        .max_by_key(|row| row.number("wait_ns"))
        .unwrap();
    assert_eq!((late.number("rank"), late.number("cause_rank")), (0, 1));
    assert!(
        late.number("wait_ns") > 50_000_000 && late.names("cause_path")[1] == "straggle",
        "{late:?}"
    );
}

/// A launcher may cut the ranks' lines into one another.
fn write_script(lab: &Lab) {
    lab.write("quiet", "exec ./traffic >>truth\n");
}

#[test]
fn relinked_c_is_exact_and_runs_alone_too() {
    let lab = relinked(Lab::alone(), "mpicc.openmpi -O2", "ga/traffic.c");
    write_script(&lab);
    assert_exact_in_c(&lab, OPEN_MPI);
    let measured = std::fs::metadata(lab.path("truth")).unwrap().len();
    assert_eq!(lab.stdout(&format!("{OPEN_MPI} -n 2 ./traffic")).len() as u64, measured);
}

#[test]
fn relinked_fortran_is_exact() {
    let lab = relinked(Lab::alone(), FORTRAN, "ga/traffic.F90");
    write_script(&lab);
    lab.measure(&format!("-- {OPEN_MPI} -n 2 sh ./quiet"));
    assert_exact(&lab, &std::fs::read_to_string(lab.path("truth")).unwrap(), 2);
    assert_eq!(lab.report("flat").row("ga_sync_")["calls"], 2);
}

#[test]
fn a_shared_library_needs_no_relinking() {
    let lab = Lab::alone();
    let whole = "-Wl,-Bsymbolic,--wrap=stdout,--wrap=stderr,-u,GA_Initialize -lga-mpich -larmci-mpich -lgfortran -lm";
    lab.build_as(&format!("mpicc.mpich -shared -fPIC {whole}"), "ga/streams.c", "libga.so");
    // It lacks the solvers' libraries, which the program does not need.
    lab.build("mpicc.mpich -O2 ./libga.so -Wl,--allow-shlib-undefined", "ga/traffic.c");
    write_script(&lab);
    assert_exact_in_c(&lab, MPICH);
}

#[test]
fn calls_on_ghost_cells_are_counted_without_their_bytes() {
    let lab = relinked(Lab::new(), "mpicc.openmpi -O2", "ga/ghosts.c");
    lab.measure(&format!("-- {OPEN_MPI} -n 2 ./ghosts"));
    assert_eq!(lab.report("flat").row("GA_Update_ghosts")["metrics"]["ga.collective_ops"], 6);
    let arrays = lab.report("arrays");
    assert_eq!(["operations", "waits"].map(|field| arrays.row("grid").number(field)), [2, 2]);
    assert!(arrays.gap("unmeasured-ga").contains("ghost cells"));

    // Without a launcher, the run starts with the rank.
    lab.measure("-- ./ghosts");
    let life_ns = lab.report("threads --rank 0 --thread 0").rows[0].number("wall_ns");
    let cut = lab.report(&format!("arrays --until {}ns", life_ns - 1000));
    assert!(cut.gap("estimated").contains("edges of the selected time"));
}

#[test]
fn a_library_out_of_reach_shows_as_one_sided_mpi() {
    let lab = Lab::alone();
    lab.build(&format!("mpicc.openmpi -O2 {STATIC}"), "ga/traffic.c");
    lab.measure(&format!("-- {OPEN_MPI} -n 2 ./traffic"));
    let arrays = lab.report("arrays");
    assert!(arrays.rows.is_empty() && arrays.gap("unmeasured-ga").contains("--libs ga"));
    let messages = lab.report("messages");
    assert!(
        messages
            .only(|row| row["kind"] == "get" && row["from"] == 0 && row["to"] == 1)
            .number("bytes")
            > 0
    );
}

#[test]
fn the_latency_is_the_programs_own_time_whether_sampled_or_all_timed() {
    let lab = relinked(Lab::alone(), "mpicc.openmpi -O2", "ga/rhythm.c");
    for request in ["ga", "ga@1"] {
        // One preemption of a sampled call counts 293 times.
        in_one_of_three(|times| {
            let run =
                lab.measure(&format!("-q -x mpi -x cpu -e {request} -- {OPEN_MPI} -n 2 ./rhythm"));
            let (own, arrays) = (Row(run.stdout.parse().unwrap()), lab.report("arrays"));
            assert_eq!(arrays.row("line")["operations"], 293 * 2000);
            let latency = arrays.row("line").time("latency_ns");
            times.at_least(request, latency, own.time("cpu_ns") * 0.8);
            times.at_most(request, latency, own.time("wall_ns") * 1.2);
        });
    }
    assert_eq!(lab.report("flat").assert_complete().row("NGA_Get")["calls"], 293 * 2000);
    assert!(lab.execute("skewline run -e ga@0 -- true").exits(125).stderr.contains("as in ga@293"));
}

#[test]
fn another_library_with_the_same_names_is_left_alone() {
    let lab = Lab::new();
    lab.build_as("gcc -O2 -shared -fPIC -DLIBRARY", "ga/namesake.c", "libgenetic.so");
    lab.build("gcc -O2 ./libgenetic.so", "ga/namesake.c");
    lab.measure("-- ./namesake");
    assert_eq!(lab.report("arrays").assert_complete().rows, []);
}
