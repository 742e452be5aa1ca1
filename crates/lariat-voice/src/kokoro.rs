//! Kokoro 1.0: one StyleTTS 2 model, with a file of styles for each voice in a `voices` folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lariat_core::{Error, Result, SpeechOptions};
use lariat_phonemes::{Accent, Language, Notation, Word};
use rten::{NodeId, Value};
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use serde_json::json;

use crate::damage::damaged;
use crate::family::{
    Encoded, Facts, Family, Manner, Synthesizer, Voice, append_ids, check_durations, floats,
    frames_of, language_key, unknown_voice,
};
use crate::graph::{Graph, Plan, Values, Watch};
use crate::licence;

pub const FAMILY: Family = Family {
    name: "kokoro",
    input: "style",
    notation: Notation::Misaki,
    varies: false,
    describe,
    load,
};

/// The symbol of each id. A `$` is an id that has none.
const SYMBOLS: &str = "\
    $;:,.!?$$—…\"()“” \u{303}ʣʥʦʨᵝꭧAI$$$$$O$Q$ST$$W$Yᵊabcdef$hijklmnopqrstuvwxyzɑɐɒæ$$βɔɕç$ɖðʤə$\
    ɚɛɜ$$ɟ$ɡ$$$$$$ɥ$ɨɪʝ$$$$$$ɯɰŋɳɲɴø$ɸθœ$$ɹ$ɾɻ$ʁɽʂʃʈʧ$ʊʋ$ʌɣɤ$χʎ$$$ʒʔ$$$$$$$ˈˌː$$$ʰ$ʲ$$$$↓$→↗↘$$$ᵻ";
/// The first letter of a voice's name, its language, and espeak-ng's name for that. Japanese and
/// Chinese are missing, since Kokoro learnt those from other phonemes than espeak-ng's.
const LANGUAGES: [(char, &str, &str); 7] = [
    ('a', "english", "en-us"),
    ('b', "english", "en-gb"),
    ('e', "spanish", "es"),
    ('f', "french", "fr-fr"),
    ('h', "hindi", "hi"),
    ('i', "italian", "it"),
    ('p', "portuguese", "pt-br"),
];
const BEST_VOICE: &str = "af_heart";
/// A voice has a style for each number of phonemes.
const STYLES: [usize; 2] = [510, 256];
const SAMPLES_A_FRAME: usize = 600;
/// A minute and a half, which is above the slowest reading of a passage.
const MOST_FRAMES: usize = 3_600;
/// The model starts with a third of a second of silence, which would only delay the first word.
const QUIETEST_SOUND: f32 = 0.003;
const FRAMES_BEFORE_SOUND: usize = 2;

/// The folders of a model's other files: its own, and the repository's if it is in `onnx`.
fn folders(model: &Path) -> impl Iterator<Item = &Path> {
    let is_nested = model.parent().is_some_and(|folder| folder.ends_with("onnx"));
    model.ancestors().skip(1).take(1 + usize::from(is_nested))
}

fn voice_files(model: &Path) -> BTreeMap<String, PathBuf> {
    let entries =
        folders(model).flat_map(|folder| fs::read_dir(folder.join("voices"))).flatten().flatten();
    let named = entries.filter_map(|entry| {
        Some((entry.file_name().to_str()?.strip_suffix(".bin")?.to_owned(), entry.path()))
    });
    named.filter(|(name, _)| !name.starts_with('.')).collect()
}

fn names(files: &BTreeMap<String, PathBuf>) -> Vec<String> {
    let mut names: Vec<_> = files.keys().cloned().collect();
    names.sort_by_key(|name| name != BEST_VOICE);
    names
}

fn describe(model: &Path) -> Result<Facts> {
    let licence = folders(model).find_map(|folder| licence::stated_in(&folder.join("README.md")));
    let voices = ("voices".into(), json!(names(&voice_files(model))));
    Ok([voices].into_iter().chain(licence.map(|name| ("license".into(), name.into()))).collect())
}

struct Kokoro {
    graph: Graph,
    voices: BTreeMap<String, PathBuf>,
    /// The frames of each phoneme.
    durations: NodeId,
    /// The tangent of each phase of the source's spectrum.
    tangents: NodeId,
    plan: Plan,
}

fn load(model: &Path, graph: Graph) -> Result<Box<dyn Synthesizer>> {
    let rounded = graph.find("rounding of durations", |node| node.operator == "Round")?.outputs[0];
    let durations =
        graph.find("durations", |node| node.inputs.first() == Some(&rounded))?.outputs[0];
    let tangents = graph.find("phase", |node| node.operator == "Atan")?.inputs[0];
    let plan = graph.plan(&[], &[durations, tangents, graph.output]);
    Ok(Box::new(Kokoro { graph, voices: voice_files(model), durations, tangents, plan }))
}

/// The language that a name such as `bf_emma` gives. Any other name is taken for American.
fn letter_of(name: &str) -> char {
    if let [letter, b'f' | b'm', b'_', ..] = name.as_bytes() { char::from(*letter) } else { 'a' }
}

fn read_styles(path: &Path) -> Result<Value> {
    let refuse =
        |why: &dyn std::fmt::Display| Error::invalid("voice", format!("{} {why}", path.display()));
    let (mut bytes, size) = (Vec::new(), 4 * STYLES[0] * STYLES[1]);
    let read = File::open(path).and_then(|file| file.take(2 * size as u64).read_to_end(&mut bytes));
    read.map_err(|error| refuse(&format!("cannot be read: {error}")))?;
    // Some files have two more styles, which are never used.
    if ![size, size + 8 * STYLES[1]].contains(&bytes.len()) {
        return Err(refuse(&format!("is not a Kokoro voice, which has {size} bytes")));
    }
    let values: Vec<_> =
        bytes[..size].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    if !values.iter().all(|value| value.is_finite()) {
        return Err(refuse(&"has values that are not finite"));
    }
    Ok(Tensor::from_data(&STYLES, values).into())
}

