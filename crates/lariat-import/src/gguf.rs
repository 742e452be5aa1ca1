//! The header of a GGUF version 3 file: metadata, then a table of tensors.

/// Where tensor data starts, and each tensor within it. This is the format's default.
pub const ALIGNMENT: u64 = 32;

const ARRAY: u32 = 9;

/// A metadata value of one of the format's scalar types.
pub trait Scalar {
    const TYPE: u32;
    fn encode(&self, out: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($number:ty = $id:literal),*) => {$(
        impl Scalar for $number {
            const TYPE: u32 = $id;
            fn encode(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }
        }
    )*};
}
numbers!(u8 = 0, u32 = 4, i32 = 5, f32 = 6, u64 = 10);

impl Scalar for bool {
    const TYPE: u32 = 7;
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
}

impl Scalar for &str {
    const TYPE: u32 = 8;
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u64).encode(out);
        out.extend_from_slice(self.as_bytes());
    }
}

/// Key-value pairs, encoded as they are set. Each key may be set once.
#[derive(Default)]
pub struct Metadata {
    count: u64,
    encoded: Vec<u8>,
}

impl Metadata {
    pub fn set<T: Scalar>(&mut self, key: &str, value: T) {
        self.start(key, T::TYPE);
        value.encode(&mut self.encoded);
    }

    pub fn set_array<T: Scalar>(&mut self, key: &str, values: impl ExactSizeIterator<Item = T>) {
        self.start(key, ARRAY);
        T::TYPE.encode(&mut self.encoded);
        (values.len() as u64).encode(&mut self.encoded);
        values.for_each(|value| value.encode(&mut self.encoded));
    }

    fn start(&mut self, key: &str, value_type: u32) {
        self.count += 1;
        key.encode(&mut self.encoded);
        value_type.encode(&mut self.encoded);
    }
}

/// One row of the tensor table.
pub struct TensorEntry<'a> {
    pub name: &'a str,
    /// Outermost dimension first, as safetensors has it.
    pub shape: &'a [usize],
    pub type_id: u32,
    /// From the end of the header.
    pub offset: u64,
}

/// Everything before the tensor data, padded to [`ALIGNMENT`].
pub fn header(metadata: &Metadata, tensors: &[TensorEntry]) -> Vec<u8> {
    let mut out = b"GGUF".to_vec();
    3_u32.encode(&mut out);
    (tensors.len() as u64).encode(&mut out);
    metadata.count.encode(&mut out);
    out.extend_from_slice(&metadata.encoded);
    for tensor in tensors {
        tensor.name.encode(&mut out);
        (tensor.shape.len() as u32).encode(&mut out);
        tensor.shape.iter().rev().for_each(|&len| (len as u64).encode(&mut out));
        tensor.type_id.encode(&mut out);
        tensor.offset.encode(&mut out);
    }
    out.resize(out.len().next_multiple_of(ALIGNMENT as usize), 0);
    out
}
