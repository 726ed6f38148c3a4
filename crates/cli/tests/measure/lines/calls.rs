//! The lines of waits, messages and their causes.

use serde_json::{Value, json};

use crate::support::{Lab, OPEN_MPI, Row, in_one_of_three, line_of};

const SOURCE: &str = "lines/exchange.c";

fn line(word: &str) -> u64 {
    line_of(SOURCE, &format!("/* {word} */"))
}

fn sites(row: &Row, fields: &[&str]) -> Value {
    let site = |site: &Value| Value::from_iter(fields.iter().map(|&field| site[field].clone()));
    row["sites"].as_array().unwrap().iter().map(site).collect()
}

#[test]
fn calls_of_one_function_are_told_apart() {
    in_one_of_three(|times| {
        let lab = Lab::alone();
        lab.build("mpicc.openmpi -O2", SOURCE);
        lab.measure(&format!("-- {OPEN_MPI} -n 2 ./exchange"));
        let sent = json!([[line("large"), 100, 30_000], [line("small"), 100, 10_000]]);
        assert_eq!(sites(lab.report("messages").only(|_| true), &["line", "count", "bytes"]), sent);
        // The barrier's caller has ended in a jump.
        let barrier = json!([["synchronise", line("barrier"), 200]]);
        assert_eq!(
            sites(lab.report("mpi").row("MPI_Barrier"), &["name", "line", "calls"]),
            barrier
        );
        assert_eq!(lab.report("tree").row("main/synchronise/MPI_Barrier")["calls"], 200);

        let (waits, causes, summary) =
            (lab.report("waits"), lab.report("causes"), lab.report("summary"));
        let wait = waits.only(|row| row.key() == "main/MPI_Recv");
        let parts = sites(wait, &["wait_ns"]);
        assert_eq!(
            parts.as_array().unwrap().iter().map(|it| it[0].as_u64().unwrap()).sum::<u64>(),
            wait.number("wait_ns")
        );
        let all = causes.time("cost_ns", |_| true);
        if times.at_least(
            "the planted cause",
            causes.time("cost_ns", |row| {
                row["rank"] == 1 && row.key() == "main/relax" && row["kind"] == "work"
            }),
            all * 0.85,
        ) {
            assert_eq!(wait["sites"][0]["line"], line("late"));
            // The hottest line of that function is the even one.
            assert_eq!(causes.rows[0]["line"], line("uneven"));
            let first = &summary.rows[0];
            assert!(
                first.text("advice").ends_with(&format!("/exchange.c:{}.", line("uneven"))),
                "{first:?}"
            );
            let text = lab.stdout("skewline annotate --function main");
            let late = text.lines().find(|it| it.ends_with("/* late */")).unwrap();
            assert!(text.contains("waiting") && late.matches("s ").count() >= 2, "{text}");
        }
    });
}

#[test]
fn a_delay_that_moves_between_the_ranks_is_not_put_at_an_even_line() {
    in_one_of_three(|times| {
        let lab = Lab::alone();
        lab.build("mpicc.openmpi -O2", SOURCE);
        lab.measure(&format!("-- {OPEN_MPI} -n 2 ./exchange by-turns"));
        let causes = lab.report("causes");
        let at_even = causes.time("cost_ns", |row| row["line"] == line("even"));
        times.at_most("the cost at the even line", at_even, causes.time("cost_ns", |_| true) * 0.1);
    });
}
