//! The limits of a feed, and the reasons to reject one.

use jiff::SignedDuration;
use serde::{Serialize, Serializer};

/// The maximum size of a feed, in bytes.
pub const MAX_BYTES: usize = 512_000;
pub(crate) const MAX_RECORDS: usize = 2_000;
/// Limits how long the feed's host can replay an old feed.
pub(crate) const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);
pub(crate) const MAX_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// The reason that a whole feed is rejected.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FeedError {
    /// No public key is configured.
    #[error("no public key is pinned")]
    NoKey,
    /// The configured public key is malformed.
    #[error("the pinned key is not an Ed25519 public key in hex SPKI form")]
    BadKey,
    /// The feed cannot be read or fetched.
    #[error("{0}")]
    Unreadable(String),
    /// The feed exceeds [`MAX_BYTES`].
    #[error("it is over {MAX_BYTES} bytes")]
    TooLarge,
    /// The feed is not valid UTF-8 JSON.
    #[error("it is not JSON: {0}")]
    NotJson(String),
    /// An object has a duplicate key.
    #[error("it has a duplicate JSON key")]
    DuplicateKey,
    /// A string has an unpaired surrogate.
    #[error("it has a lone surrogate, which has no RFC 8785 form")]
    LoneSurrogate,
    /// A number is not exactly representable as an `f64`.
    #[error("it has a number that a double cannot hold")]
    InexactNumber,
    /// `records` is missing or not an array.
    #[error("`records` is not an array")]
    NoRecords,
    /// The feed exceeds the record limit.
    #[error("it has over {MAX_RECORDS} records")]
    TooManyRecords,
    /// Only when signing: a reader drops the record and keeps the rest.
    #[error("record {number} would be dropped: {cause}")]
    BadRecord {
        /// The 1-based index of the record.
        number: usize,
        /// The validation error.
        cause: String,
    },
    /// Only when signing: a reader ignores the key, so a condition such as `versions` would not apply.
    #[error("{location} has the unknown key `{key}`, which readers would ignore; expected {}", expected.join(", "))]
    UnknownKey {
        /// The object that contains `key`.
        location: String,
        /// The unknown key.
        key: String,
        /// The valid keys.
        expected: &'static [&'static str],
    },
    /// `timestamp` is missing or malformed.
    #[error("`timestamp` is not a time in whole epoch milliseconds")]
    NoTimestamp,
    /// `signature` is missing or malformed.
    #[error("`signature` is not 64 bytes in hex")]
    NoSignature,
    /// Signature verification failed.
    #[error("its signature does not match the pinned key")]
    BadSignature,
    /// `timestamp` is older than the maximum age.
    #[error("it is older than {} hours", MAX_AGE.as_hours())]
    Stale,
    /// `timestamp` is later than the clock skew allows.
    #[error("it is dated over {} minutes in the future", MAX_SKEW.as_mins())]
    FromTheFuture,
}

impl Serialize for FeedError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
