//! Real tool definitions and real registry entries, served on loopback.

use std::collections::BTreeSet;

use census_testbed::{
    Entry, Host, ProtocolVariant, Registry, ScriptedServer, ServerDefinition, find_shared_corpus, read_corpus_lines,
};
use serde_json::json;

use crate::harness::{Crawl, TOOLS, create_server};

#[test]
fn real_servers_round_trip_with_expected_totals() {
    let Some(corpus) = find_shared_corpus("servers") else { return };
    let definitions: Vec<ServerDefinition> =
        read_corpus_lines(&corpus).iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(definitions.len(), 1872);
    let hosts: [_; 16] = std::array::from_fn(|_| Host::start());
    let entries = definitions.iter().enumerate().map(|(index, definition)| {
        let server = ScriptedServer::new(ProtocolVariant::ALL[index % ProtocolVariant::ALL.len()], &definition.tools)
            .page_size(40);
        let server = if index % 3 == 0 { server.streaming() } else { server };
        Entry::new(&definition.name).remote(&hosts[index % hosts.len()].mount(&format!("/{index}"), server))
    });

    let mut snapshot = Crawl::new().crawl_entries(entries);
    assert_eq!(snapshot.servers.len(), definitions.len());
    for ServerDefinition { name, tools } in &definitions {
        snapshot.take_server(name).assert_tools(&tools.iter().map(|tool| tool.get()).collect::<Vec<_>>());
    }

    let diff = snapshot.run_diff_v3_v4();
    assert_eq!(json!([diff["servers"], diff["tools"]]), json!([1872, 16116]));
    for (measure, v3, v4) in
        [("serversBlocked", 38, 19), ("blockingFindings", 119, 60), ("advisoryFindings", 1104, 1119)]
    {
        assert_eq!(json!([diff["base"][measure], diff["head"][measure]]), json!([v3, v4]), "{measure}");
    }
}

fn read_real_entries() -> Option<Vec<Entry>> {
    let lines = read_corpus_lines(&find_shared_corpus("registry")?);
    assert_eq!(lines.len(), 3148);
    Some(lines.iter().map(|line| Entry(serde_json::from_str(line).unwrap())).collect())
}

/// Points every remote of a latest version at a server on `latest`, and every other remote at `outdated`.
fn move_to_loopback(mut entries: Vec<Entry>, latest: &Host, outdated: &Host) -> Vec<Entry> {
    for (index, entry) in entries.iter_mut().enumerate() {
        let host = if entry.is_latest() { latest } else { outdated };
        let remotes = entry.0["server"].get_mut("remotes").and_then(|remotes| remotes.as_array_mut());
        for (position, remote) in remotes.into_iter().flatten().enumerate() {
            let variant = if remote["type"] == "sse" { ProtocolVariant::HttpSse } else { ProtocolVariant::Modern };
            remote["url"] = host.mount(&format!("/{index}/{position}"), create_server(variant)).into();
        }
    }
    entries
}

#[test]
fn real_entries_are_crawled_at_their_latest_version() {
    let Some(entries) = read_real_entries() else { return };
    let (latest, outdated) = (Host::start(), Host::start());
    let registry = Registry::new(move_to_loopback(entries, &latest, &outdated)).ignoring_filters();

    let snapshot = Crawl::new().crawl_registry(&registry.start());
    assert_eq!(snapshot.read_manifest()["counts"]["entries"], 1234);
    assert_eq!(snapshot.servers.len(), 507);
    snapshot.servers.iter().for_each(|server| server.assert_tools(&TOOLS));
    assert_eq!(latest.requests().iter().map(|request| request.path()).collect::<BTreeSet<_>>().len(), 645);
    assert_eq!(outdated.requests().len(), 0);
}

#[test]
fn dry_run_reads_every_real_entry_without_connecting() {
    let Some(entries) = read_real_entries() else { return };
    let plan = |entries, flags: &[&str]| {
        let registry = Registry::new(entries).ignoring_filters().start();
        let crawl = Crawl::with_flags(flags);
        let run = crawl.command(&registry.url("")).run().succeeds();
        assert!(!crawl.output_directory().join("manifest.json").exists());
        assert_eq!(registry.requests().len(), 32, "pages of 100");
        run.stdout.replace(',', "")
    };

    // The real URLs are passed only after a dry run has sent no request to their loopback replacements.
    let mock_host = Host::start();
    plan(move_to_loopback(entries.clone(), &mock_host, &mock_host), &["--dry-run", "--allow-private"]);
    assert_eq!(mock_host.requests().len(), 0);

    let plan = plan(entries, &["--dry-run"]);
    assert!(plan.contains("1234") && plan.contains("507"), "{plan}");
}
