//! Compiles the C++ that catches llama.cpp's exceptions, which Rust cannot do.

fn main() {
    const SOURCE: &str = "src/ffi/caught.cpp";
    println!("cargo::rerun-if-changed={SOURCE}");
    let mut build = cc::Build::new();
    // llama.cpp's own crate chooses and links the C++ library.
    build.cpp(true).std("c++17").cpp_link_stdlib(None).file(SOURCE);
    if build.get_compiler().is_like_msvc() {
        // By default MSVC takes it that `extern "C"` functions never throw, and drops the catch.
        build.flag("/EHs");
    }
    build.compile("lariat_caught");
}
