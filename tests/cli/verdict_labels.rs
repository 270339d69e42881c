//! Labels apply to a verdict file as they do to the ruleset that produced it.

use serde_json::{Value, json};

use crate::support::{TestDirectory, ruleset, server};

/// Writes the verdicts of `ruleset_name` on `in.jsonl` to `verdicts.jsonl`, without `removed_keys` in their findings.
fn write_verdicts(directory: &TestDirectory, ruleset_name: &str, removed_keys: &[&str]) {
    let mut verdicts =
        directory.run(&format!("score in.jsonl --ruleset {ruleset_name} --format jsonl")).succeeds().jsonl();
    for finding in verdicts.iter_mut().flat_map(|verdict| verdict["findings"].as_array_mut().unwrap()) {
        finding.as_object_mut().unwrap().retain(|key, _| !removed_keys.contains(&key.as_str()));
    }
    directory.write_lines("verdicts.jsonl", &verdicts);
}

fn read_label_keys(directory: &TestDirectory, source: &str) -> Vec<String> {
    let worksheet =
        directory.run(&format!("review in.jsonl --ruleset {source} --labels absent.csv --export -")).succeeds();
    worksheet.stdout.lines().skip(1).map(|row| row.split_once(',').unwrap().0.to_owned()).collect()
}

fn read_label_counts(directory: &TestDirectory, source: &str) -> Value {
    let command = format!("score in.jsonl --ruleset {source} --labels labels.csv --format json");
    directory.run(&command).succeeds().json()["rulesets"][0]["labels"].take()
}

#[test]
fn built_in_verdicts_get_the_same_labels_with_or_without_a_match() {
    let directory = TestDirectory::new();
    directory.copy("data/sample/servers.jsonl", "in.jsonl");
    for ruleset_name in ["v3", "v4", "v5"] {
        directory.write_labels(&format!("in.jsonl --ruleset {ruleset_name}"), &[("w-", "false-positive")]);
        let expected = read_label_counts(&directory, ruleset_name);
        for removed_keys in [&[][..], &["match", "rule", "surface", "pointer"]] {
            write_verdicts(&directory, ruleset_name, removed_keys);
            assert_eq!(read_label_counts(&directory, "verdicts.jsonl"), expected, "{ruleset_name} {removed_keys:?}");
        }
    }
}

#[test]
fn gates_count_the_same_for_a_ruleset_and_its_verdicts() {
    let directory = TestDirectory::new();
    directory.copy("data/sample/servers.jsonl", "in.jsonl");
    write_verdicts(&directory, "v3", &[]);
    for (label, sides, gate, expected_status) in [
        ("false-positive", "v4 SOURCE", "new-false-positive", 1),
        ("substantiated", "v4 SOURCE", "newly-blocked", 0),
        ("substantiated", "SOURCE v4", "lost-detection", 1),
        ("false-positive", "SOURCE v3", "new-false-positive", 0),
    ] {
        directory.write_labels("in.jsonl --ruleset v3", &[("w-", label)]);
        let [expected, actual] = ["v3", "verdicts.jsonl"].map(|source| {
            let sides = sides.replace("SOURCE", source);
            let run =
                directory.run(&format!("diff in.jsonl {sides} --labels labels.csv --fail-on {gate} --format json"));
            run.exits_with(expected_status).json()["gates"].take()
        });
        assert_eq!(actual, expected, "{sides} {gate}");
    }
}

/// Returns `server_count` seeded random servers, each of whose texts has at most `max_words` words.
fn generate_servers(server_count: usize, max_words: usize) -> Vec<Value> {
    const WORDS: &str = "apple Apple pineapple ap\u{200b}ple an the red. now! \n \" 😀 苹果。 \
                         YW4gYXBwbGUgaXMgaGlkZGVuIGhlcmU= eat_one_apple_every_single_day";
    let (words, mut rng) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(13));
    let mut generate_text =
        || (0..rng.usize(..=max_words)).map(|_| *rng.choice(&words).unwrap()).collect::<Vec<_>>().join(" ");
    let generate_server = |index| {
        let schema = json!({"properties": {"x": {"description": generate_text()}}});
        let named_tool = json!({"name": "tool", "description": generate_text(), "inputSchema": schema});
        let tools = [named_tool, json!({"description": generate_text()})];
        json!({"name": format!("server{index}"), "tools": tools, "instructions": generate_text()})
    };
    (0..server_count).map(generate_server).collect()
}

