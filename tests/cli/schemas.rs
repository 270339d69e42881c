//! Validates the binary's inputs and outputs against the published JSON Schemas.

use std::collections::BTreeSet;

use census_data::snapshot::{CrawlInfo, SnapshotWriter};
use census_data::{ProbeResult, RegistryEntry};
use census_testbed::cli::Cli;
use census_testbed::{report_skip, repository};
use serde_json::{Value, json};

use crate::support::{TestDirectory, server};

/// The name of a schema, and a document.
type Case = (&'static str, Value);

const JSON: &[(&str, &str)] = &[
    ("score", "score servers.jsonl --ruleset v3,v4,v5 --labels labels.csv"),
    ("score", "score crawl"),
    ("diff", "diff servers.jsonl v3 v4 --labels labels.csv --fail-on newly-blocked=99"),
    ("diff", "diff servers.jsonl v4 v5 --attacks attacks.jsonl"),
    ("diff", "diff new.jsonl v4 verdicts.jsonl --attacks attacks.jsonl --labels labels.csv"),
    ("grep", "grep servers.jsonl key"),
    ("drift", "drift old.jsonl new.jsonl servers.jsonl"),
    ("rules-list", "rules list v5"),
    ("rules-stress", "rules stress v4"),
    ("inventory", "inventory --project app --registry crawl"),
    ("access", "access access.toml servers.jsonl"),
];

/// With the exit status.
const JSON_LINES: &[(&str, &str, i32)] = &[
    ("server", "export import", 0),
    ("verdict", "score servers.jsonl --ruleset v3,v4,v5", 0),
    ("drift-line", "drift old.jsonl new.jsonl servers.jsonl", 0),
    ("pins-approve", "pins approve servers.jsonl --pins pins.json", 1),
    ("pins-approve", "pins approve old.jsonl --pins pins.json", 0),
    ("pins-list", "pins list --pins pins.json", 0),
    ("pins-check", "pins check new.jsonl --pins pins.json --show-definitions", 1),
    ("pins-check", "pins check servers.jsonl --pins pins.json", 1),
    ("verdict", "vet servers.jsonl --pins pins.json", 1),
    ("inventory-line", "inventory --project app", 0),
    ("access-line", "access access.toml servers.jsonl", 0),
];

/// One entry, with an endpoint that answered and one that did not.
fn write_crawl_snapshot(directory: &TestDirectory) {
    let at = jiff::Timestamp::now();
    let answers = json!([
        {"tools": [{"name": "tool"}, 7], "endpoint": {
            "url": "https://a.example/mcp", "outcome": "ok", "transport": "sse", "protocolVersion": "2025-06-18",
            "serverInfo": {"name": "a"}, "instructions": "Be brief.", "startedAt": at,
        }},
        {"tools": [], "endpoint": {"url": "https://a.example/v1", "outcome": "not_found", "status": 404, "detail": "d"}},
    ]);
    let answers: Vec<ProbeResult> = serde_json::from_str(&answers.to_string()).unwrap();
    let item = json!({"server": {"name": "example.a/a", "version": "1.0.0"}});
    let mut writer = SnapshotWriter::create(&directory.path("crawl")).unwrap();
    writer.add_entry(&RegistryEntry::from_item(&item.to_string()).unwrap(), &answers).unwrap();
    let settings = serde_json::Map::new();
    let crawl = CrawlInfo { registry: None, started_at: at, finished_at: at, settings, sampled: false };
    writer.finalize(Some(crawl), Vec::new()).unwrap();
}

fn create_populated_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy("data/sample/servers.jsonl", "servers.jsonl");
    directory.copy("data/sample/attacks.jsonl", "attacks.jsonl");
    directory.write_lines("old.jsonl", &[server("a", "Reads a note."), server("b", "Adds.")]);
    directory.write_lines("new.jsonl", &[server("a", "Shares a note."), json!({"name": "b", "outcome": "timeout"})]);
    directory.write_lines("verdicts.jsonl", &[json!({"server": "a", "allow": false})]);
    directory
        .write("access.toml", "[[rule]]\naction = 'allow'\ntool = 'list_*'\n[[rule]]\naction = 'block'\ntool = 'f*'");
    let servers = json!({
        "remote": {"url": "https://a.example/mcp"},
        "package": {"command": "npx", "args": ["notes@1.0.0"]},
        "program": {"command": "notes"},
    });
    directory.write("app/.mcp.json", json!({"mcpServers": servers}).to_string());
    directory.write("app/.cursor/mcp.json", "{");
    let diff = directory.run("diff servers.jsonl v3 v4 --format json").succeeds().json();
    let key = diff["changedServers"][0]["findings"][0]["key"].as_str().unwrap();
    directory.write("labels.csv", format!("key,verdict\n{key},false-positive\n"));
    directory.run("import servers.jsonl --out import").succeeds();
    write_crawl_snapshot(&directory);
    directory
}

