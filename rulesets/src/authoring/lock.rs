//! Pins each released version to its digest.

use std::collections::BTreeMap;
use std::path::Path;

use census_data::{Digest, Error, Result, read_text};

/// The digest of each released ruleset version.
pub struct Lock(BTreeMap<String, Digest>);

impl Lock {
    /// The lock of the built-in rulesets.
    pub fn embedded() -> Self {
        Self(toml::from_str(include_str!("../../lock.toml")).expect("the embedded lock is well formed"))
    }

    /// Reads the lock file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or malformed.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        toml::from_str(&text).map(Self).map_err(|error| {
            let line = census_data::get_line_number(&text, error.span().map_or(0, |span| span.start));
            Error::malformed(path, line, format!("{}; a lock's lines read \"VERSION\" = \"DIGEST\"", error.message()))
        })
    }

    /// Returns the locked digest of `version`.
    pub fn get_digest(&self, version: &str) -> Option<Digest> {
        self.0.get(version).copied()
    }
}
