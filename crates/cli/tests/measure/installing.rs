//! The tarball, the wheel and the bare binary, used away from the checkout by an ordinary user.
//!
//! They are made from the binary under test, unless `./dev package-check` names released ones.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::json;
use skewline_needs::needs;

use crate::support::{Job, Lab, OPEN_MPI, Report, SKEWLINE};

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The package whose name ends so.
fn package(lab: &Lab, end: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let make = || {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
        let _ = fs::remove_dir_all(&folder);
        let mut command = lab.command("python3");
        command.arg(format!("{CHECKOUT}/crates/cli/package/package.py")).arg(SKEWLINE).arg(&folder);
        Job::start(&mut command).finish().exits(0);
        folder
    };
    let folder =
        FOLDER.get_or_init(|| env::var_os("SKEWLINE_TEST_PACKAGES").map_or_else(make, Into::into));
    let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.to_string_lossy().ends_with(end)).expect(end)
}

struct User(Lab);

impl User {
    fn new() -> User {
        let lab = Lab::new();
        fs::create_dir(lab.path("fixed")).unwrap();
        for folder in ["", "fixed"] {
            fs::set_permissions(lab.path(folder), fs::Permissions::from_mode(0o777)).unwrap();
        }
        for name in ["in.imbalanced", "installing/away.sh", "installing/both.c"] {
            lab.copy(name);
        }
        User(lab)
    }

    fn with(file: &Path) -> User {
        let user = User::new();
        fs::copy(file, user.0.path("").join(file.file_name().unwrap())).unwrap();
        user
    }

    /// The tarball, unpacked in one place and then moved to `/srv/fixed/prefix`.
    fn with_tarball() -> User {
        let lab = Lab::new();
        let user = User::with(&package(&lab, ".tar.gz"));
        user.shell("tar xf *.tar.gz && mv skewline-*/ prefix && prefix/bin/skewline list sources");
        user.fix("prefix");
        user
    }

    /// Moves something to where it is read-only.
    fn fix(&self, name: &str) {
        fs::rename(self.0.path(name), self.0.path("fixed").join(name)).unwrap();
    }

    /// The output of a script that must succeed.
    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let mut command = self.0.command("unshare --mount --net sh away.sh");
        let script = format!("PATH=/srv/fixed/prefix/bin:$PATH; {script}");
        Job::start(command.args([CHECKOUT, &script])).wait().exits(0).stdout
    }

    fn report(&self, run: &str, view: &str) -> Report {
        Report::parse(&self.shell(&format!("skewline report {run} --format json --view {view}")))
    }

    /// Returns the libraries that are preloaded.
    fn measure_lammps(&self, home: &str) -> String {
        let job = format!("{OPEN_MPI} -n 2 lmp -in in.imbalanced -log none");
        let output = self.shell(&format!("HOME={home} skewline run -o run -e io -- {job} 2>&1"));
        assert!(output.contains("-4.380524") && output.contains("load balance"), "{output}");
        assert_eq!(self.report("run", "messages").assert_complete().column("from"), json!([0, 1]));
        assert!(
            self.report("run", "flat").row("LAMMPS_NS::PairLJCut::compute").number("self_samples")
                > 0
        );
        assert!(self.report("run", "files").row("/srv/in.imbalanced").number("read_bytes") > 0);
        self.shell(&format!("HOME={home} skewline run -q -o paths -- printenv LD_PRELOAD"))
    }

    /// `both.c` was built with the prefix's headers and library.
    fn assert_built(&self, program: &str) {
        let papi = self.shell(&format!("skewline run -q -o built -- {program}"));
        assert!(papi.starts_with("/srv/fixed/prefix/lib/"), "{papi}");
        assert_eq!(self.report("built", "flat").row("outer")["calls"], 1);
        self.shell("rm -r built");
    }

    fn build_with_pkg_config(&self) {
        self.shell(
            "export PKG_CONFIG_PATH=/srv/fixed/prefix/lib/pkgconfig
            test -f $(pkg-config --variable fortran_module_source skewline)
            gcc both.c -o both $(pkg-config --cflags --libs skewline skewline-papi)",
        );
        self.assert_built("./both");
    }
}

