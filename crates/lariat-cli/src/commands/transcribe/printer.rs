//! Prints a transcript as it comes, so that an error or Ctrl-C loses none of it.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use lariat::{Cue, Error, Event, Segment, Subtitler, Transcript};

use super::format::{Format, Style};
use crate::failure::{Failure, Result};
use crate::output::{note, print, print_json, print_line};

pub struct Printer<'a> {
    style: &'a Style,
    subtitler: Subtitler,
    /// Live cues are printed at once, since the next words may be minutes away.
    is_live: bool,
    has_header: bool,
    shown: Transcript,
    /// The provisional words, on a terminal's last line.
    guess: Option<ProgressBar>,
}

impl<'a> Printer<'a> {
    pub fn new(style: &'a Style, is_live: bool) -> Result<Self> {
        let (subtitler, shown) = (Subtitler::new(&style.subtitles)?, Transcript::default());
        Ok(Self { style, subtitler, is_live, has_header: false, shown, guess: None })
    }

    pub fn show(&mut self, event: Event) -> Result {
        self.clear_guess();
        match event {
            Event::Segment(segment) => self.print(segment)?,
            Event::Provisional(text) if !text.is_empty() && io::stderr().is_terminal() => {
                // The newest words are at the end, so a long line loses its start.
                let style =
                    ProgressStyle::with_template("{wide_msg:>.dim}").map_err(io::Error::other)?;
                let line = ProgressBar::no_length().with_style(style);
                self.guess.insert(line).set_message(text.replace(char::is_control, " "));
            }
            _ => {}
        }
        Ok(())
    }

    fn clear_guess(&mut self) {
        self.guess.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn print(&mut self, segment: Segment) -> io::Result<()> {
        match self.style.format {
            Format::Text => print(&self.style.text(&segment))?,
            Format::Json => {}
            Format::Srt | Format::Vtt => {
                let mut cues = self.subtitler.push(&segment);
                if self.is_live {
                    cues.extend(self.subtitler.flush(segment.end));
                }
                self.print_cues(&cues)?;
            }
        }
        self.shown.push(segment);
        Ok(())
    }

    fn print_cues(&mut self, cues: &[Cue]) -> io::Result<()> {
        let Some(format) = self.style.format.subtitles() else { return Ok(()) };
        let header =
            if std::mem::replace(&mut self.has_header, true) { "" } else { format.header() };
        print(&(header.to_owned() + &format.write(cues)))
    }

    /// `name` tells the JSON of one file from that of the others.
    pub fn finish(mut self, outcome: Result<Transcript>, name: Option<&str>) -> Result<Transcript> {
        self.clear_guess();
        let cues =
            self.subtitler.flush(outcome.as_ref().map_or(Duration::ZERO, |all| all.duration));
        if outcome.is_ok() || !cues.is_empty() {
            self.print_cues(&cues)?;
        }
        if let Err(Failure::Lariat(Error::Truncated { partial, .. })) = &outcome {
            let unshown = partial.strip_prefix(&self.shown.text).unwrap_or(partial).trim();
            match self.style.format {
                Format::Text if !self.style.words => print_line(unshown)?,
                Format::Text | Format::Json => note(format!("The text so far: {partial}")),
                Format::Srt | Format::Vtt => {
                    note(format!("The text after the last cue: {unshown}"))
                }
            }
        }
        let transcript = outcome?;
        if self.style.format == Format::Json {
            let mut fields = self.style.json(&transcript);
            name.into_iter().for_each(|name| fields["file"] = name.into());
            print_json(&fields)?;
        }
        Ok(transcript)
    }
}
