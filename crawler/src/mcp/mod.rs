//! The MCP probe: a handshake and `tools/list`, in the protocol variant that the server supports.

mod channel;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod handshake;
mod http_sse;
mod listing;
mod message;
mod probe;
mod reply;
mod sse;
mod streamable;

pub(crate) use self::probe::{ProbeOutput, ProtocolVariant, probe_endpoint};
