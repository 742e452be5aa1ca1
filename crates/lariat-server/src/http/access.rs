//! Who may call: the API key, and the headers that give away another site's page.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use subtle::ConstantTimeEq;

use crate::Config;
use crate::app::App;
use crate::error::{ApiError, Result};

/// A page cannot set headers on a WebSocket, so OpenAI's clients put the key in a subprotocol.
const KEY_PROTOCOL: &str = "openai-insecure-api-key.";

/// Whether the request has the API key, or needs none.
pub struct Authorized(pub bool);

impl FromRequestParts<Arc<App>> for Authorized {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Infallible> {
        let given = text(&request.headers, header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim());
        let protocols = text(&request.headers, header::SEC_WEBSOCKET_PROTOCOL).unwrap_or_default();
        let in_protocol = protocols.split(',').find_map(|it| it.trim().strip_prefix(KEY_PROTOCOL));
        // A browser refuses a subprotocol that has a character such as `/` or `=` in it.
        let decoded = in_protocol.map(|it| percent_decode_str(it).decode_utf8_lossy());
        let in_own_header = text(&request.headers, HeaderName::from_static("x-api-key"));
        // Anthropic's clients can send both headers, with a key for another server in one.
        let mut given =
            [given, in_own_header, in_protocol, decoded.as_deref()].into_iter().flatten();
        let key = app.config.api_key.as_ref();
        Ok(Self(key.is_none_or(|key| given.any(|it| key.as_bytes().ct_eq(it.as_bytes()).into()))))
    }
}

pub async fn require_key(
    Authorized(is_authorized): Authorized,
    request: Request,
    next: Next,
) -> Result<Response> {
    if !is_authorized {
        let message = "the API key is missing or wrong: send it as `Authorization: Bearer KEY` or `x-api-key: KEY`";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message));
    }
    Ok(next.run(request).await)
}

/// Any page that the user opens can send requests to loopback. Its `Origin` gives it away, or
/// its `Host` does if it has pointed its own name here.
pub async fn check_origin(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let refused = |code, message| Err(ApiError::new(StatusCode::FORBIDDEN, code, message));
    let (config, headers) = (&app.config, request.headers());
    let host = text(headers, header::HOST);
    if let Some(host) = host.filter(|host| config.is_loopback() && !is_own_host(config, host)) {
        return refused(
            "foreign_host",
            format!("the Host {host:?} is not this machine: see --allow-host"),
        );
    }
    let Some(origin) = headers.get(header::ORIGIN).cloned() else {
        return Ok(next.run(request).await);
    };
    let name = origin.to_str().unwrap_or_default();
    if name
        .split_once("://")
        .zip(host)
        .is_some_and(|((_, of_page), host)| of_page.eq_ignore_ascii_case(host))
    {
        return Ok(next.run(request).await);
    }
    if !config
        .cors_origins
        .iter()
        .any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(name))
    {
        return refused(
            "foreign_origin",
            format!("pages from the Origin {name:?} may not call this server: see --cors"),
        );
    }

    let mut response = if request.method() == Method::OPTIONS {
        preflight(headers)
    } else {
        next.run(request).await
    };
    response.headers_mut().extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*")),
        (header::VARY, HeaderValue::from_static("origin")),
    ]);
    Ok(response)
}

fn preflight(request: &HeaderMap) -> Response {
    let wanted = text(request, header::ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, wanted),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    (StatusCode::NO_CONTENT, allowed).into_response()
}

/// The port is not checked, since a tunnel changes it.
fn is_own_host(config: &Config, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    name.eq_ignore_ascii_case("localhost")
        || name
            .trim_matches(['[', ']'])
            .parse()
            .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
        || config.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
}

/// A header that is not ASCII reads as empty, which no check accepts.
fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
