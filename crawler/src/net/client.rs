//! The HTTP client of one attempt, with its request count, timer and byte limit.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use census_data::Outcome;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, LOCATION, RETRY_AFTER, SET_COOKIE};
use reqwest::{Client, Method, StatusCode};
use tokio::sync::OwnedSemaphorePermit;
use url::Url;

use super::limiter::{HostLimiter, RequestPermit, acquire_owned_permit};
use super::timer::PausableTimer;
use super::{AddressPolicy, BasicAuth, Failure, Network, Response, redirect};
use crate::{Error, limits};

/// Prevents overflow in arithmetic on a very large `Retry-After`.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(24 * 365);

pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
}

impl Request {
    pub(crate) fn get(url: Url, headers: HeaderMap) -> Self {
        Self { method: Method::GET, url, headers, body: None }
    }
}

pub(crate) struct AttemptClient {
    network: Arc<Network>,
    address_policy: AddressPolicy,
    pool: Arc<Client>,
    limiter: Arc<HostLimiter>,
    timer: PausableTimer,
    /// Load balancers tie a session to an instance with a cookie. None outlives the attempt.
    cookies: Jar,
    basic_auth: Option<BasicAuth>,
    request_count: AtomicU32,
    has_response: AtomicBool,
    byte_count: AtomicUsize,
    large_permit: OnceLock<OwnedSemaphorePermit>,
}

impl AttemptClient {
    /// Creates a client for the host of `url`, and starts its timer.
    pub(crate) fn new(network: &Arc<Network>, url: &Url, address_policy: AddressPolicy) -> Result<Self, Error> {
        Ok(Self {
            network: network.clone(),
            address_policy,
            pool: network.get_pool(url, address_policy)?,
            limiter: network.get_limiter(url),
            timer: PausableTimer::start(),
            cookies: Jar::default(),
            basic_auth: None,
            request_count: AtomicU32::new(0),
            has_response: AtomicBool::new(false),
            byte_count: AtomicUsize::new(0),
            large_permit: OnceLock::new(),
        })
    }

    pub(crate) fn with_basic_auth(self, basic_auth: Option<BasicAuth>) -> Self {
        Self { basic_auth, ..self }
    }

    pub(crate) fn request_count(&self) -> u32 {
        self.request_count.load(Relaxed)
    }

    /// Elapsed time, excluding waits for the crawler's own limits.
    pub(crate) fn elapsed(&self) -> Duration {
        self.timer.elapsed()
    }

    pub(crate) async fn run_with_timeout<T>(
        &self,
        timeout: Duration,
        future: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.timer.run_with_timeout(timeout, future).await.unwrap_or_else(|| Err(Failure::timeout()))
    }

    pub(crate) fn has_response(&self) -> bool {
        self.has_response.load(Relaxed)
    }

    /// Completes only if no response starts within `timeout`.
    pub(crate) async fn wait_for_response_timeout(&self, timeout: Duration) -> Failure {
        self.timer.run_with_timeout(timeout, std::future::pending::<()>()).await;
        if self.has_response() { std::future::pending().await } else { Failure::timeout() }
    }

    /// Sends `request`, and repeats it for each redirect within the same host.
    pub(crate) async fn send(&self, request: &Request) -> Result<Response<'_>, Failure> {
        let mut url = redirect::strip_credentials(request.url.clone());
        self.network.check_url(&url, self.address_policy)?;
        let mut redirect_count = 0;
        loop {
            let response = self.send_once(request, url.clone()).await?;
            let status = response.status();
            let location = response.header(LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
            let Some(target) = location.and_then(|location| redirect::resolve_link(&url, &location)) else {
                return Ok(response);
            };
            response.finish().await;
            self.network
                .check_url(&target, self.address_policy)
                .and_then(|()| redirect::require_same_host(&url, &target))
                .map_err(|failure| Failure { status: Some(status), ..failure })?;
            redirect_count += 1;
            if redirect_count > limits::MAX_REDIRECTS {
                return Err(Failure::from_status(status).with_context("too many redirects"));
            }
            url = target;
        }
    }

