//! `/tokenize` and `/detokenize`, under llama-server's names and vLLM's.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use lariat::{Engine, Feature};
use serde::Serialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{FieldNames, Result};
use crate::record::Record;
use crate::wire::Body;
use crate::work::Work;

/// Typed, since as a `Value` each id would take 18 times its size.
#[derive(Serialize)]
pub struct Tokens {
    tokens: Vec<u32>,
    count: usize,
}

pub async fn tokenize(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Json<Tokens>> {
    let model = app.choose(&mut fields, Feature::Tokenize).await?;
    let given = fields.take_any::<String>(&["content", "prompt"])?;
    let (name, mut text) = given.ok_or_else(|| fields.invalid("content", "it is missing"))?;
    for switch in ["add_special", "add_special_tokens"] {
        fields.only(
            switch,
            &[json!(false)],
            "no token is added; write its spelling in the text",
        )?;
    }
    fields.only(
        "parse_special",
        &[json!(true)],
        "spellings of control tokens are always parsed",
    )?;
    fields.only("with_pieces", &[json!(false)], "/detokenize gives the text of a token")?;
    fields.finish()?;
    let task = |engine: &Engine, _| engine.tokenize(std::mem::take(&mut text));
    let tokens = Work::run(model, FieldNames::default().with("text", name), task).await?;
    Record::current().add_prompt_tokens(tokens.len());
    Ok(Json(Tokens { count: tokens.len(), tokens }))
}

pub async fn detokenize(
    State(app): State<Arc<App>>,
    Body(mut fields): Body,
) -> Result<Json<Value>> {
    let model = app.choose(&mut fields, Feature::Tokenize).await?;
    let mut tokens: Vec<u32> = fields.require("tokens")?;
    fields.finish()?;
    Record::current().add_prompt_tokens(tokens.len());
    let task = |engine: &Engine, _| engine.detokenize(std::mem::take(&mut tokens));
    let text = Work::run(model, FieldNames::default(), task).await?;
    Ok(Json(json!({ "content": text, "prompt": text })))
}
