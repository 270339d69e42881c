//! From registry entries to endpoints and servers.

use census_testbed::{Entry, Host, ProtocolVariant, Registry, Reply, ScriptedServer};

use crate::harness::{Crawl, TOOLS, create_server};

#[test]
fn shared_url_is_probed_once_and_recorded_for_each_entry() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let names = ["com.example/a", "net.example/b", "org.example/c"];
    let snapshot = Crawl::new()
        .crawl_registry(&Registry::new(names.map(|name| Entry::new(name).remote(&url))).max_page_size(1).start());

    assert_eq!(snapshot.names(), names);
    snapshot.servers.iter().for_each(|server| server.assert_tools(&TOOLS));
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 1);
}

#[test]
fn tools_of_two_remotes_are_merged_without_duplicates() {
    let host = Host::start();
    let first = host.mount("/mcp", ScriptedServer::new(ProtocolVariant::Modern, &TOOLS[..2]));
    let second = host.mount("/sse", ScriptedServer::new(ProtocolVariant::HttpSse, &TOOLS[1..]));
    let entry = Entry::new("com.example/two").remote(&first).sse_remote(&second);

    let server = Crawl::new().crawl_entries([entry]).take_server("com.example/two");
    server.assert_tools(&TOOLS);
    assert_eq!(server.url, Some(first));
}

#[test]
fn server_url_is_first_successful_remote_or_first_remote() {
    let host = Host::start();
    let missing = host.url("/missing");
    let locked = host.mount_handler("/locked", |_| Reply::status(401));
    let working = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let mut snapshot = Crawl::new().crawl_entries([
        Entry::new("com.example/partly").remote(&missing).remote(&working),
        Entry::new("com.example/never").remote(&locked).remote(&missing),
    ]);

    let partly = snapshot.take_server("com.example/partly");
    partly.assert_tools(&TOOLS);
    assert_eq!(partly.url, Some(working));
    let never = snapshot.take_server("com.example/never");
    never.assert_outcome("auth_required");
    assert_eq!(never.url, Some(locked));
}

#[test]
fn deleted_entries_and_old_versions_are_never_probed() {
    let (current, forbidden) = (Host::start(), Host::start());
    let url = current.mount("/mcp", create_server(ProtocolVariant::Modern));
    let entries = [
        Entry::new("com.example/active").older_version("0.9.0").remote(&forbidden.url("/old")),
        Entry::new("com.example/active").remote(&url),
        Entry::new("com.example/deleted").status("deleted").remote(&forbidden.url("/deleted")),
        Entry::new("com.example/deprecated").status("deprecated").remote(&url),
    ];
    for registry in [Registry::new(entries.clone()), Registry::new(entries).ignoring_filters()] {
        let mut snapshot = Crawl::new().crawl_registry(&registry.start());
        snapshot.take_server("com.example/active").assert_tools(&TOOLS);
        snapshot.take_server("com.example/deprecated").assert_tools(&TOOLS);
        assert!(snapshot.servers.is_empty(), "{:?}", snapshot.names());
        assert_eq!(forbidden.requests().len(), 0);
    }
}

#[test]
fn entry_without_remotes_is_counted_but_has_no_record() {
    let host = Host::start();
    let remote = Entry::new("com.example/remote").remote(&host.mount("/mcp", create_server(ProtocolVariant::Modern)));
    let snapshot = Crawl::new().crawl_entries([Entry::new("com.example/local"), remote]);
    assert_eq!(snapshot.names(), ["com.example/remote"]);
    assert_eq!(snapshot.read_manifest()["counts"]["entries"], 2);
}

#[test]
fn non_http_remote_is_recorded_as_failure() {
    for server in Crawl::new().crawl_urls(["not a url", "http://", "mailto:nobody@example.com"]) {
        server.assert_failed();
    }
}
