//! Runs a convolution, and the pointwise operators before it, on a stretch of time at a time.

use std::ops::Range;

use lariat_core::Result;
use rayon::prelude::*;
use rten::{NodeId, Value};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensorView, Tensor, TensorView};

use super::buffers::Buffers;
use super::convolution::Convolution;
use super::plan::Step;
use super::{Graph, Node, VALUES_A_TILE, Values, Watch};
use crate::damage::damaged;

/// Tiles are multiples of this, which is a whole number of the kernels' blocks.
const TILE_UNIT: usize = 96;

/// Where one tile's results go: its part of each row of each value.
type Destinations<'a> = Vec<Vec<&'a mut [f32]>>;

impl Graph {
    pub(super) fn convolve(
        &self,
        step: &Step,
        node: &Node,
        values: &Values,
        buffers: &mut Buffers,
        watch: &Watch,
    ) -> Result<Vec<(NodeId, Value)>> {
        let (Some(convolution), &[signal], &[result]) =
            (&node.convolution, &node.inputs[..], &node.outputs[..])
        else {
            return Err(misshapen());
        };
        let floats = |id: &NodeId| Some((*id, values.get(id)?.as_tensor_view::<f32>()?));
        let inputs =
            step.inputs.iter().map(floats).collect::<Option<Vec<_>>>().ok_or_else(misshapen)?;
        let length = inputs.iter().map(|(_, input)| times(input)).max().unwrap_or(0);
        if inputs.iter().any(|(_, input)| ![1, length].contains(&times(input))) {
            return Err(misshapen());
        }
        let asked: Vec<_> = [signal]
            .into_iter()
            .chain(step.outputs.iter().copied().filter(|&id| id != signal))
            .collect();
        // The pointwise operators' results for some times. The first is the convolution's signal.
        let lead_up = |part: Range<usize>| -> Result<Vec<Tensor<f32>>> {
            let cut = |(id, input): &(NodeId, TensorView<f32>)| {
                let is_long = length > 1 && times(input) == length;
                (
                    *id,
                    if is_long {
                        input.slice_axis(input.ndim() - 1, part.clone()).to_tensor()
                    } else {
                        input.to_tensor()
                    }
                    .into(),
                )
            };
            let made = self.call(inputs.iter().map(cut).collect(), &asked)?.into_iter();
            made.map(|value| value.into_tensor().ok_or_else(misshapen)).collect()
        };

        let Convolution { padding, stride, crop, .. } = *convolution;
        let windows = (length + padding[0] + padding[1]).saturating_sub(convolution.span());
        let count = (windows * stride)
            .checked_sub(crop[0] + crop[1])
            .filter(|&count| count > 0 && length > 0);
        let count = count.ok_or_else(misshapen)?;
        let width = convolution.channels.max(convolution.outputs() * stride);
        let size = (VALUES_A_TILE / width).max(1).next_multiple_of(TILE_UNIT);
        let size = if self.has_cancel_points { size } else { windows.max(1) };
        let tiles: Vec<_> =
            (0..windows).step_by(size).map(|start| start..windows.min(start + size)).collect();

        // Some of the operators' results are needed later too. A short trial shows their shapes.
        let trial = if step.outputs.is_empty() { Vec::new() } else { lead_up(0..length.min(2))? };
        let kept = trial
            .into_iter()
            .zip(&asked)
            .enumerate()
            .filter(|(_, (_, id))| step.outputs.contains(id));
        let (mut long, mut made) = (Vec::new(), Vec::new());
        for (place, (sample, &id)) in kept {
            match sample.shape().split_last() {
                Some((2, rows)) => {
                    long.push((place, id, buffers.take(&[rows, &[length]].concat())))
                }
                _ => made.push((id, sample.into())),
            }
        }
        let mut output = buffers.take(&[1, convolution.outputs(), count]);
        let output_start =
            |tile: &Range<usize>| (tile.start * stride).saturating_sub(crop[0]).min(count);
        // A tile keeps the times from the first that it reads to the first that the next one does.
        let input_start = |tile: &Range<usize>| convolution.reads(tile, length).start;
        let mut destinations: Vec<Destinations> = tiles.iter().map(|_| Vec::new()).collect();
        share(&mut output, tiles.iter().map(output_start), &mut destinations);
        let places: Vec<_> = long.iter().map(|(place, ..)| *place).collect();
        long.iter_mut()
            .for_each(|(.., value)| share(value, tiles.iter().map(input_start), &mut destinations));

        tiles.par_iter().zip(destinations).try_for_each(|(tile, mut destinations)| {
            watch.check()?;
            let part = convolution.reads(tile, length);
            let led_up = lead_up(part.clone())?;
            let rows = Some(&led_up[0])
                .filter(|signal| signal.shape() == [1, convolution.channels, part.len()]);
            let rows: NdTensorView<f32, 2> = rows.ok_or_else(misshapen)?.slice(0).nd_view();
            let results = convolution.apply(rows, tile, self.kernels, watch)?;
            let skipped = crop[0].saturating_sub(tile.start * stride);
            for (to, phases) in destinations[0].iter_mut().zip(results.chunks(stride * tile.len()))
            {
                interleave(phases, stride, skipped, to);
            }
            for (rows, &place) in destinations[1..].iter_mut().zip(&places) {
                let from = led_up[place].to_slice();
                rows.iter_mut()
                    .zip(from.chunks(part.len().max(1)))
                    .for_each(|(to, from)| to.copy_from_slice(&from[..to.len()]));
            }
            Ok(())
        })?;
        made.extend(
            long.into_iter()
                .map(|(_, id, value)| (id, value.into()))
                .chain([(result, output.into())]),
        );
        Ok(made)
    }
}

fn misshapen() -> lariat_core::Error {
    damaged("the input of a convolution does not fit it")
}

fn times(tensor: &TensorView<f32>) -> usize {
    tensor.shape().last().copied().unwrap_or(1)
}

/// Cuts each row of `value` at `starts`, and gives each tile its parts.
fn share<'a>(
    value: &'a mut Tensor<f32>,
    starts: impl Iterator<Item = usize>,
    tiles: &mut [Destinations<'a>],
) {
    let (starts, length): (Vec<_>, _) = (starts.collect(), times(&value.view()));
    let mut rows: Vec<_> = value.data_mut().unwrap_or_default().chunks_mut(length).collect();
    for (tile, &start) in tiles.iter_mut().zip(&starts).rev() {
        tile.push(
            rows.iter_mut().map(|row| row.split_off_mut(start..).unwrap_or_default()).collect(),
        );
    }
}

/// Takes a value from each of `stride` rows in turn, and leaves out the first `skipped`.
fn interleave(phases: &[f32], stride: usize, skipped: usize, to: &mut [f32]) {
    if stride == 1 {
        return to.copy_from_slice(&phases[skipped.min(phases.len())..][..to.len()]);
    }
    for (phase, row) in phases.chunks(phases.len() / stride).enumerate() {
        let first = skipped.saturating_sub(phase).div_ceil(stride);
        let to = to.iter_mut().skip(first * stride + phase - skipped).step_by(stride);
        to.zip(row.iter().skip(first)).for_each(|(to, from)| *to = *from);
    }
}
