//! Streamable HTTP: each message is a POST, answered with JSON or an event stream.

use std::time::Duration;

use census_data::Outcome;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use url::Url;

use super::channel::{self, Body, Channel, EVENTS_ONLY, EventStream, JSON_FIRST};
use super::message::{MODERN_VERSION, Message, ProtocolGeneration};
use super::reply::{self, Reply, RequestError};
use super::sse::ENDPOINT_EVENT;
use crate::limits;
use crate::net::{AttemptClient, Failure, FailureKind, Request, Response};

const EVENTS_FIRST: &str = "text/event-stream, application/json";
const SESSION_ID: &str = "mcp-session-id";
const PROTOCOL_VERSION: &str = "mcp-protocol-version";
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Streamable<'c> {
    client: &'c AttemptClient,
    /// Updated on each redirect, so that later requests go directly to the target.
    url: Url,
    accept: &'static str,
    /// The session id and negotiated revision, once the server has sent them.
    session: HeaderMap,
    last_id: u32,
}

impl<'c> Streamable<'c> {
    pub(crate) fn new(client: &'c AttemptClient, url: Url) -> Self {
        Self { client, url, accept: JSON_FIRST, session: HeaderMap::new(), last_id: 0 }
    }

    pub(crate) fn has_session(&self) -> bool {
        self.session.contains_key(SESSION_ID)
    }

    /// Deletes the server's session. A failure here does not affect the outcome.
    pub(crate) async fn close(self) {
        if self.has_session() && !self.client.is_backing_off() {
            let request =
                Request { method: Method::DELETE, headers: self.build_headers(self.accept), url: self.url, body: None };
            if let Ok(response) = self.client.run_with_timeout(CLOSE_TIMEOUT, self.client.send(&request)).await {
                response.finish().await;
            }
        }
    }

    fn build_headers(&self, accept: &'static str) -> HeaderMap {
        let mut headers = channel::build_accept_headers(accept);
        headers.extend(self.session.clone());
        headers
    }

    async fn post_message(&mut self, message: Message<'_>, id: Option<u32>) -> Result<Response<'c>, Failure> {
        loop {
            let mut headers = self.build_headers(self.accept);
            if message.generation() == ProtocolGeneration::Modern {
                headers.remove(SESSION_ID);
                headers.insert(PROTOCOL_VERSION, MODERN_VERSION.as_str().parse().expect("a date is a header value"));
                headers.insert("mcp-method", HeaderValue::from_static(message.method()));
            }
            let response =
                self.client.send(&channel::create_post_request(&self.url, headers, message.to_body(id))).await?;
            self.url = response.url().clone();
            if response.status() != StatusCode::NOT_ACCEPTABLE || self.accept == EVENTS_FIRST {
                return Ok(response);
            }
            response.finish().await;
            tracing::debug!("retrying with text/event-stream first in Accept after HTTP 406");
            self.accept = EVENTS_FIRST;
        }
    }

    async fn read_reply(&self, mut response: Response<'c>, id: u32) -> Result<Reply, RequestError> {
        let status = response.status();
        let is_stream =
            response.header(CONTENT_TYPE).is_some_and(|media_type| media_type.to_lowercase().starts_with(EVENTS_ONLY));
        let create_failure = |outcome, reason| Failure { status: Some(status), ..Failure::new(outcome, reason) };
        let mut last_event_id = None;
        let mut resume_count = 0;
        loop {
            let mut stream = match Body::read(response, Some(id)).await? {
                Body::Events(stream) => stream,
                Body::Json(text) => {
                    return reply::find_reply(&text, Some(id)).unwrap_or_else(|| {
                        Err(create_failure(Outcome::NotMcp, "the answer is no JSON-RPC reply").into())
                    });
                }
            };
            let interruption = match await_reply(&mut stream, id).await {
                Ok(Some(Ok(reply))) => return stream.verify_unique_reply(reply, Some(id)).await,
                Ok(Some(Err(request_error))) => {
                    stream.response.finish().await;
                    return Err(request_error);
                }
                Ok(None) if !is_stream => return Err(create_failure(Outcome::NotMcp, "the answer is not JSON").into()),
                Ok(None) => {
                    Failure { transient: true, ..create_failure(Outcome::ProtocolError, "the stream held no reply") }
                }
                Err(failure) if failure.kind == FailureKind::Disconnect => failure,
                Err(failure) => return Err(failure.into()),
            };
            last_event_id =
                stream.parser.last_id.take().and_then(|id| HeaderValue::try_from(id).ok()).or(last_event_id);
            let Some(last_event_id) = last_event_id.clone().filter(|_| resume_count < limits::MAX_STREAM_RESUMES)
            else {
                return Err(interruption.into());
            };
            let retry_delay = stream.parser.retry.unwrap_or_default();
            tracing::debug!(delay = ?retry_delay, "resuming an interrupted event stream");
            drop(stream);
            tokio::time::sleep(retry_delay).await;

            resume_count += 1;
            let mut headers = self.build_headers(EVENTS_ONLY);
            headers.insert("last-event-id", last_event_id);
            response = self.client.send(&Request::get(self.url.clone(), headers)).await?;
            if !response.status().is_success() {
                return Err(interruption.into());
            }
        }
    }
}

async fn await_reply(stream: &mut EventStream<'_>, id: u32) -> Result<Option<Result<Reply, RequestError>>, Failure> {
    while let Some(event) = stream.next_event().await? {
        if event.name == ENDPOINT_EVENT {
            let request_error =
                RequestError::new(Outcome::ProtocolError, "a POST was answered with an `endpoint` event");
            return Ok(Some(Err(RequestError { announced_endpoint: true, ..request_error })));
        }
        if let Some(reply) = reply::find_reply(&event.data, Some(id)) {
            return Ok(Some(reply));
        }
    }
    Ok(None)
}

impl Channel for Streamable<'_> {
    async fn send_request(&mut self, message: Message<'_>) -> Result<Reply, RequestError> {
        let opens_session = matches!(message, Message::Initialize(_));
        if opens_session {
            self.session.clear();
        }
        self.last_id += 1;
        let response = self.post_message(message, Some(self.last_id)).await?;
        let response = reply::require_success(self.client, response).await?;
        if opens_session && let Some(session) = response.headers().get(SESSION_ID) {
            self.session.insert(SESSION_ID, session.clone());
        }
        self.read_reply(response, self.last_id).await
    }

    async fn send_initialized(&mut self, version: &str) -> Result<(), Failure> {
        if let Ok(version) = version.parse() {
            self.session.insert(PROTOCOL_VERSION, version);
        }
        self.post_message(Message::Initialized, None).await?.finish().await;
        Ok(())
    }
}
