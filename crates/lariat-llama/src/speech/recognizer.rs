//! Speech to text, one window of audio after another.

use std::sync::Arc;
use std::time::Duration;

use lariat_core::{
    CancelToken, Error, Event, Job, Logprob, Output, Prepared, Result, Sampling, Segment,
    SequentialModel, Step, StepContext, TextStream, Transcribe, Transcript, undeclared,
};
use lariat_media::{Excerpt, Packing, WindowedAudio};

use super::family::RecognizerFamily;
use super::repetition;
use crate::control_escape::MEDIA_MARK;
use crate::ffi::{
    Batch, Bitmap, Candidates, Chunk, Chunks, Context, Model, Projector, Sampler, Template, Token,
    TokenKind, Watch,
};
use crate::reply::logprob_of;
use crate::tokenizer::Tokenizer;

/// Several times what 30 s of fast speech takes.
const DEFAULT_MAX_TOKENS: usize = 512;

pub struct Recognizer {
    family: &'static dyn RecognizerFamily,
    context: Context,
    projector: Projector,
    template: Template,
    tokenizer: Arc<Tokenizer>,
    sample_rate: u32,
    candidates: Candidates,
}

pub struct Recording {
    audio: WindowedAudio,
    /// The prompt on each side of the audio.
    before: Vec<Token>,
    after: Vec<Token>,
    /// The start of the reply, if the prompt ends with one.
    opening: String,
    max_tokens: usize,
    run: Option<Run>,
    transcript: Transcript,
}

/// The window that the model is in.
struct Run {
    start: Duration,
    end: Duration,
    chosen: Vec<u32>,
    logprob: f32,
    position: usize,
    /// The tokens to read before the next is chosen.
    unread: Vec<Token>,
    sampler: Sampler,
    stream: TextStream,
    reply: String,
    tokens_left: usize,
    /// What `tokens_left` counts down to.
    limit: &'static str,
}

impl Recognizer {
    pub fn new(
        family: &'static dyn RecognizerFamily,
        model: &Model,
        context: Context,
        projector: Projector,
        tokenizer: &Arc<Tokenizer>,
    ) -> Result<Self> {
        Ok(Self {
            family,
            template: Template::new(model).map_err(broken_template)?,
            sample_rate: projector
                .input_rate()
                .ok_or_else(|| Error::model("the projector has no audio encoder"))?,
            context,
            projector,
            tokenizer: Arc::clone(tokenizer),
            candidates: Candidates::default(),
        })
    }

    /// Puts a window's audio into the cache, after the start of the prompt.
    fn listen(
        &mut self,
        mut window: Excerpt,
        recording: &Recording,
        step: &StepContext,
    ) -> Result<Run> {
        let span = window.span().unwrap_or_default();
        let shortest = (*self.family.window().start() * self.sample_rate).as_secs() as usize;
        window.samples.resize(window.samples.len().max(shortest), 0.0);
        let chunks = Chunks::new(&self.projector, &Bitmap::audio(&window.samples)?)?;
        let cells = self.context.settings().cells;
        let needed = recording.before.len()
            + chunks.iter().map(|chunk| chunk.cells()).sum::<usize>()
            + recording.after.len();
        if needed >= cells {
            return Err(Error::context_exceeded(needed, cells));
        }

        self.context.truncate(0, 0);
        let watch = Watch { cancel: step.cancel, alive: step.alive, on_node: &|_| true };
        let (mut position, mut unread) = (0, recording.before.clone());
        for chunk in chunks.iter() {
            match chunk {
                Chunk::Tokens(tokens) => unread.extend(tokens),
                Chunk::Media(media) => {
                    self.read(&mut position, &mut unread, step)?;
                    position = media.feed(&self.projector, &mut self.context, position, &watch)?;
                }
            }
        }
        unread.extend(&recording.after);
        Ok(Run {
            start: recording.audio.time_of(span.start),
            end: recording.audio.time_of(span.end),
            chosen: Vec::new(),
            logprob: 0.0,
            position,
            unread,
            sampler: Sampler::new(&self.tokenizer.vocab, &Sampling::greedy(), cells)?,
            stream: TextStream::default(),
            reply: recording.opening.clone(),
            tokens_left: recording.max_tokens.min(cells - needed),
            limit: if recording.max_tokens <= cells - needed {
                "max_tokens"
            } else {
                "the end of the context"
            },
        })
    }

    /// Moves tokens into the cache, and returns the index of the last one's logits.
    fn read(
        &mut self,
        position: &mut usize,
        unread: &mut Vec<Token>,
        step: &StepContext,
    ) -> Result<usize> {
        let (cancel, alive, mut last) = (step.cancel, step.alive, None);
        for slice in std::mem::take(unread).chunks(self.context.settings().batch) {
            let mut batch = Batch::default();
            last = batch.push(0, *position, slice, true);
            self.context.decode(batch, &|| {
                alive();
                cancel.is_cancelled()
            })?;
            cancel.check()?;
            *position += slice.len();
        }
        Ok(last.unwrap_or_default())
    }

