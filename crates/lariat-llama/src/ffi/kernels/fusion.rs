//! Finds runs of nodes that one kernel computes: a vocoder's convolutions and its activation.

use std::cell::OnceCell;
use std::collections::HashMap;

use lariat_kernels::{self as kernels, Format, Function};
use llama_cpp_sys_4 as sys;

use super::jobs::{Planner, Rewrite};
use super::node::Node;

pub struct Fuser<'a> {
    planner: Planner,
    graph: &'a [Node],
    /// Counted only once a run is found, which a text model never has.
    readers: OnceCell<HashMap<Node, usize>>,
}

impl<'a> Fuser<'a> {
    pub fn new(planner: Planner, graph: &'a [Node]) -> Self {
        Self { planner, graph, readers: OnceCell::new() }
    }

    /// A rewrite for each node of the run at the start of `nodes`, if there is one.
    pub fn fuse(&self, nodes: &[Node]) -> Option<Vec<Rewrite>> {
        match nodes.first()?.op() {
            sys::GGML_OP_IM2COL => self.convolution(*nodes.first_chunk()?),
            sys::GGML_OP_MUL => self.snake(*nodes.first_chunk()?),
            _ => None,
        }
    }

    fn has_one_reader(&self, node: Node) -> bool {
        let readers = self.readers.get_or_init(|| {
            let mut readers = HashMap::new();
            for source in self.graph.iter().flat_map(|node| node.sources()) {
                *readers.entry(source).or_default() += 1;
            }
            readers
        });
        readers.get(&node) == Some(&1) && !node.is_result()
    }

    /// The signal's memory may be reused for the product's result, so it is first copied to where
    /// the windows would be. That rounds it to F16, as ggml does.
    fn convolution(&self, [windows, product]: [Node; 2]) -> Option<Vec<Rewrite>> {
        let (matrix, filters, signal) =
            (product.source(0)?, product.source(1)?, windows.source(1)?);
        let [time, channels, 1, 1] = signal.shape() else { return None };
        let [stride, padding, dilation, is_2d] = [0, 2, 4, 6].map(|index| windows.param(index));
        let is_plain = (stride, padding, is_2d) == (1, 0, 0)
            && (product.op(), product.param(1))
                == (sys::GGML_OP_MUL_MAT, sys::GGML_HINT_NONE as i32)
            && (matrix.op(), matrix.source(0)?, matrix.shape())
                == (sys::GGML_OP_RESHAPE, windows, windows.shape())
            && [windows, matrix].into_iter().all(|node| self.has_one_reader(node));
        if !is_plain {
            return None;
        }
        let Planner { level, threads, .. } = self.planner;
        let room = windows.output_start(Format::F16, 2 * time * channels)?;
        let copy = kernels::map(level, signal.tensor()?, Function::ToF16, room)?;
        let copied = windows.tensor_as(signal.shape(), [2, 2 * time, 0, 0])?;
        let (dilation, output) = (usize::try_from(dilation).ok()?, product.output(Format::F32)?);
        let convolve =
            kernels::convolution(level, copied, filters.tensor()?, dilation, output, threads)?;
        Some(vec![
            Rewrite { node: windows, job: Some(copy) },
            Rewrite { node: product, job: Some(convolve) },
        ])
    }

    /// `x + sin(x * alpha)^2 * beta`
    fn snake(&self, run: [Node; 5]) -> Option<Vec<Rewrite>> {
        use sys::{GGML_OP_ADD, GGML_OP_MUL, GGML_OP_SIN, GGML_OP_SQR};
        let [angle, sine, square, scaled, sum] = run;
        if run.map(Node::op) != [GGML_OP_MUL, GGML_OP_SIN, GGML_OP_SQR, GGML_OP_MUL, GGML_OP_ADD] {
            return None;
        }
        let (x, alpha, beta) = (angle.source(0)?, angle.source(1)?, scaled.source(1)?);
        let inputs =
            [sine.source(0)?, square.source(0)?, scaled.source(0)?, sum.source(1)?, sum.source(0)?];
        // The factors are read later than ggml planned, when a computed one could be overwritten.
        let is_plain = inputs == [angle, sine, square, scaled, x]
            && run[..4].iter().all(|&node| self.has_one_reader(node) && !node.is_view())
            && ![alpha, beta].iter().any(|factor| factor.overlaps(&sum.addresses()));
        let function = is_plain.then_some(Function::Snake(alpha.tensor()?, beta.tensor()?))?;
        let job =
            kernels::map(self.planner.level, x.tensor()?, function, sum.output(Format::F32)?)?;
        let skipped = run[..4].iter().map(|&node| Rewrite { node, job: None });
        Some(skipped.chain([Rewrite { node: sum, job: Some(job) }]).collect())
    }
}
