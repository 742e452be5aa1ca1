//! Finds the planned tensors in a checkpoint's safetensors files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lariat_core::{Error, Result};

use crate::architecture::{Origin, PlannedTensor, RowOrder};
use crate::damage::damaged;
use crate::folder::Folder;
use crate::stored::Stored;
use crate::tensor_type::Role;

const SINGLE_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";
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
                Origin::Stored { name, required, order } => match self
                    .take(&name, &order.source_shape(&shape))
                {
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
        // An unexpected tensor, such as a fused matrix, is reported first, since it explains a missing one.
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
        folder.cancel.check()?;
        let (header, data_start) =
            lariat_safetensors::read_header(&path).map_err(|error| damaged(&path, error))?;
        for name in header.offset_keys() {
            let is_derived = DERIVED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
            let Some(info) = header.info(&name).filter(|_| !is_derived) else {
                continue;
            };
            let stored = Stored::new(&name, &path, data_start, info)?;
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
