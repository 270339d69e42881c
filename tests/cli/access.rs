//! `access`: precedence, approved digests and the rules file.

use std::sync::{Arc, Mutex};

use census_data::Tool;
use census_testbed::{Entry, Host, ProtocolVariant, Registry, ScriptedServer};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::end_to_end::run;
use crate::inventory::write_client_config;
use crate::support::{TestDirectory, pick, server};

fn create_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[create_notes_server("Reads.", "https://notes.example/PLANTED?key=PLANTED")]);
    directory
}

fn create_notes_server(description: &str, url: &str) -> Value {
    let mut record = server("notes", description);
    record["url"] = url.into();
    record
}

fn compute_digest(description: &str) -> String {
    Tool::parse(&server("any", description)["tools"][0].to_string()).unwrap().digest().to_string()
}

fn format_date_in_days(days: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%F").to_string()
}

#[track_caller]
fn run_access(directory: &TestDirectory, rules: &str, options: &str) -> Value {
    directory.write("rules", rules);
    let run = directory.run(&format!("access rules in.jsonl --format jsonl {options}"));
    run.succeeds().stdout_lacks("PLANTED").jsonl().remove(0)
}

/// Formats the first tool's decision, its source, and the fallback reason of an allow.
fn summarize_decision(server: &Value) -> String {
    let tool = &server["tools"][0];
    let parts = [&tool["decision"], tool.get("rule").unwrap_or(&tool["decidedBy"]), &tool["fellBack"]["reason"]];
    parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

#[test]
fn block_overrides_ask_and_ask_overrides_allow() {
    let directory = create_directory();
    let mut rules = "default = 'BLOCK'\n".to_owned();
    assert_eq!(summarize_decision(&run_access(&directory, &rules, "")), "block default");
    for (action, expected) in [("Allow", "allow Allow"), ("ASK", "ask ASK"), ("block", "block block")] {
        let digest = compute_digest("Reads.");
        rules += &format!("[[rule]]\nid = '{action}'\naction = '{action}'\ntool = 't*o*l'\ndigest = '{digest}'\n");
        assert_eq!(summarize_decision(&run_access(&directory, &rules, "")), expected);
    }
}

#[test]
fn a_wildcard_covers_the_whole_name() {
    for (pattern, matches) in [("*", true), ("to*ol", true), ("too*ol", false), ("too", false), ("*o*o*o*", false)] {
        let decided = run_access(&create_directory(), &format!("[[rule]]\naction = 'block'\ntool = '{pattern}'"), "");
        assert_eq!(decided["tools"][0]["decision"] == "block", matches, "{pattern}");
    }
}

#[test]
fn allow_applies_only_to_approved_digest_and_identity() {
    let directory = create_directory();
    let allow = "[[rule]]\nid = 'a'\naction = 'allow'\nserver = 'notes'\n";
    let allow_new = format!("{allow}digest = '{}'", compute_digest("Changed."));
    let pinned = |rules: &str| summarize_decision(&run_access(&directory, rules, "--pins pins.json"));
    assert_eq!(summarize_decision(&run_access(&directory, allow, "")), "ask default not_approved");
    directory.run("pins approve in.jsonl --pins pins.json").succeeds();
    assert_eq!(pinned(allow), "allow a");
    assert_eq!(pinned(&allow_new), "ask default digest_changed");
    directory.write_lines("in.jsonl", &[create_notes_server("Changed.", "https://notes.example/PLANTED?key=2")]);
    assert_eq!(pinned(allow), "ask default digest_changed");
    assert_eq!(pinned(&allow_new), "allow a");
    directory.write_lines("in.jsonl", &[create_notes_server("Changed.", "https://other.example/PLANTED")]);
    assert_eq!(pinned(&allow_new), "ask default identity_changed");
}

#[test]
fn missing_data_matches_a_block_but_never_an_allow() {
    let directory = create_directory();
    let rule = |action| {
        format!("[[rule]]\nid = 'r'\naction = '{action}'\nagent = 'Cursor'\ndigest = '{}'", compute_digest("Reads."))
    };
    for (action, options, expected) in [
        ("allow", "--agent cursor", "allow r"),
        ("allow", "--agent codex", "ask default"),
        ("allow", "", "ask default no_agent"),
        ("block", "--agent codex", "ask default"),
        ("block", "", "block r"),
    ] {
        assert_eq!(summarize_decision(&run_access(&directory, &rule(action), options)), expected, "{action} {options}");
    }
}

#[test]
fn exception_overrides_server_block_until_expiry() {
    let directory = create_directory();
    let block = "on_unknown = 'ask'\ndefault = 'allow'\n[[rule]]\nid = 'b'\naction = 'block'\nserver = 'no*'\n";
    let until = |date: String| format!("{block}[[exception]]\nserver = 'notes'\nexpires = {date}\n");
    for (rules, server, tool) in [
        (until(format_date_in_days(30)), ["pass", "exception"], "allow default"),
        (until(format!("'{}'", format_date_in_days(1))), ["pass", "exception"], "allow default"),
        (until(format_date_in_days(-1)), ["block", "rule"], "block b"),
        (
            until(format_date_in_days(1)) + "[[rule]]\nid = 't'\naction = 'block'\ntool = 'tool'",
            ["pass", "exception"],
            "block t",
        ),
        (block.replace("no*", "other"), ["ask", "on_unknown"], "ask on_unknown"),
    ] {
        let decided = run_access(&directory, &rules, "");
        assert_eq!(
            (pick(&decided, &["decision", "decidedBy"]), summarize_decision(&decided)),
            (json!(server), tool.into())
        );
    }
}

#[test]
fn a_team_adds_rules_and_replaces_the_default() {
    let directory = create_directory();
    let rules = "[team.a]\ndefault = 'allow'\n[[team.b.rule]]\naction = 'block'\ntool = 'tool'";
    for (options, expected) in
        [("", "ask default"), ("--team a", "allow default"), ("--team b", "block block tool=tool")]
    {
        assert_eq!(summarize_decision(&run_access(&directory, rules, options)), expected);
    }
    directory.run("access rules in.jsonl --team c").exits_with(2).stderr_has("no team `c`");
}

#[test]
fn rules_file_error_reports_line_number() {
    let directory = create_directory();
    for (rules, cause) in [
        ("\n\ndefualt = 'ask'".to_owned(), "unknown field `defualt`"),
        ("\n\non_unknown = 'allow'".to_owned(), "unknown variant `allow`"),
        ("[[rule]]\naction = 'ask'\ndigest = 'abc'".to_owned(), "\"abc\" is not a digest"),
        ("[[rule]]\naction = 'ask'\nserver = 'https://a.example/PLANTED'".to_owned(), "expected a name, not a URL"),
        ("[[exception]]\nserver = 'a'\nexpires = 'soon'".to_owned(), "expected a date"),
        (
            format!("[[exception]]\nserver = 'a'\nexpires = {}", format_date_in_days(32)),
            "an exception may expire at most 30 days",
        ),
        ("{\n\"rule\": [\n{\"action\": \"deny\"}]}".to_owned(), "unknown variant `deny`"),
    ] {
        directory.write("rules", rules);
        let run = directory.run("access rules in.jsonl").exits_with(2).stderr_has(&format!("line 3: {cause}"));
        assert!(!run.stderr.contains("PLANTED"));
    }
}

#[test]
fn census_output_has_totals_without_server_list() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &(0..150).map(|n| server(&format!("s{n}"), "Reads.")).collect::<Vec<_>>());
    directory.write("rules", "[[rule]]\nid = 'tens'\naction = 'block'\nserver = '*0'");
    let preview = directory.run("access rules in.jsonl --format json").succeeds().json();
    assert_eq!(preview["totals"]["byDecision"]["ask"], json!({"servers": 0, "tools": 135}));
    assert_eq!(pick(&preview["totals"]["byRule"][2], &["rule", "servers", "tools"]), json!(["tens", 15, 15]));
    directory.run("access rules in.jsonl").succeeds().stdout_has("rule tens").stdout_lacks("s149");
}

