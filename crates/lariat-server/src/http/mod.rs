//! Connections, and what every request passes before its route.

mod access;
mod body;
mod connections;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use access::Authorized;
use axum::Router;
use axum::extract::{DefaultBodyLimit, MatchedPath, Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
pub use connections::{Connections, Place};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;

use crate::app::App;
use crate::{record, routes};

const MAX_HEAD_BYTES: usize = 64 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Serves connections until it is dropped. They carry on under `connections`.
pub async fn accept(
    listener: TcpListener,
    app: &Arc<App>,
    connections: &Connections,
) -> io::Result<()> {
    let service = TowerToHyperService::new(router(app));
    let patience = app.config.client_timeout;
    let mut http = http1::Builder::new();
    // Without half-close, hyper watches for the client's end while a handler runs, and drops the
    // handler when it comes. That is how a disconnect cancels.
    http.half_close(false)
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(MAX_HEAD_BYTES);
    loop {
        // Tokens must not wait for the acknowledgement of earlier ones.
        let accepted = listener
            .accept()
            .await
            .and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket));
        let mut socket = match accepted {
            Ok(socket) => TimeoutWriter::new(socket),
            Err(error) => {
                tracing::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        socket.set_timeout(Some(patience));
        connections.serve(&http, TokioIo::new(Box::pin(socket)), service.clone()).await?;
    }
}

/// Layers run from the last to the first, so the origin and the key are checked before a body is buffered.
fn router(app: &Arc<App>) -> Router {
    let state = || Arc::clone(app);
    routes::private()
        .route_layer(from_fn_with_state(state(), body::buffer))
        .route_layer(from_fn_with_state(state(), access::require_key))
        .merge(routes::public())
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(state(), access::check_origin))
        .layer(from_fn(routes::reshape_errors))
        .layer(from_fn_with_state(state(), count))
        .layer(from_fn(record::keep))
        .with_state(state())
}

async fn count(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    app.metrics.responses.with_label_values(&[route, response.status().as_str()]).inc();
    response
}
