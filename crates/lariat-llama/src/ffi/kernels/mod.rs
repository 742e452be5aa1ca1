//! Runs nodes of ggml's CPU graphs on `lariat-kernels`.
//!
//! While a graph is computed, each node that we take is turned into a custom node, which ggml calls
//! on all of its threads. Graphs are reused, so the nodes are then put back as they were.

mod fusion;
mod jobs;
mod node;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    mod graphs;
    mod real_text;
}

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use lariat_kernels::{Job, Level, Workspace};
use llama_cpp_sys_4 as sys;

use super::{cpu_backends, system};
use jobs::{Planner, Rewrite};
use node::Node;

type ShouldAbort<'a> = &'a (dyn Fn() -> bool + Sync);

/// `ggml_custom_op_params` in `ggml-impl.h`.
#[repr(C)]
struct CustomParams {
    function: unsafe extern "C" fn(*mut sys::ggml_tensor, c_int, c_int, *mut c_void),
    tasks: c_int,
    data: *mut c_void,
}
const ALL_THREADS: c_int = -1;

/// What a context needs to run its graphs, and its projector's, on our kernels.
pub(super) struct Rewriter {
    planner: Planner,
    workspace: Workspace,
}

/// One native call, in which any number of graphs are computed.
struct Call<'a> {
    planner: Planner,
    workspace: &'a mut Workspace,
    abort: &'a Abort<'a>,
}

/// A kernel that stops leaves garbage, so the graph must then abort too, whatever is answered later.
struct Abort<'a> {
    should_abort: ShouldAbort<'a>,
    has_aborted: AtomicBool,
}

/// What a custom node points to.
struct Custom<'a> {
    job: Job<'a>,
    workspace: &'a Workspace,
    abort: &'a Abort<'a>,
}

thread_local! {
    /// Null outside `Rewriter::during`. ggml computes a graph on the thread that asked for it.
    static CALL: Cell<*mut Call<'static>> = const { Cell::new(std::ptr::null_mut()) };
}

/// Whether this build of llama.cpp can run our kernels. It starts ggml, so check the CPU first.
pub fn can_rewrite_graphs() -> bool {
    system::init();
    cpu_backends::stock_compute().is_some()
}

impl Rewriter {
    /// `sees_whole_graphs` says that no other device computes a part of any graph.
    pub fn new(level: Level, threads: usize, sees_whole_graphs: bool) -> Self {
        Self {
            planner: Planner { level, threads, may_fuse: sees_whole_graphs },
            workspace: Workspace::default(),
        }
    }

    pub fn expect_threads(&mut self, threads: usize) {
        self.planner.threads = threads;
    }

    /// Runs a native call, whose CPU graphs fail as aborted once `should_abort` returns true.
    pub fn during<T>(
        this: Option<&mut Self>,
        should_abort: ShouldAbort,
        native: impl FnOnce() -> T,
    ) -> T {
        let Some(Self { planner, workspace }) = this else { return native() };
        let abort = Abort { should_abort, has_aborted: AtomicBool::new(false) };
        let mut call = Call { planner: *planner, workspace, abort: &abort };
        struct Reset(*mut Call<'static>);
        impl Drop for Reset {
            fn drop(&mut self) {
                CALL.set(self.0);
            }
        }
        let _reset = Reset(CALL.replace((&raw mut call).cast()));
        native()
    }
}

impl Abort<'_> {
    /// Only a graph's first thread asks the caller, as in ggml. The others follow it.
    fn poll(&self, thread: c_int) -> bool {
        if thread == 0 && !self.has_aborted.load(Ordering::Relaxed) && (self.should_abort)() {
            self.has_aborted.store(true, Ordering::Relaxed);
        }
        self.has_aborted.load(Ordering::Relaxed)
    }
}

/// Puts a graph's nodes and its backend back, even if ggml throws.
struct Restore {
    backend: sys::ggml_backend_t,
    nodes: Vec<(*mut sys::ggml_tensor, sys::ggml_op, [i32; 16])>,
}

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: this is dropped within `graph_compute`, once the graph's threads are done.
        unsafe {
            sys::ggml_backend_cpu_set_abort_callback(self.backend, None, std::ptr::null_mut());
            for &(node, op, params) in &self.nodes {
                ((*node).op, (*node).op_params) = (op, params);
            }
        }
    }
}

