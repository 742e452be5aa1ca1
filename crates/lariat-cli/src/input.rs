//! Reads the text that users pipe in.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;
use lariat::MAX_TEXT_BYTES;

use crate::failure::{Failure, Result};
use crate::output::note;

/// `source` as UTF-8, if a byte-order mark says that it is UTF-16, and otherwise as it is.
pub fn decoded<R: Read>(source: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source)
}

/// All the text of `source`, with nothing taken out.
pub fn read_exactly(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let limit = MAX_TEXT_BYTES as u64 + 1;
    decoded(source)
        .take(limit)
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::Usage(format!("{name} cannot be read: {error}")))?;
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(too_long(name));
    }
    text_of(bytes, name)
}

pub fn too_long(name: &str) -> Failure {
    Failure::Usage(format!("{name} is above the limit of {MAX_TEXT_BYTES} bytes"))
}

pub fn text_of(bytes: Vec<u8>, name: &str) -> Result<String> {
    let unreadable = |why: &dyn std::fmt::Display| Failure::Usage(format!("{name} {why}"));
    if bytes.contains(&0) {
        return Err(unreadable(&"has NUL characters, so it is not UTF-8 text; save it as UTF-8"));
    }
    String::from_utf8(bytes)
        .map_err(|error| unreadable(&format!("is not UTF-8 text ({error}); save it as UTF-8")))
}

/// A text file, without what an editor adds.
pub fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path)
        .map_err(|error| Failure::Usage(format!("{name} cannot be read: {error}")))?;
    read_exactly(file, &name).map(|text| tidy(&text))
}

/// Text without what an editor adds: a byte-order mark, carriage returns and final newlines.
pub fn tidy(text: &str) -> String {
    without_editor_marks(text).trim_end_matches('\n').to_owned()
}

pub fn without_editor_marks(text: &str) -> String {
    text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Standard input, unless it is a terminal.
pub fn piped() -> Result<Option<String>> {
    if io::stdin().is_terminal() {
        return Ok(None);
    }
    let _reading = note_if_slow();
    read_exactly(io::stdin(), "standard input").map(Some)
}

/// Says why nothing is happening, unless the result is dropped within a few seconds.
pub fn note_if_slow() -> mpsc::Sender<()> {
    let (reading, done) = mpsc::channel();
    std::thread::spawn(move || {
        if done.recv_timeout(Duration::from_secs(3)) == Err(mpsc::RecvTimeoutError::Timeout) {
            note("Waiting for standard input to end. To give none, add </dev/null.");
        }
    });
    reading
}

/// The argument, then standard input, with a blank line between them if there are both.
pub fn argument_and_piped(argument: Option<&str>, what: &str) -> Result<String> {
    let piped = piped()?.as_deref().map(tidy).unwrap_or_default();
    let parts: Vec<_> =
        argument.into_iter().chain([piped.as_str()]).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() {
        return Err(missing(what));
    }
    Ok(parts.join("\n\n"))
}

pub fn missing(what: &str) -> Failure {
    Failure::Usage(format!("there is no {what}; give it as an argument or on standard input"))
}
