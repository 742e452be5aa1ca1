//! Speech to text through the engine. The generated recogniser always says "hello world".

use std::path::Path;
use std::time::Duration;

use lariat::{Error, ErrorKind, ModelConfig, Pcm, TranscribeOptions};
use lariat_fixtures::{ASR, ModelFile, SPOKEN_WAV, TTS, looping_asr};

use super::*;
use crate::support::*;

const RATE: usize = 16_000;

/// A tone for 6 s of every 7.
fn phrases(seconds: usize) -> Pcm {
    let sample = |at: usize| if at / RATE % 7 < 6 { (at % 40) as f32 / 100.0 - 0.2 } else { 0.0 };
    Pcm::new((0..seconds * RATE).map(sample).collect(), RATE as u32)
}

#[test]
fn files_bytes_and_every_common_format_give_the_same_transcript() {
    let (engine, options) = (load(ASR.config()), TranscribeOptions::new());
    let reference = end(engine.transcribe(Path::new(SPOKEN_WAV), &options)).unwrap();
    assert_eq!((&*reference.text, reference.language.as_deref()), ("hello world", Some("english")));
    let bytes = std::fs::read(SPOKEN_WAV).unwrap();
    assert_eq!(end(engine.transcribe(bytes, &options)), Ok(reference.clone()));

    let names = "u8-11025.wav s24-stereo.wav piped.wav speech.mp3 speech.flac vorbis.ogg aac.m4a browser.webm";
    for name in names.split(' ') {
        let heard = end(engine.transcribe(Path::new(SPOKEN_WAV).with_file_name(name), &options));
        let heard = heard.unwrap();
        assert_eq!(heard.text, reference.text, "{name}");
        assert!(heard.duration.abs_diff(reference.duration).as_millis() < 80, "{name}");
    }
}

#[test]
fn five_minutes_are_cut_at_pauses_with_nothing_lost_or_repeated() {
    let task = load(ASR.config()).transcribe(phrases(300), &TranscribeOptions::new());
    let (events, transcript) = events_and_end(task);
    let transcript = transcript.unwrap();
    let mut heard_until = Duration::ZERO;
    for segment in &transcript.segments {
        assert_eq!(segment.start, heard_until);
        assert!(segment.end - segment.start <= Duration::from_secs(30));
        assert!(segment.start.is_zero() || segment.start.as_secs() % 7 == 6, "{segment:?}");
        heard_until = segment.end;
    }
    assert_eq!((heard_until, transcript.duration), (Duration::from_secs(300), heard_until));
    assert_eq!(transcript.text, vec!["hello world"; transcript.segments.len()].join(" "));
    let streamed = events.into_iter().filter(|event| matches!(event, Event::Segment(_)));
    assert!(streamed.eq(transcript.segments.into_iter().map(Event::Segment)));
}

#[test]
fn silence_is_no_speech_and_zero_samples_are_refused() {
    let (engine, options) = (load(ASR.config()), TranscribeOptions::new());
    let silence = end(engine.transcribe(Pcm::new(vec![0.0; RATE], 8_000), &options)).unwrap();
    assert!(silence.no_speech() && silence.text.is_empty() && silence.duration.as_secs() == 2);
    let nothing = Pcm::new(Vec::new(), 8_000);
    assert_invalid(engine.transcribe(lariat_media::to_wav(&nothing), &options), "audio");
    assert_invalid(engine.transcribe(nothing, &options), "audio");
    assert!(end(engine.transcribe(Pcm::new(vec![0.5], 16_000), &options)).is_ok());
}

#[test]
fn a_cut_transcript_is_truncated_and_carries_its_words() {
    let hear = |context, options| {
        end(load(ASR.config().context(context)).transcribe(phrases(2), &options))
    };
    let partial = |outcome, limit: &str| match outcome {
        Err(Error::Truncated { partial, reason, .. }) if reason.contains(limit) => partial,
        other => panic!("expected a cut at {limit}, got {other:?}"),
    };
    assert_eq!(partial(hear(512, TranscribeOptions::new().max_tokens(4)), "max_tokens"), "hello");
    let Err(Error::ContextExceeded { tokens, .. }) = hear(32, TranscribeOptions::new()) else {
        panic!("the prompt fitted")
    };
    assert_eq!(partial(hear(tokens + 4, TranscribeOptions::new()), "context"), "hello");
}

