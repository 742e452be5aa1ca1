//! The backend alone. An engine drops a cancelled task's events, which would hide a fault here.

use std::path::Path;

use lariat::{Error, SpeechOptions, Stage, TranscribeOptions};
use lariat_core::{Backend, Job, Monitor};
use lariat_fixtures::{ASR, SPOKEN_WAV, SpeechModel, TTS, Trace, trace};
use lariat_llama::{load, load_without_cancel_points};

use super::*;

fn backend(model: SpeechModel) -> Box<dyn Backend> {
    load(&model.spec(), Monitor { cancel: &Default::default(), report: &|_| {} }).unwrap().backend
}

fn speak(text: &str, options: SpeechOptions) -> Job {
    Job::Speak(lariat_core::Speak { text: text.into(), options, streamed: true, offset: None })
}

fn bits(trace: &Trace) -> Vec<u32> {
    stretches(&trace.events).concat().into_iter().map(f32::to_bits).collect()
}

#[test]
fn cancel_points_change_no_sample() {
    let job = speak(TWO_WINDOWS, seeded(1).speaker(Path::new(SPOKEN_WAV)));
    // Our own kernels need none.
    let (mut spec, monitor) =
        (TTS.spec(), Monitor { cancel: &Default::default(), report: &|_| {} });
    spec.settings.kernels = lariat::Kernels::Stock;
    let [with, without] = [load, load_without_cancel_points]
        .map(|loader| trace(&mut *loader(&spec, monitor).unwrap().backend, &job, |_| false));
    assert!(bits(&with).len() > 72 * FRAME_SAMPLES && bits(&with) == bits(&without));
    assert!(with.heartbeats > without.heartbeats);
}

#[test]
fn a_cancelled_vocoder_stops_and_none_of_its_samples_get_out() {
    let (mut speaker, job) = (backend(TTS), speak(TWO_WINDOWS, seeded(1)));
    let clean = trace(&mut *speaker, &job, |_| false);
    // The first window is decoded within a frame's call, and the last in a call of its own.
    for window in [1, 2] {
        let in_vocoder = |trace: &Trace| reports(&trace.events, Stage::Vocode).len() == window;
        let cancelled = trace(&mut *speaker, &job, in_vocoder);
        assert_eq!(cancelled.outcome, Some(Err(Error::Cancelled)));
        assert!(stretches(&cancelled.events) == stretches(&clean.events)[..window - 1]);
        // The last window is all that is left, and it has dozens of cancel points.
        assert!(cancelled.heartbeats + 10 < clean.heartbeats);
    }
    assert!(bits(&trace(&mut *speaker, &job, |_| false)) == bits(&clean));
}

/// Cancels at cancel points all through `job`, and then runs it whole again.
fn cancel_everywhere(model: SpeechModel, job: &Job, cancels: usize) {
    let mut backend = backend(model);
    let clean = trace(&mut *backend, job, |_| false);
    for at in (1..clean.heartbeats).step_by(clean.heartbeats.div_ceil(cancels)) {
        let cancelled = trace(&mut *backend, job, |trace| trace.heartbeats >= at);
        assert_eq!(cancelled.outcome, Some(Err(Error::Cancelled)), "at cancel point {at}");
        assert!(stretches(&cancelled.events).is_empty(), "at cancel point {at}");
        let further = cancelled.heartbeats - at;
        assert!(further <= 3, "{further} more after cancel point {at}");
    }
    let again = trace(&mut *backend, job, |_| false);
    assert!(again.events == clean.events && again.outcome == clean.outcome);
}

#[test]
fn speech_is_the_same_after_a_cancel_in_any_phase() {
    let options = seeded(1).speaker(Path::new(SPOKEN_WAV)).max_frames(2);
    cancel_everywhere(TTS, &speak(ONE_WINDOW, options), 24);
}

#[test]
fn a_transcript_is_the_same_after_a_cancel_in_any_phase() {
    let (audio, options) = (Path::new(SPOKEN_WAV).into(), TranscribeOptions::new());
    cancel_everywhere(ASR, &Job::Transcribe(lariat_core::Transcribe { audio, options }), 24);
}
