//! What is particular to aarch64. `./dev compat aarch64` runs these, and many of the others, under QEMU.

use std::collections::BTreeSet;

use serde_json::json;
use skewline_needs::needs;

use crate::support::{Lab, Row, line_of};

#[needs(aarch64)]
#[test]
fn stacks_are_whole_without_tables_and_with_signed_return_addresses() {
    let lab = Lab::new();
    lab.copy("arm/bare.s");
    for flags in [
        "-mbranch-protection=standard",
        "-mbranch-protection=pac-ret+leaf -fomit-frame-pointer",
        "-mbranch-protection=pac-ret+leaf+b-key",
    ] {
        lab.build(&format!("gcc -O2 -march=armv8.2-a+sve {flags} bare.s"), "arm/frames.c");
        lab.measure("-- ./frames");
        let tree = lab.report("tree");
        let spinning =
            tree.assert_complete().rows.iter().filter(|row| row.number("self_samples") > 10);
        // The signal's way leads through libc and the kernel's stub.
        let own = |row: &Row| {
            let is_own =
                |name: &&str| !name.contains("+0x") && !["raise", "pthread_kill"].contains(name);
            Vec::from_iter(row.names("path").into_iter().filter(is_own)).join("/")
        };
        let expected =
            ["leaf", "signs", "realigns/leaf", "circles"].map(|it| format!("main/repeat/{it}"));
        let through = ["scalable", "on_signal"].map(|it| format!("main/{it}/repeat/leaf"));
        assert_eq!(
            BTreeSet::from_iter(spinning.filter(|row| row["module"] == "frames").map(own)),
            expected.into_iter().chain(through).collect(),
            "{flags}"
        );
    }
}

#[needs(aarch64)]
#[test]
fn loops_have_the_widths_of_neon_and_of_sve() {
    let length = std::fs::read_to_string("/proc/sys/abi/sve_default_vector_length").unwrap();
    let machine_bits = 8 * length.trim().parse::<u64>().unwrap();
    for (flags, bits) in [
        ("-march=armv8-a", 128),
        ("-march=armv8.2-a+sve --param=aarch64-autovec-preference=2", machine_bits),
    ] {
        let lab = Lab::with(&format!("gcc -O3 {flags}"), "lines/kernels.c");
        lab.measure("-- ./kernels 10000");
        let loops = lab.report("loops");
        let widths = ["vector", "scalar"].map(|word| {
            let line = line_of("lines/kernels.c", &format!("/* {word}"));
            loops.only(|row| row["line"] == line)["vector_bits"].clone()
        });
        assert_eq!(widths, [json!(bits), json!(0)], "{flags}");
    }
}

#[needs(aarch64)]
#[test]
fn a_stripped_program_has_its_main() {
    for flags in ["-pie", "-fno-pie -no-pie"] {
        let lab = Lab::with(&format!("gcc -O2 -s {flags}"), "lines/kernels.c");
        lab.measure("-- ./kernels 2000");
        assert!(lab.report("flat").row("main").number("total_samples") > 0, "{flags}");
    }
}

#[needs(aarch64)]
#[test]
fn the_doctor_says_what_is_not_ported() {
    let text = Lab::new().execute("skewline doctor").stdout;
    assert!(
        text.contains("Java's frames are not read") && text.contains("OpenACC's constructs"),
        "{text}"
    );
}
