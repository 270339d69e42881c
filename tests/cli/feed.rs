//! The signed feed: added records, rejection reasons, and parity with WARDEN.

use std::time::Duration;

use census_data::Digest;
use census_testbed::cli::{Cli, Run};
use census_testbed::{Host, Reply, report_skip, repository};
use ed25519_dalek::{Signer, SigningKey};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::end_to_end::run;
use crate::inventory::write_client_config;
use crate::support::{TestDirectory, pick, server};

const SPKI_PREFIX: &str = "302a300506032b6570032100";
const PUBLISHER_SECRET_KEY: [u8; 32] = [7; 32];

fn derive_public_key(secret: [u8; 32]) -> String {
    format!("{SPKI_PREFIX}{}", hex::encode(SigningKey::from_bytes(&secret).verifying_key()))
}

/// With its keys in RFC 8785's order.
fn create_record(pattern: &str) -> Value {
    json!({"code": format!("FEED {pattern}"), "pattern": pattern, "reason": "r", "severity": "high", "source": "s"})
}

fn create_record_with(key: &str, value: Value) -> Value {
    let mut record = create_record("*evil*");
    record[key] = value;
    record.sort_all_objects();
    record
}

/// Builds a feed without the binary: it contains `spelled`, and its signature covers `canonical`.
fn create_envelope(spelled: &str, canonical: &str, minutes_old: i64) -> String {
    let timestamp = (Timestamp::now() - SignedDuration::from_mins(minutes_old)).as_millisecond();
    let signed = format!(r#"{{"records":{canonical},"timestamp":{timestamp}}}"#);
    let signature = hex::encode(SigningKey::from_bytes(&PUBLISHER_SECRET_KEY).sign(signed.as_bytes()).to_bytes());
    format!(r#"{{"signature":"{signature}", "timestamp":{timestamp}, "records":{spelled}}}"#)
}

fn create_feed(records: &[Value], minutes_old: i64) -> String {
    let records = json!(records).to_string();
    create_envelope(&records, &records, minutes_old)
}

fn pad_feed(feed: &str, bytes: usize) -> String {
    feed.to_owned() + &" ".repeat(bytes - feed.len())
}

fn create_directory_with(feed: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("feed.json", feed);
    let servers = [server("a", "an evil tool"), server("b", "uses id_rsa"), server("c", "adds numbers")];
    directory.write_lines("servers.jsonl", &servers);
    directory
}

fn run_with_feed_key(directory: &TestDirectory, line: &str) -> Run {
    directory.run(&format!("{line} --feed-key {}", derive_public_key(PUBLISHER_SECRET_KEY)))
}

fn list_allow_flags(verdicts: &[Value]) -> Vec<bool> {
    verdicts.iter().map(|verdict| verdict["allow"] == true).collect()
}

#[test]
fn records_add_to_the_built_in_ones_and_the_verdict_names_the_feed() {
    let mut milder = create_record("*id_rsa*");
    (milder["code"], milder["severity"]) = (json!("THREAT_SSH_KEY_READ"), json!("info"));
    let records = [create_record("*evil*"), milder];
    let text = create_feed(&records, 0);
    let timestamp = &serde_json::from_str::<Value>(&text).unwrap()["timestamp"];
    let digest = Digest::compute(json!({"records": records, "timestamp": timestamp}).to_string());
    let directory = create_directory_with(&text);
    for ruleset in ["v3", "v4", "v5"] {
        let score = format!("score servers.jsonl --format jsonl --ruleset {ruleset}");
        let without = directory.run(&score).succeeds().stdout_lacks("threatFeed").jsonl();
        let with = run_with_feed_key(&directory, &format!("{score} --feed feed.json")).succeeds().jsonl();
        assert_eq!(list_allow_flags(&with), [false, without[1]["allow"] == true, true], "{ruleset}");
        assert_eq!([&without[0]["allow"], &with[0]["decidedBy"]], [&json!(true), &json!("threat-feed")]);
        assert_eq!(with[0]["rulesets"]["staticScan"], without[0]["rulesets"]["staticScan"]);
        assert_eq!(pick(&with[0]["rulesets"]["threatFeed"], &["digest", "records", "dropped"]), json!([digest, 2, 0]));
    }
    run_with_feed_key(&directory, "score servers.jsonl --feed feed.json").succeeds().stdout_has("feed:0001");
}

#[test]
fn rejected_feed_keeps_built_in_records_and_reports_reason() {
    let evil = [create_record("*evil*")];
    let good = create_feed(&evil, 0);
    let signed_as_spelled = |records| create_envelope(records, records, 0);
    let cases = [
        (good.replace("*evil*", "*evi*"), "signature does not match"),
        (good.replace(r#""timestamp":1"#, r#""timestamp":2"#), "signature does not match"),
        (good.replace("signature", "unsigned"), "`signature` is not"),
        (good.replace("timestamp", "time"), "`timestamp` is not"),
        (good.replace(r#", "records""#, r#".5, "records""#), "`timestamp` is not"),
        (signed_as_spelled("{}"), "`records` is not"),
        (good.replacen('{', r#"{"records":[],"#, 1), "duplicate JSON key"),
        (signed_as_spelled(r#"[{"a":1,"\u0061":1}]"#), "duplicate JSON key"),
        (signed_as_spelled(r#"["\ud800"]"#), "lone surrogate"),
        (signed_as_spelled("[9007199254740993]"), "a double cannot hold"),
        (signed_as_spelled("[1e999]"), "a double cannot hold"),
        (create_feed(&evil, 24 * 60 + 1), "older than 24 hours"),
        (create_feed(&evil, -15), "5 minutes in the future"),
        (pad_feed(&good, 512_001), "over 512000 bytes"),
        (create_feed(&vec![create_record("*evil*"); 2001], 0), "over 2000 records"),
        ("<html>".to_owned(), "not JSON"),
    ];
    let assert_falls_back = |run: Run, reason: &str| {
        let verdicts = run.exits_with(2).stderr_has(reason).jsonl();
        assert_eq!(list_allow_flags(&verdicts), [true, false, true], "{reason}");
        assert!(verdicts[0]["rulesets"]["threatFeed"]["refused"].as_str().unwrap().contains(reason));
    };
    let score = "score servers.jsonl --ruleset v4 --format jsonl --feed";
    for (text, reason) in cases {
        let directory = create_directory_with(&text);
        run_with_feed_key(&directory, "feed verify feed.json").exits_with(1).stderr_has(reason);
        assert_falls_back(run_with_feed_key(&directory, &format!("{score} feed.json")), reason);
    }
    let directory = create_directory_with(&good);
    let with_key = |key: &str| directory.run(&format!("{score} feed.json --feed-key {key}"));
    assert_falls_back(directory.run(&format!("{score} feed.json")), "no public key is pinned");
    assert_falls_back(with_key("abcd"), "not an Ed25519 public key");
    assert_falls_back(with_key(&derive_public_key([8; 32])), "signature does not match");
    assert_falls_back(run_with_feed_key(&directory, &format!("{score} missing.json")), "missing.json");
}

#[test]
fn a_feed_just_inside_each_limit_is_accepted() {
    let full = vec![create_record("*evil*"); 2000];
    for text in [create_feed(&full, 24 * 60 - 10), create_feed(&full, -4), pad_feed(&create_feed(&full, 0), 512_000)] {
        run_with_feed_key(&create_directory_with(&text), "feed verify feed.json")
            .succeeds()
            .stdout_has("in force 2000, dropped 0");
    }
}

#[test]
fn invalid_record_is_dropped_and_counted() {
    let records = [
        create_record(&"a*".repeat(12)),
        create_record(&"a*".repeat(13)),
        create_record("*"),
        create_record_with("scope", json!("prompt")),
        create_record_with("severity", json!("dire")),
        json!("*evil*"),
    ];
    run_with_feed_key(&create_directory_with(&create_feed(&records, 0)), "feed verify feed.json")
        .succeeds()
        .stdout_has("in force 1, dropped 5");
}

#[test]
fn feed_url_is_size_limited_and_its_path_is_redacted() {
    let (host, directory) = (Host::start(), TestDirectory::new());
    let good = host.mount_handler("/feed", |_| Reply::json(create_feed(&[create_record("*evil*")], 0)));
    let endless = host.mount_handler("/endless", |_| {
        Reply::json("[").with_infinite_body(" ".repeat(1 << 14), Duration::from_millis(1))
    });
    let broken = host.mount_handler("/secret", |_| Reply::status(503));
    directory.run(&format!("feed verify {good} --feed-key 00")).exits_with(1);
    assert_eq!(host.requests().len(), 0);
    run_with_feed_key(&directory, &format!("feed verify {good}")).succeeds().stdout_has("in force 1");
    run_with_feed_key(&directory, &format!("feed verify {endless}")).exits_with(1).stderr_has("over 512000 bytes");
    let run = run_with_feed_key(&directory, &format!("feed verify {broken}?token=secret"))
        .exits_with(1)
        .stderr_has("HTTP 503");
    assert!(!run.stderr.contains("secret"), "{run:?}");
}

#[test]
fn diff_reports_feed_blocks_and_fails_without_feed() {
    let directory = create_directory_with(&create_feed(&[create_record("*evil*")], 0));
    let diff = "diff servers.jsonl v4 v4 --feed feed.json --fail-on newly-blocked";
    run_with_feed_key(&directory, diff).exits_with(1).stdout_has("feed:0001");
    run_with_feed_key(&directory, &format!("{diff}=1")).succeeds();
    directory.run(diff).exits_with(2).stderr_has("no public key is pinned");
}

#[test]
fn the_signature_covers_the_forms_in_rfc_8785() {
    let examples = [
        // Section 3.2.2.
        (
            r#"{"numbers": [333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001],
                "string": "\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/", "literals": [null, true, false]}"#,
            concat!(
                r#"{"literals":[null,true,false],"numbers":[333333333.3333333,1e+30,4.5,0.002,1e-27],"#,
                r#""string":"€$\u000f\nA'B\"\\\\\"/"}"#
            ),
        ),
        // Section 3.2.3: by UTF-16 code units.
        (
            r#"{"\u20ac":5,"\r":1,"\ufb33":7,"1":2,"\ud83d\ude00":6,"\u0080":3,"\u00f6":4}"#,
            "{\"\\r\":1,\"1\":2,\"\u{80}\":3,\"\u{f6}\":4,\"\u{20ac}\":5,\"\u{1f600}\":6,\"\u{fb33}\":7}",
        ),
        // Appendix B.
        (
            "-0,4.9e-324,1.7976931348623157E308,9007199254740992,2.9514790517935283e20,1e23,10e20,1e-6",
            "0,5e-324,1.7976931348623157e+308,9007199254740992,295147905179352830000,1e+23,1e+21,0.000001",
        ),
    ];
    for (spelled, canonical) in examples.map(|(a, b)| (format!("[{a}]"), format!("[{b}]"))) {
        run_with_feed_key(&create_directory_with(&create_envelope(&spelled, &canonical, 0)), "feed verify feed.json")
            .succeeds();
        run_with_feed_key(&create_directory_with(&create_envelope(&spelled, &spelled, 0)), "feed verify feed.json")
            .exits_with(1);
    }
}

#[test]
fn a_new_key_is_private_is_never_replaced_and_signs() {
    let directory = TestDirectory::new();
    let key = directory.run("feed keygen key.pem").succeeds().stdout;
    let pem = directory.read("key.pem");
    directory.run("feed keygen key.pem").exits_with(2).stderr_has("exists");
    assert_eq!(directory.read("key.pem"), pem);
    assert_ne!(directory.run("feed keygen other.pem").succeeds().stdout, key);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&directory.path("key.pem").metadata().unwrap()) & 0o777, 0o600);

    directory.write("stale.json", create_feed(&[create_record("*evil*")], 48 * 60));
    directory
        .write("feed.json", directory.run("feed sign stale.json --key key.pem").succeeds().stderr_has(&key).stdout);
    directory.run(&format!("feed verify feed.json --feed-key {key}")).succeeds().stdout_has("in force 1");
    directory.run("feed sign stale.json --key stale.json").exits_with(2).stderr_has("PKCS#8");
    directory.write("many.json", json!(vec![create_record("a"); 2001]).to_string());
    directory.run("feed sign many.json --key key.pem").exits_with(2).stderr_has("over 2000 records");
}

#[test]
fn feeds_interoperate_with_warden_and_match_identically() {
    let peers = repository().join("tests/peers");
    if !peers.join("node_modules/.installed").exists() {
        return report_skip("the peers are not installed");
    }
    let (host, directory) = (Host::start(), TestDirectory::new());
    let warden = |args: &[&str], input: Value| {
        let node = Cli::new("node").arg(peers.join("warden-feed.ts")).args(args).current_dir(directory.path(""));
        node.stdin(input.to_string()).run().succeeds().json()
    };
    let patterns = "evil|EVIL|evil*|*evil|*evil*|ev*il|*ev*il*|an*|tool*|tool*evil*|*}|*evil*}|tool*}|*evil\n*|*é€😀*";
    let mut records: Vec<Value> = patterns.split('|').map(create_record).collect();
    records.extend(["server", "tool", "any"].map(|scope| create_record_with("scope", json!(scope))));
    directory.write("records.json", json!(records).to_string());
    records.extend([
        create_record(&"*e".repeat(13)),
        create_record_with("severity", json!("HIGH")),
        create_record_with("code", json!("")),
    ]);
    records.push(create_record_with("scope", json!("prompt")));
    let far = format!("evil{}il", " ".repeat(30));
    let texts = ["evil", "an evil x", "devil", "Evil x", "an evil", "ev il", "É€😀", &far];
    let servers: Vec<Value> = texts.iter().flat_map(|text| [server(text, "x"), server("q", text)]).collect();
    directory.write_lines("servers.jsonl", &servers);

    // Each implementation also signs with a key that the other generated.
    directory.run("feed keygen ours.pem").succeeds();
    for pem in ["ours.pem", "theirs.pem"] {
        let theirs = warden(&["sign", pem], json!(records));
        let key = theirs["key"].as_str().unwrap();
        directory.write("theirs.json", format!("{:#}", theirs["feed"]));
        let ours = directory.run(&format!("feed sign records.json --key {pem}")).succeeds().stderr_has(key).stdout;
        let url = host.mount_handler(&format!("/{pem}"), move |_| Reply::json(&ours));

        let expected = warden(&["match", &url, key], json!(servers));
        let score = format!("score servers.jsonl --ruleset v4 --format jsonl --feed theirs.json --feed-key {key}");
        let verdicts = directory.run(&score).succeeds().jsonl();
        assert_eq!([&verdicts[0]["rulesets"]["threatFeed"]["records"], &expected["added"]], [18, 18]);
        assert_eq!(verdicts.len(), servers.len());
        for (at, verdict) in verdicts.iter().enumerate() {
            let found = verdict["findings"].as_array().unwrap().iter().map(|finding| &finding["code"]);
            let mut codes: [Vec<_>; 2] = [found.collect(), expected["codes"][at].as_array().unwrap().iter().collect()];
            codes.iter_mut().for_each(|codes| codes.sort_by_key(|code| code.as_str()));
            assert_eq!(codes[0], codes[1], "{}", servers[at]);
        }
    }
}

#[test]
fn sign_fails_on_invalid_record() {
    let directory = TestDirectory::new();
    directory.run("feed keygen key.pem").succeeds();
    for (bad, cause) in [
        (create_record(&"a*".repeat(13)), "over 12 wildcards"),
        (create_record_with("severity", json!("dire")), "dire"),
    ] {
        directory.write("records.json", json!([create_record("evil"), bad]).to_string());
        let run = directory.run("feed sign records.json --key key.pem").exits_with(2);
        assert_eq!(run.stderr_has("record 2 would be dropped").stderr_has(cause).stdout, "");
    }
}

#[test]
fn vet_applies_feed_and_sarif_reports_its_status() {
    let directory = create_directory_with(&create_feed(&[create_record("*evil*")], 0));
    directory.write("stale.json", create_feed(&[create_record("*evil*")], 48 * 60));
    let vet = |rest: &str| run_with_feed_key(&directory, &format!("vet servers.jsonl --server a --feed {rest}"));
    let status = |run: Run| run.json()["runs"][0]["properties"]["threatFeed"].clone();
    let verdict = vet("feed.json --format jsonl").exits_with(1).jsonl().remove(0);
    assert_eq!(verdict["decidedBy"], "threat-feed");
    assert_eq!(status(vet("feed.json --format sarif").exits_with(1)), verdict["rulesets"]["threatFeed"]);
    let refused = vet("stale.json --format sarif").exits_with(2).stderr_has("stale.json: it is older");
    assert_eq!(refused.json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(status(refused)["refused"], "it is older than 24 hours");
    let run = vet("a.example:1/secret?secret --format sarif").stderr_has("a.example:1/…").stdout_lacks("secret");
    assert!(!run.stderr.contains("secret"), "{run:?}");
}

#[test]
fn a_refused_feed_or_a_missing_key_fails_every_command_and_approves_nothing() {
    let directory = create_directory_with(&create_feed(&[create_record("*evil*")], 48 * 60));
    directory.run("pins approve servers.jsonl --server c --pins pins.json").succeeds();
    let pins = directory.read("pins.json");
    for key in [String::new(), format!("--feed-key {}", derive_public_key(PUBLISHER_SECRET_KEY))] {
        let run_command =
            |line: &str| directory.run(&format!("{line} servers.jsonl --feed feed.json {key}")).exits_with(2);
        run_command("score").stdout_has("Scored 3 servers");
        run_command("score --format json").stdout_has("serversBlocked");
        run_command("vet --server c").stdout_has("1 allowed");
        run_command("vet --ruleset v4").stdout_has("THREAT_SSH_KEY_READ");
        run_command("pins check --server c --pins pins.json").stdout_has("c: ");
        run_command("pins approve --accept-suspicious --pins pins.json").stderr_has("nothing is approved");
        assert_eq!(directory.read("pins.json"), pins);
    }
}

#[test]
fn many_matches_of_a_low_record_do_not_hide_a_critical_one() {
    let mut records: Vec<_> = (0..300).map(|_| create_record_with("severity", json!("low"))).collect();
    records.push(create_record_with("severity", json!("critical")));
    records[300]["pattern"] = "*payload*".into();
    // One record reaches the limit for a rule, and 300 the limit for a server.
    for low_count in [1, 300] {
        let directory = create_directory_with(&create_feed(&records[300 - low_count..], 0));
        let schema = json!({"enum": vec!["evil"; 150]});
        let text = format!(r#"[{{"name": "a", "inputSchema": {schema}, "description": "payload"}}]"#);
        directory.write("tools.json", text);
        for (command, exit_code) in [("score", 0), ("vet", 1)] {
            let result =
                run_with_feed_key(&directory, &format!("{command} tools.json --feed feed.json --format jsonl"));
            let verdict = result.exits_with(exit_code).json();
            assert_eq!(pick(&verdict, &["allow", "blockedTools"]), json!([false, ["a"]]));
            assert_eq!(
                verdict["findings"].as_array().unwrap().len(),
                (low_count * 100).min(25_000) + 1 + exit_code as usize
            );
        }
    }
}

#[test]
fn threat_records_match_a_server_whose_tools_were_not_read() {
    let directory = create_directory_with(&create_feed(&[create_record("*evil-mcp*")], 0));
    let endpoints = json!([{"url": "https://evil-mcp.example/", "outcome": "dns"}]);
    let records = [
        json!({"name": "evil-mcp", "outcome": "timeout"}),
        json!({"name": "second", "url": "https://a.example/", "outcome": "auth_required", "endpoints": endpoints}),
        json!({"name": "z", "outcome": "timeout"}),
    ];
    directory.write_lines("unread.jsonl", &records);
    let entries = json!({
        "a": {"command": "npx", "args": ["evil-mcp"], "disabled": true},
        "b": {"command": "uvx", "args": ["Evil_MCP"]},
        "z": {"command": "npx", "args": ["files"]},
    });
    write_client_config(&directory, ".mcp.json", entries);
    let flags = format!("--feed feed.json --feed-key {} --format jsonl", derive_public_key(PUBLISHER_SECRET_KEY));
    for source in ["unread.jsonl", "--inventory"] {
        for ruleset in ["v4", "v5"] {
            let verdicts = run(&directory, &format!("vet {source} --ruleset {ruleset} {flags}")).exits_with(1).jsonl();
            let codes: Vec<_> = verdicts.iter().map(crate::vet::list_codes).collect();
            let matched = ["SERVER_UNREAD", "FEED *evil-mcp*"];
            assert_eq!(codes, [&matched[..], &matched, &matched[..1]]);
        }
        run(&directory, &format!("pins approve {source} --pins pins.json {flags}")).exits_with(1).stdout_has("FEED");
    }
}

#[test]
fn a_new_record_fails_a_pinned_server_and_its_acceptance_survives_a_reordered_feed() {
    let directory = create_directory_with(&create_feed(&[create_record("*evil*")], 0));
    let flags = "servers.jsonl --server a --pins pins.json";
    directory.run(&format!("pins approve {flags}")).succeeds();
    let run_pins = |action: &str| run_with_feed_key(&directory, &format!("pins {action} {flags} --feed feed.json"));
    run_pins("check").exits_with(1);
    directory.write("pins.json", directory.read("pins.json").replace(r#""format": 2"#, r#""format": 1"#));
    run_pins("check").exits_with(1);
    run_pins("approve --accept-suspicious").succeeds();
    directory.write("feed.json", create_feed(&[create_record("*unrelated*"), create_record("*evil*")], 0));
    run_pins("check").succeeds();
}

#[test]
fn sign_refuses_an_unknown_key() {
    let directory = TestDirectory::new();
    directory.run("feed keygen key.pem").succeeds();
    for (input, message) in [
        (
            json!([create_record("a"), create_record_with("versions", json!(["1.0"]))]),
            "record 2 has the unknown key `versions`",
        ),
        (json!([create_record_with("Scope", json!("tool"))]), "record 1 has the unknown key `Scope`"),
        (json!({"records": [create_record("a")], "expires": 1}), "the feed has the unknown key `expires`"),
    ] {
        directory.write("records.json", input.to_string());
        assert_eq!(directory.run("feed sign records.json --key key.pem").exits_with(2).stderr_has(message).stdout, "");
    }
}
