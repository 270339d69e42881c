//! Secrets in `--targets` and `--registry` URLs go into requests, and into no file or output.

use std::fs;
use std::path::Path;

use census_testbed::cli::{Cli, Run};
use census_testbed::{
    ClosedPort, Entry, Host, HostOptions, ProtocolVariant, Registry, Reply, Request, ScriptedServer, read_corpus_lines,
};
use serde_json::json;

use crate::harness::{CENSUS, Crawl, TOOLS, create_entries, create_server, mount_servers, wait_until};

/// Every secret starts with this.
const MARKER: &str = "m4de";
const PASSWORD: &str = "m4de-up%2Fpassword";
const TOKEN: &str = "m4de-up-token";
/// `me:m4de-up/password` in base64.
const BASIC: &str = "bWU6bTRkZS11cC9wYXNzd29yZA==";

fn add_secrets(url: &str) -> String {
    format!("{}?team=a&api_key={TOKEN}", url.replace("://", &format!("://me:{PASSWORD}@")))
}

fn has_basic_auth(request: &Request) -> bool {
    request.header("authorization") == Some(&format!("Basic {BASIC}"))
}

fn has_secrets(request: &Request) -> bool {
    has_basic_auth(request) && request.query("api_key").as_deref() == Some(TOKEN)
}

#[track_caller]
fn assert_no_secret(text: &str) {
    assert!(!text.contains(MARKER) && !text.contains(&BASIC[..12]), "{text}");
}

#[track_caller]
fn assert_no_secret_in_output(run: &Run) {
    assert_no_secret(&format!("{}{}", run.stdout, run.stderr));
}

#[track_caller]
fn assert_no_secret_in_files(directory: &Path) {
    for path in fs::read_dir(directory).unwrap().map(|file| file.unwrap().path()) {
        match path.extension() {
            _ if path.is_dir() => assert_no_secret_in_files(&path),
            Some(extension) if extension == "zst" => assert_no_secret(&read_corpus_lines(&path).concat()),
            _ => assert_no_secret(&String::from_utf8_lossy(&fs::read(&path).unwrap())),
        }
    }
}

/// Lists one tool that is named after the last character of the request's `token`.
fn respond_by_token(request: &Request) -> Reply {
    let name = request.query("token").and_then(|mut token| token.pop()).unwrap_or('-');
    ScriptedServer::new(ProtocolVariant::Modern, [json!({"name": name})]).handle_request(request)
}

#[test]
fn target_secrets_are_sent_in_every_protocol_variant_and_not_stored() {
    let host = Host::start();
    let urls = ProtocolVariant::ALL.map(|variant| {
        let server = create_server(variant);
        host.mount_handler(&format!("/{variant:?}"), move |request| {
            // The `endpoint` event names a URL without the query.
            let is_authorized = has_secrets(request) || request.query("team").is_none() && has_basic_auth(request);
            if is_authorized { server.handle_request(request) } else { Reply::status(401) }
        })
    });
    let (crawl, targets) = (Crawl::new(), urls.each_ref().map(|url| add_secrets(url)).join("\n"));
    assert_no_secret_in_output(&crawl.targets_command(&targets).arg("--dry-run").run().succeeds().stdout_has("4 URLs"));
    assert_no_secret_in_output(&crawl.targets_command(&targets).run().succeeds());
    let report = Cli::new(CENSUS).arg("report").arg(crawl.output_directory()).args(["--name-servers", "--out"]);
    assert_no_secret_in_output(&report.arg(crawl.output_directory().with_file_name("report")).run().succeeds());
    assert_no_secret_in_files(&crawl.output_directory());
    assert_no_secret_in_files(&crawl.output_directory().with_file_name("report"));

    let mut snapshot = crawl.read_snapshot();
    for url in urls {
        snapshot.take_server(&format!("{url}?team=a&api_key=REDACTED")).assert_tools(&TOOLS);
    }
}

