//! The vetting policy file.

use std::path::Path;

use census_data::Result;
use census_rulesets::Severity;
use serde::Deserialize;

use crate::glob::matches_glob;
use crate::json_or_toml;

/// The operator's settings for what blocks.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The minimum severity that blocks.
    pub block_at_severity: Severity,
    /// Tool names to flag, in any case, with `*` for any text.
    pub sensitive_tool_patterns: Vec<String>,
    /// Whether a server from a catalog may pass.
    pub allow_unknown_servers: bool,
    /// Whether a change since approval blocks at any threshold.
    pub pin_tool_defs: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            block_at_severity: Severity::DEFAULT_THRESHOLD,
            sensitive_tool_patterns: Vec::new(),
            allow_unknown_servers: true,
            pin_tool_defs: true,
        }
    }
}

impl Policy {
    /// Reads a JSON or TOML file.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or invalid.
    pub fn read(path: &Path) -> Result<Self> {
        json_or_toml::read_file(path)
    }

    /// Whether `tool_name` matches one of `sensitive_tool_patterns`.
    pub fn is_sensitive(&self, tool_name: &str) -> bool {
        self.sensitive_tool_patterns
            .iter()
            .any(|pattern| matches_glob(&pattern.to_lowercase(), &tool_name.to_lowercase()))
    }
}
