mod constants;

use std::{env, fs, path::Path};

fn main() {
    let line = |(name, value): (&str, &str)| {
        let (name, value) = (name.trim_start_matches("PAPI_"), value.trim_matches(['(', ')']));
        let name = name.replace("2MAX", "DOUBLE_MAX");
        format!("pub const {name}: i32 = {value};\n")
    };
    let path = Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("constants.rs");
    fs::write(path, constants::all().map(line).collect::<String>()).expect("OUT_DIR is writable");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libpapi.so.7.0");
    // The signal and exit handlers must outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
    println!("cargo::rerun-if-changed=build.rs");
}
