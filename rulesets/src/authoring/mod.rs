//! Operations on a ruleset that need no corpus: copy, list, check, stress-test and import.

mod check;
mod draft;
mod example_scan;
mod import;
mod listing;
mod lock;
mod stress;
mod version;

pub use check::{CheckResult, CheckSummary};
pub use draft::RulesetDraft;
pub use example_scan::Field;
pub use import::Import;
pub use listing::{RulesetListing, find_rules_by_name};
pub use lock::Lock;
pub use stress::{Bypass, BypassCause, BypassExample, Gap, StressReport};
