//! Complete replies whose HTTP body or SSE event is not terminated.

use std::time::Duration;

use census_testbed::{Host, ProtocolVariant, Registry, Reply};

use crate::harness::{Crawl, TOOLS, create_entries, create_server, mount_servers, override_reply};

const BODY_TERMINATIONS: [fn(Reply) -> Reply; 3] = [Reply::with_open_body, Reply::with_connection_reset, |reply| {
    reply.with_infinite_body(" ".into(), Duration::from_millis(20))
}];

#[test]
fn complete_json_is_read_from_unterminated_body() {
    let host = Host::start();
    let scripts = BODY_TERMINATIONS
        .map(|end| override_reply(create_server(ProtocolVariant::Modern), "tools/list", move |_, reply| end(reply)));
    let urls = (0..).zip(scripts).map(|(index, handler)| host.mount_handler(&format!("/{index}"), handler));
    Crawl::new().crawl_entries(create_entries(urls)).assert_all_listed(3);
}

#[test]
fn complete_event_is_read_without_blank_line() {
    let host = Host::start();
    let cases = BODY_TERMINATIONS.into_iter().flat_map(|end| [(end, "\n"), (end, "")]);
    let urls = cases.enumerate().map(|(index, (end, line_end))| {
        let remove_terminator = move |_: &_, reply: Reply| end(reply.replace("\n\n", line_end));
        host.mount_handler(
            &format!("/{index}"),
            override_reply(create_server(ProtocolVariant::Modern).streaming(), "tools/list", remove_terminator),
        )
    });
    Crawl::new().crawl_entries(create_entries(urls)).assert_all_listed(6);
}

#[test]
fn partial_reply_with_open_body_times_out() {
    let host = Host::start();
    let truncate = |_: &_, reply: Reply| reply.replace(&format!(",{}]", TOOLS[2]), "").with_open_body();
    let servers = Crawl::new().with_timeout(1).crawl_urls([
        &host.mount_handler("/json", override_reply(create_server(ProtocolVariant::Legacy), "tools/list", truncate)),
        &host.mount_handler(
            "/events",
            override_reply(create_server(ProtocolVariant::Legacy).streaming(), "tools/list", truncate),
        ),
    ]);
    assert_eq!(servers.map(|server| server.outcome), ["timeout"; 2]);
}

#[test]
fn a_registry_page_that_stays_open_is_read() {
    let host = Host::start();
    let registry = Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 1)));
    host.mount_handler(Registry::PATH, move |request| registry.handle_request(request).with_open_body());
    Crawl::new().crawl_registry(&host).assert_all_listed(1);
}
