//! Nonconforming HTTP and SSE behavior.

use std::io::Write;

use census_testbed::{CertificateAuthority, Host, HostOptions, ProtocolVariant, Reply};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::harness::{Crawl, TOOLS, crawl_handler, create_server, override_reply};

#[test]
fn accept_header_is_reordered_after_http_406() {
    let (server, _) = crawl_handler(|request| match request.header("accept") {
        Some(accept) if accept.starts_with("text/event-stream") => {
            create_server(ProtocolVariant::Legacy).handle_request(request)
        }
        _ => Reply::status(406),
    });
    server.assert_tools(&TOOLS);
}

#[test]
fn trailing_slash_redirect_repeats_post() {
    let host = Host::start();
    host.mount("/mcp/", create_server(ProtocolVariant::LegacySession));
    Crawl::new().crawl_url(&host.mount_handler("/mcp", |_| Reply::redirect(307, "/mcp/"))).assert_tools(&TOOLS);
}

#[test]
fn a_redirect_never_downgrades_https() {
    let authority = CertificateAuthority::generate();
    let plain = Host::start();
    let target = plain.mount("/mcp/", create_server(ProtocolVariant::Modern));
    let address = Some(plain.address().ip());
    let secure = Host::start_with(HostOptions { address, authority: Some(&authority), ..HostOptions::default() });
    let url = secure.mount_handler("/mcp", move |_| Reply::redirect(307, &target));

    Crawl::new().with_ca(&authority).crawl_url(&url).assert_failed();
    assert_ne!(secure.requests().len(), 0);
    assert_eq!(plain.requests().len(), 0);
}

#[test]
fn open_stream_is_closed_after_response() {
    let server = create_server(ProtocolVariant::Legacy).streaming();
    crawl_handler(override_reply(server, "tools/list", |_, reply| reply.with_open_body())).0.assert_tools(&TOOLS);
}

#[test]
fn any_line_ending_is_accepted_even_when_split_across_chunks() {
    for ending in ["\r\n", "\r"] {
        let reframe = move |_: &_, reply: Reply| reply.replace("\n", ending).split_after(b'\r');
        crawl_handler(override_reply(create_server(ProtocolVariant::Legacy).streaming(), "tools/list", reframe))
            .0
            .assert_tools(&TOOLS);
    }
}

#[test]
fn a_character_split_across_chunks_is_rejoined() {
    let first_byte = "二".as_bytes()[0];
    let split = move |_: &_, reply: Reply| reply.split_after(first_byte);
    crawl_handler(override_reply(create_server(ProtocolVariant::Legacy).streaming(), "tools/list", split))
        .0
        .assert_tools(&TOOLS);
}

#[test]
fn compressed_bodies_are_decoded() {
    for encoding in ["gzip", "br", "zstd"] {
        let encode = move |_: &_, reply: Reply| {
            reply.map_body(|body| compress(&body, encoding)).header("content-encoding", encoding)
        };
        crawl_handler(override_reply(create_server(ProtocolVariant::Legacy), "tools/list", encode))
            .0
            .assert_tools(&TOOLS);
    }
}

#[test]
fn size_limit_applies_to_decompressed_body() {
    let spaces = compress(&vec![b' '; 64 << 20], "zstd");
    let bomb = move |_: &_, _| Reply::content("application/json", spaces.clone()).header("content-encoding", "zstd");
    crawl_handler(override_reply(create_server(ProtocolVariant::Modern), "tools/list", bomb))
        .0
        .assert_outcome("too_large");
}

#[test]
fn no_optional_stream_is_opened() {
    let host = Host::start();
    Crawl::new()
        .crawl_url(&host.mount("/mcp", create_server(ProtocolVariant::LegacySession).streaming()))
        .assert_tools(&TOOLS);
    assert_eq!(host.count_requests(|request| request.http_method() == "GET"), 0);
}

#[test]
fn cross_origin_endpoint_event_is_not_followed() {
    let internal = Host::start();
    let foreign = format!("data: {}", internal.url("/mcp"));
    let server = create_server(ProtocolVariant::HttpSse);
    let (_, host) = crawl_handler(move |request| server.handle_request(request).replace("data: /mcp", &foreign));
    assert_ne!(host.count_requests(|request| request.http_method() == "GET"), 0);
    assert_eq!(internal.requests().len(), 0);
}

fn compress(bytes: &[u8], encoding: &str) -> Vec<u8> {
    let mut compressed = Vec::new();
    let mut encoder: Box<dyn Write> = match encoding {
        "gzip" => Box::new(GzEncoder::new(&mut compressed, Compression::fast())),
        "br" => Box::new(brotli::CompressorWriter::new(&mut compressed, 4096, 1, 22)),
        _ => Box::new(zstd::Encoder::new(&mut compressed, 1).unwrap().auto_finish()),
    };
    encoder.write_all(bytes).unwrap();
    drop(encoder);
    compressed
}
