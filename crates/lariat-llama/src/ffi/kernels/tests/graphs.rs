//! Small graphs that ggml builds, quantizes and allocates, with its own results as the oracle.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};

use lariat_kernels::Level;
use llama_cpp_sys_4::*;

use crate::ffi::kernels::{Node, Planner, Rewriter};

type Tensor = *mut ggml_tensor;

/// A test leaks its few graphs.
struct Graph {
    context: *mut ggml_context,
    rng: fastrand::Rng,
    inputs: Vec<(Tensor, Vec<u8>)>,
}

struct Built {
    backend: ggml_backend_t,
    graph: *mut ggml_cgraph,
    inputs: Vec<(Tensor, Vec<u8>)>,
    result: Tensor,
}

impl Graph {
    fn input(&mut self, kind: ggml_type, [a, b, c]: [i64; 3], bytes: &[u8]) -> Tensor {
        // SAFETY: the context is live, and has room.
        let tensor = unsafe { ggml_new_tensor_3d(self.context, kind, a, b, c) };
        // SAFETY: the tensor is live.
        unsafe { ggml_set_input(tensor) };
        self.inputs.push((tensor, bytes.into()));
        tensor
    }

    fn values(
        &mut self,
        kind: ggml_type,
        shape: [i64; 3],
        value: impl FnMut(i64) -> f32,
    ) -> Tensor {
        let values: Vec<_> = (0..shape.iter().product()).map(value).collect();
        let mut bytes = vec![0_u8; 4 * values.len()];
        // SAFETY: no type takes more room than floats.
        let size = unsafe {
            let (from, to) = (values.as_ptr(), bytes.as_mut_ptr().cast());
            ggml_quantize_chunk(kind, from, to, 0, shape[1] * shape[2], shape[0], null())
        };
        self.input(kind, shape, &bytes[..size])
    }

    fn noise(&mut self, kind: ggml_type, shape: [i64; 3]) -> Tensor {
        let mut rng = self.rng.fork();
        self.values(kind, shape, |_| 2.0 * rng.f32() - 0.9)
    }
}

impl Built {
    /// Memory is reused as in a model's graph.
    fn new(make: impl FnOnce(&mut Graph, *mut ggml_context) -> Tensor) -> Self {
        crate::ffi::system::init();
        let params = ggml_init_params { mem_size: 1 << 20, mem_buffer: null_mut(), no_alloc: true };
        // SAFETY: these are the calls by which ggml's own examples make a graph.
        unsafe {
            let context = ggml_init(params);
            let mut parts = Graph { context, rng: fastrand::Rng::with_seed(1), inputs: Vec::new() };
            let (result, graph) = (make(&mut parts, context), ggml_new_graph(context));
            ggml_set_output(result);
            ggml_build_forward_expand(graph, result);
            assert!(ggml_gallocr_alloc_graph(
                ggml_gallocr_new(ggml_backend_cpu_buffer_type()),
                graph
            ));
            let backend = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, null());
            ggml_backend_cpu_set_n_threads(backend, 2);
            Self { backend, graph, inputs: parts.inputs, result }
        }
    }

    fn compute(
        &self,
        level: Option<Level>,
        should_abort: &(dyn Fn() -> bool + Sync),
    ) -> Option<Vec<f32>> {
        let mut rewriter = level.map(|level| Rewriter::new(level, 2, true));
        // SAFETY: the graph is allocated, and its result is floats that lie side by side.
        unsafe {
            for (tensor, bytes) in &self.inputs {
                ggml_backend_tensor_set(*tensor, bytes.as_ptr().cast(), 0, bytes.len());
            }
            let compute = || ggml_backend_graph_compute(self.backend, self.graph);
            let status = Rewriter::during(rewriter.as_mut(), should_abort, compute);
            let (data, count) = ((*self.result).data.cast(), ggml_nelements(self.result) as usize);
            (status == GGML_STATUS_SUCCESS)
                .then(|| std::slice::from_raw_parts(data, count).to_vec())
        }
    }

    /// We take `taken` nodes, and our result is within `error` of ggml's, as a share of its length.
    #[track_caller]
    fn check(&self, taken: usize, error: f32) {
        let stock = self.compute(None, &|| false).unwrap();
        // SAFETY: the graph is live, and the jobs are only counted.
        let nodes: Vec<_> = unsafe {
            (0..ggml_graph_n_nodes(self.graph))
                .map(|at| Node::new(ggml_graph_node(self.graph, at)))
                .collect()
        };
        assert!(!Level::available().is_empty(), "this test needs a CPU with AVX2");
        for level in Level::available() {
            assert_eq!(
                Planner { level, threads: 2, may_fuse: true }.plan(&nodes).len(),
                taken,
                "{level}"
            );
            let ours = self.compute(Some(level), &|| false).unwrap();
            let gap: f32 = ours.iter().zip(&stock).map(|(a, b)| (a - b).powi(2)).sum();
            let gap = (gap / stock.iter().map(|value| value * value).sum::<f32>()).sqrt();
            assert!(gap <= error, "{level} is off by {gap}");
        }
        assert!(self.compute(None, &|| false).unwrap() == stock, "the graph was not put back");
    }
}

