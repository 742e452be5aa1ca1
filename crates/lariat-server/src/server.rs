//! The server's life: bind, serve, drain, close.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select, try_join_all};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::app::App;
use crate::metrics::Metrics;
use crate::model::Model;
use crate::residents::Residents;
use crate::{Config, http};

/// Few, so that the models get the cores.
const IO_THREADS: usize = 2;
/// How long requests that were cut short get to send their errors.
const LAST_WORDS: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RunState {
    Serve,
    Drain,
    Stop,
}

/// Ends a server from any thread.
#[derive(Clone)]
pub struct Stopper(watch::Sender<RunState>);

impl Stopper {
    /// Takes no more connections, and lets running requests finish within the drain timeout.
    pub fn drain(&self) {
        self.0.send_modify(|state| *state = RunState::Drain.max(*state));
    }

    /// Ends running requests with an error.
    pub fn stop(&self) {
        self.0.send_replace(RunState::Stop);
    }

    async fn reached(&self, least: RunState) {
        let _ = self.0.subscribe().wait_for(|state| *state >= least).await;
    }
}

/// A server that holds its port.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
    address: SocketAddr,
    stopper: Stopper,
    runtime: Runtime,
}

impl Server {
    /// Checks the settings, which fails as `InvalidInput`, and takes the port.
    pub fn bind(config: Config) -> io::Result<Self> {
        config.validate()?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(IO_THREADS)
            .thread_name("lariat-http")
            .enable_all()
            .build()?;
        let listener = runtime.block_on(TcpListener::bind(config.address)).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {}: {error}", config.address))
        })?;
        let (address, stopper) =
            (listener.local_addr()?, Stopper(watch::Sender::new(RunState::Serve)));
        let app = App::new(config, Metrics::new().map_err(io::Error::other)?);
        Ok(Self { app: Arc::new(app), listener, address, stopper, runtime })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A handle that ends [`run`](Self::run).
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Makes SIGTERM drain the server, and a second one stop it.
    #[cfg(unix)]
    pub fn drain_on_sigterm(&self) -> io::Result<()> {
        use tokio::signal::unix::{SignalKind, signal};

        let _runtime = self.runtime.enter();
        let (mut signals, stopper) = (signal(SignalKind::terminate())?, self.stopper());
        tokio::spawn(async move {
            signals.recv().await;
            stopper.drain();
            signals.recv().await;
            stopper.stop();
        });
        Ok(())
    }

    /// Serves until it is drained or stopped, calling `on_ready` once it answers. It ends `Ok`
    /// only if the cleanup of every model was verified.
    pub fn run(self, on_ready: impl FnOnce()) -> io::Result<()> {
        let Self { app, listener, stopper, runtime, .. } = self;
        runtime.block_on(async {
            let residents = Arc::new(Residents::new(&app.models, &app.config));
            let keep = |model| tokio::spawn(Model::keep(Arc::clone(model), Arc::clone(&residents)));
            let keepers = app.models.iter().map(keep).collect();
            let connections = http::Connections::default();
            let serve = async {
                if app.config.idle_timeout.is_none() {
                    load_all(&app).await?;
                }
                on_ready();
                http::accept(listener, &app, &connections).await
            };
            // Dropping `serve` closes the port.
            let served = match select(pin!(serve), pin!(stopper.reached(RunState::Drain))).await {
                Either::Left((failure, _)) => failure,
                Either::Right(_) => Ok(()),
            };

            let drained = tokio::spawn(connections.shutdown());
            let patience = pin!(timeout(app.config.drain_timeout, stopper.reached(RunState::Stop)));
            let waited = select(drained, patience).await;
            let closed = close_all(&app, keepers).await;
            if let Either::Right((_, drained)) = waited {
                let _ = timeout(LAST_WORDS, drained).await;
            }
            served.and(closed)
        })
    }
}

async fn load_all(app: &App) -> io::Result<()> {
    for model in &app.models {
        let named = |message| io::Error::other(format!("{}: {message}", model.name));
        model.enter(1).await.map_err(|error| named(error.message))?;
    }
    Ok(())
}

async fn close_all(app: &App, keepers: Vec<JoinHandle<lariat::Result<()>>>) -> io::Result<()> {
    app.models.iter().for_each(|model| model.close());
    try_join_all(keepers)
        .await?
        .into_iter()
        .collect::<lariat::Result<()>>()
        .map_err(io::Error::other)
}
