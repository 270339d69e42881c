//! The rulesets of mcp-census and the engine that applies them: scans one server and returns one verdict.
//!
//! ```
//! use census_rulesets::{DEFAULT, Ruleset, Scanner};
//!
//! let ruleset = Ruleset::load(DEFAULT.as_ref()).unwrap();
//! let scanner = Scanner::new([&ruleset]);
//! assert_eq!(scanner.rulesets().len(), 1);
//! ```
//!
//! Pass each server to [`Scanner::scan`], and build a [`Verdict`] from the hits.
//!
//! The modules form a pipeline, in which each depends only on earlier ones: `schema`, `matchers`, `ruleset`,
//! `compiler` and [`feed`], `scanner`, `verdict`, [`authoring`].

#![deny(missing_docs)]
#![warn(unreachable_pub)]

pub mod authoring;
mod compiler;
pub mod feed;
mod matchers;
mod ruleset;
mod scanner;
mod schema;
mod verdict;

pub use matchers::excerpt::Excerpt;
pub use matchers::features::{Feature, LinearScorer};
pub use matchers::guard::Guard;
pub use ruleset::{Example, Rule, Ruleset, RulesetId};
pub use scanner::{Hit, HitStatus, MatchQuery, Occurrence, Occurrences, Scanner};
pub use schema::{BUILT_IN, DEFAULT, Gate, Severity, Surface, Tier, find_built_in_source};
pub use verdict::{Finding, GateResult, Rulesets, Verdict};
