//! Selects a server by a command-line argument.

use std::fmt;
use std::path::Path;

use crate::{ConfigEntry, redact};

/// `NAME`, or `NAME@CONFIG` with the file that configures it, or the project whose section does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector(String);

impl Selector {
    /// The redacted text of the selector.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether the selector matches `entry`.
    pub fn selects(&self, entry: &ConfigEntry) -> bool {
        let Some(rest) = self.0.strip_prefix(&entry.name) else { return false };
        let resolve_path = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        rest.is_empty()
            || rest
                .strip_prefix('@')
                .is_some_and(|path| resolve_path(path.as_ref()) == resolve_path(entry.config_path()))
    }
}

impl From<&str> for Selector {
    fn from(text: &str) -> Self {
        Self(redact::redact_name(text).into())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
