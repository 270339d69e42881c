//! Each server's status in the registry and the approved list.

use std::collections::{HashMap, HashSet};

use census_data::{Corpus, EntryStatus, Result};
use jiff::Timestamp;

use crate::inventory::{ApprovedList, ClassifiedServer, RegistryStatus, ensure_fresh};
use crate::targets::{AuditTarget, TargetOrigin};
use crate::{ConfigEntry, ScanVerdict};

/// The source of each server's registry and approval status.
#[derive(Debug)]
pub enum ServerStatuses {
    /// Classified servers, by configuration entry.
    Configured(HashMap<ConfigEntry, ClassifiedServer>),
    /// Servers of an input corpus.
    Input {
        /// The names of the active registry entries. Empty unless the input is a fresh crawl.
        active_entries: HashSet<String>,
        /// The approved list, if any.
        approved: Option<ApprovedList>,
    },
}

#[derive(Clone, Copy, Default)]
pub(super) struct ServerStatus<'a> {
    pub is_known: bool,
    /// `None` without an approved list.
    pub approved: Option<bool>,
    pub registry_name: Option<&'a str>,
    /// The verdict on a configured server's snapshot record.
    pub verdict: Option<&'a ScanVerdict>,
}

impl ServerStatuses {
    /// Indexes `servers` by configuration entry.
    pub fn from_classified(servers: Vec<ClassifiedServer>) -> Self {
        Self::Configured(servers.into_iter().map(|assessed| (assessed.server.entry(), assessed)).collect())
    }

    /// Treats the active entries of `input` as known if it is a fresh crawl.
    ///
    /// # Errors
    ///
    /// Fails if the entries cannot be read.
    pub fn from_input(input: &Corpus, approved: Option<ApprovedList>, now: Timestamp) -> Result<Self> {
        let mut active_entries = HashSet::new();
        if ensure_fresh(input, now).is_ok() {
            input.for_each_entry(|entry| {
                if entry.status == EntryStatus::Active && entry.is_latest != Some(false) {
                    active_entries.insert(entry.name.clone());
                }
            })?;
        }
        Ok(Self::Input { active_entries, approved })
    }

    pub(super) fn get_status<'a>(
        &'a self,
        AuditTarget { server, identity, entry, origin, .. }: AuditTarget<'a>,
    ) -> ServerStatus<'a> {
        match self {
            Self::Configured(assessed) => {
                let classified = entry.and_then(|entry| assessed.get(entry));
                classified.map_or_else(ServerStatus::default, |server| ServerStatus {
                    is_known: server.status == RegistryStatus::Known,
                    approved: server.approved,
                    registry_name: server.registry_name.as_deref(),
                    verdict: server.verdict.as_ref(),
                })
            }
            Self::Input { active_entries, approved } => {
                let registry_name = (origin == TargetOrigin::Catalog).then_some(&*server.name);
                let approved = approved.as_ref().map(|list| list.covers(identity, registry_name));
                ServerStatus {
                    is_known: active_entries.contains(&*server.name),
                    approved,
                    registry_name,
                    verdict: None,
                }
            }
        }
    }
}
