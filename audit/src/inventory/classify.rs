//! Classifies configured servers against a snapshot, offline.

use std::collections::HashMap;

use census_analysis::drift::tools::{ToolFingerprint, compare_tools};
use census_analysis::lookalike::compare_names;
use census_data::{Corpus, Result, Server};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use strum::Display;

use super::registry_entry::RegistryCandidate;
use super::{ApprovedList, ConfiguredServer, Package};
use crate::targets::{AuditTarget, TargetOrigin};
use crate::vet::Vetter;
use crate::{Identity, ScanVerdict};

const MAX_AGE: SignedDuration = SignedDuration::from_hours(48);

/// A server's status relative to the registry, from least to most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RegistryStatus {
    /// It matches a registry entry.
    Known,
    /// It matches an entry, but is not on the approved list.
    Unapproved,
    /// It differs from its entry.
    Diverging,
    /// Its package or host resembles that of another server.
    LookAlike,
    /// Its status cannot be determined from the snapshot.
    Unknown,
    /// The ruleset blocks its snapshot record.
    Blocked,
}

/// A reason for a server's status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum StatusReason {
    /// No snapshot was supplied.
    #[strum(to_string = "no snapshot was given")]
    NoSnapshot,
    /// The snapshot is not a crawl.
    #[strum(to_string = "the snapshot is not a crawl, so it has no date")]
    UndatedSnapshot,
    /// The snapshot is older than 48 hours.
    #[strum(to_string = "the snapshot is over two days old")]
    StaleSnapshot,
    /// The server has neither a package nor a host.
    #[strum(to_string = "names no package and no host")]
    Unidentified,
    /// No entry matches.
    #[strum(to_string = "is not in the snapshot")]
    NotListed,
    /// Several entries match the host, and none the URL.
    #[strum(to_string = "several entries share its host, and none has its address")]
    SharedHost,
    /// The package or host is similar to another.
    #[strum(to_string = "looks like {name}")]
    Resembles {
        /// The similar package or host.
        name: String,
    },
    /// The configured version differs from the listed one.
    #[strum(to_string = "the registry lists version {listed}")]
    Version {
        /// The version in the registry.
        listed: String,
    },
    /// The launcher's options or environment change the executed code.
    #[strum(to_string = "is launched from another index, or with further packages, another program or unknown options")]
    AlteredLaunch,
    /// The host matches, but the URL does not.
    #[strum(to_string = "the registry lists another scheme, port, path or query")]
    Endpoint,
    /// The entry is deprecated.
    #[strum(to_string = "its entry is deprecated")]
    Deprecated,
    /// The entry is deleted.
    #[strum(to_string = "its entry is deleted")]
    Deleted,
    /// The tools differ from those in the snapshot.
    #[strum(to_string = "its tools differ from those that the census saw (changes: {changes})")]
    Tools {
        /// The number of changes.
        changes: usize,
    },
    /// The snapshot has no complete tool list to compare.
    #[strum(to_string = "the census saw no tools to compare with")]
    ToolsNotSeen,
    /// The server is not on the approved list.
    #[strum(to_string = "is not on the approved list")]
    NotApproved,
    /// The ruleset blocks the snapshot record.
    #[strum(to_string = "the ruleset blocks what the census saw of it")]
    Blocked,
    /// The snapshot's tool list is truncated.
    #[strum(to_string = "the census could read only part of its tools")]
    ToolsIncomplete,
}

/// A configured server with its registry status.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassifiedServer {
    /// The configured server.
    #[serde(flatten)]
    pub server: ConfiguredServer,
    /// The registry status.
    #[serde(rename = "standing")]
    pub status: RegistryStatus,
    /// The name of the best matching entry.
    pub registry_name: Option<String>,
    /// `None` without an approved list.
    pub approved: Option<bool>,
    /// The reasons for the status.
    pub reasons: Vec<StatusReason>,
    /// The verdict on the entry's snapshot record. `None` without a record.
    pub verdict: Option<ScanVerdict>,
}

/// The snapshot's data for one entry.
struct CrawledServer {
    verdict: Option<ScanVerdict>,
    /// `None` unless they were read in full and are to be compared.
    tools: Option<Vec<ToolFingerprint>>,
}

/// Classifies servers against a snapshot and an approved list.
#[derive(Debug, Default)]
pub struct Classifier {
    /// The registry snapshot, if any.
    pub registry: Option<Corpus>,
    /// The approved list, if any.
    pub approved: Option<ApprovedList>,
}

