//! A transcript as text, JSON or subtitles.

use std::path::Path;

use clap::ValueEnum;
use lariat::{Segment, SubtitleFormat, SubtitleOptions, Transcript, Word};
use serde_json::{Value, json};

use crate::failure::{Failure, Result};

#[derive(ValueEnum, Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
    Srt,
    Vtt,
}

impl Format {
    pub fn of(file: &Path) -> Result<Self> {
        let extension = file.extension().unwrap_or_default();
        let mut all = Self::value_variants().iter().copied();
        all.find(|format| extension.eq_ignore_ascii_case(format.extension())).ok_or_else(|| {
            let file = file.display();
            Failure::Usage(format!(
                "{file} does not end in .txt, .json, .srt or .vtt; give --format"
            ))
        })
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Json => "json",
            Self::Srt => "srt",
            Self::Vtt => "vtt",
        }
    }

    pub fn subtitles(self) -> Option<SubtitleFormat> {
        match self {
            Self::Text | Self::Json => None,
            Self::Srt => Some(SubtitleFormat::Srt),
            Self::Vtt => Some(SubtitleFormat::Vtt),
        }
    }
}

pub struct Style {
    pub format: Format,
    pub words: bool,
    pub subtitles: SubtitleOptions,
}

impl Style {
    pub fn whole(&self, transcript: &Transcript) -> Result<String> {
        Ok(match (self.format.subtitles(), self.format) {
            (Some(format), _) => transcript.to_subtitles(format, &self.subtitles)?,
            (None, Format::Json) => format!("{}\n", self.json(transcript)),
            (None, _) => transcript.segments.iter().map(|segment| self.text(segment)).collect(),
        })
    }

    /// A line for the segment, or for each word: its start, end, confidence and text, with tabs between.
    pub fn text(&self, segment: &Segment) -> String {
        let row = |Word { text, start, end, confidence, .. }: &Word| {
            format!(
                "{:.2}\t{:.2}\t{confidence:.2}\t{text}\n",
                start.as_secs_f64(),
                end.as_secs_f64()
            )
        };
        if self.words {
            segment.words.iter().map(row).collect()
        } else {
            format!("{}\n", segment.text)
        }
    }

    /// Times are in seconds.
    pub fn json(&self, transcript: &Transcript) -> Value {
        let segments = transcript.segments.iter().map(|segment| {
            let mut fields = json!(segment);
            if let Some(fields) = fields.as_object_mut() {
                fields.retain(|name, _| name != "decoding" && (self.words || name != "words"));
            }
            fields
        });
        json!({
            "text": transcript.text,
            "language": transcript.language,
            "no_speech": transcript.no_speech(),
            "duration": transcript.duration.as_secs_f64(),
            "segments": segments.collect::<Value>(),
        })
    }
}
