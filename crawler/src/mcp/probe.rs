//! One attempt on one endpoint: negotiates the protocol variant and lists the tools.

use std::collections::VecDeque;
use std::time::Duration;

use census_data::{Outcome, Transport};
use serde_json::value::RawValue;
use url::Url;

use super::handshake::{self, HandshakeInfo};
use super::http_sse::HttpSse;
use super::listing::ToolListing;
use super::message::{LEGACY_VERSIONS, ProtocolGeneration, ProtocolVersion};
use super::reply::{ErrorCode, RequestError};
use super::streamable::Streamable;
use crate::net::{AttemptClient, Failure, FailureKind};

/// The maximum timeout of an optional step, such as a handshake while other variants are untried.
const MAX_STEP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProtocolVariant {
    /// 2026-07-28: no handshake and no session.
    Modern,
    /// Streamable HTTP with an `initialize` handshake.
    Legacy,
    HttpSse,
}

impl ProtocolVariant {
    pub(crate) const ALL: [Self; 3] = [Self::Modern, Self::Legacy, Self::HttpSse];

    pub(crate) fn transport(self) -> Transport {
        if self == Self::HttpSse { Transport::Sse } else { Transport::StreamableHttp }
    }
}

pub(crate) struct ProbeOutput {
    /// Set once a handshake has succeeded, even if the listing then failed.
    pub negotiated: Option<(ProtocolVariant, HandshakeInfo)>,
    /// The complete list, or a prefix of it if the outcome is `Incomplete`.
    pub tools: Vec<Box<RawValue>>,
    pub failure: Option<Failure>,
}

/// Times out after `timeout`, or after `response_timeout` if the server has sent no response.
pub(crate) async fn probe_endpoint(
    client: &AttemptClient,
    url: &Url,
    first_variant: ProtocolVariant,
    timeout: Duration,
    response_timeout: Duration,
) -> ProbeOutput {
    let mut probe = EndpointProbe {
        client,
        url,
        timeout,
        step_timeout: MAX_STEP_TIMEOUT.min(response_timeout / 3),
        offered_version: &LEGACY_VERSIONS[0],
        http: Streamable::new(client, url.clone()),
        negotiated: None,
        listing: ToolListing::default(),
    };
    let result = tokio::select! {
        result = client.run_with_timeout(timeout, probe.negotiate(first_variant)) => result,
        failure = client.wait_for_response_timeout(response_timeout) => Err(failure),
    };
    let EndpointProbe { http, negotiated, listing, .. } = probe;
    http.close().await;

    let failure = result.err().map(|failure| match failure.outcome {
        Outcome::TooLarge | Outcome::Incomplete => failure,
        _ if listing.has_pages() => Failure { outcome: Outcome::Incomplete, ..failure }.with_context("on a later page"),
        Outcome::NotMcp if negotiated.is_some() => Failure { outcome: Outcome::ProtocolError, ..failure },
        _ => failure,
    });
    let keeps_tools = failure.as_ref().is_none_or(|failure| failure.outcome == Outcome::Incomplete);
    ProbeOutput { negotiated, tools: if keeps_tools { listing.tools } else { Vec::new() }, failure }
}

struct EndpointProbe<'c> {
    client: &'c AttemptClient,
    url: &'c Url,
    timeout: Duration,
    step_timeout: Duration,
    offered_version: &'static ProtocolVersion,
    http: Streamable<'c>,
    negotiated: Option<(ProtocolVariant, HandshakeInfo)>,
    listing: ToolListing,
}

