//! A preview of what rules of allow, ask and block would decide for servers and their tools.

mod decision;
mod engine;
mod expiry;
mod pattern;
mod rules;
mod statuses;
mod totals;

pub use decision::{Decision, DecisionCause, DecisionWithCause, Fallback, FallbackReason, ServerAccess, ToolAccess};
pub use engine::AccessEvaluator;
pub use rules::AccessRules;
pub use statuses::ServerStatuses;
pub use totals::{AccessCounts, Preview, Totals};
