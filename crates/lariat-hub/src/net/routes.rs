//! The connection pools: one that is direct, and one for each proxy.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use lariat_core::{Error, Result};
use ureq::http::{Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::Proxies;
use crate::Settings;

const MAX_STALL_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// The way to one server.
pub(crate) struct Route {
    agent: Agent,
    /// The variable that names its proxy, if it has one.
    pub proxy_variable: Option<&'static str>,
}

impl Route {
    pub fn send(self, request: Request<()>) -> Result<Response<impl Read>, ureq::Error> {
        Ok(self.agent.run(request)?.map(ureq::Body::into_reader))
    }
}

#[derive(Clone)]
pub(super) struct Routes {
    proxies: Proxies,
    direct: Agent,
    /// By variable. One with a bad value is left out, so that only a request that needs it fails.
    proxied: BTreeMap<&'static str, Agent>,
}

impl Routes {
    pub fn new(settings: &Settings) -> Result<Self> {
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
        let agent = |proxy| -> Agent {
            Agent::config_builder()
                .proxy(proxy)
                .tls_config(tls.clone())
                .user_agent(concat!("lariat/", env!("CARGO_PKG_VERSION")))
                .accept_encoding("identity")
                .http_status_as_error(false)
                .max_redirects(0)
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_per_read(timeout)
                .timeout_per_write(timeout)
                .build()
                .into()
        };
        let proxies = settings.proxies.clone();
        let proxied = proxies
            .in_use()
            .filter_map(|(variable, url)| Some((variable, agent(Some(parse_proxy(url)?)))))
            .collect();
        Ok(Self { proxies, direct: agent(None), proxied })
    }

    pub fn to(&self, uri: &Uri) -> Result<Route> {
        let proxy_variable = self.proxies.variable_for(uri);
        let agent = match proxy_variable {
            None => &self.direct,
            // The value is not shown, since it can hold a password.
            Some(variable) => self.proxied.get(variable).ok_or_else(|| {
                let reason = "it must be [SCHEME://][USER:PASSWORD@]HOST[:PORT], where the scheme \
                              is http, https, socks4, socks4a, socks5 or socks5h";
                Error::invalid(variable, reason)
            })?,
        };
        Ok(Route { agent: agent.clone(), proxy_variable })
    }
}

fn parse_proxy(value: &str) -> Option<Proxy> {
    // ureq would add the scheme itself, but not to `host:port/`.
    let scheme = if value.contains("://") { "" } else { "http://" };
    let proxy = Proxy::new(&format!("{scheme}{value}")).ok()?;
    // ureq would take the default port in place of one that is not a number.
    let address = proxy.uri().authority()?.as_str().rsplit('@').next()?;
    let has_valid_port = address == proxy.host() || proxy.uri().port().is_some();
    (has_valid_port && !proxy.host().is_empty()).then_some(proxy)
}
