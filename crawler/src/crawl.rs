//! The main loop: reads registry pages, starts attempts and journals their results.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use census_data::Remote;
use census_data::snapshot::Manifest;
use futures::StreamExt;
use tokio::task::JoinSet;
use url::Url;

use crate::attempt::{Attempt, Target};
use crate::net::{AttemptClient, Network};
use crate::progress::Progress;
use crate::registry::{self, Page, PagePosition};
use crate::scheduler::{POLL_INTERVAL, Scheduler};
use crate::state::CrawlState;
use crate::unconfirmed_failures::UnconfirmedFailures;
use crate::{Error, Settings};

/// File descriptors for an event stream, a POST, a redirect target and a DNS lookup.
const DESCRIPTORS_PER_ATTEMPT: u64 = 4;
const RESERVED_DESCRIPTORS: u64 = 32;

pub(crate) async fn run_crawl(directory: &Path, settings: &Settings) -> Result<Manifest, Error> {
    // Without a handler, exceeding RLIMIT_FSIZE kills the process with no error message.
    #[cfg(unix)]
    let _signal_handler = tokio::signal::unix::signal(libc::SIGXFSZ.into()).map_err(Error::Runtime)?;
    let progress = Progress::new();
    let concurrency = reserve_file_descriptors(settings.concurrency.get(), &progress);
    let network = Arc::new(Network::new(settings)?);
    let (state, known_remotes) = CrawlState::open(directory, settings)?;
    let mut crawl = Crawl {
        settings,
        concurrency,
        scheduler: Scheduler::new(network.clone(), settings.per_host_concurrency.get()),
        network,
        state,
        discovered_urls: HashSet::new(),
        running: JoinSet::new(),
        unconfirmed_failures: UnconfirmedFailures::default(),
        registry_error: None,
        progress,
    };
    if *crawl.state.position() != PagePosition::Start {
        crawl.progress.print_line(&format!("resuming: {} URLs are already done", crawl.state.result_count()));
        // The interrupted run may have exhausted a host's rate limit for the current second.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    if let Some(url) =
        crawl.state.known_peer_url.take().filter(|url| crawl.network.check_url(url, settings.address_policy()).is_ok())
    {
        crawl.network.connectivity.restore_peer(&url, settings.address_policy()).await;
    }
    crawl.enqueue(known_remotes);
    let finalized = crawl.run_event_loop().await.and_then(|()| crawl.state.finalize(&crawl.network));
    finalized.inspect_err(|_| crawl.state.discard_if_not_resumable())
}

/// Raises RLIMIT_NOFILE for `requested_concurrency` attempts. Returns the concurrency that the limit allows.
fn reserve_file_descriptors(requested_concurrency: usize, progress: &Progress) -> usize {
    let required_descriptors =
        (requested_concurrency as u64).saturating_mul(DESCRIPTORS_PER_ATTEMPT).saturating_add(RESERVED_DESCRIPTORS);
    match rlimit::increase_nofile_limit(required_descriptors) {
        Ok(limit) if limit < required_descriptors => {
            let concurrency = (limit.saturating_sub(RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_ATTEMPT).max(1) as usize;
            progress.print_line(&format!("concurrency lowered to {concurrency}: only {limit} files may be open"));
            concurrency
        }
        _ => requested_concurrency,
    }
}

struct Crawl<'s> {
    settings: &'s Settings,
    concurrency: usize,
    network: Arc<Network>,
    state: CrawlState<'s>,
    scheduler: Scheduler,
    /// Deduplicates URLs that several entries share.
    discovered_urls: HashSet<Url>,
    running: JoinSet<(Attempt, AttemptClient)>,
    unconfirmed_failures: UnconfirmedFailures,
    /// Reported after the queued endpoints are probed, so that a resume has less work left.
    registry_error: Option<Error>,
    progress: Progress,
}

impl Crawl<'_> {
    async fn run_event_loop(&mut self) -> Result<(), Error> {
        let mut pages = registry::stream_pages(&self.network, self.settings, self.state.position().clone())?;
        let mut tick = tokio::time::interval(POLL_INTERVAL);
        tick.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            self.start_attempts()?;
            let is_paginating = !self.state.position().is_last() && self.registry_error.is_none();
            let is_done = !is_paginating && self.running.is_empty() && self.scheduler.is_empty();
            for attempt in self.unconfirmed_failures.drain_confirmed(&self.network, is_done).await? {
                self.state.add_result(attempt)?;
            }
            if is_done {
                return self.registry_error.take().map_or(Ok(()), Err);
            }
            tokio::select! {
                Some(page) = pages.next(), if is_paginating => self.handle_page(page)?,
                Some(joined) = self.running.join_next() => {
                    let (attempt, client) =
                        joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    self.handle_attempt(attempt)?;
                    // Before `client` is dropped, the next attempt on its origin can reuse its connection pool.
                    self.start_attempts()?;
                    drop(client);
                }
                _ = tick.tick() => {
                    self.progress.update(self.state.result_count(), self.discovered_urls.len(), is_paginating);
                }
            }
        }
    }

    fn handle_page(&mut self, page: Result<Page, Error>) -> Result<(), Error> {
        let page = match page {
            Err(error @ Error::Registry { .. }) if *self.state.position() != PagePosition::Start => {
                if !self.settings.allow_partial {
                    self.progress.print_line(&format!("{error}; finishing the URLs found so far"));
                    self.registry_error = Some(Error::IncompletePagination(Box::new(error)));
                    return Ok(());
                }
                Page { entries: Vec::new(), unreadable_count: 0, next: PagePosition::Aborted(error.to_string()) }
            }
            page => page?,
        };
        let remotes = self.state.add_page(page)?;
        self.enqueue(remotes);
        Ok(())
    }

    fn enqueue(&mut self, remotes: Vec<Remote>) {
        for remote in remotes {
            if let Ok(target) = Target::from_remote(&remote, &self.network, self.settings)
                && self.discovered_urls.insert(target.request_url().clone())
                && !self.state.has_result(&target)
            {
                self.scheduler.add_target(target);
            }
        }
    }

    fn start_attempts(&mut self) -> Result<(), Error> {
        while self.running.len() < self.concurrency
            && let Some((job, variant)) = self.scheduler.next_job()
        {
            let client = job.target.create_client(&self.network, self.settings)?;
            let timeout = self.settings.timeout;
            self.running.spawn(async move { (Attempt::run(job, &client, variant, timeout).await, client) });
        }
        Ok(())
    }

    fn handle_attempt(&mut self, attempt: Attempt) -> Result<(), Error> {
        let Some(attempt) = self.scheduler.complete_attempt(attempt)? else { return Ok(()) };
        if UnconfirmedFailures::applies_to(&attempt) {
            self.unconfirmed_failures.push(attempt);
        } else {
            self.state.add_result(attempt)?;
        }
        Ok(())
    }
}
