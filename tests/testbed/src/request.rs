//! A logged HTTP request.

use std::time::Instant;

use axum::body::Bytes;
use axum::http::request::Parts;
use serde_json::Value;

#[derive(Debug)]
pub struct Request {
    pub head: Parts,
    pub body: Bytes,
    pub arrival_time: Instant,
    /// The number of requests without a response head when this one arrived, including this one.
    /// An idle event stream is therefore not in flight.
    pub in_flight: usize,
}

impl Request {
    pub fn http_method(&self) -> &str {
        self.head.method.as_str()
    }

    pub fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.head.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The JSON-RPC message, or null when the body is not JSON.
    pub fn message(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Whether this is a JSON-RPC message with the given method.
    pub fn has_rpc_method(&self, method: &str) -> bool {
        self.message()["method"] == method
    }

    pub fn cursor(&self) -> Option<String> {
        self.message()["params"]["cursor"].as_str().map(str::to_owned)
    }
}
