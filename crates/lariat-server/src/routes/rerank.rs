//! `/v1/rerank`, in the shape that Jina, Cohere and llama-server share, and Cohere's `/v2/rerank`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use lariat::{Engine, Feature, RerankOptions};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};
use crate::model::Model;
use crate::record::Record;
use crate::wire::{Body, Fields};
use crate::work::Work;

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "each must be a string or {\"text\": string}")]
enum Document {
    Bare(String),
    Wrapped { text: String },
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    /// The model's own scores.
    One,
    /// Scores from 0 to 1, and a long document is cut unless the request says not to.
    Two,
}

pub async fn version_1(State(app): State<Arc<App>>, Body(fields): Body) -> Result<Json<Value>> {
    rank(&app, fields, Version::One).await
}

pub async fn version_2(State(app): State<Arc<App>>, Body(fields): Body) -> Result<Json<Value>> {
    rank(&app, fields, Version::Two).await
}

async fn rank(app: &App, mut fields: Fields, version: Version) -> Result<Json<Value>> {
    let model = app.choose(&mut fields, Feature::Rerank).await?;
    let query: String = fields.require("query")?;
    let documents = fields.require::<Vec<Document>>("documents")?.into_iter();
    let documents: Vec<_> =
        documents.map(|(Document::Bare(text) | Document::Wrapped { text })| text).collect();
    let cuts_by_default = app.config.truncate || version == Version::Two;
    let mut options =
        RerankOptions::new().truncate(fields.take("truncate")?.unwrap_or(cuts_by_default));
    options.top_n = fields.take("top_n")?;
    let most_tokens: Option<NonZeroUsize> = fields.take("max_tokens_per_doc")?;
    let return_documents = fields.flag("return_documents")?;
    fields.accept(&["priority"]);
    fields.finish()?;

    let shortened = match most_tokens {
        Some(most) => shorten(model, &documents, most.get()).await?,
        None => vec![None; documents.len()],
    };
    let task = |engine: &Engine, _| {
        let texts =
            shortened.iter().zip(&documents).map(|(start, whole)| start.as_ref().unwrap_or(whole));
        engine.rerank(&query, texts, &options)
    };
    let ranking = Work::run(model, FieldNames::default(), task).await?;
    Record::current().add_prompt_tokens(ranking.prompt_tokens);
    let results = ranking.hits.iter().map(|hit| {
        let mut result = json!({ "index": hit.index, "relevance_score": hit.score });
        if version == Version::Two && ranking.has_logits {
            result["relevance_score"] = (1.0 / (1.0 + (-f64::from(hit.score)).exp())).into();
        }
        if return_documents {
            result["document"] = json!({ "text": documents.get(hit.index) });
        }
        let is_shortened = shortened.get(hit.index).is_some_and(Option::is_some);
        if is_shortened || ranking.truncated.binary_search(&hit.index).is_ok() {
            result["truncated"] = true.into();
        }
        result
    });
    Ok(Json(json!({
        "object": "list",
        "model": model.name,
        "results": results.collect::<Value>(),
        "usage": { "prompt_tokens": ranking.prompt_tokens, "total_tokens": ranking.prompt_tokens },
    })))
}

/// The start of each document that has more than `most` tokens.
async fn shorten(
    model: &Arc<Model>,
    documents: &[String],
    most: usize,
) -> Result<Vec<Option<String>>> {
    let (_permit, engine) = model.enter(1).await?;
    // The model's own limit comes first, as it does with the thousands that clients send by default.
    let is_moot = engine.model().is_some_and(|info| info.context <= most);
    let mut starts = vec![None; documents.len()];
    for (index, text) in documents.iter().enumerate().filter(|(_, it)| !is_moot && it.len() > most)
    {
        let names = FieldNames::default().with("text", format_args!("documents[{index}]"));
        let named = |error| ApiError::from_library(&error, &names);
        let tokens = engine.tokenize(text).await.map_err(named)?;
        if tokens.len() > most {
            starts[index] = Some(engine.detokenize(&tokens[..most]).await.map_err(named)?);
        }
    }
    Ok(starts)
}
