//! Paginates the registry's server list.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use census_data::find_next_cursor;
use census_data::json::{Json, quote};
use census_data::{Digest, Outcome, RegistryEntry, split_url_secrets};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use super::{Page, PagePosition};
use crate::net::{AddressPolicy, AttemptClient, Failure, FailureKind, Network, Request};
use crate::{Error, UserUrl, limits};

/// The registry allows twice this rate.
const PAGE_INTERVAL: Duration = Duration::from_millis(200);
/// Most pages take a second, and a few take fifty.
const PAGE_TIMEOUT: Duration = Duration::from_secs(120);
const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
const MAX_RETRIES: u32 = 5;
/// Fewer retries, because a registry that has never responded probably has a mistyped URL.
const MAX_RETRIES_WITHOUT_RESPONSE: u32 = 2;
const MAX_PAGE_SIZE: usize = 100;
/// The query keys of the registry's API. In `--registry`, they would filter a snapshot that is not marked partial.
const API_QUERY_KEYS: [&str; 6] = ["cursor", "include_deleted", "limit", "search", "updated_since", "version"];

pub(crate) struct RegistryPager {
    network: Arc<Network>,
    base: UserUrl,
    /// With the secrets of `base`.
    list_url: Url,
    /// Reduced while pages exceed [`limits::MAX_BYTES`], so that a few large entries do not abort pagination.
    page_size: usize,
    position: PagePosition,
    /// Kept between pages so that its connection is reused.
    client: Option<AttemptClient>,
    next_request: Instant,
    cursors: HashSet<String>,
    items: HashSet<Digest>,
    duplicate_page_count: usize,
}

impl RegistryPager {
    pub(crate) fn new(
        network: Arc<Network>,
        base: &UserUrl,
        latest_only: bool,
        position: PagePosition,
    ) -> Result<Self, Error> {
        let mut list_url = base.full_url.clone();
        if let Some((key, _)) = list_url.query_pairs().find(|(key, _)| API_QUERY_KEYS.contains(&key.as_ref())) {
            return Err(Error::Setting(format!("--registry takes no `{key}` in its query; filter with --only")));
        }
        let path = base.full_url.path().trim_end_matches('/');
        list_url.set_path(&match path.rsplit('/').next() {
            Some("servers") => path.to_owned(),
            Some("v0" | "v0.1") => format!("{path}/servers"),
            _ => format!("{path}/v0.1/servers"),
        });
        if latest_only {
            list_url.query_pairs_mut().append_pair("version", "latest");
        }
        Ok(Self {
            network,
            base: base.clone(),
            list_url,
            page_size: MAX_PAGE_SIZE,
            position,
            client: None,
            next_request: Instant::now(),
            cursors: HashSet::new(),
            items: HashSet::new(),
            duplicate_page_count: 0,
        })
    }

    pub(crate) async fn next_page(&mut self) -> Result<Page, Error> {
        if let PagePosition::Cursor(cursor) = &self.position {
            self.cursors.insert(cursor.clone());
        }
        let mut page = self.fetch_with_retries().await?;
        self.page_size = MAX_PAGE_SIZE.min(self.page_size * 2);
        for entry in &mut page.entries {
            if self.base.redact_json(&mut entry.item) {
                *entry = RegistryEntry::from_item(entry.item.get()).expect("redaction keeps the name and the nesting");
            }
        }

        let previous_item_count = self.items.len();
        self.items.extend(page.entries.iter().map(|entry| Digest::compute(entry.item.get())));
        self.duplicate_page_count =
            if self.items.len() == previous_item_count { self.duplicate_page_count + 1 } else { 0 };
        if let PagePosition::Cursor(cursor) = &page.next
            && (self.cursors.contains(cursor) || self.duplicate_page_count >= limits::MAX_DUPLICATE_REGISTRY_PAGES)
        {
            page.next = PagePosition::Aborted("the registry's cursor loops".to_owned());
        }
        self.position = page.next.clone();
        Ok(page)
    }

