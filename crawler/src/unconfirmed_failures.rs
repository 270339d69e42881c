//! Buffers the failures that a local network outage would also cause, until connectivity is confirmed.

use std::collections::VecDeque;
use std::time::Duration;

use census_data::Outcome;
use tokio::time::Instant;

use crate::Error;
use crate::attempt::Attempt;
use crate::net::{FailureKind, Network};

/// How long to wait for a response from any other server before testing connectivity.
const CONNECTIVITY_CHECK_DELAY: Duration = Duration::from_secs(1);
/// If no server has responded yet, this many DNS failures indicate a local outage.
const OFFLINE_DNS_FAILURE_COUNT: usize = 10;

#[derive(Default)]
pub(crate) struct UnconfirmedFailures(VecDeque<(Instant, Attempt)>);

impl UnconfirmedFailures {
    pub(crate) fn applies_to(attempt: &Attempt) -> bool {
        attempt.failure().is_some_and(|failure| matches!(failure.kind, FailureKind::NoResponse | FailureKind::NoRoute))
    }

    pub(crate) fn push(&mut self, attempt: Attempt) {
        self.0.push_back((Instant::now(), attempt));
    }

    /// Returns the attempts now confirmed as server failures. `is_final_check` forces a decision on every attempt.
    pub(crate) async fn drain_confirmed(
        &mut self,
        network: &Network,
        is_final_check: bool,
    ) -> Result<Vec<Attempt>, Error> {
        let last_response = network.connectivity.last_response_at();
        let mut confirmed_count = self.0.partition_point(|(ended_at, _)| Some(*ended_at) < last_response);
        if let Some((ended_at, oldest)) = self.0.get(confirmed_count)
            && (is_final_check || last_response.is_some() && ended_at.elapsed() > CONNECTIVITY_CHECK_DELAY)
        {
            let is_online = if last_response.is_some() {
                network.connectivity.is_any_peer_reachable().await
            } else {
                !self.indicates_outage()
            };
            if !is_online {
                let message = oldest.failure().map(|failure| format!("{}: {failure}", oldest.job.target.url));
                return Err(Error::Offline(message.unwrap_or_default()));
            }
            confirmed_count = self.0.len();
        }
        Ok(self.0.drain(..confirmed_count).map(|(_, attempt)| attempt).collect())
    }

    fn indicates_outage(&self) -> bool {
        let failures = || self.0.iter().filter_map(|(_, attempt)| attempt.failure());
        failures().any(|failure| failure.kind == FailureKind::NoRoute)
            || failures().filter(|failure| failure.outcome == Outcome::Dns).count() >= OFFLINE_DNS_FAILURE_COUNT
    }
}
