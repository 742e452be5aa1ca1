//! Turns one window of audio into phrases.

use std::path::PathBuf;

use candle_core::Result;
use lariat_core::{Error, Monitor, TranscribeOptions};
use lariat_kernels::Level;
use lariat_media::audible;

use crate::checkpoint::{Config, folder_of};
use crate::decode::Attempt;
use crate::mel::{Mel, SAMPLE_RATE};
use crate::network::kernels::softmax;
use crate::network::{Decoder, EncodedAudio, Encoder, Watch};
use crate::timing::{Phrase, phrases, trim};
use crate::vocabulary::{Token, Vocabulary};
use crate::weights::Weights;

/// A reply that loops is drawn again at each of these in turn.
const TEMPERATURES: [f32; 5] = [0.2, 0.4, 0.6, 0.8, 1.0];
/// A longer window that loops is split instead, which keeps the repeats that were really spoken.
const LONGEST_REDRAWN: usize = 8 * SAMPLE_RATE as usize;
/// Sound after the last word gets a pass of its own if it is this long, or a quarter of this when
/// the reply broke off.
const SHORTEST_REST: usize = SAMPLE_RATE as usize;

pub struct Listener {
    pub mel: Mel,
    pub encoder: Encoder,
    pub decoder: Decoder,
    pub vocabulary: Vocabulary,
}

/// A request's options, as tokens.
pub struct Instruction {
    prompt: Vec<Token>,
    task: Token,
    /// Unknown until the first speech, unless it was given. An English-only model has none.
    language: Option<(Token, &'static str)>,
}

pub enum Verdict {
    NoSpeech,
    /// The reply looped, and the window is long enough to take in halves.
    Split,
    Spoken {
        phrases: Vec<Phrase>,
        language: &'static str,
        /// Where speech begins that the reply did not reach.
        rest: Option<usize>,
    },
}

impl Listener {
    pub fn load(
        files: &[PathBuf],
        config: &Config,
        kernels: Option<Level>,
        monitor: Monitor,
    ) -> lariat_core::Result<Self> {
        let weights = Weights::open(files)?;
        let mut reader = weights.reader(kernels, monitor);
        Ok(Self {
            vocabulary: Vocabulary::read(folder_of(files)?, config)?,
            mel: Mel::new(config.num_mel_bins).map_err(Error::model)?,
            encoder: Encoder::load(&mut reader, config)?,
            decoder: Decoder::load(&mut reader, config)?,
        })
    }

    pub fn instruction(&self, options: &TranscribeOptions) -> lariat_core::Result<Instruction> {
        let vocabulary = &self.vocabulary;
        let most = self.decoder.context() / 2 - 1;
        let text = options.prompt.as_deref().unwrap_or_default();
        let mut prompt: Vec<_> = vocabulary.encode(text).take(most + 1).collect();
        if prompt.len() > most {
            return Err(Error::invalid(
                "prompt",
                format!("it is above Whisper's limit of {most} tokens"),
            ));
        }
        if !prompt.is_empty() {
            prompt.insert(0, vocabulary.start_of_prompt);
        }
        Ok(Instruction {
            prompt,
            task: if options.translate { vocabulary.translate } else { vocabulary.transcribe },
            language: options
                .language
                .as_deref()
                .map_or(Ok(None), |given| vocabulary.language(given))?,
        })
    }

    /// The first speech that this hears settles the language of `instruction`.
    pub fn listen(
        &self,
        samples: &[f32],
        instruction: &mut Instruction,
        watch: Watch,
    ) -> Result<Verdict> {
        let vocabulary = &self.vocabulary;
        let encoded = self.encoder.encode(&self.mel.spectrogram(samples, watch)?, watch)?;
        let heard = self.decoder.hear(&encoded, watch)?;

        // What would follow the start token tells both the language and whether anyone speaks.
        let (mut first, _) = self.decoder.begin(&heard).read(&[vocabulary.start], watch)?;
        let likeliest =
            vocabulary.languages.iter().max_by(|a, b| first[a.0].total_cmp(&first[b.0]));
        let language = instruction.language.or(likeliest.copied());
        softmax(&mut first);

        let mut opening = [&instruction.prompt[..], &[vocabulary.start]].concat();
        opening.extend(language.iter().flat_map(|&(token, _)| [token, instruction.task]));
        let mut attempt = self.draw(&heard, &opening, 0.0, watch)?;
        let sounds = audible(samples, SAMPLE_RATE);
        if is_invented(&attempt, first[vocabulary.no_speech], sounds.is_empty()) {
            return Ok(Verdict::NoSpeech);
        }
        if attempt.repeats && samples.len() > LONGEST_REDRAWN {
            return Ok(Verdict::Split);
        }
        for temperature in TEMPERATURES {
            if attempt.repeats {
                attempt = self.draw(&heard, &opening, temperature, watch)?;
            }
        }

        let phrases = phrases(&attempt.reply, &sounds, samples.len(), vocabulary);
        let Some(last) = phrases.last() else { return Ok(Verdict::NoSpeech) };
        // Each pass moves on, whatever the reply.
        let covered = last.span.end.max(SHORTEST_REST / 4);
        let least = if attempt.breaks_off { SHORTEST_REST / 4 } else { SHORTEST_REST };
        let rest = trim(&sounds, covered..samples.len()).filter(|rest| rest.len() >= least);
        instruction.language = language;
        let language = language.map_or("english", |(_, name)| name);
        Ok(Verdict::Spoken { phrases, language, rest: rest.map(|_| covered) })
    }

    fn draw(
        &self,
        heard: &EncodedAudio,
        opening: &[Token],
        temperature: f32,
        watch: Watch,
    ) -> Result<Attempt> {
        let context = self.decoder.context();
        let most = (context / 2).min(context - opening.len());
        Attempt::draw(
            self.decoder.begin(heard),
            opening,
            most,
            temperature,
            &self.vocabulary,
            watch,
        )
    }
}

/// Whether a reply was made up from noise, given the model's own probability of no speech.
///
/// The first test is OpenAI's. It lets "Thank you for watching!" through on plain hiss, so the
/// bar for the reply's probability rises with that of no speech, and steady sound always fails.
fn is_invented(attempt: &Attempt, no_speech: f32, is_steady: bool) -> bool {
    (no_speech > 0.6 && (attempt.mean_logprob < -1.0 || attempt.repeats))
        || (no_speech > 0.8 && attempt.mean_logprob < -0.5)
        || (no_speech > 0.3 && is_steady)
}