    fn create_request(&self) -> Request {
        let mut url = self.list_url.clone();
        url.query_pairs_mut().append_pair("limit", &self.page_size.to_string());
        if let PagePosition::Cursor(cursor) = &self.position {
            url.query_pairs_mut().append_pair("cursor", cursor);
        }
        Request::get(url, HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]))
    }

    async fn fetch_with_retries(&mut self) -> Result<Page, Error> {
        let mut retry_count = 0;
        loop {
            sleep_until(self.next_request).await;
            self.next_request = Instant::now() + PAGE_INTERVAL;
            let (request, client) = (
                self.create_request(),
                AttemptClient::new(&self.network, &self.list_url, AddressPolicy::Unrestricted)?,
            );
            let client = self.client.insert(client.with_basic_auth(self.base.basic_auth.clone()));
            let failure = match client.run_with_timeout(PAGE_TIMEOUT, fetch_page(client, &request)).await {
                Ok(page) => return Ok(page),
                Err(failure) if failure.kind == FailureKind::LocalResources => {
                    return Err(Error::ResourcesExhausted(failure.reason));
                }
                Err(failure) if failure.outcome == Outcome::TooLarge && self.page_size > 1 => {
                    self.page_size = self.page_size.div_ceil(4);
                    tracing::info!(
                        page_size = self.page_size,
                        "retrying an oversized registry page with a smaller page size"
                    );
                    continue;
                }
                Err(failure) => self.base.redact_failure(failure),
            };
            // After one successful page, any failure without a status is treated as transient.
            let is_retryable = failure.transient || self.position != PagePosition::Start && failure.status.is_none();
            let has_responded = self.position != PagePosition::Start || failure.status.is_some();
            let max_retries = if has_responded { MAX_RETRIES } else { MAX_RETRIES_WITHOUT_RESPONSE };
            if !is_retryable
                || retry_count >= max_retries
                || self.network.get_limiter(&self.list_url).exceeds_max_wait()
            {
                let url = String::from(split_url_secrets(&request.url).0);
                return Err(Error::Registry {
                    url: self.base.redact_text(&url).unwrap_or(url),
                    message: failure.reason,
                });
            }
            let delay = INITIAL_BACKOFF * 2_u32.pow(retry_count);
            tracing::info!(outcome = %failure.outcome, ?delay, "retrying a registry page");
            sleep(delay).await;
            retry_count += 1;
        }
    }
}

async fn fetch_page(client: &AttemptClient, request: &Request) -> Result<Page, Failure> {
    let mut response = client.send(request).await?;
    if !response.status().is_success() {
        let failure = Failure::from_status(response.status());
        response.finish().await;
        return Err(failure);
    }
    let sent_cursor = request.url.query_pairs().find(|(key, _)| key == "cursor").map(|(_, cursor)| quote(&cursor));
    parse_page(&response.read_text(Vec::new(), |text| parse_page(text, None).is_ok()).await?, sent_cursor.as_deref())
        .map_err(|error| Failure::new(Outcome::ProtocolError, "not a list of servers").with_quote(error))
}

/// Items are not parsed here, so that excessive nesting in one item does not fail the page.
#[derive(Deserialize)]
struct ListResponse<'a> {
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    servers: Option<Vec<&'a RawValue>>,
    metadata: Option<&'a RawValue>,
}

fn parse_page(text: &str, sent_cursor: Option<&str>) -> serde_json::Result<Page> {
    let response: ListResponse = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let items = response.servers.unwrap_or_default();
    let entries: Vec<_> = items.iter().filter_map(|item| RegistryEntry::from_item(item.get()).ok()).collect();
    let metadata = response.metadata.and_then(|metadata| Json::parse(metadata.get()).ok());
    let next = match metadata.map_or(Ok(None), |metadata| find_next_cursor(metadata.members(), sent_cursor)) {
        Ok(cursor) => {
            let cursor = cursor.map(|cursor| cursor.to_js_string().into_owned());
            cursor.filter(|cursor| !cursor.is_empty()).map_or(PagePosition::End, PagePosition::Cursor)
        }
        Err(error) => PagePosition::Aborted(error.to_string()),
    };
    Ok(Page { unreadable_count: items.len() - entries.len(), entries, next })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_null_or_empty_cursor_ends_pagination() {
        for metadata in ["null", "{}", r#"{"nextCursor":null}"#, r#"{"nextCursor":""}"#] {
            assert_eq!(
                parse_page(&format!(r#"{{"servers":[],"metadata":{metadata}}}"#), None).unwrap().next,
                PagePosition::End
            );
        }
    }

    #[test]
    fn item_without_name_is_counted_and_other_items_are_kept() {
        let page =
            parse_page(r#"{"servers":[{},{"server":{"name":"a"}}],"metadata":{"nextCursor":"a:1"}}"#, None).unwrap();
        assert_eq!(
            (page.entries.len(), page.unreadable_count, page.next),
            (1, 1, PagePosition::Cursor("a:1".to_owned()))
        );
    }

    #[test]
    fn unrelated_json_is_not_an_empty_page() {
        assert!(parse_page(r#"{"status":"ok"}"#, None).is_err());
    }
}
