//! Registry pagination.

use std::time::Duration;

use census_testbed::{ClosedPort, Host, ProtocolVariant, Registry, Reply};

use crate::harness::{Crawl, create_entries, create_once_flag, create_server};

/// Five entries, on three pages.
fn create_paged_registry(host: &Host) -> Registry {
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    Registry::new(create_entries([&url; 5])).max_page_size(2)
}

#[test]
fn every_page_is_read_with_the_same_filter() {
    let host = Host::start();
    let registry = create_paged_registry(&host).start();
    assert_eq!(Crawl::new().crawl_registry(&registry).servers.len(), 5);

    let filters: Vec<_> = registry.requests().iter().map(|request| request.query("version")).collect();
    assert_eq!(filters, vec![filters[0].clone(); 3]);
    assert_eq!(registry.max_in_flight(), 1);
}

#[test]
fn null_or_empty_cursor_ends_pagination() {
    for last in [r#"{"count":1,"nextCursor":null}"#, r#"{"count":1,"nextCursor":""}"#] {
        let host = Host::start();
        let registry = create_paged_registry(&host);
        host.mount_handler(Registry::PATH, move |request| {
            registry.handle_request(request).replace(r#"{"count":1}"#, last)
        });
        assert_eq!(Crawl::new().crawl_registry(&host).servers.len(), 5);
        assert_eq!(host.count_requests(|request| request.path() == Registry::PATH), 3);
    }
}

#[test]
fn failed_page_is_retried() {
    for status in [429, 502] {
        let host = Host::start();
        let (registry, is_first_call) = (create_paged_registry(&host), create_once_flag());
        host.mount_handler(Registry::PATH, move |request| match request.query("cursor") {
            Some(_) if is_first_call() => Reply::status(status),
            _ => registry.handle_request(request),
        });
        assert_eq!(Crawl::new().crawl_registry(&host).servers.len(), 5);
    }
}

#[test]
fn unreachable_registry_exits_2_without_manifest() {
    let closed = ClosedPort::reserve();
    let crawl = Crawl::new();
    crawl.command(&closed.url("")).run().exits_with(2).stderr_has(&closed.url(""));
    assert!(!crawl.output_directory().join("manifest.json").exists());
}

#[test]
fn non_registry_url_exits_2() {
    let host = Host::start();
    Crawl::new().command(&host.url("")).run().exits_with(2).stderr_has("404");
    host.mount_handler(Registry::PATH, |_| Reply::content("text/html", "<!doctype html>"));
    Crawl::new().command(&host.url("")).run().exits_with(2);
}

#[test]
fn an_empty_registry_is_exit_2() {
    let registry = Registry::new([]).start();
    Crawl::new().command(&registry.url("")).run().exits_with(2);
}

#[test]
fn finalized_snapshot_is_not_overwritten() {
    let host = Host::start();
    let registry = create_paged_registry(&host).start();
    let crawl = Crawl::new();
    let read_manifest = || std::fs::read(crawl.output_directory().join("manifest.json")).unwrap();
    crawl.command(&registry.url("")).run().succeeds();
    let (manifest, requests) = (read_manifest(), host.requests().len());

    crawl.command(&registry.url("")).run().exits_with(2);
    assert_eq!((read_manifest(), host.requests().len()), (manifest, requests));
}

#[test]
fn probing_starts_while_a_slow_page_is_awaited_past_the_endpoint_timeout() {
    let (host, slow) = (Host::start(), Host::start());
    let registry = create_paged_registry(&host).max_page_size(3);
    slow.mount_handler(Registry::PATH, move |request| {
        registry.handle_request(request).with_delay(Duration::from_secs(if request.query("cursor").is_some() {
            3
        } else {
            0
        }))
    });
    Crawl::new().with_timeout(2).crawl_registry(&slow).assert_all_listed(5);
    assert!(host.requests()[0].arrival_time < slow.requests()[1].arrival_time + Duration::from_secs(3));
}

#[test]
fn cursor_cycle_ends_pagination_as_partial() {
    let host = Host::start();
    let registry = create_paged_registry(&host);
    let back_to_start = r#"{"nextCursor":"com.example/server-00001:1.0.0"}"#;
    host.mount_handler(Registry::PATH, move |request| {
        registry.handle_request(request).replace(r#"{"count":1}"#, back_to_start)
    });
    let snapshot = Crawl::new().crawl_registry(&host);
    snapshot.assert_all_listed(5);
    snapshot.assert_partial("loops");
}

#[test]
fn failed_pagination_is_resumed_or_finalized_with_allow_partial() {
    let (host, registry_host) = (Host::start(), Host::start());
    let registry = create_paged_registry(&host);
    registry_host.mount_handler(Registry::PATH, move |request| match request.query("cursor") {
        Some(_) => Reply::status(503).header("retry-after", "86400"),
        None => registry.handle_request(request),
    });
    let partial = Crawl::new().add_flags(&["--allow-partial"]).crawl_registry(&registry_host);
    partial.assert_all_listed(2);
    partial.assert_partial("unfinished walk");

    let crawl = Crawl::new();
    crawl.command(&registry_host.url("")).run().exits_with(2).stderr_has("503").stderr_has("--allow-partial");
    let request_count = host.requests().len();
    registry_host.mount(Registry::PATH, create_paged_registry(&host));
    crawl.crawl_registry(&registry_host).assert_all_listed(5);
    assert_eq!(host.requests().len(), request_count);
}
