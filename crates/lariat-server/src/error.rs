//! Failures, in OpenAI's shape.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use lariat::{Error, ErrorKind, Feature};
use serde_json::{Value, json};

pub type Result<T = (), E = ApiError> = std::result::Result<T, E>;

/// A message can quote its request, which can be huge.
const MAX_MESSAGE_BYTES: usize = 2000;

#[derive(Debug, Clone)]
pub struct ApiError {
    status: StatusCode,
    pub code: &'static str,
    pub message: String,
    param: Option<String>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: shortened(message), param: None }
    }

    pub fn param(self, field: impl Display) -> Self {
        Self { param: Some(shortened(field)), ..self }
    }

    pub fn invalid(field: impl Display, reason: impl Display) -> Self {
        let field = shortened(field);
        Self::new(StatusCode::BAD_REQUEST, "invalid_value", format!("invalid {field}: {reason}"))
            .param(field)
    }

    pub fn unsupported(field: impl Display, reason: impl Display) -> Self {
        let message = format!("{field} cannot be honoured: {reason}");
        Self::new(StatusCode::BAD_REQUEST, "unsupported_parameter", message).param(field)
    }

    pub fn busy(message: impl Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
    }

    /// A library error, blamed on the field that the client wrote.
    pub fn from_library(error: &Error, names: &FieldNames) -> Self {
        let failed = |status, code| Self::new(status, code, error);
        match error {
            Error::InvalidInput { field, reason, .. } => {
                Self::invalid(names.of(field).unwrap_or_else(|| field.clone()), reason)
            }
            Error::Unsupported { feature, .. } => {
                Self::unsupported(names.of_feature(feature), error)
            }
            _ => match error.kind() {
                ErrorKind::ContextExceeded => {
                    failed(StatusCode::BAD_REQUEST, "context_length_exceeded")
                }
                ErrorKind::Busy => Self::busy(error),
                ErrorKind::Model | ErrorKind::Download => {
                    failed(StatusCode::INTERNAL_SERVER_ERROR, "model_failed")
                }
                ErrorKind::OutOfMemory => failed(StatusCode::SERVICE_UNAVAILABLE, "out_of_memory"),
                ErrorKind::Truncated => failed(StatusCode::INTERNAL_SERVER_ERROR, "truncated"),
                ErrorKind::TimedOut => failed(StatusCode::GATEWAY_TIMEOUT, "timed_out"),
                ErrorKind::WorkerLost => failed(StatusCode::BAD_GATEWAY, "worker_lost"),
                ErrorKind::CleanupUnverified => {
                    failed(StatusCode::SERVICE_UNAVAILABLE, "cleanup_unverified")
                }
                // Nothing but a shutdown cancels a task whose client is still there.
                ErrorKind::Closed | ErrorKind::Cancelled => Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "shutting_down",
                    "the server is shutting down",
                ),
                _ => failed(StatusCode::INTERNAL_SERVER_ERROR, "inference_failed"),
            },
        }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub fn field(&self) -> Option<&str> {
        self.param.as_deref()
    }

    pub fn is_the_servers_fault(&self) -> bool {
        self.status.is_server_error()
    }

    pub fn to_json(&self) -> Value {
        let kind = match self.status {
            StatusCode::UNAUTHORIZED => "authentication_error",
            StatusCode::FORBIDDEN => "permission_error",
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            _ if self.is_the_servers_fault() => "server_error",
            _ => "invalid_request_error",
        };
        json!({ "error": { "message": self.message, "type": kind, "param": self.param, "code": self.code } })
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self::from_library(&error, &FieldNames::default())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.to_json())).into_response();
        // For the layers that log it, or give it another API's shape.
        response.extensions_mut().insert(self.clone());
        let (name, value) = match self.status {
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

/// The request's own names for the fields and features that library errors name.
#[derive(Debug, Clone, Default)]
pub struct FieldNames(Vec<(String, String)>);

impl FieldNames {
    pub fn with(mut self, in_library: impl Display, in_request: impl Display) -> Self {
        self.add(in_library, in_request);
        self
    }

    pub fn add(&mut self, in_library: impl Display, in_request: impl Display) {
        self.0.push((in_library.to_string(), in_request.to_string()));
    }

    /// Blames the field `list` for what is wrong with a conversation as a whole.
    pub fn add_conversation(&mut self, list: &str) {
        [Feature::ImageInput, Feature::AudioInput].iter().for_each(|it| self.add(it, list));
        ["messages", "image", "audio"].iter().for_each(|name| self.add(name, list));
    }

    /// The field that asked for what cannot be done, or `model` if it is the route itself.
    fn of_feature(&self, feature: &str) -> String {
        const OPTIONS: [&str; 7] = [
            "continue_final_message",
            "format",
            "logit_bias",
            "min_p",
            "reasoning",
            "repeat_penalty",
            "tool_choice",
        ];
        // A runtime may name an option within a phrase, as in "repeat_penalty below 1".
        let option = feature.split(' ').find(|word| OPTIONS.contains(word));
        let field = option.map(|option| self.of(option).unwrap_or_else(|| option.into()));
        self.of(feature).or(field).unwrap_or_else(|| "model".into())
    }

    /// Renames the head of a path, so that `texts[3]` can become `input[3]`.
    fn of(&self, path: &str) -> Option<String> {
        self.0.iter().find_map(|(in_library, in_request)| {
            let rest = path.strip_prefix(in_library)?;
            (rest.is_empty() || rest.starts_with(['[', '.'])).then(|| format!("{in_request}{rest}"))
        })
    }
}

fn shortened(text: impl Display) -> String {
    let text = text.to_string();
    if text.len() <= MAX_MESSAGE_BYTES {
        return text;
    }
    let half = MAX_MESSAGE_BYTES / 2;
    format!(
        "{}…{}",
        &text[..text.floor_char_boundary(half)],
        &text[text.ceil_char_boundary(text.len() - half)..]
    )
}
