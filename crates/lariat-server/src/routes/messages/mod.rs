//! `/v1/messages`: Anthropic's Messages API.

mod content;
mod output;
mod request;

use std::sync::Arc;

use axum::Json;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use lariat::{Engine, Feature};
use serde_json::{Value, json};

use crate::app::App;
use crate::error::{ApiError, Result};
use crate::record::Record;
use crate::wire::{Body, blocks};
use crate::work::Work;

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Chat).await?;
    let (messages, request) = request::read(fields)?;
    blocks::respond(model, messages, request, output::Output::new(&model.name)).await
}

pub async fn count_tokens(
    State(app): State<Arc<App>>,
    Body(mut fields): Body,
) -> Result<Json<Value>> {
    let model = app.choose(&mut fields, Feature::Chat).await?;
    fields.only("stream", &[json!(false)], "a count is not streamed")?;
    let (mut messages, mut request) = request::read(fields)?;
    let count = Work::run(model, request.names.clone(), |engine: &Engine, _| {
        request.drop_impossible_thinking(engine.capabilities().supports(Feature::Reasoning));
        engine.count_tokens(std::mem::take(&mut messages), &request.options)
    });
    let count = count.await?;
    Record::current().add_prompt_tokens(count);
    Ok(Json(json!({ "input_tokens": count })))
}

/// Gives this API's clients their errors in its shape, from whichever layer those come.
pub async fn reshape_errors(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    let is_anthropic = path.strip_prefix("/v1").unwrap_or(path).starts_with("/messages")
        || request.headers().contains_key("anthropic-version");
    let mut response = next.run(request).await;
    if let Some(error) = response.extensions().get::<ApiError>().filter(|_| is_anthropic) {
        *response.body_mut() = output::error(error).to_string().into();
        response.headers_mut().remove(axum::http::header::CONTENT_LENGTH);
    }
    response
}
