//! Lists of several pages.

use census_testbed::{Host, ProtocolVariant, Reply};

use crate::harness::{Crawl, TOOLS, crawl_handler, create_server, override_reply};

#[test]
fn pages_are_read_in_order_in_every_protocol_variant() {
    for variant in ProtocolVariant::ALL {
        let host = Host::start();
        Crawl::new().crawl_url(&host.mount("/mcp", create_server(variant).page_size(1))).assert_tools(&TOOLS);
        assert_eq!(host.count_requests(|request| request.cursor().is_some()), 2, "{variant:?}");
    }
}

#[test]
fn an_empty_page_does_not_end_the_list() {
    let handler =
        override_reply(create_server(ProtocolVariant::Legacy), "tools/list", |request, reply| match request.cursor() {
            None => Reply::result(request, r#"{"tools":[],"nextCursor":"from 0"}"#),
            Some(_) => reply,
        });
    crawl_handler(handler).0.assert_tools(&TOOLS);
}

#[test]
fn empty_string_is_valid_cursor_in_modern_protocol() {
    let [first, second, _] = TOOLS;
    let handler = override_reply(create_server(ProtocolVariant::Modern), "tools/list", move |request, _| match request
        .cursor()
    {
        None => Reply::result(request, &format!(r#"{{"tools":[{first}],"nextCursor":""}}"#)),
        Some(_) => Reply::result(request, &format!(r#"{{"tools":[{second}]}}"#)),
    });
    crawl_handler(handler).0.assert_tools(&[first, second]);
}

#[test]
fn a_list_whose_later_page_fails_is_incomplete() {
    let handler = override_reply(
        create_server(ProtocolVariant::Legacy).page_size(2),
        "tools/list",
        |request, reply| match request.cursor() {
            None => reply,
            Some(_) => Reply::error(request, -32603, "Internal error"),
        },
    );
    crawl_handler(handler).0.assert_outcome("incomplete");
}

#[test]
fn infinite_pagination_stops_at_limit() {
    let (server, _) =
        crawl_handler(override_reply(create_server(ProtocolVariant::Legacy), "tools/list", |request, _| {
            let page = request.cursor().map_or(0, |cursor| cursor.parse::<u64>().unwrap());
            Reply::result(request, &format!(r#"{{"tools":[{{"name":"t{page}"}}],"nextCursor":"{}"}}"#, page + 1))
        }));
    assert!(["incomplete", "too_large"].contains(&server.outcome.as_str()), "{}", server.outcome);
}
