//! Steps through a series of corpora, and compares each server with its last answer in any earlier one.

use std::collections::HashMap;
use std::sync::Mutex;

use census_data::{Corpus, Digest, Error, Outcome, Result, Server, escape_invisible};
use census_rulesets::{Ruleset, Scanner};

use super::server::{self, Baseline};
use super::spool::{RecordLocation, RecordSpool, SpooledRecord};
use super::{Change, ChangeKind, Drift, DriftSummary, ServerDrift, count_kinds};
use crate::Coverage;
use crate::name_key::create_name_key;

/// A tool's syntax tree can be tens of times its size, so servers with a larger tool are compared one at a time.
const MAX_PARALLEL_TOOL_BYTES: usize = 1 << 20;

/// A summary of a server record that is compared to skip unchanged servers.
#[derive(Clone, Copy, PartialEq)]
struct ServerFingerprint {
    outcome: Outcome,
    tools: usize,
    record: Digest,
}

impl ServerFingerprint {
    fn from_server(server: &Server) -> Self {
        let server_fields = [server.url.as_deref().unwrap_or("")]
            .into_iter()
            .chain(server.collect_instructions().into_iter().map(|instructions| instructions.text()));
        let endpoints = server::collect_endpoint_outcomes(server)
            .into_iter()
            .map(|(url, outcome)| format!("{url} {outcome} "))
            .collect::<String>();
        let parts = server_fields.chain([endpoints.as_str()]).chain(server.tools.iter().map(|tool| tool.raw.text()));
        Self { outcome: server.outcome, tools: server.tools.len(), record: Digest::compute_from_parts(parts) }
    }
}

/// Servers by name.
#[derive(Default)]
struct CorpusIndex {
    fingerprints: HashMap<String, ServerFingerprint>,
    coverage: Coverage,
}

impl CorpusIndex {
    /// Also calls `visit` on each server, with its name's key.
    fn build(corpus: &Corpus, visit: impl Fn(&Server, &str, ServerFingerprint) -> Result<()> + Sync) -> Result<Self> {
        let mut index = Self::default();
        let read_server = |entries: &mut Vec<_>, server: &Server| {
            let (name, fingerprint) = (create_name_key(&server.name), ServerFingerprint::from_server(server));
            entries.push(visit(server, &name, fingerprint).map(|()| (name, fingerprint)));
        };
        corpus.scan(read_server, |entries| {
            for entry in entries {
                let (name, fingerprint) = entry?;
                if index.fingerprints.contains_key(&name) {
                    let message =
                        format!("has two servers named {}, but drift matches servers by name", escape_invisible(&name));
                    return Err(Error::invalid_input(corpus.path(), message));
                }
                index.coverage.add(fingerprint.outcome, fingerprint.tools);
                index.fingerprints.insert(name, fingerprint);
            }
            Ok(())
        })?;
        Ok(index)
    }
}

/// A server's records from earlier corpora. Updated whenever the server changes or disappears.
#[derive(Clone, Copy)]
struct ServerHistory {
    last_record: RecordLocation,
    last_answer: Option<RecordLocation>,
    /// See [`Baseline::retained`].
    retained: Option<RecordLocation>,
    /// A complete corpus has lacked the server since `last_record`.
    is_removed: bool,
}

/// Compares consecutive corpora, and retains each server's last answer between steps.
pub struct DriftSeries<'r> {
    ruleset: &'r Ruleset,
    scanner: Scanner<'r>,
    spool: RecordSpool,
    /// See [`MAX_PARALLEL_TOOL_BYTES`].
    large_tool_lock: Mutex<()>,
    histories: HashMap<String, ServerHistory>,
    /// Whether an earlier corpus was complete, so that a server without a history is known to be new.
    has_complete_corpus: bool,
}

fn is_partial(corpus: &Corpus) -> bool {
    corpus.manifest().is_some_and(|manifest| !manifest.partial.is_empty())
}

impl<'r> DriftSeries<'r> {
    /// Creates a series whose verdicts come from `ruleset`.
    pub fn new(ruleset: &'r Ruleset) -> Self {
        let (scanner, spool) = (Scanner::new([ruleset]), RecordSpool::default());
        Self {
            ruleset,
            scanner,
            spool,
            large_tool_lock: Mutex::new(()),
            histories: HashMap::new(),
            has_complete_corpus: false,
        }
    }