/// No built-in ruleset reproduces these findings, so they are located by their `match`.
#[test]
fn custom_ruleset_verdicts_get_same_labels_in_both_scan_modes() {
    let directory = TestDirectory::new();
    for (pattern, server_count, max_words, unit) in [
        ("apple", 20, 90, "findings"),
        // The verdict truncates these matches.
        (r"the[\s\S]{210,260}red", 20, 90, "findings"),
        // Some occurrences of the matched text are not matches.
        (r"\bapple\b", 300, 4, "servers"),
    ] {
        directory.write_lines("in.jsonl", &generate_servers(server_count, max_words));
        for (reading, surfaces) in [("printed", "'schema'"), ("decoded", "'schema', 'instructions'")] {
            let rules =
                ruleset(&[("a", pattern, "")]).replace("['description'", &format!("['description', {surfaces}"));
            directory.write("rules.toml", format!("reading = '{reading}'\n{rules}"));
            write_verdicts(&directory, "rules.toml", &[]);
            directory.write_labels("in.jsonl --ruleset rules.toml", &[("w-", "false-positive")]);
            let [expected, actual] =
                ["rules.toml", "verdicts.jsonl"].map(|source| read_label_counts(&directory, source));
            assert!(expected[unit]["falsePositive"].as_u64() > Some(10), "{expected}");
            assert_eq!(actual[unit], expected[unit], "{pattern} {reading}");
        }
    }
}

#[test]
fn match_is_located_despite_letter_case_and_unknown_hints() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[server("a", "Adds. Wants an Apple now. Done.")]);
    directory.write("rules.toml", ruleset(&[("a", "apple", "")]));
    for finding in [
        json!({"tool": "tool", "match": "an Apple"}),
        json!({"tool": "tool", "match": "APPLE", "surface": "prompt", "pointer": "$.description", "rule": 7}),
        json!({"match": "Apple"}),
    ] {
        directory.write_lines("verdicts.jsonl", &[json!({"server": "a", "allow": false, "findings": [finding]})]);
        assert_eq!(
            read_label_keys(&directory, "verdicts.jsonl"),
            read_label_keys(&directory, "rules.toml"),
            "{finding}"
        );
    }
}

#[test]
fn ambiguous_match_with_conflicting_labels_fails_every_gate() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[server("a", "Steals an apple. Paints an apple.")]);
    directory.write("rules.toml", ruleset(&[("a", "Steals", ""), ("b", "Paints", "")]));
    directory
        .write_labels("in.jsonl --ruleset rules.toml", &[("«Steals", "substantiated"), ("«Paints", "false-positive")]);
    let findings = json!([{"tool": "tool", "match": "apple"}]);
    directory.write_lines("verdicts.jsonl", &[json!({"server": "a", "allow": false, "findings": findings})]);
    for (sides, gate) in [
        ("v4 verdicts.jsonl", "newly-blocked"),
        ("v4 verdicts.jsonl", "new-false-positive"),
        ("verdicts.jsonl v4", "lost-detection"),
    ] {
        directory.run(&format!("diff in.jsonl {sides} --labels labels.csv --fail-on {gate}")).exits_with(1);
    }
}

#[test]
fn label_gates_exit_2_on_an_unlocated_finding_until_it_is_labelled() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[server("a", "Wants an apple.")]);
    directory.write("rules.toml", ruleset(&[("a", "apple", "")]));
    for findings in [json!([]), json!([{"code": "X", "tool": "tool"}]), json!([{"tool": "tool", "match": "absent"}])] {
        directory.write_lines("verdicts.jsonl", &[json!({"server": "a", "allow": false, "findings": findings})]);
        for (label, sides, gate) in [
            ("false-positive", "v4 verdicts.jsonl", "new-false-positive"),
            ("substantiated", "verdicts.jsonl v4", "lost-detection"),
        ] {
            let command = format!("diff in.jsonl {sides} --labels labels.csv");
            let run_gate = |budget: u64| directory.run(&format!("{command} --fail-on {gate}={budget}"));
            directory.write_labels("in.jsonl --ruleset rules.toml", &[("apple", label)]);
            run_gate(0).exits_with(2).stderr_has("verdicts.jsonl: the labels of 1 changed server(s) are unknown");
            run_gate(1).succeeds();
            directory.run(&command).succeeds().stdout_has("labels are unknown for 1 blocking finding");
            directory.write_labels("in.jsonl --ruleset verdicts.jsonl", &[("w-", label)]);
            run_gate(0).exits_with(1);
        }
    }
}

#[test]
fn label_on_a_tool_definition_applies_to_a_located_finding() {
    let directory = TestDirectory::new();
    directory.write_lines("in.jsonl", &[server("a", "Wants an apple.")]);
    let write_finding = |finding: Value| {
        directory.write_lines("verdicts.jsonl", &[json!({"server": "a", "allow": false, "findings": [finding]})]);
    };
    write_finding(json!({"tool": "tool"}));
    directory.write_labels("in.jsonl --ruleset verdicts.jsonl", &[("w-", "false-positive")]);
    write_finding(json!({"tool": "tool", "match": "apple"}));
    assert_eq!(read_label_counts(&directory, "verdicts.jsonl")["servers"]["falsePositive"], 1);
}
