//! Detection of a file's record layout.

use crate::json::{Cursor, Json};
use crate::tool::is_same_key;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// JSON Lines that a snapshot writer produced, so every object is a server record whatever its keys.
    Snapshot,
    /// Objects one after another: JSON Lines, pretty-printed or not.
    Sequence,
    ArrayOfServers,
    ArrayOfTools,
    /// JSON-RPC messages from one server, with or without event-stream framing.
    Messages,
    /// A JSON-RPC batch.
    ArrayOfMessages,
}

impl Layout {
    /// Detects the layout from the first object in `prefix`, which may be truncated.
    pub(super) fn detect(prefix: &[u8]) -> Self {
        let text = String::from_utf8_lossy(prefix);
        let mut cursor = Cursor::new(&text);
        let is_array = cursor.consume_byte(b'[');
        let start = (cursor.peek(), cursor.offset()).1;
        if !is_array && (cursor.peek_past_event_fields(), cursor.offset()).1 > start {
            return Self::Messages;
        }
        let mut keys = Vec::new();
        let is_empty = cursor.peek() == Some(b']');
        // A syntax error is reported when the batch is read.
        _ = cursor.read_object(|key, cursor| {
            keys.push(key);
            cursor.read_value().map(drop)
        });
        let has_key = |expected: &str| keys.iter().any(|key| key == expected);
        match is_array {
            false if has_key("jsonrpc") => Self::Messages,
            false => Self::Sequence,
            true if keys.iter().any(|key| is_tool_only_key(key)) => Self::ArrayOfTools,
            true if has_key("jsonrpc") => Self::ArrayOfMessages,
            true if is_empty || has_key("tools") || has_key("outcome") => Self::ArrayOfServers,
            true => Self::ArrayOfTools,
        }
    }

    /// Whether the file can be split into batches. Any other layout is one server.
    pub(super) fn has_many_servers(self) -> bool {
        matches!(self, Self::Snapshot | Self::Sequence | Self::ArrayOfServers)
    }
}

/// Whether `key` marks an object as a tool rather than a server.
pub(super) fn is_tool_only_key(key: &str) -> bool {
    is_same_key(key, "inputSchema")
}

/// Whether `value` is a `tools/list` result.
pub(super) fn is_list_result(value: Json) -> bool {
    value.get("tools").is_some()
}
