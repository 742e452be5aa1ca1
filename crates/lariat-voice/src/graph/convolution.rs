//! Convolutions over time, computed a tile at a time.

use std::collections::HashMap;
use std::ops::Range;

use lariat_core::Result;
use lariat_kernels::{Level, Signal, filter_bank};
use rayon::prelude::*;
use rten::BufferPool;
use rten::ops::{Padding, conv};
use rten_onnx::onnx::{DataType, GraphProto, NodeProto, TensorProto};
use rten_tensor::{NdTensorView, TensorView};

use super::Watch;
use crate::damage::guarded;

/// The filters of one task stay in a core's cache.
const WEIGHTS_A_TASK: usize = 1 << 15;
/// Far above any vocoder's kernel, dilation, stride or padding.
const LARGEST_SETTING: usize = 1 << 10;

/// A convolution that moves one step at a time. A transposed one is held as such a one, with a
/// filter for each of the `stride` outputs that follow an input.
pub struct Convolution {
    /// `[outputs * stride, channels, taps]`
    filters: Vec<f32>,
    biases: Vec<f32>,
    pub channels: usize,
    taps: usize,
    dilation: usize,
    /// The zeros before and after the signal.
    pub padding: [usize; 2],
    pub stride: usize,
    /// The outputs that are dropped at each end.
    pub crop: [usize; 2],
}

/// Takes the weights of each plain convolution out of the graph. The keys are their outputs' names.
pub fn take_all(graph: &mut GraphProto) -> HashMap<String, Convolution> {
    let mut uses = HashMap::<&str, usize>::new();
    graph
        .node
        .iter()
        .flat_map(|node| &node.input)
        .for_each(|name| *uses.entry(name).or_default() += 1);
    let stored =
        graph.initializer.drain(..).map(|tensor| (tensor.name.clone().unwrap_or_default(), tensor));
    let (mut stored, mut taken): (HashMap<_, _>, _) = (stored.collect(), HashMap::new());
    for node in &graph.node {
        if let (Some(convolution), [output]) = (Convolution::of(node, &stored), &node.output[..]) {
            taken.insert(output.clone(), convolution);
            if uses[node.input[1].as_str()] == 1 {
                stored.remove(&node.input[1]);
            }
        }
    }
    graph.initializer = stored.into_values().collect();
    taken
}

fn floats(tensor: &TensorProto) -> Option<Vec<f32>> {
    let values = match &tensor.raw_data {
        Some(bytes) => {
            bytes.borrow().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
        }
        None => tensor.float_data.clone(),
    };
    let count = tensor
        .dims
        .iter()
        .try_fold(1_usize, |count, &size| count.checked_mul(size.try_into().ok()?))?;
    Some(values).filter(|values| {
        tensor.data_type == Some(DataType::FLOAT) && values.len() == count && count > 0
    })
}

impl Convolution {
    /// `None` for any other node, and for a kind of convolution that is left to rten.
    fn of(node: &NodeProto, stored: &HashMap<String, TensorProto>) -> Option<Self> {
        let is_transposed = match node.op_type.as_deref()? {
            "Conv" => false,
            "ConvTranspose" => true,
            _ => return None,
        };
        let (mut pads, mut stride, mut dilation) = ([0; 2], 1, 1);
        for attribute in &node.attribute {
            let in_range = |&value: &i64| {
                usize::try_from(value).ok().filter(|&value| value <= LARGEST_SETTING)
            };
            let values = attribute.ints.iter().map(in_range).collect::<Option<Vec<_>>>()?;
            match (attribute.name.as_deref()?, &values[..]) {
                ("pads", &[before, after]) => pads = [before, after],
                ("strides", &[value]) if value > 0 => stride = value,
                ("dilations", &[value]) if value > 0 => dilation = value,
                ("kernel_shape", [_]) => {}
                ("group", []) if attribute.i == Some(1) => {}
                ("auto_pad", []) if attribute.s.as_deref() == Some("NOTSET") => {}
                _ => return None,
            }
        }
        let weights = stored.get(node.input.get(1)?)?;
        let [first, second, taps] =
            <[i64; 3]>::try_from(&weights.dims[..]).ok()?.map(|size| size as usize);
        let (filters, (outputs, channels)) =
            (floats(weights)?, if is_transposed { (second, first) } else { (first, second) });
        let biases = match node.input.get(2).filter(|name| !name.is_empty()) {
            Some(name) => floats(stored.get(name)?).filter(|biases| biases.len() == outputs)?,
            None => vec![0.0; outputs],
        };
        let plain =
            Self { filters, biases, channels, taps, dilation, padding: pads, stride, crop: [0; 2] };
        match is_transposed {
            false => (stride == 1).then_some(plain),
            true => (dilation == 1).then(|| plain.of_transposed()),
        }
    }

