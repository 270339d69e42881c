//! The source of a new ruleset.

use std::path::Path;

use census_data::{Error, Result};

use super::{Lock, version};
use crate::Ruleset;

/// A new ruleset that is not yet saved.
pub struct RulesetDraft {
    /// The ruleset's `version`.
    pub version: String,
    /// The TOML source.
    pub text: String,
}

impl RulesetDraft {
    /// Copies `from`, including comments. The default `version` combines that of `from` with the stem of `destination`.
    ///
    /// # Errors
    ///
    /// Fails if `from` is invalid, or the version is empty or already in use.
    pub fn copy(from: &Path, destination: &Path, version: Option<String>) -> Result<Self> {
        let mut text = Ruleset::read_source(from)?.into_owned();
        let original = Ruleset::parse(&text, from)?.id.version;
        let stem = destination.file_stem().unwrap_or_default().to_string_lossy();
        let version = version.unwrap_or_else(|| format!("{original}-{stem}"));
        if version.trim().is_empty() || version == original || Lock::embedded().get_digest(&version).is_some() {
            let message =
                format!("needs a version of its own, and {version:?} is empty or taken; pass another --version");
            return Err(Error::invalid_input(destination, message));
        }
        text.replace_range(version::find_span(&text), &toml::Value::from(version.as_str()).to_string());
        Ok(Self { version, text })
    }

    /// Writes the source to a new file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if `path` exists, cannot be written or is the name of a built-in ruleset.
    pub fn save(&self, path: &Path) -> Result<()> {
        if crate::find_built_in_source(path).is_some() {
            return Err(Error::invalid_input(
                path,
                "is a built-in ruleset's name; name a file to write, and copy it with --from",
            ));
        }
        census_data::AtomicFile::with_contents(path, &self.text)?.commit_new()
    }
}
