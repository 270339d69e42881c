//! Detects servers under a key that their client ignores, so that such a file is not reported as empty.

use serde_json::Value;

use super::clients::ConfigSource;

/// The keys that clients use for a table of servers, in lowercase and without punctuation.
const TABLE_KEYS: [&str; 5] = ["mcpservers", "mcpserver", "servers", "contextservers", "mcp"];
/// The keys that make an object the entry of a server.
const ENTRY_KEYS: [&str; 4] = ["command", "url", "serverUrl", "httpUrl"];
/// Keys of a file of servers that contain none. An input of VS Code can have a `command`.
const AUXILIARY_KEYS: [&str; 2] = ["$schema", "inputs"];

/// Returns a warning if `section`, the file or a project's part of it, may have servers outside `source.servers_pointer`.
pub(super) fn check_section(source: &ConfigSource, section: &Value) -> Option<String> {
    let expected_key = source.servers_pointer[1..].replace('/', ".");
    let members = match section {
        // An empty file.
        Value::Null => return None,
        Value::Object(members) => members,
        _ => return Some(format!("is not understood: expected an object with `{expected_key}`")),
    };
    let table = section.pointer(source.servers_pointer).unwrap_or(&Value::Null);
    // Any other file has a client's general settings too.
    let has_only_servers = source.file.file_name().is_some_and(|name| name.to_string_lossy().contains("mcp"));
    let is_ignored = |(key, value): (&String, &Value)| {
        let normalized_key = key.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase();
        if AUXILIARY_KEYS.contains(&key.as_str()) || is_empty(value) {
            false
        } else if has_only_servers {
            table.is_null() || ENTRY_KEYS.contains(&key.as_str()) || has_ignored_entry(key, value, table)
        } else {
            TABLE_KEYS.contains(&normalized_key.as_str()) && has_ignored_entry(key, value, table)
        }
    };
    let message = format!("is not understood in full: only the servers under `{expected_key}` are read");
    members.iter().any(is_ignored).then_some(message)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_empty),
        Value::Array(elements) => elements.is_empty(),
        _ => value.is_null(),
    }
}

/// Whether `value`, the member `name`, is or contains a server's entry that is not also in `table`.
fn has_ignored_entry(name: &str, value: &Value, table: &Value) -> bool {
    match value {
        _ if std::ptr::eq(value, table) || AUXILIARY_KEYS.contains(&name) => false,
        Value::Object(members) if ENTRY_KEYS.iter().any(|key| members.contains_key(*key)) => table[name] != *value,
        Value::Object(members) => members.iter().any(|(name, member)| has_ignored_entry(name, member, table)),
        Value::Array(elements) => elements.iter().any(|element| has_ignored_entry("", element, table)),
        _ => false,
    }
}
