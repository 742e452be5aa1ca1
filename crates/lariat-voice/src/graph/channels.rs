//! Operators that treat each channel by itself, run on a few channels at a time.

use lariat_core::Result;
use rayon::prelude::*;
use rten::{NodeId, Value};
use rten_tensor::prelude::*;
use rten_tensor::{Tensor, TensorView};

use super::buffers::Buffers;
use super::plan::Step;
use super::{Graph, VALUES_A_TILE, Values, Watch};
use crate::damage::damaged;

/// Smaller signals take under a millisecond whole.
const FEWEST_VALUES: usize = 1 << 17;
/// The fewest that cannot be mistaken for a broadcast.
const FEWEST_CHANNELS: usize = 2;

impl Graph {
    /// `None` if the step's values are small, or it turns out to mix their channels.
    pub(super) fn by_channels(
        &self,
        step: &Step,
        values: &Values,
        buffers: &mut Buffers,
        watch: &Watch,
    ) -> Result<Option<Vec<(NodeId, Value)>>> {
        let signal = |id: &NodeId| {
            Some((*id, values.get(id)?.as_tensor_view::<f32>().filter(|view| view.ndim() == 3)?))
        };
        let Some(inputs) = step.inputs.iter().map(signal).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let largest = inputs.iter().map(|(_, input)| input).max_by_key(|input| input.len());
        let Some(&[1, channels, times]) =
            largest.filter(|input| input.len() >= FEWEST_VALUES).map(|input| input.shape())
        else {
            return Ok(None);
        };
        let size = (VALUES_A_TILE / times).max(FEWEST_CHANNELS);
        let tile = |start: usize| -> Option<Vec<Tensor<f32>>> {
            let part = start..channels.min(start + size);
            let cut = |(id, input): &(NodeId, TensorView<'_, f32>)| {
                (
                    *id,
                    input
                        .slice_axis(
                            1,
                            if input.size(1) == channels { part.clone() } else { 0..input.size(1) },
                        )
                        .to_tensor()
                        .into(),
                )
            };
            let made = self.call(inputs.iter().map(cut).collect(), &step.outputs).ok()?.into_iter();
            made.map(|value| value.into_tensor().filter(|made| matches!(made.shape(), &[1, rows, times] if rows == part.len() && times > 0))).collect()
        };
        let Some(trial) = (size < channels).then(|| tile(0)).flatten() else { return Ok(None) };

        let mut outputs: Vec<_> =
            trial.iter().map(|made| buffers.take(&[1, channels, made.size(2)])).collect();
        let mut tiles: Vec<Vec<&mut [f32]>> =
            (0..channels.div_ceil(size)).map(|_| Vec::new()).collect();
        for output in &mut outputs {
            let values = size * output.size(2);
            tiles
                .iter_mut()
                .zip(output.data_mut().unwrap_or_default().chunks_mut(values))
                .for_each(|(tile, part)| tile.push(part));
        }
        tiles.into_par_iter().enumerate().try_for_each(|(index, destinations)| {
            watch.check()?;
            let made =
                tile(index * size).ok_or_else(|| damaged("the channels of a signal differ"))?;
            destinations
                .into_iter()
                .zip(made)
                .for_each(|(to, from)| to.copy_from_slice(&from.to_slice()));
            Ok(())
        })?;
        Ok(Some(step.outputs.iter().copied().zip(outputs.into_iter().map(Value::from)).collect()))
    }
}