    /// Chooses the next token. True if it ends the reply.
    fn write(&mut self, run: &mut Run, step: &StepContext) -> Result<bool> {
        let index = self.read(&mut run.position, &mut run.unread, step)?;
        self.candidates.fill(self.context.logits(index)?)?;
        let token = run.sampler.sample(&mut self.candidates)?;
        let vocab = &self.tokenizer.vocab;
        let Logprob { token: id, logprob, bytes: piece, .. } =
            logprob_of(token, self.context.logits(index)?, 0, vocab);
        run.chosen.push(id);
        run.logprob += logprob;
        if !vocab.is_end(token)
            && (vocab.kind(token) != TokenKind::Control || self.family.keeps_control(&piece))
        {
            run.reply += &run.stream.push(&piece);
        }
        run.unread.push(token);
        run.tokens_left -= 1;
        Ok(vocab.is_end(token))
    }
}

impl Run {
    /// Repairs a reply that its limit stopped inside a loop. False if it has no such loop.
    fn drop_final_loop(&mut self) -> bool {
        let Some(repaired) = repetition::without_final_loop(&self.reply) else { return false };
        tracing::warn!(
            "the recogniser fell into a loop in the segment that starts at {:.1?}, so words at its \
             end may be missing",
            self.start
        );
        self.reply = repaired;
        true
    }
}

impl Recording {
    /// Adds a window's words to the transcript, and returns them unless there are none.
    fn record(&mut self, run: &Run, family: &dyn RecognizerFamily) -> Option<Segment> {
        let reply = repetition::collapse_loops(&run.reply);
        let (language, words) = family.parse_reply(&reply);
        if words.is_empty() {
            return None;
        }
        let mut segment = Segment::default();
        (segment.start, segment.end, segment.text) = (run.start, run.end, words.to_owned());
        segment.language = language;
        segment.decoding.tokens.clone_from(&run.chosen);
        segment.decoding.mean_logprob = (run.logprob / run.chosen.len() as f32).max(f32::MIN);
        self.transcript.push(segment.clone());
        Some(segment)
    }
}

impl SequentialModel for Recognizer {
    type Request = Recording;

    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Prepared<Recording>> {
        let Job::Transcribe(Transcribe { audio, options }) = job else {
            return Err(undeclared(job));
        };
        let opening = options.language.as_deref().map(|name| self.family.reply_opening(name));
        let opening = opening.transpose()?.unwrap_or_default();
        let context = self.tokenizer.controls.escape(options.prompt.as_deref().unwrap_or_default());
        let rendered = self.template.render(&self.family.messages(&context), false);
        let prompt = rendered.map_err(broken_template)?.prompt + &opening;
        let (before, after) = prompt
            .split_once(MEDIA_MARK)
            .ok_or_else(|| broken_template("it drops the audio".into()))?;
        Ok(Prepared::Queued(Recording {
            audio: WindowedAudio::open(
                audio.clone(),
                options.track,
                self.sample_rate,
                *self.family.window().end(),
                options.voice_filter.unwrap_or(false).then_some(Packing::Unbroken),
            )?,
            before: self.tokenizer.encode_prompt(before, self.context.settings().cells, cancel)?,
            after: self.tokenizer.encode_escaped(after, cancel)?,
            opening,
            max_tokens: options.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            run: None,
            transcript: Transcript::default(),
        }))
    }

    fn step(&mut self, recording: &mut Recording, step: &StepContext) -> Result<Step> {
        if let Some(mut run) = recording.run.take() {
            let ended = self.write(&mut run, step)?;
            if !ended && run.tokens_left > 0 {
                recording.run = Some(run);
                return Ok(Step::Holding);
            }
            // A loop is not stopped when it first shows, since the model may still leave it.
            let is_cut = !ended && !run.drop_final_loop();
            let segment = recording.record(&run, self.family);
            if is_cut {
                let reason =
                    format!("the segment that starts at {:.1?} reached {}", run.start, run.limit);
                return Err(Error::truncated(
                    reason,
                    std::mem::take(&mut recording.transcript.text),
                ));
            }
            segment.map(Event::Segment).into_iter().for_each(step.emit);
            return Ok(Step::Between);
        }

        recording.audio.progress().map(Event::Progress).into_iter().for_each(step.emit);
        let Some(window) = recording.audio.advance()? else {
            recording.transcript.duration = recording.audio.duration();
            return Ok(if recording.audio.is_read() {
                Step::Done(Output::Transcript(std::mem::take(&mut recording.transcript)))
            } else {
                Step::Between
            });
        };
        recording.run = Some(self.listen(window, recording, step)?);
        Ok(Step::Holding)
    }

    fn rest(&self) {
        self.context.rest();
    }
}

fn broken_template(cause: String) -> Error {
    Error::model(format!("the recogniser's chat template is broken: {cause}"))
}