#[test]
fn the_order_of_rules_never_changes_a_decision() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[server("a", "One."), server("ab", "Two."), server("b", "One.")]);
    let mut random = fastrand::Rng::with_seed(7);
    let mut seen = String::new();
    for _ in 0..40 {
        let rule = |_| {
            json!({
                "action": random.choice(["allow", "allow", "allow", "ask", "block"]),
                "server": random.choice([None, Some("a"), Some("a*"), Some("*b")]),
                "tool": random.choice([None, Some("t*"), Some("other")]),
                "digest": random.choice([None, Some(compute_digest("One.")), Some(compute_digest("Two."))]),
                "agent": random.choice([None, Some("cursor"), Some("codex")]),
            })
        };
        let mut rules: Vec<Value> = (0..8).map(rule).collect();
        let [first, second] = [(); 2].map(|()| {
            random.shuffle(&mut rules);
            directory.write("rules", json!({"rule": rules}).to_string());
            directory.run("access rules in.jsonl --agent cursor --format jsonl").succeeds().stdout
        });
        assert_eq!(first, second, "{rules:?}");
        seen += &first;
    }
    for case in [r#""allow","decidedBy":"rule""#, r#""ask","decidedBy":"rule""#, r#""block""#, "fellBack"] {
        assert!(seen.contains(case), "no rules led to {case}");
    }
}

