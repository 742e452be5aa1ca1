//! `lariat validate voice`: a conversation with a simulated person, whose words the voice makes.

mod room;

use std::time::{Duration, Instant};

use clap::Args;
use lariat::{
    ChatSession, Engine, ErrorKind, Event, Pcm, ReplyOutcome, Role, Sampling, SpeechOptions,
    SpokenReply, TextOptions, TranscribeOptions, VoiceActivity, VoiceSession, VoiceSessionOptions,
};
use lariat_media::AudioReader;
use room::{Notes, Room, SAMPLE_RATE, is_reply_end, is_speech_start};

use super::common::within_bound;
use super::memory;
use super::report::{Problem, Report, Verdict, judge};
use crate::failure::Result;
use crate::process;
use crate::voice_models::{Engines, INSTRUCTIONS, VoiceModels};

const QUESTION: &str = "What is the capital of France?";
/// It is typed, and its answer lasts long enough to be spoken over.
const LONG_QUESTION: &str = "Describe the four seasons, in four sentences.";
const BARGE_IN_BOUND: Duration = Duration::from_millis(300);
const ECHO_REPLIES: usize = 3;
const CYCLES: usize = 6;

#[derive(Args)]
pub struct Voice {
    #[command(flatten)]
    models: VoiceModels,
}

/// A session, and the question that its person asks.
struct Subject<'a> {
    engines: &'a Engines,
    chat: ChatSession,
    room: Room,
    question: Vec<f32>,
}

impl Voice {
    pub fn run(&self, report: &mut Report) -> Result {
        let began = Instant::now();
        self.models.with_engines(&VoiceSessionOptions::new(), |engines| {
            let mut subject = None;
            report.require("load", || {
                let loaded = format!("three models in {:.2?}", began.elapsed());
                subject = Some(Subject::new(engines)?);
                Ok(loaded)
            });
            subject.into_iter().for_each(|subject| subject.check(report));
            Ok(())
        })
    }
}

impl<'a> Subject<'a> {
    fn new(engines: &'a Engines) -> Verdict<Self> {
        let Engines { recognizer, chat, voice } = engines;
        let spoken = voice.synthesize(QUESTION, &SpeechOptions::new()).blocking().wait()?;
        let question = AudioReader::open(spoken.audio.into(), SAMPLE_RATE)?
            .read_to_end(Duration::MAX, &Default::default())?;
        let text = TextOptions::new().sampling(Sampling::greedy()).reasoning(false).max_tokens(100);
        let chat = ChatSession::new(chat).system(INSTRUCTIONS).options(text);
        let options = VoiceSessionOptions::new();
        let room = Room::new(VoiceSession::start(recognizer, &chat, voice, SAMPLE_RATE, &options));
        Ok(Self { engines, chat, room, question })
    }

    fn check(mut self, report: &mut Report) {
        report.require("answer", || self.answer());
        let mut stopped = None;
        report.check("barge_in", || self.barge_in(&mut stopped));
        report.check("silence_latency_bound", || {
            let (silent, _) = stopped.ok_or(Problem::Skip("nothing was interrupted".into()))?;
            judge(silent <= BARGE_IN_BOUND, format!("{silent:.0?} (at most {BARGE_IN_BOUND:?})"))
        });
        report.check("cancel_latency_bound", || within_bound(stopped.map(|(_, native)| native)));
        report.check("click", || self.click());
        report.check("echo", || self.echo());

        self.room.set_echo(Duration::ZERO, f32::NEG_INFINITY);
        let Engines { recognizer, chat, voice } = self.engines;
        report.check("kill_recognizer", || {
            self.kill(recognizer, |it| {
                matches!(it, Event::VoiceActivity(VoiceActivity::Stopped(_)))
            })
        });
        report.check("kill_chat", || self.kill(chat, |it| matches!(it, Event::Transcript(_))));
        report.check("kill_voice", || self.kill(voice, |it| matches!(it, Event::Text(_))));
        let mut samples = Vec::new();
        self.room.is_hurried = true;
        report.check("more_turns", || {
            for _ in 0..CYCLES {
                self.ask()?;
                samples.push([recognizer, chat, voice].into_iter().map(memory::measure).sum());
            }
            Ok(format!("{CYCLES} were answered"))
        });
        report.check("leak_slope_bound", || memory::leak_bound(&samples));
        report
            .check("dispose", || Ok(self.room.leave().map(|()| "the session ended".to_owned())?));
    }

    /// Asks the question in a new conversation, and has it answered in full.
    fn ask(&mut self) -> Verdict<(SpokenReply, Notes)> {
        self.forget()?;
        self.room.say(&self.question);
        self.whole_reply()
    }

    fn whole_reply(&mut self) -> Verdict<(SpokenReply, Notes)> {
        let is_over = |notes: &Notes| notes.reply().is_some() || !notes.errors().is_empty();
        self.room.until(is_over)?;
        if let Some(error) = self.room.notes.errors().first() {
            return Err(Problem::Fail(error.to_string()));
        }
        let (reply, notes) = self.room.until_reply()?;
        let is_whole = reply.outcome == ReplyOutcome::Completed && !notes.speech.is_empty();
        judge(is_whole, format!("the reply was {:?}, at {:?}", reply.outcome, reply.text))?;
        Ok((reply, notes))
    }

