//! Locates the `version` value in a ruleset file.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

#[derive(Deserialize)]
struct VersionOnly {
    version: Spanned<String>,
}

/// Returns the byte range of the quoted value. Panics unless `source` is a valid ruleset.
pub(super) fn find_span(source: &str) -> Range<usize> {
    toml::from_str::<VersionOnly>(source).expect("a ruleset that compiles has a version").version.span()
}

pub(super) fn find_line(source: &str) -> usize {
    census_data::get_line_number(source, find_span(source).start)
}
