//! The dry run: computes what a crawl would do from the registry alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use census_data::{Outcome, escape_invisible};
use futures::TryStreamExt;
use jiff::SignedDuration;

use crate::attempt::Target;
use crate::net::{Network, get_host_key};
use crate::registry::{self, Catalog, PagePosition};
use crate::{Error, Settings};

/// `initialize`, its notification and one page of tools.
const REQUESTS_PER_URL: usize = 3;
const MAX_LISTED_HOSTS: usize = 10;

/// The result of a dry run. `Display` prints its counts and the minimum crawl duration.
pub struct Plan {
    entry_count: usize,
    server_count: usize,
    /// Endpoints that are rejected without a request.
    skipped: BTreeMap<Outcome, usize>,
    /// Each host with its URL count, in descending order of count.
    hosts: Vec<(String, usize)>,
    per_host_rate: Option<f64>,
    partial_reason: Option<String>,
}

pub(crate) async fn compute_plan(settings: &Settings) -> Result<Plan, Error> {
    let network = Arc::new(Network::new(settings)?);
    let mut catalog = Catalog::new(&settings.selection);
    let mut pages = registry::stream_pages(&network, settings, PagePosition::Start)?;
    let mut partial_reason = None;
    while let Some(page) = pages.try_next().await? {
        for entry in page.entries {
            catalog.add_entry(entry, ());
        }
        if let PagePosition::Aborted(message) = &page.next {
            partial_reason = Some(message.clone());
        }
        if page.next.is_last() || catalog.is_full() {
            break;
        }
    }
    catalog.select_pending();
    catalog.require_servers()?;

    let (mut urls, mut hosts, mut skipped) = (HashSet::new(), BTreeMap::new(), BTreeMap::new());
    for remote in catalog.entries().flat_map(|catalog_entry| &catalog_entry.remotes) {
        match Target::from_remote(remote, &network, settings) {
            Ok(target) => {
                *hosts.entry(get_host_key(&target.url)).or_default() +=
                    usize::from(urls.insert(target.request_url().clone()))
            }
            Err(rejection) => *skipped.entry(rejection.outcome).or_default() += 1,
        }
    }
    let mut hosts: Vec<_> = hosts.into_iter().collect();
    hosts.sort_by_key(|(_, urls)| Reverse(*urls));
    let (entry_count, server_count) = (catalog.entries().len(), catalog.server_count());
    Ok(Plan { entry_count, server_count, skipped, hosts, per_host_rate: settings.per_host_rate, partial_reason })
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let urls: usize = self.hosts.iter().map(|(_, urls)| urls).sum();
        writeln!(
            f,
            "{} entries, {} servers; {urls} URLs to probe on {} hosts",
            self.entry_count,
            self.server_count,
            self.hosts.len()
        )?;
        if let Some(message) = &self.partial_reason {
            writeln!(f, "partial: {message}")?;
        }
        for (outcome, count) in &self.skipped {
            writeln!(f, "{count:>8}  {outcome}, skipped")?;
        }
        let Some((busiest_host, max_url_count)) = self.hosts.first() else { return Ok(()) };
        writeln!(f, "busiest hosts:")?;
        for (host, urls) in self.hosts.iter().take(MAX_LISTED_HOSTS) {
            writeln!(f, "{urls:>8}  {}", escape_invisible(host))?;
        }
        let Some(rate) = self.per_host_rate else { return writeln!(f, "minimum duration: none, with no rate limit") };
        let request_count = max_url_count * REQUESTS_PER_URL;
        let min_duration = SignedDuration::from_secs((request_count as f64 / rate).ceil() as i64);
        writeln!(
            f,
            "minimum duration: {min_duration:#}, for {request_count} requests to {} at {rate} per second",
            escape_invisible(busiest_host)
        )
    }
}