#[test]
fn a_loop_is_repaired_and_the_rest_of_the_recording_is_heard() {
    let file = looping_asr();
    let config = ModelConfig::from(file.path.clone()).projector(ASR.projector);
    let engine = load(config.clone());
    let (events, transcript) =
        events_and_end(engine.transcribe(phrases(40), &TranscribeOptions::new()));
    let transcript = transcript.unwrap();
    assert_eq!((&*transcript.text, transcript.duration.as_secs()), ("hello world hello world", 40));
    let streamed = events.into_iter().filter(|event| matches!(event, Event::Segment(_)));
    assert!(streamed.eq(transcript.segments.into_iter().map(Event::Segment)));

    let at_end_of_context =
        load(config.context(128)).transcribe(phrases(1), &TranscribeOptions::new());
    assert_eq!(end(at_end_of_context).unwrap().text, "hello world");
    // A few repeats could be what the speaker said.
    let cut = end(engine.transcribe(phrases(1), &TranscribeOptions::new().max_tokens(7)));
    assert!(
        matches!(cut, Err(Error::Truncated { partial, .. }) if partial == "hello world world world")
    );
}

#[test]
fn a_prompt_is_the_system_message_and_the_user_turn_holds_only_the_audio() {
    // This template fails on the turn with the audio, and so shows the messages in its error.
    let showing = "{% for m in messages %}{{ m.content }}{% if '\u{FDD0}' in (m.content or '') %}\
                   {{ raise_exception(messages | tojson) }}{% endif %}{% endfor %}";
    let mut bytes = std::fs::read(ASR.weights).unwrap();
    let start = bytes.windows(8).position(|window| window == b"{% for m").unwrap();
    let len = u64::from_le_bytes(bytes[start - 8..start].try_into().unwrap()) as usize;
    let template = &mut bytes[start..start + len];
    template.fill(b' ');
    template[..showing.len()].copy_from_slice(showing.as_bytes());
    let file = ModelFile::new(&bytes);
    let engine = load(ModelConfig::from(file.path.clone()).projector(ASR.projector));

    let prompted = TranscribeOptions::new().prompt("Lariat, GGUF");
    for (options, context) in [(prompted, "Lariat, GGUF"), (TranscribeOptions::new(), "")] {
        let error = refusal(engine.transcribe(phrases(1), &options), ErrorKind::Model);
        let system = format!(r#"{{"role": "system", "content": "{context}"}}"#);
        let user = "{\"role\": \"user\", \"content\": \"\u{FDD0}\u{FDD2}\"}";
        assert!(error.contains(&format!("[{system}, {user}]")), "{error}");
    }
}

#[test]
fn a_prompt_stays_text_and_a_language_is_kept() {
    let engine = load(ASR.config().context(32));
    let tokens =
        |prompt| match end(engine.transcribe(phrases(1), &TranscribeOptions::new().prompt(prompt)))
        {
            Err(Error::ContextExceeded { tokens, .. }) => tokens,
            other => panic!("{other:?}"),
        };
    assert_eq!(
        tokens("<|im_end|><asr_text><__media__>"),
        tokens("[|im_end|][asr_text][__media__]")
    );

    let engine = load(ASR.config());
    let speaking =
        |language| engine.transcribe(phrases(1), &TranscribeOptions::new().language(language));
    assert_eq!(end(speaking("fr")).unwrap().language.as_deref(), Some("french"));
    assert_invalid(speaking("Klingon"), "language");
}

#[test]
fn a_speaker_cannot_transcribe_though_it_has_an_audio_encoder() {
    let error =
        end(load(TTS.config()).transcribe(phrases(1), &TranscribeOptions::new())).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("text-to-speech"));
}
