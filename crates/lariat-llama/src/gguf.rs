//! Reads a GGUF file's header in safe Rust, so that a damaged file never reaches native code.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use lariat_core::{Error, Result, Sampling};
use serde_json::{Value, json};

use crate::ffi::tensor_type;

/// Strings longer than this are skipped. Chat templates, the longest that matter, have tens of KiB.
const MAX_KEPT_STRING: u64 = 1 << 20;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// What a GGUF file says about itself.
#[derive(Debug, Default)]
pub struct Header {
    /// Every key. An array is summarised as `{"items": length}`.
    pub metadata: BTreeMap<String, Value>,
    /// How many weights there are of each tensor type.
    pub weights_by_type: BTreeMap<String, u64>,
    /// The file's size.
    pub bytes: u64,
    /// Whether a tensor belongs to a classifier.
    pub(crate) has_classifier: bool,
}

impl Header {
    /// Reads a whole model: the first shard's keys, with the sizes of all.
    pub fn read_shards(files: &[PathBuf]) -> Result<Self> {
        let (first, rest) =
            files.split_first().ok_or_else(|| Error::model("there is no model file"))?;
        let mut whole = Self::read(first)?;
        for file in rest {
            let shard = Self::read(file)?;
            whole.bytes += shard.bytes;
            whole.has_classifier |= shard.has_classifier;
            shard
                .weights_by_type
                .into_iter()
                .for_each(|(kind, weights)| whole.count(kind, weights));
        }
        Ok(whole)
    }

    fn count(&mut self, kind: String, weights: u64) {
        let total = self.weights_by_type.entry(kind).or_default();
        *total = total.saturating_add(weights);
    }

    /// Reads the header of a file that starts with GGUF's magic, and checks that every tensor
    /// lies within the file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let file = File::open(path)?;
            let bytes = file.metadata()?.len();
            Reader { file: BufReader::new(file), left: bytes }.header()
        };
        read().map_err(|error: io::Error| {
            let state = match error.kind() {
                io::ErrorKind::UnexpectedEof => "is cut short, as by an unfinished download",
                io::ErrorKind::InvalidData => "is not a GGUF file that this build can read",
                _ => "cannot be read",
            };
            Error::model(format!("{} {state}: {error}", path.display()))
        })
    }

    /// A key's value, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.as_str()
    }

    /// A key's value, if it is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.metadata.get(key)?.as_f64()
    }

    /// The architecture, such as `llama`.
    pub fn architecture(&self) -> &str {
        self.text("general.architecture").unwrap_or_default()
    }

    /// The sampling that the model's authors recorded in the file, unless it is out of range.
    pub fn recommended_sampling(&self) -> Sampling {
        let number = |name: &str| self.number(&format!("general.sampling.{name}"));
        let mut sampling = Sampling::new();
        sampling.temperature = number("temp").map(|value| value as f32);
        sampling.top_k = number("top_k").map(|value| value as u32);
        sampling.top_p = number("top_p").map(|value| value as f32);
        sampling.min_p = number("min_p").map(|value| value as f32);
        sampling.repeat_penalty = number("penalty_repeat").map(|value| value as f32);
        sampling.validate().map_or_else(|_| Sampling::new(), |()| sampling)
    }

    /// A key under the architecture's own prefix, such as `context_length`.
    pub fn architecture_key(&self, key: &str) -> Option<&Value> {
        self.metadata.get(&format!("{}.{key}", self.architecture()))
    }
}

struct Reader {
    file: BufReader<File>,
    left: u64,
}

fn damaged(what: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what.into())
}

