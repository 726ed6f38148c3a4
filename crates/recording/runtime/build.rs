fn main() {
    // Start before other libraries' constructors, so that they are measured too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,initfirst");
    // A symbol that nothing defines must fail the build, not the user's program.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    println!("cargo::rustc-cdylib-link-arg=-T{folder}/start.ld");
    println!("cargo::rerun-if-changed=start.ld");
    println!("cargo::rustc-link-lib=c");
    println!("cargo::rerun-if-changed=build.rs");
}
