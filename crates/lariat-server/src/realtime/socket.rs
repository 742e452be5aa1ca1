//! Opens a session's socket, and holds it to the server's limits on size and time.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep, timeout};

use super::models::Models;
use super::outbox::Outbox;
use super::session::Session;
use crate::app::App;
use crate::error::{ApiError, Result};
use crate::http::Place;
use crate::wire::Fields;

/// Each may buffer an event of the largest size, which makes a gibibyte in all.
pub const MAX_SESSIONS: usize = 64;
/// OpenAI takes 15 MiB of audio in one event.
const MAX_EVENT_BYTES: usize = 16 << 20;
/// How long a client gets to answer our close.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// What the loop does next.
enum Step {
    Send,
    Receive(Option<std::result::Result<Message, axum::Error>>),
    Ping,
    Close(u16, ApiError),
}

pub async fn open(
    State(app): State<Arc<App>>,
    Extension(place): Extension<Place>,
    query: Result<Query<Map<String, Value>>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|cause| {
        let message = format!("this route takes a WebSocket: {}", cause.body_text());
        ApiError::new(StatusCode::UPGRADE_REQUIRED, "websocket_required", message)
    })?;
    let Query(query) = query.map_err(|cause| ApiError::invalid("query", cause.body_text()))?;
    let seat = Arc::clone(&app.realtime_sessions).try_acquire_owned();
    let seat = seat.map_err(|_| ApiError::busy(format!("{MAX_SESSIONS} sessions are open")))?;
    let chosen = Models::choose(&app, Fields::new(query))?;
    let limit = app.config.max_body.min(MAX_EVENT_BYTES);
    let upgrade = upgrade.protocols(["realtime"]).max_message_size(limit).max_frame_size(limit);
    Ok(upgrade.on_upgrade(move |mut socket| async move {
        // Clients give a handshake ten seconds, and a load can take minutes.
        let ending = match Models::load(&app, chosen).await.and_then(|it| Session::new(&app, it)) {
            Ok(session) => converse(&mut socket, session, &app, &place, limit).await,
            Err(error) => Some((close_code::ERROR, error)),
        };
        if let Some((code, error)) = ending {
            let _ = close(socket, code, &error).await;
        }
        drop(seat);
    }))
}

/// Returns why the server ends the session, or `None` if the client has gone. Either way the
/// session is dropped, which cancels its work.
async fn converse(
    socket: &mut WebSocket,
    mut session: Session,
    app: &App,
    place: &Place,
    limit: usize,
) -> Option<(u16, ApiError)> {
    let patience = app.config.client_timeout;
    let (mut drain, mut eviction) = (pin!(place.draining().fuse()), pin!(session.lost()));
    let (mut alarm, mut is_pinged, mut is_draining) = (pin!(sleep(patience / 2)), false, false);
    loop {
        let next = |context: &mut Context| {
            is_draining |= drain.poll_unpin(context).is_ready();
            if let Poll::Ready(error) = eviction.as_mut().poll(context) {
                return Poll::Ready(Step::Close(close_code::AWAY, error));
            }
            session.advance(context);
            if !session.outbox.is_empty() {
                return Poll::Ready(Step::Send);
            }
            if is_draining && !session.is_busy() {
                return Poll::Ready(Step::Close(close_code::AWAY, lariat::Error::Closed.into()));
            }
            // Unread audio waits in the socket, which slows its sender down.
            if session.is_behind() {
                alarm.as_mut().reset(Instant::now() + patience / 2);
                return Poll::Pending;
            }
            match socket.poll_next_unpin(context) {
                Poll::Ready(message) => Poll::Ready(Step::Receive(message)),
                Poll::Pending => alarm.as_mut().poll(context).map(|()| Step::Ping),
            }
        };
        let received = match poll_fn(next).await {
            Step::Send => {
                while let Some(event) = session.outbox.take() {
                    socket.feed(Message::text(event.to_string())).await.ok()?;
                }
                socket.flush().await.ok()?;
                // A reply can always have more to send, and a cancel must not wait for its end.
                let waiting = (!session.is_behind()).then(|| socket.next().now_or_never());
                let Some(received) = waiting.flatten() else { continue };
                received
            }
            Step::Receive(received) => received,
            Step::Ping if is_pinged => {
                let message = format!("the client has sent nothing, and no pong, for {patience:?}");
                let error = ApiError::new(StatusCode::REQUEST_TIMEOUT, "client_silent", message);
                return Some((close_code::POLICY, error));
            }
            Step::Ping => {
                is_pinged = true;
                alarm.as_mut().reset(Instant::now() + patience / 2);
                socket.send(Message::Ping(Default::default())).await.ok()?;
                continue;
            }
            Step::Close(code, error) => return Some((code, error)),
        };
        match received? {
            Ok(Message::Text(event)) => session.receive(event.as_bytes()).await,
            Ok(Message::Binary(event)) => session.receive(&event).await,
            Ok(Message::Ping(_) | Message::Pong(_)) => {}
            Ok(Message::Close(_)) => return socket.flush().await.ok().and(None),
            Err(cause) => return Some(unreadable(cause, limit)),
        }
        is_pinged = false;
        alarm.as_mut().reset(Instant::now() + patience / 2);
    }
}

/// After a frame that was not read whole, the next one cannot be found.
fn unreadable(cause: axum::Error, limit: usize) -> (u16, ApiError) {
    match cause.into_inner().downcast().map(|cause| *cause) {
        Ok(tungstenite::Error::Capacity(_)) => {
            let message = format!("an event is above the limit of {limit} bytes");
            let error = ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message);
            (close_code::SIZE, error)
        }
        Ok(cause) => (close_code::PROTOCOL, ApiError::invalid("frame", cause)),
        Err(cause) => (close_code::PROTOCOL, ApiError::invalid("frame", cause)),
    }
}

async fn close(mut socket: WebSocket, code: u16, error: &ApiError) -> Result<(), axum::Error> {
    let mut outbox = Outbox::default();
    outbox.send_error(error, None);
    socket.send(Message::text(outbox.take().unwrap_or_default().to_string())).await?;
    socket.send(Message::Close(Some(CloseFrame { code, reason: error.code.into() }))).await?;
    // A socket that is dropped with unread input is reset, and the client may lose the error.
    let drained = async {
        while let Some(Ok(_)) = socket.next().await {}
        if code == close_code::SIZE {
            std::future::pending::<()>().await;
        }
    };
    let _ = timeout(CLOSE_PATIENCE, drained).await;
    Ok(())
}