#[needs(root)]
#[test]
fn the_tarball_measures_from_a_read_only_prefix_without_a_home() {
    let preloaded = User::with_tarball().measure_lammps("/nonexistent");
    assert_eq!(preloaded, "/srv/fixed/prefix/lib/skewline/runtime/libskewline.so\n");
}

#[needs(root)]
#[test]
fn the_wheel_installs_without_root() {
    let lab = Lab::new();
    let user = User::with(&package(&lab, ".whl"));
    user.shell("python3 -m venv prefix && prefix/bin/pip install --no-index --no-cache-dir *.whl");
    user.fix("prefix");
    assert!(user.measure_lammps("/srv/fixed").starts_with("/srv/fixed/prefix/"));
    user.0.copy("regions/sequence.py");
    user.shell("skewline run -q -o python -- python sequence.py");
    assert_eq!(user.report("python", "flat").row("inner")["calls"], 3);
    user.build_with_pkg_config();
}

/// This is all that `cargo install` leaves.
#[needs(root)]
#[test]
fn the_binary_alone_needs_only_a_temporary_folder() {
    let binary = env::var_os("SKEWLINE_TEST_BINARY").unwrap_or(SKEWLINE.into());
    let user = User::with(binary.as_ref());
    user.shell("mkdir -p prefix/bin && mv skewline prefix/bin");
    user.fix("prefix");
    assert!(user.measure_lammps("/srv/fixed").starts_with("/tmp/skewline-65534/"));
}

#[needs(root)]
#[test]
fn build_systems_find_the_prefix() {
    let user = User::with_tarball();
    user.build_with_pkg_config();
    user.shell("gcc both.c -o both $(skewline config --cflags api) $(skewline config --cflags --libs papi)");
    user.assert_built("./both");

    user.0.copy("installing/CMakeLists.txt");
    user.0.copy("regions/sequence.f90");
    user.shell("cmake -B build && cmake --build build --target all measure && build/sequence");
    user.assert_built("build/both");
    assert_eq!(user.report("build/run", "flat").row("outer")["calls"], 1);
}

#[needs(root)]
#[test]
fn each_command_has_a_manual_page_and_completions() {
    let user = User::with_tarball();
    let help = user.shell("skewline --help");
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let mut commands =
        BTreeSet::from_iter(listed.filter_map(|line| line.split_whitespace().next()));
    commands.remove("help");
    assert!(commands.contains("report"), "{help}");
    // `man` finds the pages from the path of the binary.
    for command in &commands {
        assert!(user.shell(&format!("man skewline-{command}")).contains("SYNOPSIS"));
    }
    assert!(user.shell("man skewline-run").contains("--output"));

    let complete = |words: &str, before: &str| {
        user.shell(&format!(
            "bash -c '. fixed/prefix/share/bash-completion/completions/skewline
            COMP_WORDS=(skewline {words} \"\"); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _skewline skewline \"\" {before}; echo \"${{COMPREPLY[@]}}\"'"
        ))
    };
    let offered = complete("", "skewline");
    let offered = offered.split_whitespace().filter(|word| !word.starts_with('-'));
    assert_eq!(BTreeSet::from_iter(offered), commands);
    assert!(complete("report --view", "--view").contains("critical-path"));
    user.shell("zsh -n fixed/prefix/share/zsh/site-functions/_skewline");
}

#[needs(root)]
#[test]
fn the_oldest_glibc_is_as_the_manual_and_the_wheel_say() {
    let user = User::with_tarball();
    let symbols = user.shell("objdump -T fixed/prefix/bin/skewline $(find fixed -name 'lib*.so*')");
    let minor = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    let minor = symbols.split("GLIBC_2.").skip(1).filter_map(minor).max().unwrap();
    let wheel = package(&user.0, ".whl");
    assert!(wheel.to_string_lossy().contains(&format!("-manylinux_2_{minor}_")), "{wheel:?}");
    // Only `./dev package` links against the oldest glibc.
    let is_released = env::var_os("SKEWLINE_TEST_PACKAGES").is_some();
    let manual = fs::read_to_string(format!("{CHECKOUT}/docs/start/installing.md")).unwrap();
    assert!(!is_released || manual.contains(&format!("glibc 2.{minor} or later")), "2.{minor}");
}
