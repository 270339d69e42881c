//! Redirects are followed on the same host only.

use census_testbed::{Host, ProtocolVariant, Reply};

use crate::harness::{Crawl, TOOLS, crawl_handler, create_server};

#[test]
fn same_host_redirect_is_followed_in_every_protocol_variant() {
    for variant in ProtocolVariant::ALL {
        let host = Host::start();
        let target = host.mount("/new", create_server(variant));
        let relative = host.mount_handler("/relative", |_| Reply::redirect(307, "/new"));
        let absolute = host.mount_handler("/absolute", move |_| Reply::redirect(308, &target));
        let [first, second] = Crawl::new().crawl_urls([&relative, &absolute]);
        first.assert_tools(&TOOLS);
        second.assert_tools(&TOOLS);
        assert_eq!(first.url, Some(relative), "a server keeps the URL that the registry gave it");
    }
}

#[test]
fn a_redirect_to_another_host_is_not_followed() {
    let other_host = Host::start();
    let target = other_host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let host = Host::start();
    if host.address().ip() == other_host.address().ip() {
        return census_testbed::report_skip("this system has one loopback address");
    }
    Crawl::new().crawl_url(&host.mount_handler("/mcp", move |_| Reply::redirect(307, &target))).assert_failed();
    assert_eq!(other_host.requests().len(), 0);
}

#[test]
fn redirect_loop_stops_at_limit() {
    let (server, host) = crawl_handler(|_| Reply::redirect(307, "/mcp"));
    server.assert_outcome("http_error");
    assert!(host.requests().len() <= 30, "{} requests", host.requests().len());
}
