//! The `tts` pack.

use std::time::{Duration, Instant};

use lariat::{
    Blocking, Engine, Error, Event, Feature, Pcm, Sampling, Speech, SpeechOptions, Stage, Task,
};

use super::common::Workload;
use super::report::{Problem, Report, Verdict, judge};
use super::subject::Subject;

const TEXT: &str = "The keeper lit the lamp.";
const SEED: u64 = 1;
/// About -80 dBFS.
const FAINTEST_PEAK: f32 = 1e-4;
/// A busy machine can make a cancel look slow, but never fast, so the best try counts.
const DECODE_CANCEL_TRIES: usize = 5;

pub struct Tts;

fn seeded(seed: u64) -> SpeechOptions {
    SpeechOptions::new().sampling(Sampling::new().seed(seed))
}

impl Workload for Tts {
    type Output = Speech;

    fn request(&self, engine: &Engine) -> Task<Speech> {
        engine.synthesize(TEXT, &seeded(SEED))
    }

    fn judge(&self, speech: &Speech) -> Verdict {
        let samples = &speech.audio.samples;
        judge(samples.iter().all(|sample| sample.is_finite()), "some samples are not numbers")?;
        judge(samples.iter().any(|sample| sample.abs() > FAINTEST_PEAK), "the audio is silent")?;
        judge(!speech.truncated, "the speech did not end by itself")?;
        Ok(format!("{:.2?} of audio at {} Hz", speech.duration, speech.audio.sample_rate))
    }

    fn invalid_requests(&self, engine: &Engine) -> Vec<Task<Speech>> {
        let options = SpeechOptions::new;
        // Only a model that copies a recorded voice looks at the recording.
        let has_named_voices = engine.model().is_some_and(|model| !model.voices.is_empty());
        let bad_voice = match has_named_voices {
            true => options().voice("no such voice"),
            false => options().speaker(Pcm::new(vec![0.1; 800], 24_000)),
        };
        vec![
            engine.speak(" ", &options()),
            engine.speak(TEXT, &options().language("no such language")),
            engine.speak(TEXT, &options().max_frames(0)),
            engine.speak(TEXT, &options().sampling(Sampling::new().temperature(f32::NAN))),
            engine.speak(TEXT, &options().speed(0.0)),
            engine.speak(TEXT, &bad_voice),
        ]
    }

    fn more_checks(&self, subject: &Subject, _: Duration, report: &mut Report) {
        report.check("decode_cancel", || decode_cancel(subject));
        report.check("dispose_during_synthesis", || dispose_during_synthesis(subject));
        report.check("same_seed", || same_seed(subject));
    }
}

fn speak(subject: &Subject) -> Blocking<Speech> {
    subject.engine.speak(TEXT, &seeded(SEED)).timeout(subject.driver.timeout).blocking()
}

/// A request whose vocoder has just begun. A cancel point in its graph reports that.
fn in_vocoder(subject: &Subject) -> Verdict<Blocking<Speech>> {
    let mut task = speak(subject);
    if task.any(|event| matches!(event, Event::Progress(report) if report.stage == Stage::Vocode)) {
        return Ok(task);
    }
    task.wait()?;
    Err(Problem::Fail("the vocoder reported no cancel point, so it cannot be stopped".into()))
}

fn has_audio(task: &mut Blocking<Speech>) -> bool {
    task.any(|event| matches!(event, Event::Audio(_)))
}

fn decode_cancel(subject: &Subject) -> Verdict {
    let mut window = Duration::MAX;
    for _ in 0..2 {
        let (mut task, began) = (in_vocoder(subject)?, Instant::now());
        has_audio(&mut task);
        window = window.min(began.elapsed());
        task.wait()?;
    }
    let mut verdict = Err(Problem::Skip("the vocoder ends too soon to be cancelled".into()));
    for _ in 0..DECODE_CANCEL_TRIES {
        if let Some((latency, ran)) = cancel_in_vocoder(subject, window / 8)? {
            verdict = judge_decode_cancel(latency, ran, window);
        }
        if verdict.is_ok() {
            break;
        }
    }
    verdict
}

