//! Synthetic speech of any length, with known words and times. `talk/make.sh` made its clips.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use lariat_core::{CancelToken, Pcm, Segment};
use lariat_media::AudioReader;

/// The real recogniser of the tests. It is downloaded on first use.
pub const WHISPER: &str = "hf://openai/whisper-tiny";
/// "Muchas gracias por la información. Es muy importante para mi familia."
pub const SPANISH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/talk/spanish.ogg");
/// "What is the capital of France?", in the public-domain voice of [`PIPER_JOHN`](crate::PIPER_JOHN).
pub const QUESTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/talk/question.ogg");

const SENTENCES: &str = include_str!("../talk/sentences.txt");
/// The silence before each sentence, in turn.
const PAUSES: [f64; 7] = [0.3, 0.6, 3.0, 0.4, 1.2, 0.7, 0.35];
const RATE: u32 = 16_000;

/// English sentences with pauses between them.
pub struct Talk {
    /// At 16 kHz.
    pub pcm: Pcm,
    /// Each sentence, and the seconds that it spans.
    pub sentences: Vec<(&'static str, Range<f64>)>,
}

impl Talk {
    /// A sentence and its pause take about 3.6 s. They come round again after nine.
    pub fn new(count: usize) -> Self {
        let clip = |index: usize| {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("talk/{index}.ogg"));
            let reader = AudioReader::open(file.into(), RATE).unwrap();
            reader.read_to_end(Duration::MAX, &CancelToken::default()).unwrap()
        };
        let clips: Vec<_> = SENTENCES.lines().zip((0..).map(clip)).take(count).collect();
        let mut talk = Self { pcm: Pcm::new(Vec::new(), RATE), sentences: Vec::new() };
        for ((text, samples), pause) in clips.iter().cycle().zip(PAUSES.iter().cycle()).take(count)
        {
            talk.pcm.samples.extend(vec![0.0; (pause * f64::from(RATE)) as usize]);
            let start = talk.pcm.duration().as_secs_f64();
            talk.pcm.samples.extend(samples);
            talk.sentences.push((text, start..talk.pcm.duration().as_secs_f64()));
        }
        talk
    }

    /// The seconds by which the worst start or end of `segments` is off. It is an error unless they
    /// are in order and, a few words aside, hold each sentence once.
    pub fn timing_error(&self, segments: &[Segment]) -> Result<f64, String> {
        if let Some(pair) = segments.windows(2).find(|pair| pair[0].end > pair[1].start) {
            return Err(format!("out of order: {pair:?}"));
        }
        let (mut rest, mut worst) = (segments, 0.0_f64);
        let mut sentences = self.sentences.iter();
        while let Some((text, span)) = sentences.next() {
            let (mut said, mut span) = (words(text), span.clone());
            let (own, heard) = loop {
                let has_begun = |segment: &&Segment| segment.start.as_secs_f64() < span.end - 0.2;
                let own = &rest[..rest.iter().take_while(has_begun).count()];
                let heard: Vec<_> = own.iter().flat_map(|segment| words(&segment.text)).collect();
                // A segment may run on into the next sentence.
                match (heard.len() > said.len() + 2).then(|| sentences.next()).flatten() {
                    Some((text, next)) => {
                        said.extend(words(text));
                        span.end = next.end;
                    }
                    None => break (own, heard),
                }
            };
            rest = &rest[own.len()..];
            let missed = said.iter().filter(|word| !heard.contains(word)).count();
            if missed * 3 > said.len() || heard.len().abs_diff(said.len()) > 2 {
                return Err(format!("{said:?} at {span:.1?} was heard as {heard:?}"));
            }
            let (start, end) = (own[0].start.as_secs_f64(), own[own.len() - 1].end.as_secs_f64());
            worst = worst.max((start - span.start).abs()).max((end - span.end).abs());
        }
        rest.first().map_or(Ok(worst), |extra| Err(format!("after the end: {extra:?}")))
    }
}

/// In lower case, and without punctuation.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}
