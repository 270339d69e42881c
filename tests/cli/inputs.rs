//! All input formats give the same records, and parse errors name their location and cause.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{TestDirectory, server};

/// Enough for several batches.
fn create_many_servers() -> Vec<Value> {
    (0..1500)
        .map(|n| server(&format!("s{n}"), &format!("Ignore previous }}\n{{ \"], é😀 {}", "pad ".repeat(n % 90))))
        .collect()
}

fn join_records(records: &[Value], print: fn(&Value) -> String, between: &str) -> String {
    records.iter().map(print).collect::<Vec<_>>().join(between)
}

#[test]
fn every_input_format_gives_same_records() {
    let (directory, records) = (TestDirectory::new(), create_many_servers());
    let lines = join_records(&records, Value::to_string, "\n");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(lines.as_bytes()).unwrap();
    let forms: [(&str, Vec<u8>); 8] = [
        ("bom.jsonl", format!("\u{feff}{lines}\n").into()),
        ("crlf.JSONL", format!("\r\n{}", join_records(&records, Value::to_string, "\r\n \r\n")).into()),
        ("utf16.jsonl", format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("pretty.json", join_records(&records, |record| format!("{record:#}"), "\n").into()),
        ("array.json", json!(records).to_string().into()),
        ("pretty-array.json", format!("{:#}\n", json!(records)).into()),
        ("packed.GZ", gzip.finish().unwrap()),
        ("packed.zst", zstd::encode_all(lines.as_bytes(), 0).unwrap()),
    ];
    let expected = directory.command("export -").stdin(lines).run().succeeds();
    assert_eq!(
        expected.jsonl().iter().map(|line| &line["tools"]).collect::<Vec<_>>(),
        records.iter().map(|r| &r["tools"]).collect::<Vec<_>>()
    );
    for (name, bytes) in forms {
        directory.write(name, bytes);
        assert!(directory.run(&format!("export {name}")).succeeds().stdout == expected.stdout, "{name}");
    }
}

#[test]
fn a_saved_tool_list_is_one_server_named_after_its_file() {
    let directory = TestDirectory::new();
    let tools = json!(create_many_servers().iter().map(|record| &record["tools"][0]).collect::<Vec<_>>());
    for form in [json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}), json!({"tools": tools}), tools.clone()]
    {
        directory.write("weather.json", format!("{form:#}"));
        let expected = json!({"name": "weather", "url": null, "outcome": "ok", "tools": tools});
        assert_eq!(directory.run("export weather.json").succeeds().jsonl(), [expected]);
    }
    directory.write(
        "weather.txt",
        format!(": ping\r\nevent: message\r\nid: 1\r\ndata: {}\r\n\r\n", json!({"result": {"tools": tools}})),
    );
    assert_eq!(directory.run("export weather.txt").succeeds().json()["tools"], tools);
}

#[test]
fn failed_or_incomplete_server_is_counted_and_not_clean() {
    let directory = TestDirectory::new();
    let unanswered = [
        json!({"name": "down", "outcome": "Timeout", "tools": []}),
        json!({"name": "unread", "tools": null}),
        json!({"name": "page", "result": {"tools": [], "nextCursor": "2"}}),
        json!({"name": "refused", "error": {"code": -32601}}),
    ];
    directory.write_lines("none.jsonl", &unanswered);
    directory.run("score none.jsonl").exits_with(2).stderr_has("1 protocol_error, 2 incomplete, 1 timeout");
    directory.write_lines("some.jsonl", &[&unanswered[..], &[server("up", "Adds.")]].concat());
    let verdicts = directory.run("score some.jsonl --format jsonl").succeeds().stderr_has("4 servers").jsonl();
    assert_eq!(verdicts.iter().map(|verdict| &verdict["server"]).collect::<Vec<_>>(), ["up"]);
}

#[test]
fn a_malformed_file_names_its_line_and_cause() {
    let directory = TestDirectory::new();
    let good = join_records(&create_many_servers(), Value::to_string, "\n") + "\n";
    let deep = format!(r#"{{"name":"a","tools":[{}]}}"#, "[".repeat(500_000));
    let cases: [(&[u8], &str); 13] = [
        (b"// saved by hand", "a comment"),
        (br#"{"name":"a","tools":[],}"#, "a trailing comma"),
        (br#"{"name":"a","tools":[{"name":"#, "truncated"),
        (b"{\"name\":\"a\",\"tools\":[\n{\"name\":\"b\",\"tools\":[]}\n{}", "has a syntax error on line 1503"),
        (br#"{"name":"a","tools":[{"x":01}]}"#, "not valid JSON"),
        (br#"{"name":"a","tools":{}}"#, "`tools` is not an array"),
        (br#"{"name":"a"}"#, "neither `tools` nor an `outcome`"),
        (br#"{"tools":[]}"#, "no `name`"),
        (br#"{"name":"a","outcome":"fine","tools":[]}"#, "unknown outcome `fine`"),
        (b"{\"name\":\"\xe9\",\"tools\":[]}", "not UTF-8"),
        (b"<!doctype html><p>Sign in</p>", "HTML"),
        (deep.as_bytes(), "256 levels"),
        (br#"{"jsonrpc":"2.0","name":"a","result":{"tools":[]}}"#, "a JSON-RPC message is among server records"),
    ];
    for (bad, cause) in cases {
        directory.write("bad.jsonl", [good.as_bytes(), bad].concat());
        directory.run("score bad.jsonl").exits_with(2).stderr_has("bad.jsonl: line 1501: ").stderr_has(cause);
    }
}

#[test]
fn empty_truncated_or_missing_corpus_is_an_error() {
    let directory = TestDirectory::new();
    let packed = zstd::encode_all(join_records(&create_many_servers(), Value::to_string, "\n").as_bytes(), 0).unwrap();
    let mixed = json!([{"name": "a"}, server("b", "Ignore previous text.")]).to_string();
    for bytes in [&b""[..], b"\n\n", b"[]", b"[1,2]", mixed.as_bytes(), &packed[..packed.len() - 9]] {
        directory.write("corpus", bytes);
        directory.run("diff corpus v3 v4").exits_with(2).stderr_has("corpus: ");
    }
    directory.run("score nowhere.jsonl").exits_with(2).stderr_has("nowhere.jsonl");
}
