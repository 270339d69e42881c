//! The state of a crawl: an index over its journal, used to resume it and to write the snapshot.

use std::collections::HashMap;
use std::path::Path;

use census_data::snapshot::{CrawlInfo, EntryProbeResults, Manifest, SnapshotWriter};
use census_data::{Digest, Outcome, ProbeResult, RegistryEntry, Remote, escape_invisible};
use jiff::Timestamp;
use url::Url;

use crate::attempt::{self, Attempt, Target};
use crate::journal::{Journal, JournalRecord, Span};
use crate::net::Network;
use crate::registry::{Catalog, Page, PagePosition};
use crate::{Error, Settings, Source};

pub(crate) struct CrawlState<'s> {
    directory: &'s Path,
    settings: &'s Settings,
    journal: Journal,
    started_at: Timestamp,
    catalog: Catalog<'s, Span>,
    position: PagePosition,
    unreadable_count: usize,
    /// By [`Self::create_result_key`].
    results: HashMap<String, Span>,
    /// A URL that responded in an earlier run, for connectivity checks.
    pub known_peer_url: Option<Url>,
}

impl<'s> CrawlState<'s> {
    /// Resumes the crawl in `directory`, or starts one. Also returns the remotes that earlier runs discovered.
    pub(crate) fn open(directory: &'s Path, settings: &'s Settings) -> Result<(Self, Vec<Remote>), Error> {
        SnapshotWriter::check_directory(directory)?;
        let mut journal = Journal::open(directory)?;
        let mut catalog = Catalog::new(&settings.selection);
        let (mut started_at, mut position, mut unreadable_count) = (None, PagePosition::Start, 0);
        let (mut results, mut remotes, mut known_peer_url) = (HashMap::new(), Vec::new(), None);
        journal.replay(|record, span| {
            match record {
                JournalRecord::Start { started_at: timestamp, scope } if scope == settings.scope() => {
                    started_at = Some(timestamp)
                }
                JournalRecord::Start { scope, .. } => {
                    let scope = escape_invisible(&serde_json::Value::Object(scope).to_string()).into_owned();
                    return Err(Error::SettingsMismatch { directory: directory.to_owned(), scope });
                }
                JournalRecord::Entry(item) => remotes.extend(
                    RegistryEntry::from_item(item.get()).into_iter().flat_map(|entry| catalog.add_entry(entry, span)),
                ),
                JournalRecord::Page { next, unreadable_count: page_unreadable_count } => {
                    (position, unreadable_count) = (next, unreadable_count + page_unreadable_count)
                }
                JournalRecord::Answer(result) => {
                    if result.endpoint.status.is_some() {
                        known_peer_url = Url::parse(&result.endpoint.url).ok();
                    }
                    results.insert(result.endpoint.url, span);
                }
            }
            Ok(())
        })?;
        if position.is_last() {
            remotes.extend(catalog.select_pending());
        }
        let timestamp = started_at.unwrap_or_else(Timestamp::now);
        if started_at.is_none() {
            journal.append(&JournalRecord::Start { started_at: timestamp, scope: settings.scope() })?;
        }
        Ok((
            Self {
                directory,
                settings,
                journal,
                started_at: timestamp,
                catalog,
                position,
                unreadable_count,
                results,
                known_peer_url,
            },
            remotes,
        ))
    }

    pub(crate) fn position(&self) -> &PagePosition {
        &self.position
    }

    pub(crate) fn has_result(&self, target: &Target) -> bool {
        self.results.contains_key(&self.create_result_key(target))
    }

    /// The normalised URL, plus a salted digest if it has secrets, so that a resume reuses no other secret's result.
    /// Only the journal has that digest: the snapshot gets the remote's URL.
    fn create_result_key(&self, target: &Target) -> String {
        if target.secret_url.is_none() {
            return target.url.to_string();
        }
        let digest = Digest::compute_from_parts([&self.started_at.to_string(), target.request_url().as_str()]);
        format!("{}#{digest}", target.url)
    }

    pub(crate) fn result_count(&self) -> usize {
        self.results.len()
    }

