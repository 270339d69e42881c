//! The outcomes of an attempt.

use std::time::Duration;

use census_testbed::{
    CertificateAuthority, ClosedPort, Host, HostOptions, ProtocolVariant, Reply, ScriptedServer,
    create_unresolvable_url,
};

use crate::harness::{Crawl, TOOLS, crawl_handler, create_entries, create_once_flag, create_server, override_reply};

#[test]
fn http_status_maps_to_outcome() {
    let cases = [
        (401, "auth_required"),
        (402, "payment_required"),
        (403, "auth_required"),
        (404, "not_found"),
        (429, "rate_limited"),
        (500, "http_error"),
        (503, "http_error"),
    ];
    let hosts = cases.map(|_| Host::start());
    let urls: [_; 7] =
        std::array::from_fn(|index| hosts[index].mount_handler("/mcp", move |_| Reply::status(cases[index].0)));
    let servers = Crawl::new().crawl_urls(urls.each_ref().map(String::as_str));
    assert_eq!(servers.map(|server| server.outcome), cases.map(|(_, outcome)| outcome));
}

#[test]
fn connect_dns_and_tls_failures_are_distinguished() {
    let closed = ClosedPort::reserve();
    let untrusted =
        Host::start_with(HostOptions { authority: Some(&CertificateAuthority::generate()), ..HostOptions::default() });
    let https = untrusted.mount("/mcp", create_server(ProtocolVariant::Modern));
    let servers = Crawl::new().crawl_urls([&closed.url("/mcp"), &create_unresolvable_url(), &https]);
    assert_eq!(servers.map(|server| server.outcome), ["connect", "dns", "tls"]);
    assert_eq!(untrusted.requests().len(), 0);
}

#[test]
fn https_is_read_when_its_authority_is_trusted() {
    let authority = CertificateAuthority::generate();
    let host = Host::start_with(HostOptions { authority: Some(&authority), ..HostOptions::default() });
    Crawl::new()
        .with_ca(&authority)
        .crawl_url(&host.mount("/mcp", create_server(ProtocolVariant::LegacySession)))
        .assert_tools(&TOOLS);
}

#[test]
fn unresponsive_and_slow_servers_time_out() {
    let (unresponsive_host, slow_host) = (Host::start(), Host::start());
    let slow_stream =
        |_: &_, _| Reply::events("").with_infinite_body(": still here\n\n".into(), Duration::from_millis(100));
    let servers = Crawl::new().with_timeout(2).crawl_urls([
        &unresponsive_host.mount_handler("/mcp", |_| Reply::no_response()),
        &slow_host
            .mount_handler("/mcp", override_reply(create_server(ProtocolVariant::Modern), "tools/list", slow_stream)),
    ]);
    assert_eq!(servers.map(|server| server.outcome), ["timeout", "timeout"]);
}

#[test]
fn infinite_body_is_too_large() {
    let infinite_body = |_: &_, _| {
        Reply::json(r#"{"result":{"tools":[{"name":""#).with_infinite_body("x".repeat(1 << 20), Duration::ZERO)
    };
    crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", infinite_body))
        .0
        .assert_outcome("too_large");
}

#[test]
fn an_error_or_a_result_without_a_list_is_a_protocol_error() {
    let host = Host::start();
    let mount_list_handler = |path, reply: fn(&_) -> Reply| {
        host.mount_handler(
            path,
            override_reply(create_server(ProtocolVariant::Legacy), "tools/list", move |request, _| reply(request)),
        )
    };
    let servers = Crawl::new().crawl_urls([
        &mount_list_handler("/error", |request| Reply::error(request, -32603, "Internal error")),
        &mount_list_handler("/no-list", |request| Reply::result(request, "{}")),
        &mount_list_handler("/wrong-type", |request| Reply::result(request, r#"{"tools":"none"}"#)),
    ]);
    assert_eq!(servers.map(|server| server.outcome), ["protocol_error"; 3]);
}

#[test]
fn empty_or_truncated_response_is_a_failure() {
    let host = Host::start();
    let mount_list_handler = |path, change: fn(Reply) -> Reply| {
        host.mount_handler(
            path,
            override_reply(create_server(ProtocolVariant::Legacy), "tools/list", move |_, reply| change(reply)),
        )
    };
    let servers = Crawl::new().crawl_urls([
        &mount_list_handler("/accepted", |_| Reply::status(202)),
        &mount_list_handler("/empty-json", |_| Reply::json("")),
        &mount_list_handler("/empty-stream", |_| Reply::events("")),
        &mount_list_handler("/cut", Reply::with_truncated_body),
    ]);
    servers.iter().for_each(|server| server.assert_failed());
}

#[test]
fn empty_tool_list_is_ok() {
    crawl_handler(|request| ScriptedServer::new(ProtocolVariant::Modern, &TOOLS[..0]).handle_request(request))
        .0
        .assert_tools(&[]);
}

#[test]
fn transient_failure_is_retried() {
    let failures: [fn(Reply) -> Reply; 3] =
        [|_| Reply::status(503), |_| Reply::status(429).header("retry-after", "1"), Reply::with_truncated_body];
    let hosts = failures.map(|fail| {
        let (host, is_first_call) = (Host::start(), create_once_flag());
        let flaky = move |_: &_, reply| if is_first_call() { fail(reply) } else { reply };
        host.mount_handler("/mcp", override_reply(create_server(ProtocolVariant::Modern), "tools/list", flaky));
        host
    });
    let urls = hosts.each_ref().map(|host| host.url("/mcp"));
    for server in Crawl::new().crawl_urls(urls.each_ref().map(String::as_str)) {
        server.assert_tools(&TOOLS);
    }
}

#[test]
fn opted_out_url_is_recorded_without_request() {
    let host = Host::start();
    let opted_out_url = host.mount("/unwilling/mcp", create_server(ProtocolVariant::Modern));
    let allowed_url = host.mount("/willing/mcp", create_server(ProtocolVariant::Modern));
    let servers =
        Crawl::new().with_file_flag("--opt-out", host.url("/unwilling")).crawl_urls([&opted_out_url, &allowed_url]);
    assert_eq!(servers.map(|server| server.outcome), ["opted_out", "ok"]);
    assert_eq!(host.count_requests(|request| request.path().starts_with("/unwilling")), 0);
}

#[test]
fn nesting_near_depth_limit_does_not_abort_crawl_or_corrupt_snapshot() {
    let host = Host::start();
    let mut urls = Vec::new();
    for depth in [200].into_iter().chain(250..257) {
        let nest = format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        let tool = format!(r#"{{"name":"deep","inputSchema":{nest}}}"#);
        urls.push(host.mount(&format!("/tool/{depth}"), ScriptedServer::new(ProtocolVariant::Legacy, [tool])));
        let deepen = move |_: &_, reply: Reply| reply.replace(r#""1.2.3""#, &nest);
        urls.push(host.mount_handler(
            &format!("/info/{depth}"),
            override_reply(create_server(ProtocolVariant::Legacy), "initialize", deepen),
        ));
    }
    let snapshot = Crawl::new().crawl_entries(create_entries(&urls));
    let outcomes: Vec<_> = snapshot.servers.iter().map(|server| server.outcome.as_str()).collect();
    assert_eq!((&outcomes[..2], &outcomes[14..]), (&["ok"; 2][..], &["too_large"; 2][..]));
}
