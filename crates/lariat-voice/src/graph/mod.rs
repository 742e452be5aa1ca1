//! Runs an ONNX graph in short steps, so that a cancel can stop it between any two.
//!
//! rten has no cancel hook, but it runs any part of a graph from that part's inputs. A `plan` cuts
//! the graph into such parts. One operator can still take a fifth of a second, so a `convolution`
//! is run in `tiles` of time, a `recurrence` a few steps at once, and others by `channels`.
//! Random values are drawn here and not by rten, so that a seed sets them.

mod buffers;
mod channels;
mod convolution;
mod plan;
mod recurrence;
mod run;
mod tiles;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use lariat_core::{Error, Result};
use lariat_kernels::Level;
use rten::{Model, ModelOptions, NodeId, ThreadPool};
use rten_onnx::onnx::{DataType, GraphProto, ModelProto, TensorProto, ValueInfoProto};

use crate::damage::{damaged, guarded};
use convolution::Convolution;
pub use plan::Plan;
pub use run::{Values, Watch};

/// A tile stays in a core's cache while several operators pass over it.
const VALUES_A_TILE: usize = 1 << 16;
const NOISE: &str = "RandomNormalLike";

pub struct Graph {
    model: Model,
    nodes: Vec<Node>,
    pub inputs: Vec<NodeId>,
    pub output: NodeId,
    threads: Arc<ThreadPool>,
    kernels: Option<Level>,
    /// Tests turn it off, to compare with a run that has no tiles and the fewest steps.
    pub has_cancel_points: bool,
}

pub struct Node {
    pub operator: String,
    /// Without constants.
    pub inputs: Vec<NodeId>,
    pub outputs: Vec<NodeId>,
    /// The name of a convolution's weights, which outlasts the exporter's names for nodes.
    pub weights: Option<String>,
    /// Whether it works on each time by itself, with constants that are the same at every time.
    is_pointwise: bool,
    convolution: Option<Convolution>,
    /// The operands of an LSTM that is run in parts. It is empty for any other node.
    recurrence: Vec<NodeId>,
}

/// Reads a whole file.
pub fn parse(path: &Path) -> Result<ModelProto> {
    let unreadable = |error| Error::model(format!("{} cannot be read: {error}", path.display()));
    let file = File::open(path).map_err(unreadable)?;
    guarded(|| ModelProto::parse_file(file))
}

impl Graph {
    pub fn load(mut file: ModelProto, threads: usize, kernels: Option<Level>) -> Result<Self> {
        let graph = file.graph.as_mut().ok_or_else(|| damaged("it has no graph"))?;
        // Their convolutions could not be tiled, so a cancel would wait for each.
        let narrow = [DataType::FLOAT16, DataType::INT8, DataType::UINT8].map(Some);
        if graph.initializer.iter().any(|tensor| narrow.contains(&tensor.data_type)) {
            let advice = "use the one with 32-bit weights, which for Kokoro is onnx/model.onnx";
            return Err(Error::unsupported("a quantized ONNX model", advice));
        }
        let (input_count, listed) = (graph.input.len(), graph.node.clone());
        let varying = constants_along_time(graph);
        let mut convolutions = convolution::take_all(graph);
        graph.node.retain(|node| {
            let is_taken = node.output.first().is_some_and(|name| convolutions.contains_key(name));
            let is_ours = is_taken || node.op_type.as_deref() == Some(NOISE);
            // rten knows a value only if something makes it, or it is an input.
            let made = node.output.iter().filter(|_| is_ours).cloned();
            graph
                .input
                .extend(made.map(|name| ValueInfoProto { name: Some(name), ..Default::default() }));
            !is_ours
        });
        // Declared shapes are those of whole signals, and rten would hold tiles to them.
        graph.value_info.clear();
        let bytes = guarded(|| file.write_buf())?;
        drop(file);
        // Optimising would remove the values between which the graph is cut.
        let model =
            guarded(|| ModelOptions::with_all_ops().enable_optimization(false).load(bytes))?;

        let ids = |names: &[String]| {
            let given = names.iter().filter(|name| !name.is_empty());
            given.map(|name| model.node_id(name).map_err(damaged)).collect::<Result<Vec<_>>>()
        };
        let mut nodes = Vec::new();
        for node in listed {
            let recurrence = ids(&recurrence::operands(&node).unwrap_or_default())?;
            let operator = node.op_type.unwrap_or_default();
            let convolution = node.output.first().and_then(|name| convolutions.remove(name));
            let weights = node.input.get(1).filter(|_| operator == "Conv").cloned();
            let is_pointwise = plan::POINTWISE.contains(&operator.as_str())
                && !node.input.iter().any(|name| varying.get(name) == Some(&true));
            let mut inputs = node.input;
            inputs.retain(|name| !varying.contains_key(name));
            if operator != "Constant" {
                let (inputs, outputs) = (ids(&inputs)?, ids(&node.output)?);
                nodes.push(Node {
                    operator,
                    inputs,
                    outputs,
                    weights,
                    is_pointwise,
                    convolution,
                    recurrence,
                });
            }
        }
        let inputs = model.input_ids().iter().take(input_count).copied().collect();
        let output = *model.output_ids().first().ok_or_else(|| damaged("it has no output"))?;
        let threads = Arc::new(ThreadPool::with_num_threads(threads));
        Ok(Self { model, nodes, inputs, output, threads, kernels, has_cancel_points: true })
    }

    /// The only node that fits.
    pub fn find(&self, what: &str, fits: impl Fn(&Node) -> bool) -> Result<&Node> {
        let mut found = self.nodes.iter().filter(|node| fits(node));
        let only = found.next().filter(|node| !node.inputs.is_empty() && !node.outputs.is_empty());
        only.filter(|_| found.next().is_none())
            .ok_or_else(|| damaged(format!("its {what} was not found")))
    }
}

/// For each constant, whether it has several values on its last axis.
fn constants_along_time(graph: &GraphProto) -> HashMap<String, bool> {
    let stored = graph.initializer.iter().map(|tensor| (tensor.name.as_ref(), Some(tensor)));
    let nodes = graph.node.iter().filter(|node| node.op_type.as_deref() == Some("Constant"));
    let inline = nodes.map(|node| {
        (node.output.first(), node.attribute.first().and_then(|value| value.t.as_ref()))
    });
    let entry = |(name, tensor): (Option<&String>, Option<&TensorProto>)| {
        Some((
            name?.clone(),
            tensor.is_none_or(|tensor| tensor.dims.last().is_some_and(|&size| size != 1)),
        ))
    };
    stored.chain(inline).filter_map(entry).collect()
}