impl Kokoro {
    fn default_voice(&self, letter: Option<char>) -> Result<&Path> {
        let fits = |name: &String| letter.is_none_or(|letter| letter == letter_of(name));
        let name = self.voices().into_iter().find(fits).ok_or_else(|| {
            let advice =
                "put its .bin file in a `voices` folder beside the model, or give the file's path";
            let lack = if self.voices.is_empty() {
                "Kokoro has none"
            } else {
                "Kokoro has none for that language"
            };
            Error::invalid("voice", format!("{lack}; {advice}"))
        })?;
        Ok(&self.voices[&name])
    }
}

impl Synthesizer for Kokoro {
    fn sample_rate(&self) -> u32 {
        24_000
    }

    fn voices(&self) -> Vec<String> {
        names(&self.voices)
    }

    fn voice(&self, options: &SpeechOptions) -> Result<Voice> {
        let unknown = |field, what: &str| {
            let known = "English, French, Hindi, Italian, Portuguese and Spanish";
            Error::invalid(field, format!("Lariat speaks {known} with Kokoro, and not {what}"))
        };
        let letter_for = |given: &String| {
            let is_british = given.to_lowercase().replace('_', "-") == "en-gb";
            let found = LANGUAGES
                .iter()
                .skip(is_british.into())
                .find(|entry| entry.1 == language_key(given));
            found.map(|entry| entry.0).ok_or_else(|| unknown("language", &format!("{given:?}")))
        };
        let asked = options.language.as_ref().map(letter_for).transpose()?;
        let path = match (options.voice_file(), &options.voice) {
            (Some(path), _) => Path::new(path),
            (None, Some(name)) if !self.voices.is_empty() => {
                self.voices.get(name).ok_or_else(|| unknown_voice(name, &self.voices()))?
            }
            _ => self.default_voice(asked)?,
        };
        let own = letter_of(&path.file_name().unwrap_or_default().to_string_lossy());
        // A British voice stays British when plain English is asked for.
        let letter = asked.filter(|&asked| (asked, own) != ('a', 'b')).unwrap_or(own);
        let language = match LANGUAGES.iter().find(|entry| entry.0 == letter) {
            Some(('a', ..)) => Language::English { accent: Accent::American, day_first: false },
            Some(('b', ..)) => Language::English { accent: Accent::British, day_first: true },
            Some((.., espeak)) => Language::Espeak((*espeak).into()),
            None => return Err(unknown("voice", "the language of this voice")),
        };
        Ok(Voice { language, identity: read_styles(path)? })
    }

    /// The model normalises over time, so it has to make all of the audio at once.
    fn encode(&self, words: &[Word], manner: &mut Manner, watch: &Watch) -> Result<Encoded> {
        let id_of = |symbol| Some(vec![SYMBOLS.chars().position(|known| known == symbol)? as i32]);
        let mut ids = vec![0];
        let ranges = append_ids(words, &mut ids, id_of);
        let styles = manner.voice.identity.as_tensor_view::<f32>().ok_or_else(lost)?;
        let row = (ids.len() - 1).min(STYLES[0] - 1);
        ids.push(0);
        let inputs: [Value; 3] = [
            Tensor::from_data(&[1, ids.len()], ids).into(),
            styles.slice_axis(0, row..row + 1).to_tensor().into(),
            Tensor::from([manner.speed]).into(),
        ];
        let mut values: Values = self.graph.inputs.iter().copied().zip(inputs).collect();
        let (durations, tangents) = (self.durations, self.tangents);
        let amend = |id, value: &mut Value| {
            match value {
                // A silent bin has a phase of 0/0, which would spread to every sample.
                Value::FloatTensor(values) if id == tangents => {
                    values.apply(|&x| if x.is_nan() { 0.0 } else { x })
                }
                _ if id == durations => check_durations(value, MOST_FRAMES)?,
                _ => {}
            }
            Ok(())
        };
        self.graph.run(&self.plan, &mut values, &mut manner.random, watch, &amend)?;
        let durations = floats(values.get(&self.durations).ok_or_else(lost)?)?;
        let samples = floats(values.get(&self.graph.output).ok_or_else(lost)?)?;
        let silence = samples.iter().take_while(|sample| sample.abs() < QUIETEST_SOUND).count()
            / SAMPLES_A_FRAME;
        let frames = silence.saturating_sub(FRAMES_BEFORE_SOUND)..samples.len() / SAMPLES_A_FRAME;
        let (signal, words) = (Tensor::from_vec(samples), frames_of(&ranges, &durations));
        Ok(Encoded { signal, frames, samples_a_frame: SAMPLES_A_FRAME, words })
    }

    fn decode(
        &self,
        signal: &Tensor<f32>,
        frames: Range<usize>,
        _: &Voice,
        _: &Watch,
    ) -> Result<Vec<f32>> {
        Ok(signal
            .slice_axis(0, frames.start * SAMPLES_A_FRAME..frames.end * SAMPLES_A_FRAME)
            .to_vec())
    }
}

fn lost() -> Error {
    damaged("a value of the model has the wrong shape")
}
