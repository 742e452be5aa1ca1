//! The syntax of a source, and how to print one without its secrets.

use std::fmt;
use std::path::{Component, Path};

use lariat_core::{Error, Result};
use percent_encoding::percent_decode_str;
use ureq::http::Uri;

use crate::digest::{SHA256_DIGITS, SHORT_DIGITS, is_hex};

pub(crate) const DEFAULT_REVISION: &str = "main";

pub(crate) enum Source<'a> {
    Local(&'a str),
    Url(UrlSource),
    Hub(HubSource),
}

/// Not `Debug`, because `uri` may hold a password or a signature.
pub(crate) struct UrlSource {
    pub uri: Uri,
    pub pin: Option<Pin>,
}

/// A URL's fragment.
#[derive(Clone)]
pub(crate) enum Pin {
    /// The hash that the file must have.
    Sha256(String),
    /// Stands for a query that was not stored, so that a listed source names one cache entry.
    Id(String),
}

#[derive(Clone)]
pub(crate) struct HubSource {
    /// `owner/name`.
    pub repo: String,
    pub revision: Option<String>,
    pub part: Part,
}

/// Which files of a repository or folder are wanted.
#[derive(Clone, PartialEq)]
pub(crate) enum Part {
    Default,
    Quantization(String),
    File(String),
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::invalid("source", "it is empty"));
        }
        let Some((scheme, rest)) = split_scheme(text) else { return Ok(Self::Local(text)) };
        match &*scheme.to_ascii_lowercase() {
            "hf" => HubSource::parse(rest).map(Self::Hub),
            "http" | "https" => UrlSource::parse(text).map(Self::Url),
            _ => Err("a source is a path, an http(s) URL or hf://owner/repo"),
        }
        .map_err(|reason| Error::invalid("source", format!("{}: {reason}", redact(text))))
    }
}

impl UrlSource {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
        let uri = parse_http(address).ok_or("this is not a valid URL")?;
        let pin = match fragment {
            "" => None,
            _ => Some(Pin::parse(fragment).ok_or("the fragment must be #sha256=<64 hex digits>")?),
        };
        Ok(Self { uri, pin })
    }
}

impl Pin {
    fn parse(fragment: &str) -> Option<Self> {
        match fragment.to_ascii_lowercase().split_once('=')? {
            ("sha256", hash) if is_hex(hash, SHA256_DIGITS) => Some(Self::Sha256(hash.into())),
            ("id", id) if is_hex(id, SHORT_DIGITS) => Some(Self::Id(id.into())),
            _ => None,
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sha256(hash) => write!(f, "#sha256={hash}"),
            Self::Id(id) => write!(f, "#id={id}"),
        }
    }
}

impl HubSource {
    fn parse(text: &str) -> Result<Self, &'static str> {
        const SHAPE: &str = "write hf://owner/repo[@revision][/file or :QUANT]";
        let (owner, rest) = text.trim_end_matches('/').split_once('/').ok_or(SHAPE)?;
        let (name, part) = match (rest.split_once('/'), rest.split_once(':')) {
            (Some((name, file)), _) if is_safe_path(file) && !file.contains('?') => {
                (name, Part::File(file.into()))
            }
            (Some(_), _) => return Err("the file must be a plain path inside the repository"),
            (None, Some((name, tag))) if is_word(tag) => (name, Part::Quantization(tag.into())),
            (None, _) => (rest, Part::Default),
        };
        let (name, revision) = match name.split_once('@') {
            Some((name, revision)) => {
                (name, Some(percent_decode_str(revision).decode_utf8_lossy()))
            }
            None => (name, None),
        };
        let repo = format!("{owner}/{name}");
        let is_revision = |text: &str| is_safe_path(text) && !text.contains([':', '?', ' ']);
        if !is_repo(&repo) || !revision.as_deref().is_none_or(is_revision) {
            return Err(SHAPE);
        }
        Ok(Self { repo, revision: revision.map(Into::into), part })
    }

    pub fn revision(&self) -> &str {
        self.revision.as_deref().unwrap_or(DEFAULT_REVISION)
    }

    pub fn with_part(&self, part: Part) -> Self {
        Self { part, ..self.clone() }
    }

    /// The repository and revision alone, spelled the one way that names their imports.
    pub fn origin(&self) -> String {
        let revision = self.revision.clone().filter(|name| name != DEFAULT_REVISION);
        Self { repo: self.repo.clone(), revision, part: Part::Default }.to_string()
    }
}

impl fmt::Display for HubSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "hf://{}", self.repo)?;
        if let Some(revision) = &self.revision {
            write!(f, "@{}", revision.replace('%', "%25").replace('/', "%2F"))?;
        }
        match &self.part {
            Part::Default => Ok(()),
            Part::Quantization(tag) => write!(f, ":{tag}"),
            Part::File(file) => write!(f, "/{file}"),
        }
    }
}

impl Part {
    pub fn quantization(&self) -> Option<String> {
        if let Self::Quantization(tag) = self { Some(tag.clone()) } else { None }
    }
}

/// A source in a form that is safe to print: a URL loses its user, password and query.
pub fn redact(source: &str) -> String {
    let Some((scheme, rest)) = split_scheme(source) else { return source.to_owned() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let after_user = authority.rfind('@').map_or(0, |at| at + 1);
    // A password with a bare `/`, `?` or `#` ends the authority early, so the rest looks like a bad port.
    let cut_in_password = authority[after_user..]
        .rsplit_once(':')
        .is_some_and(|(_, port)| !port.ends_with(']') && port.parse::<u16>().is_err());
    let host_start = rest.rfind('@').filter(|_| cut_in_password).map_or(after_user, |at| at + 1);
    let address = rest[host_start..].split(['?', '#']).next().unwrap_or_default();
    let pin = rest.rsplit_once('#').and_then(|(_, fragment)| Pin::parse(fragment));
    format!("{scheme}://{address}{}", pin.map(|pin| pin.to_string()).unwrap_or_default())
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.trim_start().split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '\\']))
}

/// Parses an absolute http or https URL.
pub(crate) fn parse_http(text: &str) -> Option<Uri> {
    let uri: Uri = text.trim().parse().ok()?;
    let host = uri.host().filter(|host| !host.is_empty())?;
    // `Uri` takes any text for a port, and then treats it as absent.
    let port_is_valid = uri.port().is_some() || uri.authority()?.as_str().ends_with(host);
    (port_is_valid && matches!(uri.scheme_str(), Some("http" | "https"))).then_some(uri)
}

/// Whether this is `owner/name`. The hub bans `--`, which separates the two in its cache.
pub(crate) fn is_repo(text: &str) -> bool {
    let is_name = |name: &str| is_word(name) && !name.starts_with(['.', '-']);
    text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
        && !text.contains("--")
        && !text.contains("-/")
}

/// Whether this is a short run of letters, digits, `.`, `-` and `_`.
pub(crate) fn is_word(text: &str) -> bool {
    (1..=96).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

/// Whether joining this to a folder stays inside the folder.
pub(crate) fn is_safe_path(path: &str) -> bool {
    !path.contains(char::is_control)
        && path.split(['/', '\\']).all(|step| !matches!(step, "" | "." | ".."))
        && Path::new(path).components().all(|step| matches!(step, Component::Normal(_)))
}