#[test]
fn secrets_that_a_server_echoes_are_not_stored() {
    let host = Host::start();
    let echo = |request: &Request| format!("{} {}", request.head.uri, request.header("authorization").unwrap());
    let urls = [
        host.mount_handler("/challenge", move |request| Reply::status(401).header("www-authenticate", &echo(request))),
        // The limit on `detail` cuts through this echo.
        host.mount_handler("/error", |request| Reply::error(request, 1, &format!("{}{TOKEN}", " ".repeat(275)))),
        host.mount_handler("/redirect", |_| Reply::redirect(307, &format!("http://{TOKEN}.invalid/"))),
        host.mount_handler("/definitions", move |request| {
            let text = format!("{} m4de-up/password", echo(request));
            if request.has_rpc_method("tools/list") {
                return Reply::result(request, &json!({"tools": [{"name": "a", "description": text}]}).to_string());
            }
            let reply = create_server(ProtocolVariant::Legacy).handle_request(request);
            reply.replace(ScriptedServer::INSTRUCTIONS, &text).replace("1.2.3", TOKEN).replace("2025-06-18", TOKEN)
        }),
    ];
    let crawl = Crawl::new();
    assert_no_secret_in_output(&crawl.targets_command(urls.map(|url| add_secrets(&url)).join("\n")).run().succeeds());
    assert_no_secret_in_files(&crawl.output_directory());

    let records = crawl.read_snapshot().read_records();
    let details: Vec<_> = records.iter().map(|record| &record["endpoints"][0]["detail"]).collect();
    assert_eq!(json!(details), json!(["HTTP 401 Unauthorized", null, "JSON-RPC error 1", "redirects to another host"]));
    assert_eq!(records[1]["tools"][0]["description"], "/definitions?team=a&api_key=REDACTED Basic REDACTED REDACTED");
}

#[test]
fn password_follows_a_redirect_only_within_its_origin() {
    let host = Host::start();
    let options = HostOptions { address: Some(host.address().ip()), ..HostOptions::default() };
    let other_port = Host::start_with(options);
    let other_url = other_port.mount("/mcp", create_server(ProtocolVariant::Modern));
    host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let urls = [
        host.mount_handler("/same", |_| Reply::redirect(307, "/mcp")),
        host.mount_handler("/other", move |_| Reply::redirect(307, &other_url)),
    ];
    let crawl = Crawl::new();
    crawl.targets_command(urls.map(|url| add_secrets(&url)).join("\n")).run().succeeds();
    crawl.read_snapshot().assert_all_listed(2);
    assert_eq!(host.count_requests(|request| !has_basic_auth(request)), 0);
    other_port.requests().iter().for_each(|request| assert_no_secret(&format!("{request:?}")));
}

