//! HTTP+SSE of 2024-11-05. Messages are posted to the stream's own path, with the session in the query.

use futures::channel::mpsc::{UnboundedSender, unbounded};

use super::{ScriptedServer, Session, format_event};
use crate::reply::{format_error_message, format_result_message};
use crate::{Reply, Request};

impl ScriptedServer {
    pub(super) fn handle_http_sse(&self, request: &Request) -> Reply {
        if request.http_method() == "GET" {
            let (sender, events) = unbounded();
            let id = self.open_session(Session::Streaming(sender));
            let endpoint = format!("event: endpoint\ndata: {}?session={id}\n\n", request.path());
            return Reply::events(&endpoint).with_body_stream(events);
        }
        let Some(stream) = self.find_stream(request) else { return Reply::status(405) };
        let message = match request.message()["method"].as_str() {
            Some("notifications/initialized") => return Reply::status(202),
            Some("initialize") => format_result_message(request, &self.format_initialize_result()),
            Some("tools/list") => match self.format_page(request) {
                Some(page) => format_result_message(request, &format!("{{{page}}}")),
                None => format_error_message(request, -32602, "Unknown cursor"),
            },
            _ => format_error_message(request, -32601, "Method not found"),
        };
        match stream.unbounded_send(format_event(&message)) {
            Ok(()) => Reply::status(202),
            Err(_) => Reply::status(404),
        }
    }

    fn find_stream(&self, request: &Request) -> Option<UnboundedSender<String>> {
        let id: usize = request.query("session")?.parse().ok()?;
        match self.sessions.lock().unwrap().get(id)? {
            Session::Streaming(sender) => Some(sender.clone()),
            Session::Open | Session::Closed => None,
        }
    }
}
