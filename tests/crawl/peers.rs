//! Servers built on the official SDKs. `make -C tests/peers install` fetches those that are not Rust.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use census_testbed::{Host, RmcpServer, report_skip, repository};
use serde_json::{Value, json};

use crate::harness::{Crawl, Server};

/// A running server from `tests/peers`, stopped when dropped.
struct Peer {
    process: Child,
    base_url: String,
}

impl Peer {
    fn typescript(file: &str) -> Option<Self> {
        Self::start("node_modules", Command::new("node").arg(file))
    }

    fn python(args: &[&str]) -> Option<Self> {
        let python = repository().join("tests/peers/.venv/bin/python");
        Self::start(".venv", Command::new(python).arg("python_sdk.py").args(args))
    }

    fn start(dependencies: &str, command: &mut Command) -> Option<Self> {
        let directory = repository().join("tests/peers");
        if !directory.join(dependencies).join(".installed").exists() {
            report_skip("run `make -C tests/peers install` first");
            return None;
        }
        let mut process = command.current_dir(directory).stdout(Stdio::piped()).spawn().unwrap();
        let first_line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next();
        Some(Self { base_url: first_line.expect("the peer prints its URL").unwrap(), process })
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

#[track_caller]
fn assert_lists_add_and_greet(server: Server) {
    server.assert_outcome("ok");
    let tools: Vec<Value> = server.tools().iter().map(|tool| serde_json::from_str(tool).unwrap()).collect();
    let select_fields = |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]["required"]]);
    assert_eq!(
        tools.iter().map(select_fields).collect::<Vec<_>>(),
        [json!(["add", "Add two numbers.", ["a", "b"]]), json!(["greet", "Say こんにちは to someone.", ["name"]])]
    );
}

#[test]
fn typescript_sdk_1_with_sessions_without_and_over_http_sse() {
    let Some(peer) = Peer::typescript("typescript-v1.ts") else { return };
    for path in ["/sessions", "/stateless-json", "/sse"] {
        assert_lists_add_and_greet(Crawl::new().crawl_url(&peer.url(path)));
    }
}

#[test]
fn typescript_sdk_2_with_and_without_the_older_revisions() {
    let Some(peer) = Peer::typescript("typescript-v2.ts") else { return };
    for path in ["/modern-only", "/both-eras"] {
        assert_lists_add_and_greet(Crawl::new().crawl_url(&peer.url(path)));
    }
}

#[test]
fn python_sdk_over_streamable_http() {
    let Some(peer) = Peer::python(&[]) else { return };
    assert_lists_add_and_greet(Crawl::new().crawl_url(&peer.url("/mcp")));
}

#[test]
fn python_sdk_over_http_sse() {
    let Some(peer) = Peer::python(&["sse"]) else { return };
    assert_lists_add_and_greet(Crawl::new().crawl_url(&peer.url("/sse")));
}

#[test]
fn rust_sdk() {
    let definition = json!({"name": "rust-sdk", "tools": [
        {"name": "add", "description": "Add two numbers.", "inputSchema": {"required": ["a", "b"]}},
        {"name": "greet", "description": "Say こんにちは to someone.", "inputSchema": {"required": ["name"]}},
    ]});
    let definition = serde_json::from_str(&definition.to_string()).unwrap();
    let host = Host::start();
    assert_lists_add_and_greet(Crawl::new().crawl_url(&host.mount("/mcp", RmcpServer::new(&definition).unwrap())));
}
