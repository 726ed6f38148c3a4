//! `skewline scaling` on real runs.

use crate::causes::lab;
use crate::mpi::library::Library;
use crate::support::{Lab, OPEN_MPI, Report, in_one_of_three, ms};

#[test]
fn a_replicated_phase_comes_first_in_every_format() {
    let (lab, mut attempt) = (lab(Library::OpenMpi, ""), 0);
    in_one_of_three(|times| {
        attempt += 1;
        let measure = |ranks| {
            lab.stdout(&format!(
                "skewline run -q -o {attempt}<{ranks}> -- {OPEN_MPI} -n {ranks} ./causes sizes"
            ));
            format!("{attempt}<{ranks}> ")
        };
        let line = format!(
            "skewline scaling --predict 64 {}",
            String::from_iter([1, 2, 3, 4, 6].map(measure))
        );
        let losses = Report::parse(&lab.stdout(&format!("{line} --format json")));
        let [replicated, divided] =
            ["replicated", "divided"].map(|name| losses.only(|row| row["name"] == name));
        times.within("the loss", replicated.time("loss_ns"), ms(250), ms(25));
        times.within("at 64 ranks", divided.time("predicted_ns"), ms(10), ms(5));
        if times.agree() {
            assert_eq!(&losses.rows[0], replicated);
            let text = lab.stdout(&line);
            assert!(
                text.contains("Extrapolation, not measured: with 64 ranks, replicated"),
                "{text}"
            );
            assert!(text.contains("└ computation scalability"), "{text}");
        }
        let page = lab.stdout(&format!("{line} --format html"));
        assert!(page.matches("<svg").count() == 2 && !page.contains("<6>"), "{page}");
        let few = lab.stdout(&format!("skewline scaling --predict 64 {attempt}<1> {attempt}<2>"));
        assert!(
            few.contains("With 2 sizes, nothing can be said") && !few.contains("model"),
            "{few}"
        );
    });
}

#[test]
fn a_run_with_too_few_cores_gets_a_warning() {
    let lab = lab(Library::OpenMpi, "");
    for ranks in [1, 3] {
        lab.stdout(&format!("skewline run -q -o on{ranks} -- {OPEN_MPI} -n {ranks} env OMP_NUM_THREADS=1 taskset -c 0 ./causes even"));
    }
    let text = lab.stdout("skewline scaling --weak on1 on3");
    assert!(text.contains("Warning: on3 had too few cores"), "{text}");
    let error = lab.execute("skewline scaling on1 on1").exits(1).stderr;
    assert!(error.contains("all these runs have the size 1"), "{error}");
}

#[test]
fn a_first_thread_that_only_joins_is_not_counted_and_its_serial_work_is_the_loss() {
    in_one_of_three(|times| {
        let lab = Lab::alone();
        lab.build("gcc -O1 -fopenmp", "threads/serial.c");
        for workers in [1, 2] {
            lab.stdout(&format!("skewline run -q -o on{workers} -- ./serial {workers}"));
        }
        assert!(
            lab.stdout("skewline scaling on1 on2").contains("Strong scaling from 1 to 2 threads")
        );
        let losses = Report::parse(&lab.stdout("skewline scaling on1 on2 --format json"));
        times.within(
            "the loss",
            losses.time("loss_ns", |row| row.key().starts_with("main/alone")),
            ms(100),
            ms(25),
        );
    });
}