impl Classifier {
    /// Classifies `servers`. `tools` has the fingerprints for each server, where known.
    ///
    /// # Errors
    ///
    /// Fails if the snapshot cannot be read.
    pub fn classify_servers(
        &self,
        servers: Vec<ConfiguredServer>,
        tools: &[Option<Vec<ToolFingerprint>>],
        vetter: &Vetter,
        now: Timestamp,
    ) -> Result<Vec<ClassifiedServer>> {
        // A file without a manifest yields no status, but is parsed so that an invalid corpus is an error.
        if let Some(file) = self.registry.as_ref().filter(|registry| registry.manifest().is_none()) {
            file.map(|_| (), drop)?;
        }
        let registry = match self.get_fresh_registry(now) {
            Ok(registry) => registry,
            Err(reason) => {
                let unknown = |server| self.classify_as_unknown(server, reason.clone());
                return Ok(servers.into_iter().map(unknown).collect());
            }
        };
        let mut candidates = Vec::new();
        registry.for_each_entry(|entry| {
            candidates.extend((entry.is_latest != Some(false)).then(|| RegistryCandidate::from_entry(entry)))
        })?;
        let mut compares_tools_by_name = HashMap::new();
        for (server, tools) in servers.iter().zip(tools) {
            let matches =
                candidates.iter().filter_map(|candidate| Some((candidate, candidate.find_differences(server)?)));
            let (exact, on_same_host): (Vec<_>, Vec<_>) =
                matches.partition(|(_, reasons)| !reasons.contains(&StatusReason::Endpoint));
            // A host can have thousands of entries, and one at another address counts only if it is the only one.
            for (candidate, _) in if exact.is_empty() && on_same_host.len() == 1 { on_same_host } else { exact } {
                *compares_tools_by_name.entry(candidate.name.as_str()).or_default() |= tools.is_some();
            }
        }
        let crawled = read_crawled_servers(registry, &compares_tools_by_name, vetter)?;
        let assess = |(server, tools): (ConfiguredServer, &Option<Vec<ToolFingerprint>>)| {
            let mut assessed = self.classify_server(server, &candidates, &crawled);
            if let Some(name) = &assessed.registry_name {
                assessed.add_crawled(crawled.get(name), tools.as_deref());
            }
            assessed
        };
        Ok(servers.into_iter().zip(tools).map(assess).collect())
    }

    fn get_fresh_registry(&self, now: Timestamp) -> Result<&Corpus, StatusReason> {
        let registry = self.registry.as_ref().ok_or(StatusReason::NoSnapshot)?;
        ensure_fresh(registry, now).map(|()| registry)
    }

    /// An entry's approval does not extend to other URLs on its host.
    fn check_approval(
        &self,
        server: &ConfiguredServer,
        registry_name: Option<&str>,
        reasons: &[StatusReason],
    ) -> Option<bool> {
        let registry_name = registry_name.filter(|_| !reasons.contains(&StatusReason::Endpoint));
        self.approved.as_ref().map(|approved| approved.covers(&server.identity, registry_name))
    }

    fn classify_as_unknown(&self, server: ConfiguredServer, reason: StatusReason) -> ClassifiedServer {
        let approved = self.check_approval(&server, None, &[]);
        ClassifiedServer {
            server,
            status: RegistryStatus::Unknown,
            registry_name: None,
            approved,
            reasons: vec![reason],
            verdict: None,
        }
    }

    fn classify_server(
        &self,
        server: ConfiguredServer,
        candidates: &[RegistryCandidate],
        crawled: &HashMap<String, CrawledServer>,
    ) -> ClassifiedServer {
        let identity = &server.identity;
        let matches: Vec<(&RegistryCandidate, Vec<StatusReason>)> =
            candidates.iter().filter_map(|candidate| Some((candidate, candidate.find_differences(&server)?))).collect();
        let is_shared =
            matches.len() > 1 && matches.iter().all(|(_, reasons)| reasons.contains(&StatusReason::Endpoint));
        let best = matches.into_iter().filter(|_| !is_shared).min_by_key(|(candidate, reasons)| {
            let verdict = crawled.get(&candidate.name).and_then(|crawled| crawled.verdict.as_ref());
            // Entries that share a URL share its tools, so a block of only one is due to its other URLs or its name.
            // Entries that share a package have no such evidence, so there the blocked one counts.
            let verdict_rank = match verdict.and_then(|verdict| verdict.allow) {
                Some(true) if identity.package().is_none() => 0,
                Some(false) => 1,
                _ => 2,
            };
            (
                reasons.contains(&StatusReason::Endpoint),
                candidate.measure_distance(&server),
                verdict_rank,
                self.check_approval(&server, Some(&candidate.name), reasons) == Some(false),
                reasons.len(),
            )
        });
        let best = best.map(|(candidate, reasons)| (candidate.name.as_str(), reasons));
        let name = best.as_ref().map(|(name, _)| *name);
        let approved = self.check_approval(&server, name, best.as_ref().map_or(&[], |(_, reasons)| reasons));
        // A look-alike can be in the registry too, so a listed server is still compared with the approved names.
        let similar_name =
            self.approved.as_ref().and_then(|list| find_similar_name(identity, list.packages(), list.hosts()));
        let similar_name = similar_name.or_else(|| {
            let candidates = if best.is_none() && !is_shared { candidates } else { &[] };
            let packages = candidates.iter().flat_map(|candidate| &candidate.packages);
            find_similar_name(identity, packages, candidates.iter().flat_map(RegistryCandidate::hosts))
        });
        let (standing, reasons) = match (similar_name.filter(|_| approved != Some(true)), best) {
            (Some(name), _) => (RegistryStatus::LookAlike, vec![StatusReason::Resembles { name }]),
            (None, Some((_, reasons))) if !reasons.is_empty() => (RegistryStatus::Diverging, reasons),
            (None, Some(_)) if approved == Some(false) => (RegistryStatus::Unapproved, vec![StatusReason::NotApproved]),
            (None, Some(_)) => (RegistryStatus::Known, Vec::new()),
            (None, None) if is_shared => (RegistryStatus::Unknown, vec![StatusReason::SharedHost]),
            (None, None) if identity.host().is_none() && identity.package().is_none() => {
                (RegistryStatus::Unknown, vec![StatusReason::Unidentified])
            }
            (None, None) => (RegistryStatus::Unknown, vec![StatusReason::NotListed]),
        };
        ClassifiedServer {
            server,
            status: standing,
            registry_name: name.map(str::to_owned),
            approved,
            reasons,
            verdict: None,
        }
    }
}

