fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libskewline_acc.so.1");
    // Tools keep the addresses of its functions.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
    // Tools must get our functions even where another library has the standard names.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
    println!("cargo::rustc-link-lib=c");
    println!("cargo::rerun-if-changed=build.rs");
}
