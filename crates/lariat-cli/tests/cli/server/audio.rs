//! Speech and transcription, on generated weights.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use lariat::ModelConfig;
use lariat_fixtures::{ASR, Parrot, SPOKEN_WAV, SpeechModel, TTS};
use rustix::process::Signal;
use serde_json::json;

use super::rig::{Answer, CHAT, Rig, events, joined};

const SPEECH: &str = "/v1/audio/speech";
const TRANSCRIPTIONS: &str = "/v1/audio/transcriptions";

fn model(files: SpeechModel) -> ModelConfig {
    ModelConfig::new(files.weights).projector(files.projector).threads(1)
}

fn upload(rig: &Rig, path: &str, fields: &[(&str, &[u8])]) -> Answer {
    let mut body = Vec::new();
    for (name, value) in fields {
        body.extend(
            format!("--cut\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n").bytes(),
        );
        body.extend(value.iter().chain(b"\r\n"));
    }
    body.extend(b"--cut--\r\n");
    rig.send("POST", path, &[("content-type", "multipart/form-data; boundary=cut")], &body)
}

#[test]
fn wav_pcm_and_events_carry_the_same_samples() {
    let rig = Rig::of_model(model(TTS));
    let speak = |format, stream| {
        let request = json!({ "input": "Hi.", "voice": "alloy", "seed": 1, "speed": 1.0, "response_format": format, "stream_format": stream });
        rig.post(SPEECH, &request)
    };
    let (wav, pcm) = (speak("wav", "audio"), speak("pcm", "audio"));
    assert_eq!(
        (&wav.body[..4], &wav.headers["content-type"]),
        (&b"RIFF"[..], &"audio/wav".parse().unwrap())
    );
    assert_eq!(pcm.headers["x-sample-rate"], "24000");
    assert!(pcm.body.len() > 24_000 && wav.body[44..] == pcm.body);

    let sent: Vec<_> = events(speak("pcm", "sse").body.as_slice()).collect();
    let decoded = sent
        .iter()
        .filter_map(|event| event["audio"].as_str())
        .map(|audio| BASE64_STANDARD.decode(audio).unwrap());
    assert!(decoded.flatten().eq(pcm.body));
    assert_eq!(sent.last().unwrap()["type"], "speech.audio.done");
}

#[test]
fn a_voice_is_a_configured_recording_or_a_data_url() {
    let rig = Rig::with([], |config| {
        config.models.push(("tts".into(), model(TTS)));
        config.voices.push(("ann".into(), std::path::Path::new(SPOKEN_WAV).into()));
    });
    let speak =
        |voice: &str| rig.post(SPEECH, &json!({ "input": "Hi.", "seed": 1, "voice": voice }));
    let url = format!(
        "data:audio/wav;base64,{}",
        BASE64_STANDARD.encode(std::fs::read(SPOKEN_WAV).unwrap())
    );
    let (named, inline, own) = (speak("ann"), speak(&url), speak("default"));
    assert_eq!((named.status, own.status), (200, 200));
    assert!(named.body == inline.body && named.body != own.body);
    speak("alloy").refuses("voice");
    speak("data:audio/wav;base64,AAAA").refuses("voice");

    for (field, value) in [
        ("response_format", json!("aac")),
        ("speed", json!(1.5)),
        ("instructions", json!("Whisper.")),
        ("language", json!("klingon")),
        ("input", json!(" ")),
    ] {
        let mut request = json!({ "input": "Hi." });
        request[field] = value;
        rig.post(SPEECH, &request).refuses(field);
    }
}

#[cfg(feature = "voice")]
#[test]
fn a_voice_is_one_that_the_model_lists_and_never_a_path() {
    let kokoro = lariat_fixtures::Kokoro::new(env!("CARGO_TARGET_TMPDIR"));
    let rig = Rig::of_model(ModelConfig::from(kokoro.model.clone()).threads(1));
    let speak = |voice: &str| rig.post(SPEECH, &json!({ "input": "Hi.", "voice": voice }));
    let [alloy, namesake, coral, first] = ["alloy", "af_alloy", "coral", "af_heart"].map(speak);
    assert_eq!((alloy.status, coral.status), (200, 200));
    assert!(alloy.body == namesake.body && coral.body == first.body && alloy.body != coral.body);
    assert_eq!(alloy.body[40..44], (alloy.body.len() as u32 - 44).to_le_bytes());
    speak(kokoro.voices.join("af_heart.bin").to_str().unwrap()).refuses("voice");
}

