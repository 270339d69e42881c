//! Loopback addresses, closed ports and unresolvable URLs.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU32, Ordering};

/// Listens on a 127.x address that no other host has, so that a crawler paces each host separately.
/// Where the system has only 127.0.0.1, as macOS does, hosts share that.
pub(crate) fn bind_unique_address() -> TcpListener {
    static NEXT_INDEX: AtomicU32 = AtomicU32::new(0);
    let index = NEXT_INDEX.fetch_add(1, Ordering::Relaxed);
    let address = Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + index);
    TcpListener::bind((address, 0))
        .or_else(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
        .expect("a loopback port is free")
}

/// A port that refuses connections.
pub struct ClosedPort {
    /// The open connection prevents reuse of the port after its listener is closed.
    connection: (TcpStream, TcpStream),
}

impl ClosedPort {
    pub fn reserve() -> Self {
        let listener = bind_unique_address();
        let client = listener.local_addr().and_then(TcpStream::connect).expect("the listener is reachable");
        let (server, _) = listener.accept().expect("the connection is waiting");
        Self { connection: (server, client) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.connection.0.local_addr().expect("the socket is bound"))
    }
}

/// A URL whose host fails to resolve without a query being sent: no DNS message can contain a label of over 63 bytes.
pub fn create_unresolvable_url() -> String {
    format!("http://{}.invalid/mcp", "x".repeat(64))
}
