//! Replies that two parsers could read differently never hide a tool.

use std::time::Duration;

use census_testbed::{Host, ProtocolVariant, Registry, Reply, Request, ScriptedServer};
use serde_json::json;

use crate::harness::{
    Crawl, TOOLS, crawl_handler, create_entries, create_server, format_server_name, mount_servers, override_reply,
};

/// Replaces `ID` with the request's id, and `$0` and `$1` with tools.
fn expand_template(template: &str, request: &Request) -> String {
    template.replace("ID", &request.message()["id"].to_string()).replace("$0", TOOLS[0]).replace("$1", TOOLS[1])
}

/// Crawls one endpoint for each template of the `tools/list` body, and compares its outcome and tools.
fn assert_bodies(cases: &[(&'static str, &str, &[&str])]) {
    let host = Host::start();
    let urls = cases.iter().enumerate().map(|(index, &(template, ..))| {
        let respond = move |request: &_, _| Reply::json(expand_template(template, request));
        host.mount_handler(
            &format!("/{index}"),
            override_reply(create_server(ProtocolVariant::Legacy), "tools/list", respond),
        )
    });
    let mut snapshot = Crawl::new().crawl_entries(create_entries(urls));
    for (index, &(template, outcome, tools)) in cases.iter().enumerate() {
        let server = snapshot.take_server(&format_server_name(index));
        assert_eq!((server.outcome.as_str(), server.tools().as_slice()), (outcome, tools), "{template}");
    }
}

#[test]
fn keys_outside_result_are_ignored() {
    assert_bodies(&[
        (r#"{"id":ID,"tools":[$1],"result":{"tools":[$0]},"nextCursor":"a","outcome":"timeout"}"#, "ok", &TOOLS[..1]),
        (r#"{"id":ID,"result":{"name":"a","url":"b","outcome":"timeout","tools":[$0]}}"#, "ok", &TOOLS[..1]),
        (r#"{"id":ID,"result":{"tools":[$0]},"error":{"code":1}}"#, "ok", &TOOLS[..1]),
        (r#"{"id":ID,"result":{"tools":[]},"error":{"code":1}}"#, "protocol_error", &[]),
        (r#"{"id":ID,"tools":[$0],"result":{}}"#, "protocol_error", &[]),
    ]);
}

#[test]
fn repeated_keys_hide_no_tool() {
    assert_bodies(&[
        (r#"{"id":ID,"result":{"tools":[$0],"tools":[$1]}}"#, "ok", &TOOLS[..2]),
        (r#"{"id":ID,"result":{"\u0074ools":[$0],"Tools":[$1],"tools":[],"tools":null}}"#, "ok", &TOOLS[..2]),
        (r#"{"id":ID,"result":{"tools":{"a":$1},"tools":[$0]}}"#, "protocol_error", &[]),
        (r#"{"id":ID,"result":{"tools":[$1]},"result":{"tools":[$0]}}"#, "protocol_error", &[]),
        (r#"{"id":ID,"result":{"tools":[$0]},"Result":{"tools":[$1]}}"#, "protocol_error", &[]),
        (r#"{"id":ID,"result":{"tools":[$0],"resultType":"more","resultType":"complete"}}"#, "incomplete", &[]),
    ]);
}

#[test]
fn two_different_results_are_a_protocol_error() {
    assert_bodies(&[
        (r#"[{"id":ID,"result":{"tools":[$0]}},{"id":ID,"result":{"tools":[$1]}}]"#, "protocol_error", &[]),
        (r#"{"jsonrpc":"2.0","result":{"tools":[$0]}} {"id":ID,"result":{"tools":[$1]}}"#, "protocol_error", &[]),
        (r#"{"id":ID,"id":0,"result":{"tools":[$1]}} {"id":ID,"result":{"tools":[$0]}}"#, "protocol_error", &[]),
        (
            "data:{\"id\":ID,\"result\":{\"tools\":[]}}\n\ndata:{\"id\":ID,\"result\":{\"tools\":[$1]}}\n\n",
            "protocol_error",
            &[],
        ),
        (r#"[{"id":ID,"result":{"tools":[$0]}},{"id":ID,"result":{"tools":[$0]}}]"#, "ok", &TOOLS[..1]),
    ]);
}

#[test]
fn event_that_a_strict_client_ignores_does_not_end_the_stream() {
    for first_event in [
        "data:{\"jsonrpc\":\"2.0\",\"result\":{\"tools\":[]}}\n\n",
        "data:{\"jsonrpc\":\"2.0\",\"id\":\"ID\",\"result\":{\"tools\":[]}}\n\n",
        "event:other\ndata:{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":{\"tools\":[]}}\n\n",
    ] {
        let respond = move |request: &_, _| {
            let second_event = expand_template("data:{\"id\":ID,\"result\":{\"tools\":[$1]}}\n\n", request);
            Reply::events(&expand_template(first_event, request))
                .with_infinite_body(second_event, Duration::from_millis(100))
        };
        crawl_handler(override_reply(create_server(ProtocolVariant::Legacy), "tools/list", respond))
            .0
            .assert_outcome("protocol_error");
    }
}

#[test]
fn every_spelling_of_the_cursor_is_followed() {
    let host = Host::start();
    let spellings = [
        r#""NextCursor":"from 1""#,
        r#""next-cursor":"from 1""#,
        r#""nextCursor":"from 1","nextCursor":null"#,
        r#""nextCursor":"","next_cursor":"from 1""#,
        r#""cursor":"from 1""#,
        r#""next_page_token":"from 1""#,
        r#""_meta":{"nextCursor":"from 1"}"#,
        r#""pagination":{"hasMore":true,"next_cursor":"from 1"}"#,
    ];
    let urls = spellings.iter().enumerate().map(|(index, &spelling)| {
        let rename_cursor_key = move |_: &_, reply: Reply| reply.replace(r#""nextCursor":"from 1""#, spelling);
        host.mount_handler(
            &format!("/{index}"),
            override_reply(create_server(ProtocolVariant::Legacy).page_size(1), "tools/list", rename_cursor_key),
        )
    });
    Crawl::new().crawl_entries(create_entries(urls)).assert_all_listed(spellings.len());
}

#[test]
fn unreachable_next_page_is_incomplete() {
    assert_bodies(&[
        (r#"{"id":ID,"result":{"tools":[$0],"nextCursor":"a","next_cursor":"b"}}"#, "incomplete", &[]),
        (r#"{"id":ID,"result":{"tools":[$0],"has_more":true}}"#, "incomplete", &[]),
        (r#"{"id":ID,"result":{"tools":[$0],"nextPageToken":"a"}}"#, "incomplete", &[]),
        (r#"{"id":ID,"result":{"tools":[$0],"hasMore":false,"cursor":"a"}}"#, "ok", &TOOLS[..1]),
    ]);
}

#[test]
fn repeated_page_with_a_new_cursor_does_not_end_the_list() {
    let respond = |request: &Request, _| {
        let template = match request.cursor().as_deref() {
            None => r#"{"tools":[$0],"nextCursor":""}"#,
            Some("") => r#"{"tools":[$0],"nextCursor":"last"}"#,
            Some(_) => r#"{"tools":[$1],"cursor":"last"}"#,
        };
        Reply::result(request, &expand_template(template, request))
    };
    crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", respond))
        .0
        .assert_tools(&TOOLS[..2]);
}

#[test]
fn every_value_of_repeated_instructions_is_stored() {
    let host = Host::start();
    let repeat =
        |_: &_, reply: Reply| reply.replace(r#""instructions":"#, r#""instructions":"First.","instructions":"#);
    let url = host.mount_handler("/mcp", override_reply(create_server(ProtocolVariant::Legacy), "initialize", repeat));
    let records = Crawl::new().crawl_entries(create_entries([url])).read_records();
    assert_eq!(records[0]["instructions"], json!(["First.", ScriptedServer::INSTRUCTIONS]));
}

#[test]
fn registry_cursor_is_followed_in_another_spelling() {
    let host = Host::start();
    let registry = Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 2))).max_page_size(1);
    let spelling = r#""nextCursor":null,"next_cursor""#;
    host.mount_handler(Registry::PATH, move |request| {
        let echo = format!(r#""cursor":{},"count""#, json!(request.query("cursor")));
        registry.handle_request(request).replace(r#""nextCursor""#, spelling).replace(r#""count""#, &echo)
    });
    let snapshot = Crawl::new().crawl_registry(&host);
    snapshot.assert_all_listed(2);
    assert_eq!(snapshot.read_manifest()["partial"], json!([]));
}
