//! Loads a ruleset from a built-in name, a file or TOML text.

use std::borrow::Cow;
use std::path::Path;

use census_data::{Error, Result, read_non_empty_text};

use super::compile_ruleset;
use crate::{BUILT_IN, Ruleset, Severity, Surface, Tier, find_built_in_source};

impl Ruleset {
    /// Loads the built-in ruleset `name`, or else the file at that path.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read or is not a valid ruleset.
    pub fn load(name: &Path) -> Result<Self> {
        Self::from_source(&Self::read_source(name)?, name)
    }

    /// Like [`Self::parse`], but skips validation if `text` is the source of a built-in ruleset.
    pub fn from_source(text: &str, origin: &Path) -> Result<Self> {
        compile_ruleset(text, origin, BUILT_IN.iter().any(|(_, built_in)| *built_in == text))
    }

    /// Returns the source of the built-in ruleset `name`, or else of the file at that path.
    ///
    /// # Errors
    ///
    /// Fails if `name` is not built in and the file is missing, unreadable or empty.
    pub fn read_source(name: &Path) -> Result<Cow<'static, str>> {
        match find_built_in_source(name) {
            Some(text) => Ok(text.into()),
            None if name.exists() => read_non_empty_text(name).map(Cow::from),
            None => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                Err(Error::invalid_input(name, format!("is neither a file nor a built-in ruleset ({names})")))
            }
        }
    }

    /// Compiles `text`, validating every pattern.
    ///
    /// # Errors
    ///
    /// Returns the first error in `text`, with `origin` as its path.
    pub fn parse(text: &str, origin: &Path) -> Result<Self> {
        compile_ruleset(text, origin, false)
    }

    /// Compiles a ruleset of one blocking rule for `pattern`, with this ruleset's scan mode and terms.
    ///
    /// # Errors
    ///
    /// Returns a message if `pattern` or `surfaces` is invalid.
    pub fn compile_single_pattern(
        &self,
        pattern: &str,
        case_sensitive: bool,
        surfaces: &[Surface],
    ) -> Result<Self, String> {
        let surfaces = if surfaces.is_empty() { self.scan_mode.surfaces() } else { surfaces };
        let rule = serde_json::json!({
            "id": "pattern", "code": "PATTERN", "tier": Tier::Block, "severity": Severity::High, "surfaces": surfaces,
            "pattern": pattern, "case_sensitive": case_sensitive, "reason": "",
        });
        let file = toml::to_string(
            &serde_json::json!({"version": "pattern", "reading": self.scan_mode, "terms": self.terms, "rule": [rule]}),
        )
        .expect("it has no null");
        Self::parse(&file, Path::new("")).map_err(|error| match error {
            Error::Malformed { message: cause, .. } => cause.trim_start_matches("rule `pattern`: ").to_owned(),
            other => other.to_string(),
        })
    }
}
