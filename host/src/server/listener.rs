//! Accepting connections and speaking HTTP on them.

use std::{
    convert::Infallible, io, net::SocketAddr, os::fd::AsFd, pin::pin, sync::Arc, time::Duration,
};

use axum::response::Response;
use hyper::{
    body::Incoming,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use wadmit_core::limits::CONNECTIONS;
use wadmit_memory::{Purpose, budget};

use super::{
    admin, admission,
    connections::{Connection, Connections, Eviction},
    state::ServerState,
};
use crate::throttle::Throttle;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a connection gets for its handshake and first review, or between two, in a crowd.
const GRACE: Duration = Duration::from_secs(2);

/// Its task and the buffers of TLS and HTTP.
const CONNECTION_BYTES: usize = 48 << 10;

/// Probes and scrapes need only a few.
const ADMIN_CONNECTIONS: usize = 64;

/// Longer than any request may take.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The rest of the process needs files and memory too.
fn most_connections() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let wanted = (4 * CONNECTIONS as u64).min(limit.maximum.unwrap_or(u64::MAX));
    let mut files = limit.current.unwrap_or(u64::MAX);
    if files < wanted
        && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok()
    {
        files = wanted;
    }
    CONNECTIONS.min(files as usize / 2).min(budget().limit() / 4 / CONNECTION_BYTES)
}

/// Calls that wait must leave connections over for the calls that do not.
pub fn most_waiting_calls() -> usize {
    most_connections() * 3 / 4
}

/// Grows the kernel's table of open files to its full size. Call it before any thread starts.
///
/// Once there are threads, each doubling has the one that accepts connections wait for every core
/// to pass through the kernel, just when a burst of calls arrives.
pub fn reserve_files() {
    let spare = std::iter::repeat_with(|| io::stderr().as_fd().try_clone_to_owned());
    drop(
        spare
            .take(most_connections() + 2 * ADMIN_CONNECTIONS)
            .map_while(Result::ok)
            .collect::<Vec<_>>(),
    );
}

/// A bound port. Connections wait in its backlog until it is served.
pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

pub struct Serving {
    accepting: JoinHandle<()>,
    stop: CancellationToken,
    connections: Arc<Connections>,
}

impl Listener {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // The API server opens a connection for each concurrent call.
        let socket = socket.listen(4096)?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    pub fn serve_webhooks(self, state: Arc<ServerState>) -> Serving {
        let router = TowerToHyperService::new(admission::router(state.clone()));
        let (table, counted) = (Connections::new(most_connections(), GRACE), state.clone());
        let shed = move |eviction| counted.shed.report(eviction);
        self.accept(table, shed, move |stream, connection, stop| {
            let (state, router) = (state.clone(), router.clone());
            async move {
                let Some(tls) = state.tls.load_full() else { return };
                let mut memory = budget().charge(Purpose::Connections);
                memory.set(CONNECTION_BYTES);
                let handshake = timeout(
                    HANDSHAKE_TIMEOUT,
                    TlsAcceptor::from(tls.config.clone()).accept(stream),
                );
                let stream = match handshake.await {
                    Ok(Ok(stream)) => stream,
                    Ok(Err(error)) => return note_failed_handshake(&error),
                    Err(_) => return state.shed.report(Eviction::SlowHandshake),
                };
                let caller = connection.clone();
                let service = service_fn(move |mut request: http::Request<Incoming>| {
                    request.extensions_mut().insert(caller.clone());
                    router.call(request)
                });
                serve_http(stream, service, &connection, &stop).await;
            }
        })
    }

    pub fn serve_admin(self, state: Arc<ServerState>) -> Serving {
        let service = TowerToHyperService::new(admin::router(state));
        // A probe cannot wait for a place.
        let table = Connections::new(ADMIN_CONNECTIONS, Duration::ZERO);
        self.accept(table, drop, move |stream, connection, stop| {
            let service = service.clone();
            async move { serve_http(stream, service, &connection, &stop).await }
        })
    }

    fn accept<F: Future<Output = ()> + Send + 'static>(
        self,
        connections: Arc<Connections>,
        shed: impl Fn(Eviction) + Clone + Send + 'static,
        serve: impl Fn(TcpStream, Arc<Connection>, CancellationToken) -> F + Send + 'static,
    ) -> Serving {
        let stop = CancellationToken::new();
        let (table, stopped) = (connections.clone(), stop.clone());
        let accepting = tokio::spawn(async move {
            let errors = Throttle::default();
            loop {
                let stream = match self.socket.accept().await {
                    Ok((stream, _)) => stream,
                    Err(error) => {
                        // Most likely no file is left to open.
                        if let Some(skipped) = errors.pass() {
                            tracing::warn!(%error, skipped, "cannot accept a connection");
                        }
                        table.evict();
                        sleep(Duration::from_millis(20)).await;
                        continue;
                    }
                };
                let (connection, shed) = (Arc::new(table.admit().await), shed.clone());
                // Failing to set it only costs latency.
                let _ = stream.set_nodelay(true);
                let serving = serve(stream, connection.clone(), stopped.child_token());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = serving => {}
                        eviction = connection.evicted() => shed(eviction),
                    }
                });
            }
        });
        Serving { accepting, stop, connections }
    }
}

impl Serving {
    /// Stops accepting, and waits until the requests in flight have been answered.
    pub async fn drain(self) {
        self.accepting.abort();
        self.stop.cancel();
        while self.connections.count() > 0 {
            sleep(Duration::from_millis(10)).await;
        }
    }
}

/// A client that distrusts the certificate is an outage; one that just hangs up is a port probe.
fn note_failed_handshake(error: &io::Error) {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
        Some(
            error @ (rustls::Error::AlertReceived(_)
            | rustls::Error::InvalidCertificate(_)
            | rustls::Error::NoCertificatesPresented),
        ) => {
            tracing::warn!(%error, "TLS handshake failed");
        }
        _ => tracing::debug!(%error, "TLS handshake failed"),
    }
}

/// Serves HTTP/1.1 or HTTP/2 until the client leaves, or the connection is unused or `stop`ped.
async fn serve_http<S>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: S,
    connection: &Connection,
    stop: &CancellationToken,
) where
    S: Service<http::Request<Incoming>, Response = Response, Error = Infallible>,
    S::Future: Send + 'static,
{
    let mut builder = auto::Builder::new(TokioExecutor::new());
    // These bound what a connection can make the host buffer before a request is looked at.
    builder.http1().max_buf_size(64 << 10);
    builder.http2().max_concurrent_streams(256).max_header_list_size(16 << 10);
    let mut serving = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let patience = tokio::select! {
        biased;
        _ = serving.as_mut() => return,
        () = stop.cancelled() => DRAIN_TIMEOUT,
        () = connection.unused() => Duration::from_secs(1),
    };
    serving.as_mut().graceful_shutdown();
    let _ = timeout(patience, serving).await;
}