/// The cancel's latency and how long the vocoder ran, unless its audio came first.
fn cancel_in_vocoder(subject: &Subject, delay: Duration) -> Verdict<Option<(Duration, Duration)>> {
    let (mut task, began) = (in_vocoder(subject)?, Instant::now());
    let handle = task.cancel_handle();
    let canceller = std::thread::spawn(move || {
        std::thread::sleep(delay);
        let asked = Instant::now();
        handle.cancel();
        asked
    });
    let (too_late, outcome, ended) = (has_audio(&mut task), task.wait(), Instant::now());
    match (outcome, canceller.join()) {
        (Err(Error::Cancelled), Ok(asked)) if !too_late => Ok(Some((ended - asked, ended - began))),
        (Ok(_) | Err(Error::Cancelled), _) => Ok(None),
        (Err(error), _) => Err(error.into()),
    }
}

/// Only a stop inside the graph can end a window in half of its time.
fn judge_decode_cancel(latency: Duration, ran: Duration, window: Duration) -> Verdict {
    let detail =
        format!("ended Cancelled in {latency:.1?}, {ran:.1?} into a window of {window:.1?}");
    judge(ran <= window / 2, detail)
}

fn dispose_during_synthesis(subject: &Subject) -> Verdict {
    let doomed = subject.sibling(subject.config.clone());
    doomed.load()?;
    // Far more than can be spoken before the close arrives.
    let mut task = doomed.engine.speak([TEXT; 100].join(" "), &seeded(SEED)).blocking();
    task.next();
    let began = Instant::now();
    let detail = format!("{} in {:.1?}", doomed.close()?, began.elapsed());
    match task.wait() {
        Err(Error::Closed | Error::Cancelled) => Ok(detail),
        Err(error) => Err(error.into()),
        Ok(_) => Err(Problem::Fail("the close waited for the speech to end".into())),
    }
}

fn same_seed(subject: &Subject) -> Verdict {
    let samples = |seed| -> Verdict<_> {
        Ok(subject.outcome(subject.engine.synthesize(TEXT, &seeded(seed)))?.audio.samples)
    };
    let first = samples(SEED)?;
    let varies = subject
        .engine
        .model()
        .is_some_and(|model| model.capabilities.supports(Feature::VariedSpeech));
    let fault =
        if varies { "another seed gave the same samples" } else { "a model without noise varied" };
    judge((samples(SEED + 1)? != first) == varies, fault)?;
    let mut cancelled = speak(subject);
    cancelled.next();
    drop(cancelled);

    let (mut task, mut streamed) = (speak(subject), Vec::new());
    for event in &mut task {
        if let Event::Audio(pcm) = event {
            streamed.extend(pcm.samples);
        }
    }
    task.wait()?;
    judge(streamed == first, "the same seed gave other samples")?;
    Ok(format!("{} equal samples, streamed, after other speech and a cancel", first.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vocoder_that_ran_on_fails_however_quick_the_cancel_seemed() {
        let ms = Duration::from_millis;
        assert!(judge_decode_cancel(ms(20), ms(145), ms(1000)).is_ok());
        assert!(judge_decode_cancel(ms(875), ms(1000), ms(1000)).is_err());
        assert!(judge_decode_cancel(ms(5), ms(990), ms(1000)).is_err());
    }

    #[test]
    fn silent_broken_or_endless_speech_fails() {
        let passes = |samples: &[f32], truncated| {
            let mut speech = Speech::default();
            (speech.audio.samples, speech.truncated) = (samples.to_vec(), truncated);
            Tts.judge(&speech).is_ok()
        };
        assert!(passes(&[0.0, 0.2], false) && !passes(&[0.0, 0.2], true));
        assert!(!passes(&[0.0; 9], false) && !passes(&[0.2, f32::NAN], false));
    }
}
