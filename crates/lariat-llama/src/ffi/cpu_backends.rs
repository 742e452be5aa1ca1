//! Wraps the constructor of ggml's CPU backends, and checks the private layouts that this needs.
//!
//! Each new backend is noted, so that those of mtmd can be given a thread pool, and gets its
//! `graph_compute` wrapped by the kernels' hook. If a layout is not as expected, nothing is changed:
//! mtmd then starts threads for each graph, and the stock kernels run.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use llama_cpp_sys_4 as sys;

use super::kernels;

// ggml's `new` can throw, and the exception must reach the C++ that catches it.
type InitBackend =
    unsafe extern "C-unwind" fn(sys::ggml_backend_dev_t, *const c_char) -> sys::ggml_backend_t;
pub(super) type GraphCompute =
    unsafe extern "C-unwind" fn(sys::ggml_backend_t, *mut sys::ggml_cgraph) -> sys::ggml_status;

/// The start of `ggml_backend_device` in `ggml-backend-impl.h`.
#[repr(C)]
struct Device {
    getters: [*const c_void; 5],
    init_backend: Option<InitBackend>,
    others: [*const c_void; 9],
    registry: sys::ggml_backend_reg_t,
}

/// The start of `ggml_backend`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Backend {
    guid: sys::ggml_guid_t,
    before: [usize; 12],
    graph_compute: Option<GraphCompute>,
    after: [usize; 3],
    device: sys::ggml_backend_dev_t,
}

struct Originals {
    init_backend: InitBackend,
    graph_compute: GraphCompute,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();

thread_local! {
    static MADE: RefCell<Option<Vec<sys::ggml_backend_t>>> = const { RefCell::new(None) };
}

impl Backend {
    /// Its `graph_compute`, if its ends are the public values and it has the CPU's set of methods.
    fn checked(
        &self,
        guid: sys::ggml_guid_t,
        device: sys::ggml_backend_dev_t,
    ) -> Option<GraphCompute> {
        let present = self.before.iter().enumerate().filter(|(_, method)| **method != 0);
        let has_methods =
            present.map(|(index, _)| index).eq([0, 1, 8, 9, 11]) && self.after == [0; 3];
        self.graph_compute.filter(|_| has_methods && (self.guid, self.device) == (guid, device))
    }
}

/// # Safety
/// ggml has been initialised, and no other thread is using it.
pub(super) unsafe fn install() {
    // SAFETY: the CPU device is a mutable static, and the caller rules out a race. Both structs are
    // at least this large in the pinned version, and no field is used before its layout is checked.
    unsafe {
        let raw = sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU);
        let Some(device) = raw.cast::<Device>().as_ref() else { return };
        let is_known = device.registry == sys::ggml_backend_dev_backend_reg(raw);
        let Some(init_backend) = device.init_backend.filter(|_| is_known) else { return };
        let probe = sys::ggml_backend_dev_init(raw, std::ptr::null());
        let graph_compute = probe.cast::<Backend>().as_ref().copied().and_then(|backend| {
            backend.checked(sys::ggml_backend_guid(probe), sys::ggml_backend_get_device(probe))
        });
        sys::ggml_backend_free(probe);
        let Some(graph_compute) = graph_compute.filter(|_| kernels::has_known_custom_nodes())
        else {
            return;
        };
        if ORIGINALS.set(Originals { init_backend, graph_compute }).is_ok() {
            (*raw.cast::<Device>()).init_backend = Some(init_and_note);
        }
    }
}

/// ggml's own `graph_compute`, if backends are wrapped.
pub(super) fn stock_compute() -> Option<GraphCompute> {
    ORIGINALS.get().map(|originals| originals.graph_compute)
}

/// Runs a native call, and returns the CPU backends that it made on this thread.
pub(super) fn made_during<T>(call: impl FnOnce() -> T) -> (T, Vec<sys::ggml_backend_t>) {
    MADE.set(Some(Vec::new()));
    (call(), MADE.take().unwrap_or_default())
}

unsafe extern "C-unwind" fn init_and_note(
    device: sys::ggml_backend_dev_t,
    params: *const c_char,
) -> sys::ggml_backend_t {
    let Some(originals) = ORIGINALS.get() else { return std::ptr::null_mut() };
    // SAFETY: these are the arguments that ggml meant for the original. Nothing else has the new
    // backend yet, and `install` checked its layout.
    unsafe {
        let backend = (originals.init_backend)(device, params);
        if let Some(made) = backend.cast::<Backend>().as_mut() {
            made.graph_compute = Some(kernels::graph_compute);
            let _ = MADE
                .try_with(|made| made.borrow_mut().iter_mut().for_each(|made| made.push(backend)));
        }
        backend
    }
}

#[test]
fn the_pinned_layouts_are_known_and_a_shifted_one_is_not() {
    super::system::init();
    assert!(stock_compute().is_some());
    // SAFETY: the backend is copied before it is freed.
    let known = unsafe {
        let raw =
            sys::ggml_backend_init_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU, std::ptr::null());
        let known = *raw.cast::<Backend>();
        sys::ggml_backend_free(raw);
        known
    };
    assert!(known.checked(known.guid, known.device).is_some());
    assert!(known.checked(known.guid, std::ptr::null_mut()).is_none());
    let mut shifted = known;
    shifted.before.rotate_right(1);
    assert!(shifted.checked(known.guid, known.device).is_none());
}
