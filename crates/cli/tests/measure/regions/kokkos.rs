//! Kokkos, as Debian's Trilinos has it.

use super::assert_regions;
use crate::support::Lab;

const DEBIAN: &str = "-isystem /usr/include/trilinos -ltrilinos_kokkoscore";

#[test]
fn kernels_and_regions_are_recorded_unless_another_tool_is_named() {
    let lab = Lab::with(&format!("g++ -O1 {DEBIAN}"), "regions/kokkos.cpp");
    let (alone, measured) = (lab.execute("./kokkos").exits(0), lab.measure("-q -- ./kokkos"));
    assert_eq!((measured.stdout, measured.stderr), (alone.stdout, alone.stderr));
    let expected = [
        ("step", 3),
        ("step/fill", 3),
        ("step/sum", 3),
        ("step/scan", 3),
        ("section", 3),
        ("done", 1),
    ];
    assert_regions(lab.report("tree").assert_complete(), &expected);

    lab.measure("-x regions -- ./kokkos");
    assert_regions(lab.report("tree").assert_complete(), &[]);

    lab.build_as("gcc -shared -fPIC", "regions/kokkos_tool.c", "tool.so");
    for command in [
        "env KOKKOS_PROFILE_LIBRARY=./tool.so ./kokkos",
        "./kokkos --kokkos-tools-library=./tool.so",
    ] {
        let said = lab.measure(&format!("-- {command}")).stdout;
        assert!(said.ends_with("the tool has seen done\n"), "{said}");
        assert!(lab.report("tree").gap("lost-events").contains("left to another tool"));
    }
}

#[test]
fn a_tool_that_the_program_itself_sets_keeps_its_events() {
    for way in ["OWN_CALLBACK", "OWN_TOOL"] {
        let lab = Lab::with(&format!("g++ -D{way} {DEBIAN}"), "regions/kokkos.cpp");
        lab.build_as("gcc -shared -fPIC", "regions/kokkos_tool.c", "tool.so");
        let said = lab.measure("-- ./kokkos ./tool.so").stdout;
        assert!(said.ends_with("the tool has seen done\n"), "{way}: {said}");
        assert!(lab.report("tree").gap("lost-events").starts_with("Kokkos's kernels"));
    }
}

#[test]
fn kokkos_is_asked_to_add_no_fences() {
    let lab = Lab::with("gcc", "regions/kokkos_settings.c");
    assert_eq!(lab.measure("-- ./kokkos_settings").stdout, "fences: 0\n");
}
