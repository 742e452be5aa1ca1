//! Looks up fields in a protobuf message, without a schema.

/// A message whose top level is well formed. `None` always means that one is not.
#[derive(Clone, Copy, Default)]
pub struct Message<'a>(&'a [u8]);

enum Field<'a> {
    /// A varint, or the bits of a fixed-width number.
    Number(u64),
    Bytes(&'a [u8]),
}

impl<'a> Message<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = bytes;
        while !rest.is_empty() {
            take_field(&mut rest)?;
        }
        Some(Self(bytes))
    }

    fn fields(self, tag: u64) -> impl Iterator<Item = Field<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || take_field(&mut rest))
            .filter_map(move |(found, field)| (found == tag).then_some(field))
    }

    /// Each value of a field of strings or messages.
    pub fn repeated(self, tag: u64) -> impl Iterator<Item = &'a [u8]> {
        self.fields(tag)
            .filter_map(|it| if let Field::Bytes(bytes) = it { Some(bytes) } else { None })
    }

    pub fn has(self, tag: u64) -> bool {
        self.fields(tag).next().is_some()
    }

    /// An absent field is zero. Of a packed list, this is the first number.
    pub fn number(self, tag: u64) -> u64 {
        match self.fields(tag).last() {
            Some(Field::Number(number)) => number,
            Some(Field::Bytes(mut packed)) => take_varint(&mut packed).unwrap_or(0),
            None => 0,
        }
    }

    pub fn float(self, tag: u64) -> f32 {
        f32::from_bits(self.number(tag) as u32)
    }

    /// An absent field is empty.
    pub fn text(self, tag: u64) -> Option<&'a str> {
        str::from_utf8(self.repeated(tag).last().unwrap_or_default()).ok()
    }

    /// An absent field is a message with no fields.
    pub fn message(self, tag: u64) -> Option<Self> {
        Self::new(self.repeated(tag).last().unwrap_or_default())
    }
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = take_varint(rest).filter(|key| key >> 3 != 0)?;
    let little_endian = |bytes: &[u8]| {
        Field::Number(bytes.iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    };
    let field = match key & 7 {
        0 => Field::Number(take_varint(rest)?),
        1 => little_endian(rest.split_off(..8)?),
        2 => {
            let length = usize::try_from(take_varint(rest)?).ok()?;
            Field::Bytes(rest.split_off(..length)?)
        }
        5 => little_endian(rest.split_off(..4)?),
        _ => return None,
    };
    Some((key >> 3, field))
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let last = rest.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(rest.split_off(..=last)?.iter().rfold(0, |sum, &byte| sum << 7 | u64::from(byte & 0x7F)))
}
