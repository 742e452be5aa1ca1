//! What a family of speech models provides. Each has a file, and an entry in `FAMILIES`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use lariat_core::{Error, Result, SpeechOptions};
use lariat_phonemes::{Language, Notation, Word};
use rten::Value;
use rten_onnx::onnx::ModelProto;
use rten_tensor::{AsView, Tensor};

use crate::damage::damaged;
use crate::graph::{Graph, Watch};
use crate::{kokoro, piper};

const FAMILIES: &[Family] = &[piper::FAMILY, kokoro::FAMILY];

/// Facts for `inspect`, by name.
pub type Facts = BTreeMap<String, serde_json::Value>;

pub struct Family {
    pub name: &'static str,
    /// An input that only its graphs have.
    pub input: &'static str,
    pub notation: Notation,
    /// Whether its graphs draw noise.
    pub varies: bool,
    /// Reads the files that lie beside the model's.
    pub describe: fn(&Path) -> Result<Facts>,
    pub load: fn(&Path, Graph) -> Result<Box<dyn Synthesizer>>,
}

impl Family {
    pub fn of(file: &ModelProto, path: &Path) -> Result<&'static Self> {
        let inputs = &file.graph.as_ref().ok_or_else(|| damaged("it has no graph"))?.input;
        let has_input =
            |family: &&Self| inputs.iter().any(|input| input.name.as_deref() == Some(family.input));
        FAMILIES.iter().find(has_input).ok_or_else(|| {
            let known = "the only ONNX models that Lariat runs";
            Error::model(format!(
                "{} is not a Piper voice or Kokoro, which are {known}",
                path.display()
            ))
        })
    }
}

/// A loaded model.
pub trait Synthesizer {
    fn sample_rate(&self) -> u32;

    /// Their names, with the default first.
    fn voices(&self) -> Vec<String>;

    /// The voice that a request asks for, by name or by language.
    fn voice(&self, options: &SpeechOptions) -> Result<Voice>;

    /// Runs the model on some words, as far as it must before any of their audio.
    fn encode(&self, words: &[Word], manner: &mut Manner, watch: &Watch) -> Result<Encoded>;

    /// The samples of some of those frames.
    fn decode(
        &self,
        signal: &Tensor<f32>,
        frames: Range<usize>,
        voice: &Voice,
        watch: &Watch,
    ) -> Result<Vec<f32>>;
}

pub struct Voice {
    pub language: Language,
    /// What tells the graph who is speaking.
    pub identity: Value,
}

/// How a request is to be spoken.
pub struct Manner {
    pub voice: Voice,
    pub speed: f32,
    pub random: fastrand::Rng,
}

/// Words on their way to being audio.
pub struct Encoded {
    pub signal: Tensor<f32>,
    /// The frames that are to be heard.
    pub frames: Range<usize>,
    pub samples_a_frame: usize,
    /// The frames of each word.
    pub words: Vec<Range<usize>>,
}

/// Appends the ids of each symbol of `words`, and returns which belong to each word's sounds.
pub fn append_ids(
    words: &[Word],
    ids: &mut Vec<i32>,
    ids_of: impl Fn(char) -> Option<Vec<i32>>,
) -> Vec<Range<usize>> {
    let mut append = |(index, word): (usize, &Word)| {
        let start = ids.len();
        for symbol in word.phonemes.chars() {
            let known = ids_of(symbol);
            if known.is_none() {
                tracing::warn!("the voice has no sound {symbol:?}, so a word is said without it");
            }
            ids.extend(known.into_iter().flatten());
        }
        let sounds = start..ids.len();
        let space = (index + 1 < words.len()).then_some(' ');
        ids.extend(word.pause.into_iter().chain(space).filter_map(&ids_of).flatten());
        sounds
    };
    words.iter().enumerate().map(&mut append).collect()
}

/// The frames of each range of ids, from the frames that each id lasts.
pub fn frames_of(ranges: &[Range<usize>], durations: &[f32]) -> Vec<Range<usize>> {
    let start = |id: usize| durations.iter().take(id).sum::<f32>() as usize;
    ranges.iter().map(|ids| start(ids.start)..start(ids.end)).collect()
}

/// Refuses durations that only damaged weights give, before memory is set aside for them.
pub fn check_durations(durations: &Value, most: usize) -> Result<()> {
    let durations = floats(durations)?;
    let (total, are_valid) =
        (durations.iter().sum::<f32>(), durations.iter().all(|&frames| frames >= 0.0));
    if are_valid && total <= most as f32 {
        Ok(())
    } else {
        Err(damaged(format!("it gave a passage {total} frames")))
    }
}

pub fn floats(value: &Value) -> Result<Vec<f32>> {
    Ok(value.as_tensor_view::<f32>().ok_or_else(|| damaged("a value is not of floats"))?.to_vec())
}

pub fn unknown_voice(name: &str, known: &[String]) -> Error {
    const SHOWN: usize = 60;
    let more = if known.len() > SHOWN { ", and more that `lariat inspect` lists" } else { "" };
    let known = known[..known.len().min(SHOWN)].join(", ");
    Error::invalid("voice", format!("{name:?} is not one of {known}{more}"))
}

/// The usual name of a language, so that `fr`, `French` and `fr-CA` are the same.
pub fn language_key(given: &str) -> String {
    let code = given.trim().split(['-', '_']).next().unwrap_or_default();
    lariat_core::language_name(given).map_or_else(|| code.to_lowercase(), String::from)
}