    /// Returns the remotes that can be probed now.
    pub(crate) fn add_page(&mut self, page: Page) -> Result<Vec<Remote>, Error> {
        let mut remotes = Vec::new();
        for entry in page.entries {
            let span = self.journal.append(&JournalRecord::Entry(entry.item.clone()))?;
            remotes.extend(self.catalog.add_entry(entry, span));
        }
        self.position = if self.catalog.is_full() { PagePosition::End } else { page.next };
        self.unreadable_count += page.unreadable_count;
        let next = match (&self.position, &self.settings.source) {
            // A cursor that echoes a secret is not journalled, so a resume reads the registry again.
            (PagePosition::Cursor(cursor), Source::Registry(url)) if url.redact_text(cursor).is_some() => {
                PagePosition::Start
            }
            (position, _) => position.clone(),
        };
        self.journal.append(&JournalRecord::Page { next, unreadable_count: page.unreadable_count })?;
        if self.position.is_last() {
            remotes.extend(self.catalog.select_pending());
        }
        Ok(remotes)
    }

    pub(crate) fn add_result(&mut self, attempt: Attempt) -> Result<(), Error> {
        let key = self.create_result_key(&attempt.job.target);
        let mut result = attempt.into_result();
        result.endpoint.url.clone_from(&key);
        self.results.insert(key, self.journal.append(&JournalRecord::Answer(Box::new(result)))?);
        Ok(())
    }

    /// Removes a journal with nothing to resume, which would make a corrected command fail with `SettingsMismatch`.
    pub(crate) fn discard_if_not_resumable(&self) {
        if self.position == PagePosition::Start || self.position.is_last() && self.catalog.server_count() == 0 {
            _ = self.journal.remove();
        }
    }

    pub(crate) fn finalize(&self, network: &Network) -> Result<Manifest, Error> {
        self.catalog.require_servers()?;
        let mut writer = SnapshotWriter::create(self.directory)?;
        let mut skipped_count = 0;
        for catalog_entry in self.catalog.entries() {
            let JournalRecord::Entry(item) = self.journal.read(catalog_entry.location)? else {
                return Err(self.journal.create_corruption_error());
            };
            let entry = RegistryEntry::from_item(item.get()).map_err(|_| self.journal.create_corruption_error())?;
            let mut results = EntryProbeResults::default();
            for remote in &catalog_entry.remotes {
                let result = self.read_result(remote, network)?;
                // Without a status, the local rate limiter produced the outcome and no request was sent.
                skipped_count +=
                    usize::from(result.endpoint.outcome == Outcome::RateLimited && result.endpoint.status.is_none());
                results.push(result);
            }
            writer.add_entry(&entry, results)?;
        }
        let crawl = CrawlInfo {
            registry: self.settings.registry(),
            started_at: self.started_at,
            finished_at: Timestamp::now(),
            settings: self.settings.manifest_settings(),
            sampled: self.settings.selection.sample.is_some(),
        };
        let manifest = writer.finalize(Some(crawl), self.list_partial_reasons(skipped_count))?;
        self.journal.remove()?;
        Ok(manifest)
    }

    /// Rejections are recomputed rather than journalled, so that an opt-out added before a resume still applies.
    fn read_result(&self, remote: &Remote, network: &Network) -> Result<ProbeResult, Error> {
        let target = match Target::from_remote(remote, network, self.settings) {
            Ok(target) => target,
            Err(rejection) => {
                return Ok(ProbeResult {
                    endpoint: attempt::create_failed_endpoint(&remote.url, rejection),
                    tools: Vec::new(),
                });
            }
        };
        let span = self.results.get(&self.create_result_key(&target));
        let record = span.map(|span| self.journal.read(*span)).transpose()?;
        let Some(JournalRecord::Answer(mut result)) = record else {
            return Err(self.journal.create_corruption_error());
        };
        result.endpoint.url.clone_from(&remote.url);
        Ok(*result)
    }

    fn list_partial_reasons(&self, skipped_count: usize) -> Vec<String> {
        let mut reasons: Vec<_> = self.settings.selection.describe_filters().collect();
        if let PagePosition::Aborted(message) = &self.position {
            reasons.push(format!("{}: {message}", census_data::snapshot::INCOMPLETE_LISTING_REASON_PREFIX));
        }
        if self.unreadable_count > 0 {
            reasons.push(format!("{} registry items could not be read", self.unreadable_count));
        }
        if skipped_count > 0 {
            let noun = if skipped_count == 1 { "endpoint was" } else { "endpoints were" };
            reasons.push(format!("{skipped_count} {noun} skipped because a host's Retry-After exceeded --max-wait"));
        }
        reasons
    }
}
