//! Third-party corpora: WARDEN's survey files and HISTOR's data set.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{TestDirectory, pick};

fn compress_gzip(records: &[Value]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    records.iter().for_each(|record| writeln!(encoder, "{record}").unwrap());
    encoder.finish().unwrap()
}

#[test]
fn a_warden_survey_keeps_its_failures_and_its_other_keys() {
    let outcomes = [
        ("ok", "ok"),
        ("skip-sse", "incomplete"),
        ("no-init", "not_mcp"),
        ("no-tools-result", "protocol_error"),
        ("http-401", "auth_required"),
        ("tools-http-429", "rate_limited"),
        ("http-503", "http_error"),
        ("net-TimeoutError", "timeout"),
        ("tools-net-SSLError", "tls"),
        ("net-gaierror", "dns"),
        ("net-URLError", "connect"),
        ("a-new-word", "incomplete"),
    ];
    let directory = TestDirectory::new();
    for tools_on_failure in [Value::Null, json!([])] {
        let records = outcomes.map(|(status, _)| {
            let tools = if status == "ok" { json!([{"name": "add"}]) } else { tools_on_failure.clone() };
            json!({"name": status, "type": "sse", "status": status, "server_info": null, "tools": tools})
        });
        directory.write("survey.jsonl.gz", compress_gzip(&records));
        let servers = directory.run("export survey.jsonl.gz").succeeds().jsonl();
        let found: Vec<Value> = servers.iter().map(|server| pick(server, &["status", "outcome", "type"])).collect();
        assert_eq!(found, outcomes.map(|(status, outcome)| json!([status, outcome, "sse"])));
        assert_eq!(directory.run("score survey.jsonl.gz --format jsonl").succeeds().jsonl().len(), 1);
    }
    directory.run("import survey.jsonl.gz --out snapshot").succeeds().stdout_has("12 servers, 1 tools");
}

#[test]
fn non_warden_status_is_ignored() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[json!({"name": "a", "status": "active", "tools": []})]);
    assert_eq!(directory.run("export in.jsonl").succeeds().json()["outcome"], "ok");
}

fn create_histor_directory() -> TestDirectory {
    let row = |name: &str, endpoint: &str, status: Option<&str>, digest: Option<&str>| {
        json!({"name": name, "endpoint": endpoint, "delisted": name == "delisted", "skipReason": null,
               "lastStatus": status, "lastObserved": "2026-12-01T00:00:00Z", "toolSetDigest": digest})
    };
    let set = |digest: &str, tools: &str| json!({"digest": digest, "toolsJson": tools});
    let (url, ok) = ("https://one.example/mcp", Some("ok"));
    let directory = TestDirectory::new();
    directory.write("set/manifest.json", r#"{"type": "histor.dataset/v1"}"#);
    let rows = [
        row("several", "https://down.example/mcp", Some("timeout"), None),
        row("broken-set", url, ok, Some("broken")),
        row("delisted", url, ok, Some("a")),
        row("failed-since", url, Some("http-401"), Some("a")),
        row("missing-set", url, ok, Some("gone")),
        row("never-read", url, None, None),
        row("new-word", url, Some("okay-ish"), Some("a")),
        row("package", "npm:thing", ok, Some("a")),
        row("several", url, ok, Some("a")),
        row("several", "https://two.example/mcp", ok, Some("ab")),
    ];
    directory.write("set/servers.jsonl.gz", compress_gzip(&rows));
    let sets = [
        set("old", r#"[{"name": "old"}]"#),
        set("ab", "[{\"name\": \"a\"},\n{\"name\": \"b\"}]"),
        set("broken", "[{"),
        set("a", r#"[{"name": "a"}]"#),
    ];
    directory.write("set/toolsets.jsonl.gz", compress_gzip(&sets));
    directory
}

#[test]
fn a_histor_server_is_ok_only_with_a_last_success_and_its_set() {
    let directory = create_histor_directory();
    directory.run("import set --out snapshot").succeeds();
    let servers = directory.run("export snapshot").succeeds().jsonl();
    let url = "https://one.example/mcp";
    assert_eq!(
        servers.iter().map(|server| pick(server, &["name", "url", "outcome", "tools"])).collect::<Vec<_>>(),
        [
            json!(["broken-set", url, "incomplete", []]),
            json!(["failed-since", url, "auth_required", []]),
            json!(["missing-set", url, "incomplete", []]),
            json!(["never-read", url, "incomplete", []]),
            json!(["new-word", url, "incomplete", []]),
            json!(["package", null, "ok", [{"name": "a"}]]),
            json!(["several", url, "ok", [{"name": "a"}, {"name": "b"}]]),
        ]
    );
    assert_eq!(servers[1]["endpoints"][0]["histor"]["lastObserved"], "2026-12-01T00:00:00Z");
}

#[test]
fn truncated_or_newer_histor_data_set_is_rejected() {
    let directory = create_histor_directory();
    let sets = std::fs::read(directory.path("set/toolsets.jsonl.gz")).unwrap();
    directory.write("set/toolsets.jsonl.gz", &sets[..sets.len() - 20]);
    directory.run("import set --out snapshot").exits_with(2).stderr_has("toolsets.jsonl.gz");
    assert!(!directory.path("snapshot/manifest.json").exists());
    directory.write("set/manifest.json", r#"{"type": "histor.dataset/v2"}"#);
    directory.run("import set --out snapshot").exits_with(2).stderr_has("reads v1");
}
