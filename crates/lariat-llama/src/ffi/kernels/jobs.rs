//! Chooses the nodes that we compute, and makes a job of each. All others stay with ggml.

use std::ops::Range;

use lariat_kernels::{self as kernels, Attention, Format, Function, Job, Level, Precision};
use llama_cpp_sys_4 as sys;

use super::fusion::Fuser;
use super::node::Node;

/// Below this many values, ggml's own loops for adding and copying are as fast, and end soon enough.
const MANY_VALUES: usize = 1 << 16;
/// With fewer rows, most lanes of a panel would be empty.
const FEWEST_ROWS: usize = 16;

#[derive(Clone, Copy)]
pub struct Planner {
    pub level: Level,
    pub threads: usize,
    /// Only in a whole graph can we see that a node has no other reader.
    pub may_fuse: bool,
}

pub struct Rewrite {
    pub node: Node,
    /// `None` skips the node, since a later one does its work.
    pub job: Option<Job<'static>>,
}

impl Planner {
    pub fn plan(self, graph: &[Node]) -> Vec<Rewrite> {
        let computed: Vec<_> = graph.iter().copied().filter(|node| node.is_computed()).collect();
        let (fuser, mut rewrites) =
            (Fuser::new(self, graph), Vec::<Rewrite>::with_capacity(computed.len() / 2));
        // The last rewrite to use the workspace, and its input, for as long as that is unchanged.
        let mut prepared: Option<(usize, Range<usize>)> = None;
        let mut rest = &computed[..];
        while let Some(&node) = rest.first() {
            if let Some(fused) = self.may_fuse.then(|| fuser.fuse(rest)).flatten() {
                (rest, prepared) = (&rest[fused.len()..], None);
                rewrites.extend(fused);
                continue;
            }
            if let Some(mut job) = self.job(node) {
                if let Some(earlier) =
                    prepared.as_ref().and_then(|(index, _)| rewrites[*index].job.as_ref())
                {
                    job.follow(earlier);
                }
                if job.uses_workspace() {
                    prepared = node.source(1).map(|input| (rewrites.len(), input.addresses()));
                }
                rewrites.push(Rewrite { node, job: Some(job) });
            }
            (rest, prepared) = (&rest[1..], prepared.filter(|(_, input)| !node.overlaps(input)));
        }
        rewrites
    }

    fn job(self, node: Node) -> Option<Job<'static>> {
        let Self { level, .. } = self;
        let (source, floats) = (|index| node.source(index)?.tensor(), || node.output(Format::F32));
        let map = |function| kernels::map(level, source(0)?, function, floats()?);
        let is_large = || node.values() >= MANY_VALUES;
        // ggml is slow to repeat one value along a row.
        let is_slow =
            || is_large() && node.source(1).is_some_and(|operand| operand.shape()[0] == 1);
        match node.op() {
            sys::GGML_OP_MUL_MAT | sys::GGML_OP_MUL_MAT_ID => self.product(node),
            sys::GGML_OP_FLASH_ATTN_EXT => self.attention(node),
            sys::GGML_OP_ADD if is_large() => map(Function::Add(source(1)?)),
            sys::GGML_OP_MUL if is_slow() => map(Function::Multiply(source(1)?)),
            sys::GGML_OP_UNARY => match node.param(0) as sys::ggml_unary_op {
                sys::GGML_UNARY_OP_GELU => map(Function::Gelu),
                sys::GGML_UNARY_OP_GELU_ERF => map(Function::ExactGelu),
                _ => None,
            },
            // With one source, it would hold both halves.
            sys::GGML_OP_GLU if node.param(0) as sys::ggml_glu_op == sys::GGML_GLU_OP_GEGLU => {
                map(Function::GatedGelu(source(1)?))
            }
            sys::GGML_OP_CONT if is_large() => map(Function::Copy).or_else(|| self.transpose(node)),
            sys::GGML_OP_CPY if is_large() && node.source(0)?.format()? == Format::F32 => {
                kernels::map(level, source(0)?, Function::ToF16, node.output(Format::F16)?)
            }
            sys::GGML_OP_CONCAT if is_large() && node.param(0) == 0 => kernels::concatenate(
                level,
                source(0)?,
                source(1)?,
                node.output(node.source(0)?.format()?)?,
            ),
            sys::GGML_OP_COL2IM_1D if node.param(2) == 0 => {
                let (stride, channels) = (node.param(0) as usize, node.param(1) as usize);
                kernels::overlap_add(level, source(0)?, channels, stride, floats()?)
            }
            _ => None,
        }
    }

    fn product(self, node: Node) -> Option<Job<'static>> {
        let (weights, input, choices) = (node.source(0)?, node.source(1)?, node.source(2));
        let columns = choices.map_or(input.shape()[1], |choices| {
            choices.values().div_ceil(weights.shape()[2].max(1))
        });
        let is_hinted = node.param(1) != sys::GGML_HINT_NONE as i32;
        if is_hinted
            || weights.shape()[1] < FEWEST_ROWS
            || columns < self.level.fewest_columns(weights.format()?)
        {
            return None;
        }
        let (weights, input, output) =
            (weights.tensor()?, input.tensor()?, node.output(Format::F32)?);
        match choices {
            None => {
                kernels::product(self.level, weights, input, Precision::Full, output, self.threads)
            }
            Some(choices) => kernels::expert_product(
                self.level,
                weights,
                input,
                choices.tensor()?,
                output,
                self.threads,
            ),
        }
    }

    fn attention(self, node: Node) -> Option<Job<'static>> {
        let optional =
            |index| node.source(index).map_or(Some(None), |source| source.tensor().map(Some));
        let inputs = Attention {
            queries: optional(0)??,
            keys: optional(1)??,
            values: optional(2)??,
            mask: optional(3)?,
            sinks: optional(4)?,
            scale: node.float_param(0),
            max_bias: node.float_param(1),
            soft_cap: node.float_param(2),
        };
        // Only a mask that is an input of the graph has its values yet.
        let has_mask = node.source(3).is_some_and(|mask| mask.op() == sys::GGML_OP_NONE);
        let one_at_a_time = inputs.has_few_queries() || has_mask && inputs.has_separate_sequences();
        kernels::attention(self.level, inputs, one_at_a_time, node.output(Format::F32)?)
    }

    /// A copy of a matrix whose axes are swapped.
    fn transpose(self, node: Node) -> Option<Job<'static>> {
        let source = node.source(0)?;
        let ([width, height, 1, 1], [across, down, ..]) = (source.shape(), source.strides()) else {
            return None;
        };
        let stored = source.tensor_as([height, width, 1, 1], [down, across, 0, 0])?;
        kernels::transpose(self.level, stored, node.output(source.format()?)?)
    }
}
