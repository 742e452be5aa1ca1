//! Results go to stdout and notes to stderr. Neither panics when its reader has gone.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

/// Prints text at once. A terminal is spared control characters, which a model or a file could
/// use to send it commands.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(printable(text).as_bytes())?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    stdout.flush()
}

pub fn print_line(line: impl Display) -> io::Result<()> {
    print(&format!("{line}\n"))
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print_line(serde_json::to_string(value)?)
}

/// Prints `name  value` rows, with the values lined up.
pub fn print_fields(fields: &[(&str, String)]) -> io::Result<()> {
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    fields.iter().try_for_each(|(name, value)| print_line(format!("{name:width$}  {value}")))
}

pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

/// Like [`note`], with no line break.
pub fn note_inline(text: &str) {
    let _ = write!(io::stderr(), "{}", printable(text));
}

fn printable(text: &str) -> String {
    text.chars()
        .filter(|&character| !character.is_control() || matches!(character, '\n' | '\t'))
        .collect()
}
