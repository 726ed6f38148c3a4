//! Names, positions and inlining in each language.

use std::collections::BTreeSet;

use crate::support::{Workshop, all_stacks, check_listing, occurrences, sole};

/// Checks `a.out`, built from `main.c` and `other.c` with optimisation and debug information.
pub fn check_c_program(shop: &Workshop) {
    let module = shop.open("a.out");
    let stacks = all_stacks(&module);
    let (main_c, shared_h) = (shop.source("main.c"), shop.source("shared.h"));
    let expected = [
        ("outer", &main_c, Some(13), false),
        ("middle", &main_c, Some(8), true),
        ("leaf", &shared_h, Some(4), true),
    ];
    let is_expected = |stack: &Vec<skewline_symbols::Frame>| {
        stack
            .iter()
            .map(|at| (at.function.name.as_str(), &at.file, at.line, at.inlined))
            .eq(expected)
    };
    assert!(stacks.iter().any(is_expected), "{stacks:?}");
    for (name, file, line) in [
        ("outer", &main_c, 12),
        ("middle", &main_c, 7),
        ("leaf", &shared_h, 3),
        ("hidden", &main_c, 17),
        ("ends_in_", &main_c, 21),
    ] {
        let function = sole(&stacks, name);
        assert_eq!(
            (function.signature.as_str(), &function.file, function.line),
            (name, file, Some(line))
        );
    }
    assert_eq!(occurrences(&stacks, "leaf"), (true, true));
    check_listing(&module);
}

#[test]
fn c_from_every_compiler_and_dwarf_flavour() {
    for compiler in [
        "gcc",
        "gcc -gdwarf-3",
        "gcc -gdwarf64",
        "gcc -flto",
        "gcc -no-pie -fno-pie",
        "gcc -ffunction-sections -Wl,--gc-sections",
        "gcc -gsplit-dwarf",
        "gcc -gsplit-dwarf -gdwarf-4",
        "clang",
        "clang -gdwarf-4",
        "clang -gsplit-dwarf",
    ] {
        println!("{compiler}");
        let build =
            format!("{compiler} -O2 -g -c main.c other.c; {compiler} -O2 -g main.o other.o");
        let shop = Workshop::with(&build);
        if compiler.ends_with("-flto") {
            let stacks = all_stacks(&shop.open("a.out"));
            assert_eq!(sole(&stacks, "leaf").file, shop.source("shared.h"));
            assert_eq!(sole(&stacks, "outer").line, Some(12));
        } else {
            check_c_program(&shop);
        }
    }
}

#[test]
fn units_without_an_address_index_are_found_among_those_with_one() {
    check_c_program(&Workshop::with("clang -O2 -g -c main.c; gcc -O2 -g main.o other.c"));
}

#[test]
fn line_tables_alone_still_place_functions() {
    let shop = Workshop::with("clang -O2 -gline-tables-only main.c other.c");
    let stacks = all_stacks(&shop.open("a.out"));
    assert_eq!(sole(&stacks, "outer").file, shop.source("main.c"));
    assert_eq!(occurrences(&stacks, "middle"), (false, true));
}

#[test]
fn clones_belong_to_their_function_and_parallel_regions_do_not() {
    let shop = Workshop::with("gcc -O3 -g -fopenmp clones.c");
    let module = shop.open("a.out");
    let scaled = sole(&all_stacks(&module), "scaled");
    assert_eq!((scaled.mangled.as_str(), scaled.line), ("scaled", Some(5)));
    for clone in ["scaled.constprop.0 ", "scaled.constprop.0.cold"] {
        assert_eq!(module.function_at(shop.symbol("a.out", clone).start), scaled);
    }
    let region = module.function_at(shop.symbol("a.out", "main._omp_fn").start);
    assert_eq!((region.name.as_str(), region.file), ("main._omp_fn.0", shop.source("clones.c")));
}

