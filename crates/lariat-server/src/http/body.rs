//! Reads a request's body within the limits on size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::TryStreamExt;
use tokio::time::{Instant, timeout};

use crate::app::App;
use crate::error::{ApiError, Result};

/// A body may fall behind this rate by the client timeout, so a trickle cannot hold a connection.
const SLOWEST_BYTES_PER_SECOND: u32 = 16 << 10;

pub async fn buffer(State(app): State<Arc<App>>, request: Request, next: Next) -> Result<Response> {
    let (limit, patience) = (app.config.max_body, app.config.client_timeout);
    let too_large = || {
        let message = format!("the body is above the limit of {limit} bytes: see --max-body");
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    };
    let too_slow = |_| {
        ApiError::new(StatusCode::REQUEST_TIMEOUT, "body_too_slow", "the body arrived too slowly")
    };

    let (head, body) = request.into_parts();
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut chunks, began) = (body.into_data_stream(), Instant::now());
    let mut bytes = Vec::new();
    let mut memory = app.body_memory.try_acquire_many(0).map_err(ApiError::busy)?;
    loop {
        let earned = Duration::from_secs(bytes.len() as u64) / SLOWEST_BYTES_PER_SECOND;
        let wait = patience.saturating_sub(began.elapsed().saturating_sub(earned));
        let read = timeout(wait, chunks.try_next()).await.map_err(too_slow)?;
        let Some(chunk) = read.map_err(|error| ApiError::invalid("body", error))? else { break };
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        let more = app.body_memory.try_acquire_many(chunk.len() as u32);
        memory.merge(more.map_err(|_| ApiError::busy("too many large requests are waiting"))?);
        bytes.extend_from_slice(&chunk);
    }
    Ok(next.run(Request::from_parts(head, bytes.into())).await)
}
