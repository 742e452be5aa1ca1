//! A bidirectional LSTM, computed a few steps at a time.

use lariat_core::Result;
use rayon::prelude::*;
use rten::ops::{Direction, lstm};
use rten::{BufferPool, NodeId, Value};
use rten_onnx::onnx::NodeProto;
use rten_tensor::prelude::*;
use rten_tensor::{NdTensorView, Tensor};

use super::{Graph, Node, Values, Watch};
use crate::damage::{damaged, guarded};

const STEPS_AT_ONCE: usize = 48;

/// The names of its input, weights, recurrent weights, biases and two first states, if the node
/// is such an LSTM with no other setting.
pub fn operands(node: &NodeProto) -> Option<Vec<String>> {
    let is_plain = node.attribute.iter().all(|attribute| match attribute.name.as_deref() {
        Some("direction") => attribute.s.as_deref() == Some("bidirectional"),
        name => name == Some("hidden_size"),
    });
    let is_lstm = node.op_type.as_deref() == Some("LSTM") && node.attribute.len() == 2 && is_plain;
    let has_lengths = node.input.get(4).is_some_and(|name| !name.is_empty());
    let names: Vec<_> = node.input.iter().filter(|name| !name.is_empty()).cloned().collect();
    (is_lstm && !has_lengths && names.len() == 6).then_some(names)
}

impl Graph {
    /// Gives the node's first output, which has the state at each time.
    pub(super) fn recur(
        &self,
        node: &Node,
        values: &Values,
        watch: &Watch,
    ) -> Result<Vec<(NodeId, Value)>> {
        let misshapen = || damaged("the input of an LSTM does not fit it");
        let operand = |id: &NodeId| {
            let value = values
                .get(id)
                .cloned()
                .map_or_else(|| self.call(Vec::new(), &[*id]), |known| Ok(vec![known]))?
                .pop();
            value.and_then(Value::into_tensor::<f32>).ok_or_else(misshapen)
        };
        let operands = node.recurrence.iter().map(operand).collect::<Result<Vec<_>>>()?;
        let [input, weights, recurrent, biases, hidden, cell] = &operands[..] else {
            return Err(misshapen());
        };
        let one_way = |side: usize, direction: Direction| -> Result<Tensor<f32>> {
            let (length, batch, width) = (input.size(0), input.size(1), hidden.size(2));
            let mut states = [hidden, cell].map(|state| rows(state, Some(side)).to_tensor());
            let mut starts: Vec<_> = (0..length).step_by(STEPS_AT_ONCE).collect();
            if side == 1 {
                starts.reverse();
            }
            let mut output = Tensor::zeros(&[length, 1, batch, width]);
            for start in starts {
                watch.check()?;
                let times = start..length.min(start + STEPS_AT_ONCE);
                let (part, biases) = (
                    rows(input, None).slice_axis(0, times.clone()).to_tensor(),
                    biases.slice_axis(0, side..side + 1),
                );
                let (weights, recurrent, [hidden, cell]) =
                    (rows(weights, Some(side)), rows(recurrent, Some(side)), &states);
                let run = || {
                    lstm(
                        &BufferPool::new(),
                        direction,
                        part.view(),
                        weights,
                        recurrent,
                        Some(biases.nd_view()),
                        Some(hidden.view()),
                        Some(cell.view()),
                    )
                };
                let [made, hidden, cell] = guarded(run)?.try_into().map_err(|_| misshapen())?;
                output.slice_axis_mut(0, times).copy_from(&made);
                states = [hidden, cell].map(|state| state.nd_view().to_tensor());
            }
            Ok(output)
        };
        let ranks = operands.iter().map(|operand| operand.ndim());
        if !ranks.eq([3, 3, 3, 2, 3, 3]) || operands[1..].iter().any(|operand| operand.size(0) != 2)
        {
            return Err(misshapen());
        }
        let sides = [Direction::Forward, Direction::Reverse].into_par_iter().enumerate();
        let sides =
            sides.map(|(side, direction)| one_way(side, direction)).collect::<Result<Vec<_>>>()?;
        let joined = guarded(|| {
            rten::ops::concat(&BufferPool::new(), &[sides[0].view(), sides[1].view()], 1)
        })?;
        Ok(node.outputs.first().map(|&id| (id, joined.into())).into_iter().collect())
    }
}

/// A tensor of three axes, or one direction's part of it.
fn rows(tensor: &Tensor<f32>, side: Option<usize>) -> NdTensorView<'_, f32, 3> {
    side.map_or(tensor.view(), |side| tensor.slice_axis(0, side..side + 1)).nd_view()
}
