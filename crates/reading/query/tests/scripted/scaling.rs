//! Generated runs at several sizes, with planted terms.

use fastrand::Rng;
use skewline_query::scaling::Scaling;
use skewline_synthetic::MS;

use crate::{Stored, job};

/// A phase's name, and its milliseconds on each of so many ranks.
type Phase = (&'static str, fn(f64) -> f64);

/// Each time of each run is off by up to 5%.
fn compare(phases: &[Phase], sizes: &[usize], mut scaling: Scaling, seed: u64) -> Scaling {
    let random = &mut Rng::with_seed(seed);
    for &size in sizes {
        let (mut job, mut now_ns) = (job(size), MS);
        for (name, time) in phases {
            let end_ns =
                now_ns + (time(size as f64) * MS as f64 * (0.95 + 0.1 * random.f64())) as u64;
            job.ranks.iter_mut().for_each(|rank| rank.call(name, [now_ns, end_ns], &[]));
            now_ns = job.exact_barrier(&vec![end_ns; size]);
        }
        scaling.add(&Stored::new(&job).profile());
    }
    scaling.finish().unwrap();
    scaling
}

#[test]
fn a_replicated_phase_loses_the_most_and_costs_computation_scalability() {
    let phases: [Phase; 3] =
        [("solve", |n| 640.0 / n), ("replicated", |_| 20.0), ("exchange", |n| n.log2())];
    let scaling = compare(&phases, &[16, 2, 4], Scaling::new(false, Some(64)), 0);
    let first = &scaling.rows()[0];
    assert_eq!((first.name, &first.model, first.predicted_ns), ("replicated", &None, None));
    assert!((first.loss_ns as f64 / (280 * MS) as f64 - 1.0).abs() < 0.07, "{}", first.loss_ns);
    let last = &scaling.runs[2];
    assert!(
        last.size == 16
            && (last.computation_scalability - 682.0 / 1024.0).abs() < 0.06
            && last.global_efficiency == last.computation_scalability
    );
}

#[test]
fn weak_scaling_compares_the_means() {
    let scaling = compare(
        &[("solve", |_| 100.0), ("gather", |n| 4.0 * n)],
        &[2, 16],
        Scaling::new(true, None),
        0,
    );
    let rows = scaling.rows();
    assert!(
        rows[0].name == "gather" && (rows[0].loss_share - 56.0 / 164.0).abs() < 0.04,
        "{}",
        rows[0].loss_share
    );
    assert!(rows[1].loss_share.abs() < 0.07);
}

#[test]
fn planted_terms_are_recovered_and_the_truth_lies_in_the_spread() {
    let phases: [Phase; 5] = [
        ("n", |n| 4.0 * n),
        ("n log n", |n| n * n.log2()),
        ("n²", |n| n * n / 16.0),
        ("/ n", |n| 800.0 / n),
        ("ms", |_| 50.0),
    ];
    let (mut recovered, mut covered) = (0, 0);
    for seed in 0..20 {
        let scaling = compare(&phases, &[2, 4, 8, 16, 32], Scaling::new(true, Some(1024)), seed);
        let rows = scaling.rows();
        assert_eq!(rows.iter().max_by_key(|row| row.predicted_ns).unwrap().name, "n²");
        for (name, time) in phases {
            let row = rows.iter().find(|row| row.name == name).unwrap();
            let (model, spread_ns) =
                (row.model.as_ref().unwrap(), row.predicted_spread_ns.as_ref().unwrap());
            recovered += u32::from(
                model.ends_with(&format!("· {name}"))
                    || model.ends_with(&format!("s {name}"))
                    || name == "ms" && model.ends_with(name),
            );
            covered += u32::from(
                (spread_ns[0]..=spread_ns[1]).contains(&((time(1024.0) * MS as f64) as u64)),
            );
        }
    }
    assert_eq!((recovered, covered), (100, 100));
}

#[test]
fn runs_of_different_programs_get_a_warning_and_runs_of_one_size_an_error() {
    let mut scaling = compare(&[("solve", |n| 100.0 / n)], &[2, 4], Scaling::default(), 0);
    assert_eq!(scaling.gaps.iter().count(), 0);
    scaling = Scaling::default();
    for (name, size) in [("solve", 2), ("sort", 2), ("sort", 4)] {
        let mut job = job(size);
        job.ranks.iter_mut().for_each(|rank| rank.call(name, [MS, 50 * MS], &[]));
        scaling.add(&Stored::new(&job).profile());
        assert_eq!(scaling.finish().is_ok(), size == 4);
    }
    assert!(
        scaling
            .gaps
            .iter()
            .any(|gap| gap.message.ends_with("seem to be runs of different programs"))
    );
}
