//! Code shared by the two HTTP transports.

use std::time::Duration;

use census_data::Outcome;
use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use url::Url;

use super::message::Message;
use super::reply::{self, Reply, RequestError};
use super::sse::{Event, EventParser};
use crate::net::{DRAIN_TIMEOUT, Failure, FailureKind, ReadEvent, Request, Response};

pub(crate) const JSON_FIRST: &str = "application/json, text/event-stream";
pub(crate) const EVENTS_ONLY: &str = "text/event-stream";
/// How long to keep reading an open stream after a reply that a strict client would ignore.
const SECOND_REPLY_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) trait Channel {
    async fn send_request(&mut self, message: Message<'_>) -> Result<Reply, RequestError>;

    /// Sends `notifications/initialized` for the revision that the server chose.
    async fn send_initialized(&mut self, version: &str) -> Result<(), Failure>;
}

pub(crate) fn build_accept_headers(media_types: &'static str) -> HeaderMap {
    HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(media_types))])
}

pub(crate) fn create_post_request(url: &Url, mut headers: HeaderMap, body: String) -> Request {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Request { method: Method::POST, url: url.clone(), headers, body: Some(body) }
}

/// A 2xx response body, classified by its first bytes, since `Content-Type` is often wrong.
pub(crate) enum Body<'c> {
    Json(String),
    Events(Box<EventStream<'c>>),
}

impl<'c> Body<'c> {
    /// Plain JSON is read as far as the reply to request `id`.
    pub(crate) async fn read(mut response: Response<'c>, id: Option<u32>) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        let first_byte = loop {
            let Some(chunk) = response.read_chunk().await? else { return Ok(Self::Json(String::new())) };
            bytes.extend_from_slice(&chunk);
            let is_padding = |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
            if let Some(first_byte) = chunk.iter().find(|byte| !is_padding(byte)) {
                break *first_byte;
            }
        };
        match first_byte {
            b'{' | b'[' => {
                Ok(Self::Json(response.read_text(bytes, |text| reply::find_reply(text, id).is_some()).await?))
            }
            b'<' => Err(Failure { status: Some(response.status()), ..Failure::new(Outcome::NotMcp, "a web page") }),
            _ => {
                let mut parser = EventParser::default();
                parser.feed(&bytes);
                Ok(Self::Events(Box::new(EventStream { response, parser, has_ended: false, is_message_event: false })))
            }
        }
    }
}

pub(crate) struct EventStream<'c> {
    pub response: Response<'c>,
    pub parser: EventParser,
    has_ended: bool,
    /// Whether the last event had the default type. A strict client ignores any other.
    is_message_event: bool,
}

impl EventStream<'_> {
    /// Returns `reply`, or fails if an event that directly follows it has a different result for request `id`.
    pub(crate) async fn verify_unique_reply(&mut self, reply: Reply, id: Option<u32>) -> Result<Reply, RequestError> {
        let timeout = if reply.has_exact_id && self.is_message_event { DRAIN_TIMEOUT } else { SECOND_REPLY_TIMEOUT };
        let check_events = async {
            loop {
                match self.next_event().await {
                    Ok(Some(event)) => reply.require_unique_result(reply::find_all_replies(&event.data, id))?,
                    Err(failure) if failure.outcome == Outcome::TooLarge => return Err(RequestError::from(failure)),
                    Ok(None) | Err(_) => return Ok(()),
                }
            }
        };
        tokio::time::timeout(timeout, check_events).await.unwrap_or(Ok(())).map(|()| reply)
    }

    /// Safe to cancel.
    pub(crate) async fn next_event(&mut self) -> Result<Option<Event>, Failure> {
        loop {
            let event = self.parser.next_event();
            if event.is_some() || self.has_ended {
                self.is_message_event = event.as_ref().is_some_and(|event| matches!(&*event.name, "" | "message"));
                return Ok(event);
            }
            match self.response.read_event().await {
                Ok(ReadEvent::Bytes(chunk)) => self.parser.feed(&chunk),
                Ok(ReadEvent::CheckDue) if !self.parser.is_pending_event_complete() => {}
                Ok(ReadEvent::CheckDue) => self.parser.finish(),
                Err(failure) if failure.kind != FailureKind::Disconnect || !self.parser.is_pending_event_complete() => {
                    return Err(failure);
                }
                Ok(ReadEvent::End) | Err(_) => {
                    self.parser.finish();
                    self.has_ended = true;
                }
            }
        }
    }
}
