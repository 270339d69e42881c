//! The result of probing one endpoint.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::json::Json;

/// The classification of a probe's result.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Outcome {
    /// The complete tool list was received.
    Ok,
    /// The server requires authentication (HTTP 401 or 403).
    AuthRequired,
    /// HTTP 402.
    PaymentRequired,
    /// HTTP 404 or 410.
    NotFound,
    /// The server rate-limited the probe (HTTP 429).
    RateLimited,
    /// Any other HTTP error status.
    HttpError,
    /// The response is not an MCP message.
    NotMcp,
    /// The server returned a JSON-RPC error or violated the protocol.
    ProtocolError,
    /// The tool list is missing or partial.
    Incomplete,
    /// A size limit was exceeded.
    TooLarge,
    /// The probe timed out.
    Timeout,
    /// The host name did not resolve.
    Dns,
    /// The TLS handshake failed.
    Tls,
    /// The connection failed.
    Connect,
    /// The address policy does not allow the address.
    RefusedAddress,
    /// The endpoint is on the opt-out list.
    OptedOut,
    /// The URL has an unresolved template variable.
    TemplatedUrl,
}

impl Outcome {
    /// Classifies the HTTP error `status`.
    pub fn from_http_status(status: u16) -> Self {
        match status {
            401 | 403 => Self::AuthRequired,
            402 => Self::PaymentRequired,
            404 | 410 => Self::NotFound,
            429 => Self::RateLimited,
            _ => Self::HttpError,
        }
    }
}

/// An MCP network transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Transport {
    /// Streamable HTTP.
    StreamableHttp,
    /// The legacy HTTP+SSE transport.
    Sse,
}

/// The metadata of one probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    /// The probed URL.
    pub url: String,
    /// The classification of the result.
    pub outcome: Outcome,
    /// The error message of a failed probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The HTTP status that determined the outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The transport that was used, which may differ from the declared one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    /// The negotiated protocol version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    /// The server's `serverInfo`, as raw JSON because its strings may contain lone surrogates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_info: Option<Box<RawValue>>,
    /// The server's `instructions`, as raw JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Box<RawValue>>,
    /// The start time of the probe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// The duration of the probe in milliseconds.
    #[serde(default)]
    pub millis: u64,
    /// The number of HTTP requests sent.
    #[serde(default)]
    pub requests: u32,
}

impl Endpoint {
    /// Creates a record with only `url` and `outcome` set.
    pub fn new(url: impl Into<String>, outcome: Outcome) -> Self {
        Self {
            url: url.into(),
            outcome,
            detail: None,
            status: None,
            transport: None,
            protocol_version: None,
            server_info: None,
            instructions: None,
            started_at: None,
            millis: 0,
            requests: 0,
        }
    }
}

/// A typed view of one element of a server record's `endpoints`.
///
/// An input file may have any JSON there, so each accessor returns `None` for a missing or invalid member.
#[derive(Clone, Copy, Debug)]
pub struct EndpointView<'a>(pub(crate) Json<'a>);

impl<'a> EndpointView<'a> {
    /// Returns the probed URL.
    pub fn url(self) -> Option<Cow<'a, str>> {
        self.0.get("url")?.as_str()
    }

    /// Returns the outcome of the probe.
    pub fn outcome(self) -> Option<Outcome> {
        self.0.get("outcome")?.as_str()?.parse().ok()
    }

    /// Returns the `instructions` member, which may have any JSON type, including null.
    pub fn instructions(self) -> Option<Json<'a>> {
        self.0.get("instructions")
    }
}

/// An endpoint and the tools that it listed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeResult {
    /// The metadata of the probe.
    pub endpoint: Endpoint,
    /// The raw tool definitions. They are valid only when the outcome is `ok`.
    pub tools: Vec<Box<RawValue>>,
}
