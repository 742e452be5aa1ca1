//! Live transcription, as ordinary requests for one utterance after another.
//!
//! A session is a blocking job of its engine. So it has a thread, and the supervisor ends it on a cancel,
//! a deadline or a close even while it is only waiting for audio.

mod audio;
mod session;

use std::sync::mpsc;

pub use audio::LiveAudio;
use lariat_core::{Error, Monitor, TranscribeOptions, Transcript};
use session::Session;

use crate::supervisor::Submission;
use crate::{Engine, Task};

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
        let (audio, intake) = audio::channel(sample_rate);
        let (engine, options) = (self.clone(), options.clone());
        let ((send_mailbox, mailbox), (send, transcript)) = (mpsc::channel(), mpsc::channel());
        let job = move |Monitor { cancel, .. }: Monitor| {
            let mailbox = mailbox.recv().map_err(Error::inference)?;
            let session = Session { engine, options, sample_rate, mailbox, cancel };
            session.run(&intake).map(|transcript| send.send(transcript).ok().and(None))
        };
        let task = self.request(Submission::BlockingJob(Box::new(job)), |_| Some(()));
        // If the job was refused, nothing is waiting for the mailbox.
        let _ = send_mailbox.send(task.mailbox());
        (audio, task.and_then(move |()| transcript.try_recv().map_err(Error::inference)))
    }
}
