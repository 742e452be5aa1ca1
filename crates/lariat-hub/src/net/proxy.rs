//! Which proxy serves a URL, by curl's rules for the environment.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ureq::http::Uri;

/// The variables for each scheme. The first that is set counts.
const FOR_HTTPS: &[&str] = &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const FOR_HTTP: &[&str] = &["http_proxy", "all_proxy", "ALL_PROXY", "HTTP_PROXY"];
const FOR_EXCEPTIONS: &[&str] = &["no_proxy", "NO_PROXY"];

/// The proxy variables of an environment. They can hold passwords, so this has no `Debug`.
#[derive(Clone, Default)]
pub struct Proxies(BTreeMap<&'static str, String>);

impl Proxies {
    /// Reads each variable through `lookup`. A blank one counts as unset.
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let names = [FOR_HTTPS, FOR_HTTP, FOR_EXCEPTIONS].concat().into_iter();
        let set = names.filter_map(|name| Some((name, lookup(name)?.trim().to_owned())));
        let mut variables: BTreeMap<_, _> = set.filter(|(_, value)| !value.is_empty()).collect();
        // A CGI program gets its client's `Proxy` header under this name.
        if lookup("REQUEST_METHOD").is_some() {
            variables.remove("HTTP_PROXY");
        }
        Self(variables)
    }

    /// The name and value of each variable that some URL would use.
    pub(super) fn in_use(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [FOR_HTTPS, FOR_HTTP].into_iter().filter_map(|names| self.first(names))
    }

    /// The variable whose proxy serves `uri`, or `None` for a direct connection.
    pub(super) fn variable_for(&self, uri: &Uri) -> Option<&'static str> {
        let host = uri.host()?.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
        let exceptions = self.first(FOR_EXCEPTIONS).map_or("", |(_, list)| list);
        let mut exceptions = exceptions.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
        if is_loopback(&host) || exceptions.any(|entry| covers(&entry.to_lowercase(), &host)) {
            return None;
        }
        let names = if uri.scheme_str() == Some("https") { FOR_HTTPS } else { FOR_HTTP };
        self.first(names).map(|(name, _)| name)
    }

    fn first(&self, names: &[&'static str]) -> Option<(&'static str, &str)> {
        names.iter().find_map(|name| Some((*name, self.0.get(name)?.as_str())))
    }
}

/// A proxy could not reach this machine's own servers.
fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Whether one entry of `no_proxy` applies to `host`.
fn covers(entry: &str, host: &str) -> bool {
    if let Some(start) = entry.strip_suffix('*') {
        return host.starts_with(start);
    }
    if let Some(end) = entry.strip_prefix('*') {
        return host.ends_with(end);
    }
    match host.parse() {
        Ok(address) => is_in_network(address, entry).unwrap_or(false),
        Err(_) => host
            .strip_suffix(entry.trim_matches('.'))
            .is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.')),
    }
}

/// `network` is an address, or a range such as `10.0.0.0/8`. Anything else gives `None`.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (base, bits) = network.split_once('/').unzip();
    let (same_bits, all_bits) = match (address, base.unwrap_or(network).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => ((a.to_bits() ^ b.to_bits()).leading_zeros(), 128),
        _ => return None,
    };
    Some(same_bits >= bits.map_or(Ok(all_bits), str::parse).ok()?)
}

#[cfg(all(test, unix))]
mod tests;
