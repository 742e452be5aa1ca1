//! Finds a person's turns in live audio, and writes each down.
//!
//! Recognition starts in any pause that may end the turn, and is cancelled if the person goes on.
//! A sound with no vowel may be a cough, so it is reported only if the recogniser finds words in it.
//! Time is counted in samples, so nothing here needs a timer or a thread.

use std::collections::VecDeque;
use std::task::{Context, Poll};
use std::time::Duration;

use lariat_core::{
    AudioSource, Error, Pcm, Result, Runtime, Segment, TranscribeOptions, Transcript,
    VoiceActivity, VoiceDetectorOptions,
};
use lariat_media::{VoiceDetector, samples_in};

use crate::{Engine, Task};

/// A turn that the detector has not ended by then is ended anyway. Without one, more is refused.
const LONGEST_TURN: Duration = Duration::from_secs(300);
/// The detector reports speech once it has lasted, so this much more is kept than a turn needs.
const DETECTION_DELAY: Duration = Duration::from_secs(1);
/// How much of the silence after a turn the recogniser gets, if it has arrived.
const TAIL: Duration = Duration::from_millis(200);
/// A word or two is little to go by, so a shorter turn keeps the language of the last long one.
const TELLS_LANGUAGE: Duration = Duration::from_millis(1500);
/// No cough lasts this long without a pause, so such a sound is speech even if it is whispered.
const LONGEST_COUGH: Duration = Duration::from_millis(800);
/// Whisper writes something for nearly every cough, but with less than this mean log probability,
/// and with more than this probability of no speech.
const NOISE: (f32, f32) = (-0.9, 0.2);
/// With this many turns waiting for the recogniser, a caller should hold its audio back.
const MOST_WAITING: usize = 4;

/// What a [`Listener`] reports, in order.
#[derive(Debug)]
pub enum Heard {
    /// Speech began at this time.
    Started(Duration),
    /// The words so far, in a pause that may end the turn.
    Draft(String),
    /// The draft is void.
    Resumed,
    /// Silence from this time on ended the turn.
    Stopped(Duration),
    /// [`Listener::commit`] ended the turn, at this time.
    Committed(Duration),
    /// The words of the oldest turn that has ended.
    Transcribed(Result<Transcript>),
}

/// The ears of a spoken conversation.
pub struct Listener {
    recognizer: Engine,
    options: TranscribeOptions,
    sample_rate: u32,
    detection: Option<Detection>,
    /// The turn so far, or the last moments before one.
    audio: VecDeque<f32>,
    /// How many samples came before those.
    dropped: usize,
    draft: Option<Draft>,
    /// When the open turn began, while it may yet be a cough.
    unreported: Option<Duration>,
    /// When the open turn last paused, or began.
    last_pause: Duration,
    ended: VecDeque<Ended>,
    cancelled: Vec<Task<Transcript>>,
    language: Option<String>,
    reports: VecDeque<Heard>,
}

struct Detection {
    detector: VoiceDetector,
    options: VoiceDetectorOptions,
    /// The time of the detector's first sample.
    origin: Duration,
    /// How much of the sound before its speech belongs to a turn.
    prefix: Duration,
}

struct Ended {
    task: Task<Transcript>,
    may_be_cough: bool,
    /// Its start and its end, if they have not been reported.
    unreported: Option<(Duration, Duration)>,
}

struct Draft {
    /// When its pause began.
    pause: Duration,
    task: Task<Transcript>,
    is_reported: bool,
}

impl Listener {
    /// The sound that is kept before a turn's speech, unless the caller chooses.
    pub const PREFIX: Duration = Duration::from_millis(300);

    /// Until it is told to [`detect`](Self::detect), only a commit ends a turn.
    pub fn new(recognizer: &Engine, sample_rate: u32) -> Result<Self> {
        AudioSource::check_sample_rate(sample_rate)?;
        Ok(Self {
            recognizer: recognizer.clone(),
            options: TranscribeOptions::new(),
            sample_rate,
            detection: None,
            audio: VecDeque::new(),
            dropped: 0,
            draft: None,
            unreported: None,
            last_pause: Duration::ZERO,
            ended: VecDeque::new(),
            cancelled: Vec::new(),
            language: None,
            reports: VecDeque::new(),
        })
    }

    /// Sets how the turns that have not ended are written down.
    pub fn transcribe_with(&mut self, options: &TranscribeOptions) {
        if self.options != *options {
            self.options = options.clone();
            self.cancel_draft();
        }
    }