#[test]
fn public_aliases_win_with_and_without_debug_information() {
    let shop = Workshop::with(
        "gcc -O2 -g -shared -fPIC -Wl,--version-script=aliases.map aliases.c -o full.so
         strip full.so -o stripped.so",
    );
    for file in ["full.so", "stripped.so"] {
        for (symbol, name) in
            [("__fetch", "fetch"), ("PMPI_Send", "MPI_Send"), ("release_impl", "release")]
        {
            let function = shop.open(file).function_at(shop.symbol("full.so", symbol).start);
            assert_eq!((function.name.as_str(), function.mangled.as_str()), (name, name));
        }
    }
    let stacks = all_stacks(&shop.open("full.so"));
    assert_eq!(sole(&stacks, "fetch").line, Some(5));
    assert_eq!(occurrences(&stacks, "fetch"), (true, true));
    assert_eq!(occurrences(&stacks, "__internal_fetch"), (false, false));
}

#[test]
fn cpp_functions_are_the_same_inlined_and_out_of_line() {
    for compiler in ["g++", "g++ -gdwarf-4 -fuse-ld=gold", "clang++"] {
        println!("{compiler}");
        let shop = Workshop::with(&format!("{compiler} -O2 -g grid.cpp copies.cpp"));
        let module = shop.open("a.out");
        let stacks = all_stacks(&module);
        for (name, parameters, line, has_copy) in [
            ("mesh::Grid::Grid", "(int)", 10, false),
            ("mesh::Grid::at", "(int) const", 12, true),
            ("mesh::twice<double>", "(double)", 14, true),
            ("mesh::local", "(mesh::Grid const&, unsigned long)", 16, true),
        ] {
            let function = sole(&stacks, name);
            assert_eq!(function.signature, format!("{name}{parameters}"));
            assert_eq!((function.file, function.line), (shop.source("grid.hpp"), Some(line)));
            assert_eq!(occurrences(&stacks, name), (has_copy, true), "{name}");
        }
        let overloads: BTreeSet<_> = (stacks.iter().flatten())
            .filter(|frame| frame.function.name == "(anonymous namespace)::only_inlined")
            .map(|frame| &frame.function.signature[frame.function.name.len()..])
            .collect();
        assert_eq!(overloads, ["(double)", "(mesh::Grid const*, unsigned long)"].into());
        for name in ["main", "with_c_linkage"] {
            assert_eq!(sole(&stacks, name).signature, name);
        }
        check_listing(&module);
    }
}

#[test]
fn fortran_procedures_have_their_source_names() {
    for level in ["-O0", "-O2"] {
        let shop = Workshop::with(&format!("gfortran {level} -g heat.f90 mixed.c"));
        let module = shop.open("a.out");
        let stacks = all_stacks(&module);
        for (name, line) in [("grid::sweep", 4), ("solve", 9), ("row", 14), ("heat", 19)] {
            let function = sole(&stacks, name);
            assert_eq!(function.signature, name);
            assert_eq!((function.file, function.line), (shop.source("heat.f90"), Some(line)));
        }
        assert_eq!(sole(&stacks, "solve").mangled, "solve_");
        sole(&stacks, "written_in_c_");
        check_listing(&module);
    }
}

#[test]
fn a_trailing_underscore_goes_only_where_there_is_fortran() {
    let shop = Workshop::with(
        "gfortran -s -shared -fPIC heat.f90 -o fortran.so; gcc -s -shared -fPIC mixed.c -o c.so",
    );
    sole(&all_stacks(&shop.open("fortran.so")), "solve");
    sole(&all_stacks(&shop.open("c.so")), "written_in_c_");
}

#[test]
fn rust_names_have_no_hash_in_either_mangling() {
    for mangling in ["", "-C symbol-mangling-version=v0"] {
        let shop = Workshop::with(&format!("rustc -O -g -C prefer-dynamic {mangling} work.rs"));
        let module = shop.open("work");
        let stacks = all_stacks(&module);
        for (name, line) in [("work::step", 4), ("work::run", 9)] {
            let function = sole(&stacks, name);
            assert_eq!(function.signature, name);
            assert_eq!((function.file, function.line), (shop.source("work.rs"), Some(line)));
        }
        assert_eq!(occurrences(&stacks, "work::step"), (true, true));
        check_listing(&module);
    }
}
