//! GET requests: who gets the token, which redirects are followed, and what a status means.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use iri_string::types::{IriAbsoluteStr, IriReferenceStr};
use lariat_core::{CancelToken, Error, Monitor, Result};
use ureq::http::{HeaderValue, Request, StatusCode, Uri};

use super::Failure;
use super::exchange::Response;
use super::failure::printable;
use super::retry::{Backoff, requested_wait};
use super::routes::Routes;
use crate::source::parse_http;
use crate::{Settings, redact};

const MAX_REDIRECTS: usize = 10;

const TOKEN_REFUSED: &str = "the hub does not accept the token in HF_TOKEN or the token file, \
                             which may have expired or been revoked";

#[derive(Clone)]
pub(crate) struct Client {
    routes: Routes,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    /// Set once the hub has refused the token, and then served the same request without it.
    token_is_bad: Arc<AtomicBool>,
    retry_delay: Duration,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let endpoint = parse_http(&settings.endpoint).filter(|uri| uri.query().is_none());
        let endpoint = endpoint.ok_or_else(|| {
            let given = redact(&settings.endpoint);
            Error::invalid("HF_ENDPOINT", format!("{given} must be an http(s) URL with no query"))
        })?;
        Ok(Self {
            routes: Routes::new(settings)?,
            endpoint,
            authorization: settings.token.as_deref().map(bearer).transpose()?,
            token_is_bad: Arc::default(),
            retry_delay: settings.retry_delay,
        })
    }

    /// The hub's URL for an already encoded path.
    pub fn hub_uri(&self, path: &str) -> Result<Uri> {
        let url = format!("{}/{path}", self.endpoint.to_string().trim_end_matches('/'));
        parse_http(&url).ok_or_else(|| Error::invalid("source", "it makes too long a URL"))
    }

    /// What to add to an error that a working token might have avoided.
    pub fn token_fault(&self) -> Option<&'static str> {
        self.token_is_bad.load(Ordering::Relaxed).then_some(TOKEN_REFUSED)
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.retry_delay)
    }

    /// Repeats an attempt until it succeeds or the retries are spent.
    pub fn retrying<T>(
        &self,
        monitor: Monitor,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => backoff.pause(failure, monitor)?,
            }
        }
    }

    /// One attempt, through redirects. Returns a 200, or a 206 or 416 if a range was asked for.
    /// `subject` is what errors call the thing requested.
    pub fn get(
        &self,
        uri: &Uri,
        headers: &[(&str, String)],
        subject: &str,
        cancel: &CancelToken,
    ) -> Result<Response, Failure> {
        let ranged = headers.iter().any(|(name, _)| *name == "range");
        let mut uri = uri.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&uri, headers, cancel)?;
            match (response.status.as_u16(), response.header("location")) {
                (200, _) => return Ok(response),
                (206 | 416, _) if ranged => return Ok(response),
                (301..=303 | 307 | 308, Some(location)) => uri = follow(&uri, location)?,
                _ => return Err(self.refusal(&response, subject)),
            }
        }
        Err(Error::download(format!("{subject}: more than {MAX_REDIRECTS} redirects")).into())
    }

    /// The hub refuses an expired token even for a public repository, so that is asked for again
    /// without one.
    fn exchange(
        &self,
        uri: &Uri,
        headers: &[(&str, String)],
        cancel: &CancelToken,
    ) -> Result<Response, Failure> {
        let send = |token| {
            Response::fetch(self.routes.to(uri)?, Self::request(uri, headers, token)?, cancel)
        };
        let token = self.token_for(uri);
        let response = send(token)?;
        if token.is_none() || response.status != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let response = send(None)?;
        let is_served = response.status.is_success() || response.status.is_redirection();
        if is_served && !self.token_is_bad.swap(true, Ordering::Relaxed) {
            tracing::warn!("{TOKEN_REFUSED}; going on without it");
        }
        Ok(response)
    }

    fn token_for(&self, uri: &Uri) -> Option<&HeaderValue> {
        // ureq sends a URL's own user and password, which come first.
        let has_user = uri.authority().is_some_and(|authority| authority.as_str().contains('@'));
        self.authorization.as_ref().filter(|_| self.is_hub(uri) && !has_user)
    }

    fn request(
        uri: &Uri,
        headers: &[(&str, String)],
        token: Option<&HeaderValue>,
    ) -> Result<Request<()>> {
        let mut request = Request::get(uri);
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        if let Some(token) = token {
            request = request.header("authorization", token);
        }
        request
            .body(())
            .map_err(|_| Error::download(format!("cannot form a request for {}", printable(uri))))
    }

    fn is_hub(&self, uri: &Uri) -> bool {
        origin(uri) == origin(&self.endpoint)
    }

    /// Uses none of the server's own text, which could quote the request.
    fn refusal(&self, response: &Response, subject: &str) -> Failure {
        let status = response.status;
        let host = response.uri.host().unwrap_or_default().to_owned();
        let answer = format!("{host} answered {status}");
        let from_hub = self.is_hub(&response.uri);
        let sent_token = self.token_for(&response.uri).is_some();
        let retry_after = requested_wait(response);
        if status == StatusCode::TOO_MANY_REQUESTS {
            let is_anonymous = from_hub && (!sent_token || self.token_fault().is_some());
            let hint = if is_anonymous { "; a valid HF_TOKEN raises the limit" } else { "" };
            let message = format!("cannot fetch {subject}: {answer}{hint}");
            return Failure::RateLimited { message, host, retry_after };
        }
        if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            let message = format!("cannot fetch {subject}: {answer}");
            return Failure::Transient { message, retry_after };
        }
        let cause = match (status.as_u16(), response.header("x-error-code")) {
            (401, _) if sent_token => {
                &format!("{TOKEN_REFUSED}; without one it is gated, private or does not exist")
            }
            (_, Some("GatedRepo")) => {
                "it is gated; accept its terms on the hub, and set HF_TOKEN to that account's token"
            }
            (_, Some("RevisionNotFound")) => "there is no such revision",
            // The hub answers 401 for a repository that does not exist, to hide private ones.
            (401, _) if from_hub => "it does not exist, or is private and needs HF_TOKEN",
            (403, _) if from_hub => "access is denied; check that HF_TOKEN may read it",
            (401 | 403, _) => "access is denied; the credentials are missing, wrong or expired",
            (404 | 410, _) => "it was not found",
            _ => "the reply is not a file",
        };
        let message = format!("cannot fetch {subject}: {cause} ({answer})");
        let missing = matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE);
        if missing { Error::model(message) } else { Error::download(message) }.into()
    }
}