    /// From filters of `[channels, outputs, taps]`, and padding that is cropped.
    fn of_transposed(self) -> Self {
        let (stride, outputs, taps) =
            (self.stride, self.biases.len(), self.taps.div_ceil(self.stride));
        let weight = |index: usize| {
            let (row, channel, tap) =
                (index / taps / self.channels, index / taps % self.channels, index % taps);
            let filter =
                &self.filters[(channel * outputs + row / stride) * self.taps..][..self.taps];
            filter.get(row % stride + stride * (taps - 1 - tap)).copied().unwrap_or(0.0)
        };
        Self {
            filters: (0..outputs * stride * self.channels * taps).map(weight).collect(),
            biases: self
                .biases
                .iter()
                .flat_map(|&bias| std::iter::repeat_n(bias, stride))
                .collect(),
            taps,
            padding: [taps - 1; 2],
            crop: [self.padding[0], self.padding[1] + taps * stride - self.taps],
            ..self
        }
    }

    pub fn outputs(&self) -> usize {
        self.biases.len() / self.stride
    }

    /// How far the last input of a window is from the first.
    pub fn span(&self) -> usize {
        (self.taps - 1) * self.dilation
    }

    /// The part of a signal of `length` that `windows` read.
    pub fn reads(&self, windows: &Range<usize>, length: usize) -> Range<usize> {
        let within = |at: usize| at.saturating_sub(self.padding[0]).min(length);
        within(windows.start)..within(windows.end + self.span())
    }

    /// The `[outputs * stride, windows]` results, from the part of the signal that they read.
    pub fn apply(
        &self,
        part: NdTensorView<f32, 2>,
        windows: &Range<usize>,
        kernels: Option<Level>,
        watch: &Watch,
    ) -> Result<Vec<f32>> {
        let (count, width) = (windows.len(), windows.len() + self.span());
        let mut padded = vec![0.0; self.channels * width + Signal::SLACK];
        let zeros = self.padding[0].saturating_sub(windows.start).min(width);
        for (from, to) in part.lanes(1).zip(padded.chunks_mut(width)) {
            match from.as_slice() {
                Some(from) => to[zeros..][..from.len()].copy_from_slice(from),
                None => to[zeros..].iter_mut().zip(from).for_each(|(to, from)| *to = *from),
            }
        }
        let length = self.channels * self.taps;
        let offset = |index| index / self.taps * width + index % self.taps * self.dilation;
        let offsets: Vec<_> = (0..length).map(offset).collect();
        let rows = (WEIGHTS_A_TASK / length).max(1).next_multiple_of(if kernels.is_some() {
            8
        } else {
            128
        });
        let mut output = vec![0.0; self.biases.len() * count];
        let tasks = (output.par_chunks_mut(rows * count))
            .zip(self.filters.par_chunks(rows * length).zip(self.biases.par_chunks(rows)));
        tasks.try_for_each(|(output, (filters, biases))| {
            watch.check()?;
            if let Some(level) = kernels {
                filter_bank(
                    level,
                    Signal { values: &padded, offsets: &offsets },
                    filters,
                    biases,
                    output,
                );
                return Ok(());
            }
            let signal =
                TensorView::from_data(&[1, self.channels, width], &padded[..self.channels * width]);
            let filters = TensorView::from_data(&[biases.len(), self.channels, self.taps], filters);
            let (pool, biases) = (BufferPool::new(), Some(NdTensorView::from(biases)));
            let apply = || {
                conv::<f32, f32, f32>(
                    &pool,
                    signal,
                    filters,
                    biases,
                    Padding::zero::<1>(),
                    1,
                    &[1],
                    &[self.dilation],
                )
            };
            guarded(apply).map(|result| output.copy_from_slice(&result.into_data()))
        })?;
        Ok(output)
    }
}
