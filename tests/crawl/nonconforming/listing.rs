//! Nonconforming `tools/list` results.

use census_testbed::{ProtocolVariant, Reply, ScriptedServer};

use crate::harness::{TOOLS, crawl_handler, create_server, override_reply};

fn format_page_with_cursor(cursor: &str) -> String {
    format!(r#"{{"tools":[{}],"nextCursor":{cursor}}}"#, TOOLS.join(","))
}

#[test]
fn a_null_cursor_marks_the_last_page() {
    let page = |request: &_, _| Reply::result(request, &format_page_with_cursor("null"));
    let (server, host) = crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", page));
    server.assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 1);
}

#[test]
fn a_cursor_that_is_always_empty_ends_the_list_without_its_repeated_page() {
    let page = |request: &_, _| Reply::result(request, &format_page_with_cursor(r#""""#));
    let (server, host) = crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", page));
    server.assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 2);
}

/// A repeated cursor indicates more tools, which cannot be fetched.
#[test]
fn repeated_cursor_is_followed_once_and_list_is_incomplete() {
    let page = |request: &_, _| Reply::result(request, &format_page_with_cursor(r#""again""#));
    let (server, host) = crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", page));
    server.assert_outcome("incomplete");
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 2);
}

#[test]
fn malformed_tools_are_stored_with_valid_tools() {
    let tools = [
        TOOLS[0],
        r#"{"name":"null_schema","inputSchema":null}"#,
        r#"{"name":"array_properties","inputSchema":{"type":"object","properties":[]}}"#,
        r#"{"description":"No name."}"#,
        r#"{"name":"first","description":"A repeated name."}"#,
        r#"{"name":7,"description":{"en":"Wrong types."},"inputSchema":"{}"}"#,
        TOOLS[1],
    ];
    crawl_handler(move |request| ScriptedServer::new(ProtocolVariant::Legacy, tools).handle_request(request))
        .0
        .assert_tools(&tools);
}

#[test]
fn a_lone_surrogate_is_kept() {
    let tools = [r#"{"name":"cut","description":"half an emoji: \ud83d"}"#, TOOLS[0]];
    for variant in [ProtocolVariant::Modern, ProtocolVariant::Legacy] {
        crawl_handler(move |request| ScriptedServer::new(variant, tools).streaming().handle_request(request))
            .0
            .assert_tools(&tools);
    }
}

#[test]
fn a_cursor_in_snake_case_is_followed() {
    let rename_cursor_key = |_: &_, reply: Reply| reply.replace("nextCursor", "next_cursor");
    crawl_handler(override_reply(create_server(ProtocolVariant::Legacy).page_size(1), "tools/list", rename_cursor_key))
        .0
        .assert_tools(&TOOLS);
}

#[test]
fn an_empty_cursor_that_leads_back_to_the_first_page_ends_the_list() {
    let [first, second, _] = TOOLS;
    let handler = override_reply(create_server(ProtocolVariant::Modern), "tools/list", move |request, _| match request
        .cursor()
        .as_deref()
    {
        Some("more") => Reply::result(request, &format!(r#"{{"tools":[{second}],"nextCursor":""}}"#)),
        _ => Reply::result(request, &format!(r#"{{"tools":[{first}],"nextCursor":"more"}}"#)),
    });
    crawl_handler(handler).0.assert_tools(&[first, second]);
}