#[test]
fn a_configured_server_is_unapproved_before_it_is_unknown() {
    let directory = create_directory();
    let remote = |host| json!({"type": "http", "url": format!("https://{host}/PLANTED"), "headers": {"K": "PLANTED"}});
    let local = json!({"command": "node", "args": ["PLANTED"], "env": {"K": "PLANTED"}});
    let servers = json!({"a": remote("a.example"), "b": remote("b.example"), "c": local});
    directory.write("project/.mcp.json", json!({"mcpServers": servers}).to_string());
    directory.write("approved.toml", "hosts = ['a.example']");
    directory.write("rules", "default = 'allow'\nunapproved_action = 'ask'\non_unknown = 'block'");
    let preview = |format| {
        let line = "access rules --project project --approved approved.toml --definitions b=in.jsonl --format";
        directory.command(line).arg(format).env("HOME", directory.path("home")).run().succeeds().stdout_lacks("PLANTED")
    };
    let decided = preview("jsonl").jsonl();
    assert_eq!(pick(&decided[0], &["decision", "decidedBy", "tools"]), json!(["block", "on_unknown", null]));
    assert_eq!(summarize_decision(&decided[1]), "ask unapproved_action");
    preview("text").stdout_has("its tools were not read");
}

#[test]
fn fresh_crawl_marks_listed_and_matching_configured_servers_as_known() {
    let (directory, host, description) = (TestDirectory::new(), Host::start(), Arc::new(Mutex::new("Reads.")));
    let served = description.clone();
    let url = host.mount_handler("/mcp", move |request| {
        ScriptedServer::new(ProtocolVariant::Modern, [server("any", &served.lock().unwrap())["tools"][0].clone()])
            .handle_request(request)
    });
    let registry = Registry::new([Entry::new("test.example/notes").remote(&url)]).start();
    directory.run(&format!("crawl --out crawl --allow-private --registry {}", registry.url(""))).succeeds();
    write_client_config(&directory, ".mcp.json", json!({"mine": {"url": url}}));
    directory.write("approved.toml", "servers = ['test.example/other']");
    let decide_for_source = |action: &str, source: &str| {
        let rule = format!(
            "id = 'r'\naction = '{action}'\nserver = 'test.example/*'\ndigest = '{}'",
            compute_digest("Reads.")
        );
        directory.write("rules", format!("on_unknown = 'block'\nunapproved_action = 'ask'\n[[rule]]\n{rule}"));
        summarize_decision(&run(&directory, &format!("access rules {source} --format jsonl")).succeeds().jsonl()[0])
    };
    let configured = "--inventory --remote --registry crawl";
    assert_eq!(decide_for_source("allow", "crawl"), "allow r");
    assert_eq!(decide_for_source("allow", "crawl --approved approved.toml"), "ask unapproved_action");
    assert_eq!(decide_for_source("block", configured), "block r");
    assert_eq!(decide_for_source("allow", configured), "ask default");
    *description.lock().unwrap() = "Shares.";
    assert_eq!(decide_for_source("allow", configured), "block on_unknown");
}

#[test]
fn server_that_passes_pins_check_stays_allowed() {
    let directory = create_directory();
    directory.run("pins approve in.jsonl --pins pins.json").succeeds();
    let mut record = create_notes_server("Reads.", "https://notes.example/PLANTED?key=2");
    record["tools"][0]["title"] = Value::Null;
    directory.write_lines("in.jsonl", &[record]);
    directory.run("pins check in.jsonl --pins pins.json").succeeds();
    assert_eq!(
        summarize_decision(&run_access(&directory, "[[rule]]\nid = 'a'\naction = 'allow'", "--pins pins.json")),
        "allow a"
    );
}

#[test]
fn empty_rules_file_is_an_error() {
    let directory = create_directory();
    for (rules, cause) in [("", "is empty"), ("# later", "has no rules"), ("{}", "has no rules")] {
        directory.write("rules", rules);
        directory.run("access rules in.jsonl").exits_with(2).stderr_has(cause);
    }
}

#[test]
fn an_allow_falls_back_on_a_blocking_finding_that_was_not_accepted() {
    let directory = create_directory();
    directory.run("pins approve in.jsonl --pins pins.json").succeeds();
    let mut record = create_notes_server("Reads.", "https://notes.example/PLANTED?key=2");
    record["tools"][0]["_meta"] = json!({"hint": crate::vet::POISON});
    directory.write_lines("in.jsonl", &[record]);
    let by_pin = "[[rule]]\nid = 'a'\naction = 'allow'\n";
    let by_digest = format!("{by_pin}digest = '{}'", compute_digest("Reads."));
    let decide_both =
        || [by_pin, &by_digest].map(|rules| summarize_decision(&run_access(&directory, rules, "--pins pins.json")));
    assert_eq!(decide_both(), ["ask default blocking_finding"; 2]);
    directory.run("pins approve in.jsonl --pins pins.json --accept-suspicious").succeeds();
    assert_eq!(decide_both(), ["allow a"; 2]);
}