    async fn send_once(&self, request: &Request, url: Url) -> Result<Response<'_>, Failure> {
        let RequestPermit { concurrency_permit, rate_permit } =
            self.timer.run_paused(self.limiter.acquire_permit()).await?;
        let mut builder = self.pool.request(request.method.clone(), url.clone()).headers(request.headers.clone());
        if let Some(cookies) = self.cookies.cookies(&url) {
            builder = builder.header(COOKIE, cookies);
        }
        if let Some(authorization) = self.basic_auth.as_ref().and_then(|auth| auth.to_header(&url)) {
            builder = builder.header(AUTHORIZATION, authorization);
        }
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        self.request_count.fetch_add(1, Relaxed);
        let raw_response = builder.send().await;
        let concurrency_permit = concurrency_permit.into_inner();
        let raw_response = raw_response.map_err(Failure::from).inspect_err(|failure| {
            if failure.outcome == Outcome::RefusedAddress {
                self.request_count.fetch_sub(1, Relaxed);
            }
        })?;
        drop(rate_permit);
        self.has_response.store(true, Relaxed);

        self.network.connectivity.record_response(&raw_response, self.address_policy);
        let cookies = raw_response.headers().get_all(SET_COOKIE);
        self.count_bytes(cookies.iter().map(|cookie| cookie.len()).sum())?;
        self.cookies.set_cookies(&mut cookies.iter(), &url);
        let response = Response::new(self, raw_response, concurrency_permit);
        if (response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error())
            && let Some(delay) =
                response.header(RETRY_AFTER).and_then(|value| parse_retry_after(&value, SystemTime::now()))
        {
            self.limiter.extend_backoff(delay);
            tracing::info!(
            origin = %url.origin().ascii_serialization(),
            status = response.status().as_u16(),
            delay = ?delay,
            exceeds_max_wait = self.limiter.exceeds_max_wait(),
            "backing off after Retry-After"
            );
        }
        Ok(response)
    }

    /// Whether the host's `Retry-After` delay is still in effect.
    pub(crate) fn is_backing_off(&self) -> bool {
        self.limiter.backoff_deadline().is_some() || self.limiter.exceeds_max_wait()
    }

    /// Acquires a large-attempt permit once the attempt exceeds `LARGE_ATTEMPT_BYTES`. Safe to cancel.
    pub(super) async fn reserve_memory(&self) {
        if self.byte_count.load(Relaxed) > limits::LARGE_ATTEMPT_BYTES
            && self.address_policy != AddressPolicy::Unrestricted
            && self.large_permit.get().is_none()
        {
            let permit = self.timer.run_paused(acquire_owned_permit(&self.network.large_attempts)).await;
            self.large_permit.get_or_init(|| permit);
        }
    }

    pub(super) fn count_bytes(&self, added_bytes: usize) -> Result<(), Failure> {
        if self.byte_count.fetch_add(added_bytes, Relaxed) + added_bytes > limits::MAX_BYTES {
            return Err(Failure::new(Outcome::TooLarge, format_args!("more than {} MiB", limits::MAX_BYTES >> 20)));
        }
        Ok(())
    }
}

fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    let delay = match value.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(MAX_RETRY_AFTER),
        _ => httpdate::parse_http_date(value).ok()?.duration_since(now).ok()?,
    };
    Some(delay.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let parse_delay = |value| parse_retry_after(value, SystemTime::UNIX_EPOCH);
        assert_eq!(parse_delay("1.5"), Some(Duration::from_millis(1500)));
        assert_eq!(parse_delay("Thu, 01 Jan 1970 00:01:00 GMT"), Some(Duration::from_secs(60)));
        assert_eq!(parse_delay("99999999999999999999999"), Some(MAX_RETRY_AFTER));
        assert_eq!([parse_delay("-1"), parse_delay("NaN"), parse_delay("soon")], [None; 3]);
    }
}
