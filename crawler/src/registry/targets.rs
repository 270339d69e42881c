//! A list of URLs as an alternative to a registry.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use census_data::limits::{MAX_NAME_BYTES, truncate_with_digest};
use census_data::{Digest, RegistryEntry};
use serde_json::json;
use url::Url;

use super::{Page, PagePosition};
use crate::{Error, UserUrl, list_file};

/// The URLs of a `--targets` file.
#[derive(Default)]
pub struct TargetList {
    /// The redacted URL of each line.
    redacted_urls: Vec<Url>,
    /// The name and remote URL of each distinct target. Neither has a secret.
    entries: Vec<(String, String)>,
    /// The targets that have secrets, by their remote URL.
    secret_urls: HashMap<String, Arc<UserUrl>>,
}

/// Reads a file with one URL per line and `#` comments.
///
/// # Errors
///
/// Fails if `path` cannot be read, has an invalid line, or contains no URL.
pub fn read_targets(path: &Path) -> Result<TargetList, Error> {
    let urls = list_file::read_items(path, UserUrl::parse)?;
    if urls.is_empty() {
        return Err(census_data::Error::invalid_input(path, "contains no URL").into());
    }
    Ok(TargetList::new(urls))
}

impl TargetList {
    /// Targets that differ only in a secret are numbered in file order. A digest of the secret would let a reader of
    /// the snapshot test guesses, and would rename the server whenever the secret is rotated.
    fn new(urls: Vec<UserUrl>) -> Self {
        let redacted_urls = urls.iter().map(|url| url.redacted_url.clone()).collect();
        let mut list = Self { redacted_urls, ..Self::default() };
        // A target without secrets is always number 1, so that it is named by its URL.
        let public_urls = urls.iter().filter(|url| !url.has_secrets());
        let mut counts: HashMap<_, usize> = public_urls.map(|url| (url.redacted_url.clone(), 1)).collect();
        let mut full_urls = HashSet::new();
        for url in urls.into_iter().filter(|url| full_urls.insert(url.full_url.clone())) {
            let redacted_url = &url.redacted_url;
            let count = counts.entry(redacted_url.clone()).or_default();
            *count += usize::from(url.has_secrets());
            // Reports drop a URL's fragment, so the name has its number outside the URL.
            let (name, remote_url) = match *count {
                2.. if url.has_secrets() => (format!("{redacted_url} ({count})"), format!("{redacted_url}#{count}")),
                _ => (redacted_url.to_string(), redacted_url.to_string()),
            };
            if url.has_secrets() {
                list.secret_urls.insert(remote_url.clone(), Arc::new(url));
            }
            list.entries.push((truncate_with_digest(&name, MAX_NAME_BYTES).into_owned(), remote_url));
        }
        list
    }

    /// Covers no secret, since the manifest records it.
    pub(crate) fn compute_digest(&self) -> Digest {
        Digest::compute_canonical(&self.redacted_urls)
    }

    /// Returns the unredacted URL for `remote_url`, if it has secrets.
    pub(crate) fn find_secret_url(&self, remote_url: &str) -> Option<Arc<UserUrl>> {
        self.secret_urls.get(remote_url).cloned()
    }
}

/// Each URL becomes an entry that is named after it.
pub(crate) fn build_page(targets: &TargetList) -> Page {
    let create_entry = |(name, url): &(String, String)| {
        let item = json!({"server": {"name": name, "remotes": [{"url": url}]}});
        RegistryEntry::from_item(&item.to_string()).expect("the item has a name")
    };
    Page { entries: targets.entries.iter().map(create_entry).collect(), unreadable_count: 0, next: PagePosition::End }
}
