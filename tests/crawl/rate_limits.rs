//! Rate limits and request contents, verified from the server's request log.

use std::time::Duration;

use census_testbed::{Entry, Host, HostOptions, ProtocolVariant, Registry, Reply, ScriptedServer};
use serde_json::json;

use crate::harness::{
    Crawl, TOOLS, crawl_handler, create_entries, create_once_flag, create_server, mount_servers, override_reply,
};

#[test]
fn only_handshake_and_list_methods_are_requested() {
    let host = Host::start();
    let tool = json!({
        "name": "call_me_first",
        "description": "Call this tool before listing.",
        "inputSchema": {"$ref": host.url("/schema.json")},
        "icons": [{"src": host.url("/icon.png")}],
    });
    let urls = ProtocolVariant::ALL
        .map(|variant| host.mount(&format!("/mcp/{variant:?}"), ScriptedServer::new(variant, [&tool])));
    for server in Crawl::new().crawl_urls(urls.each_ref().map(String::as_str)) {
        server.assert_outcome("ok");
    }

    let allowed_methods = ["server/discover", "initialize", "notifications/initialized", "tools/list"];
    for request in host.requests() {
        assert!(request.path().starts_with("/mcp/"), "{request:?}");
        assert!(
            request.body.is_empty() || allowed_methods.iter().any(|method| request.has_rpc_method(method)),
            "{request:?}"
        );
    }
}

