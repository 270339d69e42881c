//! Selects the next endpoint. A job starts only when its host has capacity, so no queued job uses global concurrency.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use census_data::Transport;
use tokio::time::Instant;

use crate::Error;
use crate::attempt::{Attempt, Job, Target};
use crate::mcp::ProtocolVariant;
use crate::net::{FailureKind, HostLimiter, Network, get_host_key};

/// The polling interval for due retries, expired backoffs and the progress bar.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Scheduler {
    network: Arc<Network>,
    per_host_concurrency: usize,
    hosts: Vec<Host>,
    host_indices: HashMap<String, usize>,
    /// The hosts that have both a queued job and spare concurrency, in ascending order of priority.
    ready: BTreeSet<HostPriority>,
    backoff_deadlines: BTreeSet<(Instant, usize)>,
    retries: VecDeque<(Instant, Job)>,
    queued_count: usize,
}

/// Orders hosts by pending retry, then by queue length (which bounds the crawl's duration), then by discovery order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HostPriority {
    has_retry: bool,
    queued_count: usize,
    host: Reverse<usize>,
}

struct Host {
    limiter: Arc<HostLimiter>,
    queue: VecDeque<Job>,
    running_count: usize,
    /// How often each protocol variant was negotiated, by the transport that the entry declared.
    negotiated: BTreeMap<Transport, [u32; ProtocolVariant::ALL.len()]>,
}

impl Host {
    /// Returns the most frequent variant rather than the latest, so that one outlier does not change the prediction.
    fn predict_variant(&self, declared: Transport) -> ProtocolVariant {
        match self.negotiated.get(&declared) {
            Some(counts) => ProtocolVariant::ALL.into_iter().min_by_key(|variant| Reverse(counts[*variant as usize])),
            None => ProtocolVariant::ALL.into_iter().find(|variant| variant.transport() == declared),
        }
        .expect("every transport has a protocol variant")
    }
}

impl Scheduler {
    pub(crate) fn new(network: Arc<Network>, per_host_concurrency: usize) -> Self {
        Self {
            network,
            per_host_concurrency,
            hosts: Vec::new(),
            host_indices: HashMap::new(),
            ready: BTreeSet::new(),
            backoff_deadlines: BTreeSet::new(),
            retries: VecDeque::new(),
            queued_count: 0,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.queued_count == 0
    }

    pub(crate) fn add_target(&mut self, target: Target) {
        self.queued_count += 1;
        let host = self.get_or_insert_host(&target);
        self.update_host(host, |host| host.queue.push_back(Job { target, first_attempt: None }));
    }

    /// Completes a job from [`Self::next_job`]. Returns its attempt, or `None` if a retry was queued.
    pub(crate) fn complete_attempt(&mut self, attempt: Attempt) -> Result<Option<Attempt>, Error> {
        if let Some(failure) = attempt.failure().filter(|failure| failure.kind == FailureKind::LocalResources) {
            return Err(Error::ResourcesExhausted(failure.reason.clone()));
        }
        let target = &attempt.job.target;
        self.release_host(target, attempt.output.negotiated.as_ref().map(|(variant, _)| *variant));
        if attempt.should_retry() && !self.network.get_limiter(&target.url).exceeds_max_wait() {
            tracing::info!(
            origin = %target.url.origin().ascii_serialization(),
            outcome = attempt.failure().map(|failure| tracing::field::display(failure.outcome)),
            delay = ?RETRY_DELAY,
            "retrying after a transient failure"
            );
            self.queue_retry(attempt.into_retry());
            return Ok(None);
        }
        Ok(Some(attempt))
    }

    fn queue_retry(&mut self, job: Job) {
        self.queued_count += 1;
        self.retries.push_back((Instant::now() + RETRY_DELAY, job));
    }

    /// Releases the job's share of its host's concurrency, and records the negotiated variant.
    fn release_host(&mut self, target: &Target, negotiated: Option<ProtocolVariant>) {
        let host = self.get_or_insert_host(target);
        self.update_host(host, |host| {
            host.running_count -= 1;
            if let Some(variant) = negotiated {
                host.negotiated.entry(target.declared_transport).or_default()[variant as usize] += 1;
            }
        });
    }

    /// Returns a job that can start now, and the protocol variant to try first.
    pub(crate) fn next_job(&mut self) -> Option<(Job, ProtocolVariant)> {
        self.requeue_due_jobs();
        loop {
            let Reverse(index) = self.ready.pop_last()?.host;
            if let Some(until) = self.hosts[index].limiter.backoff_deadline() {
                self.backoff_deadlines.insert((until, index));
                continue;
            }
            self.queued_count -= 1;
            return Some(self.update_host(index, |host| {
                host.running_count += 1;
                let job = host.queue.pop_front().expect("a ready host has a job");
                let variant = host.predict_variant(job.target.declared_transport);
                (job, variant)
            }));
        }
    }

    fn requeue_due_jobs(&mut self) {
        let now = Instant::now();
        while let Some((_, job)) = self.retries.pop_front_if(|(due_at, _)| *due_at <= now) {
            let host = self.get_or_insert_host(&job.target);
            self.update_host(host, |host| host.queue.push_front(job));
        }
        while let Some(&(until, host)) = self.backoff_deadlines.first()
            && until <= now
        {
            self.backoff_deadlines.pop_first();
            self.ready.extend(self.compute_priority(host));
        }
    }

    fn get_or_insert_host(&mut self, target: &Target) -> usize {
        *self.host_indices.entry(get_host_key(&target.url)).or_insert_with(|| {
            let limiter = self.network.get_limiter(&target.url);
            self.hosts.push(Host { limiter, queue: VecDeque::new(), running_count: 0, negotiated: BTreeMap::new() });
            self.hosts.len() - 1
        })
    }

    /// Every mutation of a host goes through here, so that `ready` stays consistent.
    fn update_host<T>(&mut self, host: usize, mutate: impl FnOnce(&mut Host) -> T) -> T {
        if let Some(old_priority) = self.compute_priority(host) {
            self.ready.remove(&old_priority);
        }
        let output = mutate(&mut self.hosts[host]);
        self.ready.extend(self.compute_priority(host));
        output
    }

    fn compute_priority(&self, index: usize) -> Option<HostPriority> {
        let host = &self.hosts[index];
        let front = host.queue.front().filter(|_| host.running_count < self.per_host_concurrency)?;
        Some(HostPriority {
            has_retry: front.first_attempt.is_some(),
            queued_count: host.queue.len(),
            host: Reverse(index),
        })
    }
}
