//! A transcript as subtitles.
//!
//! A segment is cut into `pieces`, between which a line may break. `layout` chooses the breaks,
//! this file times the cues, and `format` writes them.

mod format;
mod layout;
mod pieces;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::time::Duration;

pub use format::SubtitleFormat;
use pieces::Piece;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Segment, Transcript, setters};

const LINE_WIDTHS: RangeInclusive<usize> = 10..=200;
/// Times are in whole milliseconds, as the formats have them.
const LONGEST_CUE: u64 = 7_000;
/// What a reader needs to notice a cue and read a word or two.
const SHORTEST_CUE: u64 = 1_000;
const CHARACTERS_PER_SECOND: u64 = 17;
/// Two frames. A cue that outlasts its words leaves this before the next, so the change is seen.
const GAP: u64 = 80;
/// The layout of this many cues stays open, since the next words may change it.
const OPEN_CUES: usize = 2;

/// How subtitles are laid out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SubtitleOptions {
    /// The most characters in a line, from 10 to 200. Default: 42. Full-width characters count for
    /// more, so that 16 of them fill such a line.
    pub line_width: usize,
}

impl Default for SubtitleOptions {
    fn default() -> Self {
        Self { line_width: 42 }
    }
}

impl SubtitleOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { line_width: usize }

    /// Checks the options, as laying out subtitles does.
    pub fn validate(&self) -> Result<()> {
        if LINE_WIDTHS.contains(&self.line_width) {
            return Ok(());
        }
        let (least, most) = LINE_WIDTHS.into_inner();
        Err(Error::invalid("line_width", format!("it must be from {least} to {most}")))
    }
}

/// One subtitle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cue {
    /// Its place among the cues, counting from 1.
    pub number: usize,
    /// When it appears.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub start: Duration,
    /// When it goes.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub end: Duration,
    /// One line or two, as plain text.
    pub lines: Vec<String>,
}

/// Makes cues from segments as they arrive. They are those that the whole transcript would get.
///
/// ```
/// # use lariat_core as lariat;
/// # let (segments, duration) = ([], std::time::Duration::ZERO);
/// use lariat::{SubtitleFormat, SubtitleOptions, Subtitler};
///
/// let mut subtitler = Subtitler::new(&SubtitleOptions::new().line_width(37))?;
/// for segment in &segments {
///     print!("{}", SubtitleFormat::Srt.write(&subtitler.push(segment)));
/// }
/// print!("{}", SubtitleFormat::Srt.write(&subtitler.flush(duration)));
/// # Ok::<(), lariat::Error>(())
/// ```
#[derive(Debug)]
pub struct Subtitler {
    /// In the units of a piece's width.
    line_width: u64,
    pending: Vec<Piece>,
    cues_made: usize,
    last_cue_end: u64,
    last_piece_end: u64,
}

impl Subtitler {
    /// Starts with no cues.
    pub fn new(options: &SubtitleOptions) -> Result<Self> {
        options.validate().map(|()| Self::of_width(options.line_width))
    }

    fn of_width(characters: usize) -> Self {
        Self {
            line_width: characters as u64 * pieces::NARROW,
            pending: Vec::new(),
            cues_made: 0,
            last_cue_end: 0,
            last_piece_end: 0,
        }
    }

    /// Adds the next segment, and returns the cues that later ones can no longer change.
    pub fn push(&mut self, segment: &Segment) -> Vec<Cue> {
        pieces::append(&mut self.pending, segment, self.last_piece_end, self.line_width);
        self.last_piece_end = self.pending.last().map_or(self.last_piece_end, |piece| piece.end);
        self.take(OPEN_CUES, u64::MAX)
    }

    /// Returns the cues that are left. The last is not held beyond `end`, where the audio ends.
    pub fn flush(&mut self, end: Duration) -> Vec<Cue> {
        // A transcript that was put together by hand may have no duration.
        let end = Some(millis(end)).filter(|&end| end >= self.last_piece_end.max(1));
        self.take(0, end.unwrap_or(u64::MAX))
    }

    fn take(&mut self, left_open: usize, end_of_audio: u64) -> Vec<Cue> {
        let mut layouts = layout::choose(&self.pending, self.line_width);
        layouts.truncate(layouts.len().saturating_sub(left_open));
        let mut cues = Vec::new();
        for layout in &layouts {
            let (shown, later) = self.pending[layout.start..].split_at(layout.end - layout.start);
            let start = shown[0].start.max(self.last_cue_end);
            let latest = later.first().map_or(end_of_audio, |next| next.start.saturating_sub(GAP));
            let read = (start + time_to_read(pieces::width(shown))).min(latest);
            let end = read.max(shown[shown.len() - 1].end).clamp(start + 1, start + LONGEST_CUE);
            let (upper, lower) = shown.split_at(layout.second_line - layout.start);
            let lines = [upper, lower].into_iter().filter(|line| !line.is_empty());
            (self.cues_made, self.last_cue_end) = (self.cues_made + 1, end);
            cues.push(Cue {
                number: self.cues_made,
                start: Duration::from_millis(start),
                end: Duration::from_millis(end),
                lines: lines.map(pieces::join).collect(),
            });
        }
        self.pending.drain(..layouts.last().map_or(0, |layout| layout.end));
        cues
    }

    fn all(mut self, transcript: &Transcript) -> Vec<Cue> {
        let mut cues: Vec<_> = transcript.segments.iter().flat_map(|one| self.push(one)).collect();
        cues.extend(self.flush(transcript.duration));
        cues
    }
}

impl Transcript {
    /// The cues of its subtitles: at most two lines and 7 seconds each, and broken at clauses.
    pub fn cues(&self, options: &SubtitleOptions) -> Result<Vec<Cue>> {
        Subtitler::new(options).map(|subtitler| subtitler.all(self))
    }

    /// A whole subtitle file.
    pub fn to_subtitles(
        &self,
        format: SubtitleFormat,
        options: &SubtitleOptions,
    ) -> Result<String> {
        self.cues(options).map(|cues| format.header().to_owned() + &format.write(&cues))
    }

    /// SubRip subtitles, with the default options.
    pub fn to_srt(&self) -> String {
        self.to_subtitles(SubtitleFormat::Srt, &SubtitleOptions::new()).unwrap_or_default()
    }

    /// WebVTT subtitles, with the default options.
    pub fn to_vtt(&self) -> String {
        self.to_subtitles(SubtitleFormat::Vtt, &SubtitleOptions::new()).unwrap_or_default()
    }
}

fn time_to_read(width: u64) -> u64 {
    (width * 1_000).div_ceil(CHARACTERS_PER_SECOND * pieces::NARROW).max(SHORTEST_CUE)
}

/// It stops at some 35 years, so that no sum or product of times overflows.
fn millis(time: Duration) -> u64 {
    time.as_millis().min(1 << 40) as u64
}
