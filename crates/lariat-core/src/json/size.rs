//! Bounds a JSON text before a tree is built from it.

/// How large a JSON text may be.
#[derive(Debug, Clone, Copy)]
pub struct SizeLimits {
    /// Its length.
    pub bytes: usize,
    /// Levels of objects and lists. serde_json itself stops at 127.
    pub depth: usize,
    /// Values of any kind. A parsed one takes about 70 bytes, however few it is written in.
    pub values: usize,
}

impl SizeLimits {
    /// The error says which limit the text is above.
    pub(super) fn check(self, json: &[u8]) -> Result<(), String> {
        if json.len() > self.bytes {
            return Err(format!("{} bytes is above the limit of {}", json.len(), self.bytes));
        }
        // Most long texts are a few long strings. Counting is many times as fast as following them.
        let opened =
            memchr::memchr2_iter(b'[', b'{', json).take(self.depth.saturating_add(1)).count();
        let commas = || memchr::memchr_iter(b',', json).take(self.values.saturating_add(1)).count();
        if opened <= self.depth && opened + commas() <= self.values {
            return Ok(());
        }
        let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match (in_string, byte) {
                (_, b'"') => in_string = !in_string,
                (true, b'\\') => drop(bytes.next()),
                (false, b'[' | b'{') => (depth, values) = (depth + 1, values + 1),
                (false, b']' | b'}') => depth = depth.saturating_sub(1),
                (false, b',') => values += 1,
                _ => continue,
            }
            if depth > self.depth {
                return Err(format!("its nesting is above the limit of {} levels", self.depth));
            }
            if values > self.values {
                return Err(format!("it is above the limit of {} JSON values", self.values));
            }
        }
        Ok(())
    }
}
