//! Per-host concurrency, rate and backoff limits, enforced so that they are also met as measured by the host.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use census_data::Outcome;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use super::Failure;

/// One second, plus a margin for logs that round timestamps.
const RATE_WINDOW: Duration = Duration::from_millis(1005);

/// A server counts a cancelled request as in flight until it sees the disconnect.
const DISCONNECT_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct HostLimits {
    pub max_concurrency: usize,
    /// `None` disables the rate limit.
    pub per_second: Option<f64>,
    /// The maximum cumulative `Retry-After` delay for one host.
    pub max_wait: Duration,
}

pub(crate) struct HostLimiter {
    concurrency_permit: Arc<Semaphore>,
    rate: Option<RateControl>,
    backoff: Mutex<Backoff>,
}

struct RateControl {
    /// Spreads requests evenly, with no burst.
    spacing: DefaultDirectRateLimiter,
    /// Spacing is insufficient: a request that connects slowly arrives together with later ones. It is only known to
    /// arrive before its response, so it keeps one of these permits until `RATE_WINDOW` after the response starts.
    window_permits: Arc<Semaphore>,
}

struct Backoff {
    until: Instant,
    /// `None` once the cumulative delay exceeds [`HostLimits::max_wait`].
    remaining_wait: Option<Duration>,
}

/// Permits for one request: a concurrency permit and, when `per_second` is set, a rate-window permit.
pub(crate) struct RequestPermit {
    pub concurrency_permit: DelayedPermit,
    /// Drop this when the response starts or the request is cancelled.
    pub rate_permit: Option<DelayedPermit>,
}

/// A permit that is released `release_delay` after it is dropped.
pub(crate) struct DelayedPermit {
    permit: Option<OwnedSemaphorePermit>,
    release_delay: Duration,
    runtime: Handle,
}

impl DelayedPermit {
    fn new(permit: OwnedSemaphorePermit, release_delay: Duration) -> Self {
        Self { permit: Some(permit), release_delay, runtime: Handle::current() }
    }

    /// Returns the inner permit, which has no release delay, for a request that was not cancelled.
    pub(crate) fn into_inner(mut self) -> OwnedSemaphorePermit {
        self.permit.take().expect("taken only here and on drop")
    }
}

impl Drop for DelayedPermit {
    fn drop(&mut self) {
        let (Some(permit), release_delay) = (self.permit.take(), self.release_delay) else { return };
        self.runtime.spawn(async move {
            sleep(release_delay).await;
            drop(permit);
        });
    }
}

impl HostLimiter {
    pub(crate) fn new(limits: HostLimits) -> Self {
        let rate = limits.per_second.and_then(|per_second| {
            Some(RateControl {
                spacing: RateLimiter::direct(Quota::with_period(Duration::from_secs_f64(1.0 / per_second))?),
                window_permits: create_semaphore(per_second as usize),
            })
        });
        let backoff = Mutex::new(Backoff { until: Instant::now(), remaining_wait: Some(limits.max_wait) });
        Self { concurrency_permit: create_semaphore(limits.max_concurrency), rate, backoff }
    }

    pub(crate) async fn acquire_permit(&self) -> Result<RequestPermit, Failure> {
        let concurrency_permit = acquire_owned_permit(&self.concurrency_permit).await;
        loop {
            self.wait_for_backoff().await?;
            let mut rate_permit = None;
            if let Some(rate) = &self.rate {
                rate_permit = Some(acquire_owned_permit(&rate.window_permits).await);
                rate.spacing.until_ready().await;
            }
            // Another request may have received `Retry-After` while this one waited.
            if self.get_backoff_state().0.is_none() {
                return Ok(RequestPermit {
                    concurrency_permit: DelayedPermit::new(concurrency_permit, DISCONNECT_DELAY),
                    rate_permit: rate_permit.map(|permit| DelayedPermit::new(permit, RATE_WINDOW)),
                });
            }
        }
    }

    /// Blocks requests to the host for `delay`.
    pub(crate) fn extend_backoff(&self, delay: Duration) {
        let mut backoff = self.backoff.lock().expect("the mutex is not poisoned");
        let now = Instant::now();
        let until = backoff.until.max(now + delay);
        let added = until - backoff.until.max(now);
        *backoff = Backoff {
            until,
            remaining_wait: backoff.remaining_wait.and_then(|remaining| remaining.checked_sub(added)),
        };
    }

    /// Returns the end of the current backoff, unless it has passed or exceeds `max_wait`.
    pub(crate) fn backoff_deadline(&self) -> Option<Instant> {
        let (until, is_within_max_wait) = self.get_backoff_state();
        until.filter(|_| is_within_max_wait)
    }

    /// Whether requests fail without being sent, because the current backoff exceeds `max_wait`.
    pub(crate) fn exceeds_max_wait(&self) -> bool {
        matches!(self.get_backoff_state(), (Some(_), false))
    }

    fn get_backoff_state(&self) -> (Option<Instant>, bool) {
        let backoff = self.backoff.lock().expect("the mutex is not poisoned");
        (Some(backoff.until).filter(|until| *until > Instant::now()), backoff.remaining_wait.is_some())
    }

    async fn wait_for_backoff(&self) -> Result<(), Failure> {
        if self.exceeds_max_wait() {
            return Err(Failure::new(Outcome::RateLimited, "its host asked for a longer pause than --max-wait"));
        }
        if let Some(until) = self.backoff_deadline() {
            sleep_until(until).await;
        }
        Ok(())
    }
}

fn create_semaphore(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits.clamp(1, Semaphore::MAX_PERMITS)))
}

pub(crate) async fn acquire_owned_permit(semaphore: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_owned().await.expect("our semaphores are never closed")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_limiter() -> HostLimiter {
        HostLimiter::new(HostLimits { max_concurrency: 2, per_second: None, max_wait: Duration::from_secs(60) })
    }

    #[tokio::test(start_paused = true)]
    async fn backoff_is_awaited_until_cumulative_delay_exceeds_max_wait() {
        let (limiter, start) = (create_limiter(), Instant::now());
        limiter.extend_backoff(Duration::from_secs(40));
        limiter.extend_backoff(Duration::from_secs(40));
        assert!(limiter.acquire_permit().await.is_ok());
        assert_eq!(start.elapsed().as_secs(), 40);

        limiter.extend_backoff(Duration::from_secs(40));
        assert_eq!(limiter.acquire_permit().await.err().map(|failure| failure.outcome), Some(Outcome::RateLimited));
    }

    #[tokio::test(start_paused = true)]
    async fn request_waits_when_concurrency_limit_is_reached() {
        let limiter = create_limiter();
        let (first, _second) = (limiter.acquire_permit().await, limiter.acquire_permit().await);
        assert!(tokio::time::timeout(RATE_WINDOW, limiter.acquire_permit()).await.is_err());
        drop(first);
        let cancelled_at = Instant::now();
        assert!(limiter.acquire_permit().await.is_ok());
        assert_eq!(cancelled_at.elapsed(), DISCONNECT_DELAY);
    }
}
