//! Finds tensors in a checkpoint's safetensors files, and reads rows of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::f16;
use half::slice::HalfFloatSliceExt;
use lariat_core::{Error, Result};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use crate::architecture::{Origin, PlannedTensor, RowOrder};
use crate::folder::{Folder, damaged};
use crate::storage::Role;

const SINGLE_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";
/// A tensor takes about 130 bytes of header, and the deepest model has 8,200 of them.
const MAX_HEADER_BYTES: u64 = 4 << 20;
/// Old checkpoints store these tables, which Transformers and llama.cpp both compute afresh.
const DERIVED_SUFFIXES: [&str; 2] = [".rotary_emb.inv_freq", "embeddings.position_ids"];

/// A tensor of the output, with the place that its values come from.
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub role: Role,
    pub source: Source,
}

pub enum Source {
    Stored(Stored, RowOrder),
    Computed(Vec<f32>),
    /// A table twice over, with the first of these rows added to it and then the second.
    Segmented(Stored, Vec<f32>),
}

/// A tensor in a safetensors file.
pub struct Stored {
    pub name: String,
    pub file: PathBuf,
    start: u64,
    shape: Vec<usize>,
    precision: Precision,
}

#[derive(Clone, Copy)]
enum Precision {
    F32,
    F16,
    Bf16,
}

/// Every tensor of a checkpoint, by name.
pub struct Weights {
    tensors: BTreeMap<String, Stored>,
    /// The file to blame for a missing tensor.
    listing: PathBuf,
}

impl Weights {
    pub fn index(folder: Folder) -> Result<Self> {
        let sharded = !folder.has(SINGLE_FILE) && folder.has(INDEX_FILE);
        let listing = folder.path(if sharded { INDEX_FILE } else { SINGLE_FILE });
        let mut weights = Self { tensors: BTreeMap::new(), listing };
        if sharded {
            for shard in shard_names(folder)? {
                weights.add_file(folder, &shard)?;
            }
        } else {
            refuse_pickles(folder)?;
            weights.add_file(folder, SINGLE_FILE)?;
        }
        Ok(weights)
    }

    /// Leaves out the tensors that go into another file.
    pub fn only(mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        self.tensors.retain(|name, _| is_wanted(name));
        self
    }

    /// Pairs the plan with the checkpoint. Neither may have a tensor that the other lacks.
    pub fn locate(mut self, plan: Vec<PlannedTensor>) -> Result<Vec<Tensor>> {
        let mut tensors = Vec::new();
        let mut first_fault = None;
        for PlannedTensor { name, shape, role, origin } in plan {
            let source = match origin {
                Origin::Computed(values) => Source::Computed(values),
                Origin::Unused => {
                    self.tensors.retain(|stored, _| !stored.starts_with(&name));
                    continue;
                }
                Origin::Segmented { words, types, segments } => {
                    let words = self.require(&words, &[shape[0] / 2, shape[1]])?;
                    let types = self.require(&types, &[segments, shape[1]])?;
                    Source::Segmented(words, types.read(0..2, RowOrder::Unchanged)?)
                }
                Origin::Stored { name, required, order } => match self.take(&name, &shape) {
                    Ok(Some(stored)) => Source::Stored(stored, order),
                    Ok(None) if !required => continue,
                    outcome => {
                        first_fault
                            .get_or_insert(outcome.err().unwrap_or_else(|| self.missing(&name)));
                        continue;
                    }
                },
            };
            tensors.push(Tensor { name, shape, role, source });
        }
        // A stranger, such as a fused matrix, explains a missing tensor better than the reverse.
        if let Some(unknown) = self.tensors.keys().next() {
            return Err(Error::unsupported(
                format!("importing the tensor `{unknown}`"),
                "the model that config.json describes has no place for it",
            ));
        }
        first_fault.map_or(Ok(tensors), Err)
    }

    fn missing(&self, name: &str) -> Error {
        damaged(&self.listing, format!("`{name}` is missing"))
    }

    fn require(&mut self, name: &str, shape: &[usize]) -> Result<Stored> {
        self.take(name, shape)?.ok_or_else(|| self.missing(name))
    }

    fn take(&mut self, name: &str, shape: &[usize]) -> Result<Option<Stored>> {
        match self.tensors.remove(name) {
            Some(Stored { file, shape: found, .. }) if found != shape => Err(damaged(
                &file,
                format!("`{name}` has the shape {found:?}, but config.json implies {shape:?}"),
            )),
            stored => Ok(stored),
        }
    }

    fn add_file(&mut self, folder: Folder, file_name: &str) -> Result<()> {
        let path = folder.path(file_name);
        let (file, len) = folder.open(file_name)?;
        let (header, data_start) = read_header(file, len).map_err(|error| damaged(&path, error))?;
        for name in header.offset_keys() {
            let is_derived = DERIVED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
            let Some(info) = header.info(&name).filter(|_| !is_derived) else {
                continue;
            };
            let stored = Stored {
                name: name.clone(),
                file: path.clone(),
                start: data_start + info.data_offsets.0 as u64,
                shape: info.shape.clone(),
                precision: Precision::of(&name, info.dtype)?,
            };
            if let Some(Stored { name, file, .. }) = self.tensors.insert(name, stored) {
                return Err(damaged(&path, format!("`{name}` is also in {}", file.display())));
            }
        }
        Ok(())
    }
}

fn shard_names(folder: Folder) -> Result<BTreeSet<String>> {
    let index = folder.settings(INDEX_FILE)?;
    let shards: BTreeMap<String, String> = index.require("weight_map")?;
    let names: BTreeSet<String> = shards.into_values().collect();
    match names.iter().find(|name| Path::new(name).file_name() != Some(name.as_ref())) {
        Some(name) => Err(index.wrong("weight_map", format!("`{name}` is not in this folder"))),
        None => Ok(names),
    }
}

fn refuse_pickles(folder: Folder) -> Result<()> {
    let pickle = ["pytorch_model.bin", "pytorch_model.bin.index.json"]
        .into_iter()
        .find(|name| folder.has(name) && !folder.has(SINGLE_FILE));
    pickle.map_or(Ok(()), |name| {
        Err(Error::unsupported(format!("importing {name}"), "save the model as safetensors"))
    })
}

/// Gives the validated header, and the offset at which data starts.
fn read_header(mut file: File, file_len: u64) -> io::Result<(Metadata, u64)> {
    let require = |needed: u64| {
        if file_len >= needed {
            return Ok(());
        }
        let cause = format!("the file is cut short: it has {file_len} bytes and needs {needed}");
        Err(io::Error::other(cause))
    };
    let mut prefix = [0; 8];
    require(8)?;
    file.read_exact(&mut prefix)?;
    let header_len = u64::from_le_bytes(prefix);
    if header_len > MAX_HEADER_BYTES {
        return Err(io::Error::other("this is not a safetensors file"));
    }
    let data_start = 8 + header_len;
    require(data_start)?;
    let mut json = vec![0; header_len as usize];
    file.read_exact(&mut json)?;
    let header: Metadata = serde_json::from_slice(&json)
        .map_err(|error| io::Error::other(format!("the header is damaged: {error}")))?;
    require(data_start.saturating_add(header.data_len() as u64))?;
    Ok((header, data_start))
}

impl Stored {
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
