//! Turns token bytes into text that is safe to stream.

/// Holds back bytes that are not yet a whole character, and text that may become a stop string.
#[derive(Debug, Clone, Default)]
pub struct TextStream {
    stops: Vec<String>,
    partial_char: Vec<u8>,
    held: String,
    /// The index of the stop string that was reached.
    reached: Option<usize>,
}

impl TextStream {
    /// A stream that ends at the first of `stops`, none of which is empty.
    pub fn new(stops: Vec<String>) -> Self {
        Self { stops, ..Self::default() }
    }

    /// Whether a stop string was reached.
    pub fn stopped(&self) -> bool {
        self.reached.is_some()
    }

    /// That stop string.
    pub fn stop_string(&self) -> Option<String> {
        self.reached.map(|index| self.stops[index].clone())
    }

    /// Takes the next bytes, and returns the text that is now certain.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        if self.stopped() {
            return String::new();
        }
        self.partial_char.extend_from_slice(bytes);
        let whole = self.partial_char.len() - unfinished_suffix(&self.partial_char);
        self.held.push_str(&String::from_utf8_lossy(self.partial_char.drain(..whole).as_slice()));

        let found = |(index, stop): (usize, &String)| Some((self.held.find(stop)?, index));
        if let Some((start, index)) = self.stops.iter().enumerate().filter_map(found).min() {
            self.reached = Some(index);
            self.held.truncate(start);
            return std::mem::take(&mut self.held);
        }
        let may_stop =
            |start: &usize| self.stops.iter().any(|stop| stop.starts_with(&self.held[*start..]));
        let certain = self.held.char_indices().map(|(start, _)| start).find(may_stop);
        self.held.drain(..certain.unwrap_or(self.held.len())).collect()
    }

    /// Returns what was held for a stop string that never came. Half a character is dropped.
    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}

/// The length of a trailing character that more bytes could complete.
fn unfinished_suffix(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    match std::str::from_utf8(tail) {
        Err(error) if error.error_len().is_none() => tail.len(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream<'a>(stops: &[&str], pieces: impl IntoIterator<Item = &'a [u8]>) -> (String, bool) {
        let mut stream = TextStream::new(stops.iter().map(ToString::to_string).collect());
        let text: String = pieces.into_iter().map(|piece| stream.push(piece)).collect();
        (text + &stream.finish(), stream.stopped())
    }

    #[test]
    fn characters_survive_every_split() {
        let text = "añ日本😀z";
        for size in 1..text.len() {
            assert_eq!(stream(&["😀y"], text.as_bytes().chunks(size)), (text.into(), false));
        }
    }

    #[test]
    fn a_character_cut_by_the_limit_is_dropped_and_a_broken_one_is_replaced() {
        assert_eq!(stream(&[], [&b"ok\xF0\x9F"[..]]).0, "ok");
        assert_eq!(stream(&[], [&b"a\xF0\x9F"[..], b"b\xFF"]).0, "a\u{FFFD}b\u{FFFD}");
    }

    #[test]
    fn text_held_for_a_stop_that_never_comes_is_released() {
        assert_eq!(stream(&["o\nZZZ"], [&b"Tw"[..], b"o", b"\n"]), ("Two\n".into(), false));
    }

    #[test]
    fn a_stop_is_found_across_any_split() {
        for size in 1..12 {
            let pieces = b"one aaab two".chunks(size);
            assert_eq!(stream(&["zz", "aab t"], pieces), ("one a".into(), true));
        }
    }
}
