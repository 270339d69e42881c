//! Requests to URLs that the user specifies, without a registry, journal or snapshot.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use census_data::limits::{Limit, MAX_URL_BYTES};
use census_data::{Outcome, ProbeResult, Transport};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::header::HeaderMap;
use url::Url;

use crate::attempt::{Attempt, Target, create_failed_endpoint};
use crate::net::{AddressPolicy, AttemptClient, Failure, Network, Request};
use crate::scheduler::{POLL_INTERVAL, Scheduler};
use crate::{Error, Settings};

/// Lower than a crawl's `max_wait`, because these requests block an interactive command.
const INTERACTIVE_MAX_WAIT: Duration = Duration::from_secs(30);
const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// Below every default RLIMIT_NOFILE.
const CONCURRENCY: usize = 32;

pub(crate) async fn list_tools(urls: &[Url], allow_private: bool) -> Result<Vec<ProbeResult>, Error> {
    let settings = Settings { allow_private, max_wait: INTERACTIVE_MAX_WAIT, ..Settings::default() };
    let network = Arc::new(Network::new(&settings)?);
    let mut scheduler = Scheduler::new(network.clone(), settings.per_host_concurrency.get());
    let mut results: HashMap<Url, Option<ProbeResult>> = HashMap::new();
    for url in urls {
        let validation = match url.as_str().len() > MAX_URL_BYTES {
            true => Err(Failure::new(Outcome::TooLarge, Limit::UrlBytes)),
            false => network.check_url(url, settings.address_policy()),
        };
        results.entry(url.clone()).or_insert_with(|| match validation {
            Ok(()) => {
                scheduler.add_target(Target {
                    url: url.clone(),
                    declared_transport: Transport::StreamableHttp,
                    secret_url: None,
                });
                None
            }
            Err(failure) => {
                Some(ProbeResult { endpoint: create_failed_endpoint(url.as_str(), failure), tools: Vec::new() })
            }
        });
    }
    let mut running = FuturesUnordered::new();
    while !(running.is_empty() && scheduler.is_empty()) {
        while running.len() < CONCURRENCY
            && let Some((job, variant)) = scheduler.next_job()
        {
            let client = job.target.create_client(&network, &settings)?;
            running.push(async move { Attempt::run(job, &client, variant, settings.timeout).await });
        }
        tokio::select! {
            Some(attempt) = running.next() => if let Some(final_attempt) = scheduler.complete_attempt(attempt)? {
                results.insert(final_attempt.job.target.url.clone(), Some(final_attempt.into_result()));
            },
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
    }
    Ok(urls.iter().map(|url| results[url].clone().expect("the scheduler completed every job")).collect())
}

pub(crate) async fn fetch_document(url: &Url, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let network = Arc::new(Network::new(&Settings { max_wait: INTERACTIVE_MAX_WAIT, ..Settings::default() })?);
    let client = AttemptClient::new(&network, url, AddressPolicy::Unrestricted)?;
    let read_body = async {
        let mut response = client.send(&Request::get(url.clone(), HeaderMap::new())).await?;
        if !response.status().is_success() {
            return Err(Failure::from_status(response.status()));
        }
        let mut body = Vec::new();
        response.read_into(&mut body, max_bytes).await?;
        body.truncate(max_bytes);
        Ok(body)
    };
    client.run_with_timeout(FETCH_TIMEOUT, read_body).await.map_err(|failure| Error::Fetch {
        origin: url.origin().ascii_serialization(),
        // `reason` can quote a redirect target, whose path or query can contain a secret.
        message: failure.status.map_or(failure, Failure::from_status).strip_quotes().reason,
    })
}
