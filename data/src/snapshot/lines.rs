//! Serialization of server records for a snapshot.

use super::Counts;
use crate::limits::{Limit, MAX_NAME_BYTES, MAX_SERVER_BYTES, MAX_URL_BYTES, truncate_with_digest};
use crate::{EndpointView, Outcome, Server};

/// Serialized server records and their counts. Worker threads build these in parallel.
#[derive(Default)]
pub(super) struct ServerLines {
    pub text: String,
    pub counts: Counts,
}

impl ServerLines {
    /// Appends `server`, or only its name and URL as `too_large` if it exceeds a limit.
    pub(super) fn push(&mut self, server: &Server) {
        let Err(limit) = self.try_push(server) else { return };
        let name = truncate_with_digest(&server.name, MAX_NAME_BYTES);
        let url = server.url.as_deref().map(|url| truncate_with_digest(url, MAX_URL_BYTES));
        let mut stub = Server { name, url, outcome: Outcome::TooLarge, tools: Vec::new(), extra_fields: Vec::new() };
        stub.mark_too_large(limit);
        self.try_push(&stub).expect("the name and URL are truncated");
    }

    /// Appends and counts `server` only if a reader will read it unchanged, so that the manifest's counts are true.
    pub(super) fn try_push(&mut self, server: &Server) -> Result<(), Limit> {
        if let Some(limit) = server.find_exceeded_limit() {
            return Err(limit);
        }
        let start = self.text.len();
        server.write_line(&mut self.text);
        if self.text.len() - start > MAX_SERVER_BYTES {
            self.text.truncate(start);
            return Err(Limit::ServerBytes);
        }
        let mut outcomes: Vec<Outcome> = server.iter_endpoints().filter_map(EndpointView::outcome).collect();
        if outcomes.is_empty() {
            outcomes.push(server.outcome);
        }
        self.counts.servers += 1;
        self.counts.servers_answered += u64::from(server.is_answered());
        self.counts.tools += if server.is_answered() { server.tools.len() as u64 } else { 0 };
        self.counts.endpoints += outcomes.len() as u64;
        for outcome in outcomes {
            *self.counts.outcomes.entry(outcome).or_default() += 1;
        }
        Ok(())
    }
}
