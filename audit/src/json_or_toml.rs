//! Parses files that may be JSON or TOML. JSON may have comments and trailing commas.

use std::path::Path;

use census_data::{Error, Result, read_non_empty_text};
use serde::de::DeserializeOwned;

use crate::redact::truncate_urls_to_origin;

pub(crate) struct ParseError {
    pub line: usize,
    /// May quote the text.
    pub message: String,
}

pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    jsonc_parser::parse_to_serde_value(text, &Default::default())
        .map_err(|error| ParseError { line: error.line_display(), message: error.kind().to_string() })
}

pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    toml::from_str(text).map_err(|error| ParseError {
        line: census_data::get_line_number(text, error.span().map_or(0, |span| span.start)),
        message: error.message().to_owned(),
    })
}

/// TOML, or JSON when the text opens with a brace or a JSON comment.
pub(crate) fn read_file<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_non_empty_text(path)?;
    let parsed = if text.trim_start().starts_with(['{', '/']) { parse_json(&text) } else { parse_toml(&text) };
    parsed.map_err(|ParseError { line, message }| Error::malformed(path, line, truncate_urls_to_origin(&message)))
}
