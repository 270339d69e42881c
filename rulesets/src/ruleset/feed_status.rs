//! The result of adding a feed to a ruleset.

use std::fmt;

use census_data::Digest;
use jiff::Timestamp;
use serde::Serialize;

use super::feed_error::FeedError;

/// The metadata of a verified feed.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The digest of the signed bytes.
    pub digest: Digest,
    /// The feed's `timestamp`.
    pub issued: Timestamp,
    /// The number of valid records.
    pub records: usize,
    /// The number of invalid records, which are ignored.
    pub dropped: usize,
}

/// Whether a feed was accepted, as reported in a verdict.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Status {
    /// The feed was verified and its records were added.
    Accepted(Summary),
    /// The feed was rejected and no records were added.
    Refused {
        /// The reason.
        refused: FeedError,
    },
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { digest, issued, records, dropped } = self;
        write!(f, "feed {digest} of {issued:.0}: records in force {records}, dropped {dropped}")
    }
}
