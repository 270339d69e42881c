//! Every message that the probe sends. None calls a tool.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// An MCP revision, identified by its date.
#[derive(PartialEq, Eq, Serialize)]
pub(crate) struct ProtocolVersion(&'static str);

impl ProtocolVersion {
    pub(crate) fn as_str(&self) -> &'static str {
        self.0
    }
}

pub(crate) const MODERN_VERSION: ProtocolVersion = ProtocolVersion("2026-07-28");

/// The revisions whose handshake is `initialize`, newest first.
pub(crate) static LEGACY_VERSIONS: [ProtocolVersion; 4] = [
    ProtocolVersion("2025-11-25"),
    ProtocolVersion("2025-06-18"),
    ProtocolVersion("2025-03-26"),
    ProtocolVersion("2024-11-05"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProtocolGeneration {
    Modern,
    Legacy,
}

#[derive(Clone, Copy)]
pub(crate) enum Message<'a> {
    Discover,
    Initialize(&'a ProtocolVersion),
    Initialized,
    /// `cursor` is opaque, so it is sent back byte for byte.
    ListTools {
        generation: ProtocolGeneration,
        cursor: Option<&'a RawValue>,
    },
}

#[derive(Serialize)]
struct Envelope<'a> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u32>,
    method: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    params: Option<Params<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Params<'a> {
    Initialize(Value),
    Paged {
        #[serde(skip_serializing_if = "Option::is_none")]
        cursor: Option<&'a RawValue>,
        #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
        meta: Option<Value>,
    },
}

impl Message<'_> {
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Discover => "server/discover",
            Self::Initialize(_) => "initialize",
            Self::Initialized => "notifications/initialized",
            Self::ListTools { .. } => "tools/list",
        }
    }

    pub(crate) fn generation(self) -> ProtocolGeneration {
        match self {
            Self::Discover => ProtocolGeneration::Modern,
            Self::Initialize(_) | Self::Initialized => ProtocolGeneration::Legacy,
            Self::ListTools { generation, .. } => generation,
        }
    }

    /// `id` is `None` for a notification.
    pub(crate) fn to_body(self, id: Option<u32>) -> String {
        let client = json!({"name": "mcp-census", "version": env!("CARGO_PKG_VERSION")});
        let meta = (self.generation() == ProtocolGeneration::Modern).then(|| {
            json!({
                "io.modelcontextprotocol/protocolVersion": MODERN_VERSION,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": client,
            })
        });
        let params = match self {
            Self::Discover => Some(Params::Paged { cursor: None, meta }),
            Self::ListTools { cursor, .. } => Some(Params::Paged { cursor, meta }),
            Self::Initialize(version) => {
                Some(Params::Initialize(json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client})))
            }
            Self::Initialized => None,
        };
        serde_json::to_string(&Envelope { jsonrpc: "2.0", id, method: self.method(), params })
            .expect("keys are strings")
    }
}
