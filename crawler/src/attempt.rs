//! Probes a registry remote and builds the result that is stored for it.

use std::sync::Arc;
use std::time::Duration;

use census_data::{Endpoint, Outcome, ProbeResult, Remote, Transport};
use jiff::Timestamp;
use tracing::Instrument;
use url::Url;

use crate::mcp::{self, ProbeOutput, ProtocolVariant};
use crate::net::{AttemptClient, Failure, Network, parse_http_url};
use crate::{Error, Settings, Source, UserUrl};

/// The retry's response timeout if the first attempt got no response: by then, a cold start has finished.
const RETRY_RESPONSE_TIMEOUT: Duration = Duration::from_secs(6);

/// An endpoint that passed the opt-out list and the address policy.
pub(crate) struct Target {
    /// Without the secrets of `secret_url`.
    pub url: Url,
    pub declared_transport: Transport,
    /// Present for a URL of `--targets` that has secrets.
    pub secret_url: Option<Arc<UserUrl>>,
}

impl Target {
    /// Fails with the outcome of an endpoint that is rejected without a request.
    pub(crate) fn from_remote(remote: &Remote, network: &Network, settings: &Settings) -> Result<Self, Failure> {
        if let Some(limit) = remote.exceeded_limit {
            return Err(Failure::new(Outcome::TooLarge, limit));
        }
        if remote.is_templated {
            return Err(Failure::new(Outcome::TemplatedUrl, "a slot in the URL has no usable default"));
        }
        let url = parse_http_url(&remote.url).map_err(|message| Failure::new(Outcome::RefusedAddress, message))?;
        let secret_url = match &settings.source {
            Source::Targets(targets) => targets.find_secret_url(&remote.url),
            Source::Registry(_) => None,
        };
        let target = Self {
            url,
            declared_transport: remote.declared_transport.unwrap_or(Transport::StreamableHttp),
            secret_url,
        };
        network.check_url(target.request_url(), settings.address_policy())?;
        Ok(target)
    }

    /// The URL with its secrets, which identifies the target. It must not be stored or shown.
    pub(crate) fn request_url(&self) -> &Url {
        self.secret_url.as_ref().map_or(&self.url, |secret_url| &secret_url.full_url)
    }

    pub(crate) fn create_client(&self, network: &Arc<Network>, settings: &Settings) -> Result<AttemptClient, Error> {
        let basic_auth = self.secret_url.as_ref().and_then(|secret_url| secret_url.basic_auth.clone());
        Ok(AttemptClient::new(network, &self.url, settings.address_policy())?.with_basic_auth(basic_auth))
    }
}

pub(crate) struct Job {
    pub target: Target,
    /// Present when this is the retry.
    pub first_attempt: Option<AttemptStats>,
}

#[derive(Clone, Copy)]
pub(crate) struct AttemptStats {
    started_at: Timestamp,
    elapsed: Duration,
    request_count: u32,
    had_no_response: bool,
}

pub(crate) struct Attempt {
    pub job: Job,
    pub output: ProbeOutput,
    /// Totals over the first attempt and the retry.
    stats: AttemptStats,
}

impl Attempt {
    pub(crate) async fn run(
        job: Job,
        client: &AttemptClient,
        first_variant: ProtocolVariant,
        timeout: Duration,
    ) -> Self {
        let previous = job.first_attempt.unwrap_or(AttemptStats {
            started_at: Timestamp::now(),
            elapsed: Duration::ZERO,
            request_count: 0,
            had_no_response: false,
        });
        let response_timeout = if previous.had_no_response { timeout.min(RETRY_RESPONSE_TIMEOUT) } else { timeout };
        // Only the origin is logged: the path and query of a URL can contain a secret.
        let span = tracing::info_span!("probe", origin = %job.target.url.origin().ascii_serialization());
        let mut output =
            mcp::probe_endpoint(client, job.target.request_url(), first_variant, timeout, response_timeout)
                .instrument(span)
                .await;
        if let Some(secret_url) = &job.target.secret_url {
            redact_output(&mut output, secret_url);
        }
        let had_no_response = !client.has_response() && client.elapsed() >= timeout;
        let (elapsed, request_count) =
            (previous.elapsed + client.elapsed(), previous.request_count + client.request_count());
        Self { job, output, stats: AttemptStats { elapsed, request_count, had_no_response, ..previous } }
    }

    pub(crate) fn failure(&self) -> Option<&Failure> {
        self.output.failure.as_ref()
    }

    pub(crate) fn should_retry(&self) -> bool {
        self.job.first_attempt.is_none() && self.failure().is_some_and(|failure| failure.transient)
    }

    pub(crate) fn into_retry(self) -> Job {
        Job { first_attempt: Some(self.stats), ..self.job }
    }

    pub(crate) fn into_result(self) -> ProbeResult {
        let url = self.job.target.url.as_str();
        let mut endpoint = match self.output.failure {
            None => Endpoint { status: Some(200), ..Endpoint::new(url, Outcome::Ok) },
            Some(failure) => create_failed_endpoint(url, failure),
        };
        endpoint.started_at = Some(self.stats.started_at);
        endpoint.millis = self.stats.elapsed.as_millis() as u64;
        endpoint.requests = self.stats.request_count;
        if let Some((variant, handshake_info)) = self.output.negotiated {
            endpoint.transport = Some(variant.transport());
            endpoint.protocol_version = Some(handshake_info.protocol_version);
            endpoint.server_info = handshake_info.server_info;
            endpoint.instructions = handshake_info.instructions;
        }
        ProbeResult { endpoint, tools: self.output.tools }
    }
}

/// Removes the secrets of `secret_url` from everything that the server sent.
fn redact_output(output: &mut ProbeOutput, secret_url: &UserUrl) {
    output.failure = output.failure.take().map(|failure| secret_url.redact_failure(failure));
    let mut values: Vec<_> = output.tools.iter_mut().collect();
    if let Some((_, handshake_info)) = &mut output.negotiated {
        values.extend(handshake_info.server_info.iter_mut().chain(&mut handshake_info.instructions));
        if let Some(redacted) = secret_url.redact_text(&handshake_info.protocol_version) {
            handshake_info.protocol_version = redacted;
        }
    }
    for value in values {
        secret_url.redact_json(value);
    }
}

pub(crate) fn create_failed_endpoint(url: &str, failure: Failure) -> Endpoint {
    let status = failure.status.map(|status| status.as_u16());
    Endpoint { status, detail: Some(failure.reason), ..Endpoint::new(url, failure.outcome) }
}
