//! Compiles the C++ that catches llama.cpp's exceptions, which Rust cannot do, and links the
//! libraries that llama.cpp's own crate leaves out.

use std::path::Path;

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

    if std::env::var("CARGO_CFG_TARGET_VENDOR").as_deref() != Ok("apple") {
        link_gpu_libraries();
    }
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("windows-gnu")) {
        link_vendored_libraries();
    }
}

/// Only code that Lariat never calls uses these, but MinGW's linker resolves that before it drops it.
/// They are linked whole, since they come before their users on its command line.
fn link_vendored_libraries() {
    let Ok(root) = std::env::var("DEP_LLAMA_ROOT") else { return };
    for (folder, name) in [("hash", "vendor-hash"), ("cpp-httplib", "cpp-httplib")] {
        println!("cargo::rustc-link-search=native={root}/build/vendor/{folder}");
        println!("cargo::rustc-link-lib=static:+whole-archive={name}");
    }
}

/// llama.cpp's crate names no CUDA library to the linker, and no folder for Vulkan's on Linux.
/// CMake's cache says which ones llama.cpp was compiled against, so no other toolkit can slip in.
fn link_gpu_libraries() {
    if !cfg!(any(feature = "cuda", feature = "vulkan")) {
        return;
    }
    // A prebuilt llama.cpp has no cache, which leaves the search to the linker.
    let cache = std::env::var_os("DEP_LLAMA_ROOT")
        .and_then(|root| {
            std::fs::read_to_string(Path::new(&root).join("build/CMakeCache.txt")).ok()
        })
        .unwrap_or_default();
    let add_folder_of = |variable: &str| {
        let folder = found(&cache, variable).and_then(Path::parent);
        if let Some(folder) = folder {
            println!("cargo::rustc-link-search=native={}", folder.display());
        }
        folder.is_some()
    };
    if cfg!(feature = "cuda") {
        for (variable, name) in [
            ("CUDA_cudart_LIBRARY", "cudart"),
            ("CUDA_cublas_LIBRARY", "cublas"),
            ("CUDA_cuda_driver_LIBRARY", "cuda"),
        ] {
            add_folder_of(variable);
            println!("cargo::rustc-link-lib=dylib={name}");
        }
        // ggml calls NCCL wherever CMake finds it.
        if add_folder_of("NCCL_LIBRARY") {
            println!("cargo::rustc-link-lib=dylib=nccl");
        }
    }
    if cfg!(feature = "vulkan") {
        add_folder_of("Vulkan_LIBRARY");
    }
}

/// The file that a line such as `NAME:FILEPATH=/usr/lib/libname.so` names.
fn found<'a>(cache: &'a str, variable: &str) -> Option<&'a Path> {
    let value = cache.lines().find_map(|line| line.strip_prefix(variable)?.strip_prefix(':'))?;
    Some(Path::new(value.split_once('=')?.1)).filter(|file| file.is_file())
}
