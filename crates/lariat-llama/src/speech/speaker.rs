//! Text to speech, one frame to a step.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use lariat_core::{
    AudioSource, CancelToken, Error, Event, Job, Output, Pcm, Prepared, Progress, Result, Sampling,
    SequentialModel, Speak, Speech, Stage, Step, StepContext, language_name, undeclared,
};
use lariat_media::AudioReader;

use super::family::SpeakerFamily;
use super::passages::first_passage;
use crate::Header;
use crate::control_escape::split_at_breaks;
use crate::ffi::{Bitmap, Candidates, Passage, Sampler, Synthesizer, Watch};
use crate::tokenizer::Tokenizer;

const SHORTEST_VOICE: Duration = Duration::from_secs(1);
const LONGEST_VOICE: Duration = Duration::from_secs(60);
/// How much of its own first speech a long text keeps, as the voice of its later passages.
const OWN_VOICE: Duration = Duration::from_secs(10);

pub struct Speaker {
    family: &'static dyn SpeakerFamily,
    synthesizer: Synthesizer,
    tokenizer: Arc<Tokenizer>,
    languages: Vec<String>,
    defaults: Sampling,
    candidates: Candidates,
}

pub struct Utterance {
    text: String,
    /// Bytes of the text in passages that are finished.
    spoken: usize,
    language: String,
    voice: Voice,
    sampling: Sampling,
    max_frames: usize,
    streamed: bool,
    run: Option<Run>,
    speech: Speech,
}

enum Voice {
    Known(Bitmap),
    /// The model picks a new voice for each passage, so the first one's speech is collected.
    Emerging(Vec<f32>),
}

/// The passage that the model is in.
struct Run {
    bytes: usize,
    sampler: Sampler,
    frames_left: usize,
}

impl Speaker {
    pub fn new(
        family: &'static dyn SpeakerFamily,
        mut synthesizer: Synthesizer,
        tokenizer: &Arc<Tokenizer>,
        header: &Header,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let languages = family.languages(&tokenizer.vocab);
        let defaults = family.sampling(&header.recommended_sampling());
        // The first passage copies the embedding table, which cannot be interrupted, so the load pays for it.
        let language = languages.first().map_or(family.default_language(), String::as_str);
        let watch = Watch { cancel, alive: &|| {}, on_node: &|_| true };
        synthesizer
            .begin(&Passage { text: ".", language, speaker: None, sampling: &defaults }, &watch)?;
        Ok(Self {
            family,
            synthesizer,
            tokenizer: Arc::clone(tokenizer),
            languages,
            defaults,
            candidates: Candidates::default(),
        })
    }

    fn language(&self, given: Option<&str>) -> Result<String> {
        let given = given.unwrap_or(self.family.default_language()).to_lowercase();
        let known = |name: &str| self.languages.iter().find(|known| *known == name).cloned();
        let unknown = || {
            Error::invalid(
                "language",
                format!("{given:?} is not one of {}", self.languages.join(", ")),
            )
        };
        known(&given).or_else(|| known(language_name(&given)?)).ok_or_else(unknown)
    }

    fn voice(&self, recording: AudioSource, cancel: &CancelToken) -> Result<Bitmap> {
        let no_encoder = || Error::unsupported("speaker", "the projector has no speaker encoder");
        let rate = self.synthesizer.projector.input_rate().ok_or_else(no_encoder)?;
        let samples = AudioReader::open(recording, rate)
            .and_then(|reader| reader.read_to_end(LONGEST_VOICE, cancel));
        let clip = Pcm::new(samples.map_err(|error| error.in_field("speaker"))?, rate);
        if clip.duration() < SHORTEST_VOICE {
            let reason = format!(
                "it lasts {:.0?}, and at least {SHORTEST_VOICE:?} is needed",
                clip.duration()
            );
            return Err(Error::invalid("speaker", reason));
        }
        Bitmap::audio(&clip.samples)
    }

    fn begin_passage(&mut self, utterance: &mut Utterance, step: &StepContext) -> Result<Run> {
        let rate = self.synthesizer.sample_rate();
        if let Voice::Emerging(samples) = &utterance.voice
            && samples.len() >= (SHORTEST_VOICE * rate).as_secs() as usize
        {
            utterance.voice =
                Voice::Known(self.voice(Pcm::new(samples.clone(), rate).into(), step.cancel)?);
        }
        let rest = &utterance.text[utterance.spoken..];
        let end = rest.len() - rest.trim_start().len() + first_passage(rest.trim_start());
        // mtmd tokenizes the text itself, so a control spelling is broken with a space, which is not heard.
        let text = split_at_breaks(&self.tokenizer.controls.escape(rest[..end].trim())).join(" ");

        let cells = self.synthesizer.context.settings().cells;
        let needed = self.tokenizer.encode(&text)?.len() + self.family.prompt_overhead();
        if needed >= cells {
            return Err(Error::context_exceeded(needed, cells));
        }
        let sampler = Sampler::new(&self.tokenizer.vocab, &utterance.sampling, cells)?;
        let speaker = if let Voice::Known(bitmap) = &utterance.voice { Some(bitmap) } else { None };
        let passage = Passage {
            text: &text,
            language: &utterance.language,
            speaker,
            sampling: &utterance.sampling,
        };
        let watch = Watch { cancel: step.cancel, alive: step.alive, on_node: &|_| true };
        let used = self.synthesizer.begin(&passage, &watch)?;
        let frames_left = self
            .family
            .frame_cap(&text)
            .min(cells.saturating_sub(used))
            .min(utterance.frames_left());
        Ok(Run { bytes: end, sampler, frames_left })
    }

