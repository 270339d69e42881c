//! Streamable HTTP as of 2025, with or without sessions.

use super::{ProtocolVariant, ScriptedServer, Session};
use crate::{Reply, Request};

const SESSION_HEADER: &str = "mcp-session-id";

impl ScriptedServer {
    pub(super) fn handle_legacy(&self, request: &Request) -> Reply {
        let has_sessions = self.variant == ProtocolVariant::LegacySession;
        let reject = |reason| Reply::error(request, -32000, reason).with_status(400);

        if request.has_rpc_method("initialize") {
            let reply = self.create_reply(request, &self.format_initialize_result());
            if !has_sessions {
                return reply;
            }
            return reply.header(SESSION_HEADER, &self.open_session(Session::Open).to_string());
        }
        if request.header("mcp-protocol-version") != Some(self.variant.revision()) {
            return reject("Bad Request: Unsupported protocol version");
        }
        if has_sessions && request.header(SESSION_HEADER).is_none() {
            return reject("Bad Request: No session");
        }
        if has_sessions && self.find_session(request).is_none() {
            return Reply::error(request, -32001, "Session not found").with_status(404);
        }
        match request.message()["method"].as_str() {
            Some("notifications/initialized") => Reply::status(202),
            Some("tools/list") => match self.format_page(request) {
                Some(page) => self.create_reply(request, &format!("{{{page}}}")),
                None => Reply::error(request, -32602, "Unknown cursor"),
            },
            _ => Reply::error(request, -32601, "Method not found"),
        }
    }

    pub(super) fn close_session(&self, request: &Request) -> Reply {
        let Some(id) = self.find_session(request) else { return Reply::status(404) };
        self.sessions.lock().unwrap()[id] = Session::Closed;
        Reply::status(200)
    }

    fn find_session(&self, request: &Request) -> Option<usize> {
        let id: usize = request.header(SESSION_HEADER)?.parse().ok()?;
        matches!(self.sessions.lock().unwrap().get(id), Some(Session::Open)).then_some(id)
    }
}
