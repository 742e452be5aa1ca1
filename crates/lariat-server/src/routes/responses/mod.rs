//! `/v1/responses`: OpenAI's Responses API.

mod input;
mod output;
mod request;
mod store;

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use lariat::Feature;
use serde_json::{Value, json};
pub use store::Store;

use crate::app::App;
use crate::error::{ApiError, Result};
use crate::wire::{WholeBody, blocks};

type Id = Result<Path<String>, PathRejection>;

pub async fn create(
    State(app): State<Arc<App>>,
    WholeBody(mut fields): WholeBody,
) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Chat).await?;
    let request = request::read(fields, &app.responses)?;
    let output = output::Output::new(&model.name, request.echo, request.to_store, &app.responses)?;
    blocks::respond(model, request.messages, request.text, output).await
}

pub async fn retrieve(State(app): State<Arc<App>>, id: Id) -> Result<impl IntoResponse> {
    let Path(id) = id.map_err(|error| ApiError::invalid("response_id", error))?;
    let stored = app.responses.get(&id).ok_or_else(|| store::not_found("response_id", &id))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], stored.json.clone()))
}

pub async fn delete(State(app): State<Arc<App>>, id: Id) -> Result<Json<Value>> {
    let Path(id) = id.map_err(|error| ApiError::invalid("response_id", error))?;
    if !app.responses.remove(&id) {
        return Err(store::not_found("response_id", &id));
    }
    Ok(Json(json!({ "id": id, "object": "response.deleted", "deleted": true })))
}
