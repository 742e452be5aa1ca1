//! Reads rows of a tensor from its safetensors file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::f16;
use half::slice::HalfFloatSliceExt;
use lariat_core::{Error, Result};
use safetensors::Dtype;
use safetensors::tensor::TensorInfo;

use crate::architecture::RowOrder;
use crate::damage::damaged;

/// A tensor in a safetensors file.
pub struct Stored {
    pub name: String,
    pub file: PathBuf,
    start: u64,
    pub shape: Vec<usize>,
    precision: Precision,
}

#[derive(Clone, Copy)]
enum Precision {
    F32,
    F16,
    Bf16,
}

impl Stored {
    /// The tensor that `info` describes, in a file whose data starts at `data_start`.
    pub fn new(name: &str, file: &Path, data_start: u64, info: &TensorInfo) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            file: file.to_owned(),
            start: data_start + info.data_offsets.0 as u64,
            shape: info.shape.clone(),
            precision: Precision::of(name, info.dtype)?,
        })
    }

    /// Bytes that `values` take in the checkpoint.
    pub fn bytes(&self, values: u64) -> u64 {
        match self.precision {
            Precision::F32 => values * 4,
            Precision::F16 | Precision::Bf16 => values * 2,
        }
    }

    /// Reads the rows that become `rows` of the output. A vector's rows are single values.
    pub fn read(&self, rows: Range<usize>, order: RowOrder) -> Result<Vec<f32>> {
        let row_bytes = self.bytes(self.shape.iter().skip(1).product::<usize>() as u64) as usize;
        let rows_per_read = if order == RowOrder::Unchanged { rows.len() } else { 1 };
        let mut bytes = vec![0; rows.len() * row_bytes];
        let read = || -> io::Result<()> {
            let mut file = File::open(&self.file)?;
            for (row, buffer) in rows.zip(bytes.chunks_mut(rows_per_read * row_bytes)) {
                let offset = order.source_of(row) as u64 * row_bytes as u64;
                file.seek(SeekFrom::Start(self.start + offset))?;
                file.read_exact(buffer)?;
            }
            Ok(())
        };
        read().map_err(|error| damaged(&self.file, format!("reading `{}`: {error}", self.name)))?;
        Ok(self.precision.widen(&bytes))
    }
}

impl Precision {
    fn of(tensor: &str, dtype: Dtype) -> Result<Self> {
        match dtype {
            Dtype::F32 => Ok(Self::F32),
            Dtype::F16 => Ok(Self::F16),
            Dtype::BF16 => Ok(Self::Bf16),
            other => Err(Error::unsupported(
                format!("importing `{tensor}` from {other}"),
                "use the F32, F16 or BF16 original, or a GGUF build",
            )),
        }
    }

    fn widen(self, bytes: &[u8]) -> Vec<f32> {
        let pairs = bytes.as_chunks().0.iter().copied();
        match self {
            Self::F32 => bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
            Self::F16 => pairs.map(f16::from_le_bytes).collect::<Vec<_>>().to_f32_vec(),
            Self::Bf16 => pairs.map(|[low, high]| f32::from_le_bytes([0, 0, low, high])).collect(),
        }
    }
}
