//! `/v1/rerank`, in the shape that Jina, Cohere and llama-server share.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use lariat::{Engine, RerankOptions};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{FieldNames, Result};
use crate::wire::Body;
use crate::work::Work;

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "each must be a string or {\"text\": string}")]
enum Document {
    Bare(String),
    Wrapped { text: String },
}

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Json<Value>> {
    let model = app.choose(&mut fields)?;
    let query: String = fields.require("query")?;
    let documents = fields.require::<Vec<Document>>("documents")?.into_iter();
    let documents: Vec<_> =
        documents.map(|(Document::Bare(text) | Document::Wrapped { text })| text).collect();
    let mut options = RerankOptions::new().truncate(fields.flag("truncate")?);
    options.top_n = fields.take("top_n")?;
    let return_documents = fields.flag("return_documents")?;
    fields.finish()?;

    let task = |engine: &Engine, _| engine.rerank(&query, &documents, &options);
    let ranking = Work::run(model, FieldNames::default(), task).await?;
    let results = ranking.hits.iter().map(|hit| {
        let mut result = json!({ "index": hit.index, "relevance_score": hit.score });
        if return_documents {
            result["document"] = json!({ "text": documents.get(hit.index) });
        }
        if ranking.truncated.binary_search(&hit.index).is_ok() {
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
