//! Live transcription, on the recogniser that says "hello world" for every sound.

use std::time::Duration;

use lariat::{
    Engine, Error, ErrorKind, Event, LiveAudio, ModelConfig, Task, TranscribeOptions, Transcript,
};
use lariat_fixtures::{ASR, ModelFile, TTS, Talk};

use crate::support::*;

fn live(engine: &Engine) -> (LiveAudio, Task<Transcript>) {
    engine.transcribe_live(16_000, &TranscribeOptions::new())
}

#[test]
fn a_guess_comes_in_speech_and_is_settled_by_the_pause_before_the_audio_ends() {
    let ((mut audio, task), speech) = (live(&load(ASR.config())), Talk::new(1).pcm);
    let mut task = task.timeout(Duration::from_secs(600)).blocking();
    audio.blocking_push(&speech.samples).unwrap();
    assert_eq!(task.next(), Some(Event::Provisional("hello world".into())));
    audio.blocking_push(&[0.0; 32_000]).unwrap();
    assert_eq!(task.next(), Some(Event::Provisional(String::new())));
    let Some(Event::Segment(segment)) = task.next() else { panic!("no segment came") };
    assert!(segment.end.abs_diff(speech.duration()) < Duration::from_secs(1));
    drop(audio);
    let transcript = task.wait().unwrap();
    assert_eq!(transcript.segments, [segment]);
    assert_eq!(transcript.duration, speech.duration() + Duration::from_secs(2));
}

#[test]
fn one_thread_may_push_more_than_the_queue_holds_before_it_reads() {
    let (mut audio, task) = live(&load(ASR.config()));
    let with_pause = [Talk::new(1).pcm.samples, vec![0.0; 30 * 16_000]].concat();
    audio.blocking_push(&with_pause.repeat(3)).unwrap();
    assert_eq!(audio.blocking_push(&[f32::NAN]).unwrap_err().kind(), ErrorKind::InvalidInput);
    drop(audio);
    assert_eq!(end(task).unwrap().text, "hello world hello world hello world");
}

#[test]
fn a_language_that_the_model_names_but_does_not_take_ends_nothing() {
    let mut bytes = std::fs::read(ASR.weights).unwrap();
    let name = bytes.windows(7).position(|window| window == b"English").unwrap();
    bytes[name..name + 7].copy_from_slice(b"Klingon");
    let file = ModelFile::new(&bytes);
    let (mut audio, task) =
        live(&load(ModelConfig::from(file.path.clone()).projector(ASR.projector)));
    let short = [&Talk::new(1).pcm.samples[..24_000], &[0.0; 48_000]].concat();
    audio.blocking_push(&short.repeat(2)).unwrap();
    drop(audio);
    let transcript = end(task).unwrap();
    assert_eq!(transcript.language.as_deref(), Some("klingon"));
    assert_eq!(transcript.text, "hello world hello world");
}

#[test]
fn a_cancel_a_deadline_and_a_close_end_it_whether_it_waits_or_works() {
    for samples in [Vec::new(), Talk::new(6).pcm.samples] {
        let engine = load(ASR.config());
        type Stop = fn(&Engine, Task<Transcript>) -> Task<Transcript>;
        let stops: [(Stop, _); 3] = [
            (
                |_, task| {
                    task.cancel();
                    task
                },
                ErrorKind::Cancelled,
            ),
            (|_, task| task.timeout(Duration::from_millis(20)), ErrorKind::TimedOut),
            (|engine, task| end(engine.close()).map(|()| task).unwrap(), ErrorKind::Closed),
        ];
        for (stop, kind) in stops {
            let (mut audio, task) = live(&engine);
            audio.blocking_push(&samples).unwrap();
            assert_eq!(end(stop(&engine, task)).unwrap_err().kind(), kind);
            assert_eq!(audio.blocking_push(&[0.0]), Err(Error::Cancelled));
        }
        assert_eq!(end(live(&engine).1), Err(Error::Closed));
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_audio() {
    let (engine, options) = (load(ASR.config()), TranscribeOptions::new);
    let refusal = |(_audio, task): (LiveAudio, Task<Transcript>)| end(task).unwrap_err().kind();
    assert_eq!(refusal(engine.transcribe_live(0, &options())), ErrorKind::InvalidInput);
    assert_eq!(
        refusal(engine.transcribe_live(16_000, &options().language("cy"))),
        ErrorKind::InvalidInput
    );
    assert_eq!(
        refusal(engine.transcribe_live(16_000, &options().translate(true))),
        ErrorKind::Unsupported
    );
    assert_eq!(refusal(live(&load(TTS.config()))), ErrorKind::Unsupported);
    let (audio, task) = live(&engine);
    drop(audio);
    assert_invalid(task, "audio");
}
