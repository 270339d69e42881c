//! An HTTP server on a loopback address, which logs every request.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::response::Response;
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsAcceptor;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::runtime::Runtime;

use crate::address::bind_unique_address;
use crate::{CertificateAuthority, Reply, Request};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime can be started"));

/// The request handler for one path of a host.
pub trait Endpoint: Send + Sync + 'static {
    fn respond<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Response>;
}

impl<F: Fn(&Request) -> Reply + Send + Sync + 'static> Endpoint for F {
    fn respond<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Response> {
        self(request).send().boxed()
    }
}

#[derive(Default, Clone, Copy)]
pub struct HostOptions<'a> {
    /// Defaults to a unique loopback address.
    pub address: Option<IpAddr>,
    /// Added to every request.
    pub latency: Duration,
    /// Serve HTTPS, with a certificate from this authority.
    pub authority: Option<&'a CertificateAuthority>,
}

/// Serves until it is dropped. A path with no endpoint is 404.
pub struct Host {
    scheme: &'static str,
    address: SocketAddr,
    state: Arc<HostState>,
    handle: Handle<SocketAddr>,
}

#[derive(Default)]
struct HostState {
    latency: Duration,
    endpoints: Mutex<HashMap<String, Arc<dyn Endpoint>>>,
    log: Mutex<Vec<Arc<Request>>>,
    in_flight: AtomicUsize,
}

impl Host {
    pub fn start() -> Self {
        Self::start_with(HostOptions::default())
    }

    pub fn start_with(options: HostOptions) -> Self {
        RUNTIME.block_on(Self::listen(options)).expect("a loopback host can be started")
    }

    async fn listen(options: HostOptions<'_>) -> anyhow::Result<Self> {
        let listener = match options.address {
            Some(address) => TcpListener::bind((address, 0))?,
            None => bind_unique_address(),
        };
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let state = Arc::new(HostState { latency: options.latency, ..HostState::default() });
        let service = Router::new().fallback(dispatch).with_state(Arc::clone(&state)).into_make_service();
        let handle = Handle::new();
        let server = axum_server::from_tcp(listener)?.handle(handle.clone());
        let scheme = match options.authority {
            Some(authority) => {
                let tls = RustlsAcceptor::new(authority.issue_certificate(address.ip()).await?);
                tokio::spawn(server.acceptor(tls.acceptor(NoDelayAcceptor)).serve(service));
                "https"
            }
            None => {
                tokio::spawn(server.acceptor(NoDelayAcceptor).serve(service));
                "http"
            }
        };
        Ok(Self { scheme, address, state, handle })
    }

    /// Mounts `endpoint` at `path`, and returns its URL.
    pub fn mount(&self, path: &str, endpoint: impl Endpoint) -> String {
        self.state.endpoints.lock().unwrap().insert(path.to_owned(), Arc::new(endpoint));
        self.url(path)
    }

    /// [`mount`](Self::mount) for a closure, whose argument type can then be inferred.
    pub fn mount_handler(&self, path: &str, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
        self.mount(path, handler)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.state.log.lock().unwrap().clone()
    }

    pub fn count_requests(&self, predicate: impl Fn(&Request) -> bool) -> usize {
        self.requests().iter().filter(|request| predicate(request)).count()
    }

    pub fn max_in_flight(&self) -> usize {
        self.requests().iter().map(|request| request.in_flight).max().unwrap_or(0)
    }

    /// The maximum request count in any interval of length `window`.
    pub fn max_requests_within(&self, window: Duration) -> usize {
        let mut arrivals: Vec<_> = self.requests().iter().map(|request| request.arrival_time).collect();
        arrivals.sort_unstable();
        let count_from = |first: usize| arrivals[first..].partition_point(|&time| time < arrivals[first] + window);
        (0..arrivals.len()).map(count_from).max().unwrap_or(0)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.handle.shutdown();
    }
}

/// Decrements the in-flight count on drop, including when the client disconnects.
struct InFlightGuard<'a>(&'a AtomicUsize);

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

async fn dispatch(State(state): State<Arc<HostState>>, request: axum::extract::Request) -> Response {
    let arrival_time = Instant::now();
    let in_flight = state.in_flight.fetch_add(1, Ordering::SeqCst) + 1;
    let _guard = InFlightGuard(&state.in_flight);
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let request = Arc::new(Request { head, body, arrival_time, in_flight });
    state.log.lock().unwrap().push(Arc::clone(&request));

    if !state.latency.is_zero() {
        tokio::time::sleep(state.latency).await;
    }
    let endpoint = state.endpoints.lock().unwrap().get(request.path()).cloned();
    match endpoint {
        Some(endpoint) => endpoint.respond(&request).await,
        None => Reply::status(404).send().await,
    }
}
