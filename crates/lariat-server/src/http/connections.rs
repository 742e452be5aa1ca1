//! The open connections: limits their number, and closes idle ones when others are waiting.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::future::{Either, select};
use hyper::rt::{Read, Write};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, sleep_until};

/// More wait in the listen queue. Half of the usual limit on open files is left for the workers.
const MAX_CONNECTIONS: usize = 512;
/// How long a connection keeps its place without a new request, while others wait for one.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Usual,
    Crowded,
    Draining,
}

pub struct Connections {
    places: Arc<Semaphore>,
    /// Each connection holds a receiver.
    demand: watch::Sender<Demand>,
}

/// A connection's place. A route that takes the socket over keeps it, and a drain waits for that.
#[derive(Clone)]
pub struct Place {
    _permit: Arc<OwnedSemaphorePermit>,
    demand: watch::Receiver<Demand>,
}

impl Place {
    /// Ends when the server has begun to drain.
    pub async fn draining(&self) {
        let _ = self.demand.clone().wait_for(|now| *now == Demand::Draining).await;
    }
}

impl Default for Connections {
    fn default() -> Self {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        Self { places, demand: watch::Sender::new(Demand::Usual) }
    }
}

impl Connections {
    /// Waits for a place, and serves the connection on a task of its own.
    pub async fn serve(
        &self,
        http: &http1::Builder,
        socket: impl Read + Write + Unpin + Send + 'static,
        routes: TowerToHyperService<Router>,
    ) -> io::Result<()> {
        let is_full = self.places.available_permits() == 0;
        if is_full {
            self.demand.send_replace(Demand::Crowded);
        }
        let permit = Arc::clone(&self.places).acquire_owned().await.map_err(io::Error::other)?;
        if is_full {
            self.demand.send_replace(Demand::Usual);
        }

        let (opened, last_request) = (Instant::now(), Arc::new(Mutex::new(None)));
        let noted = Arc::clone(&last_request);
        let place = Place { _permit: Arc::new(permit), demand: self.demand.subscribe() };
        let service = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(place.clone());
            *noted.lock() = Some(Instant::now());
            routes.call(request)
        });
        let (connection, mut demand) =
            (http.serve_connection(socket, service).with_upgrades(), self.demand.subscribe());
        tokio::spawn(async move {
            let mut connection = pin!(connection);
            let last_active = || last_request.lock().unwrap_or(opened);
            let ended =
                match select(connection.as_mut(), pin!(unwanted(&mut demand, last_active))).await {
                    Either::Left((ended, _)) => Some(ended),
                    Either::Right(_) => None,
                };
            let ended = match ended {
                Some(ended) => ended,
                // hyper would wait for the rest of a first request that has only begun to arrive.
                None if *demand.borrow() != Demand::Draining && last_request.lock().is_none() => {
                    return;
                }
                // A request that is running gets its whole response.
                None => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            };
            if let Err(error) = ended {
                tracing::debug!("a connection ended early: {error}");
            }
        });
        Ok(())
    }

    /// Closes each connection once it has no request running, and waits for all.
    pub async fn shutdown(self) {
        self.demand.send_replace(Demand::Draining);
        self.demand.closed().await;
    }
}

/// Ends when a connection should give up its place.
async fn unwanted(demand: &mut watch::Receiver<Demand>, last_active: impl Fn() -> Instant) {
    loop {
        let Ok(now) = demand.wait_for(|now| *now != Demand::Usual).await.map(|now| *now) else {
            return;
        };
        let due = last_active() + GRACE;
        if now == Demand::Draining || Instant::now() >= due {
            return;
        }
        select(pin!(sleep_until(due)), pin!(demand.changed())).await;
    }
}
