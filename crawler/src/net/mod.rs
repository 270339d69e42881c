//! All network access. Every request passes the opt-out list, the address policy and its host's rate limiter.

mod address_policy;
mod basic_auth;
mod body;
mod client;
mod connectivity;
mod failure;
mod limiter;
mod opt_out;
mod redirect;
mod timer;
mod tls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use reqwest::Client;
use tokio::sync::Semaphore;
use url::{Origin, Url};

pub(crate) use self::address_policy::AddressPolicy;
use self::address_policy::FilteringResolver;
pub(crate) use self::basic_auth::BasicAuth;
pub(crate) use self::body::{DRAIN_TIMEOUT, ReadEvent, Response};
pub(crate) use self::client::{AttemptClient, Request};
use self::connectivity::ConnectivityMonitor;
pub(crate) use self::failure::{Failure, FailureKind};
pub(crate) use self::limiter::HostLimiter;
use self::limiter::HostLimits;
use self::opt_out::OptOut;
pub(crate) use self::redirect::resolve_link;
use self::redirect::strip_credentials;
use crate::{Error, Settings, limits};

/// State shared by all requests of one crawl.
pub(crate) struct Network {
    user_agent: String,
    tls: rustls::ClientConfig,
    opt_out: OptOut,
    limits: HostLimits,
    limiters: Mutex<HashMap<String, Arc<HostLimiter>>>,
    pools: Mutex<HashMap<(Origin, AddressPolicy), Weak<Client>>>,
    large_attempts: Arc<Semaphore>,
    pub connectivity: ConnectivityMonitor,
}

impl Network {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            user_agent: build_user_agent(settings.contact.as_deref())?,
            tls: tls::build_config(settings.ca_file.as_deref())?,
            opt_out: settings.opt_out.as_deref().map(OptOut::read).transpose()?.unwrap_or_default(),
            limits: HostLimits {
                max_concurrency: settings.per_host_concurrency.get(),
                per_second: settings.per_host_rate,
                max_wait: settings.max_wait,
            },
            limiters: Mutex::default(),
            pools: Mutex::default(),
            large_attempts: Arc::new(Semaphore::new(limits::MAX_LARGE_ATTEMPTS)),
            connectivity: ConnectivityMonitor::default(),
        })
    }

    /// Checks `url` against the opt-out list and, for an IP literal, `address_policy`. The resolver checks DNS names.
    pub(crate) fn check_url(&self, url: &Url, address_policy: AddressPolicy) -> Result<(), Failure> {
        if address_policy != AddressPolicy::Unrestricted && self.opt_out.covers(url) {
            return Err(Failure::new(census_data::Outcome::OptedOut, "on the opt-out list"));
        }
        Ok(address_policy.check_ip_literal(url)?)
    }

    pub(crate) fn get_limiter(&self, url: &Url) -> Arc<HostLimiter> {
        let mut limiters = self.limiters.lock().expect("the mutex is not poisoned");
        limiters.entry(get_host_key(url)).or_insert_with(|| Arc::new(HostLimiter::new(self.limits))).clone()
    }

    /// Returns the connection pool of one origin, which closes when its last client is dropped.
    ///
    /// A single pool for the crawl would keep an idle socket for each of thousands of finished servers.
    fn get_pool(&self, url: &Url, address_policy: AddressPolicy) -> Result<Arc<Client>, Error> {
        let mut pools = self.pools.lock().expect("the mutex is not poisoned");
        pools.retain(|_, pool| pool.strong_count() > 0);
        let key = (url.origin(), address_policy);
        if let Some(pool) = pools.get(&key).and_then(Weak::upgrade) {
            return Ok(pool);
        }
        let pool = Client::builder()
            .user_agent(&self.user_agent)
            .tls_backend_preconfigured(self.tls.clone())
            .dns_resolver(FilteringResolver(address_policy))
            // A proxy, or a redirect or retry inside reqwest, would bypass the address policy and the rate limiter.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .build()
            .map(Arc::new)
            .map_err(Error::Client)?;
        pools.insert(key, Arc::downgrade(&pool));
        Ok(pool)
    }
}

/// Returns the key of per-host limits: the registrable domain or IP literal of `url`, without the port.
pub(crate) fn get_host_key(url: &Url) -> String {
    census_data::get_registrable_domain(url).unwrap_or_default()
}

/// Parses an HTTP or HTTPS URL, and removes its user, password and fragment.
///
/// # Errors
///
/// Fails if `text` is not a URL or has another scheme. The message does not quote `text`.
pub fn parse_http_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(strip_credentials(url)),
        Ok(_) => Err("not an http or https URL".to_owned()),
        Err(error) => Err(format!("not a URL: {error}")),
    }
}

fn build_user_agent(contact: Option<&str>) -> Result<String, Error> {
    let purpose = "research crawler; lists MCP tools and never calls them";
    let version = env!("CARGO_PKG_VERSION");
    match contact {
        None => Ok(format!("mcp-census/{version} ({purpose})")),
        Some(contact) if contact.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) => {
            Ok(format!("mcp-census/{version} ({purpose}; contact: {contact})"))
        }
        Some(_) => {
            Err(Error::Setting("--contact is sent in the User-Agent header, so it must be printable ASCII".to_owned()))
        }
    }
}
