//! The routes.

mod chat;
mod completions;
mod decisions;
mod embeddings;
mod page;
mod rerank;
mod speech;
mod status;
mod transcriptions;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::{get, post};

pub use speech::choose_voice;

use crate::app::App;
use crate::error::ApiError;

/// Those that need the API key, if there is one.
pub fn private() -> Router<Arc<App>> {
    Router::new()
        .route("/metrics", get(status::metrics))
        .route("/v1/models", get(status::models))
        .route("/v1/models/{*name}", get(status::model))
        .route("/v1/chat/completions", post(chat::create))
        .route("/v1/completions", post(completions::create))
        .route("/v1/embeddings", post(embeddings::create))
        .route("/v1/rerank", post(rerank::create))
        .route("/v1/systemone", post(decisions::create))
        .route("/v1/audio/speech", post(speech::create))
        .route("/v1/audio/transcriptions", post(transcriptions::transcribe))
        .route("/v1/audio/translations", post(transcriptions::translate))
        .route("/v1/realtime", get(crate::realtime::open))
        .method_not_allowed_fallback(wrong_method)
}

pub fn public() -> Router<Arc<App>> {
    page::routes()
        .route("/health", get(status::health))
        .method_not_allowed_fallback(wrong_method)
        .fallback(unknown)
}

async fn unknown(uri: Uri) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "unknown_url", format!("there is no route {}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    ApiError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "wrong_method",
        format!("{} does not take {method}", uri.path()),
    )
}
