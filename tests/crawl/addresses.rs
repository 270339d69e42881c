//! The address policy. Every URL here refers to a server that the test starts.

use std::net::Ipv4Addr;

use census_testbed::{CertificateAuthority, Host, HostOptions, ProtocolVariant, Registry};

use crate::harness::{Crawl, TOOLS, create_entries, create_server, format_server_name};

#[test]
fn loopback_is_rejected_by_default_in_every_notation() {
    let host = Host::start_with(HostOptions { address: Some(Ipv4Addr::LOCALHOST.into()), ..HostOptions::default() });
    host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let spellings = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    let urls = spellings.map(|name| format!("http://{name}:{}/mcp", host.address().port()));

    let snapshot = Crawl::with_flags(&[]).crawl_entries(create_entries(&urls));
    assert_eq!(snapshot.servers.len(), urls.len());
    snapshot.servers.iter().for_each(|server| server.assert_outcome("refused_address"));
    assert_eq!(host.requests().len(), 0);

    for server in Crawl::new().crawl_urls([&urls[0], &urls[2]]) {
        server.assert_tools(&TOOLS);
    }
}

#[test]
fn registry_flag_does_not_allow_endpoints_on_registry_host() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    host.mount(Registry::PATH, Registry::new(create_entries([url])));
    Crawl::with_flags(&[]).crawl_registry(&host).take_server(&format_server_name(0)).assert_outcome("refused_address");
    assert_eq!(host.count_requests(|request| request.path() == "/mcp"), 0);
}

#[test]
fn proxy_variable_does_not_bypass_address_policy() {
    let (host, proxy) = (Host::start(), Host::start());
    let registry = Registry::new(create_entries([host.mount("/mcp", create_server(ProtocolVariant::Modern))])).start();
    let crawl = Crawl::with_flags(&[]);
    let mut command = crawl.command(&registry.url("")).env("no_proxy", "").env("NO_PROXY", "");
    for variable in ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"] {
        command = command.env(variable, proxy.url(""));
    }
    // The registry request may use the proxy, so the proxy also serves the registry.
    proxy.mount(Registry::PATH, Registry::new(create_entries([host.url("/mcp")])));
    command.run().succeeds();

    crawl.read_snapshot().take_server(&format_server_name(0)).assert_outcome("refused_address");
    assert_eq!(host.requests().len(), 0);
    assert_eq!(proxy.count_requests(|request| request.path() == "/mcp"), 0);
}

#[test]
fn allowed_endpoints_ignore_proxy_variables() {
    let authority = CertificateAuthority::generate();
    let secure = Host::start_with(HostOptions { authority: Some(&authority), ..HostOptions::default() });
    let (plain, proxy) = (Host::start(), Host::start());
    let urls = [&plain, &secure].map(|host| host.mount("/mcp", create_server(ProtocolVariant::Modern)));
    let crawl = Crawl::new().with_ca(&authority);
    let mut command = crawl.targets_command(urls.join("\n")).env("no_proxy", "").env("NO_PROXY", "");
    for variable in ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"] {
        command = command.env(variable, proxy.url(""));
    }
    command.run().succeeds();
    crawl.read_snapshot().assert_all_listed(2);
    assert_eq!(proxy.requests().len(), 0);
}
