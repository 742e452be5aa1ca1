//! `/v1/audio/transcriptions` and `/v1/audio/translations`.

use std::sync::Arc;

use axum::Json;
use axum::extract::multipart::MultipartRejection;
use axum::extract::{Multipart, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, TryStreamExt};
use lariat::{Engine, Event, Feature, TranscribeOptions, Transcript};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};
use crate::wire::{Body, Fields, event_stream, verbose_transcript};
use crate::work::{Step, Work, begun};

const MAX_FORM_FIELDS: usize = 1000;

type Upload = Result<Multipart, MultipartRejection>;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Granularity {
    Segment,
    Word,
}

#[derive(Deserialize, Default, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum ResponseFormat {
    #[default]
    Json,
    Text,
    VerboseJson,
    Srt,
    Vtt,
}

pub async fn transcribe(State(app): State<Arc<App>>, upload: Upload) -> Result<Response> {
    respond(&app, upload, false).await
}

pub async fn translate(State(app): State<Arc<App>>, upload: Upload) -> Result<Response> {
    respond(&app, upload, true).await
}

async fn respond(app: &App, upload: Upload, translate: bool) -> Result<Response> {
    let (mut audio, Body(mut fields)) = read_form(upload).await?;
    let model = app.choose(&mut fields, Feature::Transcribe).await?;
    let mut options = TranscribeOptions::new().translate(translate);
    options.language = fields.take("language")?;
    options.prompt = fields.take("prompt")?;
    options.short_window = fields.take("short_window")?;
    let format = fields.take("response_format")?.unwrap_or_default();
    let stream = fields.flag("stream")?;
    if stream && !matches!(format, ResponseFormat::Json | ResponseFormat::Text) {
        return Err(fields.unsupported("response_format", "a stream carries text only"));
    }
    fields.only(
        "temperature",
        &[json!(0)],
        "transcription takes the likeliest words, so it must be 0",
    )?;
    let granularities: Vec<Granularity> =
        fields.take("timestamp_granularities")?.unwrap_or_default();
    options.words = granularities.contains(&Granularity::Word);
    if options.words && !matches!(format, ResponseFormat::VerboseJson) {
        let reason = "word times need the response_format verbose_json";
        return Err(fields.unsupported("timestamp_granularities", reason));
    }
    fields.only("chunking_strategy", &[json!("auto")], "audio is always cut at pauses")?;
    fields.finish()?;

    let names = FieldNames::default().with("audio", "file");
    let task = |engine: &Engine, _| engine.transcribe(std::mem::take(&mut audio), &options);
    if stream {
        return Ok(stream_text(begun(Work::start(model, names, 1, task).await?).await?));
    }
    let transcript = Work::run(model, names, task).await?;
    let usage = json!({ "type": "duration", "seconds": transcript.duration.as_secs_f64() });
    Ok(match format {
        ResponseFormat::Json => {
            Json(json!({ "text": transcript.text, "usage": usage })).into_response()
        }
        ResponseFormat::Text => (transcript.text + "\n").into_response(),
        ResponseFormat::Srt => transcript.to_srt().into_response(),
        ResponseFormat::Vtt => {
            ([(header::CONTENT_TYPE, "text/vtt; charset=utf-8")], transcript.to_vtt())
                .into_response()
        }
        ResponseFormat::VerboseJson => {
            let mut body = verbose_transcript(&transcript, &options);
            body["usage"] = usage;
            Json(body).into_response()
        }
    })
}

fn stream_text(
    steps: impl Stream<Item = Result<(usize, Step<Transcript>)>> + Send + 'static,
) -> Response {
    let mut separator = "";
    event_stream(steps.map_ok(move |(_, step)| match step {
        Step::Event(Event::Segment(segment)) => {
            let delta = std::mem::replace(&mut separator, " ").to_owned() + &segment.text;
            vec![json!({ "type": "transcript.text.delta", "delta": delta })]
        }
        Step::Event(_) => Vec::new(),
        Step::Done(transcript) => {
            vec![json!({ "type": "transcript.text.done", "text": transcript.text })]
        }
    }))
}

/// The file, and the other fields as the JSON that they stand for.
async fn read_form(upload: Upload) -> Result<(Vec<u8>, Body)> {
    let broken =
        |reason| ApiError::invalid("body", format!("it must be multipart/form-data: {reason}"));
    let mut form = upload.map_err(|error| broken(error.body_text()))?;
    let (mut file, mut map) = (None, Map::new());
    for _ in 0..=MAX_FORM_FIELDS {
        let Some(field) = form.next_field().await.map_err(|error| broken(error.body_text()))?
        else {
            let file = file.ok_or_else(|| ApiError::invalid("file", "it is missing"))?;
            return Ok((file, Body::new(Fields::new(map))));
        };
        let name = field.name().unwrap_or_default().to_owned();
        let bytes = Vec::from(field.bytes().await.map_err(|error| broken(error.body_text()))?);
        let is_repeat = if name == "file" {
            file.replace(bytes).is_some()
        } else {
            add_field(&mut map, &name, bytes)?
        };
        if is_repeat {
            return Err(ApiError::invalid(name, "it is given twice"));
        }
    }
    Err(ApiError::invalid("body", format!("it is above the limit of {MAX_FORM_FIELDS} fields")))
}

/// Whether the field was there already. `name[]` adds to a list, and `name[key]` stands for `name`.
fn add_field(map: &mut Map<String, Value>, name: &str, bytes: Vec<u8>) -> Result<bool> {
    let text = String::from_utf8(bytes).map_err(|error| ApiError::invalid(name, error))?;
    let value = match name {
        // An HTML form sends the boxes that were left empty.
        _ if text.is_empty() => Value::Null,
        "stream" | "short_window" => {
            text.to_lowercase().parse::<bool>().map_or(text.into(), Value::from)
        }
        "temperature" => text.parse().map_or(text.into(), Value::Number),
        _ => text.into(),
    };
    let Some((list, _)) = name.split_once('[') else {
        return Ok(map.insert(name.into(), value).is_some());
    };
    let items = map.entry(list).or_insert(json!([])).as_array_mut();
    Ok(items.map(|items| items.push(value)).is_none())
}
