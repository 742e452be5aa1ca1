//! Writes small GGUF files of 32-bit floats.

const ALIGNMENT: usize = 32;

/// A GGUF file being put together in memory.
#[derive(Default)]
pub struct Gguf {
    key_count: u64,
    keys: Vec<u8>,
    tensor_count: u64,
    tensors: Vec<u8>,
    data: Vec<u8>,
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

impl Gguf {
    fn key(&mut self, name: &str, kind: u32, value: &[u8]) -> &mut Self {
        self.key_count += 1;
        self.keys.extend([&string(name), &kind.to_le_bytes()[..], value].concat());
        self
    }

    /// Adds an array whose items, of GGUF type `kind`, are already encoded.
    fn array(&mut self, name: &str, kind: u32, items: Vec<Vec<u8>>) -> &mut Self {
        self.key(
            name,
            9,
            &[&kind.to_le_bytes()[..], &(items.len() as u64).to_le_bytes(), &items.concat()]
                .concat(),
        )
    }

    /// Adds a 32-bit unsigned key.
    pub fn count(&mut self, name: &str, value: usize) -> &mut Self {
        self.key(name, 4, &(value as u32).to_le_bytes())
    }

    /// Adds a float key.
    pub fn float(&mut self, name: &str, value: f32) -> &mut Self {
        self.key(name, 6, &value.to_le_bytes())
    }

    /// Adds a boolean key.
    pub fn flag(&mut self, name: &str, value: bool) -> &mut Self {
        self.key(name, 7, &[value.into()])
    }

    /// Adds a string key.
    pub fn text(&mut self, name: &str, value: &str) -> &mut Self {
        self.key(name, 8, &string(value))
    }

    /// Adds an array of strings.
    pub fn texts(&mut self, name: &str, values: &[String]) -> &mut Self {
        self.array(name, 8, values.iter().map(|value| string(value)).collect())
    }

    /// Adds an array of 32-bit integers.
    pub fn integers(&mut self, name: &str, values: &[i32]) -> &mut Self {
        self.array(name, 5, values.iter().map(|value| value.to_le_bytes().into()).collect())
    }

    /// Adds an array of floats.
    pub fn floats(&mut self, name: &str, values: &[f32]) -> &mut Self {
        self.array(name, 6, values.iter().map(|value| value.to_le_bytes().into()).collect())
    }

    /// Adds a tensor of `rows` rows, with `value(row, column)` in each place.
    pub fn tensor(
        &mut self,
        name: &str,
        columns: usize,
        rows: usize,
        value: impl Fn(usize, usize) -> f32,
    ) -> &mut Self {
        self.shaped(name, &[columns, rows], |at| value(at / columns, at % columns))
    }

    /// Adds a tensor of any shape, innermost dimension first, with `value(index)` in each place.
    pub fn shaped(
        &mut self,
        name: &str,
        shape: &[usize],
        value: impl FnMut(usize) -> f32,
    ) -> &mut Self {
        self.tensor_count += 1;
        self.tensors.extend(string(name).into_iter().chain((shape.len() as u32).to_le_bytes()));
        self.tensors.extend(shape.iter().flat_map(|&size| (size as u64).to_le_bytes()));
        self.tensors
            .extend(0_u32.to_le_bytes().into_iter().chain((self.data.len() as u64).to_le_bytes()));
        self.data.extend((0..shape.iter().product()).map(value).flat_map(f32::to_le_bytes));
        self.data.resize(self.data.len().next_multiple_of(ALIGNMENT), 0);
        self
    }

    /// The file's bytes.
    pub fn bytes(&self) -> Vec<u8> {
        let counts = [self.tensor_count.to_le_bytes(), self.key_count.to_le_bytes()].concat();
        let mut bytes =
            [b"GGUF", &3_u32.to_le_bytes()[..], &counts, &self.keys, &self.tensors].concat();
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        [bytes, self.data.clone()].concat()
    }
}
