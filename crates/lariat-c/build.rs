//! Names the shared library, so that a program finds it wherever it is installed.

fn main() {
    let arguments: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Lariat's threads outlive a close by a moment, so a `dlclose` must leave the code mapped.
        Ok("linux" | "android") => &["-soname,liblariat_c.so", "-z,nodelete"],
        Ok("macos" | "ios") => &["-install_name,@rpath/liblariat_c.dylib"],
        _ => &[],
    };
    for argument in arguments {
        println!("cargo::rustc-link-arg-cdylib=-Wl,{argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
