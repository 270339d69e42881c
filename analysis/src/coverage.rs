//! How much of a corpus could be scored.

use std::collections::BTreeMap;
use std::path::Path;

use census_data::{Error, Outcome, Result};
use serde::Serialize;

/// Counts of the servers that were and were not scored.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// The number of scored servers.
    #[serde(rename = "servers")]
    pub server_count: u64,
    /// The number of tools on scored servers.
    #[serde(rename = "tools")]
    pub tool_count: u64,
    /// The number of servers without a complete tool list, by outcome.
    pub not_answered: BTreeMap<Outcome, u64>,
    /// Servers that answered, but that a verdict file has no verdict for. No source counts them.
    pub without_verdict: u64,
}

impl Coverage {
    /// Counts one server that has `tool_count` tools.
    pub fn add(&mut self, outcome: Outcome, tool_count: usize) {
        if outcome == Outcome::Ok {
            self.server_count += 1;
            self.tool_count += tool_count as u64;
        } else {
            *self.not_answered.entry(outcome).or_default() += 1;
        }
    }

    /// Returns the number of servers without a complete tool list.
    pub fn count_unanswered(&self) -> u64 {
        self.not_answered.values().sum()
    }

    /// Formats the failure counts, as in `3 timeout, 1 dns`.
    pub fn format_failures(&self) -> String {
        self.not_answered.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect::<Vec<_>>().join(", ")
    }

    /// Checks that a server was scored, since zero findings would otherwise imply a clean corpus.
    ///
    /// # Errors
    ///
    /// Fails, naming `path`, if no server was scored.
    pub fn require_answers(&self, path: &Path) -> Result<()> {
        if self.server_count > 0 {
            return Ok(());
        }
        let message = format!(
            "no server returned a complete tool list ({}), so there is nothing to score",
            self.format_failures()
        );
        Err(Error::invalid_input(path, message))
    }
}
