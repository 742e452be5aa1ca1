//! GET requests: who gets the token, which redirects are followed, and what a status means.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use iri_string::types::{IriAbsoluteStr, IriReferenceStr};
use lariat_core::{CancelToken, Error, Result};
use ureq::Agent;
use ureq::http::{HeaderValue, Request, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use super::Failure;
use super::exchange::Response;
use super::retry::Backoff;
use crate::source::parse_http;
use crate::{Settings, redact};

const MAX_REDIRECTS: usize = 10;
const MAX_STALL_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub(crate) struct Client {
    agent: Agent,
    /// For this machine's own servers, which a proxy could not reach.
    direct_agent: Agent,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    retry_delay: Duration,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let endpoint = parse_http(&settings.endpoint).filter(|uri| uri.query().is_none());
        let endpoint = endpoint.ok_or_else(|| {
            let given = redact(&settings.endpoint);
            Error::invalid("HF_ENDPOINT", format!("{given} must be an http(s) URL with no query"))
        })?;
        if settings.stall_timeout.is_zero() {
            return Err(Error::invalid("HF_HUB_DOWNLOAD_TIMEOUT", "it must be above zero"));
        }
        let timeout = Some(settings.stall_timeout.min(MAX_STALL_TIMEOUT));
        // Deprecated for having no post-quantum key exchange. The other provider is a large C build.
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .build();
        let config = || {
            Agent::config_builder()
                .tls_config(tls.clone())
                .user_agent(concat!("lariat/", env!("CARGO_PKG_VERSION")))
                .accept_encoding("identity")
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_per_read(timeout)
                .timeout_per_write(timeout)
        };
        Ok(Self {
            agent: config().build().into(),
            direct_agent: config().proxy(None).build().into(),
            endpoint,
            authorization: settings.token.as_deref().map(bearer).transpose()?,
            retry_delay: settings.retry_delay,
        })
    }

    /// The hub's URL for an already encoded path.
    pub fn hub_uri(&self, path: &str) -> Result<Uri> {
        let url = format!("{}/{path}", self.endpoint.to_string().trim_end_matches('/'));
        parse_http(&url).ok_or_else(|| Error::invalid("source", "it makes too long a URL"))
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.retry_delay)
    }

    /// Repeats an attempt until it succeeds or the retries are spent.
    pub fn retrying<T>(
        &self,
        cancel: &CancelToken,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => backoff.pause(failure, cancel)?,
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
            let agent = if is_loopback(&uri) { &self.direct_agent } else { &self.agent };
            let response = Response::fetch(agent.clone(), self.request(&uri, headers)?, cancel)?;
            match (response.status.as_u16(), response.header("location")) {
                (200, _) => return Ok(response),
                (206 | 416, _) if ranged => return Ok(response),
                (301..=303 | 307 | 308, Some(location)) => uri = follow(&uri, location)?,
                _ => return Err(self.refusal(&response, subject)),
            }
        }
        Err(Error::download(format!("{subject}: more than {MAX_REDIRECTS} redirects")).into())
    }

    fn request(&self, uri: &Uri, headers: &[(&str, String)]) -> Result<Request<()>> {
        let mut request = Request::get(uri);
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        // ureq sends a URL's own user and password, which come first.
        let has_user = uri.authority().is_some_and(|authority| authority.as_str().contains('@'));
        if let Some(token) = self.authorization.as_ref().filter(|_| self.is_hub(uri) && !has_user) {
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
        let answer = format!("{} answered {status}", response.uri.host().unwrap_or_default());
        if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
            let seconds = response.header("retry-after").and_then(|value| value.parse().ok());
            let message = format!("cannot fetch {subject}: {answer}");
            return Failure::Transient { message, retry_after: seconds.map(Duration::from_secs) };
        }
        let from_hub = self.is_hub(&response.uri);
        let cause = match (status.as_u16(), response.header("x-error-code")) {
            (_, Some("GatedRepo")) => {
                "it is gated; accept its terms on the hub, and set HF_TOKEN to that account's token"
            }
            (_, Some("RevisionNotFound")) => "there is no such revision",
            // The hub answers 401 for a repository that does not exist, to hide private ones.
            (401, _) if from_hub && self.authorization.is_none() => {
                "it does not exist, or is private and needs HF_TOKEN"
            }
            (401, _) if from_hub => "it does not exist, or the token (HF_TOKEN) is not accepted",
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

pub(crate) fn printable(uri: &Uri) -> String {
    redact(&uri.to_string())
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

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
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