impl Reader {
    fn header(mut self) -> io::Result<Header> {
        let mut header = Header { bytes: self.left, ..Header::default() };
        self.skip(4)?;
        let version = self.u32()?;
        if !(2..=3).contains(&version) {
            return Err(damaged(format!("its version is {version}, not 2 or 3")));
        }
        let (tensors, keys) = (self.u64()?, self.u64()?);
        for _ in 0..keys {
            let (key, kind) = (self.string()?, self.u32()?);
            header.metadata.insert(key, self.value(kind)?);
        }
        let mut data_bytes = 0;
        for _ in 0..tensors {
            data_bytes = data_bytes.max(self.tensor(&mut header)?);
        }

        let alignment =
            header.metadata.get("general.alignment").and_then(Value::as_u64).unwrap_or(32);
        let data_start = (header.bytes - self.left).checked_next_multiple_of(alignment);
        let needed =
            data_start.ok_or_else(|| damaged("its alignment is 0"))?.saturating_add(data_bytes);
        if tensors > 0 && needed > header.bytes {
            let sizes = format!("it has {} of its {needed} bytes", header.bytes);
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, sizes));
        }
        Ok(header)
    }

    /// Reads one tensor's description, and returns the offset at which its data ends.
    fn tensor(&mut self, header: &mut Header) -> io::Result<u64> {
        let (name, dimensions) = (self.string()?, self.u32()?);
        if dimensions > 4 {
            return Err(damaged(format!("tensor {name:?} has {dimensions} dimensions")));
        }
        let mut weights = 1_u64;
        for _ in 0..dimensions {
            weights = weights.saturating_mul(self.u64()?);
        }
        let (kind, offset) = (self.u32()?, self.u64()?);
        let (kind, block_weights, block_bytes) = tensor_type(kind)
            .ok_or_else(|| damaged(format!("tensor {name:?} has the unknown type {kind}")))?;
        header.count(kind, weights);
        header.has_classifier |= name.starts_with("cls.");
        Ok((weights / block_weights).saturating_mul(block_bytes).saturating_add(offset))
    }

    fn value(&mut self, kind: u32) -> io::Result<Value> {
        Ok(match kind {
            0 => json!(u8::from_le_bytes(self.bytes()?)),
            1 => json!(i8::from_le_bytes(self.bytes()?)),
            2 => json!(u16::from_le_bytes(self.bytes()?)),
            3 => json!(i16::from_le_bytes(self.bytes()?)),
            4 => json!(self.u32()?),
            5 => json!(i32::from_le_bytes(self.bytes()?)),
            6 => json!(f32::from_le_bytes(self.bytes()?)),
            7 => json!(self.bytes()? != [0]),
            STRING => json!(self.string()?),
            ARRAY => json!({ "items": self.skip_array()? }),
            10 => json!(self.u64()?),
            11 => json!(i64::from_le_bytes(self.bytes()?)),
            12 => json!(f64::from_le_bytes(self.bytes()?)),
            _ => return Err(damaged(format!("a key has the unknown type {kind}"))),
        })
    }

    fn skip_array(&mut self) -> io::Result<u64> {
        let (kind, items) = (self.u32()?, self.u64()?);
        match kind {
            0 | 1 | 7 => self.skip(items)?,
            2 | 3 => self.skip(items.saturating_mul(2))?,
            4..=6 => self.skip(items.saturating_mul(4))?,
            10..=12 => self.skip(items.saturating_mul(8))?,
            STRING => {
                (0..items).try_for_each(|_| self.u64().and_then(|length| self.skip(length)))?
            }
            _ => return Err(damaged(format!("an array has items of type {kind}"))),
        }
        Ok(items)
    }

    fn string(&mut self) -> io::Result<String> {
        let length = self.u64()?;
        if length > MAX_KEPT_STRING {
            return self.skip(length).map(|()| format!("({length} bytes)"));
        }
        self.claim(length)?;
        let mut bytes = vec![0; length as usize];
        self.file.read_exact(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn u32(&mut self) -> io::Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> io::Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        self.claim(N as u64)?;
        let mut bytes = [0; N];
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn skip(&mut self, count: u64) -> io::Result<()> {
        self.claim(count)?;
        self.file.seek_relative(count as i64)
    }

    /// Counts bytes against the file's size before anything is allocated for them.
    fn claim(&mut self, count: u64) -> io::Result<()> {
        let left = self.left.checked_sub(count);
        self.left = left.ok_or_else(|| {
            io::Error::new(io::ErrorKind::UnexpectedEof, "it ends inside its header")
        })?;
        Ok(())
    }
}
