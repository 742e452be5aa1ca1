//! Writes cues as SubRip or WebVTT.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cue;

/// A kind of subtitle file. In each, the text of a cue cannot become markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SubtitleFormat {
    /// SubRip. It has no escapes, so text that a player would take for markup or for a timing is
    /// broken up with the invisible U+2060 WORD JOINER.
    Srt,
    /// WebVTT, with `&`, `<` and `>` escaped.
    Vtt,
}

impl SubtitleFormat {
    /// What a file has before its first cue.
    pub fn header(self) -> &'static str {
        match self {
            Self::Srt => "",
            Self::Vtt => "WEBVTT\n\n",
        }
    }

    /// These cues, to follow the header or earlier cues.
    pub fn write(self, cues: &[Cue]) -> String {
        cues.iter().map(|cue| self.write_one(cue)).collect()
    }

    fn write_one(self, cue: &Cue) -> String {
        let timing = |mark| format!("{} --> {}", clock(cue.start, mark), clock(cue.end, mark));
        let text = cue.lines.join("\n");
        match self {
            Self::Srt => {
                let text = text.replace('<', "<\u{2060}").replace('{', "{\u{2060}");
                let text = text.replace('\\', "\\\u{2060}").replace("-->", "--\u{2060}>");
                format!("{}\n{}\n{text}\n\n", cue.number, timing(','))
            }
            Self::Vtt => {
                let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                // Players that are built on ffmpeg take these for a line break or a space.
                let text = ['N', 'n', 'h'].iter().fold(text, |text, letter| {
                    text.replace(&format!("\\{letter}"), &format!("\\\u{2060}{letter}"))
                });
                format!("{}\n{text}\n\n", timing('.'))
            }
        }
    }
}

fn clock(time: Duration, decimal_mark: char) -> String {
    let (seconds, millis) = (time.as_secs(), time.subsec_millis());
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{millis:03}")
}
