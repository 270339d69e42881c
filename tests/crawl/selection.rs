//! Selection of the entries to crawl.

use census_testbed::{Entry, Host, ProtocolVariant, Registry};

use crate::harness::{Crawl, create_entries, create_server, format_server_name, mount_servers};

#[test]
fn only_flag_accepts_wildcard_or_regex() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let names @ [weather, labs, maps] = ["com.example/weather", "io.github.acme-labs/maps", "io.github.acme/maps"];
    let registry = Registry::new(names.map(|name| Entry::new(name).remote(&url))).start();
    for (pattern, expected_names) in [
        ("io.github.acme/*", &[maps][..]),
        ("*/maps", &[labs, maps]),
        ("acme", &[labs, maps]),
        (".*weather.*", &[weather]),
        ("^com|labs", &[weather, labs]),
    ] {
        let snapshot = Crawl::new().add_flags(&["--only", pattern]).crawl_registry(&registry);
        assert_eq!(snapshot.names(), expected_names, "{pattern}");
        snapshot.assert_partial(pattern);
    }
    Crawl::new()
        .add_flags(&["--only", "nobody/*"])
        .command(&registry.url(""))
        .run()
        .exits_with(2)
        .stderr_has("no entry");
}

#[test]
fn limit_flag_stops_pagination_and_probing() {
    let host = Host::start();
    let registry =
        Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 9))).max_page_size(2).start();
    let snapshot = Crawl::new().add_flags(&["--limit", "3"]).crawl_registry(&registry);
    snapshot.assert_all_listed(3);
    snapshot.assert_partial("limit");
    assert_eq!(
        (registry.requests().len(), host.count_requests(|request| request.has_rpc_method("tools/list"))),
        (2, 3)
    );
}

#[test]
fn sample_is_deterministic_per_seed_and_spans_registry() {
    let host = Host::start();
    let registry = Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 200))).start();
    let [first, again, other] = ["1", "1", "2"]
        .map(|seed| Crawl::new().add_flags(&["--sample", "10", "--seed", seed]).crawl_registry(&registry));
    first.assert_all_listed(10);
    first.assert_partial("sample");
    assert_eq!(first.names(), again.names());
    assert_ne!(first.names(), other.names());
    assert!((first.names()[0]..first.names()[9]).contains(&format_server_name(100).as_str()));
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 30);
}

#[test]
fn latest_only_misses_a_name_with_no_version_marked() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let unmarked = Entry::new("com.example/unmarked").remote(&url).older_version("0.9.0");
    let registry = Registry::new([Entry::new("com.example/marked").remote(&url), unmarked]).start();
    Crawl::new().crawl_registry(&registry).assert_all_listed(2);
    assert_eq!(Crawl::new().add_flags(&["--latest-only"]).crawl_registry(&registry).names(), ["com.example/marked"]);
}

#[test]
fn targets_file_accepts_bom_crlf_comments_and_utf16() {
    let host = Host::start();
    let urls = mount_servers(&host, ProtocolVariant::Modern, 2);
    let text = format!("\u{feff}{0}\r\n\r\n# ours\r\n  {1}  # staging\r\n{0}", urls[0], urls[1]);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for content in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let crawl = Crawl::new();
        crawl.targets_command(content).run().succeeds();
        let snapshot = crawl.read_snapshot();
        snapshot.assert_all_listed(2);
        assert_eq!(snapshot.names(), urls);
    }
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 6);
}

#[test]
fn invalid_list_or_ca_file_fails_before_any_request() {
    let host = Host::start();
    let url = host.url("/mcp");
    Crawl::new().targets_command("# nothing\n").run().exits_with(2).stderr_has("no URL");
    Crawl::new().targets_command(format!("{url}\nmcp\n")).run().exits_with(2).stderr_has("not a URL");
    for flag in ["--opt-out", "--ca-file"] {
        Crawl::new().with_file_flag(flag, "not this").targets_command(&url).run().exits_with(2).stderr_has(&flag[2..]);
    }
    assert_eq!(host.requests().len(), 0);
}
