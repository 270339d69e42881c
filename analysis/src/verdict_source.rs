//! The sources of verdicts: rulesets and verdict files.

use std::path::Path;

use census_data::Result;
use census_rulesets::{Ruleset, RulesetId};

use crate::verdict_file::VerdictFile;

/// A ruleset or verdict file that provides a verdict for each server.
#[derive(Debug)]
pub enum VerdictSource {
    /// A ruleset that is evaluated locally.
    Ruleset(Ruleset),
    /// An external scanner's verdicts on the same servers.
    VerdictFile(VerdictFile),
}

impl VerdictSource {
    /// Loads `name`: a built-in ruleset name, a ruleset file or a verdict file.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or invalid.
    pub fn load(name: &Path) -> Result<Self> {
        let text = Ruleset::read_source(name)?;
        if text.trim_start().trim_start_matches('[').trim_start().starts_with('{') {
            VerdictFile::parse(&text, name).map(Self::VerdictFile)
        } else {
            Ruleset::from_source(&text, name).map(Self::Ruleset)
        }
    }

    /// Calls [`Self::load`] on each of `names`, and stops at the first error.
    pub fn load_all(names: &[impl AsRef<Path>]) -> Result<Vec<Self>> {
        names.iter().map(|name| Self::load(name.as_ref())).collect()
    }

    /// The source's version and digest.
    pub fn id(&self) -> &RulesetId {
        match self {
            Self::Ruleset(ruleset) => &ruleset.id,
            Self::VerdictFile(file) => &file.id,
        }
    }

    /// The path or built-in name that it was loaded from.
    pub fn path(&self) -> &Path {
        match self {
            Self::Ruleset(ruleset) => &ruleset.origin,
            Self::VerdictFile(file) => &file.path,
        }
    }

    /// The mutable ruleset; `None` for a verdict file.
    pub fn ruleset_mut(&mut self) -> Option<&mut Ruleset> {
        if let Self::Ruleset(ruleset) = self { Some(ruleset) } else { None }
    }

    /// The ruleset; `None` for a verdict file.
    pub fn ruleset(&self) -> Option<&Ruleset> {
        if let Self::Ruleset(ruleset) = self { Some(ruleset) } else { None }
    }
}
