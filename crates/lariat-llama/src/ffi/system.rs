//! Start-up, and facts about this build of llama.cpp.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use llama_cpp_sys_4 as sys;

/// Set once ggml has started, to the first error of a backend that did not.
static STARTED: OnceLock<Option<String>> = OnceLock::new();

pub(super) fn init() {
    STARTED.get_or_init(|| {
        super::log::install();
        // SAFETY: every other use of ggml waits for this `OnceLock`.
        let start = || unsafe {
            sys::llama_backend_init();
            super::cpu_backends::install();
        };
        super::log::with_first_error(start).1
    });
}

/// Why there is no GPU, if this build has a backend for one and it finds none.
pub fn why_no_gpu() -> Option<String> {
    if !cfg!(any(feature = "cuda", feature = "vulkan")) || !gpu_devices().is_empty() {
        return None;
    }
    // SAFETY: the name is NUL-terminated.
    let has_started =
        |name: &CStr| !unsafe { sys::ggml_backend_reg_by_name(name.as_ptr()) }.is_null();
    let logged = STARTED.get().cloned().flatten();
    // Vulkan's backend logs nothing when it has no driver.
    let vulkan = cfg!(feature = "vulkan").then(|| match has_started(c"Vulkan") {
        true => "Vulkan's drivers offer no GPU that llama.cpp supports".to_owned(),
        false => "no driver for Vulkan 1.2 or later started".to_owned(),
    });
    let reasons: Vec<_> = logged.into_iter().chain(vulkan).collect();
    Some(if reasons.is_empty() { "the driver offers none".into() } else { reasons.join("; ") })
}

/// # Safety
/// `text` is null or a NUL-terminated string.
pub(super) unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise, with null ruled out.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// The version of the linked llama.cpp.
pub fn llama_version() -> String {
    // SAFETY: it returns a static string.
    unsafe { owned(sys::llama_version()) }.unwrap_or_default()
}

/// The vector instructions that the CPU kernels were compiled with, by Rust's names for them.
/// It starts nothing, so it runs on a CPU that lacks them.
pub fn compiled_cpu_features() -> Vec<&'static str> {
    let probes: [(_, unsafe extern "C" fn() -> c_int); 15] = [
        ("ssse3", sys::ggml_cpu_has_ssse3),
        ("avx", sys::ggml_cpu_has_avx),
        ("avx2", sys::ggml_cpu_has_avx2),
        ("fma", sys::ggml_cpu_has_fma),
        ("f16c", sys::ggml_cpu_has_f16c),
        ("bmi2", sys::ggml_cpu_has_bmi2),
        ("avxvnni", sys::ggml_cpu_has_avx_vnni),
        ("avx512f", sys::ggml_cpu_has_avx512),
        ("avx512vnni", sys::ggml_cpu_has_avx512_vnni),
        ("avx512bf16", sys::ggml_cpu_has_avx512_bf16),
        ("neon", sys::ggml_cpu_has_neon),
        ("fp16", sys::ggml_cpu_has_fp16_va),
        ("dotprod", sys::ggml_cpu_has_dotprod),
        ("i8mm", sys::ggml_cpu_has_matmul_int8),
        ("sve", sys::ggml_cpu_has_sve),
    ];
    // SAFETY: each probe takes no arguments and returns a compile-time constant.
    probes.into_iter().filter(|(_, probe)| unsafe { probe() } != 0).map(|(name, _)| name).collect()
}

/// Whether llama.cpp was compiled with its kernels for Intel's matrix units.
pub fn has_amx() -> bool {
    // SAFETY: it returns a compile-time constant.
    unsafe { sys::ggml_cpu_has_amx_int8() != 0 }
}

/// Whether a device such as BLAS takes nodes from the CPU of its own accord.
pub(super) fn has_accelerator() -> bool {
    init();
    // SAFETY: it only looks through the list of devices.
    !unsafe { sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_ACCEL) }.is_null()
}

/// Descriptions of the GPUs that this build can use. It starts ggml, so check the CPU first.
pub fn gpus() -> Vec<String> {
    // SAFETY: devices and their strings live as long as the process.
    gpu_devices()
        .into_iter()
        .filter_map(|device| unsafe { owned(sys::ggml_backend_dev_description(device)) })
        .collect()
}

pub(super) fn gpu_devices() -> Vec<sys::ggml_backend_dev_t> {
    init();
    // SAFETY: indexes stay below the count.
    unsafe {
        (0..sys::ggml_backend_dev_count())
            .map(|index| sys::ggml_backend_dev_get(index))
            .filter(|&device| {
                matches!(
                    sys::ggml_backend_dev_type(device),
                    sys::GGML_BACKEND_DEVICE_TYPE_GPU | sys::GGML_BACKEND_DEVICE_TYPE_IGPU
                )
            })
            .collect()
    }
}

/// A tensor type's name, values a block and bytes a block, if this build knows the type.
pub fn tensor_type(id: u32) -> Option<(String, u64, u64)> {
    let id =
        sys::ggml_type::try_from(i64::from(id)).ok().filter(|&id| id < sys::GGML_TYPE_COUNT)?;
    // SAFETY: the id is within ggml's table of types, whose names are static or null.
    let (name, values, bytes) = unsafe {
        (owned(sys::ggml_type_name(id))?, sys::ggml_blck_size(id), sys::ggml_type_size(id))
    };
    // Retired types stay in the table with a block size of zero.
    (values > 0).then_some((name, values as u64, bytes as u64))
}
