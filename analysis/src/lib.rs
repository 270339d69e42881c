//! Corpus-level analyses: scores, ruleset diffs, drift, labels and report statistics. Nothing here prints.
//!
//! ```
//! use census_analysis::lookalike::find_similar_pairs;
//!
//! let similar = find_similar_pairs(&["acme/weathar", "acme/weather", "other/weather"]);
//! assert_eq!(similar.pairs.len(), 1);
//! ```

#![deny(missing_docs)]
#![warn(unreachable_pub)]

pub mod attacks;
pub mod census;
mod count;
mod coverage;
pub mod diff;
pub mod drift;
mod evaluator;
pub mod explain;
mod gap;
pub mod grep;
mod label_key;
pub mod labels;
pub mod lookalike;
mod name_key;
mod proportion;
pub mod review;
mod scores;
pub mod table;
mod verdict_file;
mod verdict_source;

pub use count::Count;
pub use coverage::Coverage;
pub use evaluator::{Evaluator, Match, MatchSample, ServerEvaluation};
pub use gap::Gap;
pub use label_key::LabelKey;
pub use proportion::Proportion;
pub use scores::{GuardStats, LabelCounts, PrecisionStats, RuleStats, RulesetStats, Scores};
pub use verdict_file::VerdictFile;
pub use verdict_source::VerdictSource;