    /// Sets how turns are found, and how much sound before their speech they keep.
    pub fn detect(&mut self, how: Option<(VoiceDetectorOptions, Duration)>) -> Result<()> {
        let Some((options, prefix)) = how else {
            (self.detection, self.unreported) = (None, None);
            self.cancel_draft();
            return Ok(());
        };
        if let Some(detection) = &mut self.detection {
            detection.detector.set_options(&options)?;
            (detection.options, detection.prefix) = (options, prefix);
            return Ok(());
        }
        let detector = VoiceDetector::new(self.sample_rate, &options)?.with_voicing();
        let origin = self.time_of(self.dropped);
        self.detection = Some(Detection { detector, options, origin, prefix });
        let unjudged = Vec::from(std::mem::take(&mut self.audio));
        self.push(&unjudged)
    }

    /// Takes the next samples. After an error it has taken none.
    pub fn push(&mut self, samples: &[f32]) -> Result<()> {
        if self.detection.is_none() && self.audio.len() + samples.len() > self.index(LONGEST_TURN) {
            let reason = format!("a turn may last {} s; end it sooner", LONGEST_TURN.as_secs());
            return Err(Error::invalid("audio", reason));
        }
        for part in samples.chunks(self.sample_rate as usize / 100) {
            self.audio.extend(part);
            self.judge(part)?;
        }
        // Pauses inside one push are already over, so only the last is worth a draft.
        let detection = self.detection.as_ref();
        let pause = detection.and_then(|it| Some(it.origin + it.detector.pause()?));
        if pause != self.draft.as_ref().map(|draft| draft.pause) {
            self.cancel_draft();
            self.draft = pause.map(|pause| {
                let task = self.recognize(self.audio.len());
                Draft { pause, task, is_reported: false }
            });
        }
        Ok(())
    }

    /// Ends the turn now, with all the audio that it has.
    pub fn commit(&mut self) -> Result<()> {
        if self.audio.is_empty() {
            return Err(Error::invalid("audio", "there is none since the last turn"));
        }
        self.report_start();
        self.reports.push_back(Heard::Committed(self.now()));
        self.end_turn(self.draft.as_ref().map_or(self.now(), |draft| draft.pause));
        self.clear()
    }

    /// Forgets the turn that has not ended.
    pub fn clear(&mut self) -> Result<()> {
        self.cancel_draft();
        self.unreported = None;
        let now = self.now();
        self.drop_before(now);
        if let Some(detection) = &mut self.detection {
            detection.detector =
                VoiceDetector::new(self.sample_rate, &detection.options)?.with_voicing();
            detection.origin = now;
        }
        Ok(())
    }

    /// Stops all recognition. [`is_working`](Self::is_working) tells when that is done.
    pub fn cancel(&mut self) {
        self.cancel_draft();
        self.reports.clear();
        self.cancelled.extend(self.ended.drain(..).map(|ended| ended.task).inspect(Task::cancel));
    }

