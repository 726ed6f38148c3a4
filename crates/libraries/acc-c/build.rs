fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libskewline_acc.so.1");
    // Tools keep the addresses of its functions.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,defs");
    // Tools must get our functions even where another library has the standard names.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
    // Before glibc 2.34, the first two have some of the functions.
    ["dl", "pthread", "c"].iter().for_each(|name| println!("cargo::rustc-link-lib={name}"));
    println!("cargo::rerun-if-changed=build.rs");
}
