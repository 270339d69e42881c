//! SHA-256 digests, written as `sha256-` and base64.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::json::Json;

/// A SHA-256 digest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn compute(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Hashes `parts` with length prefixes, so that different splits of one text have different digests.
    pub fn compute_from_parts<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let hash_part =
            |hasher: Sha256, part: &str| hasher.chain_update((part.len() as u64).to_le_bytes()).chain_update(part);
        Self(parts.into_iter().fold(Sha256::new(), hash_part).finalize().into())
    }

    /// Hashes the RFC 8785 serialization of `value`.
    pub fn compute_canonical(value: &impl Serialize) -> Self {
        let text = serde_json::to_string(value).expect("digested values have string keys");
        Self::compute(Json::parse(&text).expect("digested values are shallow").to_canonical())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256-{}", STANDARD.encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim()
            .strip_prefix("sha256-")
            .and_then(|encoded| STANDARD.decode(encoded).ok()?.try_into().ok())
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a digest: expected `sha256-` and 44 characters of base64"))
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}
