//! A transcript as SubRip or WebVTT subtitles.

use std::time::Duration;

use crate::Transcript;

impl Transcript {
    /// SubRip subtitles, one cue a segment.
    ///
    /// The format has no escapes, so text that a player would take for markup or for a timing is
    /// broken up with the invisible U+2060 WORD JOINER.
    pub fn to_srt(&self) -> String {
        let cue = |(index, (timing, text)): (usize, (String, String))| {
            let text = text.replace('<', "<\u{2060}").replace('{', "{\u{2060}");
            let text = text.replace('\\', "\\\u{2060}").replace("-->", "--\u{2060}>");
            format!("{}\n{timing}\n{text}\n\n", index + 1)
        };
        self.cues(',').enumerate().map(cue).collect()
    }

    /// WebVTT subtitles, one cue a segment, with `&`, `<` and `>` escaped.
    pub fn to_vtt(&self) -> String {
        self.cues('.').fold("WEBVTT\n\n".to_owned(), |file, (timing, text)| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            file + &format!("{timing}\n{text}\n\n")
        })
    }

    /// Each cue's timing line and its text. That is one line, since a blank one would end the cue.
    fn cues(&self, decimal_mark: char) -> impl Iterator<Item = (String, String)> {
        self.segments.iter().map(move |segment| {
            let (start, end) =
                (clock(segment.start, decimal_mark), clock(segment.end, decimal_mark));
            let lines = segment.text.split(char::is_control).filter(|line| !line.is_empty());
            (format!("{start} --> {end}"), lines.collect::<Vec<_>>().join(" "))
        })
    }
}

fn clock(time: Duration, decimal_mark: char) -> String {
    let (seconds, millis) = (time.as_secs(), time.subsec_millis());
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{hours:02}:{minutes:02}:{seconds:02}{decimal_mark}{millis:03}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Segment;

    fn transcript(segments: &[(u64, u64, &str)]) -> Transcript {
        let mut transcript = Transcript::default();
        for &(start, end, text) in segments {
            let (start, end) = (Duration::from_millis(start), Duration::from_millis(end));
            transcript.push(Segment { start, end, text: text.into() });
        }
        transcript
    }

    #[test]
    fn cues_are_numbered_and_timed() {
        let spoken = transcript(&[(0, 1_500, "Hello."), (3_599_999, 3_723_040, "Bye.")]);
        assert_eq!(
            spoken.to_srt(),
            "1\n00:00:00,000 --> 00:00:01,500\nHello.\n\n2\n00:59:59,999 --> 01:02:03,040\nBye.\n\n"
        );
        assert_eq!(
            spoken.to_vtt(),
            "WEBVTT\n\n00:00:00.000 --> 00:00:01.500\nHello.\n\n00:59:59.999 --> 01:02:03.040\nBye.\n\n"
        );
        assert_eq!(transcript(&[]).to_srt(), "");
        assert_eq!(transcript(&[]).to_vtt(), "WEBVTT\n\n");
    }

    #[test]
    fn text_cannot_become_markup_or_a_cue() {
        let spoken = transcript(&[(0, 1, "<i>R&D</i> {\\an8}\r\n\r\n0:01 --> 0:02")]);
        assert!(
            spoken.to_vtt().ends_with("\n&lt;i&gt;R&amp;D&lt;/i&gt; {\\an8} 0:01 --&gt; 0:02\n\n")
        );
        let srt = spoken.to_srt();
        let text = srt.lines().nth(2).unwrap();
        assert!(["<i", "</", "{\\", "\\a", "-->"].iter().all(|markup| !text.contains(markup)));
        assert_eq!(text.replace('\u{2060}', ""), "<i>R&D</i> {\\an8} 0:01 --> 0:02");
    }
}
