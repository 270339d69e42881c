//! Snapshots preserve their input and are immutable.

use serde_json::{Value, json};

use crate::support::{TestDirectory, server};

#[test]
fn tools_and_unknown_keys_round_trip() {
    let directory = TestDirectory::new();
    let tools = r#"[{"z":1.50,"name":"a\ud800","2":1e400,"z":12345678901234567890123,"s":"\u00e9\/"},null,{}]"#;
    let line =
        format!(r#"{{"name":"odd","url":"https://a.example/","outcome":"ok","tools":{tools},"mine":{{"b":1,"a":2}}}}"#);
    directory.write("in.jsonl", line.replace(',', " ,\n"));
    directory.run("import in.jsonl --out snapshot").succeeds();
    assert_eq!(directory.run("export snapshot --format jsonl").succeeds().stdout, format!("{line}\n"));
    let stored = zstd::decode_all(std::fs::File::open(directory.path("snapshot/servers.jsonl.zst")).unwrap()).unwrap();
    assert_eq!(stored, format!("{line}\n").into_bytes());
}

#[test]
fn the_same_input_gives_the_same_manifest() {
    let directory = TestDirectory::new();
    directory.write_lines("a.jsonl", &[server("a", "Adds."), json!({"name": "b", "outcome": "dns"})]);
    directory.write_lines("b.jsonl", &[server("c", "Subtracts.")]);
    directory.run("import a.jsonl b.jsonl --out one").succeeds();
    directory.run("import a.jsonl b.jsonl --out two").succeeds();
    assert_eq!(directory.read("one/manifest.json"), directory.read("two/manifest.json"));
    let manifest: Value = serde_json::from_str(&directory.read("one/manifest.json")).unwrap();
    assert_eq!(manifest["counts"]["outcomes"], json!({"ok": 2, "dns": 1}));
}

#[test]
fn nothing_is_overwritten_and_a_failed_import_leaves_nothing() {
    let directory = TestDirectory::new();
    directory.write_lines("a.jsonl", &[server("a", "Adds.")]);
    directory.run("import a.jsonl --out sealed").succeeds();
    directory.run("import a.jsonl --out sealed").exits_with(2).stderr_has("never overwritten");
    directory.write("mine/servers.jsonl.zst", "my own");
    directory.run("import a.jsonl --out mine").exits_with(2);
    assert_eq!(directory.read("mine/servers.jsonl.zst"), "my own");
    directory.write("bad.jsonl", "{");
    directory.run("import a.jsonl bad.jsonl --out failed").exits_with(2);
    assert_eq!(directory.path("failed").read_dir().unwrap().count(), 0);
}

#[test]
fn corrupt_or_newer_snapshot_is_rejected() {
    let directory = TestDirectory::new();
    directory.write_lines("a.jsonl", &[server("a", "Adds.")]);
    directory.run("import a.jsonl --out s").succeeds();
    let manifest = directory.read("s/manifest.json");
    directory.write("s/manifest.json", manifest.replace("\"formatVersion\": 1", "\"formatVersion\": 9"));
    directory.run("score s").exits_with(2).stderr_has("format version 9");
    directory.write("s/manifest.json", manifest.replace("\"tools\": 1", "\"tools\": 2"));
    directory.run("score s").exits_with(2).stderr_has("corrupt");
    directory.write("s/manifest.json", manifest);
    directory.write("s/servers.jsonl.zst", zstd::encode_all(server("b", "Adds.").to_string().as_bytes(), 0).unwrap());
    directory.run("score s").exits_with(2).stderr_has("servers.jsonl.zst does not match");
}
