//! A package specifier, as passed to a launcher.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// A package registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Ecosystem {
    /// npm.
    Npm,
    /// PyPI.
    Pypi,
}

/// A parsed package specifier.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// The package's registry.
    pub ecosystem: Ecosystem,
    /// The package name, normalized for PyPI.
    pub name: String,
    /// A version, a range or a tag.
    pub version: Option<String>,
    /// Whether the launcher receives another index or additional packages, so that `name` does not determine the
    /// code.
    pub altered: bool,
}

impl Package {
    /// Parses `spec`. Returns `None` for a path, a URL, an alias or any other non-name, which can contain secrets.
    pub fn parse(ecosystem: Ecosystem, spec: &str) -> Option<Self> {
        let has_only_chars =
            |text: &str, extra_chars: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || extra_chars.contains(c));
        let is_word = |text: &str| text.starts_with(|c: char| c.is_ascii_alphanumeric()) && has_only_chars(text, "-_.");
        let end =
            spec.char_indices().skip(1).find(|(_, c)| "@[=<>~!".contains(*c)).map_or(spec.len(), |(index, _)| index);
        let (name, mut rest) = spec.split_at(end);
        let is_name = match (ecosystem, name.strip_prefix('@').and_then(|scoped| scoped.split_once('/'))) {
            (Ecosystem::Npm, Some((scope, name))) => is_word(scope) && is_word(name),
            _ => is_word(name),
        };
        if ecosystem == Ecosystem::Pypi && rest.starts_with('[') {
            rest = rest.split_once(']')?.1;
        }
        let version = match (ecosystem, rest.strip_prefix('@')) {
            (_, Some(version)) => version,
            (Ecosystem::Pypi, None) if rest.starts_with(['=', '<', '>', '~', '!']) && !rest.starts_with("==") => {
                Some(rest).filter(|range| !range.starts_with('='))?
            }
            (Ecosystem::Pypi, None) if !rest.is_empty() => rest.strip_prefix("==")?,
            _ => Some(rest).filter(|rest| rest.is_empty())?,
        };
        let is_archive = [".tgz", ".tar.gz", ".whl", ".zip"].iter().any(|extension| spec.ends_with(extension));
        (is_name && !is_archive && has_only_chars(version, ".-+^~<>=!*,")).then(|| Self {
            ecosystem,
            name: match ecosystem {
                Ecosystem::Npm => name.to_owned(),
                Ecosystem::Pypi => name.to_ascii_lowercase().replace(['_', '.'], "-"),
            },
            version: (!version.is_empty()).then(|| version.to_owned()),
            altered: false,
        })
    }

    /// Whether both have the same ecosystem and name.
    pub fn has_name_of(&self, other: &Self) -> bool {
        self.ecosystem == other.ecosystem && self.name == other.name
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.ecosystem, self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}
