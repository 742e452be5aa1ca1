//! A scratch copy of a fixture checkpoint, which a test can edit and import.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use lariat_core::{CancelToken, Error, ErrorKind, Monitor, Quantization, Result};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::gguf::Gguf;

pub const WEIGHTS: &str = "model.safetensors";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn import(dir: &Path, out: &Path, quantization: Quantization) -> Result<()> {
    let monitor = Monitor { cancel: &CancelToken::default(), report: &|_| {} };
    lariat_import::import(dir, out, quantization, monitor)
}

#[track_caller]
pub fn assert_error(error: Error, kind: ErrorKind, words: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?} not in: {error}");
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_tree(&from, &to)
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

pub struct Checkpoint(TempDir);

impl Checkpoint {
    pub fn copy(name: &str) -> Self {
        Self::copy_of(&fixture(name))
    }

    pub fn copy_of(dir: &Path) -> Self {
        let copy = Self(TempDir::new().unwrap());
        copy_tree(dir, copy.dir());
        copy
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.dir().join(file)
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(file), bytes).unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(&self.read(file)).unwrap();
        change(&mut value);
        self.write(file, value.to_string());
    }

    /// Sets the value at a path such as `model/dropout` or `added_tokens/0/lstrip`.
    pub fn set(&self, file: &str, path: &str, value: Value) {
        self.edit(file, |root| {
            *path.split('/').fold(root, |node, step| match step.parse::<usize>() {
                Ok(index) if node.is_array() => &mut node[index],
                _ => &mut node[step],
            }) = value;
        });
    }

    /// Edits the table of tensors, and keeps their data.
    pub fn edit_header(&self, change: impl FnOnce(&mut Map<String, Value>)) {
        let file = self.read(WEIGHTS);
        let len = u64::from_le_bytes(file[..8].try_into().unwrap()) as usize;
        let (header, data) = file[8..].split_at(len);
        let mut header = serde_json::from_slice(header).unwrap();
        change(&mut header);
        self.start_weights(&header).write_all(data).unwrap();
    }

    fn start_weights(&self, header: &Map<String, Value>) -> File {
        let header = serde_json::to_vec(header).unwrap();
        let mut file = File::create(self.path(WEIGHTS)).unwrap();
        file.write_all(&(header.len() as u64).to_le_bytes()).unwrap();
        file.write_all(&header).unwrap();
        file
    }

    pub fn import(&self, quantization: Quantization) -> Result<PathBuf> {
        let out = self.path(&format!("{quantization}.gguf"));
        import(self.dir(), &out, quantization).map(|()| out)
    }

    pub fn imported(&self) -> Gguf {
        Gguf::read(&self.import(Quantization::Q8_0).unwrap())
    }

    #[track_caller]
    pub fn assert_fails(&self, kind: ErrorKind, words: &[&str]) {
        assert_error(self.import(Quantization::Q8_0).unwrap_err(), kind, words);
    }

    /// As [`Self::assert_fails`], and `check` gives the same error without the weights.
    #[track_caller]
    pub fn assert_check_fails(&self, kind: ErrorKind, words: &[&str]) {
        let error = self.import(Quantization::Q8_0).unwrap_err();
        self.remove(WEIGHTS);
        assert_eq!(lariat_import::check(self.dir()), Err(error.clone()));
        assert_error(error, kind, words);
    }
}

/// An F16 Llama too large to commit, with heads of 16 that share one key and value head.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub layers: usize,
    pub width: usize,
    pub feed_forward: usize,
    pub tied: bool,
}

impl Sizes {
    /// With zeros for weights, which take no room on most file systems.
    pub fn zeros(self) -> Checkpoint {
        let (checkpoint, file, len) = self.start();
        file.set_len(file.metadata().unwrap().len() + len as u64).unwrap();
        checkpoint
    }

    pub fn seeded(self) -> Checkpoint {
        let (checkpoint, mut file, len) = self.start();
        let mut state = 1_u32;
        let mut weight = || {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            half::f16::from_f32((state >> 16) as f32 / 65536.0 - 0.5).to_le_bytes()
        };
        file.write_all(&(0..len / 2).flat_map(|_| weight()).collect::<Vec<_>>()).unwrap();
        checkpoint
    }

    /// Writes the config and the header, and gives the length of the data that must follow.
    fn start(self) -> (Checkpoint, File, usize) {
        let Self { layers, width, feed_forward, tied } = self;
        let checkpoint = Checkpoint::copy("llama2");
        checkpoint.edit("config.json", |config| {
            config["num_hidden_layers"] = layers.into();
            config["hidden_size"] = width.into();
            config["intermediate_size"] = feed_forward.into();
            config["tie_word_embeddings"] = tied.into();
            config["head_dim"] = 16.into();
            config["num_attention_heads"] = 2.into();
            config["num_key_value_heads"] = 1.into();
        });
        let mut shapes = vec![
            ("model.embed_tokens".to_owned(), vec![900, width]),
            ("model.norm".to_owned(), vec![width]),
        ];
        shapes.extend((!tied).then(|| ("lm_head".to_owned(), vec![900, width])));
        for layer in 0..layers {
            let parts = [
                ("input_layernorm", vec![width]),
                ("post_attention_layernorm", vec![width]),
                ("self_attn.q_proj", vec![32, width]),
                ("self_attn.k_proj", vec![16, width]),
                ("self_attn.v_proj", vec![16, width]),
                ("self_attn.o_proj", vec![width, 32]),
                ("mlp.gate_proj", vec![feed_forward, width]),
                ("mlp.up_proj", vec![feed_forward, width]),
                ("mlp.down_proj", vec![width, feed_forward]),
            ];
            shapes
                .extend(parts.map(|(part, shape)| (format!("model.layers.{layer}.{part}"), shape)));
        }
        let (mut header, mut end) = (Map::new(), 0);
        for (name, shape) in shapes {
            let start = end;
            end += 2 * shape.iter().product::<usize>();
            let entry = json!({"dtype": "F16", "shape": shape, "data_offsets": [start, end]});
            header.insert(format!("{name}.weight"), entry);
        }
        let file = checkpoint.start_weights(&header);
        (checkpoint, file, end)
    }
}
