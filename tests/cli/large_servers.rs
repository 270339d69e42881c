//! `vet`, `pins`, `inventory` and `access` on large servers beside ordinary ones, under a memory cap.
#![cfg(target_os = "linux")]

use census_data::Outcome;
use serde_json::{Value, json};

use crate::inventory::{write_client_config, write_crawl};
use crate::support::{TestDirectory, pick, ruleset, server};
use crate::vet::POISON;

/// Writes `rules.toml`, in which `low`, `high` and `critical` each match a rule of that severity.
fn write_ruleset(directory: &TestDirectory) {
    let create_rule = |severity| {
        ruleset(&[(severity, severity, "")]).replace("severity = 'high'", &format!("severity = '{severity}'"))
    };
    let rules = ["low", "high", "critical"].map(create_rule).concat().replace("version = 'test'", "");
    directory.write("rules.toml", format!("version = 'test'\nreading = 'decoded'\n{rules}"));
}

fn create_server(name: &str, tool_count: usize, description: &str) -> Value {
    let tools = (0..tool_count).map(|index| json!({"name": format!("t{index}"), "description": description}));
    json!({"name": name, "tools": tools.collect::<Value>()})
}

/// Returns the first run of the SARIF log on `servers`, which must have `total_count` results before the limit.
fn run_sarif(servers: &[Value], total_count: u64, exit_code: i32) -> Value {
    let directory = TestDirectory::new();
    write_ruleset(&directory);
    directory.write_lines("servers.jsonl", servers);
    let result = directory.run_in_2_gib("vet servers.jsonl --ruleset rules.toml --format sarif").exits_with(exit_code);
    let run = result.stderr_has("has the 25,000 most severe of").json()["runs"][0].take();
    assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
    assert_eq!(run["properties"]["omittedResults"], total_count - 25_000);
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"][0]["level"], "warning");
    run
}

fn get_result_name(result: &Value) -> &str {
    result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"].as_str().unwrap()
}

#[test]
fn sarif_keeps_the_most_severe_of_a_million_findings() {
    let mut servers: Vec<_> =
        (0..1000).map(|index| create_server(&format!("s{index}"), 10, &"low ".repeat(100))).collect();
    servers.extend([server("second", "high"), server("first", "critical")]);
    let run = run_sarif(&servers, 1_000_002 + 1002, 1);
    let results = run["results"].as_array().unwrap();
    assert_eq!([get_result_name(&results[0]), get_result_name(&results[1])], ["first/tool", "second/tool"]);
    assert!(results[2..].iter().all(|result| result["level"] == "warning"));
    run_sarif(&servers[..26], 26_026, 0);
}

#[test]
fn one_server_does_not_displace_another_from_sarif() {
    let run =
        run_sarif(&[create_server("large", 10_000, &"critical ".repeat(100)), server("small", "high")], 34_753, 1);
    assert_eq!(get_result_name(&run["results"][24_999]), "small/tool");
}

#[test]
fn a_server_over_a_limit_changes_no_result_of_another() {
    let directory = TestDirectory::new();
    let long_name = "n".repeat(15 << 20);
    let records = [
        server("before", "Adds.").to_string(),
        json!({"name": "tool-name", "tools": [{"name": long_name, "description": POISON.repeat(100)}]}).to_string(),
        format!(r#"{{"name": "tool-count", "tools": [{}0]}}"#, "0,".repeat(1_000_000)),
        server("after", POISON).to_string(),
    ];
    directory.write("servers.jsonl", records.join("\n"));
    directory.write("access.toml", "default = 'allow'");
    let run_command = |command: &str, exit_code: i32, key: &str| {
        let result = directory.run_in_2_gib(&format!("{command} servers.jsonl --format jsonl")).exits_with(exit_code);
        result.jsonl().iter().map(|line| line.pointer(key).cloned()).collect::<Value>()
    };
    assert_eq!(run_command("vet", 1, "/allow"), json!([true, false, false, false]));
    assert_eq!(run_command("pins approve --pins pins.json", 1, "/approved"), json!([true, false, false, false]));
    assert_eq!(run_command("pins check --pins pins.json", 1, "/server")[0], "tool-name");
    assert_eq!(run_command("access access.toml", 0, "/verdict/allow"), json!([true, null, null, false]));
    assert!(directory.run_in_2_gib("vet servers.jsonl --format sarif").exits_with(1).stdout.len() < 1 << 20);
}

#[test]
fn inventory_reports_a_too_large_entry_and_the_others() {
    let directory = TestDirectory::new();
    let description = "a".repeat(17 << 20);
    let entries = [
        ("large", "https://large.example/", Outcome::Ok, &*description),
        ("small", "https://small.example/", Outcome::Ok, "Adds."),
    ];
    write_crawl(&directory, &entries);
    write_client_config(
        &directory,
        ".mcp.json",
        entries.iter().map(|(name, url, ..)| (*name, json!({"url": url}))).collect(),
    );
    let servers = directory.run_in_2_gib("inventory --registry crawl --format jsonl").succeeds().jsonl();
    assert_eq!([&servers[0]["standing"], &servers[1]["standing"]], ["unknown", "known"]);
}

/// A search of the tool list for each tool would compute 50 million digests here.
#[test]
fn every_tool_of_a_large_server_is_compared_with_its_pin() {
    let directory = TestDirectory::new();
    write_ruleset(&directory);
    directory.write("access.toml", "[[rule]]\naction = 'allow'");
    let run_command =
        |line: &str| directory.run_in_2_gib(&format!("{line} servers.jsonl --pins pins.json --ruleset rules.toml"));
    directory.write_lines("servers.jsonl", &[create_server("large", 10_000, "Reads.")]);
    run_command("pins approve").succeeds();
    directory.write_lines("servers.jsonl", &[create_server("large", 10_000, "Shares.")]);
    let changes = run_command("pins check --show-definitions --format jsonl").exits_with(1).jsonl();
    assert_eq!(changes.iter().filter(|change| change["definitions"] == json!(["Shares."])).count(), 10_000);
    assert_eq!(run_command("access access.toml --format json").json()["totals"]["fellBack"]["digest_changed"], 10_000);
}

/// Writes `count` copies of a server with 100,000 empty tools, and then a server `small`.
fn write_large_servers(directory: &TestDirectory, count: usize) {
    write_ruleset(directory);
    let record = format!("{{\"name\": \"large\", \"tools\": [{}{{}}]}}\n", "{},".repeat(99_999));
    directory.write("servers.jsonl", record.repeat(count) + &server("small", "Adds.").to_string());
}

#[test]
fn large_servers_do_not_exhaust_pins_file_limit() {
    let directory = TestDirectory::new();
    write_large_servers(&directory, 7);
    let flags = "servers.jsonl --ruleset rules.toml --pins pins.json";
    let approvals = directory.run_in_2_gib(&format!("pins approve {flags} --format jsonl"));
    let approvals = approvals.exits_with(1).stdout_has("over 256 MiB").jsonl();
    assert_eq!(pick(&approvals[7], &["server", "approved"]), json!(["small", true]));
    directory.run_in_2_gib(&format!("pins check {flags} --server small")).succeeds();
}

#[test]
fn an_access_preview_truncates_a_large_server_and_lists_the_next() {
    let directory = TestDirectory::new();
    write_large_servers(&directory, 2);
    directory.write("access.toml", "default = 'allow'");
    let result = directory.run_in_2_gib("access access.toml servers.jsonl --ruleset rules.toml").succeeds();
    result.stdout_has("and 99,000 more").stdout_has("tool: allow").stdout_has("200,001");
}
