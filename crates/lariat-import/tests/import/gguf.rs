//! A GGUF reader for tests. It shares no code with the writer.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

pub struct Gguf {
    pub metadata: BTreeMap<String, Value>,
    /// Each as `"<ggml type> <shape, innermost first> <SHA-256 of the data>"`.
    pub tensors: BTreeMap<String, String>,
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

impl Gguf {
    pub fn read(path: &Path) -> Self {
        let file = std::fs::read(path).unwrap();
        let mut reader = Reader(&file);
        assert_eq!(&reader.take(), b"GGUF\x03\0\0\0");
        let (tensor_count, key_count) = (reader.u64(), reader.u64());
        let mut metadata = BTreeMap::new();
        for _ in 0..key_count {
            let (key, kind) = (reader.string(), reader.u32());
            assert!(metadata.insert(key, reader.value(kind)).is_none());
        }
        let mut entries = Vec::new();
        for _ in 0..tensor_count {
            let name = reader.string();
            let shape: Vec<usize> = (0..reader.u32()).map(|_| reader.u64()).collect();
            entries.push((name, shape, reader.u32(), reader.u64()));
        }
        let data = &file[(file.len() - reader.0.len()).next_multiple_of(32)..];
        let tensors = entries.into_iter().map(|(name, shape, kind, offset)| {
            let hash = sha256(&data[offset..][..data_len(kind, shape.iter().product())]);
            let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
            (name, format!("{kind} {} {hash}", shape.join("x")))
        });
        Self { metadata, tensors: tensors.collect() }
    }
}

fn data_len(kind: u32, values: usize) -> usize {
    match kind {
        0 => values * 4,
        1 => values * 2,
        6 => values / 32 * 22,
        7 => values / 32 * 24,
        8 => values / 32 * 34,
        12 => values / 256 * 144,
        13 => values / 256 * 176,
        14 => values / 256 * 210,
        _ => panic!("unexpected tensor type {kind}"),
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        self.0.split_off(..N).unwrap().try_into().unwrap()
    }

    fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.take())
    }

    fn u64(&mut self) -> usize {
        u64::from_le_bytes(self.take()) as usize
    }

    fn string(&mut self) -> String {
        let len = self.u64();
        String::from_utf8(self.0.split_off(..len).unwrap().to_vec()).unwrap()
    }

    fn value(&mut self, kind: u32) -> Value {
        match kind {
            4 => self.u32().into(),
            5 => i32::from_le_bytes(self.take()).into(),
            6 => f64::from(f32::from_le_bytes(self.take())).into(),
            7 => (self.take() == [1]).into(),
            8 => self.string().into(),
            9 => {
                let kind = self.u32();
                (0..self.u64()).map(|_| self.value(kind)).collect()
            }
            _ => panic!("unexpected value type {kind}"),
        }
    }
}
