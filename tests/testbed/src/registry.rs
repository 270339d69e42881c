//! The list endpoint of the MCP registry.

use axum::response::Response;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::{Endpoint, Host, Reply, Request};

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

/// A list item, in the registry's JSON form.
#[derive(Debug, Clone)]
pub struct Entry(pub Value);

impl Entry {
    /// An active entry at its latest version, with no remotes.
    pub fn new(name: &str) -> Self {
        let time = "2026-01-01T00:00:00Z";
        Self(json!({
            "server": {"name": name, "description": "A server of the testbed", "version": "1.0.0"},
            "_meta": {OFFICIAL: {"status": "active", "publishedAt": time, "updatedAt": time, "isLatest": true}},
        }))
    }

    pub fn remote(self, url: &str) -> Self {
        self.remote_with(json!({"type": "streamable-http", "url": url}))
    }

    pub fn sse_remote(self, url: &str) -> Self {
        self.remote_with(json!({"type": "sse", "url": url}))
    }

    pub fn remote_with(mut self, remote: Value) -> Self {
        match &mut self.0["server"]["remotes"] {
            Value::Array(remotes) => remotes.push(remote),
            absent => *absent = json!([remote]),
        }
        self
    }

    pub fn status(mut self, status: &str) -> Self {
        self.0["_meta"][OFFICIAL]["status"] = status.into();
        self
    }

    /// Makes this a version that is not marked as the latest.
    pub fn older_version(mut self, version: &str) -> Self {
        self.0["server"]["version"] = version.into();
        self.0["_meta"][OFFICIAL]["isLatest"] = false.into();
        self
    }

    pub fn name(&self) -> &str {
        self.0["server"]["name"].as_str().unwrap_or_default()
    }

    pub fn is_latest(&self) -> bool {
        self.0["_meta"][OFFICIAL]["isLatest"] == true
    }

    fn is_deleted(&self) -> bool {
        self.0["_meta"][OFFICIAL]["status"] == "deleted"
    }

    fn version(&self) -> &str {
        self.0["server"]["version"].as_str().unwrap_or_default()
    }

    fn cursor(&self) -> String {
        format!("{}:{}", self.name(), self.version())
    }
}

pub struct Registry {
    /// In name order, each with the cursor that continues after it.
    entries: Vec<(String, Entry)>,
    max_page_size: usize,
    applies_filters: bool,
}

impl Registry {
    pub const PATH: &str = "/v0.1/servers";

    pub fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().map(|entry| (entry.cursor(), entry)).collect();
        entries.sort_by(|(_, a), (_, b)| a.name().cmp(b.name()));
        Self { entries, max_page_size: 100, applies_filters: true }
    }

    pub fn max_page_size(self, max_page_size: usize) -> Self {
        Self { max_page_size, ..self }
    }

    /// Lists old versions and deleted entries whatever the query says, as a simple mirror would.
    pub fn ignoring_filters(self) -> Self {
        Self { applies_filters: false, ..self }
    }

    /// Serves this registry on a new host, whose `url("")` is the value for `--registry`.
    pub fn start(self) -> Host {
        let host = Host::start();
        host.mount(Self::PATH, self);
        host
    }

    pub fn handle_request(&self, request: &Request) -> Reply {
        let Ok(limit @ 1..=100) = request.query("limit").map_or(Ok(30), |limit| limit.parse::<usize>()) else {
            return Reply::status(422);
        };
        let start = match request.query("cursor") {
            None => 0,
            Some(requested_cursor) => match self.entries.iter().position(|(cursor, _)| *cursor == requested_cursor) {
                Some(index) => index + 1,
                None => return Reply::status(400),
            },
        };
        let version = request.query("version");
        let include_deleted = request.query("include_deleted").is_some_and(|value| value == "true");
        let matches_query = |entry: &Entry| {
            let matches_version = match version.as_deref() {
                None => true,
                Some("latest") => entry.is_latest(),
                Some(exact) => entry.version() == exact,
            };
            matches_version && (include_deleted || !entry.is_deleted())
        };

        let mut listed =
            self.entries[start..].iter().filter(|(_, entry)| !self.applies_filters || matches_query(entry));
        let page: Vec<_> = listed.by_ref().take(limit.min(self.max_page_size)).collect();
        let mut metadata = json!({"count": page.len()});
        if let (Some((cursor, _)), Some(_)) = (page.last(), listed.next()) {
            metadata["nextCursor"] = cursor.as_str().into();
        }
        let servers: Vec<_> = page.iter().map(|(_, entry)| &entry.0).collect();
        Reply::json(json!({"servers": servers, "metadata": metadata}))
    }
}

impl Endpoint for Registry {
    fn respond<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Response> {
        self.handle_request(request).send().boxed()
    }
}
