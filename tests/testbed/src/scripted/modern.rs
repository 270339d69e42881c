//! Revision 2026-07-28.

use serde_json::json;

use super::{SERVER_INFO, ScriptedServer};
use crate::{Reply, Request};

impl ScriptedServer {
    pub(super) fn handle_modern(&self, request: &Request) -> Reply {
        let revision = self.variant.revision();
        let message = request.message();
        let meta = &message["params"]["_meta"];
        let reject = |code, reason| Reply::error(request, code, reason).with_status(400);

        if request.header("mcp-protocol-version") != Some(revision) {
            let error = json!({"code": -32022, "message": "Unsupported version", "data": {"supported": [revision]}});
            return Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "error": error})).with_status(400);
        }
        if meta["io.modelcontextprotocol/protocolVersion"] != revision
            || request.header("mcp-method") != message["method"].as_str()
        {
            return reject(-32020, "The headers do not match the body");
        }
        if !meta["io.modelcontextprotocol/clientCapabilities"].is_object() {
            return reject(-32602, "The client's capabilities are missing");
        }

        let members = match message["method"].as_str() {
            Some("server/discover") => format!(
                r#""supportedVersions":["{revision}"],"capabilities":{{"tools":{{}}}},"instructions":"{}""#,
                Self::INSTRUCTIONS
            ),
            Some("tools/list") => match self.format_page(request) {
                Some(page) => page,
                None => return reject(-32602, "Unknown cursor"),
            },
            _ => return Reply::error(request, -32601, "Method not found").with_status(404),
        };
        let meta = format!(r#"{{"io.modelcontextprotocol/serverInfo":{SERVER_INFO}}}"#);
        let result = format!(r#"{{"resultType":"complete","ttlMs":0,"cacheScope":"public","_meta":{meta},{members}}}"#);
        self.create_reply(request, &result)
    }
}
