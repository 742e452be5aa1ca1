//! Makes mtmd's graphs interruptible where our kernels do not, through the scheduler's `cb_eval`.
//!
//! The scheduler asks about nodes until one is wanted, computes up to it, and then calls again,
//! when `false` stops the graph. So cancel points have to be asked for ahead of any cancel.

use std::cell::Cell;
use std::ffi::{CStr, c_void};

use lariat_core::{CancelToken, Result};
use llama_cpp_sys_4 as sys;

/// Multiply-adds between cancel points: a few milliseconds on a CPU. Each cancel point makes the
/// compute threads meet, so one for every node would be slower.
const WORK_PER_CANCEL_POINT: i64 = 100_000_000;
/// What one element of any other operation costs, in multiply-adds of a matrix product.
const ELEMENT_COST: i64 = 32;

thread_local! {
    static SKIPPED: Cell<bool> = const { Cell::new(false) };
}

/// Makes this thread's graphs run in one piece, to measure what cancel points cost.
pub fn skip_cancel_points(skip: bool) {
    SKIPPED.set(skip);
}

/// The cancel flag and the callbacks of one native call.
pub struct Watch<'a> {
    pub cancel: &'a CancelToken,
    /// Called at each cancel point.
    pub alive: &'a (dyn Fn() + Sync),
    /// Told each node's name before it is computed. Returns whether stopping there is safe.
    pub on_node: &'a dyn Fn(&CStr) -> bool,
}

/// The callback's state. Its address is given to mtmd, so it stays in one box.
pub(super) struct CancelPoints {
    /// Null outside `watching`.
    watch: Cell<*const Watch<'static>>,
    work: Cell<i64>,
    on_gpu: bool,
    /// If not, it only tells the watch about nodes.
    are_needed: bool,
}

impl CancelPoints {
    pub fn new(on_gpu: bool, are_needed: bool) -> Self {
        Self { watch: Cell::new(std::ptr::null()), work: Cell::new(0), on_gpu, are_needed }
    }

    /// Runs a native call that may compute graphs.
    ///
    /// A stopped graph reports success and leaves garbage, so no result gets past a cancel.
    pub fn watching<T>(&self, watch: &Watch, call: impl FnOnce() -> T) -> Result<T> {
        self.work.set(0);
        if !SKIPPED.get() {
            self.watch.set(std::ptr::from_ref(watch).cast());
        }
        let result = call();
        self.watch.set(std::ptr::null());
        watch.cancel.check().map(|()| result)
    }

    fn wants(&self, node: &sys::ggml_tensor, cost: i64, watch: &Watch) -> bool {
        // A graph holds every branch, and only one is computed.
        if node.flags & sys::GGML_TENSOR_FLAG_COMPUTE as i32 == 0 {
            return false;
        }
        // SAFETY: ggml keeps a node's name NUL-terminated.
        let is_safe = (watch.on_node)(unsafe { CStr::from_ptr(node.name.as_ptr()) });
        self.work.set(self.work.get().saturating_add(cost));
        let is_due = self.work.get() >= WORK_PER_CANCEL_POINT || watch.cancel.is_cancelled();
        let wanted = self.are_needed && is_due && is_safe && !self.may_fuse_with_next(node.op);
        if wanted {
            self.work.set(0);
        }
        wanted
    }

    /// Splitting a fused pair would change the rounding, and so the output.
    fn may_fuse_with_next(&self, op: sys::ggml_op) -> bool {
        if self.on_gpu {
            !matches!(
                op,
                sys::GGML_OP_FLASH_ATTN_EXT | sys::GGML_OP_SOFT_MAX | sys::GGML_OP_COL2IM_1D
            )
        } else {
            op == sys::GGML_OP_RMS_NORM
        }
    }
}

/// # Safety
/// The node's sources are live, as they are for as long as its graph is.
unsafe fn cost(node: &sys::ggml_tensor) -> i64 {
    let elements: i64 = node.ne.iter().product();
    // SAFETY: the caller's promise. Both operations below have these sources.
    let length_of = |source: usize, axis: usize| unsafe { (*node.src[source]).ne[axis] };
    elements.saturating_mul(match node.op {
        sys::GGML_OP_MUL_MAT => length_of(0, 0),
        sys::GGML_OP_FLASH_ATTN_EXT => 2 * length_of(1, 1),
        sys::GGML_OP_NONE
        | sys::GGML_OP_VIEW
        | sys::GGML_OP_RESHAPE
        | sys::GGML_OP_PERMUTE
        | sys::GGML_OP_TRANSPOSE => 0,
        _ => ELEMENT_COST,
    })
}

pub(super) unsafe extern "C" fn on_eval(
    node: *mut sys::ggml_tensor,
    asking: bool,
    data: *mut c_void,
) -> bool {
    // SAFETY: `data` is the projector's `CancelPoints`, which outlives it. The scheduler calls on
    // the thread that is inside `watching`, so a watch that is set is live, and so is the node.
    unsafe {
        let cancel_points = &*data.cast::<CancelPoints>();
        match cancel_points.watch.get().as_ref() {
            None => !asking,
            Some(watch) if asking => cancel_points.wants(&*node, cost(&*node), watch),
            Some(watch) => {
                (watch.alive)();
                !watch.cancel.is_cancelled()
            }
        }
    }
}
