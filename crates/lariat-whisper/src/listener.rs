//! Turns one window of audio into phrases.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use candle_core::Result;
use lariat_core::{Error, Monitor, TranscribeOptions};
use lariat_kernels::Level;
use lariat_media::{Excerpt, audible};

use crate::alignment::{onset_share, onsets};
use crate::checkpoint::{Config, folder_of};
use crate::decode::{Attempt, Search};
use crate::language::{Detection, Detector};
use crate::mel::{Mel, POSITIONS, SAMPLE_RATE, SAMPLES_PER_POSITION, SECOND};
use crate::network::kernels::softmax;
use crate::network::{Decoder, Encoder, Watch};
use crate::phrases::{Phrase, phrases};
use crate::vocabulary::{Language, Token, Vocabulary};
use crate::weights::Weights;

/// A reply that loops is drawn again at each of these in turn.
const TEMPERATURES: [f32; 5] = [0.2, 0.4, 0.6, 0.8, 1.0];
/// A longer window that loops is split instead, which keeps the repeats that were really spoken.
const LONGEST_REDRAWN: usize = 8 * SECOND;
/// Speech after the last word gets a pass of its own if it is this long, or a quarter of this when
/// the reply broke off.
const SHORTEST_REST: usize = SECOND;
/// The positions of a short window, at 50 a second. Below 10 s most single words loop, and above
/// 20 s little is saved.
const SHORT_WINDOWS: RangeInclusive<usize> = 512..=1_000;
/// The model tells the end of the speech by the silence after it.
const SHORT_WINDOW_SILENCE: usize = 150;
/// An auctioneer's pace.
const MOST_WORDS_A_SECOND: usize = 7;

pub struct Listener {
    pub mel: Mel,
    pub encoder: Encoder,
    pub decoder: Decoder,
    pub vocabulary: Vocabulary,
    onset_share: f32,
}

/// A request's options, as tokens.
pub struct Instruction {
    prompt: Vec<Token>,
    task: Token,
    /// The one that was asked for. An English-only model has none.
    language: Option<Language>,
    tries_short_window: bool,
}

pub enum Verdict {
    NoSpeech,
    /// The window is to be taken in two parts, cut at this sample.
    Split(usize),
    Spoken(Heard),
}

