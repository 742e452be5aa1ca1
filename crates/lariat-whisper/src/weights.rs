//! Reads tensors from safetensors files, a few rows at a time.
//!
//! Nothing is mapped, so a file that changes after the load cannot harm the process.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use candle_core::{DType, Device, Tensor};
use lariat_core::{Error, Monitor, Progress, Result, Stage};
use lariat_kernels::Level;
use safetensors::Dtype;
use safetensors::tensor::TensorInfo;

use crate::damage::damaged;

/// About a millisecond of work, between checks for a cancel.
const VALUES_PER_READ: usize = 1 << 18;

pub struct Weights {
    tensors: BTreeMap<String, Stored>,
    pub bytes: u64,
}

struct Stored {
    file: PathBuf,
    start: u64,
    info: TensorInfo,
}

impl Weights {
    pub fn open(files: &[PathBuf]) -> Result<Self> {
        let mut weights = Self { tensors: BTreeMap::new(), bytes: 0 };
        for file in files {
            let (header, data_start) =
                lariat_safetensors::read_header(file).map_err(|error| damaged(file, error))?;
            weights.bytes += data_start + header.data_len() as u64;
            for (name, info) in header.tensors() {
                let start = data_start + info.data_offsets.0 as u64;
                // A `WhisperModel` is saved without the prefix.
                let name = name.strip_prefix("model.").unwrap_or(&name).to_owned();
                weights
                    .tensors
                    .insert(name, Stored { file: file.clone(), start, info: info.clone() });
            }
        }
        Ok(weights)
    }

    pub fn count_by_type(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for Stored { info, .. } in self.tensors.values() {
            *counts.entry(info.dtype.to_string()).or_default() +=
                info.shape.iter().product::<usize>() as u64;
        }
        counts
    }

    pub fn reader<'a>(&'a self, kernels: Option<Level>, monitor: Monitor<'a>) -> Reader<'a> {
        Reader { weights: self, kernels, monitor, bytes_read: 0 }
    }
}

/// Reads weights as `f32`, reports the progress of that and stops on a cancel.
pub struct Reader<'a> {
    weights: &'a Weights,
    /// What the weights are laid out for.
    pub kernels: Option<Level>,
    monitor: Monitor<'a>,
    bytes_read: u64,
}

impl Reader<'_> {
    /// Gives `take` the tensor's values in order, in runs of whole rows.
    pub fn rows(
        &mut self,
        name: &str,
        shape: &[usize],
        mut take: impl FnMut(&[f32]),
    ) -> Result<()> {
        let missing = || Error::model(format!("the checkpoint has no tensor {name}"));
        let Stored { file: path, start, info } =
            self.weights.tensors.get(name).ok_or_else(missing)?;
        let flawed = |flaw: String| damaged(path, format!("{name} {flaw}"));
        if info.shape != shape {
            return Err(flawed(format!("is {:?}, but config.json implies {shape:?}", info.shape)));
        }
        let dtype = match info.dtype {
            Dtype::F32 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            other => return Err(flawed(format!("is {other}; it must be F32, F16 or BF16"))),
        };
        let unreadable = |error: io::Error| damaged(path, error);
        let mut file = File::open(path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(*start)).map_err(unreadable)?;

        let (total, row) = (shape.iter().product::<usize>(), shape.last().copied().unwrap_or(1));
        let (per_read, mut bytes) = (VALUES_PER_READ.next_multiple_of(row), Vec::new());
        for done in (0..total).step_by(per_read) {
            self.monitor.cancel.check()?;
            let count = per_read.min(total - done);
            bytes.resize(count * dtype.size_in_bytes(), 0);
            file.read_exact(&mut bytes).map_err(unreadable)?;
            let values = Tensor::from_raw_buffer(&bytes, dtype, &[count], &Device::Cpu)
                .and_then(|values| values.to_dtype(DType::F32)?.to_vec1::<f32>())
                .map_err(Error::model)?;
            if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(flawed("holds a value that is not a finite number".into()));
            }
            take(&values);
            self.advance(bytes.len() as u64);
        }
        Ok(())
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let mut values = Vec::new();
        self.rows(name, shape, |rows| values.extend_from_slice(rows))?;
        Tensor::from_vec(values, shape, &Device::Cpu).map_err(Error::model)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        self.rows(name, &[length], |all| values.extend_from_slice(all)).map(|()| values)
    }

    fn advance(&mut self, bytes: u64) {
        let percent = |read: u64| read * 100 / self.weights.bytes;
        let (before, now) = (percent(self.bytes_read), percent(self.bytes_read + bytes));
        self.bytes_read += bytes;
        if now > before {
            (self.monitor.report)(Progress::new(Stage::Load, "", now, Some(100)));
        }
    }
}
