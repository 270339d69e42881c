//! Compares a configured server with a registry entry.

use std::collections::HashMap;

use census_data::{EntryStatus, REDACTED, RegistryEntry};
use url::Url;

use super::{ConfiguredServer, Package, StatusReason};
use crate::secrets::SecretName;

/// The distance between a listed URL and a matching configured one. Fields compare in order; equal URLs have
/// zeros.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UrlDistance {
    path_placeholder_count: usize,
    /// Query parameters that only one URL has, or that a placeholder matches.
    inexact_parameter_count: usize,
    differs_in_trailing_slash: bool,
}

pub(super) struct RegistryCandidate {
    pub name: String,
    status: EntryStatus,
    pub packages: Vec<Package>,
    remotes: Vec<Url>,
}

impl RegistryCandidate {
    pub(super) fn from_entry(entry: &RegistryEntry) -> Self {
        let package = |listed: &census_data::Package| {
            let package = Package::parse(listed.registry_type.parse().ok()?, &listed.identifier)?;
            Some(Package { version: listed.version.clone(), ..package })
        };
        Self {
            name: entry.name.clone(),
            status: entry.status,
            packages: entry.packages.iter().filter_map(package).collect(),
            remotes: entry.remotes.iter().filter_map(|remote| Url::parse(&remote.url).ok()).collect(),
        }
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.remotes.iter().filter_map(Url::host_str)
    }

    /// The distance to this entry's closest URL, or `None` if none matches.
    pub(super) fn measure_distance(&self, server: &ConfiguredServer) -> Option<UrlDistance> {
        self.remotes.iter().filter_map(|listed| measure_url_distance(server.url.as_ref()?, listed)).min()
    }

    /// How the server differs from this entry, or `None` if the entry has neither its package nor its host.
    pub(super) fn find_differences(&self, server: &ConfiguredServer) -> Option<Vec<StatusReason>> {
        let mut reasons = Vec::new();
        if let Some(package) = server.identity.package() {
            let listed: Vec<_> = self.packages.iter().filter(|listed| listed.has_name_of(package)).collect();
            let matches_version = |listed: &&Package| match (package.version.as_deref(), listed.version.as_deref()) {
                (None | Some("latest"), _) | (_, None | Some("latest")) => true,
                (version, listed_version) => version == listed_version,
            };
            let first = listed.first()?;
            if !listed.iter().any(matches_version) {
                reasons.extend(first.version.clone().map(|listed| StatusReason::Version { listed }));
            }
            reasons.extend(package.altered.then_some(StatusReason::AlteredLaunch));
        } else {
            let url = server.url.as_ref()?;
            self.hosts().find(|&host| Some(host) == url.host_str())?;
            reasons.extend(self.measure_distance(server).is_none().then_some(StatusReason::Endpoint));
        }
        reasons.extend(match self.status {
            EntryStatus::Active => None,
            EntryStatus::Deprecated => Some(StatusReason::Deprecated),
            EntryStatus::Deleted => Some(StatusReason::Deleted),
        });
        Some(reasons)
    }
}

/// A `{placeholder}` in `listed` matches any one segment or value. Returns `None` if `url` does not match.
fn measure_url_distance(url: &Url, listed: &Url) -> Option<UrlDistance> {
    let [segments, listed_segments] =
        [url, listed].map(|url| url.path().trim_end_matches('/').split('/').collect::<Vec<_>>());
    if url.origin() != listed.origin() || segments.len() != listed_segments.len() {
        return None;
    }
    let differs_in_trailing_slash = url.path().ends_with('/') != listed.path().ends_with('/');
    let mut distance = UrlDistance { differs_in_trailing_slash, ..UrlDistance::default() };
    for (_, listed_segment) in
        segments.iter().zip(listed_segments).filter(|(segment, listed_segment)| *segment != listed_segment)
    {
        distance.path_placeholder_count += is_placeholder(listed_segment).then_some(1)?;
    }
    let [mut parameters, listed_parameters] = [url, listed].map(|url| {
        url.query_pairs()
            .filter(|(name, _)| SecretName::from_name(name) != Some(SecretName::Certain))
            .collect::<HashMap<_, _>>()
    });
    for (name, listed_value) in listed_parameters {
        match parameters.remove(&name) {
            Some(value) if value == listed_value => {}
            Some(_) if !is_placeholder(&listed_value) => return None,
            _ => distance.inexact_parameter_count += 1,
        }
    }
    distance.inexact_parameter_count += parameters.len();
    Some(distance)
}

/// Whether a listed path segment or query value is a `{placeholder}` or a redacted secret.
fn is_placeholder(text: &str) -> bool {
    text.contains('{') || text.contains("%7B") || text == REDACTED
}
