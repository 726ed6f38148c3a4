//! `libskewline_acc.so`, as an OpenACC runtime uses it.

use super::{C, build_tool, with_dispatcher};
use crate::support::Lab;

#[test]
fn random_requests_reach_the_callbacks_of_libgomp_in_its_order() {
    let lab = Lab::new();
    lab.build_as(C, "openacc/sequences.c", "theirs");
    lab.build_as(&format!("{} -DOURS", with_dispatcher(&lab)), "openacc/sequences.c", "ours");
    assert!(!lab.stdout("ldd ours").contains("libgomp"));
    for seed in 0..50 {
        let [theirs, ours] = ["theirs", "ours"].map(|name| lab.stdout(&format!("./{name} {seed}")));
        for (step, (theirs, ours)) in theirs.lines().zip(ours.lines()).enumerate() {
            assert_eq!(theirs, ours, "step {step} of seed {seed}");
        }
        assert_eq!([&theirs, &ours].map(|all| all.lines().count()), [2000; 2]);
        assert!(ours.matches(['a', 'b', 'c', 'd']).count() > 1000, "seed {seed} shows too little");
    }
}

#[test]
fn callbacks_run_without_a_lock_and_tools_are_loaded() {
    let lab = Lab::new();
    lab.build(&with_dispatcher(&lab), "openacc/dispatcher.c");
    build_tool(&lab, "a", "");
    build_tool(&lab, "b", "");
    // This one only inherits libgomp's function, which would end the process.
    build_tool(&lab, "c", "-Dacc_register_library=other -Wl,--no-as-needed -lgomp");
    let output = lab.stdout("./dispatcher ;./b.so;;./gone.so;./c.so;./a.so;");
    let lines: Vec<_> = output.lines().collect();
    assert!(lines[0].starts_with("./gone.so: ") && lines[0].contains("No such file"), "{output}");
    assert_eq!(lines[1..], ["./c.so: it does not define acc_register_library", "<b <a "]);
}
