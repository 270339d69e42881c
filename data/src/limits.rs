//! Upper bounds on one server, so that no single record can exhaust the memory of a command that reads it.

use std::borrow::Cow;
use std::fmt;

use crate::Digest;

/// Size of one server's record. The largest known tool list, 17,218 tools, is about 30 MB.
pub const MAX_SERVER_BYTES: usize = 64 << 20;
/// Tools per server. A two-byte tool uses a hundred times that in memory, so [`MAX_SERVER_BYTES`] is not sufficient.
pub const MAX_SERVER_TOOLS: usize = 100_000;
/// Size of one tool. Its syntax tree can be sixteen times as large.
pub const MAX_TOOL_BYTES: usize = 16 << 20;
/// Length of a server's or a tool's name, which every finding repeats. MCP recommends at most 128 characters.
pub const MAX_NAME_BYTES: usize = 1024;
/// Length of a server's URL, which every table row repeats. RFC 9110 asks for support of 8,000 bytes.
pub const MAX_URL_BYTES: usize = 8192;
/// Distinct remote URLs of one registry entry. The largest of 40,800 entries in October 2026 had 30.
pub const MAX_REMOTES: usize = 100;

/// The bound that made a server `too_large`. It is stored under the record's `exceededLimit` key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// [`MAX_SERVER_BYTES`].
    ServerBytes,
    /// [`MAX_SERVER_TOOLS`].
    ToolCount,
    /// [`MAX_TOOL_BYTES`].
    ToolBytes,
    /// [`MAX_NAME_BYTES`].
    NameBytes,
    /// [`MAX_URL_BYTES`].
    UrlBytes,
    /// [`MAX_REMOTES`].
    RemoteCount,
}

impl Limit {
    /// A record borrows its values, so the token must be static.
    pub(crate) fn to_json_token(self) -> &'static str {
        match self {
            Self::ServerBytes => r#""server_bytes""#,
            Self::ToolCount => r#""tool_count""#,
            Self::ToolBytes => r#""tool_bytes""#,
            Self::NameBytes => r#""name_bytes""#,
            Self::UrlBytes => r#""url_bytes""#,
            Self::RemoteCount => r#""remote_count""#,
        }
    }
}

/// How the server exceeds the limit, for an endpoint's `detail`.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ServerBytes => write!(f, "the server's record exceeds {} MiB", MAX_SERVER_BYTES >> 20),
            Self::ToolCount => write!(f, "the server has more than {MAX_SERVER_TOOLS} tools"),
            Self::ToolBytes => write!(f, "a tool of the server exceeds {} MiB", MAX_TOOL_BYTES >> 20),
            Self::NameBytes => write!(f, "the name of the server or of a tool exceeds {MAX_NAME_BYTES} bytes"),
            Self::UrlBytes => write!(f, "a URL of the server exceeds {MAX_URL_BYTES} bytes"),
            Self::RemoteCount => write!(f, "the server has more than {MAX_REMOTES} remotes"),
        }
    }
}

/// Truncates `text` to `max_bytes`. A truncated text ends in `…` and a digest, so that distinct texts stay distinct.
pub fn truncate_with_digest(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let suffix = format!("…{}", hex::encode(&Digest::compute(text).0[..16]));
    Cow::Owned([&text[..text.floor_char_boundary(max_bytes - suffix.len())], &suffix].concat())
}
