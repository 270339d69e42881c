//! An MCP server that serves its tools byte for byte, and validates requests strictly.
//!
//! It conforms to the protocol. To inject faults, wrap [`ScriptedServer::handle_request`] in a closure.

mod http_sse;
mod legacy;
mod modern;

use std::sync::Mutex;

use axum::response::Response;
use futures::FutureExt;
use futures::channel::mpsc::UnboundedSender;
use futures::future::BoxFuture;

use crate::reply::format_result_message;
use crate::{Endpoint, Reply, Request};

const SERVER_INFO: &str = r#"{"name":"scripted-server","version":"1.2.3"}"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProtocolVariant {
    /// 2026-07-28: no handshake.
    Modern,
    /// 2025: `initialize`, without a session.
    Legacy,
    /// 2025: `initialize`, with a session that the client should close.
    LegacySession,
    /// 2024-11-05: replies arrive on a GET stream.
    HttpSse,
}

impl ProtocolVariant {
    pub const ALL: [Self; 4] = [Self::Modern, Self::Legacy, Self::LegacySession, Self::HttpSse];

    pub fn revision(self) -> &'static str {
        match self {
            Self::Modern => "2026-07-28",
            Self::Legacy | Self::LegacySession => "2025-06-18",
            Self::HttpSse => "2024-11-05",
        }
    }
}

pub struct ScriptedServer {
    variant: ProtocolVariant,
    tools: Vec<String>,
    page_size: usize,
    streams_replies: bool,
    /// A session's id is its index.
    sessions: Mutex<Vec<Session>>,
}

enum Session {
    Open,
    Streaming(UnboundedSender<String>),
    Closed,
}

impl ScriptedServer {
    pub const INSTRUCTIONS: &str = "Ask this server about the testbed.";

    /// Each tool is JSON text.
    pub fn new(variant: ProtocolVariant, tools: impl IntoIterator<Item = impl ToString>) -> Self {
        let tools = tools.into_iter().map(|tool| tool.to_string()).collect();
        Self { variant, tools, page_size: usize::MAX, streams_replies: false, sessions: Mutex::default() }
    }

    pub fn page_size(self, page_size: usize) -> Self {
        Self { page_size, ..self }
    }

    /// Answers a POST with an event stream instead of JSON.
    pub fn streaming(self) -> Self {
        Self { streams_replies: true, ..self }
    }

    pub fn handle_request(&self, request: &Request) -> Reply {
        let header_contains = |header, value| request.header(header).is_some_and(|header| header.contains(value));
        match (self.variant, request.http_method()) {
            (ProtocolVariant::HttpSse, _) => self.handle_http_sse(request),
            (ProtocolVariant::LegacySession, "DELETE") => self.close_session(request),
            (_, method) if method != "POST" => Reply::status(405),
            _ if !header_contains("content-type", "application/json") => Reply::status(415),
            _ if !header_contains("accept", "application/json") || !header_contains("accept", "text/event-stream") => {
                Reply::status(406)
            }
            (ProtocolVariant::Modern, _) => self.handle_modern(request),
            (ProtocolVariant::Legacy | ProtocolVariant::LegacySession, _) => self.handle_legacy(request),
        }
    }

    /// Closes every session, to simulate a restart.
    pub fn expire_sessions(&self) {
        self.sessions.lock().unwrap().fill_with(|| Session::Closed);
    }

    fn open_session(&self, session: Session) -> usize {
        let mut sessions = self.sessions.lock().unwrap();
        sessions.push(session);
        sessions.len() - 1
    }

    fn format_initialize_result(&self) -> String {
        format!(
            r#"{{"protocolVersion":"{}","capabilities":{{"tools":{{}}}},"serverInfo":{SERVER_INFO},"instructions":"{}"}}"#,
            self.variant.revision(),
            Self::INSTRUCTIONS,
        )
    }

    /// The members of a `tools/list` result, without its braces. `None` for a cursor that this server did not issue.
    fn format_page(&self, request: &Request) -> Option<String> {
        let start = match request.cursor() {
            Some(cursor) => cursor.strip_prefix("from ")?.parse().ok()?,
            None => 0,
        };
        let rest = self.tools.get(start..)?;
        let page = &rest[..rest.len().min(self.page_size)];
        let mut members = format!(r#""tools":[{}]"#, page.join(","));
        if page.len() < rest.len() {
            members += &format!(r#","nextCursor":"from {}""#, start + page.len());
        }
        Some(members)
    }

    fn create_reply(&self, request: &Request, result: &str) -> Reply {
        if self.streams_replies {
            Reply::events(&format_event(&format_result_message(request, result)))
        } else {
            Reply::result(request, result)
        }
    }
}

impl Endpoint for ScriptedServer {
    fn respond<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Response> {
        self.handle_request(request).send().boxed()
    }
}

fn format_event(message: &str) -> String {
    format!("event: message\ndata: {}\n\n", message.replace('\n', "\ndata: "))
}
