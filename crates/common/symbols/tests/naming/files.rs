//! Finding the right files, and refusing the wrong ones.

use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use skewline_symbols::{Module, ModuleId};

use crate::languages::check_c_program;
use crate::support::{Workshop, all_stacks, sole};

const BUILD_ID: [u8; 4] = [0xab, 0xcd, 0xef, 0x01];
const BUILD: &str = "gcc -O2 -g main.c other.c -Wl,--build-id=0xabcdef01";
const SEPARATE: &str = "objcopy --only-keep-debug a.out a.debug; strip a.out";
const LINK: &str = "objcopy --add-gnu-debuglink=a.debug a.out";

fn error_of(id: &ModuleId) -> String {
    Module::open(id).err().expect("the module should not open").to_string()
}

#[test]
fn a_module_can_move_between_threads() {
    fn is_send<T: Send>() {}
    is_send::<Module>();
}

#[test]
fn compressed_sections_are_read() {
    for format in ["zlib", "zlib-gnu", "zstd"] {
        let compress = format!("objcopy --compress-debug-sections={format} a.out");
        check_c_program(&Workshop::with(&format!("{BUILD}; {compress}")));
    }
}

#[test]
fn sections_are_inflated_as_far_as_later_units_need() {
    let shop = Workshop::new();
    let filler: String = (0..20_000).map(|n| format!("int variable_{n};\n")).collect();
    fs::write(shop.path("filler.c"), filler).unwrap();
    shop.run("gcc -O2 -g -gz other.c filler.c main.c");
    check_c_program(&shop);
}

#[test]
fn a_debuglink_is_followed_and_verified() {
    for build_id in ["sha1", "none"] {
        let build = format!("gcc -g main.c other.c -Wl,--build-id={build_id}");
        let shop = Workshop::with(&format!("{build} -O2; {SEPARATE}; {LINK}"));
        check_c_program(&shop);
        shop.run("mkdir .debug; mv a.debug .debug");
        check_c_program(&shop);
        shop.run(&format!("{build} -O1 -o stale; objcopy --only-keep-debug stale .debug/a.debug"));
        let functions = shop.open("a.out").functions(true);
        assert!(functions.iter().all(|(_, found)| found.file.is_none() && found.name != "outer"));
    }
}

#[test]
fn a_debug_file_is_found_by_build_id_even_without_its_module() {
    // The search path comes from the environment, so the test runs again in a process of its own.
    let Some(root) = env::var_os("SKEWLINE_TEST_DEBUG_ROOT") else {
        let root = tempfile::tempdir().unwrap();
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env("SKEWLINE_TEST_DEBUG_ROOT", root.path())
            .env("SKEWLINE_DEBUG_PATH", format!("/nonexistent::{}", root.path().display()))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("ok. 1 passed"), "{report}");
    };
    let folder = format!("'{}'/.build-id/ab", root.display());
    let install = format!("mkdir -p {folder}; mv a.debug {folder}/cdef01.debug");
    let shop = Workshop::with(&format!("{BUILD}; {SEPARATE}; {install}"));
    check_c_program(&shop);

    let id = ModuleId { build_id: BUILD_ID.into(), ..shop.id("a.out") };
    for change in ["gcc pointer.c", "rm a.out"] {
        shop.run(change);
        assert_eq!(sole(&all_stacks(&Module::open(&id).unwrap()), "outer").line, Some(12));
    }
}

#[test]
fn a_rebuilt_file_is_refused_by_build_id() {
    let shop = Workshop::with(BUILD);
    let id = ModuleId { build_id: BUILD_ID.into(), size: 1, modified_ns: 1, ..shop.id("a.out") };
    assert!(Module::open(&id).is_ok());
    shop.run("gcc main.c other.c");
    assert_eq!(error_of(&id), format!("{} has been rebuilt since the run", id.path.display()));
}

#[test]
fn without_a_build_id_size_and_time_decide() {
    let shop = Workshop::with("gcc main.c other.c -Wl,--build-id=none");
    let metadata = fs::metadata(shop.path("a.out")).unwrap();
    let modified = metadata.modified().unwrap().duration_since(UNIX_EPOCH).unwrap();
    let (size, modified_ns) = (metadata.len(), modified.as_nanos() as u64);
    let id = ModuleId { size, modified_ns, ..shop.id("a.out") };
    assert!(Module::open(&id).is_ok());
    assert!(error_of(&ModuleId { size: size + 1, ..id.clone() }).contains("rebuilt"));
    assert!(error_of(&ModuleId { modified_ns: modified_ns + 1, ..id }).contains("rebuilt"));
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let shop = Workshop::with("gcc pointer.c; head -c 999 a.out > cut; touch empty; mkfifo pipe");
    for (name, cause) in [
        ("absent", "is missing"),
        ("main.c", "is not an ELF file"),
        ("empty", "is not an ELF file"),
        ("pipe", "is not an ELF file"),
        ("cut", "is a truncated"),
    ] {
        let message = error_of(&shop.id(name));
        assert!(message.contains(&format!("{name} {cause}")), "{message}");
    }
}

#[test]
fn the_vdso_is_read_from_this_process() {
    let id = ModuleId { path: "[vdso]".into(), ..ModuleId::default() };
    let module = Module::open(&id).unwrap();
    assert_eq!(module.name(), "[vdso]");
    assert!(module.functions(false).iter().any(|(_, found)| found.name.ends_with("clock_gettime")));
    assert!(error_of(&ModuleId { build_id: BUILD_ID.into(), ..id }).contains("another kernel"));
}
