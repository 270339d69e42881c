//! Bounds the memory of a name that is kept for every server of a corpus.

use census_data::limits::MAX_NAME_BYTES;
use census_data::{Digest, redact_url_secrets};

/// Returns `name`, or its prefix and its digest if it is over [`MAX_NAME_BYTES`]. Different names get different keys.
pub(crate) fn create_name_key(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    // A truncated URL might no longer be recognized as having credentials.
    let redacted = redact_url_secrets(name);
    format!("{}… {}", &redacted[..redacted.floor_char_boundary(MAX_NAME_BYTES)], Digest::compute(name))
}
