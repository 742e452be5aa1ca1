//! Links the shared library so that any program can load it, wherever it is installed.

fn main() {
    let arguments: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "android") => &[
            "-soname,liblariat_c.so",
            // Threads outlive a close by a moment, so a `dlclose` must leave the code mapped.
            "-z,nodelete",
            // llguidance has a C ABI too, which would clash with an app's own copy of it.
            "--exclude-libs,ALL",
        ],
        Ok("macos" | "ios") => &["-install_name,@rpath/liblariat_c.dylib"],
        _ => &[],
    };
    for argument in arguments {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
