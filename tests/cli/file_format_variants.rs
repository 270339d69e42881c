//! Equivalent encodings and layouts of an input file.

use serde_json::json;

use crate::support::{TestDirectory, server};

#[test]
fn opt_out_list_accepts_any_line_ending() {
    let directory = TestDirectory::new();
    directory.write("targets.txt", "http://127.0.0.1:9/\nhttp://127.0.0.2:9/\nhttp://127.0.0.3:9/\n");
    for end in ["\n", "\r\n", "\r"] {
        directory.write("out.txt", ["# asked by mail", "127.0.0.1", "127.0.0.2", ""].join(end));
        let run = directory.run("crawl --dry-run --allow-private --targets targets.txt --opt-out out.txt");
        run.succeeds().stdout_has("; 1 URL");
    }
}

#[test]
fn verdict_file_digest_is_independent_of_formatting() {
    let directory = TestDirectory::new();
    directory.write_lines("servers.jsonl", &[server("a", "Adds."), server("b", "Subtracts.")]);
    let digest = |text: String| {
        directory.write("theirs.json", text);
        let summary = directory.run("score servers.jsonl --ruleset theirs.json --format json").succeeds().json();
        summary["rulesets"][0]["digest"].clone()
    };
    let (a, b) = (json!({"server": "a", "allow": false}), json!({"server": "b", "allow": true}));
    let lines = format!("{a}\n{b}\n");
    assert_eq!(digest(format!("{:#}", json!([b, a])).replace('\n', "\r\n")), digest(lines.clone()));
    assert_ne!(digest(lines.replace("false", "true")), digest(lines));
}