pub struct Heard {
    pub phrases: Vec<Phrase>,
    pub language: Option<Language>,
    pub no_speech: f32,
    pub temperature: f32,
    /// Where speech begins that the reply did not reach.
    pub rest: Option<usize>,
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
            onset_share: onset_share(config),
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
            tries_short_window: options.short_window == Some(true),
            task: if options.translate { vocabulary.translate } else { vocabulary.transcribe },
            language: options
                .language
                .as_deref()
                .map_or(Ok(None), |given| vocabulary.language(given))?,
        })
    }

    /// `previous` is the language of the last speech.
    pub fn listen(
        &self,
        window: &Excerpt,
        instruction: &Instruction,
        previous: Option<Language>,
        watch: Watch,
    ) -> Result<Verdict> {
        let speech = window.samples.len().div_ceil(SAMPLES_PER_POSITION);
        let positions = (speech + SHORT_WINDOW_SILENCE).max(*SHORT_WINDOWS.start());
        if instruction.tries_short_window && SHORT_WINDOWS.contains(&positions) {
            let verdict = self.listen_in(positions, window, instruction, previous, watch)?;
            if matches!(&verdict, Verdict::Spoken(heard) if heard.rest.is_none()) {
                return Ok(verdict);
            }
        }
        self.listen_in(POSITIONS, window, instruction, previous, watch)
    }

    /// In a window of fewer `positions` than the model was trained on, a doubtful reply is `NoSpeech`.
    fn listen_in(
        &self,
        positions: usize,
        window: &Excerpt,
        instruction: &Instruction,
        previous: Option<Language>,
        watch: Watch,
    ) -> Result<Verdict> {
        let (Self { decoder, vocabulary, .. }, length) = (self, window.samples.len());
        let spectrogram = self.mel.spectrogram(&window.samples, positions, watch)?;
        let encoded = self.encoder.encode(&spectrogram, watch)?;
        let heard = decoder.hear(&encoded, watch)?;

        // What would follow the start token tells both the language and whether anyone speaks.
        let first = decoder.begin(&heard).read_run(None, &[vocabulary.start], watch)?;
        let mut language = instruction.language;
        if language.is_none() && !vocabulary.languages.is_empty() {
            match (Detector { decoder, vocabulary, previous })
                .detect(window, &heard, &first[0], watch)?
            {
                Detection::One(detected) => language = Some(detected),
                Detection::ChangesAt(sample) => return Ok(Verdict::Split(sample)),
            }
        }
        let mut next = decoder.logits(&first).concat();
        softmax(&mut next);
        let no_speech = next[vocabulary.no_speech].max(0.0);

        let mut opening = [&instruction.prompt[..], &[vocabulary.start]].concat();
        opening.extend(language.iter().flat_map(|&(token, _)| [token, instruction.task]));
        let search = |temperature| {
            Search { decoder, vocabulary, temperature }.run(decoder.begin(&heard), &opening, watch)
        };
        let mut attempt = search(0.0)?;
        let sounds = audible(&window.samples, SAMPLE_RATE);
        let is_doubtful =
            positions < POSITIONS && (attempt.repeats || runs_on(&attempt, length, vocabulary));
        if is_doubtful || is_invented(&attempt, no_speech, sounds.is_empty()) {
            return Ok(Verdict::NoSpeech);
        }
        if attempt.repeats && length > LONGEST_REDRAWN {
            return Ok(Verdict::Split(window.best_cut(length / 3..length * 2 / 3, SAMPLE_RATE)));
        }
        for temperature in TEMPERATURES {
            if attempt.repeats {
                attempt = search(temperature)?;
            }
        }

        let onsets = onsets(&attempt.reply, length, self.onset_share);
        let phrases = phrases(&attempt.reply, &onsets, window, vocabulary);
        let Some(last) = phrases.last() else { return Ok(Verdict::NoSpeech) };
        // Each pass moves on, whatever the reply.
        let covered = last.end().max(SHORTEST_REST / 4).min(length);
        let least = if attempt.breaks_off { SHORTEST_REST / 4 } else { SHORTEST_REST };
        let unheard = |ranges: &[std::ops::Range<usize>]| -> usize {
            ranges.iter().map(|range| range.end.saturating_sub(range.start.max(covered))).sum()
        };
        let rest = (unheard(&window.speech).min(2 * unheard(&sounds)) >= least).then_some(covered);
        Ok(Verdict::Spoken(Heard {
            phrases,
            language,
            no_speech,
            temperature: attempt.temperature,
            rest,
        }))
    }
}

/// Whether a word comes twice in a row, the first two come again, or there are more than so many
/// `samples` could hold. That is how a short window goes wrong, too briefly for the test of a loop.
fn runs_on(attempt: &Attempt, samples: usize, vocabulary: &Vocabulary) -> bool {
    let tokens: Vec<_> = attempt.reply.iter().map(|drawn| drawn.token).collect();
    let text = vocabulary.decode(&tokens).to_lowercase();
    let words: Vec<_> =
        text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let mut pairs = words.windows(2).enumerate();
    words.len() > MOST_WORDS_A_SECOND * samples.div_ceil(SECOND)
        || pairs.any(|(at, pair)| pair[0] == pair[1] || (at > 0 && pair == &words[..2]))
}

/// Whether a reply was made up from noise, given the model's own probability of no speech.
///
/// The first test is OpenAI's. It lets "Thank you for watching!" through on plain hiss, so the
/// bar for the reply's probability rises with that of no speech, and steady sound needs a sure
/// reply. large-v3-turbo gives no speech a probability near 0, so only that last test can hold for it.
fn is_invented(attempt: &Attempt, no_speech: f32, is_steady: bool) -> bool {
    (no_speech > 0.6 && (attempt.mean_logprob < -1.0 || attempt.repeats))
        || (no_speech > 0.8 && attempt.mean_logprob < -0.5)
        || (is_steady && (no_speech > 0.3 || attempt.mean_logprob < -0.5))
}
