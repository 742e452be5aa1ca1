//! `/v1/embeddings`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use lariat::{EmbedOptions, Engine, Feature};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{FieldNames, Result};
use crate::record::Record;
use crate::wire::{Body, media};
use crate::work::Work;

#[derive(Deserialize, Default)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    #[default]
    Float,
    Base64,
}

/// Typed, since as a `Value` each number would take 18 times its size.
#[derive(Serialize)]
#[serde(tag = "object", rename = "list")]
struct List<'a> {
    data: Vec<Item>,
    model: &'a str,
    usage: Value,
}

#[derive(Serialize)]
#[serde(tag = "object", rename = "embedding")]
struct Item {
    index: usize,
    embedding: Vector,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Vector {
    Float(Vec<f32>),
    Base64(String),
}

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Embed).await?;
    if fields.peek("input").is_some_and(|input| input[0].is_number() || input[0][0].is_number()) {
        let reason = "these token ids come from another model's tokenizer, so send the text. With \
                      LangChain's OpenAIEmbeddings, set check_embedding_ctx_length=False";
        return Err(fields.invalid("input", reason));
    }
    let mut texts =
        fields.strings("input")?.ok_or_else(|| fields.invalid("input", "it is missing"))?;
    let mut options =
        EmbedOptions::new().truncate(fields.take("truncate")?.unwrap_or(app.config.truncate));
    options.dimensions = fields.take("dimensions")?;
    options.normalize = fields.take("normalize")?.unwrap_or(options.normalize);
    let encoding = fields.take("encoding_format")?.unwrap_or_default();
    fields.finish()?;

    let task = |engine: &Engine, _| engine.embed(std::mem::take(&mut texts), &options);
    let embeddings = Work::run(model, FieldNames::default().with("texts", "input"), task).await?;
    Record::current().add_prompt_tokens(embeddings.prompt_tokens);
    let items = embeddings.vectors.into_iter().enumerate().map(|(index, vector)| Item {
        index,
        truncated: embeddings.truncated.binary_search(&index).is_ok(),
        embedding: match encoding {
            Encoding::Float => Vector::Float(vector),
            Encoding::Base64 => {
                let packed: Vec<_> = vector.into_iter().map(f32::to_le_bytes).collect();
                Vector::Base64(media::to_base64(packed.as_flattened()))
            }
        },
    });
    let usage = json!({ "prompt_tokens": embeddings.prompt_tokens, "total_tokens": embeddings.prompt_tokens });
    Ok(Json(List { data: items.collect(), model: &model.name, usage }).into_response())
}