impl ClassifiedServer {
    /// Adds the verdict on its entry's server, and compares that server's tools with its own `tools`.
    fn add_crawled(&mut self, crawled: Option<&CrawledServer>, tools: Option<&[ToolFingerprint]>) {
        let mut add_reason = |reason, standing: RegistryStatus| {
            self.reasons.push(reason);
            self.status = self.status.max(standing);
        };
        self.verdict = crawled.and_then(|crawled| crawled.verdict.clone());
        match &self.verdict {
            Some(verdict) if verdict.is_blocked() => add_reason(StatusReason::Blocked, RegistryStatus::Blocked),
            Some(verdict) if verdict.is_truncated() => {
                add_reason(StatusReason::ToolsIncomplete, RegistryStatus::Unknown)
            }
            _ => {}
        }
        let Some(tools) = tools else { return };
        match crawled
            .and_then(|crawled| crawled.tools.as_ref())
            .map(|crawled_tools| compare_tools(crawled_tools, tools).len())
        {
            None => add_reason(StatusReason::ToolsNotSeen, RegistryStatus::Known),
            Some(0) => {}
            Some(changes) => add_reason(StatusReason::Tools { changes }, RegistryStatus::Diverging),
        }
    }
}

pub(crate) fn ensure_fresh(registry: &Corpus, now: Timestamp) -> Result<(), StatusReason> {
    let crawl =
        registry.manifest().and_then(|manifest| manifest.crawl.as_ref()).ok_or(StatusReason::UndatedSnapshot)?;
    // The registry is listed when a crawl starts.
    if now.duration_since(crawl.started_at) > MAX_AGE { Err(StatusReason::StaleSnapshot) } else { Ok(()) }
}

fn find_similar_name<'a>(
    identity: &Identity,
    packages: impl Iterator<Item = &'a Package>,
    mut hosts: impl Iterator<Item = &'a str>,
) -> Option<String> {
    if let Some(package) = identity.package() {
        let mut names = packages.filter(|other| other.ecosystem == package.ecosystem).map(|other| &other.name);
        return names.find(|name| compare_names(&package.name, name).is_some()).cloned();
    }
    // Similar IP addresses are not look-alikes.
    let configured_host = identity.host().filter(|host| matches!(url::Host::parse(host), Ok(url::Host::Domain(_))))?;
    let configured_host = idna::domain_to_unicode(configured_host).0;
    hosts.find(|host| compare_names(&configured_host, host).is_some()).map(str::to_owned)
}

/// Scans the servers whose names are keys of `compares_tools_by_name`.
fn read_crawled_servers(
    registry: &Corpus,
    compares_tools_by_name: &HashMap<&str, bool>,
    vetter: &Vetter,
) -> Result<HashMap<String, CrawledServer>> {
    let mut crawled = HashMap::new();
    let scan = |server: &Server| {
        let compares_tools = compares_tools_by_name.get(&*server.name)?;
        let identity = Identity::from_server(server);
        let target = AuditTarget::new(server, &identity, TargetOrigin::Catalog);
        let tools = compares_tools.then(|| target.compute_tool_fingerprints()).flatten();
        let verdict = ScanVerdict::from_vetting(&vetter.vet(target));
        Some((server.name.to_string(), CrawledServer { verdict, tools }))
    };
    if !compares_tools_by_name.is_empty() && registry.manifest().is_some_and(|manifest| manifest.counts.servers > 0) {
        registry.map(scan, |entry| crawled.extend(entry))?;
    }
    Ok(crawled)
}
