//! `/v1/audio/speech`.

use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use lariat::{AudioSource, Event, Pcm, Speech, SpeechOptions, WavWriter};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};
use crate::wire::{Body, event_stream, media, options};
use crate::work::{Step, Work};

const OWN_VOICE: &str = "default";
/// OpenAI's clients must send a voice, and many offer only these.
const OPENAI_VOICES: [&str; 13] = [
    "alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova", "onyx", "sage",
    "shimmer", "verse",
];

#[derive(Deserialize, Default, PartialEq)]
#[serde(rename_all = "snake_case")]
enum StreamFormat {
    #[default]
    Audio,
    Sse,
}

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields)?;
    let text: String = fields.require("input")?;
    let mut options = SpeechOptions::new();
    options.sampling = options::sampling(&mut fields)?;
    options.language = fields.take("language")?;
    options.speaker = speaker(&app, fields.take("voice")?)?;
    let is_wav = match fields.take::<String>("response_format")?.as_deref() {
        None | Some("wav") => true,
        Some("pcm") => false,
        Some(other) => {
            return Err(
                fields.unsupported("response_format", format!("{other:?} is not wav or pcm"))
            );
        }
    };
    let stream_format: StreamFormat = fields.take("stream_format")?.unwrap_or_default();
    fields.only("speed", &[json!(1)], "the model speaks at one speed")?;
    fields.only("instructions", &[json!("")], "the model takes its manner from the voice")?;
    fields.finish()?;

    let names = FieldNames::default().with("text", "input").with("speaker", "voice");
    let work = Work::start(model, names, 1, |engine, _| engine.speak(&text, &options)).await?;
    let mut stretches = stretches(work);
    // The first sound brings the sample rate, and a failure before it can still be a status.
    let first = stretches.try_next().await?.flatten().unwrap_or_default();
    let rate = [("x-sample-rate", first.sample_rate.to_string())];
    let mut needs_header = is_wav;
    let stretches = stream::iter([Ok(Some(first))]).chain(stretches);
    let bytes =
        stretches.map_ok(move |pcm| pcm.map(|pcm| encode(&pcm, std::mem::take(&mut needs_header))));

    if stream_format == StreamFormat::Sse {
        return Ok((rate, event_stream(bytes.map_ok(|bytes| vec![event(bytes)]))).into_response());
    }
    // Sound has no room for an error, so a failure breaks the connection off before the last chunk.
    let body =
        bytes.map_ok(Option::unwrap_or_default).map_err(|error| io::Error::other(error.message));
    let kind = [(header::CONTENT_TYPE, if is_wav { "audio/wav" } else { "audio/pcm" })];
    Ok((rate, kind, axum::body::Body::from_stream(body)).into_response())
}

fn speaker(app: &App, voice: Option<String>) -> Result<Option<AudioSource>> {
    let voices = &app.config.voices;
    let voice = voice.as_deref().unwrap_or(OWN_VOICE);
    if let Some((_, recording)) = voices.iter().find(|(name, _)| name == voice) {
        return Ok(Some(recording.clone()));
    }
    if media::is_data_url(voice) {
        return Ok(Some(media::from_data_url("voice", voice)?.into()));
    }
    // As with a lone model, there is nothing to choose between until voices are configured.
    if voice == OWN_VOICE || (voices.is_empty() && OPENAI_VOICES.contains(&voice)) {
        return Ok(None);
    }
    let names: Vec<_> = voices.iter().map(|(name, _)| name.as_str()).chain([OWN_VOICE]).collect();
    let reason =
        format!("{voice:?} is not a data: URL or one of {}. See --voice", names.join(", "));
    Err(ApiError::invalid("voice", reason))
}

/// Each stretch of sound, and then `None` if that was all of the text.
fn stretches(work: Work<Speech>) -> impl Stream<Item = Result<Option<Pcm>>> + Unpin {
    work.try_filter_map(|(_, step)| {
        future::ready(match step {
            Step::Event(Event::Audio(pcm)) => Ok(Some(Some(pcm))),
            Step::Event(_) => Ok(None),
            Step::Done(speech) if speech.truncated => {
                let message =
                    "the model did not stop by itself, so some of the text may be unspoken";
                Err(ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "truncated", message))
            }
            Step::Done(_) => Ok(Some(None)),
        })
    })
}

/// Raw PCM is a streamed WAV without its header.
fn encode(pcm: &Pcm, with_header: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = WavWriter::streaming(&mut bytes, pcm.sample_rate)
        .and_then(|mut wav| wav.write(&pcm.samples));
    if !with_header {
        bytes.drain(..bytes.len() - pcm.samples.len() * size_of::<i16>());
    }
    bytes
}

fn event(audio: Option<Vec<u8>>) -> Value {
    match audio {
        Some(bytes) => json!({ "type": "speech.audio.delta", "audio": media::to_base64(&bytes) }),
        None => json!({ "type": "speech.audio.done" }),
    }
}
