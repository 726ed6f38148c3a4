//! Our headers and exports against Debian's.

use std::collections::BTreeSet;
use std::fs;

use crate::support::Lab;

#[test]
fn exports_what_debians_library_does() {
    let lab = Lab::new();
    let exports = |library: &str| -> BTreeSet<String> {
        let listing =
            lab.run(&format!("nm --dynamic --defined-only --format=just-symbols {library}"));
        listing.lines().filter(|name| !name.starts_with("papi_sde_")).map(String::from).collect()
    };
    let ours = exports(&format!("{}/libpapi.so.7.0", lab.libdir));
    assert_eq!(ours, exports(&lab.run("gcc -print-file-name=libpapi.so")));
    assert_eq!(ours.len(), 89 + 4 * 73);
}

/// The fields of each struct and union that a header declares, as `(type, field, is a bit field)`.
fn fields(header: &str) -> Vec<(String, String, bool)> {
    let word = |text: &str| text.rsplit([' ', '*', '\n']).next().unwrap().to_owned();
    let mut all = Vec::new();
    for declaration in header
        .split("\ntypedef ")
        .filter(|text| text.starts_with("struct {") || text.starts_with("union {"))
    {
        let (body, rest) = declaration.split_once('}').unwrap();
        let name = rest.split(';').next().unwrap().trim();
        for field in body.split([';', ',']).filter(|field| !field.trim().is_empty()) {
            all.push((
                name.into(),
                word(field.split(['[', ':']).next().unwrap().trim_end()),
                field.contains(':'),
            ));
        }
    }
    all
}

/// A C program that prints each constant, layout and prototype, with either header.
fn description(header: &str, constants: &str) -> String {
    let mut body = String::new();
    for name in
        constants.lines().filter_map(|line| line.strip_prefix("#define ")?.split(' ').next())
    {
        body += &format!("printf(\"{name} %d\\n\", (int)({name}));\n");
    }
    for (owner, field, is_bits) in fields(header) {
        body += &format!("{{ {owner} it = {{0}}; printf(\"{owner}.{field} %zu \", sizeof it);\n");
        body += &match is_bits {
            true => format!(
                "it.{field} = 1; printf(\"%x\\n\", ((unsigned *)(&it + 1))[-2] ^ ((unsigned *)(&it + 1))[-1]); }}\n"
            ),
            false => format!(
                "printf(\"%zu %zu %d\\n\", offsetof({owner}, {field}), sizeof it.{field}, __builtin_classify_type(it.{field})); }}\n"
            ),
        };
    }
    // Declaring a function again is an error unless the types agree.
    let prototypes = header
        .split([';', '/'])
        .map(str::trim)
        .filter(|text| text.ends_with(')') && !text.contains('#'));
    let prototypes: Vec<_> = prototypes
        .filter(|text| !text.starts_with("typedef") && !text.contains("_attr_e"))
        .collect();
    assert_eq!(prototypes.len(), 87, "all but the two whose enums are `int` here");
    let prototypes = prototypes.join(";\n");
    format!(
        "#include <papi.h>\n#include <stddef.h>\n#include <stdio.h>\n{prototypes};\nint main(void) {{\n{body}}}\n"
    )
}

#[test]
fn constants_layouts_and_prototypes_are_debians() {
    let lab = Lab::new();
    let read = |name| fs::read_to_string(format!("{}/../include/{name}", lab.libdir)).unwrap();
    fs::write(lab.path("describe.c"), description(&read("papi.h"), &read("papi_constants.h")))
        .unwrap();
    let [ours, debians] = [lab.config("--cflags"), String::new()].map(|flags| {
        lab.run(&format!("gcc {flags} describe.c -o describe"));
        lab.run("./describe")
    });
    ours.lines().zip(debians.lines()).for_each(|(ours, debians)| assert_eq!(ours, debians));
    assert!(ours.lines().count() > 550 && ours.contains("PAPI_event_info_t.note 6680"), "{ours}");
}

#[test]
fn pkg_config_builds_cpp_against_our_library() {
    let lab = Lab::new();
    fs::write(
        lab.path("version.cpp"),
        "#include <papi.h>\nint main() { return PAPI_library_init(PAPI_VER_CURRENT) < 0; }",
    )
    .unwrap();
    let flags = lab
        .run(&format!("PKG_CONFIG_PATH={}/pkgconfig pkg-config --cflags --libs papi", lab.libdir));
    lab.run(&format!("g++ -Wall -Wextra -Werror -pedantic version.cpp {flags} -o version"));
    lab.run("./version");
    assert!(lab.run("ldd version").contains(&format!("libpapi.so.7.0 => {}", lab.libdir)));
}
