//! Nonconforming behavior before `tools/list`.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use census_testbed::{Host, ProtocolVariant, Reply, Request};

use crate::harness::{Crawl, TOOLS, crawl_handler, create_server, override_reply};

#[test]
fn status_of_initialized_notification_is_ignored() {
    for status in [200, 204, 400] {
        let answer = move |_: &_, _| Reply::status(status);
        crawl_handler(override_reply(
            create_server(ProtocolVariant::LegacySession),
            "notifications/initialized",
            answer,
        ))
        .0
        .assert_tools(&TOOLS);
    }
}

#[test]
fn string_response_id_matches_numeric_request_id() {
    let server = create_server(ProtocolVariant::Legacy).streaming();
    let (server, _) = crawl_handler(move |request| match &request.message()["id"] {
        id if id.is_number() => {
            server.handle_request(request).replace(&format!(r#""id":{id}"#), &format!(r#""id":"{id}""#))
        }
        _ => server.handle_request(request),
    });
    server.assert_tools(&TOOLS);
}

#[test]
fn http_402_ends_attempt() {
    let (server, host) =
        crawl_handler(override_reply(create_server(ProtocolVariant::Legacy), "initialize", |_, _| Reply::status(402)));
    server.assert_outcome("payment_required");
    assert!(host.requests().last().unwrap().has_rpc_method("initialize"));
    assert_eq!(host.count_requests(|request| request.has_rpc_method("initialize")), 1);
}

#[test]
fn cold_start_timeout_is_retried() {
    let host = Host::start();
    let first_request_time = OnceLock::new();
    let url = host.mount_handler("/mcp", move |request| {
        let is_warm = first_request_time.get_or_init(Instant::now).elapsed() >= Duration::from_secs(2);
        if is_warm { create_server(ProtocolVariant::Modern).handle_request(request) } else { Reply::no_response() }
    });
    Crawl::new().with_timeout(2).crawl_url(&url).assert_tools(&TOOLS);
}

#[test]
fn a_legacy_server_is_read_however_it_fails_a_modern_request() {
    let failures: [fn(&Request) -> Reply; 4] = [
        |_| Reply::no_response(),
        |_| Reply::status(404),
        |_| Reply::status(500),
        |request| Reply::error(request, -32601, "Method not found"),
    ];
    let hosts = failures.map(|fail| {
        let host = Host::start();
        host.mount_handler("/mcp", move |request| match request.header("mcp-protocol-version") {
            Some(revision) if revision == ProtocolVariant::Modern.revision() => fail(request),
            _ => create_server(ProtocolVariant::Legacy).handle_request(request),
        });
        host
    });
    let urls = hosts.each_ref().map(|host| host.url("/mcp"));
    for server in Crawl::new().with_timeout(6).crawl_urls(urls.each_ref().map(String::as_str)) {
        server.assert_tools(&TOOLS);
    }
}

#[test]
fn auth_or_payment_error_causes_no_protocol_fallback() {
    for status in [401, 402, 403] {
        let (_, host) = crawl_handler(move |_| Reply::status(status));
        assert_eq!(host.requests().len(), 1, "after {status}");
    }
}

#[test]
fn unsupported_version_error_falls_back_to_older_revision() {
    let handler = override_reply(create_server(ProtocolVariant::Legacy), "initialize", |request, reply| {
        if request.message()["params"]["protocolVersion"].as_str() <= Some(ProtocolVariant::Legacy.revision()) {
            reply
        } else {
            Reply::error(request, -32602, "Unsupported protocol version").with_status(400)
        }
    });
    crawl_handler(handler).0.assert_tools(&TOOLS);
}

#[test]
fn bot_challenge_is_recorded_without_retry() {
    let (server, host) = crawl_handler(|_| Reply::content("text/html", "<h1>Are you a robot?</h1>").with_status(403));
    server.assert_outcome("auth_required");
    let [request] = &host.requests()[..] else { panic!("expected one request: {:?}", host.requests()) };
    assert!(request.header("user-agent").unwrap().starts_with(concat!("mcp-census/", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn tools_are_listed_without_the_capability() {
    for variant in [ProtocolVariant::Modern, ProtocolVariant::Legacy] {
        let (server, _) = crawl_handler(move |request| {
            create_server(variant).handle_request(request).replace(r#"{"tools":{}}"#, "{}")
        });
        server.assert_tools(&TOOLS);
    }
}