    fn forget(&mut self) -> Verdict<()> {
        self.room.notes = Notes::default();
        let mut history = self.chat.history();
        history.retain(|message| message.role == Role::System);
        Ok(self.chat.set_history(history)?)
    }

    fn answer(&mut self) -> Verdict {
        let (_, notes) = self.ask()?;
        let speech = Pcm::new(notes.speech, SAMPLE_RATE);
        let heard = self.engines.recognizer.transcribe(speech, &TranscribeOptions::new());
        let heard = heard.blocking().wait()?.text;
        let wait = between(notes.offset, notes.first_sound)?;
        judge(heard.contains("Paris"), format!("{heard:?}, {wait:.2?} after the question"))
    }

    /// Starts a long reply, and lets it play for a while.
    fn let_it_talk(&mut self) -> Verdict<()> {
        self.forget()?;
        self.room.session.send(LONG_QUESTION)?;
        let has_played = |notes: &Notes| notes.speech.len() > 3 * SAMPLE_RATE as usize / 2;
        self.room.until(|notes| has_played(notes) || notes.reply().is_some())?;
        match self.room.notes.reply() {
            Some(reply) => Err(Problem::Fail(format!("the reply ended at {:?}", reply.text))),
            None => Ok(()),
        }
    }

    /// `stopped` gets the time from the onset to silence, and from the decision to the models' stop.
    fn barge_in(&mut self, stopped: &mut Option<(Duration, Duration)>) -> Verdict {
        self.let_it_talk()?;
        self.room.say(&self.question);
        let (reply, notes) = self.room.until_reply()?;
        judge(reply.outcome == ReplyOutcome::Interrupted, "the reply went on")?;
        let native = between(notes.time_of(is_speech_start), notes.time_of(is_reply_end))?;
        *stopped = Some((between(notes.onset, notes.last_sound)?, native));
        let kept = self.chat.history().last().map(lariat::Message::text).unwrap_or_default();
        // No word takes less than a tenth of a second.
        let most_words = notes.speech.len() * 10 / SAMPLE_RATE as usize;
        let is_cut = kept == reply.text && kept.split_whitespace().count() <= most_words;
        self.whole_reply().and(judge(is_cut, format!("the history keeps {kept:?}")))
    }

    fn click(&mut self) -> Verdict {
        self.let_it_talk()?;
        let click: Vec<_> = (0..200).map(|at| (-0.97_f32).powi(at)).collect();
        for _ in 0..3 {
            self.room.say(&click);
            self.room.wait(Duration::from_millis(300))?;
        }
        self.room.session.interrupt()?;
        let (_, notes) = self.room.until_reply()?;
        judge(notes.time_of(is_speech_start).is_none(), "three clicks were not taken for speech")
            .or(Err(Problem::Fail("a click was taken for speech".into())))
    }

    fn echo(&mut self) -> Verdict {
        self.room.set_echo(Duration::from_millis(120), -10.0);
        (0..ECHO_REPLIES).try_for_each(|_| self.ask().map(drop))?;
        let mut stopped = None;
        self.barge_in(&mut stopped)?;
        let (silent, _) = stopped.unwrap_or_default();
        Ok(format!(
            "{ECHO_REPLIES} replies at -10 dB were whole, and speech stopped one in {silent:.0?}"
        ))
    }

    /// The worker is frozen first, so that its request is still there once `is_working` shows one.
    fn kill(&mut self, engine: &Engine, is_working: fn(&Event) -> bool) -> Verdict {
        let no_worker = || Problem::Skip("it needs --isolation process".into());
        let pid = engine.worker_pid().ok_or_else(no_worker)?;
        self.forget()?;
        self.room.say(&self.question);
        // Any sooner, a pause in the question would cancel work in a frozen worker, which is killed for that.
        self.room.until(|notes| notes.offset.is_some())?;
        process::freeze(pid)?;
        let reached = self.room.until_event(is_working);
        let reached = reached.and_then(|()| self.room.wait(Duration::from_secs(1)));
        process::kill(pid)?;
        reached?;
        self.room.until(|notes| !notes.errors().is_empty())?;
        self.room.wait(Duration::from_millis(500))?;
        let errors: Vec<_> = self.room.notes.errors().iter().map(|error| error.kind()).collect();
        judge(errors == [ErrorKind::WorkerLost], format!("the errors were {errors:?}"))?;
        self.ask().map(|_| "one error, and the next turn was answered".into())
    }
}

fn between(earlier: Option<Instant>, later: Option<Instant>) -> Verdict<Duration> {
    let both = earlier.zip(later).map(|(earlier, later)| later.saturating_duration_since(earlier));
    both.ok_or(Problem::Fail("a part of the turn never happened".into()))
}