/// Makes a graph from ggml's constructors.
macro_rules! graph {
    (|$parts:ident, $context:ident| $body:expr) => {
        // SAFETY: the context and its tensors are live, and ggml asserts that shapes fit.
        Built::new(|$parts, $context| unsafe { $body })
    };
}

const F32: ggml_type = GGML_TYPE_F32;
const F16: ggml_type = GGML_TYPE_F16;
/// Each type, with the error that comes of ggml's rounding of the input for it.
const TYPES: [(ggml_type, f32); 9] = [
    (F32, 1e-6),
    (F16, 5e-4),
    (GGML_TYPE_BF16, 3e-3),
    (GGML_TYPE_Q8_0, 6e-3),
    (GGML_TYPE_Q4_0, 6e-3),
    (GGML_TYPE_Q5_0, 6e-3),
    (GGML_TYPE_Q4_K, 8e-3),
    (GGML_TYPE_Q5_K, 8e-3),
    (GGML_TYPE_Q6_K, 8e-3),
];

#[test]
fn products_match_ggml_in_every_type_and_see_an_input_that_changes() {
    for (kind, error) in TYPES {
        let built = graph!(|parts, context| {
            let ([a, b, c], input) =
                ([(); 3].map(|()| parts.noise(kind, [512, 50, 1])), parts.noise(F32, [512, 37, 2]));
            let sum =
                ggml_add(context, ggml_mul_mat(context, a, input), ggml_mul_mat(context, b, input));
            ggml_add(
                context,
                sum,
                ggml_mul_mat(context, c, ggml_scale_inplace(context, input, -2.0)),
            )
        });
        built.check(3, error);
    }
}

#[test]
fn products_of_experts_match_ggml() {
    let choices = (0..200).flat_map(|index: i32| {
        if index == 7 { -1 } else { (index / 2 + index % 2) % 3 }.to_le_bytes()
    });
    let choices: Vec<_> = choices.collect();
    for ((kind, error), slots) in TYPES.into_iter().zip([1, 2].into_iter().cycle()) {
        let built = graph!(|parts, context| {
            let (experts, input) =
                (parts.noise(kind, [256, 40, 3]), parts.noise(F32, [256, slots, 100]));
            ggml_mul_mat_id(
                context,
                experts,
                input,
                parts.input(GGML_TYPE_I32, [2, 100, 1], &choices),
            )
        });
        built.check(1, error);
    }
}

#[test]
fn other_types_and_hinted_products_stay_with_ggml() {
    for (kind, hint) in [(GGML_TYPE_Q3_K, GGML_HINT_NONE), (F32, GGML_HINT_SRC0_IS_HADAMARD)] {
        let built = graph!(|parts, context| {
            let product = ggml_mul_mat(
                context,
                parts.noise(kind, [256, 256, 1]),
                parts.noise(F32, [256, 64, 1]),
            );
            ggml_mul_mat_set_hint(product, hint);
            product
        });
        built.check(0, 0.0);
    }
}

