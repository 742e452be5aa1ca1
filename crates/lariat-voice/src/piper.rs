//! Piper voices: VITS models, each with a JSON file of settings beside it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use lariat_core::{AudioSource, Error, Result, SpeechOptions};
use lariat_phonemes::{Accent, Language, Notation, Word};
use rten::{NodeId, Value};
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::damage::damaged;
use crate::family::{
    Encoded, Facts, Family, Manner, Synthesizer, Voice, append_ids, check_durations, floats,
    frames_of, language_key, unknown_voice,
};
use crate::graph::{Graph, Plan, Values, Watch};
use crate::licence;

pub const FAMILY: Family = Family {
    name: "piper",
    input: "scales",
    notation: Notation::Espeak,
    varies: true,
    describe,
    load,
};

/// The settings of a voice with 900 speakers have 20 KB.
const MOST_SETTINGS_BYTES: u64 = 1 << 20;
const MOST_SPEAKERS: usize = 1 << 16;
/// Over two minutes, which is twice the slowest reading of a passage.
const MOST_FRAMES: usize = 12_000;

#[derive(Deserialize)]
struct Settings {
    dataset: Option<String>,
    audio: Audio,
    espeak: Espeak,
    language: Option<Locale>,
    inference: Inference,
    phoneme_type: Option<String>,
    /// Phonemes that the voice says in place of others.
    #[serde(default)]
    phoneme_map: HashMap<String, Vec<String>>,
    phoneme_id_map: HashMap<String, Vec<i32>>,
    num_speakers: usize,
    #[serde(default)]
    speaker_id_map: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
struct Audio {
    sample_rate: u32,
}

#[derive(Deserialize)]
struct Espeak {
    voice: String,
}

#[derive(Deserialize)]
struct Locale {
    code: String,
}

#[derive(Deserialize)]
struct Inference {
    noise_scale: f32,
    length_scale: f32,
    noise_w: f32,
}

impl Settings {
    fn read(model: &Path) -> Result<Self> {
        let path = model.with_added_extension("json");
        let refuse = |why: &dyn std::fmt::Display| {
            Error::model(format!("a Piper voice needs its settings in {}: {why}", path.display()))
        };
        let text =
            File::open(&path).and_then(|file| io::read_to_string(file.take(MOST_SETTINGS_BYTES)));
        let text = text.map_err(|error| refuse(&error))?;
        let settings: Self = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| refuse(&error))?;
        AudioSource::check_sample_rate(settings.audio.sample_rate)
            .map_err(|error| refuse(&error))?;
        if let Some(lacking) =
            ["^", "_", "$"].iter().find(|mark| !settings.phoneme_id_map.contains_key(**mark))
        {
            return Err(refuse(&format!("its phoneme_id_map lacks {lacking:?}")));
        }
        if settings.num_speakers > MOST_SPEAKERS {
            return Err(refuse(&format!("it has more than {MOST_SPEAKERS} speakers")));
        }
        Ok(settings)
    }

    /// The name of each speaker, in the order of their ids.
    fn speakers(&self) -> Vec<String> {
        let names: HashMap<_, _> =
            self.speaker_id_map.iter().map(|(name, &id)| (id, name)).collect();
        let lone = self.dataset.as_ref().filter(|_| self.num_speakers <= 1);
        let name =
            |id| names.get(&id).copied().or(lone).map_or_else(|| id.to_string(), String::clone);
        (0..self.num_speakers.max(1)).map(name).collect()
    }

    fn locale(&self) -> &str {
        self.language.as_ref().map_or(&self.espeak.voice, |locale| &locale.code)
    }

    /// The accent is that of the phonemes that it was trained on, which its name does not tell.
    fn language(&self) -> Language {
        let voice = self.espeak.voice.to_lowercase();
        let accent = match voice.as_str() {
            "en-us" => Accent::American,
            "en" | "en-gb" | "en-gb-x-rp" => Accent::British,
            _ => return Language::Espeak(voice),
        };
        Language::English { accent, day_first: !self.locale().to_lowercase().ends_with("us") }
    }

    fn ids(&self, symbol: char) -> Option<Vec<i32>> {
        let own = [symbol.to_string()];
        let symbols = self.phoneme_map.get(&own[0]).map_or(&own[..], Vec::as_slice);
        let padded = |symbol| {
            Some([&self.phoneme_id_map.get(symbol)?[..], &self.phoneme_id_map["_"]].concat())
        };
        symbols.iter().map(padded).collect::<Option<Vec<_>>>().map(|ids| ids.concat())
    }
}

fn describe(model: &Path) -> Result<Facts> {
    let settings = Settings::read(model)?;
    let facts = [("language", json!(settings.locale())), ("voices", json!(settings.speakers()))];
    // The licence of the whole repository does not cover each voice's data.
    let licence = licence::stated_in(&model.with_file_name("MODEL_CARD"))
        .map(|name| ("license", name.into()));
    Ok(facts.into_iter().chain(licence).map(|(name, value)| (name.into(), value)).collect())
}

struct Piper {
    settings: Settings,
    graph: Graph,
    /// The frames of each phoneme.
    durations: NodeId,
    /// The decoder's input.
    latent: NodeId,
    encoder: Plan,
    decoder: Plan,
}

