//! Loopback registry and servers for tests, the demo and benchmarks.
//!
//! A [`Host`] listens on its own loopback address and logs every [`Request`]. Each of its paths is an [`Endpoint`]: a
//! [`Registry`], an [`RmcpServer`], a [`ScriptedServer`] server, or a closure that returns a [`Reply`]. The API blocks, as
//! the hosts share a dedicated runtime, and it panics on setup errors.

mod address;
pub mod cli;
mod corpus;
pub mod demo;
mod host;
mod registry;
mod reply;
mod request;
mod rmcp_server;
mod scripted;
pub mod simulation;
mod tls;

pub use address::{ClosedPort, create_unresolvable_url};
pub use corpus::{ServerDefinition, find_shared_corpus, read_corpus_lines, report_skip, repository};
pub use host::{Endpoint, Host, HostOptions};
pub use registry::{Entry, Registry};
pub use reply::Reply;
pub use request::Request;
pub use rmcp_server::RmcpServer;
pub use scripted::{ProtocolVariant, ScriptedServer};
pub use tls::CertificateAuthority;