#[test]
fn attention_matches_ggml_with_each_of_its_options() {
    let kinds = [F16, F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0];
    for (case, (count, kind)) in
        [1, 70].into_iter().flat_map(|count| kinds.map(|kind| (count, kind))).enumerate()
    {
        let built = graph!(|parts, context| {
            let [keys, values] = [(); 2]
                .map(|()| ggml_permute(context, parts.noise(kind, [64, 2, 256]), 0, 2, 1, 3));
            let mask = parts.values(F16, [256, count, 1], |at| match 100 + at / 256 - at % 256 {
                ..0 => f32::NEG_INFINITY,
                distance => -distance as f32 * (case % 2) as f32,
            });
            let (max_bias, cap) = ([0.0, 8.0][case % 2], [0.0, 0.0, 1.5][case % 3]);
            let queries = parts.noise(F32, [64, count, 6]);
            let result =
                ggml_flash_attn_ext(context, queries, keys, values, mask, 0.4, max_bias, cap);
            if case % 4 > 0 {
                ggml_flash_attn_ext_add_sinks(
                    result,
                    parts.values(F32, [6, 1, 1], |head| head as f32),
                );
            }
            result
        });
        built.check(1, 1e-2);
    }
}

#[test]
fn the_kinds_of_gelu_match_ggml() {
    let built = graph!(|parts, context| {
        let [gate, up] = [(); 2].map(|()| parts.noise(F32, [100, 3, 1]));
        let exact = ggml_gelu_erf(context, ggml_scale(context, gate, 4.0));
        ggml_geglu_split(context, exact, ggml_gelu(context, up))
    });
    built.check(3, 1e-3);
}

#[test]
fn casts_match_ggml() {
    let built = graph!(|parts, context| {
        let by_head = ggml_permute(context, parts.noise(F32, [72, 4, 300]), 0, 2, 1, 3);
        ggml_cast(context, ggml_cast(context, by_head, F16), F32)
    });
    built.check(1, 0.0);
}

/// Snake, a convolution after its earlier samples, a bias, and a transposed convolution.
fn vocoder_block(reads_the_sine: bool) -> Built {
    graph!(|parts, context| {
        let (x, [alpha, beta]) =
            (parts.noise(F32, [2100, 32, 1]), [(); 2].map(|()| parts.noise(F32, [1, 32, 1])));
        // A model's weights are never written over.
        [alpha, beta].into_iter().for_each(|weights| ggml_set_output(weights));
        let sine = ggml_sin(context, ggml_mul(context, x, alpha));
        let snake = ggml_add(context, x, ggml_mul(context, ggml_sqr(context, sine), beta));
        let padded = ggml_concat(context, parts.noise(F32, [18, 32, 1]), snake, 0);
        let convolved = ggml_conv_1d(context, parts.noise(F16, [7, 32, 32]), padded, 1, 0, 3);
        let bias = if reads_the_sine { sine } else { parts.noise(F32, [1, 32, 1]) };
        let biased = ggml_add(context, convolved, bias);
        let by_time = ggml_cont(context, ggml_transpose(context, biased));
        ggml_col2im_1d(
            context,
            ggml_mul_mat(context, parts.noise(F16, [32, 60, 1]), by_time),
            3,
            10,
            0,
        )
    })
}

#[test]
fn a_vocoder_matches_ggml_and_a_node_with_another_reader_is_not_fused_away() {
    vocoder_block(false).check(13, 1e-3);
    vocoder_block(true).check(11, 1e-3);
}

#[test]
fn a_graph_aborts_inside_a_node_even_if_it_is_asked_only_once() {
    let built = graph!(|parts, context| {
        ggml_mul_mat(
            context,
            parts.noise(GGML_TYPE_Q4_0, [1024, 1024, 1]),
            parts.noise(F32, [1024, 256, 1]),
        )
    });
    // SAFETY: the backend is live. With one thread, every poll is counted.
    unsafe { ggml_backend_cpu_set_n_threads(built.backend, 1) };
    let (level, polls) = (Level::available().pop(), AtomicUsize::new(0));
    let compute = |abort_at| {
        polls.store(0, Ordering::Relaxed);
        built.compute(level, &|| polls.fetch_add(1, Ordering::Relaxed) == abort_at)
    };
    let (whole, all_polls) = (compute(usize::MAX).unwrap(), polls.load(Ordering::Relaxed));
    assert!(all_polls > 50);
    for abort_at in (0..all_polls).step_by(7) {
        assert!(compute(abort_at).is_none() && polls.load(Ordering::Relaxed) == abort_at + 1);
    }
    assert!(compute(usize::MAX).unwrap() == whole);
}