impl EndpointProbe<'_> {
    async fn negotiate(&mut self, first_variant: ProtocolVariant) -> Result<(), Failure> {
        let others = ProtocolVariant::ALL.into_iter().filter(|variant| *variant != first_variant);
        let mut untried: VecDeque<_> =
            [first_variant].into_iter().chain(others).map(|next| (next, self.step_timeout)).collect();
        let mut request_errors: Vec<(ProtocolVariant, RequestError)> = Vec::new();
        let mut is_fallback = false;
        while let Some((variant, step_timeout)) = untried.pop_front() {
            let is_sse_unlikely = !request_errors.is_empty()
                && !request_errors.iter().any(|(_, request_error)| suggests_sse(request_error));
            if variant == ProtocolVariant::HttpSse && first_variant != variant && is_sse_unlikely {
                continue;
            }
            if is_fallback {
                tracing::info!(?variant, "falling back to another protocol variant");
            }
            is_fallback = true;
            let Err(request_error) =
                self.list_with_variant(variant, if untried.is_empty() { self.timeout } else { step_timeout }).await
            else {
                return Ok(());
            };
            tracing::debug!(
                ?variant,
                outcome = %request_error.failure.outcome,
                status = request_error.status(),
                "protocol variant failed"
            );
            if self.negotiated.is_none()
                && request_error.failure.outcome == Outcome::Timeout
                && step_timeout < self.timeout
            {
                // A timeout means a wrong variant or a cold start. If the others fail, retry this one with `timeout`.
                untried.push_back((variant, self.timeout));
            } else if self.negotiated.is_some() || self.is_final(variant, &request_error) {
                return Err(request_error.failure);
            } else {
                self.offered_version =
                    handshake::find_supported_legacy_version(&request_error).unwrap_or(self.offered_version);
                request_errors.push((variant, request_error));
            }
        }
        let has_no_handshake_method = [ProtocolVariant::Modern, ProtocolVariant::Legacy].iter().all(|tried| {
            request_errors.iter().any(|(variant, request_error)| {
                variant == tried && request_error.code() == Some(ErrorCode::METHOD_NOT_FOUND)
            })
        });
        if has_no_handshake_method {
            tracing::info!("falling back to tools/list without a handshake");
            return self.list_without_handshake().await;
        }
        Err(select_primary_failure(request_errors))
    }

    async fn list_with_variant(
        &mut self,
        variant: ProtocolVariant,
        step_timeout: Duration,
    ) -> Result<(), RequestError> {
        let client = self.client;
        match variant {
            ProtocolVariant::Modern => {
                let discovery =
                    client.run_with_timeout(step_timeout, async { Ok(handshake::discover(&mut self.http).await) });
                let handshake_info = match discovery.await? {
                    // Only a modern server has these codes, and listing needs no discovery.
                    Err(request_error) if request_error.code().is_some_and(is_modern_error_code) => {
                        HandshakeInfo::without_discovery()
                    }
                    handshake_info => handshake_info?,
                };
                self.negotiated = Some((variant, handshake_info));
                self.listing.read(&mut self.http, ProtocolGeneration::Modern).await
            }
            ProtocolVariant::Legacy => match self.list_in_session().await {
                // The session expired, or a load balancer routed the request to an instance without it.
                Err(request_error) if request_error.status() == Some(404) && self.http.has_session() => {
                    tracing::info!("retrying in a new session after HTTP 404");
                    self.list_in_session().await
                }
                result => result,
            },
            ProtocolVariant::HttpSse => {
                let mut channel = client
                    .run_with_timeout(step_timeout, async { Ok(HttpSse::open(client, self.url).await) })
                    .await??;
                let handshake_info =
                    handshake::initialize(client, &mut channel, self.offered_version, self.step_timeout).await;
                self.negotiated = Some((
                    variant,
                    handshake_info
                        .map_err(|request_error| RequestError { announced_endpoint: true, ..request_error })?,
                ));
                self.listing.read(&mut channel, ProtocolGeneration::Legacy).await
            }
        }
    }

    async fn list_in_session(&mut self) -> Result<(), RequestError> {
        let handshake_info =
            handshake::initialize(self.client, &mut self.http, self.offered_version, self.step_timeout).await?;
        self.negotiated = Some((ProtocolVariant::Legacy, handshake_info));
        self.listing.read(&mut self.http, ProtocolGeneration::Legacy).await
    }

    /// The final fallback, for a JSON-RPC server that has neither `server/discover` nor `initialize`.
    async fn list_without_handshake(&mut self) -> Result<(), Failure> {
        match self.listing.read(&mut self.http, ProtocolGeneration::Modern).await {
            Ok(()) => {
                self.negotiated = Some((ProtocolVariant::Modern, HandshakeInfo::without_discovery()));
                Ok(())
            }
            Err(request_error) if request_error.code() == Some(ErrorCode::METHOD_NOT_FOUND) => {
                Err(Failure { outcome: Outcome::NotMcp, ..request_error.failure })
            }
            Err(request_error) => Err(request_error.failure),
        }
    }

    /// Whether negotiation must stop: no other variant can succeed, or the server has requested a backoff.
    fn is_final(&self, variant: ProtocolVariant, request_error: &RequestError) -> bool {
        let failure = &request_error.failure;
        match failure.outcome {
            _ if variant == ProtocolVariant::HttpSse && request_error.announced_endpoint => true,
            Outcome::NotFound | Outcome::NotMcp | Outcome::ProtocolError => false,
            Outcome::HttpError => {
                failure.status.is_some_and(|status| status.is_redirection())
                    || failure.transient && self.client.is_backing_off()
            }
            // Some servers crash on an unknown method.
            Outcome::Connect => failure.kind != FailureKind::Disconnect || variant == ProtocolVariant::Legacy,
            _ => true,
        }
    }
}

fn is_modern_error_code(code: ErrorCode) -> bool {
    [ErrorCode::HEADER_MISMATCH, ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY].contains(&code)
}

fn suggests_sse(request_error: &RequestError) -> bool {
    request_error.announced_endpoint
        || matches!(request_error.status(), Some(400 | 404..=406 | 415 | 501))
            && request_error.code() != Some(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)
}

/// Prefers the failure of `initialize`, which most servers implement, unless HTTP+SSE failed transiently.
fn select_primary_failure(request_errors: Vec<(ProtocolVariant, RequestError)>) -> Failure {
    let transient = request_errors.iter().any(|(_, request_error)| request_error.failure.transient);
    let (_, request_error) = request_errors
        .into_iter()
        .max_by_key(|(variant, request_error)| {
            (
                request_error.failure.transient && *variant == ProtocolVariant::HttpSse,
                *variant == ProtocolVariant::Legacy,
            )
        })
        .expect("a variant is skipped only after a failed request");
    Failure { transient, ..request_error.failure }
}