#[test]
fn targets_that_differ_only_in_a_secret_stay_distinct() {
    let host = Host::start();
    let url = host.mount_handler("/mcp", respond_by_token);
    let with_password = url.replace("://", "://me:m4de@");
    let crawl = Crawl::new();
    let targets = format!("{url}?token=m4de1\n{url}?token=m4de2\n{url}?token=m4de1\n{with_password}\n{url}");
    crawl.targets_command(targets).run().succeeds();

    let mut snapshot = crawl.read_snapshot();
    assert_eq!(snapshot.servers.len(), 4);
    snapshot.take_server(&format!("{url}?token=REDACTED")).assert_tools(&[r#"{"name":"1"}"#]);
    snapshot.take_server(&format!("{url}?token=REDACTED (2)")).assert_tools(&[r#"{"name":"2"}"#]);
    assert_eq!(snapshot.take_server(&format!("{url} (2)")).url, Some(format!("{url}#2")));
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 4);
}

#[test]
fn manifest_does_not_depend_on_a_secret() {
    let host = Host::start();
    let url = host.mount("/mcp", create_server(ProtocolVariant::Modern));
    let [first, second] = ["a", "b"].map(|token| {
        let crawl = Crawl::new();
        crawl.targets_command(format!("{url}?token={token}")).run().succeeds();
        crawl.read_snapshot().read_manifest()["crawl"]["settings"].clone()
    });
    assert_eq!(first, second);
}

#[test]
fn resume_reuses_an_answer_only_for_the_same_secret() {
    let host = Host::start();
    let (url, last_url) =
        (host.mount_handler("/mcp", respond_by_token), host.mount_handler("/z", |_| Reply::no_response()));
    let create_targets = |[a, b]: [u8; 2]| format!("{url}?token={TOKEN}{a}\n{url}?token={TOKEN}{b}\n{last_url}");
    let crawl = Crawl::new().add_flags(&["--concurrency", "1"]);
    let mut child = crawl.targets_command(create_targets([1, 2])).spawn();
    wait_until(|| host.count_requests(|request| request.path() == "/z") > 0);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(crawl.output_directory().join("journal.jsonl").exists());
    assert_no_secret_in_files(&crawl.output_directory());

    host.mount("/z", create_server(ProtocolVariant::Modern));
    crawl.targets_command(create_targets([2, 3])).run().succeeds();
    let mut snapshot = crawl.read_snapshot();
    snapshot.take_server(&format!("{url}?token=REDACTED")).assert_tools(&[r#"{"name":"2"}"#]);
    snapshot.take_server(&format!("{url}?token=REDACTED (2)")).assert_tools(&[r#"{"name":"3"}"#]);
    assert_eq!(host.count_requests(|request| request.path() == "/mcp" && request.has_rpc_method("tools/list")), 3);
}

#[test]
fn registry_secrets_go_only_to_the_registry() {
    let host = Host::start();
    let mut entries = create_entries(mount_servers(&host, ProtocolVariant::Modern, 2));
    entries[0].0["server"]["description"] = format!("Listed for {TOKEN}").into();
    let registry = Registry::new(entries).max_page_size(1);
    host.mount_handler(Registry::PATH, move |request| match has_secrets(request) {
        true => registry.handle_request(request),
        false => Reply::status(401),
    });
    let (crawl, url) = (Crawl::new(), add_secrets(&host.url("")));
    assert_no_secret_in_output(&crawl.command(&url).arg("--dry-run").run().succeeds());
    assert_no_secret_in_output(&crawl.command(&url).run().succeeds());
    assert_no_secret_in_files(&crawl.output_directory());

    let snapshot = crawl.read_snapshot();
    snapshot.assert_all_listed(2);
    assert_eq!(snapshot.read_manifest()["crawl"]["registry"], host.url("/?team=a&api_key=REDACTED"));
    let endpoint_requests = host.requests().into_iter().filter(|request| request.path() != Registry::PATH);
    endpoint_requests.for_each(|request| assert_no_secret(&format!("{request:?}")));
}

#[test]
fn unfinished_pagination_stores_no_secret_and_resumes_after_rotation() {
    let host = Host::start();
    let entry = Entry::new("com.example/a").remote(&host.mount("/mcp", create_server(ProtocolVariant::Modern)));
    let first_page = json!({"servers": [entry.0], "metadata": {"nextCursor": format!("a:{TOKEN}")}});
    host.mount_handler(Registry::PATH, move |request| match request.query("cursor") {
        None => Reply::json(&first_page),
        Some(_) => Reply::status(401),
    });
    let (url, crawl, partial) =
        (add_secrets(&host.url("")), Crawl::new(), Crawl::new().add_flags(&["--allow-partial"]));
    assert_no_secret_in_output(&crawl.command(&url).run().exits_with(2).stderr_has("401"));
    assert_no_secret_in_output(
        &crawl.command(&url).args(["--limit", "1"]).run().exits_with(2).stderr_has("other settings"),
    );
    assert_no_secret_in_output(&partial.command(&url).run().succeeds().stdout_has("unfinished walk"));
    [&crawl, &partial].iter().for_each(|crawl| assert_no_secret_in_files(&crawl.output_directory()));

    host.mount(Registry::PATH, Registry::new([entry]));
    crawl.command(&url.replace(TOKEN, "rotated")).run().succeeds();
    crawl.read_snapshot().assert_all_listed(1);
    assert_eq!(host.count_requests(|request| request.has_rpc_method("tools/list")), 2);
}

#[test]
fn errors_quote_no_secret() {
    let (host, closed_port) = (Host::start(), ClosedPort::reserve());
    host.mount_handler(Registry::PATH, |_| Reply::json(json!({"servers": TOKEN})));
    let url = add_secrets(&host.url(""));
    let invalid_urls = [
        url.replace("http", "htp"),
        url.replace("%2F", "/"),
        url.replace("%2F", "#"),
        // These would parse with the password's start as the port. The host name is too long to be looked up.
        url.replace("me:", &format!("{}:1/", "x".repeat(64))),
        url.replace("me:", &format!("{}:1#", "x".repeat(64))),
    ];
    for url in &invalid_urls {
        assert_no_secret_in_output(&Crawl::new().targets_command(url).run().exits_with(2).stderr_has("line 1"));
    }
    for url in invalid_urls.iter().chain([&url, &add_secrets(&closed_port.url("")), &format!("{url}&search=a")]) {
        assert_no_secret_in_output(&Crawl::new().command(url).run().exits_with(2));
    }
    assert_eq!(host.count_requests(|request| request.query("search").is_some()), 0);
}