#[test]
fn sound_that_is_broken_off_does_not_pass_for_whole() {
    let rig = Rig::of_model(model(TTS));
    // It is too long to be sent whole.
    let mut body = rig.body(SPEECH, &json!({ "input": "Here is one more sentence. ".repeat(500) }));
    body.read_exact(&mut [0; 100]).unwrap();
    rig.signal_worker(Signal::KILL);
    assert!(io::copy(&mut body, &mut io::sink()).is_err());
}

#[test]
fn a_sound_in_a_chat_is_base64_or_a_data_url() {
    let hearer = Parrot { width: 64, ..Parrot::saying(["heard"]) };
    let rig = Rig::with([("hearer", hearer)], |config| {
        config.models[0].1.projector = Some(ASR.projector.into())
    });
    let ask = |data: &str| {
        let part =
            json!({ "type": "input_audio", "input_audio": { "data": data, "format": "wav" } });
        rig.post(CHAT, &json!({ "messages": [{ "role": "user", "content": [part] }] }))
    };
    let encoded = BASE64_STANDARD.encode(std::fs::read(SPOKEN_WAV).unwrap());
    let tokens = ask(&encoded).ok()["usage"]["prompt_tokens"].as_u64().unwrap();
    let wrapped = format!("data:audio/wav;base64,{}\r\n{}", &encoded[..76], &encoded[76..]);
    assert_eq!(ask(&wrapped).ok()["timings"]["cache_n"], tokens - 1);
    ask("AAAA").refuses("messages");
}

#[test]
fn an_upload_is_transcribed_in_each_format() {
    let (rig, wav) = (Rig::of_model(model(ASR)), std::fs::read(SPOKEN_WAV).unwrap());
    let with = |name, value: &str| {
        upload(&rig, TRANSCRIPTIONS, &[("file", &wav), (name, value.as_bytes())])
    };
    assert_eq!(with("temperature", "0.0").ok()["text"], "hello world");
    assert_eq!(with("response_format", "text").text(), "hello world\n");
    assert!(with("response_format", "srt").text().starts_with("1\n00:00:0"));
    assert!(with("response_format", "vtt").text().starts_with("WEBVTT"));
    let verbose = with("response_format", "verbose_json").ok();
    assert_eq!(
        (&verbose["language"], &verbose["segments"][0]["text"]),
        (&json!("english"), &json!("hello world"))
    );
    let sent: Vec<_> = events(with("stream", "true").body.as_slice()).collect();
    assert_eq!(joined(&sent, "/delta"), sent.last().unwrap()["text"]);

    with("response_format", "diarized_json").refuses("response_format");
    with("temperature", "0.5").refuses("temperature");
    with("timestamp_granularities[]", "word").refuses("timestamp_granularities");
    with("include[]", "logprobs").refuses("include");
    with("file", "again").refuses("file");
    upload(&rig, TRANSCRIPTIONS, &[("file", b"not sound"), ("stream", b"true")]).refuses("file");
    upload(&rig, TRANSCRIPTIONS, &[("model", b"any")]).refuses("file");
    rig.post(TRANSCRIPTIONS, &json!({ "file": SPOKEN_WAV })).refuses("body");
    let translation = upload(&rig, "/v1/audio/translations", &[("file", &wav)]);
    assert!(translation.fails(400, "unsupported_parameter").contains("translation"));
}

#[cfg(feature = "whisper")]
#[test]
fn word_times_come_when_they_are_asked_for() {
    let rig = Rig::of_model(ModelConfig::new(lariat_fixtures::WHISPER).threads(1));
    let wav = std::fs::read(SPOKEN_WAV).unwrap();
    let with = |granularity: &str| {
        let (format, times) = (
            ("response_format", &b"verbose_json"[..]),
            ("timestamp_granularities[]", granularity.as_bytes()),
        );
        upload(&rig, TRANSCRIPTIONS, &[("file", &wav), format, times])
    };
    let timed = with("word").ok();
    let words =
        timed["words"].as_array().unwrap().iter().map(|word| word["word"].as_str().unwrap());
    assert_eq!(words.collect::<Vec<_>>().join(" "), timed["text"]);
    assert!(with("segment").ok()["words"].is_null());
    assert_eq!(with("letter").status, 400);
}
