//! The library under the names of PAPI 7.1 and 7.2. The header and the utilities of 7.2 are conda-forge's.

use std::fs;

use crate::support::Lab;

const PAPI_7_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/papi");

#[test]
fn each_release_sees_the_same_through_its_own_header() {
    let lab = Lab::new();
    lab.copy("release.c");
    lab.copy("check.h");
    // 7.1 has the layouts of 7.0.
    let header = fs::read_to_string("/usr/include/papi.h").unwrap();
    fs::create_dir(lab.path("7.1")).unwrap();
    fs::write(
        lab.path("7.1/papi.h"),
        header.replace("PAPI_VERSION_NUMBER(7,0,", "PAPI_VERSION_NUMBER(7,1,"),
    )
    .unwrap();
    let stand_in = lab.stand_in();
    let [first, second, third] = [(0, "."), (1, "7.1"), (2, &format!("{PAPI_7_2}/include"))].map(|(minor, headers)| {
        // The real library's name is all that a program keeps of it.
        let name = format!("libpapi.so.7.{minor}");
        lab.run(&format!("gcc -shared -x c /dev/null -Wl,-soname,{name} -o {name}"));
        lab.run(&format!("gcc -I{headers} release.c -Wl,--no-as-needed,--warn-unresolved-symbols,-E -fPIC -shared ./{name} -o release.so"));
        lab.run("gcc ./release.so -Wl,--allow-shlib-undefined -o release");
        let said = lab.run(&format!("{stand_in} LD_LIBRARY_PATH={} ./release", lab.libdir));
        said.strip_prefix(&format!("7.{minor}\n")).expect(&said).to_owned()
    });
    assert!(first.contains("PAPI_TOT_INS") && first.contains("perf_event"), "{first}");
    assert_eq!([&second, &third], [&first; 2]);
}

#[test]
fn the_utilities_of_7_2_run() {
    let lab = Lab::new();
    // They name their own library's folder, which only a preloaded library precedes.
    let preload = format!("{}:{}/libpapi.so.7.2", lab.stand_in(), lab.libdir);
    for (utility, expected) in [
        ("papi_avail -a", "PAPI_TOT_CYC"),
        ("papi_avail -e PAPI_BR_INS", "branches"),
        ("papi_component_avail", "Skewline's counters"),
        ("papi_command_line PAPI_TOT_INS", "Successfully added: PAPI_TOT_INS"),
        ("papi_native_avail", "perf::PAGE-FAULTS"),
    ] {
        let said = lab.run(&format!("{preload} {PAPI_7_2}/bin/{utility}"));
        assert!(said.contains(expected), "{utility}: {said}");
    }
}
