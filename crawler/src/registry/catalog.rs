//! Selects one version for each name, and the names that the crawl includes.

use std::collections::BTreeMap;

use census_data::{Digest, EntryStatus, RegistryEntry, Remote};
use jiff::Timestamp;

use crate::{Error, Selection};

/// `P` is the location of an entry's full text.
pub(crate) struct Catalog<'s, P> {
    selection: &'s Selection,
    selected: BTreeMap<String, CatalogEntry<P>>,
    /// Names that are undecided until the last page: no version is marked latest yet, or a sample is being drawn.
    pending: BTreeMap<String, CatalogEntry<P>>,
    server_count: usize,
}

pub(crate) struct CatalogEntry<P> {
    pub location: P,
    /// Empty for a deleted entry, which is often malware and is never probed.
    pub remotes: Vec<Remote>,
    /// The version with the greatest `precedence` is selected for the name.
    precedence: (bool, bool, Option<Timestamp>),
}

impl<'s, P> Catalog<'s, P> {
    pub(crate) fn new(selection: &'s Selection) -> Self {
        Self { selection, selected: BTreeMap::new(), pending: BTreeMap::new(), server_count: 0 }
    }

    /// Returns the remotes that can be probed before the remaining pages are read.
    pub(crate) fn add_entry(&mut self, entry: RegistryEntry, location: P) -> Vec<Remote> {
        let matches_filter = self.selection.only.as_ref().is_none_or(|only| only.matches(&entry.name));
        if !matches_filter || self.selected.contains_key(&entry.name) {
            return Vec::new();
        }
        let (is_latest, is_available) = (entry.is_latest == Some(true), entry.status != EntryStatus::Deleted);
        let remotes = if is_available { entry.remotes } else { Vec::new() };
        let catalog_entry =
            CatalogEntry { location, remotes, precedence: (is_latest, is_available, entry.published_at) };
        if is_latest && self.selection.sample.is_none() {
            self.pending.remove(&entry.name);
            return self.select_entry(entry.name, catalog_entry);
        }
        if self.pending.get(&entry.name).is_none_or(|existing| existing.precedence <= catalog_entry.precedence) {
            self.pending.insert(entry.name, catalog_entry);
        }
        Vec::new()
    }

    /// Selects among the pending names after the last page, and returns their remotes.
    pub(crate) fn select_pending(&mut self) -> Vec<Remote> {
        let mut pending: Vec<_> = std::mem::take(&mut self.pending).into_iter().collect();
        if let Some(sample) = self.selection.sample {
            // Ranking by hash, unlike shuffling, draws mostly the same servers after the registry has grown.
            pending.retain(|(_, catalog_entry)| !catalog_entry.remotes.is_empty());
            pending.sort_by_cached_key(|(name, _)| Digest::compute(format!("{}:{name}", sample.seed)).0);
            pending.truncate(sample.size.get());
        }
        pending.into_iter().flat_map(|(name, catalog_entry)| self.select_entry(name, catalog_entry)).collect()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.selection.limit.is_some_and(|limit| self.server_count >= limit.get())
    }

    /// In name order.
    pub(crate) fn entries(&self) -> impl ExactSizeIterator<Item = &CatalogEntry<P>> {
        self.selected.values()
    }

    /// The number of selected entries that have an endpoint.
    pub(crate) fn server_count(&self) -> usize {
        self.server_count
    }

    pub(crate) fn require_servers(&self) -> Result<(), Error> {
        match (self.selected.len(), self.server_count) {
            (0, _) => Err(Error::NoEntries),
            (entries, 0) => Err(Error::NoEndpoints(entries)),
            _ => Ok(()),
        }
    }

    fn select_entry(&mut self, name: String, catalog_entry: CatalogEntry<P>) -> Vec<Remote> {
        if self.is_full() {
            return Vec::new();
        }
        let remotes = catalog_entry.remotes.clone();
        self.server_count += usize::from(!remotes.is_empty());
        self.selected.insert(name, catalog_entry);
        remotes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::SampleOptions;

    fn create_entry(name: &str, year: u32, is_latest: bool, status: &str) -> RegistryEntry {
        let official =
            json!({"isLatest": is_latest, "status": status, "publishedAt": format!("{year}-01-01T00:00:00Z")});
        let item = json!({
            "server": {"name": name, "remotes": [{"url": format!("{name}@{year}")}]},
            "_meta": {"io.modelcontextprotocol.registry/official": official},
        });
        RegistryEntry::from_item(&item.to_string()).unwrap()
    }

    fn collect_selected_urls(selection: &Selection, entries: impl IntoIterator<Item = RegistryEntry>) -> Vec<String> {
        let mut catalog = Catalog::new(selection);
        let mut remotes: Vec<_> = entries.into_iter().flat_map(|entry| catalog.add_entry(entry, ())).collect();
        remotes.extend(catalog.select_pending());
        remotes.into_iter().map(|remote| remote.url).collect()
    }

    #[test]
    fn selects_version_marked_latest_or_else_newest_non_deleted() {
        let entries = [
            create_entry("marked", 2026, false, "active"),
            create_entry("marked", 2025, true, "deprecated"),
            create_entry("removed", 2025, false, "active"),
            create_entry("removed", 2026, true, "deleted"),
            create_entry("unmarked", 2025, false, "active"),
            create_entry("unmarked", 2024, false, "active"),
            create_entry("unmarked", 2026, false, "deleted"),
        ];
        assert_eq!(collect_selected_urls(&Selection::default(), entries), ["marked@2025", "unmarked@2025"]);
    }

    #[test]
    fn sample_depends_on_seed_and_spans_all_names() {
        let draw_sample = |seed| {
            let selection =
                Selection { sample: Some(SampleOptions { size: 20.try_into().unwrap(), seed }), ..<_>::default() };
            collect_selected_urls(
                &selection,
                (100..400).map(|number| create_entry(&number.to_string(), 2026, true, "active")),
            )
        };
        assert_eq!(draw_sample(1).len(), 20);
        assert_eq!(draw_sample(1), draw_sample(1));
        assert_ne!(draw_sample(1), draw_sample(2));
        assert!(['1', '2', '3'].iter().all(|&first| draw_sample(1).iter().any(|url| url.starts_with(first))));
    }
}
