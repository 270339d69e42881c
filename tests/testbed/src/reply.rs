//! An HTTP reply with configurable bytes, timing and termination.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use serde_json::json;
use tokio::time::sleep;

use crate::Request;

/// The delay after which written bytes have been sent in a separate packet.
const FLUSH_DELAY: Duration = Duration::from_millis(2);

pub struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
    delay: Duration,
    /// What follows the body, for a reply that is streamed.
    tail: Option<BoxStream<'static, io::Result<Bytes>>>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: HeaderMap::new(), body: Vec::new(), delay: Duration::ZERO, tail: None }
    }

    pub fn content(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("content-type", content_type)
    }

    pub fn json(body: impl ToString) -> Self {
        Self::content("application/json", body.to_string())
    }

    pub fn events(body: &str) -> Self {
        Self::content("text/event-stream", body)
    }

    /// A JSON-RPC result, from JSON text that is sent as it is.
    pub fn result(request: &Request, result: &str) -> Self {
        Self::json(format_result_message(request, result))
    }

    /// A JSON-RPC error, with status 200.
    pub fn error(request: &Request, code: i32, message: &str) -> Self {
        Self::json(format_error_message(request, code, message))
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::status(status).header("location", location)
    }

    /// Accepts the request and never responds.
    pub fn no_response() -> Self {
        Self::status(200).with_delay(Duration::MAX)
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, HeaderValue::from_str(value).expect("a valid header value"));
        self
    }

    pub fn with_delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn map_body(self, transform: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Self {
        Self { body: transform(self.body), ..self }
    }

    pub fn replace(self, from: &str, to: &str) -> Self {
        self.map_body(|body| String::from_utf8_lossy(&body).replace(from, to).into_bytes())
    }

    /// Keeps the body open, and sends each item of `chunks`.
    pub fn with_body_stream(self, chunks: impl Stream<Item = String> + Send + 'static) -> Self {
        Self { tail: Some(chunks.map(|text| Ok(text.into())).boxed()), ..self }
    }

    pub fn with_open_body(self) -> Self {
        self.with_body_stream(stream::pending())
    }

    /// Sends `filler` indefinitely, waiting for `delay` before each copy.
    pub fn with_infinite_body(self, filler: String, delay: Duration) -> Self {
        self.with_body_stream(stream::repeat(filler).then(move |text| resolve_after(delay, text)))
    }

    /// Ends a chunk after every occurrence of the byte.
    pub fn split_after(self, boundary: u8) -> Self {
        let chunks: Vec<_> = self.body.split_inclusive(|&byte| byte == boundary).map(Bytes::copy_from_slice).collect();
        let tail = stream::iter(chunks).then(|chunk| resolve_after(FLUSH_DELAY, Ok(chunk)));
        Self { body: Vec::new(), tail: Some(tail.boxed()), ..self }
    }

    /// Drops the connection halfway through the body.
    pub fn with_truncated_body(mut self) -> Self {
        self.body.truncate(self.body.len() / 2);
        self.with_connection_reset()
    }

    /// Drops the connection after the body, without marking its end.
    pub fn with_connection_reset(self) -> Self {
        let reset = resolve_after(FLUSH_DELAY, Err(io::ErrorKind::ConnectionReset.into()));
        Self { tail: Some(stream::once(reset).boxed()), ..self }
    }

    pub(crate) async fn send(self) -> Response {
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        let mut response = Response::new(match self.tail {
            None => Body::from(self.body),
            Some(tail) => Body::from_stream(stream::iter([Ok(Bytes::from(self.body))]).chain(tail)),
        });
        *response.status_mut() = self.status.try_into().expect("a valid status");
        *response.headers_mut() = self.headers;
        response
    }
}

pub(crate) fn format_result_message(request: &Request, result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, request.message()["id"])
}

pub(crate) fn format_error_message(request: &Request, code: i32, message: &str) -> String {
    json!({"jsonrpc": "2.0", "id": request.message()["id"], "error": {"code": code, "message": message}}).to_string()
}

async fn resolve_after<T>(delay: Duration, value: T) -> T {
    sleep(delay).await;
    value
}
