//! The routes.

mod chat;
mod completions;
mod decisions;
mod embeddings;
mod messages;
mod page;
mod rerank;
mod responses;
mod speech;
mod status;
mod tokenize;
mod transcriptions;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::{MethodRouter, get, post};

pub use messages::reshape_errors;
pub use responses::Store as ResponseStore;
pub use speech::choose_voice;

use crate::app::App;
use crate::error::ApiError;

/// Those that need the API key, if there is one.
pub fn private() -> Router<Arc<App>> {
    let api = [
        ("/models", get(status::models)),
        ("/models/{*name}", get(status::model)),
        ("/chat/completions", post(chat::create)),
        ("/completions", post(completions::create)),
        ("/responses", post(responses::create)),
        ("/responses/{id}", get(responses::retrieve).delete(responses::delete)),
        ("/messages", post(messages::create)),
        ("/messages/count_tokens", post(messages::count_tokens)),
        ("/embeddings", post(embeddings::create)),
        ("/rerank", post(rerank::version_1)),
        ("/systemone", post(decisions::create)),
        ("/audio/speech", post(speech::create)),
        ("/audio/transcriptions", post(transcriptions::transcribe)),
        ("/audio/translations", post(transcriptions::translate)),
        ("/realtime", get(crate::realtime::open)),
        ("/tokenize", post(tokenize::tokenize)),
        ("/detokenize", post(tokenize::detokenize)),
    ];
    // People give a client the base URL with or without the version.
    let with_both_paths = |router: Router<_>, (path, route): (&str, MethodRouter<_>)| {
        router.route(&format!("/v1{path}"), route.clone()).route(path, route)
    };
    (api.into_iter().fold(Router::new(), with_both_paths))
        .route("/v2/rerank", post(rerank::version_2))
        .route("/metrics", get(status::metrics))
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
