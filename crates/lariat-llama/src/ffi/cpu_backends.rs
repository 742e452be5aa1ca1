//! Gets hold of the CPU backends that mtmd makes, so that they can be given a thread pool.
//!
//! mtmd offers no way to do that, and without a pool every stretch between two cancel points starts
//! new threads, which costs milliseconds. So the CPU device's constructor is wrapped by one that
//! notes what it made.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use llama_cpp_sys_4 as sys;

type InitBackend =
    unsafe extern "C" fn(sys::ggml_backend_dev_t, *const c_char) -> sys::ggml_backend_t;

/// The start of `ggml_backend_device` in `ggml-backend-impl.h`. Check it when llama.cpp is updated.
#[repr(C)]
struct DeviceStart {
    getters: [*const c_void; 5],
    init_backend: InitBackend,
}

static ORIGINAL: OnceLock<InitBackend> = OnceLock::new();

thread_local! {
    static MADE: RefCell<Option<Vec<sys::ggml_backend_t>>> = const { RefCell::new(None) };
}

/// # Safety
/// ggml has been initialised, and no other thread is using it.
pub(super) unsafe fn install() {
    // SAFETY: the CPU device is a mutable static with this layout, in the exact version that is
    // pinned, and the caller rules out a race.
    unsafe {
        let device =
            sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU).cast::<DeviceStart>();
        if !device.is_null() && ORIGINAL.set((*device).init_backend).is_ok() {
            (*device).init_backend = init_and_note;
        }
    }
}

/// Runs a native call, and returns the CPU backends that it made on this thread.
pub(super) fn made_during<T>(call: impl FnOnce() -> T) -> (T, Vec<sys::ggml_backend_t>) {
    MADE.set(Some(Vec::new()));
    (call(), MADE.take().unwrap_or_default())
}

unsafe extern "C" fn init_and_note(
    device: sys::ggml_backend_dev_t,
    params: *const c_char,
) -> sys::ggml_backend_t {
    // SAFETY: these are the arguments that ggml meant for the original.
    let backend =
        ORIGINAL.get().map_or(std::ptr::null_mut(), |original| unsafe { original(device, params) });
    let _ = MADE.try_with(|made| made.borrow_mut().iter_mut().for_each(|made| made.push(backend)));
    backend
}
