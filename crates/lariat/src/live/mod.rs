//! Live transcription and speech, as ordinary requests for one utterance or passage after another.
//!
//! A session is a blocking job of its engine. So it has a thread, and the supervisor ends it on a cancel,
//! a deadline or a close even while it is only waiting for input.

mod input;
mod speech;
mod transcription;

use std::sync::{Arc, mpsc};
use std::time::Duration;

pub use input::{LiveAudio, LiveText};
use lariat_core::{
    CancelToken, Error, Monitor, Result, Speech, SpeechOptions, TranscribeOptions, Transcript,
};

use crate::paths::with_absolute_paths;
use crate::supervisor::Submission;
use crate::task::Mailbox;
use crate::{Engine, Task};

/// How often the cancel flag is looked at while the model works, and while nothing does.
const WORKING_POLL: Duration = Duration::from_millis(2);
const WAITING_POLL: Duration = Duration::from_millis(10);

impl Engine {
    /// Writes down speech as it is pushed to the [`LiveAudio`], in mono at `sample_rate`.
    ///
    /// Each pause settles the words before it, as [`Event::Segment`](crate::Event::Segment). Until
    /// then they are [`Event::Provisional`](crate::Event::Provisional). The task ends once the audio
    /// has been dropped and its last words are settled.
    ///
    /// ```
    /// # let engine = lariat::Engine::load(lariat_fixtures::ASR.config()).blocking().wait()?;
    /// # let microphone = [vec![0.0; 4800]];
    /// use lariat::{Event, TranscribeOptions};
    ///
    /// let (mut audio, task) = engine.transcribe_live(48_000, &TranscribeOptions::new());
    /// std::thread::spawn(move || microphone.iter().try_for_each(|samples| audio.blocking_push(samples)));
    /// let mut task = task.blocking();
    /// for event in &mut task {
    ///     match event {
    ///         Event::Provisional(text) => eprintln!("... {text}"),
    ///         Event::Segment(segment) => println!("{}", segment.text),
    ///         _ => {}
    ///     }
    /// }
    /// task.wait()?;
    /// # Ok::<(), lariat::Error>(())
    /// ```
    pub fn transcribe_live(
        &self,
        sample_rate: u32,
        options: &TranscribeOptions,
    ) -> (LiveAudio, Task<Transcript>) {
        let ((audio, intake), options) = (input::of_audio(sample_rate), options.clone());
        let task = self.start_session(move |engine, mailbox, cancel| {
            transcription::Session { engine, options, sample_rate, mailbox, cancel }.run(&intake)
        });
        (audio, task)
    }

    /// Reads text aloud as it is pushed to the [`LiveText`], with the events of [`speak`](Self::speak).
    ///
    /// Speech starts at the first clause, and goes on a sentence at a time. A blank line has what
    /// is before it spoken at once. The task ends once the text has been dropped and spoken.
    ///
    /// ```
    /// # let engine = lariat::Engine::load(lariat_fixtures::TTS.config()).blocking().wait()?;
    /// # let (reply, play) = (["Hel", "lo."], drop);
    /// let (mut text, task) = engine.speak_live(&lariat::SpeechOptions::new());
    /// std::thread::spawn(move || reply.iter().try_for_each(|piece| text.blocking_push(piece)));
    /// let mut task = task.blocking();
    /// for event in &mut task {
    ///     if let lariat::Event::Audio(pcm) = event {
    ///         play(pcm);
    ///     }
    /// }
    /// task.wait()?;
    /// # Ok::<(), lariat::Error>(())
    /// ```
    pub fn speak_live(&self, options: &SpeechOptions) -> (LiveText, Task<Speech>) {
        let ((text, intake), options) = (input::of_text(), with_absolute_paths(options.clone()));
        let task = self.start_session(move |engine, mailbox, cancel| {
            speech::Session::new(engine, options?, mailbox, cancel).run(&intake)
        });
        (text, task)
    }

    /// Runs `session` on a thread, with the mailbox of its own task.
    pub(crate) fn start_session<T: Send + 'static>(
        &self,
        session: impl FnOnce(Self, Arc<Mailbox>, &CancelToken) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let ((send_mailbox, mailbox), (send, result)) = (mpsc::channel(), mpsc::channel());
        let engine = self.clone();
        let job = move |Monitor { cancel, .. }: Monitor| {
            let mailbox = mailbox.recv().map_err(Error::inference)?;
            session(engine, mailbox, cancel).map(|result| send.send(result).ok().and(None))
        };
        let task = self.request(Submission::BlockingJob(Box::new(job)), |_| Some(()));
        // If the job was refused, nothing is waiting for the mailbox.
        let _ = send_mailbox.send(task.mailbox());
        task.and_then(move |()| result.try_recv().map_err(Error::inference))
    }
}
