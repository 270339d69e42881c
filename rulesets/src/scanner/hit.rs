//! A rule's match and its status.

use std::borrow::Cow;

use crate::{Excerpt, Feature, Guard, Rule, Surface};

/// One match of a rule on a server.
#[derive(Clone, Debug)]
pub struct Hit<'r> {
    /// The rule that matched.
    pub rule: &'r Rule,
    /// The tool's index in its server; `None` for a match on the server itself.
    pub tool: Option<usize>,
    /// The surface that contains the match.
    pub surface: Surface,
    /// The JSON pointer of the string within its tool, in decoded mode.
    pub pointer: Option<String>,
    /// The match and its context.
    pub excerpt: Excerpt,
    /// The result of applying the rule's guards.
    pub status: HitStatus<'r>,
    /// The matched features of positive weight, if the rule uses a scorer.
    pub features: Vec<&'r Feature>,
}

/// The result of applying a rule's guards to a hit.
#[derive(Clone, Debug)]
pub enum HitStatus<'r> {
    /// No guard applies, so the hit is a finding.
    Kept,
    /// Suppressed by the first of the rule's guards that is satisfied.
    Dropped {
        /// The guard.
        guard: &'r Guard,
        /// The text that satisfied the guard; empty if there is none.
        cue: String,
    },
    /// Not the rule's first match on that surface. Only [`crate::Scanner::with_later_matches`] reports these.
    Unevaluated,
}

impl<'r> Hit<'r> {
    /// Returns whether the hit is a finding.
    pub fn is_kept(&self) -> bool {
        matches!(self.status, HitStatus::Kept)
    }

    /// Returns the guard that suppressed the hit, if any.
    pub fn dropped_by(&self) -> Option<&'r Guard> {
        if let HitStatus::Dropped { guard, .. } = self.status { Some(guard) } else { None }
    }

    /// Returns the rule's reason, followed by those of the matched features.
    pub fn reason(&self) -> Cow<'r, str> {
        let signs = self.features.iter().map(|feature| feature.reason.as_str());
        match signs.collect::<Vec<_>>().join("; ") {
            signs if signs.is_empty() => Cow::Borrowed(&self.rule.reason),
            signs => format!("{} Signs: {signs}.", self.rule.reason).into(),
        }
    }

    /// Returns whether the hit blocks at the default threshold.
    pub fn blocks(&self) -> bool {
        self.is_kept() && self.rule.blocks()
    }
}
