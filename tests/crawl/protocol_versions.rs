//! Conforming servers of each protocol version.

use std::sync::Mutex;

use census_testbed::{Entry, Host, ProtocolVariant, Reply, Request, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::{Crawl, TOOLS, crawl_handler, create_entries, create_once_flag, create_server, override_reply};

#[test]
fn every_protocol_variant_is_read_as_json_and_sse() {
    for variant in ProtocolVariant::ALL {
        let host = Host::start();
        let json = host.mount(&format!("/{variant:?}/json"), create_server(variant));
        let events = host.mount(&format!("/{variant:?}/events"), create_server(variant).streaming());
        for server in Crawl::new().crawl_urls([&json, &events]) {
            server.assert_tools(&TOOLS);
        }
    }
}

#[test]
fn snapshot_records_transport_protocol_version_and_server_info() {
    for variant in ProtocolVariant::ALL {
        let host = Host::start();
        let snapshot = Crawl::new().crawl_entries(create_entries([host.mount("/mcp", create_server(variant))]));
        let endpoint = &snapshot.read_records()[0]["endpoints"][0];
        let expected = json!({
            "transport": if variant == ProtocolVariant::HttpSse { "sse" } else { "streamable-http" },
            "protocolVersion": variant.revision(),
            "serverInfo": {"name": "scripted-server", "version": "1.2.3"},
            "instructions": ScriptedServer::INSTRUCTIONS,
            "requests": host.requests().len(),
        });
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&endpoint[key], value, "{key} in the variant {variant:?}");
        }
    }
}

#[test]
fn protocol_variant_is_detected_per_path() {
    let host = Host::start();
    let urls = ProtocolVariant::ALL.map(|variant| host.mount(&format!("/{variant:?}"), create_server(variant)));
    for server in Crawl::new().crawl_urls(urls.each_ref().map(String::as_str)) {
        server.assert_tools(&TOOLS);
    }
}

#[test]
fn a_remote_declared_as_sse_is_read() {
    let host = Host::start();
    let entry = Entry::new("com.example/old").sse_remote(&host.mount("/sse", create_server(ProtocolVariant::HttpSse)));
    Crawl::new().crawl_entries([entry]).take_server("com.example/old").assert_tools(&TOOLS);
}

#[test]
fn a_modern_server_gets_no_handshake() {
    let (server, host) = crawl_handler(|request| create_server(ProtocolVariant::Modern).handle_request(request));
    server.assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("initialize")), 0);
}

#[test]
fn session_is_initialized_and_deleted() {
    let host = Host::start();
    Crawl::new().crawl_url(&host.mount("/mcp", create_server(ProtocolVariant::LegacySession))).assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("notifications/initialized")), 1);
    let last = host.requests().pop().unwrap();
    assert_eq!((last.http_method(), last.header("mcp-session-id")), ("DELETE", Some("0")));
}

#[test]
fn failed_session_delete_does_not_fail_probe() {
    let server = create_server(ProtocolVariant::LegacySession);
    let handler = move |request: &Request| match request.http_method() {
        "DELETE" => Reply::status(405),
        _ => server.handle_request(request),
    };
    crawl_handler(handler).0.assert_tools(&TOOLS);
}

#[test]
fn expired_session_is_reinitialized() {
    let server = create_server(ProtocolVariant::LegacySession);
    let is_first_call = create_once_flag();
    let (server, host) = crawl_handler(move |request| {
        if request.has_rpc_method("tools/list") && request.header("mcp-session-id").is_some() && is_first_call() {
            server.expire_sessions();
        }
        server.handle_request(request)
    });
    server.assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("initialize")), 2);
}

#[test]
fn stream_interrupted_after_event_id_is_resumed() {
    assert_resumed("", |reply| reply);
    assert_resumed("id: torn\ndata: {\"result\":{\"tools\":[", Reply::with_connection_reset);
}

fn assert_resumed(torn_event: &'static str, end: fn(Reply) -> Reply) {
    let server = create_server(ProtocolVariant::LegacySession).streaming();
    let pending_reply = Mutex::new(None);
    let (server, _) = crawl_handler(move |request| {
        if request.has_rpc_method("tools/list") && request.header("mcp-session-id").is_some() {
            *pending_reply.lock().unwrap() = Some(server.handle_request(request));
            end(Reply::events(&format!("id: before-reply\nretry: 10\ndata:\n\n{torn_event}")))
        } else if request.header("last-event-id") == Some("before-reply") {
            pending_reply.lock().unwrap().take().expect("a reply is resumed once")
        } else {
            server.handle_request(request)
        }
    });
    server.assert_tools(&TOOLS);
}

#[test]
fn comments_empty_events_and_notifications_before_the_reply_are_skipped() {
    let noise = concat!(
        ": keep-alive\n\n",
        "id: 1\ndata:\n\n",
        r#"data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"hi"}}"#,
        "\n\nevent: message",
    );
    let handler = override_reply(create_server(ProtocolVariant::Legacy).streaming(), "tools/list", |_, reply| {
        reply.replace("event: message", noise)
    });
    crawl_handler(handler).0.assert_tools(&TOOLS);
}

#[test]
fn tools_are_stored_byte_for_byte() {
    let tools = [
        r#"{"zebra":1,"name":"order","alpha":{"2":true,"1":false},"execution":{"taskSupport":"optional"}}"#,
        r#"{"name":"numbers","inputSchema":{"minimum":1.0,"maximum":1E3,"const":123456789012345678901234567890}}"#,
        r#"{"name":"escapes","description":"\u00e9 \/ \u0000"}"#,
    ];
    for variant in ProtocolVariant::ALL {
        let host = Host::start();
        Crawl::new().crawl_url(&host.mount("/mcp", ScriptedServer::new(variant, tools))).assert_tools(&tools);
    }
}

#[test]
fn pretty_printed_tool_round_trips_through_jsonl() {
    let tool = "{\n  \"name\": \"spread\",\n  \"description\": \"two  spaces\"\n}";
    let host = Host::start();
    let json = host.mount("/json", ScriptedServer::new(ProtocolVariant::Legacy, [tool]));
    let events = host.mount("/events", ScriptedServer::new(ProtocolVariant::Legacy, [tool]).streaming());
    for server in Crawl::new().crawl_urls([&json, &events]) {
        let parse = |text| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(server.tools().into_iter().map(parse).collect::<Vec<_>>(), [parse(tool)]);
    }
}

#[test]
fn verbose_flag_logs_a_protocol_fallback_without_url_secrets() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::HttpSse)) + "?token=planted-secret";
    let run_crawl = |flags: &[&str]| Crawl::new().add_flags(flags).targets_command(&url).run().succeeds().stderr;
    let log = run_crawl(&["-vv"]);
    assert!(log.contains("falling back to another protocol variant") && !log.contains("planted-secret"), "{log}");
    assert!(!run_crawl(&[]).contains("falling back"));
}
