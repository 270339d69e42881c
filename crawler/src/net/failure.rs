//! The reason why an attempt returned no tool list, and its classification.

use std::error::Error as StdError;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::IpAddr;

use census_data::Outcome;
use reqwest::StatusCode;

use crate::limits;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Failure {
    pub outcome: Outcome,
    pub reason: String,
    pub status: Option<StatusCode>,
    /// Whether a retry may succeed.
    pub transient: bool,
    pub kind: FailureKind,
    /// The offset in `reason` from which it quotes the server.
    pub quote_offset: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// The server caused the failure, or the request was rejected before it was sent.
    Server,
    /// The server accepted the connection and then closed or reset it.
    Disconnect,
    /// No response arrived. A local network outage has the same symptom.
    NoResponse,
    /// This machine has no route to the address.
    NoRoute,
    /// A local resource is exhausted. This aborts the crawl and is never recorded as an outcome.
    LocalResources,
}

/// The address policy rejected every address of a host.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not a public address")]
pub(crate) struct AddressNotAllowed(pub IpAddr);

/// A DNS lookup failed.
#[derive(Debug, thiserror::Error)]
#[error("the name does not resolve")]
pub(crate) struct DnsError(#[source] pub io::Error);

impl Failure {
    pub(crate) fn new(outcome: Outcome, reason: impl Display) -> Self {
        let reason = reason.to_string().chars().take(limits::MAX_REASON_CHARS).collect();
        Self { outcome, reason, status: None, transient: false, kind: FailureKind::Server, quote_offset: None }
    }

    pub(crate) fn timeout() -> Self {
        Self::transient(Outcome::Timeout, FailureKind::NoResponse, "no whole answer before the deadline")
    }

    pub(crate) fn transient(outcome: Outcome, kind: FailureKind, reason: impl Display) -> Self {
        Self { transient: true, kind, ..Self::new(outcome, reason) }
    }

    pub(crate) fn from_status(status: StatusCode) -> Self {
        let outcome = Outcome::from_http_status(status.as_u16());
        let transient = matches!(status.as_u16(), 408 | 429 | 500 | 502..=599);
        Self { status: Some(status), transient, ..Self::new(outcome, format_args!("HTTP {status}")) }
    }

    #[must_use]
    pub(crate) fn with_context(self, context: impl Display) -> Self {
        Self { reason: Self::new(self.outcome, format_args!("{}: {context}", self.reason)).reason, ..self }
    }

    /// Appends `text` that came from the server.
    #[must_use]
    pub(crate) fn with_quote(self, text: impl Display) -> Self {
        Self { quote_offset: self.quote_offset.or(Some(self.reason.len())), ..self }.with_context(text)
    }

    /// Removes quoted server text, which may echo a secret of the request in any encoding or in part.
    #[must_use]
    pub(crate) fn strip_quotes(mut self) -> Self {
        self.reason.truncate(self.quote_offset.take().unwrap_or(self.reason.len()));
        self
    }
}

impl From<AddressNotAllowed> for Failure {
    fn from(error: AddressNotAllowed) -> Self {
        Self::new(Outcome::RefusedAddress, error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let sources: Vec<_> =
            std::iter::successors(Some(&error as &dyn StdError), |source| get_source(*source)).collect();
        let root = sources.last().expect("the chain starts with the error itself");
        let io_errors = || sources.iter().filter_map(|source| source.downcast_ref::<io::Error>());
        let io_kind = io_errors().next_back().map(io::Error::kind);

        if io_errors().any(is_resource_exhaustion) {
            Self { kind: FailureKind::LocalResources, ..Self::new(Outcome::Connect, root) }
        } else if sources.iter().any(|source| source.is::<AddressNotAllowed>()) {
            Self::new(Outcome::RefusedAddress, root)
        } else if sources.iter().any(|source| source.is::<DnsError>()) {
            Self::transient(Outcome::Dns, FailureKind::NoResponse, root)
        } else if sources.iter().any(|source| source.is::<rustls::Error>()) {
            Self::new(Outcome::Tls, root)
        } else if error.is_connect() {
            match io_kind {
                Some(ErrorKind::ConnectionRefused) => Self::new(Outcome::Connect, root),
                Some(ErrorKind::TimedOut) => Self::transient(Outcome::Timeout, FailureKind::NoResponse, root),
                // Only a TLS handshake reads while connecting.
                Some(ErrorKind::UnexpectedEof) => Self::transient(Outcome::Tls, FailureKind::Server, root),
                Some(ErrorKind::NetworkUnreachable | ErrorKind::NetworkDown) => {
                    Self::transient(Outcome::Connect, FailureKind::NoRoute, root)
                }
                _ => Self::transient(Outcome::Connect, FailureKind::NoResponse, root),
            }
        } else if sources.iter().any(|source| source.downcast_ref().is_some_and(hyper::Error::is_parse)) {
            Self::new(Outcome::NotMcp, format_args!("not HTTP: {root}"))
        } else if error.is_builder() {
            Self::new(Outcome::Connect, root)
        } else if error.is_decode() && !sources.iter().any(|source| source.is::<hyper::Error>()) {
            Self::new(Outcome::ProtocolError, format_args!("the body cannot be decoded: {root}"))
        } else {
            Self::transient(Outcome::Connect, FailureKind::Disconnect, root)
        }
    }
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's is.
fn get_source<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

pub(crate) fn is_resource_exhaustion(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM))
}
