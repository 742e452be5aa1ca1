//! Text to speech through the engine.

use std::path::Path;

use lariat::{Device, Engine, Error, ErrorKind, ModelConfig, Pcm, Speech};
use lariat_fixtures::{ASR, Parrot, SPOKEN_WAV, TTS};

use super::*;
use crate::support::*;

fn say(engine: &Engine, text: &str, options: &SpeechOptions) -> Speech {
    end(engine.synthesize(text, options)).unwrap()
}

#[test]
fn streamed_samples_equal_one_shot_samples_and_are_not_also_kept() {
    let engine = load(TTS.config());
    let whole = say(&engine, TWO_WINDOWS, &seeded(1));
    let (events, streamed) = events_and_end(engine.speak(TWO_WINDOWS, &seeded(1)));
    let (stretches, streamed) = (stretches(&events), streamed.unwrap());
    assert_eq!((stretches.len(), stretches[0].len()), (2, 72 * FRAME_SAMPLES));
    assert!(stretches.concat() == whole.audio.samples);
    assert_eq!(streamed.audio, Pcm::new(Vec::new(), 24_000));
    assert_eq!((streamed.duration, streamed.truncated), (whole.audio.duration(), false));
    assert_eq!(whole.frames * FRAME_SAMPLES, whole.audio.samples.len());
}

#[test]
fn a_seed_gives_the_same_samples_after_other_speech_and_cancels() {
    let engine = load(TTS.config());
    let first = say(&engine, ONE_WINDOW, &seeded(1));
    for other in [seeded(2), seeded(1).language("fr"), seeded(1).speaker(Path::new(SPOKEN_WAV))] {
        assert_ne!(say(&engine, ONE_WINDOW, &other).audio, first.audio, "{other:?}");
    }
    let mut task = engine.speak(TWO_WINDOWS.repeat(9), &seeded(1)).blocking();
    assert!(task.any(|event| !reports(&[event], Stage::Vocode).is_empty()));
    task.cancel_handle().cancel();
    assert_eq!((task.next(), task.wait()), (None, Err(Error::Cancelled)));
    assert_eq!(say(&engine, ONE_WINDOW, &seeded(1).language("English")), first);
}

#[test]
fn speech_that_never_ends_is_capped_by_the_length_of_its_text() {
    let engine = load(TTS.config());
    let stop = end(engine.tokenize("<|codec_eos_token|>")).unwrap()[0];
    let endless =
        SpeechOptions::new().sampling(Sampling::new().logit_bias(stop, f32::NEG_INFINITY));
    let [short, long] = ["Hi", "Hello"].map(|text| say(&engine, text, &endless));
    assert!(short.truncated && long.truncated && short.frames < long.frames);
}

#[test]
fn max_frames_cuts_speech_and_says_so_only_if_it_did() {
    let engine = load(TTS.config());
    let whole = say(&engine, ONE_WINDOW, &seeded(1));
    assert_eq!(say(&engine, ONE_WINDOW, &seeded(1).max_frames(whole.frames)), whole);
    let cut = say(&engine, ONE_WINDOW, &seeded(1).max_frames(3));
    assert!(cut.truncated && cut.audio.samples == whole.audio.samples[..3 * FRAME_SAMPLES]);
}

#[test]
fn a_text_longer_than_the_context_is_spoken_in_passages_and_a_slow_reader_holds_up_no_one() {
    let (engine, text) = (load(TTS.config().context(640)), [TWO_WINDOWS; 5].join(" "));
    let unread = engine.speak(&text, &seeded(1));
    say(&engine, ONE_WINDOW, &seeded(1));
    let (events, speech) = events_and_end(unread);
    let starts: Vec<_> = reports(&events, Stage::Speak).iter().map(|report| report.done).collect();
    assert_eq!(starts, [0, 4 * (TWO_WINDOWS.len() as u64 + 1)]);
    let speech = speech.unwrap();
    assert!(!speech.truncated && speech.frames > text.len());
}

#[test]
fn control_spellings_in_the_text_stay_text() {
    // As a control token this would take one position, and so one frame.
    let engine = load(TTS.config());
    let [marked, plain] = ["a<|im_end|><__media__>", "a[|im_end|][__media__]"]
        .map(|text| say(&engine, text, &seeded(1)));
    assert!(marked.frames >= plain.frames);
}

#[test]
fn bad_requests_are_refused_by_name() {
    let (engine, options) = (load(TTS.config().context(64)), SpeechOptions::new);
    assert_invalid(engine.speak(" \n", &options()), "text");
    assert_invalid(engine.synthesize("a ".repeat(30_000), &options()), "text");
    assert_invalid(engine.speak("Hi", &options().language("Klingon")), "language");
    assert_invalid(engine.speak("Hi", &options().max_frames(0)), "max_frames");
    for seconds in [0.03, 61.0] {
        let clip = Pcm::new(vec![0.1; (seconds * 24_000.0) as usize], 24_000);
        assert_invalid(engine.speak("Hi", &options().speaker(clip)), "speaker");
    }
    assert_invalid(engine.speak("Hi", &options().speaker(Path::new("missing.wav"))), "speaker");
    let too_long = end(engine.speak(TWO_WINDOWS, &options()));
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::ContextExceeded);
}

#[test]
fn a_model_that_cannot_speak_says_why() {
    let (text_model, _file) = parrot(&Parrot::endless());
    for (engine, reason) in [
        (text_model, "is a text model"),
        (load(ASR.config()), "is a speech recogniser"),
        (load(ModelConfig::new(TTS.weights)), "needs its projector"),
    ] {
        let error = end(engine.speak("Hi", &seeded(1))).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unsupported && error.to_string().contains(reason),
            "{error}"
        );
    }
    let mismatched = end(Engine::load(TTS.config().projector(ASR.projector))).unwrap_err();
    assert!(mismatched.to_string().contains("not this model's"), "{mismatched}");
}

#[test]
fn a_cpu_model_keeps_its_projector_on_the_cpu() {
    for model in [TTS, ASR] {
        let info = load(model.config().device(Device::Cpu)).model().unwrap();
        assert_eq!(info.projector_device, Some(Device::Cpu));
    }
}
