//! A rule table as WARDEN exports it.

use std::path::Path;

use census_data::{Digest, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Severity, Surface, Tier};

/// Stores raw JSON values, since the digest covers unknown keys too.
#[derive(Deserialize)]
pub(super) struct ExportedTable {
    version: Value,
    digest: Option<String>,
    rules: Vec<Value>,
}

/// An unknown key is rejected, since it may change the rule's behaviour.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExportedRule {
    pub code: String,
    pub severity: Severity,
    pub tier: Tier,
    pub surfaces: Vec<Surface>,
    pub source: String,
    pub flags: String,
    #[serde(default)]
    pub guards: Vec<String>,
}

impl ExportedTable {
    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        serde_json::from_str(text).map_err(|error| {
            Error::invalid_input(path, format!("is not a rule table, with `version`, `digest` and `rules`: {error}"))
        })
    }

    pub(super) fn version(&self) -> String {
        self.version.as_str().map_or_else(|| self.version.to_string(), str::to_owned)
    }

    pub(super) fn has_guards(&self) -> bool {
        self.rules.iter().any(|rule| rule.get("guards").is_some())
    }

    pub(super) fn compute_digest(&self) -> Digest {
        Digest::compute_canonical(&json!({"version": self.version, "rules": self.rules}))
    }

    pub(super) fn check_digest(&self) -> Option<String> {
        let computed = self.compute_digest();
        match &self.digest {
            Some(declared) if declared.parse() == Ok(computed) => None,
            Some(declared) => Some(format!("it states the digest {declared}, but its content has {computed}")),
            None => Some(format!("it states no digest; its content has {computed}")),
        }
    }

    /// Parses each rule, and pairs it with a label for error messages.
    pub(super) fn parse_rules(&self) -> impl Iterator<Item = (String, Result<ExportedRule, String>)> {
        self.rules.iter().zip(1..).map(|(rule, number)| {
            let label = format!("rule {number} ({})", rule["code"].as_str().unwrap_or("no code"));
            (label, ExportedRule::deserialize(rule).map_err(|error| error.to_string()))
        })
    }
}
