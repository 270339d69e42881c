//! The signed feed: a publisher's threat records, which are added to a ruleset's own.

mod canonical;
mod envelope;
mod key;
mod record;

pub use self::envelope::{read_file, sign};
pub use self::key::{PrivateKey, PublicKey};
use self::record::FeedRecord;
use crate::Ruleset;
pub use crate::ruleset::feed_error::{FeedError, MAX_BYTES};
pub use crate::ruleset::feed_status::{Status, Summary};

/// A feed that has passed [`Feed::verify`].
#[derive(Debug)]
pub struct Feed {
    /// The feed's digest, timestamp and record counts.
    pub summary: Summary,
    records: Vec<FeedRecord>,
}

impl Ruleset {
    /// Adds the records of `feed`, or stores its error. The ruleset's version and digest do not change.
    pub fn add_feed(&mut self, feed: Result<&Feed, &FeedError>) {
        if let Ok(feed) = feed {
            self.rules.extend(feed.records.iter().map(|record| record.to_rule(self.scan_mode, self.matching)));
            self.rules.sort_by(|a, b| (a.gate(), &a.id).cmp(&(b.gate(), &b.id)));
        }
        self.feed = Some(match feed {
            Ok(feed) => Status::Accepted(feed.summary.clone()),
            Err(error) => Status::Refused { refused: error.clone() },
        });
    }
}