    /// The next report.
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<Heard> {
        self.cancelled.retain_mut(|task| task.poll_end(context).is_pending());
        while self.reports.is_empty()
            && let Some(oldest) = self.ended.front_mut()
        {
            let mut outcome = std::task::ready!(oldest.task.poll_outcome(context));
            if let Ok(Transcript { text, segments, .. }) = &mut outcome
                && oldest.may_be_cough
                && is_noise(segments)
            {
                (*text, *segments) = Default::default();
            }
            let unreported = self.ended.pop_front().and_then(|oldest| oldest.unreported);
            if unreported.is_none() || !outcome.as_ref().is_ok_and(Transcript::no_speech) {
                outcome.iter().for_each(|transcript| self.note_language(transcript));
                self.reports.extend(unreported.into_iter().flat_map(start_and_end));
                self.reports.push_back(Heard::Transcribed(outcome));
            }
        }
        // A draft that failed is reported only if its pause ends the turn.
        if let Some(draft) =
            self.draft.as_mut().filter(|it| !it.is_reported && self.ended.is_empty())
            && let Poll::Ready(Ok(transcript)) = draft.task.poll_end(context)
            && !transcript.no_speech()
            && !(self.unreported.is_some() && is_noise(&transcript.segments))
        {
            let text = transcript.text.clone();
            draft.is_reported = true;
            self.report_start();
            self.reports.push_back(Heard::Draft(text));
        }
        self.reports.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    /// Whether a turn's start has been reported, and its end has not.
    pub fn is_speaking(&self) -> bool {
        self.hears_sound() && self.unreported.is_none()
    }

    /// Whether a turn is open: one with speech, or without a detector one with any audio.
    pub fn has_open_turn(&self) -> bool {
        self.hears_sound() || (self.detection.is_none() && !self.audio.is_empty())
    }

    /// Whether the words of a turn that has ended are still to come, or cancelled work still runs.
    pub fn is_working(&self) -> bool {
        !self.ended.is_empty() || !self.cancelled.is_empty()
    }

    /// Whether the recogniser is so far behind that no more audio should be pushed yet.
    pub fn is_behind(&self) -> bool {
        self.ended.len() >= MOST_WAITING
    }

    fn judge(&mut self, part: &[f32]) -> Result<()> {
        let Some(Detection { detector, options, origin, prefix }) = &mut self.detection else {
            return Ok(());
        };
        let (origin, prefix) = (*origin, *prefix);
        let kept = prefix.saturating_add(options.min_speech).saturating_add(DETECTION_DELAY);
        for change in detector.push(part)? {
            match change {
                VoiceActivity::Started(time) => {
                    self.drop_before((origin + time).saturating_sub(prefix));
                    (self.unreported, self.last_pause) = (Some(origin + time), origin + time);
                }
                VoiceActivity::Stopped(time) => self.stop(origin + time),
                _ => {}
            }
        }
        if !self.hears_sound() {
            self.drop_before(self.now().saturating_sub(kept.min(LONGEST_TURN / 2)));
        } else if self.audio.len() >= self.index(LONGEST_TURN) {
            self.stop(self.now());
            self.clear()?;
        } else if self.unreported.is_some() {
            self.judge_unreported();
        }
        Ok(())
    }

    fn judge_unreported(&mut self) {
        let Some(Detection { detector, .. }) = &self.detection else { return };
        if detector.pause().is_some() {
            self.last_pause = self.now();
        } else if detector.is_voiced() || self.now() >= self.last_pause + LONGEST_COUGH {
            self.report_start();
        }
    }

    /// Earlier sounds that are still in doubt become turns too, so that reports stay in order.
    fn report_start(&mut self) {
        let earlier = self.ended.iter_mut().filter_map(|ended| ended.unreported.take());
        self.reports.extend(earlier.flat_map(start_and_end));
        self.reports.extend(self.unreported.take().map(Heard::Started));
    }

    fn stop(&mut self, at: Duration) {
        self.reports.extend(self.unreported.is_none().then_some(Heard::Stopped(at)));
        self.end_turn(at);
    }

    fn hears_sound(&self) -> bool {
        self.detection.as_ref().is_some_and(|detection| detection.detector.is_speaking())
    }

    fn end_turn(&mut self, at: Duration) {
        let end = self.now().min(at + TAIL);
        let task = match self.draft.take_if(|draft| draft.pause == at) {
            Some(draft) => draft.task,
            None => {
                self.cancel_draft();
                self.recognize(self.index(end).saturating_sub(self.dropped))
            }
        };
        let unreported = self.unreported.take().map(|start| (start, at));
        self.ended.push_back(Ended { task, may_be_cough: unreported.is_some(), unreported });
        self.drop_before(end);
    }

    fn recognize(&self, samples: usize) -> Task<Transcript> {
        let audio = Pcm::new(self.audio.iter().take(samples).copied().collect(), self.sample_rate);
        let mut options = self.options.clone();
        if options.language.is_none() && audio.duration() < Self::PREFIX + TELLS_LANGUAGE {
            options.language.clone_from(&self.language);
        }
        if self.is_whisper() {
            options.short_window.get_or_insert(true);
        }
        self.recognizer.transcribe(audio, &options)
    }

    /// Other recognisers may name a language that they cannot be asked for.
    fn note_language(&mut self, transcript: &Transcript) {
        if self.is_whisper() && transcript.duration >= Self::PREFIX + TELLS_LANGUAGE {
            self.language = transcript.language.clone().or(self.language.take());
        }
    }

    fn is_whisper(&self) -> bool {
        self.recognizer.model().is_some_and(|model| model.runtime == Runtime::Whisper)
    }

    fn cancel_draft(&mut self) {
        let Some(Draft { task, is_reported, .. }) = self.draft.take() else { return };
        task.cancel();
        self.cancelled.push(task);
        self.reports.extend(is_reported.then_some(Heard::Resumed));
    }

    fn drop_before(&mut self, time: Duration) {
        let count = self.index(time).saturating_sub(self.dropped).min(self.audio.len());
        self.audio.drain(..count);
        self.dropped += count;
    }

    fn now(&self) -> Duration {
        self.time_of(self.dropped + self.audio.len())
    }

    fn time_of(&self, index: usize) -> Duration {
        Duration::from_secs(index as u64) / self.sample_rate
    }

    fn index(&self, time: Duration) -> usize {
        samples_in(time, self.sample_rate)
    }
}

fn start_and_end((start, end): (Duration, Duration)) -> [Heard; 2] {
    [Heard::Started(start), Heard::Stopped(end)]
}

fn is_noise(segments: &[Segment]) -> bool {
    segments.iter().map(|segment| &segment.decoding).all(|figures| {
        figures.mean_logprob < NOISE.0 && figures.no_speech_probability > Some(NOISE.1)
    })
}
