//! Registry entries that do not describe their server.

use census_testbed::{Entry, Host, ProtocolVariant, Reply};
use serde_json::json;

use crate::harness::{Crawl, TOOLS, crawl_handler, create_server};

#[test]
fn a_web_page_or_another_api_is_not_mcp_and_is_not_retried() {
    for (content_type, body) in [("text/html", "<!doctype html><h1>Welcome</h1>"), ("application/json", r#"{"up":1}"#)]
    {
        let (server, host) = crawl_handler(move |_| Reply::content(content_type, body));
        server.assert_outcome("not_mcp");
        for request in host.requests() {
            assert_eq!(host.count_requests(|other| other.body == request.body), 1, "{request:?}");
        }
    }
}

#[test]
fn the_declared_transport_is_only_a_hint() {
    let host = Host::start();
    let snapshot = Crawl::new().crawl_entries([
        Entry::new("com.example/modern").sse_remote(&host.mount("/modern", create_server(ProtocolVariant::Modern))),
        Entry::new("com.example/sessions")
            .sse_remote(&host.mount("/sessions", create_server(ProtocolVariant::LegacySession))),
        Entry::new("com.example/sse").remote(&host.mount("/sse", create_server(ProtocolVariant::HttpSse))),
    ]);
    assert_eq!(snapshot.servers.len(), 3);
    snapshot.servers.iter().for_each(|server| server.assert_tools(&TOOLS));
}

#[test]
fn http_404_causes_no_request_to_other_paths() {
    let host = Host::start();
    host.mount("/mcp", create_server(ProtocolVariant::Modern));
    Crawl::new().crawl_url(&host.url("/sse")).assert_outcome("not_found");
    assert_eq!(host.count_requests(|request| request.path() != "/sse"), 0);
}

#[test]
fn a_url_template_takes_its_declared_default_or_is_skipped() {
    let (filled, unfilled) = (Host::start(), Host::start());
    filled.mount("/mcp", create_server(ProtocolVariant::Modern));
    let with_default = json!({
        "type": "streamable-http",
        "url": format!("http://{}:{{PORT}}/mcp", filled.address().ip()),
        "variables": {"PORT": {"default": filled.address().port().to_string()}},
    });
    let mut snapshot = Crawl::new().crawl_entries([
        Entry::new("com.example/default").remote_with(with_default),
        Entry::new("com.example/unfilled").remote(&unfilled.url("/{tenant}/mcp")),
    ]);
    snapshot.take_server("com.example/default").assert_tools(&TOOLS);
    snapshot.take_server("com.example/unfilled").assert_outcome("templated_url");
    assert_eq!(unfilled.requests().len(), 0);
}

#[test]
fn an_entry_with_no_version_marked_latest_is_still_found() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let mut snapshot = Crawl::new().crawl_entries([
        Entry::new("com.example/marked").remote(&url),
        Entry::new("com.example/unmarked").older_version("0.9.0").remote(&url),
        Entry::new("com.example/unmarked").status("deleted").remote(&host.url("/deleted")),
    ]);
    snapshot.take_server("com.example/unmarked").assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.path() == "/deleted"), 0);
}