    /// `old` must be the `new` of the previous step. `new` is read twice, so that only what changed is spooled.
    pub fn compute_step(&mut self, old: &Corpus, new: &Corpus) -> Result<Drift> {
        self.has_complete_corpus |= !is_partial(old);
        let new_index = CorpusIndex::build(new, |_, _, _| Ok(()))?;
        let old_index = self.update_histories(old, &new_index)?;
        let mut servers = self.compare_changed_servers(new, &old_index, &new_index)?;

        let mut outside_partial_crawl = 0;
        for (name, history) in self.histories.iter_mut().filter(|(name, _)| !new_index.fingerprints.contains_key(*name))
        {
            if is_partial(new) {
                outside_partial_crawl += u64::from(old_index.fingerprints.contains_key(name));
            } else if !std::mem::replace(&mut history.is_removed, true) {
                servers.push(ServerDrift::new(name, vec![Change::new(ChangeKind::ServerRemoved)]));
            }
        }
        let mut compared = 0;
        for (name, fingerprint) in &new_index.fingerprints {
            let (old_fingerprint, history) = (old_index.fingerprints.get(name), self.histories.get(name));
            let has_earlier_answer = old_fingerprint.is_some_and(|old| old.outcome == Outcome::Ok)
                || history.is_some_and(|history| history.last_answer.is_some());
            compared += u64::from(fingerprint.outcome == Outcome::Ok && has_earlier_answer);
            outside_partial_crawl +=
                u64::from(!self.has_complete_corpus && old_fingerprint.is_none() && history.is_none());
        }
        servers.sort_by_cached_key(|drift| {
            (
                !drift.verdict_worse,
                !drift.arrived_blocked,
                drift.is_digits_only(),
                !drift.is_redefined(),
                drift.server.clone(),
            )
        });

        let redefined = |predicate: fn(&ServerDrift) -> bool| {
            servers.iter().filter(|drift| drift.is_redefined() && predicate(drift)).count() as u64
        };
        let summary = DriftSummary {
            ruleset: self.ruleset.id.clone(),
            old: old_index.coverage,
            new: new_index.coverage,
            compared,
            outside_partial_crawl,
            redefined: redefined(|_| true),
            digits_only: redefined(ServerDrift::is_digits_only),
            without_version_bump: redefined(|drift| drift.version_bumped == Some(false)),
            verdict_worse: redefined(|drift| drift.verdict_worse),
            arrived_blocked: servers.iter().filter(|drift| drift.arrived_blocked).count() as u64,
            kinds: count_kinds(&servers),
        };
        Ok(Drift { summary, servers })
    }

    /// Spools each server of `old` that differs in `new_index` or is missing there, and returns the index of `old`.
    fn update_histories(&mut self, old: &Corpus, new_index: &CorpusIndex) -> Result<CorpusIndex> {
        let histories = Mutex::new(&mut self.histories);
        CorpusIndex::build(old, |server, name, fingerprint| {
            if new_index.fingerprints.get(name) != Some(&fingerprint) {
                let last_record = self.spool.write_record(server)?;
                let mut histories = histories.lock().expect("no update panics");
                let earlier = histories.get(name);
                let last_answer = server.is_answered().then_some(last_record).or_else(|| earlier?.last_answer);
                let retained = earlier.and_then(|history| history.retained);
                histories
                    .insert(name.to_owned(), ServerHistory { last_record, last_answer, retained, is_removed: false });
            }
            Ok(())
        })
    }

    fn compare_changed_servers(
        &mut self,
        new: &Corpus,
        old_index: &CorpusIndex,
        new_index: &CorpusIndex,
    ) -> Result<Vec<ServerDrift>> {
        let mut results = Vec::new();
        let compare = |server: &Server| {
            let name = create_name_key(&server.name);
            let is_changed = old_index.fingerprints.get(&name) != new_index.fingerprints.get(&name);
            is_changed.then(|| self.compare_server(server, &name))
        };
        new.map(compare, |result| results.extend(result))?;
        let mut servers = Vec::new();
        for result in results {
            let (drift, retained) = result?;
            if let Some(history) = self.histories.get_mut(&drift.server) {
                history.retained = retained;
            }
            servers.extend((!drift.changes.is_empty()).then_some(drift));
        }
        Ok(servers)
    }

    /// Returns the changes, and the next value of [`ServerHistory::retained`].
    fn compare_server(&self, server: &Server, name: &str) -> Result<(ServerDrift, Option<RecordLocation>)> {
        let mut drift = ServerDrift::new(name, Vec::new());
        let history = self.histories.get(name);
        if history.map_or(self.has_complete_corpus, |history| history.is_removed) {
            drift.changes.push(Change::new(ChangeKind::ServerAdded));
        }
        if server.is_answered() && history.is_none_or(|history| history.last_answer.is_none()) {
            drift.arrived_blocked = server::is_blocked(server, &self.scanner);
        }
        let Some(history) = history else {
            // After a partial crawl it is unknown whether the server is new, but a block must still be reported.
            if drift.arrived_blocked && drift.changes.is_empty() {
                drift.changes.push(Change::new(ChangeKind::ServerNewlyAnswering));
            }
            return Ok((drift, None));
        };
        let last_record = self.spool.read_record(history.last_record)?;
        let last_server = last_record.to_server();
        drift.changes.extend(server::compare_endpoints(&last_server, server));
        let Some(answer_location) = history.last_answer.filter(|_| server.is_answered()) else {
            return Ok((drift, history.retained));
        };

        let read_record = |location: Option<_>| location.map(|location| self.spool.read_record(location)).transpose();
        let earlier_record = read_record(Some(answer_location).filter(|location| *location != history.last_record))?;
        let retained_record = read_record(history.retained)?;
        let baseline = Baseline {
            last_answer: earlier_record.as_ref().map_or(last_server, SpooledRecord::to_server),
            retained: retained_record.as_ref().map(SpooledRecord::to_server),
        };
        let servers = [&baseline.last_answer, server].into_iter().chain(&baseline.retained);
        let has_large_tool =
            servers.flat_map(|server| &server.tools).any(|tool| tool.raw.text().len() > MAX_PARALLEL_TOOL_BYTES);
        let _guard = has_large_tool.then(|| self.large_tool_lock.lock());
        let retained = server::compare_definitions(baseline, server, &self.scanner, &mut drift);
        Ok((drift, retained.map(|retained| self.spool.write_record(&retained)).transpose()?))
    }
}
