//! What filters exclude.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewline_filter::{Filter, Subject};

fn regions(rules: &str) -> Filter {
    let text = format!("SCOREP_REGION_NAMES_BEGIN\n{rules}\nSCOREP_REGION_NAMES_END\n");
    Filter::parse(text.as_bytes()).unwrap()
}

fn subject<'a>(name: &'a str, signature: &'a str, mangled: &'a str) -> Subject<'a> {
    Subject { name, signature, mangled, file: None }
}

fn c(name: &str) -> Subject<'_> {
    subject(name, name, name)
}

#[track_caller]
fn check(subject: Subject, matching: &[&str], others: &[&str]) {
    for (patterns, expected) in [(matching, true), (others, false)] {
        for pattern in patterns {
            let excluded = regions(&format!("EXCLUDE {pattern}")).excludes(&subject);
            assert_eq!(excluded, expected, "{pattern}");
        }
    }
}

#[test]
fn the_last_matching_rule_wins() {
    let filter = regions("EXCLUDE solve_x *\nINCLUDE main\n  solve_* # kept\nEXCLUDE solve_y");
    for (name, excluded) in [("f", true), ("main", false), ("solve_x", false), ("solve_y", true)] {
        assert_eq!(filter.excludes(&c(name)), excluded, "{name}");
    }
    assert!(!Filter::parse(b"").unwrap().excludes(&c("f")));
    assert!(!regions("EXCLUDE").excludes(&c("f")));
}

#[test]
fn wildcards_follow_fnmatch() {
    check(
        c("step2"),
        &[
            "step?",
            "*p*",
            "step[0-9]",
            "step[!a-z]",
            "step[]2]",
            "step[[:digit:]]",
            r"\step2",
            "step2#x",
        ],
        &["step", "?step2", "step[^2]", "step[2", r"step\?", "STEP2", "step[1-]"],
    );
    check(c("é#"), &[r"?\#"], &[r"??\#"]);
}

#[test]
fn many_stars_do_not_explode() {
    check(c(&"a".repeat(2000)), &[], &[&("*a".repeat(200) + "b")]);
}

#[test]
fn cpp_matches_by_name_signature_or_symbol() {
    check(
        subject("Grid::at", "Grid::at(Cell const&, int) const", "_ZNK4Grid2atERK4Celli"),
        &[
            "Grid::at",
            "Grid::at(*",
            r"Grid::at(Cell\ const&,\ int)\ const",
            r"const\ double&\ Grid::at(const\ Cell&,\ int)\ const",
            r"*\ Grid::at(*",
            "MANGLED _ZNK4Grid*",
            "MANGLED x DEMANGLED Grid::at",
            "MANGLED x EXCLUDE Grid::at",
            "_ZNK4Grid2atERK4Celli",
        ],
        &["at", "Grid::at(int)", "MANGLED Grid::at", "_*", r"void\ *(*", r"Grid::at(Cell&,\ int)*"],
    );
    check(subject("A::operator[]", "A::operator[](int)", "_ZN1AixEi"), &["*operator[]"], &[]);
    check(subject("f", "f[abi:cxx11]()", "_Z1fB5cxx11v"), &["f[abi:cxx11]()"], &[]);
    check(subject("A::A", "A::A()", "_ZN1AC2Ev"), &["MANGLED _ZN1AC1Ev"], &["MANGLED _ZN1AD2Ev"]);
}

#[test]
fn fortran_matches_as_each_compiler_spells_it() {
    check(subject("solve", "solve", "solve_"), &["solve", "solve_", "SOLVE", "sol*_"], &["SOL*"]);
    check(
        subject("grid::sweep", "grid::sweep", "__grid_MOD_sweep"),
        &["grid::*", "sweep", "__grid_MOD_*", "MANGLED __grid_MOD_sweep"],
        &["grid"],
    );
    check(c("solve"), &[], &["solve_"]);
}

#[test]
fn an_excluded_file_overrules_region_rules() {
    let filter = Filter::parse(
        b"SCOREP_FILE_NAMES_BEGIN EXCLUDE /usr/* ./util.c INCLUDE */keep.h SCOREP_FILE_NAMES_END
          SCOREP_REGION_NAMES_BEGIN INCLUDE * EXCLUDE g SCOREP_REGION_NAMES_END",
    )
    .unwrap();
    assert!(filter.uses_files() && !regions("EXCLUDE *").uses_files());
    for (name, file, excluded) in [
        ("f", Some("/usr/include/a.h"), true),
        ("f", Some("/usr/include/keep.h"), false),
        ("g", Some("/usr/include/keep.h"), true),
        ("f", Some("/src/util.c"), true),
        ("f", Some("/src/myutil.c"), false),
        ("f", None, false),
    ] {
        assert_eq!(filter.excludes(&Subject { file, ..c(name) }), excluded, "{name} {file:?}");
    }
}

fn matches_by_definition(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|n| matches_by_definition(rest, &text[n..])),
        ([p, rest @ ..], [t, more @ ..]) => {
            (p == t || *p == b'?') && matches_by_definition(rest, more)
        }
        (_, []) => false,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rules_agree_with_their_definition(
        rules in prop::collection::vec((any::<bool>(), "[ab*?]{1,5}"), 0..6),
        name in "[ab]{1,6}",
    ) {
        let line = |(excludes, pattern): &(bool, String)| {
            format!("{} {pattern}\n", if *excludes { "EXCLUDE" } else { "INCLUDE" })
        };
        let filter = regions(&rules.iter().map(line).collect::<String>());
        let last = rules.iter().rfind(|rule| matches_by_definition(rule.1.as_bytes(), name.as_bytes()));
        prop_assert_eq!(filter.excludes(&c(&name)), last.is_some_and(|rule| rule.0));
    }

    #[test]
    fn no_pattern_panics(pattern in r"(const|operator|\\ |[a\[\]:!^\-*?\\<>(),é#]){0,12}") {
        let text = format!("SCOREP_REGION_NAMES_BEGIN EXCLUDE {pattern}\nSCOREP_REGION_NAMES_END");
        if let Ok(filter) = Filter::parse(text.as_bytes()) {
            filter.excludes(&subject("aé", "aé(a const&)", "_ZN1aC1Ev"));
        }
    }
}
