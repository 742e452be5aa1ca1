//! Reads a FlatBuffer with every offset checked, which LiteRT-LM itself does not do.
//!
//! It is our own because it must refuse all that would crash the runtime, in safe code. The
//! `flatbuffers` crate reads through `unsafe`, and `planus` accepts misaligned fields.
//!
//! `None` always means that the buffer is damaged.

/// A table whose vtable and body lie inside the buffer.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    buffer: &'a [u8],
    at: usize,
    size: usize,
    /// Two bytes for each field: its place in the body, or 0 if it is absent.
    fields: &'a [u8],
}

impl<'a> Table<'a> {
    pub fn root(buffer: &'a [u8]) -> Option<Self> {
        Self::at(buffer, follow(buffer, 0)?)
    }

    fn at(buffer: &'a [u8], at: usize) -> Option<Self> {
        let back = i32::from_le_bytes(aligned(buffer, at)?);
        let vtable = usize::try_from(i64::try_from(at).ok()? - i64::from(back)).ok()?;
        let half = |at| aligned(buffer, at).map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let (vtable_size, size) = (half(vtable)?, half(vtable + 2)?);
        buffer.get(at..at + size).filter(|_| vtable_size.is_multiple_of(2))?;
        Some(Self { buffer, at, size, fields: buffer.get(vtable + 4..vtable + vtable_size)? })
    }

    fn offset(&self, field: usize) -> usize {
        let entry = self.fields.as_chunks().0.get(field);
        entry.map_or(0, |&bytes| u16::from_le_bytes(bytes).into())
    }

    pub fn has(&self, field: usize) -> bool {
        self.offset(field) != 0
    }

    fn place(&self, field: usize, width: usize) -> Option<usize> {
        let offset = self.offset(field);
        (offset >= 4 && offset + width <= self.size).then_some(self.at + offset)
    }

    /// The bytes of a number. Writers leave out one that is zero.
    pub fn scalar<const N: usize>(&self, field: usize) -> Option<[u8; N]> {
        if self.has(field) { aligned(self.buffer, self.place(field, N)?) } else { Some([0; N]) }
    }

    fn target(&self, field: usize) -> Option<usize> {
        follow(self.buffer, self.place(field, 4)?)
    }

    pub fn table(&self, field: usize) -> Option<Self> {
        Self::at(self.buffer, self.target(field)?)
    }

    pub fn string(&self, field: usize) -> Option<&'a str> {
        let at = self.target(field)?;
        let (text, rest) = self.buffer.get(at + 4..)?.split_at_checked(word(self.buffer, at)?)?;
        str::from_utf8(text).ok().filter(|_| rest.first() == Some(&0))
    }

    pub fn tables(&self, field: usize) -> Option<Vec<Self>> {
        let at = self.target(field)?;
        (1..=word(self.buffer, at)?)
            .map(|index| Self::at(self.buffer, follow(self.buffer, at + 4 * index)?))
            .collect()
    }
}

fn aligned<const N: usize>(buffer: &[u8], at: usize) -> Option<[u8; N]> {
    buffer.get(at..).filter(|_| at.is_multiple_of(N))?.first_chunk().copied()
}

fn word(buffer: &[u8], at: usize) -> Option<usize> {
    usize::try_from(u32::from_le_bytes(aligned(buffer, at)?)).ok()
}

fn follow(buffer: &[u8], at: usize) -> Option<usize> {
    at.checked_add(word(buffer, at)?).filter(|&target| target > at && target < buffer.len())
}