/// Stands in for the `graph_compute` of every CPU backend.
pub(super) unsafe extern "C-unwind" fn graph_compute(
    backend: sys::ggml_backend_t,
    graph: *mut sys::ggml_cgraph,
) -> sys::ggml_status {
    let Some(stock) = cpu_backends::stock_compute() else { return sys::GGML_STATUS_FAILED };
    // SAFETY: the arguments are ggml's own, so the nodes are live and allocated, and only this
    // thread uses them until `stock` runs. A call that is set is further up this thread's stack.
    // `customs` is not moved or dropped before `restore`, and the parameters' layout was checked.
    unsafe {
        let Some(Call { planner, workspace, abort }) = CALL.get().as_mut() else {
            return stock(backend, graph);
        };
        let nodes: Vec<_> = (0..sys::ggml_graph_n_nodes(graph))
            .map(|index| Node::new(sys::ggml_graph_node(graph, index)))
            .collect();
        let rewrites = planner.plan(&nodes);
        if !rewrites.iter().flat_map(|rewrite| &rewrite.job).all(|job| workspace.reserve(job)) {
            return sys::GGML_STATUS_ALLOC_FAILED;
        }
        let customs: Vec<_> = (rewrites.into_iter())
            .map(|Rewrite { node, job }| {
                (node.raw(), job.map(|job| Custom { job, workspace, abort }))
            })
            .collect();
        let mut restore = Restore { backend, nodes: Vec::with_capacity(customs.len()) };
        for (node, custom) in &customs {
            let tensor = &mut **node;
            restore.nodes.push((*node, tensor.op, tensor.op_params));
            tensor.op = if custom.is_some() { sys::GGML_OP_CUSTOM } else { sys::GGML_OP_NONE };
            if let Some(custom) = custom {
                let data = std::ptr::from_ref(custom).cast_mut().cast();
                let params = CustomParams { function: work, tasks: ALL_THREADS, data };
                tensor.op_params.as_mut_ptr().cast::<CustomParams>().write_unaligned(params);
            }
        }
        let data = std::ptr::from_ref::<Abort>(abort).cast_mut().cast();
        sys::ggml_backend_cpu_set_abort_callback(backend, Some(ask_abort), data);
        stock(backend, graph)
    }
}

unsafe extern "C" fn work(_: *mut sys::ggml_tensor, thread: c_int, _: c_int, data: *mut c_void) {
    // SAFETY: `graph_compute` passed a `Custom`, and is still running. ggml's threads meet between
    // nodes, so one job has the workspace at a time.
    unsafe {
        let Custom { job, workspace, abort } = &*data.cast::<Custom>();
        job.work(workspace, &|| abort.poll(thread));
    }
}

unsafe extern "C" fn ask_abort(data: *mut c_void) -> bool {
    // SAFETY: `graph_compute` passed an `Abort`, and is still running.
    unsafe { (*data.cast::<Abort>()).poll(0) }
}

/// Whether ggml lays out a custom node's parameters as [`CustomParams`] does.
pub(super) fn has_known_custom_nodes() -> bool {
    let (mem_size, mem_buffer) = (1 << 12, std::ptr::null_mut());
    let (data, none) = (std::ptr::without_provenance_mut(0x5EED), std::ptr::null_mut());
    // SAFETY: the context has room for one tensor, which is read as plain bytes before it is freed.
    unsafe {
        let context =
            sys::ggml_init(sys::ggml_init_params { mem_size, mem_buffer, no_alloc: true });
        let function: unsafe extern "C" fn(_, _, _, _) = work;
        let node = sys::ggml_custom_4d(
            context,
            sys::GGML_TYPE_F32,
            1,
            1,
            1,
            1,
            none,
            0,
            Some(function),
            ALL_THREADS,
            data,
        );
        let params = (*node).op_params.as_ptr().cast::<CustomParams>();
        let is_known = (&raw const (*params).function).cast::<usize>().read_unaligned()
            == function as usize
            && (&raw const (*params).tasks).read_unaligned() == ALL_THREADS
            && (&raw const (*params).data).read_unaligned() == data;
        sys::ggml_free(context);
        is_known
    }
}
