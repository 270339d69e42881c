//! An entry that exceeds a limit is `too_large` alone, and every command reads the snapshot within 2 GiB.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;

use census_testbed::cli::Cli;
use census_testbed::{Entry, Host, ProtocolVariant, Registry, Reply, Request, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::{CENSUS, Crawl, Snapshot, TOOLS, create_entries, create_server, mount_servers, override_reply};

const LARGE: &str = "com.example/large";
const SMALL: &str = "com.example/small";

fn limit_memory(command: Cli) -> Cli {
    command.wrap_with("sh", &["-c", r#"ulimit -v 2097152 && exec "$@""#, "sh"])
}

fn create_entry(urls: impl IntoIterator<Item = String>) -> Entry {
    urls.into_iter().fold(Entry::new(LARGE), |entry, url| entry.remote(&url))
}

/// Mounts `count` endpoints, whose tools are generated from the endpoint's index on each request.
fn mount_endpoints(host: &Host, count: usize, create_tools: fn(usize) -> Vec<String>) -> Vec<String> {
    let mount = |index| {
        let respond = move |request: &Request| {
            let tools = if request.has_rpc_method("tools/list") { create_tools(index) } else { Vec::new() };
            ScriptedServer::new(ProtocolVariant::Modern, tools).handle_request(request)
        };
        host.mount_handler(&format!("/{index}"), respond)
    };
    (0..count).map(mount).collect()
}

fn create_distinct_tools(endpoint_index: usize) -> Vec<String> {
    (0..10_000).map(|index| format!(r#"{{"name":"t{endpoint_index}_{index}"}}"#)).collect()
}

fn start_registry(entry: Entry) -> Host {
    let host = Host::start();
    let small = Entry::new(SMALL).remote(&host.mount("/mcp", create_server(ProtocolVariant::Modern)));
    host.mount(Registry::PATH, Registry::new([entry, small]));
    host
}

/// Crawls `entry` beside a small server, and returns its record.
#[track_caller]
fn assert_too_large(entry: Entry, expected_limit: &str) -> Value {
    finish_crawl(Crawl::new().with_timeout(300), &start_registry(entry), expected_limit)
}

#[track_caller]
fn finish_crawl(crawl: Crawl, registry: &Host, expected_limit: &str) -> Value {
    limit_memory(crawl.command(&registry.url(""))).run().succeeds().stdout_has("too_large");
    let (snapshot_directory, report_directory) =
        (crawl.output_directory(), crawl.output_directory().with_file_name("report"));
    let create_command = |name| Cli::new(CENSUS).arg(name).arg(&snapshot_directory);
    limit_memory(create_command("score")).run().succeeds();
    limit_memory(create_command("drift").arg(&snapshot_directory)).run().succeeds();
    limit_memory(create_command("report").arg("--out").arg(report_directory)).run().succeeds();

    let mut snapshot = crawl.read_snapshot();
    assert_counts_match_records(&snapshot);
    snapshot.take_server(SMALL).assert_tools(&TOOLS);
    let record = snapshot.read_records().swap_remove(0);
    assert_eq!(
        json!([record["outcome"], record["exceededLimit"], record["tools"]]),
        json!(["too_large", expected_limit, []])
    );
    assert!(record.to_string().len() < 100_000);
    record
}

#[track_caller]
fn assert_counts_match_records(snapshot: &Snapshot) {
    let mut outcomes = BTreeMap::<String, usize>::new();
    for record in snapshot.read_records() {
        for endpoint in record["endpoints"].as_array().unwrap() {
            *outcomes.entry(endpoint["outcome"].as_str().unwrap().to_owned()).or_default() += 1;
        }
    }
    let answered: Vec<_> = snapshot.servers.iter().filter(|server| server.outcome == "ok").collect();
    let tool_count: usize = answered.iter().map(|server| server.tools().len()).sum();
    let counts = &snapshot.read_manifest()["counts"];
    assert_eq!(
        json!([counts["servers"], counts["serversAnswered"], counts["tools"], counts["outcomes"]]),
        json!([snapshot.servers.len(), answered.len(), tool_count, outcomes])
    );
}

#[test]
fn entry_with_too_many_remotes_is_not_probed() {
    let host = Host::start();
    for remote_count in [101, 1000] {
        assert_too_large(create_entry(mount_endpoints(&host, remote_count, create_distinct_tools)), "remote_count");
    }
    assert_eq!(host.requests().len(), 0);
}

#[test]
fn entry_with_the_maximum_of_remotes_is_probed() {
    let host = Host::start();
    Crawl::new().crawl_entries([create_entry(mount_servers(&host, ProtocolVariant::Modern, 100))]).assert_all_listed(1);
}

#[test]
fn tools_of_all_remotes_count_together() {
    let host = Host::start();
    let record = assert_too_large(create_entry(mount_endpoints(&host, 11, create_distinct_tools)), "tool_count");
    assert_eq!(record["endpoints"][10]["toolCount"], 10_000);
}

#[test]
fn mirrors_of_one_list_count_once() {
    let host = Host::start();
    let snapshot = Crawl::new().crawl_entries([create_entry(mount_endpoints(&host, 11, |_| create_distinct_tools(0)))]);
    assert_eq!(snapshot.read_manifest()["counts"]["tools"], 10_000);
    assert_counts_match_records(&snapshot);
}

#[test]
fn bytes_of_all_remotes_count_together_after_a_resume() {
    let host = Host::start();
    let create_tools = |index| vec![format!(r#"{{"name":"t{index}","description":"{}"}}"#, "a".repeat(16_000_000))];
    let registry = start_registry(create_entry(mount_endpoints(&host, 17, create_tools)));
    let crawl = Crawl::new().with_timeout(300);
    // A limit of 100 MB on the journal's size stops the first run.
    let interrupted =
        crawl.command(&registry.url("")).wrap_with("sh", &["-c", r#"ulimit -f 200000 && exec "$@""#, "sh"]);
    limit_memory(interrupted).run().exits_with(2).stderr_has("File too large");
    finish_crawl(crawl, &registry, "server_bytes");
    assert!(host.count_requests(|request| request.has_rpc_method("tools/list")) < 17 + 6);
}

#[test]
fn instructions_and_server_info_count_towards_the_record() {
    // The first endpoint's instructions are stored twice, so four of them exceed the limit only once written.
    for (replaced_text, endpoint_count) in [(ScriptedServer::INSTRUCTIONS, 4), ("scripted-server", 5)] {
        let host = Host::start();
        let inflate = move |_: &_, reply: Reply| reply.replace(replaced_text, &"a".repeat(14_000_000));
        let mount = |index| {
            host.mount_handler(
                &format!("/{index}"),
                override_reply(create_server(ProtocolVariant::Legacy), "initialize", inflate),
            )
        };
        assert_too_large(create_entry((0..endpoint_count).map(mount)), "server_bytes");
    }
}

#[test]
fn long_name_of_a_tool_or_entry_is_too_large() {
    let host = Host::start();
    let urls = mount_endpoints(&host, 1, |_| vec![json!({"name": "a".repeat(1025)}).to_string()]);
    assert_too_large(create_entry(urls), "name_bytes");

    let mut entry = Entry::new(&format!("{LARGE}{}", "é".repeat(500_000))).remote(&host.url("/unused"));
    entry.0["server"]["version"] = "1".repeat(1_000_000).into();
    assert_too_large(entry, "name_bytes");
    assert_eq!(host.count_requests(|request| request.path() == "/unused"), 0);
}

#[test]
fn url_is_limited_while_its_slots_are_filled() {
    let host = Host::start();
    for (slot_count, default_bytes) in [(80_000, 80_000), (2000, 5), (1, 80_000)] {
        let url = host.url(&format!("/{}", "{a}".repeat(slot_count)));
        let remote = json!({"url": url, "variables": {"a": {"default": "x".repeat(default_bytes)}}});
        assert_too_large(Entry::new(LARGE).remote_with(remote), "url_bytes");
    }
    assert_eq!(host.requests().len(), 0);
}

#[test]
fn long_target_url_is_crawled_under_a_truncated_name() {
    let host = Host::start();
    let url = format!("{}?tools={}", host.mount("/mcp", create_server(ProtocolVariant::Modern)), "a,".repeat(1500));
    let crawl = Crawl::new();
    crawl.targets_command(format!("{url}x\n{url}y")).run().succeeds();
    crawl.read_snapshot().assert_all_listed(2);
}

#[test]
fn oversized_registry_page_is_requested_in_smaller_pages() {
    let host = Host::start();
    let mut entries = create_entries(mount_servers(&host, ProtocolVariant::Modern, 40));
    for entry in entries.iter_mut().step_by(4) {
        entry.0["server"]["description"] = "a".repeat(1_800_000).into();
    }
    let snapshot = Crawl::new().crawl_entries(entries);
    snapshot.assert_all_listed(40);
    assert_eq!(snapshot.read_manifest()["partial"], json!([]));
}

#[test]
fn vet_remote_applies_the_same_limits() {
    let host = Host::start();
    let long_name =
        host.mount("/name", ScriptedServer::new(ProtocolVariant::Modern, [json!({"name": "a".repeat(1025)})]));
    let servers = json!({
        "long-name": {"url": long_name},
        "long-url": {"url": host.url(&format!("/{}", "a".repeat(9000)))},
        "many-tools": {"url": host.mount("/many", ScriptedServer::new(ProtocolVariant::Modern, ["{}"; 10_001]))},
        "small": {"url": host.mount("/small", create_server(ProtocolVariant::Modern))},
    });
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join(".mcp.json"), json!({"mcpServers": servers}).to_string()).unwrap();
    let command = Cli::new(CENSUS).args(["vet", "--remote", "--format", "jsonl", "--project"]).arg(project.path());
    let verdicts = limit_memory(command).env("HOME", project.path()).run().exits_with(1).jsonl();
    assert_eq!(verdicts.len(), 4);
    for verdict in verdicts {
        let is_small = verdict["server"] == "small";
        assert_eq!(verdict["allow"], is_small, "{verdict}");
        assert_eq!(verdict.to_string().contains("too_large"), !is_small, "{verdict}");
    }
    assert_eq!(host.count_requests(|request| request.path().len() > 9000), 0);
}
