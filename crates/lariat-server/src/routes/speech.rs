//! `/v1/audio/speech`.

use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, future, stream};
use lariat::{Error, Event, Feature, Pcm, Speech, SpeechOptions};
use lariat_core::Options;
use lariat_media::{AudioEncoder, AudioFormat, Ending};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};
use crate::model::Model;
use crate::wire::{Body, event_stream, media, sampling};
use crate::work::{Step, Work};

/// Text for about ten minutes of speech, or 30 MB. Longer speech is streamed.
const LONGEST_WHOLE_BYTES: f32 = 10_000.0;
const VOICES_SHOWN: usize = 60;
const OWN_VOICE: &str = "default";
/// OpenAI's clients must send a voice, and many offer only these.
const OPENAI_VOICES: [&str; 13] = [
    "alloy", "ash", "ballad", "cedar", "coral", "echo", "fable", "marin", "nova", "onyx", "sage",
    "shimmer", "verse",
];

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum StreamFormat {
    Audio,
    Sse,
}

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Speak).await?;
    let text: String = fields.require("input")?;
    let mut options = SpeechOptions::new();
    options.sampling = sampling::read(&mut fields)?;
    options.language = fields.take("language")?;
    // Clients send a speed of 1 by default, and a model with no other must take it.
    options.speed = fields.take("speed")?.filter(|&speed| speed != 1.0);
    let voice: Option<String> = fields.take("voice")?;
    let format =
        fields.take::<String>("response_format")?.map_or(Ok(AudioFormat::Wav), |name| {
            let unknown = || {
                fields.unsupported(
                    "response_format",
                    format!("{name:?} is not {}", AudioFormat::NAMES),
                )
            };
            AudioFormat::named(&name).ok_or_else(unknown)
        })?;
    let stream_format: Option<StreamFormat> = fields.take("stream_format")?;
    fields.only("instructions", &[json!("")], "the model takes its manner from the voice")?;
    fields.finish()?;
    if let Some(voice) = voice {
        choose_voice(&app, model, &voice, &mut options).await?;
    }

    let names = FieldNames::default().with("text", "input").with("speaker", "voice");
    // Voices differ in the options that they honour, and the request has each under its own name.
    let names =
        SpeechOptions::names().into_iter().fold(names, |names, name| names.with(name, name));
    let work = Work::start(model, names, 1, |engine, _| engine.speak(&text, &options)).await?;
    let mut stretches = stretches(work);
    // The first sound brings the sample rate, and a failure before it can still be a status.
    let first = stretches.try_next().await?.flatten().unwrap_or_default();
    let rate = [("x-sample-rate", first.sample_rate.to_string())];
    let kind = [(header::CONTENT_TYPE, format.media_type())];
    // These two formats start with their length, and some players trust it.
    let is_whole = stream_format.is_none()
        && matches!(format, AudioFormat::Wav | AudioFormat::Flac)
        && text.len() as f32 <= LONGEST_WHOLE_BYTES * options.speed.unwrap_or(1.0);
    let mut encoder = Some(AudioEncoder::new(format, first.sample_rate, is_whole)?);
    let stretches = stream::iter([Ok(Some(first))]).chain(stretches);
    let mut pieces = stretches.and_then(move |pcm| future::ready(encode(&mut encoder, pcm)));

    if is_whole {
        let mut file = Vec::new();
        while let Some(Piece { bytes, head }) = pieces.try_next().await? {
            file.extend(bytes);
            file.iter_mut().zip(head.unwrap_or_default()).for_each(|(old, new)| *old = new);
        }
        return Ok((rate, kind, file).into_response());
    }
    if stream_format == Some(StreamFormat::Sse) {
        return Ok((rate, event_stream(pieces.map_ok(events))).into_response());
    }
    // Sound has no room for an error, so a failure breaks the connection off before the last chunk.
    let body = pieces.map_ok(|piece| piece.bytes).map_err(|error| io::Error::other(error.message));
    Ok((rate, kind, axum::body::Body::from_stream(body)).into_response())
}

/// A name reaches the model only if the model lists it, since the library also takes paths.
pub async fn choose_voice(
    app: &App,
    model: &Arc<Model>,
    voice: &str,
    options: &mut SpeechOptions,
) -> Result {
    let recordings = &app.config.voices;
    if let Some((_, recording)) = recordings.iter().find(|(name, _)| name == voice) {
        options.speaker = Some(recording.clone());
        return Ok(());
    }
    if media::is_data_url(voice) {
        options.speaker = Some(media::from_data_url("voice", voice)?.into());
        return Ok(());
    }
    // Only a model that has been loaded knows its voices.
    let info = match model.state().info {
        None => model.enter(1).await?.1.model(),
        known => known,
    };
    let own = info.map(|info| info.voices.clone()).unwrap_or_default();
    // Kokoro has voices such as af_alloy, which are named after OpenAI's.
    let is_openais = OPENAI_VOICES.contains(&voice);
    let namesake = |name: &&String| {
        is_openais && options.language.is_none() && name.ends_with(&format!("_{voice}"))
    };
    options.voice =
        own.iter().find(|name| *name == voice).or_else(|| own.iter().find(namesake)).cloned();
    // As with a lone model, there is nothing to choose between until recordings are configured.
    if options.voice.is_some()
        || voice == OWN_VOICE
        || (is_openais && (recordings.is_empty() || !own.is_empty()))
    {
        return Ok(());
    }
    let names = recordings.iter().map(|(name, _)| name).chain(own.iter().take(VOICES_SHOWN));
    let names: Vec<_> = names.map(String::as_str).chain([OWN_VOICE]).collect();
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

/// The next bytes of the file. The last piece also has its first bytes again, with true lengths.
struct Piece {
    bytes: Vec<u8>,
    head: Option<Vec<u8>>,
}

fn encode(encoder: &mut Option<AudioEncoder>, pcm: Option<Pcm>) -> Result<Piece> {
    let Some(pcm) = pcm else {
        let Ending { tail, head } = encoder.take().ok_or(Error::Closed)?.finish()?;
        return Ok(Piece { bytes: tail, head: Some(head) });
    };
    Ok(Piece { bytes: encoder.as_mut().ok_or(Error::Closed)?.push(&pcm.samples)?, head: None })
}

fn events(Piece { bytes, head }: Piece) -> Vec<Value> {
    let delta = json!({ "type": "speech.audio.delta", "audio": media::to_base64(&bytes) });
    let done = head.map(|_| json!({ "type": "speech.audio.done" }));
    Some(delta).filter(|_| !bytes.is_empty()).into_iter().chain(done).collect()
}