    /// Makes a frame, or ends the passage. True while the passage goes on.
    fn advance(
        &mut self,
        run: &mut Run,
        utterance: &mut Utterance,
        step: &StepContext,
    ) -> Result<bool> {
        let (on_gpu, frames, in_vocoder) =
            (self.synthesizer.projector.on_gpu(), utterance.speech.frames, Cell::new(false));
        let family = self.family;
        let on_node = |node: &_| {
            if family.starts_vocoder(node) && !in_vocoder.replace(true) {
                (step.emit)(Event::Progress(Progress::new(Stage::Vocode, "", frames as u64, None)));
            }
            // A GPU's graph has splits, and those after a stop still run. In the code predictor
            // they would use garbage as indexes.
            !on_gpu || in_vocoder.get()
        };
        let watch = Watch { cancel: step.cancel, alive: step.alive, on_node: &on_node };

        self.candidates.fill(self.synthesizer.logits())?;
        let code = run.sampler.sample(&mut self.candidates)?;
        let is_cut = run.frames_left == 0 && !self.tokenizer.vocab.is_end(code);
        let goes_on = !is_cut && self.synthesizer.frame(code, &watch)?;
        if goes_on {
            run.frames_left = run.frames_left.saturating_sub(1);
            utterance.speech.frames += 1;
        } else {
            self.synthesizer.end(&watch)?;
            utterance.speech.truncated |= is_cut;
            utterance.spoken += run.bytes;
        }
        utterance.deliver(self.synthesizer.take_audio(), step);
        Ok(goes_on)
    }
}

impl Utterance {
    fn frames_left(&self) -> usize {
        self.max_frames.saturating_sub(self.speech.frames)
    }

    fn deliver(&mut self, samples: Vec<f32>, step: &StepContext) {
        let pcm = Pcm::new(samples, self.speech.audio.sample_rate);
        self.speech.duration += pcm.duration();
        if let Voice::Emerging(kept) = &mut self.voice {
            let room = (OWN_VOICE * pcm.sample_rate).as_secs() as usize - kept.len();
            kept.extend(pcm.samples.iter().take(room));
        }
        if !self.streamed {
            self.speech.audio.samples.extend(pcm.samples);
        } else if !pcm.samples.is_empty() {
            (step.emit)(Event::Audio(pcm));
        }
    }
}

impl SequentialModel for Speaker {
    type Request = Utterance;

    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Prepared<Utterance>> {
        let Job::Speak(Speak { text, options, streamed, .. }) = job else {
            return Err(undeclared(job));
        };
        let voice =
            options.speaker.clone().map(|recording| self.voice(recording, cancel)).transpose()?;
        let mut speech = Speech::default();
        speech.audio.sample_rate = self.synthesizer.sample_rate();
        let language = self.language(options.language.as_deref())?;
        // Only a passage of pushed text can be blank.
        if text.trim().is_empty() {
            return Ok(Prepared::Answered(Output::Speech(speech)));
        }
        Ok(Prepared::Queued(Utterance {
            text: text.trim_end().to_owned(),
            spoken: 0,
            language,
            voice: voice.map_or(Voice::Emerging(Vec::new()), Voice::Known),
            sampling: options.sampling.or(&self.defaults),
            max_frames: options.max_frames.unwrap_or(usize::MAX),
            streamed: *streamed,
            run: None,
            speech,
        }))
    }

    fn step(&mut self, utterance: &mut Utterance, step: &StepContext) -> Result<Step> {
        let Some(mut run) = utterance.run.take() else {
            let (done, total) = (utterance.spoken as u64, utterance.text.len() as u64);
            (step.emit)(Event::Progress(Progress::new(Stage::Speak, "", done, Some(total))));
            utterance.run = Some(self.begin_passage(utterance, step)?);
            return Ok(Step::Holding);
        };
        if self.advance(&mut run, utterance, step)? {
            utterance.run = Some(run);
            return Ok(Step::Holding);
        }
        let has_more = utterance.spoken < utterance.text.len();
        if has_more && utterance.frames_left() > 0 {
            return Ok(Step::Between);
        }
        utterance.speech.truncated |= has_more;
        Ok(Step::Done(Output::Speech(std::mem::take(&mut utterance.speech))))
    }

    fn rest(&self) {
        self.synthesizer.context.rest();
    }
}
