//! Shows a conversation: each word as it is heard, or every event as JSON.

use lariat::{Event, ReplyOutcome};

use crate::failure::{Failure, Result};
use crate::output::{note_inline, print};

pub struct Display {
    json: bool,
    /// Standard output carries the sound, so all text goes to standard error.
    is_stdout_taken: bool,
    /// The reply so far, and how many of its bytes have been shown.
    text: String,
    shown: usize,
    is_line_open: bool,
    pub has_last_turn_failed: bool,
}

impl Display {
    pub fn new(json: bool, is_stdout_taken: bool) -> Self {
        Self {
            json,
            is_stdout_taken,
            text: String::new(),
            shown: 0,
            is_line_open: false,
            has_last_turn_failed: false,
        }
    }

    pub fn show(&mut self, event: Event) -> Result {
        match &event {
            Event::Error(_) => self.has_last_turn_failed = true,
            Event::ReplyEnded(reply) => {
                self.has_last_turn_failed = reply.outcome == ReplyOutcome::Failed
            }
            _ => {}
        }
        if self.json {
            return self.print(&(lariat_wire::event_json(&event)? + "\n"));
        }
        match event {
            Event::Transcript(turn) if !turn.text.is_empty() => {
                self.end_line("")?;
                self.print(&format!("> {}\n", turn.text))
            }
            Event::Text(more) => {
                self.text += &more;
                Ok(())
            }
            Event::Words(words) => self.show_until(words.last().map_or(0, |word| word.bytes.end)),
            Event::Error(error) => {
                self.end_line("")?;
                Failure::from(error).print();
                Ok(())
            }
            Event::ReplyEnded(reply) => {
                self.show_until(reply.text.len())?;
                self.end_line(if reply.outcome == ReplyOutcome::Interrupted {
                    " …"
                } else {
                    ""
                })?;
                (self.text, self.shown, self.is_line_open) = Default::default();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn show_until(&mut self, end: usize) -> Result {
        let Some(more) = self.text.get(self.shown..end).filter(|more| !more.is_empty()) else {
            return Ok(());
        };
        self.print(more)?;
        (self.shown, self.is_line_open) = (end, true);
        Ok(())
    }

    fn end_line(&mut self, mark: &str) -> Result {
        if std::mem::take(&mut self.is_line_open) {
            self.print(&format!("{mark}\n"))
        } else {
            Ok(())
        }
    }

    fn print(&self, text: &str) -> Result {
        if self.is_stdout_taken {
            note_inline(text);
            return Ok(());
        }
        Ok(print(text)?)
    }
}
