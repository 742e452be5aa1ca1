//! One request and its response, read on a background thread so that a cancel never waits for it.

use std::io::{ErrorKind, Read};
use std::sync::mpsc::SyncSender;

use lariat_core::{CancelToken, Error};
use ureq::http::{HeaderMap, Request, StatusCode, Uri};

use super::routes::Route;
use super::{Failure, printable};
use crate::wait::Background;

const CHUNK_BYTES: usize = 128 * 1024;

enum Message {
    Head(StatusCode, HeaderMap),
    Chunk(Vec<u8>),
    End,
    Failed(ureq::Error),
}

/// A response whose body is still arriving. Dropping it ends the transfer.
pub(crate) struct Response {
    pub status: StatusCode,
    pub uri: Uri,
    headers: HeaderMap,
    proxy_variable: Option<&'static str>,
    messages: Background<Message>,
}

impl Response {
    pub fn fetch(
        route: Route,
        request: Request<()>,
        cancel: &CancelToken,
    ) -> Result<Self, Failure> {
        let uri = request.uri().clone();
        let proxy_variable = route.proxy_variable;
        let messages = Background::spawn(move |sender| {
            let last =
                pump(route, request, &sender).map_or_else(Message::Failed, |()| Message::End);
            let _ = sender.send(last);
        })?;
        match messages.next(cancel)? {
            Message::Head(status, headers) => {
                Ok(Self { status, uri, headers, proxy_variable, messages })
            }
            Message::Failed(error) => Err(describe(&error, &uri, proxy_variable)),
            Message::Chunk(_) | Message::End => {
                Err(describe(&ureq::Error::ConnectionFailed, &uri, proxy_variable))
            }
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Each line of a header that can repeat.
    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    /// What tells this version of the file from others. A weak ETag does not, byte for byte.
    pub fn validator(&self) -> Option<String> {
        let strong_etag = self.header("etag").filter(|etag| !etag.starts_with("W/"));
        strong_etag.or(self.header("last-modified")).map(str::to_owned)
    }

    /// The next piece of the body, or `None` at its end.
    pub fn chunk(&self, cancel: &CancelToken) -> Result<Option<Vec<u8>>, Failure> {
        match self.messages.next(cancel)? {
            Message::Chunk(bytes) => Ok(Some(bytes)),
            Message::Failed(error) => Err(describe(&error, &self.uri, self.proxy_variable)),
            Message::Head(..) | Message::End => Ok(None),
        }
    }
}

fn pump(route: Route, request: Request<()>, to: &SyncSender<Message>) -> Result<(), ureq::Error> {
    let (head, mut body) = route.send(request)?.into_parts();
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut message = Message::Head(head.status, head.headers);
    while to.send(message).is_ok() {
        match body.read(&mut buffer)? {
            0 => break,
            length => message = Message::Chunk(buffer[..length].to_vec()),
        }
    }
    Ok(())
}

fn describe(error: &ureq::Error, uri: &Uri, proxy_variable: Option<&str>) -> Failure {
    use ureq::Error::*;
    let (cause, transient) = match error {
        Timeout(_) => ("the connection stalled".into(), true),
        // rustls reports a bad certificate as invalid data, and SOCKS a bad password as a denial.
        Io(error) => {
            let is_final =
                matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::PermissionDenied);
            (error.to_string(), !is_final)
        }
        HostNotFound | ConnectionFailed => (error.to_string(), true),
        // The text of these can quote a URL or a header.
        BadUri(_) | Http(_) => ("the URL is not valid".into(), false),
        Protocol(_) => ("the reply is not valid HTTP".into(), true),
        _ => (error.to_string(), false),
    };
    let via = proxy_variable.map(|variable| format!(" through the proxy in {variable}"));
    let message = format!("cannot fetch {}{}: {cause}", printable(uri), via.unwrap_or_default());
    if transient { Failure::transient(message) } else { Error::download(message).into() }
}
