fn main() {
    // Start before other libraries' constructors, so that they are measured too.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,initfirst");
    // A symbol that nothing defines must fail the build, not the user's program.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
    println!("cargo::rustc-link-lib=c");
    println!("cargo::rerun-if-changed=build.rs");
}
