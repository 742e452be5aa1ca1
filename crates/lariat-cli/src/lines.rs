//! Reads standard input a line at a time, in batches of whatever has arrived.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use lariat::MAX_TEXT_BYTES;

use crate::failure::{Failure, Result};
use crate::input::{decoded, read_exactly, tidy};

/// Enough lines to keep the model busy, and few enough that their results take little memory.
const BATCH_LINES: usize = 256;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Lines {
    input: BufReader<Box<dyn Read>>,
    count: usize,
}

impl Lines {
    /// The lines of standard input. A terminal is refused, as having no `what`.
    pub fn piped(what: &str) -> Result<Self> {
        if io::stdin().is_terminal() {
            return Err(Self::none(what));
        }
        let input: Box<dyn Read> = Box::new(decoded(io::stdin()));
        Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, input), count: 0 })
    }

    pub fn none(what: &str) -> Failure {
        Failure::Usage(format!(
            "there are no {what}; give them as arguments, or one a line on standard input"
        ))
    }

    /// Waits for one line, and adds those that need no wait. It is empty at the end.
    pub fn batch(&mut self) -> Result<Vec<String>> {
        let mut lines = Vec::from_iter(self.line()?);
        let mut bytes: usize = lines.iter().map(String::len).sum();
        while lines.len() < BATCH_LINES
            && bytes < BUFFER_BYTES
            && self.input.buffer().contains(&b'\n')
        {
            lines.extend(self.line()?.inspect(|line| bytes += line.len()));
        }
        // In a file with carriage returns alone, what was read as one line is several.
        Ok(lines.iter().flat_map(|line| line.split('\n')).map(str::to_owned).collect())
    }

    /// The next line, without its ending or a byte-order mark.
    pub fn line(&mut self) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        (&mut self.input).take(MAX_TEXT_BYTES as u64 + 1).read_until(b'\n', &mut bytes)?;
        if bytes.is_empty() {
            return Ok(None);
        }
        self.count += 1;
        let name = format!("line {} of standard input", self.count);
        read_exactly(bytes.as_slice(), &name).map(|line| Some(tidy(&line)))
    }
}