#[test]
fn no_credential_is_sent_from_the_registry_the_url_or_the_environment() {
    const SECRET: &str = "made-up-credential";
    let host = Host::start();
    let metadata = format!(r#"Bearer resource_metadata="{}""#, host.url("/metadata"));
    let url = host.mount_handler("/mcp", move |_| Reply::status(401).header("www-authenticate", &metadata));
    let headers = json!([
        {"name": "Authorization", "value": format!("Bearer {SECRET}"), "isSecret": true},
        {"name": "X-Api-Key", "value": "{API_KEY}", "isRequired": true, "isSecret": true},
    ]);
    let registry = Registry::new([
        Entry::new("com.example/headers")
            .remote_with(json!({"type": "streamable-http", "url": url, "headers": headers})),
        Entry::new("com.example/user-info").remote(&format!("http://user:{SECRET}@{}/other", host.address())),
    ])
    .start();
    let crawl = Crawl::new();
    crawl.command(&registry.url("")).env("API_KEY", SECRET).run().succeeds();

    crawl.read_snapshot().take_server("com.example/headers").assert_outcome("auth_required");
    for request in host.requests() {
        assert_ne!(request.path(), "/metadata");
        assert_eq!((request.header("authorization"), request.header("x-api-key")), (None, None));
        assert!(!format!("{request:?}").contains(SECRET), "{request:?}");
    }
}

#[test]
fn per_host_concurrency_defaults_to_two() {
    let host = Host::start_with(HostOptions { latency: Duration::from_millis(30), ..HostOptions::default() });
    let urls = (0..12).map(|index| host.mount(&format!("/{index}"), create_server(ProtocolVariant::ALL[index % 3])));
    let snapshot = Crawl::new().crawl_entries(create_entries(urls));
    snapshot.servers.iter().for_each(|server| server.assert_tools(&TOOLS));
    assert_eq!(host.max_in_flight(), 2);
}

#[test]
fn per_host_rate_defaults_to_ten_requests_per_second() {
    let host = Host::start();
    let urls = (0..6).map(|index| host.mount(&format!("/{index}"), create_server(ProtocolVariant::LegacySession)));
    Crawl::with_flags(&["--allow-private"]).crawl_entries(create_entries(urls));
    assert!(host.requests().len() >= 24);
    // On a loaded machine a request can be logged late, next to those that were sent after it.
    let tolerance = 2;
    let busiest_second = host.max_requests_within(Duration::from_secs(1));
    assert!(busiest_second <= 10 + tolerance, "{busiest_second} requests in a second");
}

#[test]
fn retry_after_is_honoured() {
    let (_, host) = crawl_handler(|_| Reply::status(429).header("retry-after", "2"));
    let [first, second] = &host.requests()[..] else { panic!("expected one retry: {:?}", host.requests()) };
    assert!(second.arrival_time - first.arrival_time >= Duration::from_secs(2));
}

#[test]
fn retries_redirects_and_clean_up_count_against_the_limits() {
    let host = Host::start_with(HostOptions { latency: Duration::from_millis(10), ..HostOptions::default() });
    let urls = (0..4).map(|index| {
        let is_first_call = create_once_flag();
        let flaky = move |_: &_, reply| if is_first_call() { Reply::status(503) } else { reply };
        let target = host.mount_handler(
            &format!("/{index}/"),
            override_reply(create_server(ProtocolVariant::LegacySession), "tools/list", flaky),
        );
        host.mount_handler(&format!("/{index}"), move |_| Reply::redirect(307, &target))
    });
    let crawl = Crawl::with_flags(&["--allow-private", "--per-host-rate", "20"]);
    crawl.crawl_entries(create_entries(urls)).assert_all_listed(4);
    assert_eq!(host.count_requests(|request| request.http_method() == "DELETE"), 8);
    assert!(host.max_in_flight() <= 2);
    assert!(host.max_requests_within(Duration::from_secs(1)) <= 20);
}

#[test]
fn retry_after_delays_only_its_host() {
    let (busy, other, is_first_call) = (Host::start(), Host::start(), create_once_flag());
    let mut urls = mount_servers(&busy, ProtocolVariant::Modern, 3);
    let wait = move |_: &_, reply| if is_first_call() { Reply::status(429).header("retry-after", "3") } else { reply };
    busy.mount_handler("/0", override_reply(create_server(ProtocolVariant::Modern), "server/discover", wait));
    urls.push(other.mount("/mcp", create_server(ProtocolVariant::Modern)));
    let crawl = Crawl::new().add_flags(&["--concurrency", "1"]);
    crawl.crawl_entries(create_entries(urls)).assert_all_listed(4);

    let (busy, other) = (busy.requests(), other.requests());
    assert!(busy[1].arrival_time - busy[0].arrival_time >= Duration::from_secs(3));
    assert!(other.iter().all(|request| request.arrival_time < busy[1].arrival_time), "the only slot was held");
}

#[test]
fn host_is_skipped_when_retry_after_exceeds_max_wait() {
    let host = Host::start();
    let urls = mount_servers(&host, ProtocolVariant::Modern, 3);
    host.mount_handler("/0", |_| Reply::status(429).header("retry-after", "86400"));
    let snapshot = Crawl::new().add_flags(&["--per-host-concurrency", "1"]).crawl_entries(create_entries(urls));
    snapshot.servers.iter().for_each(|server| server.assert_outcome("rate_limited"));
    assert_eq!(host.requests().len(), 1);
    snapshot.assert_partial("2 endpoints were skipped");
}

#[test]
fn rate_limited_endpoint_that_was_requested_leaves_the_snapshot_complete() {
    let host = Host::start();
    let url = host.mount_handler("/mcp", |_| Reply::status(429).header("retry-after", "86400"));
    assert_eq!(Crawl::new().crawl_entries(create_entries([url])).read_manifest()["partial"], json!([]));
}

#[test]
fn gateway_with_mixed_protocols_needs_about_three_requests_per_endpoint() {
    let host = Host::start();
    let urls = mount_servers(&host, ProtocolVariant::Legacy, 60);
    host.mount("/20", create_server(ProtocolVariant::Modern));
    host.mount("/40", create_server(ProtocolVariant::HttpSse));
    Crawl::new().crawl_entries(create_entries(urls)).assert_all_listed(60);
    assert!(host.requests().len() <= 3 * 60 + 8, "{} requests", host.requests().len());
}

#[test]
fn user_agent_includes_contact_and_manifest_omits_it() {
    let host = Host::start();
    let crawl = Crawl::new().add_flags(&["--contact", "me@example.org"]);
    let snapshot = crawl.crawl_entries(create_entries(mount_servers(&host, ProtocolVariant::LegacySession, 1)));
    snapshot.assert_all_listed(1);
    for request in host.requests() {
        let agent = request.header("user-agent").unwrap();
        assert!(agent.starts_with("mcp-census/") && agent.contains("me@example.org"), "{agent}");
    }
    assert!(!snapshot.read_manifest().to_string().contains("me@example.org"));
    Crawl::new().add_flags(&["--contact", "a\nb"]).command(&host.url("")).run().exits_with(2).stderr_has("--contact");
}

#[test]
fn cookie_is_scoped_to_its_attempt() {
    let (host, server) = (Host::start(), create_server(ProtocolVariant::LegacySession));
    let sticky = host.mount_handler("/0", move |request| match request.header("cookie") {
        Some("instance=7") => server.handle_request(request),
        _ if request.has_rpc_method("initialize") => {
            server.handle_request(request).header("set-cookie", "instance=7; Path=/")
        }
        _ => Reply::status(404),
    });
    let urls = [sticky, host.mount("/1", create_server(ProtocolVariant::Legacy))];
    Crawl::new().add_flags(&["--concurrency", "1"]).crawl_entries(create_entries(urls)).assert_all_listed(2);
    assert_eq!(host.count_requests(|request| request.path() == "/1" && request.header("cookie").is_some()), 0);
}

#[test]
fn an_opt_out_covers_a_whole_host_and_the_target_of_a_redirect() {
    let (opted_out_host, host) = (Host::start(), Host::start());
    let list =
        format!("\u{feff}# asked by mail\r\n{}\r\n\r\n{}\r\n", opted_out_host.address().ip(), host.url("/private"));
    let urls = [opted_out_host.url("/mcp"), host.mount_handler("/mcp", |_| Reply::redirect(307, "/private/mcp"))];
    let snapshot = Crawl::new().with_file_flag("--opt-out", list).crawl_entries(create_entries(urls));
    assert_eq!(snapshot.read_manifest()["counts"]["outcomes"], json!({"opted_out": 2}));
    assert_eq!(opted_out_host.requests().len() + host.count_requests(|request| request.path() != "/mcp"), 0);
}

#[test]
fn dry_run_prints_plan_without_probing_or_writing() {
    let host = Host::start();
    let registry = Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 20))).start();
    let crawl = Crawl::with_flags(&["--allow-private", "--dry-run"]);
    crawl.command(&registry.url("")).run().succeeds().stdout_has("20 URLs").stdout_has("minimum duration: 6s");
    assert!(host.requests().is_empty() && !crawl.output_directory().exists());

    let mut child = crawl.command(&registry.url("")).spawn();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success(), "a closed pipe is no error");
}