/// Where a `Location` or `Link` in the response from `base` leads.
pub(crate) fn follow(base: &Uri, reference: &str) -> Result<Uri> {
    let relative = || {
        let base = base.to_string();
        let base = IriAbsoluteStr::new(base.split('?').next()?).ok()?;
        let target = IriReferenceStr::new(reference).ok()?.resolve_against(base);
        target.ensure_rfc3986_normalizable().ok()?;
        parse_http(&target.to_string())
    };
    let refused = |reason| Error::download(format!("{} redirects to {reason}", printable(base)));
    let target =
        parse_http(reference).or_else(relative).ok_or_else(|| refused("an invalid URL"))?;
    if base.scheme_str() == Some("https") && target.scheme_str() != Some("https") {
        return Err(refused("plain http, which is not followed"));
    }
    Ok(target)
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))
        .ok()
        .filter(|_| token.is_ascii())
        .ok_or_else(|| Error::invalid("HF_TOKEN", "it holds characters that no token has"))?;
    header.set_sensitive(true);
    Ok(header)
}

fn origin(uri: &Uri) -> (Option<&str>, Option<String>, u16) {
    let default_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    let host = uri.host().map(str::to_ascii_lowercase);
    (uri.scheme_str(), host, uri.port_u16().unwrap_or(default_port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_not_leave_https() {
        let base = Uri::from_static("https://hub.test/a/b?signature=1");
        assert_eq!(follow(&base, "../c?x=1").unwrap(), "https://hub.test/c?x=1");
        assert_eq!(follow(&base, "//cdn.test/c").unwrap(), "https://cdn.test/c");
        assert!(follow(&base, "http://hub.test/a").is_err());
        assert!(follow(&base, "file:///a").is_err());
    }
}
