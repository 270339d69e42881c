//! Each line of an opt-out or targets file is honoured, or refused with its line number.

use census_testbed::{Host, ProtocolVariant};
use serde_json::json;

use crate::harness::{Crawl, create_server};

fn expand_line(line: &str, host: &Host) -> String {
    line.replace("HOST", &host.address().ip().to_string()).replace("PORT", &host.address().port().to_string())
}

#[test]
fn opt_out_line_is_honoured_in_common_spellings() {
    let host = Host::start();
    let url = host.mount("/~team/mcp", create_server(ProtocolVariant::Modern));
    for line in [
        "HOST,",
        ",HOST;;",
        "\"HOST\"",
        "'HOST', # by mail",
        "“HOST”",
        "\u{feff}HOST\u{200b}",
        "::ffff:HOST",
        "<http://HOST:PORT/~team>",
        "http://HOST:PORT/~team/*",
        "http://HOST:PORT/~team/mcp/*",
        "http://HOST:PORT/~te.*",
        "HTTPS://HOST/%7ETEAM/",
        "http://HOST:PORT/~team/mcp,",
    ] {
        let crawl = Crawl::new().with_file_flag("--opt-out", format!("# list\n{}\n", expand_line(line, &host)));
        crawl.targets_command(&url).run().succeeds();
        assert_eq!(crawl.read_snapshot().read_manifest()["counts"]["outcomes"], json!({"opted_out": 1}), "{line}");
    }
    assert_eq!(host.requests().len(), 0);

    let other_prefixes = expand_line("http://HOST:PORT/~team/m/*\nhttp://HOST:1/", &host);
    Crawl::new().with_file_flag("--opt-out", other_prefixes).crawl_url(&url).assert_outcome("ok");
}

#[test]
fn opt_out_line_that_would_match_nothing_is_refused() {
    let host = Host::start();
    for line in [
        "HOST,a.example",
        "HOST\tby mail",
        "\"HOST",
        "\"\",HOST # by mail",
        "\"HOST\",\"a.example\"",
        "(HOST)",
        "-a.example",
        "a..example",
        "127.1",
        "HOST:PORT",
        "HOST/8",
        "http://*.example/",
        "http://HOST:*",
        "http://HOST:PORT/*/mcp",
        "http://HOST:PORT/{team}/",
        "http://HOST:PORT/mcp$",
        "http://HOST:PORT/mcp,2027-01-01",
        "http://HOST:PORT/mcp by mail",
        "http://HOST:PORT/m\u{200b}cp",
    ] {
        let crawl = Crawl::new().with_file_flag("--opt-out", format!("# list\n{}\n", expand_line(line, &host)));
        let run = crawl.targets_command(host.url("/mcp")).run();
        assert!(run.code == Some(2) && run.stderr.contains("opt-out: line 2: "), "{line}: {run:?}");
    }
    assert_eq!(host.requests().len(), 0);
}

#[test]
fn target_line_is_stripped_of_quotes_and_empty_cells() {
    let host = Host::start();
    let urls = ["/a", "/b", "/c,d"].map(|path| host.mount(path, create_server(ProtocolVariant::Modern)));
    let crawl = Crawl::new();
    let [a, b, c] = &urls;
    crawl.targets_command(format!("{a},,\n,,\n{b}?tools=x,y;\n\"{c}\",\n")).run().succeeds();
    let snapshot = crawl.read_snapshot();
    snapshot.assert_all_listed(3);
    assert_eq!(snapshot.names(), [a, &format!("{b}?tools=x,y"), c]);
}

#[test]
fn target_line_with_a_second_cell_is_refused() {
    let host = Host::start();
    let url = host.url("/mcp");
    for second_cell in [",staging", ";staging", "\tstaging", " staging", &format!("?a=1,{url}")] {
        Crawl::new().targets_command(format!("{url}\n{url}{second_cell}")).run().exits_with(2).stderr_has("line 2: ");
    }
    assert_eq!(host.requests().len(), 0);
}