fn load(model: &Path, graph: Graph) -> Result<Box<dyn Synthesizer>> {
    let settings = Settings::read(model)?;
    if let Some(kind) = settings.phoneme_type.as_ref().filter(|kind| *kind != "espeak") {
        let reason = "Lariat has only those of espeak-ng";
        return Err(Error::unsupported(format!("a Piper voice with {kind:?} phonemes"), reason));
    }
    if graph.inputs.len() != if settings.num_speakers > 1 { 4 } else { 3 } {
        let fault = "is another voice's: the two do not agree on the number of speakers";
        return Err(Error::model(format!("the JSON file beside {} {fault}", model.display())));
    }
    let durations = graph.find("rounding of durations", |node| node.operator == "Ceil")?.outputs[0];
    let latent = graph
        .find("decoder", |node| node.weights.as_deref() == Some("dec.conv_pre.weight"))?
        .inputs[0];
    let (encoder, decoder) =
        (graph.plan(&[], &[durations, latent]), graph.plan(&[latent], &[graph.output]));
    Ok(Box::new(Piper { settings, graph, durations, latent, encoder, decoder }))
}

impl Synthesizer for Piper {
    fn sample_rate(&self) -> u32 {
        self.settings.audio.sample_rate
    }

    fn voices(&self) -> Vec<String> {
        self.settings.speakers()
    }

    fn voice(&self, options: &SpeechOptions) -> Result<Voice> {
        let own = language_key(self.settings.locale());
        if let Some(given) = options.language.as_ref().filter(|given| language_key(given) != own) {
            let advice =
                "each language has Piper voices of its own, and all but English need espeak-ng";
            return Err(Error::invalid(
                "language",
                format!("this voice speaks {own}, not {given:?}; {advice}"),
            ));
        }
        let speakers = self.voices();
        let find = |name: &String| {
            let numbered = || name.parse().ok().filter(|&id| id < speakers.len());
            speakers
                .iter()
                .position(|known| known == name)
                .or_else(numbered)
                .ok_or_else(|| unknown_voice(name, &speakers))
        };
        let id = options.voice.as_ref().map_or(Ok(0), find)?;
        Ok(Voice { language: self.settings.language(), identity: Tensor::from([id as i32]).into() })
    }

    fn encode(&self, words: &[Word], manner: &mut Manner, watch: &Watch) -> Result<Encoded> {
        // Without the space, a voice tends to swallow its first sound.
        let mut ids: Vec<_> =
            "^ ".chars().filter_map(|mark| self.settings.ids(mark)).flatten().collect();
        let ranges = append_ids(words, &mut ids, |symbol| self.settings.ids(symbol));
        ids.extend(&self.settings.phoneme_id_map["$"]);
        let Inference { noise_scale, length_scale, noise_w } = self.settings.inference;
        let count = ids.len();
        let inputs: [Value; 4] = [
            Tensor::from_data(&[1, count], ids).into(),
            Tensor::from([count as i32]).into(),
            Tensor::from([noise_scale, length_scale, noise_w]).into(),
            manner.voice.identity.clone(),
        ];
        let (mut values, speed): (Values, _) =
            (self.graph.inputs.iter().copied().zip(inputs).collect(), manner.speed);
        let durations_id = self.durations;
        let set_speed = |id, value: &mut Value| match value {
            Value::FloatTensor(durations) if id == durations_id => {
                stretch(durations.iter_mut(), speed);
                check_durations(value, MOST_FRAMES)
            }
            _ => Ok(()),
        };
        self.graph.run(&self.encoder, &mut values, &mut manner.random, watch, &set_speed)?;
        let durations = floats(values.get(&self.durations).ok_or_else(lost)?)?;
        let signal = values.remove(&self.latent).and_then(Value::into_tensor::<f32>);
        let signal = signal.filter(|signal| signal.ndim() == 3).ok_or_else(lost)?;
        let (frames, words) = (0..signal.size(2), frames_of(&ranges, &durations));
        Ok(Encoded { signal, frames, samples_a_frame: self.decoder.upsampling, words })
    }

    /// With enough frames on either side, a part comes out as it would in the whole.
    fn decode(
        &self,
        signal: &Tensor<f32>,
        frames: Range<usize>,
        voice: &Voice,
        watch: &Watch,
    ) -> Result<Vec<f32>> {
        let reach = self.decoder.reach;
        let read = frames.start.saturating_sub(reach)..signal.size(2).min(frames.end + reach);
        let mut values =
            Values::from([(self.latent, signal.slice_axis(2, read.clone()).to_tensor().into())]);
        values.extend(self.graph.inputs.get(3).map(|&id| (id, voice.identity.clone())));
        self.graph.run(
            &self.decoder,
            &mut values,
            &mut fastrand::Rng::with_seed(0),
            watch,
            &|_, _| Ok(()),
        )?;
        let samples = floats(values.get(&self.graph.output).ok_or_else(lost)?)?;
        let sample = |frame: usize| (frame - read.start) * self.decoder.upsampling;
        Ok(samples.get(sample(frames.start)..sample(frames.end)).ok_or_else(lost)?.to_vec())
    }
}

fn lost() -> Error {
    damaged("a value of the voice has the wrong shape")
}

/// The graph's own scale rounds each duration up, so it could not make speech twice as fast.
/// Here the rounding of one is carried to the next.
fn stretch<'a>(durations: impl Iterator<Item = &'a mut f32>, speed: f32) {
    let mut owed = 0.0;
    for duration in durations {
        owed += *duration / speed;
        *duration = owed.round().max(0.0);
        owed -= *duration;
    }
}
