//! An argument and then standard input, in pieces as they arrive.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};

use crate::failure::{Failure, Result};
use crate::input;

const NAME: &str = "standard input";
const PIECE_BYTES: usize = 1 << 16;

/// The text that [`input::argument_and_piped`] gives whole, but for its final newlines.
pub struct ArrivingText {
    first: Option<String>,
    rest: Receiver<Result<String>>,
}

impl ArrivingText {
    /// Waits for the first word, so that no model is fetched for nothing.
    pub fn start(argument: Option<&str>) -> Result<Self> {
        let (send, rest) = mpsc::sync_channel(1);
        let mut first = argument
            .filter(|text| !text.is_empty())
            .map_or(String::new(), |text| format!("{text}\n\n"));
        if !io::stdin().is_terminal() {
            let waiting = input::note_if_slow();
            std::thread::spawn(move || {
                read(&send, Some(waiting)).map_err(|failure| send.send(Err(failure)))
            });
        } else {
            drop(send);
        }
        while first.trim().is_empty() && first.len() <= lariat::MAX_TEXT_BYTES {
            first += &rest.recv().map_err(|_| input::missing("text"))??;
        }
        Ok(Self { first: Some(first), rest })
    }

    /// Waits for all of it.
    pub fn whole(self) -> Result<String> {
        let mut text = String::new();
        for piece in self {
            text += &piece?;
            if text.len() > lariat::MAX_TEXT_BYTES + PIECE_BYTES {
                return Err(input::too_long(NAME));
            }
        }
        Ok(text.trim_end_matches('\n').into())
    }
}

impl Iterator for ArrivingText {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.first.take().map(Ok).or_else(|| self.rest.recv().ok())
    }
}

/// Dropping `waiting` withdraws the note that nothing has come.
fn read(send: &SyncSender<Result<String>>, mut waiting: Option<impl Sized>) -> Result {
    let (mut source, mut block, mut bytes) =
        (input::decoded(io::stdin()), vec![0; PIECE_BYTES], Vec::new());
    loop {
        let count = source
            .read(&mut block)
            .map_err(|error| Failure::Usage(format!("{NAME} cannot be read: {error}")))?;
        waiting.take();
        bytes.extend(&block[..count]);
        // A read can end inside a character, or between the two of a Windows line break.
        let whole = match str::from_utf8(&bytes) {
            Err(error) if count > 0 && error.error_len().is_none() => error.valid_up_to(),
            _ => bytes.len() - usize::from(count > 0 && bytes.ends_with(b"\r")),
        };
        let text = input::text_of(bytes.drain(..whole).collect(), NAME)?;
        if send.send(Ok(input::without_editor_marks(&text))).is_err() || count == 0 {
            return Ok(());
        }
    }
}
