//! Reads what the person says: typed with a line editor, or piped.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use lariat::{MAX_TEXT_BYTES, SystemInfo};
use rustyline::error::ReadlineError;
use rustyline::history::{DefaultHistory, History};
use rustyline::{Config, DefaultEditor};

use crate::failure::{Failure, Result};
use crate::input::{tidy, too_long};
use crate::lines::Lines;
use crate::output::note;

const QUOTES: &str = "\"\"\"";
const REMEMBERED: usize = 1000;

pub enum Input {
    Piped(Lines),
    Typed { history: DefaultHistory, file: Option<PathBuf> },
}

pub enum Said {
    /// It may be a command.
    Line(String),
    /// Text between triple quotes, which is a message whatever it starts with.
    Quoted(String),
}

enum Line {
    Text(String),
    Interrupted,
    End,
}

impl Input {
    pub fn open(keeps_history: bool) -> Result<Self> {
        if !io::stdin().is_terminal() {
            return Lines::piped("messages").map(Self::Piped);
        }
        let mut history = DefaultHistory::with_config(&config());
        let file = keeps_history
            .then(SystemInfo::detect)
            .transpose()?
            .map(|it| it.home.join("chat-history"));
        if let Some(file) = file.as_ref().filter(|file| file.exists())
            && let Err(error) = history.load(file)
        {
            note(format!("{} cannot be read, so it is left as it is: {error}", file.display()));
            return Ok(Self::Typed { history, file: None });
        }
        Ok(Self::Typed { history, file })
    }

    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Typed { .. })
    }

    /// The next message or command, or `None` at the end. Ctrl-C discards what has been typed of one.
    pub fn next(&mut self) -> Result<Option<Said>> {
        let mut text = String::new();
        loop {
            match self.line(if text.is_empty() { "> " } else { ". " })? {
                Line::Text(line) => text += &line,
                Line::Interrupted => {
                    text.clear();
                    continue;
                }
                Line::End if text.is_empty() || self.is_typed() => return Ok(None),
                Line::End => return Err(Failure::Usage(format!("the input ends inside {QUOTES}"))),
            }
            if text.len() > MAX_TEXT_BYTES {
                return Err(too_long("the message"));
            }
            let said = match text.strip_prefix(QUOTES) {
                Some(rest) => rest
                    .trim_end_matches(' ')
                    .strip_suffix(QUOTES)
                    .map(|it| Said::Quoted(it.trim_matches('\n').into())),
                // In a pipe, a line that ends in a backslash is more likely a Windows path.
                None if self.is_typed() && text.ends_with('\\') => text.pop().and(None),
                None => Some(Said::Line(text.clone())),
            };
            if said.is_some() {
                self.remember(&text);
                return Ok(said);
            }
            text.push('\n');
        }
    }

    fn line(&mut self, prompt: &str) -> Result<Line> {
        let history = match self {
            Self::Piped(lines) => return Ok(lines.line()?.map_or(Line::End, Line::Text)),
            Self::Typed { history, .. } => history,
        };
        // The editor handles Ctrl-C for as long as it exists. One is made for each line, so that
        // Ctrl-C during a reply reaches our own handler.
        let editor = DefaultEditor::with_history(config(), std::mem::take(history));
        let mut editor = editor.map_err(io::Error::other)?;
        let line = editor.readline(prompt);
        *history = std::mem::take(editor.history_mut());
        match line {
            Ok(line) => Ok(Line::Text(tidy(&line))),
            Err(ReadlineError::Interrupted) => Ok(Line::Interrupted),
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(error) => Err(io::Error::other(error).into()),
        }
    }

    /// Each is appended at once, so that a crash loses none and two chats can share the file.
    fn remember(&mut self, text: &str) {
        let Self::Typed { history, file } = self else { return };
        let _ = history.add(text);
        let Some(path) = file else { return };
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        if let Err(error) = folder.map_err(Into::into).and_then(|()| history.append(path)) {
            note(format!(
                "What you type will not be kept, as {} cannot be written: {error}",
                path.display()
            ));
            *file = None;
        }
    }
}

fn config() -> Config {
    let builder = Config::builder().history_ignore_space(true);
    builder.clone().max_history_size(REMEMBERED).unwrap_or(builder).build()
}
