//! A request's body as fields to take, with this server's limits and error codes.

use std::fmt::Display;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use lariat_wire::{Refusal, SizeLimits};

use crate::error::{ApiError, Result};
use crate::record::Record;

pub type Fields = lariat_wire::Fields<ApiError>;

/// `--max-body` has bounded the bytes. The depth is that of a schema, plus the levels around one.
const LIMITS: SizeLimits = SizeLimits { bytes: usize::MAX, depth: 120, values: 1_000_000 };

/// A larger body is parsed on a thread of its own, so that streams and hang-ups are still served.
const LARGE_BYTES: usize = 256 << 10;

/// Fields that change no output, on any route.
const BOOKKEEPING: [&str; 8] = [
    "user",
    "metadata",
    "store",
    "service_tier",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
];

/// The fields of a request that a route has to read.
pub struct Body(pub Fields);

impl Body {
    pub fn new(mut fields: Fields) -> Self {
        fields.accept(&BOOKKEEPING);
        Self(fields)
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        Fields::parse("body", json, LIMITS).map(Self::new)
    }

    /// The same for an event of a realtime session.
    pub fn parse_event(json: &[u8]) -> Result<Fields> {
        Fields::parse("event", json, LIMITS)
    }
}

/// The same with the bookkeeping left in, for a route that honours some of it.
pub struct WholeBody(pub Fields);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        WholeBody::from_request(request, state).await.map(|WholeBody(fields)| Self::new(fields))
    }
}

impl<S: Send + Sync> FromRequest<S> for WholeBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let json = Bytes::from_request(request, state).await;
        let json = json.map_err(|error| ApiError::invalid("body", error))?;
        let is_large = json.len() >= LARGE_BYTES;
        let parse = move || Fields::parse("body", &json, LIMITS).map(Self);
        if is_large {
            tokio::task::spawn_blocking(parse).await.map_err(lariat::Error::inference)?
        } else {
            parse()
        }
    }
}

impl Refusal for ApiError {
    fn invalid(field: &str, reason: impl Display) -> Self {
        ApiError::invalid(field, reason)
    }

    fn unsupported(field: &str, reason: impl Display) -> Self {
        ApiError::unsupported(field, reason)
    }

    fn unknown(field: &str) -> Self {
        ApiError::unsupported(field, "this server has no such option here")
    }

    fn note_ignored(field: &str) {
        Record::current().note_ignored(field);
    }

    /// Clients match `param` against the names of the fields that they sent.
    fn mistyped(field: &str, _within: &str, reason: impl Display) -> Self {
        ApiError::invalid(field, reason)
    }
}
