//! Distinguishes an unreachable server from a local network outage, by connecting to servers that responded earlier.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::time::Duration;

use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, timeout};
use url::{Position, Url};

use super::AddressPolicy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The first server that responded, usually the registry, and the most recent one.
#[derive(Default)]
pub(crate) struct ConnectivityMonitor(Mutex<Option<[KnownPeer; 2]>>);

#[derive(Clone)]
struct KnownPeer {
    name: Option<String>,
    /// Already allowed by the address policy.
    address: SocketAddr,
    responded_at: Instant,
}

impl ConnectivityMonitor {
    pub(crate) fn record_response(&self, response: &reqwest::Response, address_policy: AddressPolicy) {
        // A registry mirror on loopback responds even without network connectivity.
        let is_local_mirror =
            |address: &SocketAddr| address_policy == AddressPolicy::Unrestricted && address.ip().is_loopback();
        if let Some(address) = response.remote_addr().filter(|address| !is_local_mirror(address)) {
            self.add_peer(response.url(), address);
        }
    }

    /// Adds a server that responded in an earlier run, since every remaining endpoint of a resumed crawl may be down.
    pub(crate) async fn restore_peer(&self, url: &Url, address_policy: AddressPolicy) {
        let port = url.port_or_known_default().unwrap_or_default();
        let authority = format!("{}:{port}", &url[Position::BeforeHost..Position::AfterHost]);
        if let Ok(Ok(mut addresses)) = timeout(CONNECT_TIMEOUT, lookup_host(authority)).await
            && let Some(address) = addresses.find(|address| address_policy.allows(address.ip()))
        {
            self.add_peer(url, address);
        }
    }

    fn add_peer(&self, url: &Url, address: SocketAddr) {
        let latest = KnownPeer { name: url.domain().map(str::to_owned), address, responded_at: Instant::now() };
        let mut peers = self.0.lock().expect("the mutex is not poisoned");
        let first = peers.take().map_or_else(|| latest.clone(), |[first, _]| first);
        *peers = Some([first, latest]);
    }

    pub(crate) fn last_response_at(&self) -> Option<Instant> {
        self.0.lock().expect("the mutex is not poisoned").as_ref().map(|[_, latest]| latest.responded_at)
    }

    /// Returns whether a TCP connection reaches a server that responded earlier. No request is sent.
    pub(crate) async fn is_any_peer_reachable(&self) -> bool {
        let peers = self.0.lock().expect("the mutex is not poisoned").clone();
        for peer in peers.into_iter().flatten() {
            if timeout(CONNECT_TIMEOUT, peer.is_reachable()).await == Ok(true) {
                return true;
            }
        }
        false
    }
}

impl KnownPeer {
    async fn is_reachable(&self) -> bool {
        if let Some(name) = &self.name
            && lookup_host((name.as_str(), 0)).await.is_err()
        {
            return false;
        }
        // A refused connection also proves connectivity.
        TcpStream::connect(self.address).await.err().is_none_or(|error| error.kind() == ErrorKind::ConnectionRefused)
    }
}