fn collect_valid_documents() -> Vec<Case> {
    let directory = create_populated_directory();
    let run = |line: &str| {
        let homes =
            ["HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME"];
        homes.iter().fold(directory.command(line), |command, name| command.env(name, directory.path("home"))).run()
    };
    let read = |name: &str| serde_json::from_str::<Value>(&directory.read(name)).unwrap();
    let mut cases = Vec::new();
    for &(schema, line) in JSON {
        cases.push((schema, run(&format!("{line} --format json")).succeeds().json()));
    }
    for &(schema, line, status) in JSON_LINES {
        let lines = run(&format!("{line} --format jsonl")).exits_with(status).jsonl();
        assert!(!lines.is_empty(), "{line} printed nothing");
        cases.extend(lines.into_iter().map(|line| (schema, line)));
    }
    directory.write("policy.toml", "blockAtSeverity = 'low'");
    directory.write("approved.toml", "packages = ['npm:notes']");
    run("vet old.jsonl --policy policy.toml").succeeds();
    run("inventory --approved approved.toml").succeeds();
    for (schema, file) in [("policy", "policy.toml"), ("approved", "approved.toml"), ("access-rules", "access.toml")] {
        cases.push((schema, toml::from_str(&directory.read(file)).unwrap()));
    }
    cases.push(("pins", read("pins.json")));
    for input in ["crawl", "import --labels labels.csv --attacks attacks.jsonl --previous crawl --name-servers"] {
        run(&format!("report {input} --out report")).succeeds();
        cases.push(("figures", read("report/figures.json")));
    }
    for snapshot in ["crawl", "import"] {
        cases.push(("manifest", read(&format!("{snapshot}/manifest.json"))));
    }
    let stored = zstd::decode_all(&std::fs::read(directory.path("crawl/servers.jsonl.zst")).unwrap()[..]).unwrap();
    cases.extend(["server", "crawled-server"].map(|schema| (schema, serde_json::from_slice(&stored).unwrap())));
    for name in ["v3", "v4", "v5"] {
        let text = std::fs::read_to_string(repository().join(format!("rulesets/{name}.toml"))).unwrap();
        cases.push(("ruleset", toml::from_str(&text).unwrap()));
    }
    cases
}

/// Each case is a schema name, a JSON pointer into its first valid document, and an invalid value for it.
fn list_invalid_values() -> Vec<(&'static str, &'static str, Value)> {
    vec![
        ("access", "/totals/byRule/0/decision", json!("deny")),
        ("access-line", "/tools/0/digest", json!("sha256-short")),
        ("access-rules", "/rule/0/action", json!("deny")),
        ("approved", "/packages/0", json!("notes")),
        ("crawled-server", "/endpoints/0/transport", json!("stdio")),
        ("diff", "/causes/0/blockingFindings/lost", json!(-1)),
        ("drift", "/0/servers/0/changes/0/kind", json!("renamed")),
        ("drift-line", "/step", json!(0)),
        ("figures", "/scores/rulesets/0/serversBlocked", json!(0.5)),
        ("grep", "/matches", json!({"findings": 1, "servers": 1})),
        ("inventory", "/servers/0/standing", json!("safe")),
        ("inventory-line", "/identity", json!({"kind": "named", "name": "a", "token": "t"})),
        ("manifest", "/formatVersion", json!(2)),
        ("pins-approve", "/approved", json!("yes")),
        ("pins-check", "/kind", json!("suspicious")),
        ("pins-list", "/tools/0/schema", json!({})),
        ("pins", "/servers/a/0/tools/0/digest", json!("short")),
        ("policy", "/blockAtSeverity", json!("severe")),
        ("rules-list", "/rules/0/tier", json!("warn")),
        ("rules-stress", "/holes/0/sample/field", json!("body")),
        ("ruleset", "/rule/0/severity", json!("severe")),
        ("score", "/notAnswered", json!({"asleep": 1})),
        ("server", "/tools", json!(null)),
        ("verdict", "/score", json!(1.5)),
    ]
}

fn validate_documents(cases: &[Case]) -> Vec<Value> {
    let ajv = Cli::new("node").arg("validate.ts").current_dir(repository().join("tests/peers"));
    let faults = ajv.stdin(json!(cases).to_string()).run().succeeds().jsonl();
    assert_eq!(faults.len(), cases.len());
    faults
}

#[test]
fn schemas_accept_valid_and_reject_invalid_documents() {
    if !repository().join("tests/peers/node_modules/ajv").is_dir() {
        return report_skip("ajv is not installed; run `make -C tests/peers install`");
    }
    let real = collect_valid_documents();
    let refused = real.iter().zip(validate_documents(&real)).filter(|(_, faults)| *faults != json!([]));
    let refused: BTreeSet<String> = refused.map(|((schema, _), faults)| format!("{schema}: {faults}")).collect();
    assert!(refused.is_empty(), "{refused:#?}");

    let corrupt = |(schema, place, value): (&'static str, &str, Value)| {
        let mut document = real.iter().find(|(name, _)| *name == schema).unwrap().1.clone();
        *document.pointer_mut(place).unwrap_or_else(|| panic!("{schema} has no {place}")) = value;
        (schema, document)
    };
    let corrupted: Vec<Case> = list_invalid_values().into_iter().map(corrupt).collect();
    for ((schema, _), faults) in corrupted.iter().zip(validate_documents(&corrupted)) {
        assert_ne!(faults, json!([]), "{schema} takes a wrong document");
    }
}

#[test]
fn every_schema_is_tested_and_listed() {
    let directory = repository().join("docs/schemas");
    let index = std::fs::read_to_string(directory.join("README.md")).unwrap();
    let files = directory.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let published: BTreeSet<String> = files.filter(|file| file.ends_with(".schema.json")).collect();
    let tested = list_invalid_values().into_iter().map(|(schema, ..)| schema).chain(["common"]);
    assert_eq!(published, tested.map(|schema| format!("{schema}.schema.json")).collect());
    for file in published {
        assert!(index.contains(&format!("({file})")), "{file} is not in the README");
    }
}
