//! In a browser, every request goes by `fetch`, which follows redirects and chooses proxies itself.

use std::io::Read;
use std::time::Duration;

use lariat_core::Result;
use ureq::http::{Request, Response, Uri};

use crate::Settings;

pub(crate) struct Route {
    stall_timeout: Duration,
    pub proxy_variable: Option<&'static str>,
}

impl Route {
    pub fn send(self, request: Request<()>) -> Result<Response<impl Read>, ureq::Error> {
        let headers = request.headers().iter();
        let headers: Vec<_> = headers
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
            .collect();
        let lariat_browser::Response { status, headers, body } =
            lariat_browser::fetch(&request.uri().to_string(), &headers, self.stall_timeout)?;
        let response = Response::builder().status(status);
        let response = headers.iter().fold(response, |all, (name, value)| all.header(name, value));
        Ok(response.body(body)?)
    }
}

#[derive(Clone)]
pub(super) struct Routes(Duration);

impl Routes {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self(settings.stall_timeout))
    }

    pub fn to(&self, _: &Uri) -> Result<Route> {
        Ok(Route { stall_timeout: self.0, proxy_variable: None })
    }
}
