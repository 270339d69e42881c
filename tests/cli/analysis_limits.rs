//! `report` and `drift` on hostile servers beside ordinary ones, under a memory cap.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{TestDirectory, pick, ruleset, server};

fn read_figures(directory: &TestDirectory) -> Value {
    serde_json::from_str(&directory.read("report/figures.json")).unwrap()
}

#[test]
fn thousands_of_similar_names_are_counted_and_hide_no_other_pair() {
    let create_case_variant = |index: u32| -> String {
        let letters = "weatherforecast".chars().enumerate();
        letters.map(|(bit, c)| if index >> bit & 1 == 1 { c.to_ascii_uppercase() } else { c }).collect()
    };
    let create_substitution = |index: u32| format!("weather{}cast", char::from_u32(0x4e00 + index).unwrap());
    for create_name in [&create_case_variant as &dyn Fn(u32) -> String, &create_substitution] {
        let directory = TestDirectory::new();
        let names = (0..4000).map(|index| format!("io.n{index}/{}", create_name(index)));
        let names = names.chain(["org.a/notebook", "com.b/noteb00k", "net.c/unrelated"].map(String::from));
        directory.write_lines("in.jsonl", &names.map(|name| json!({"name": name, "tools": []})).collect::<Vec<_>>());
        directory.run_in_2_gib("report in.jsonl --ruleset v4 --name-servers --out report").succeeds();
        let lookalikes = &read_figures(&directory)["lookalikes"];
        assert_eq!(pick(lookalikes, &["names", "pairsIsLowerBound"]), json!([{"count": 4002, "of": 4003}, true]));
        assert!(directory.read("report/report.md").contains("in at least "));
        assert!(directory.read("report/tables/look-alike-names.csv").contains("com.b/noteb00k,org.a/notebook"));
    }
}

#[test]
fn the_diffs_of_a_hostile_server_are_bounded_and_those_of_others_are_complete() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(1);
    for (file, good_text, filler) in [("old.jsonl", "Has 99 rows.", "!"), ("new.jsonl", "Has 100 rows.", "?")] {
        let mut create_text = || -> String { (0..990).map(|_| char::from(rng.u8(b'!'..=b'/'))).collect() };
        let tools: Vec<_> =
            (0..300).map(|index| json!({"name": format!("t{index}"), "description": create_text()})).collect();
        let long_text = filler.repeat(1 << 20);
        directory.write_lines(
            file,
            &[json!({"name": "many", "tools": tools}), server("long", &long_text), server("ok", good_text)],
        );
    }
    let lines = directory.run_in_2_gib("drift old.jsonl new.jsonl --ruleset v4 --format jsonl").succeeds().jsonl();
    let list_diffs = |name: &str| -> Vec<&Vec<Value>> {
        lines.iter().filter(|line| line["server"] == name).map(|line| line["diff"].as_array().unwrap()).collect()
    };
    // One replacement, and at most a common prefix and suffix.
    assert_eq!(list_diffs("many").iter().filter(|pieces| pieces.len() <= 4).count(), 300);
    assert_eq!(list_diffs("long")[0][1]["added"], ["?".repeat(128 << 10), "?".repeat(128 << 10)].join("…"));
    assert_eq!(
        json!(list_diffs("ok")),
        json!([[{"same": "Has "}, {"removed": "99"}, {"added": "100"}, {"same": " rows."}]])
    );
}

#[test]
fn a_named_report_bounds_the_findings_of_each_server_and_keeps_every_blocking_rule() {
    let directory = TestDirectory::new();
    let mut tools: Vec<_> =
        (0..3000).map(|index| json!({"name": format!("t{index}"), "description": "apple"})).collect();
    tools.push(json!({"name": "last", "description": "pear"}));
    directory.write_lines("in.jsonl", &[json!({"name": "many", "tools": tools}), server("other", "apple")]);
    directory.write("rules.toml", ruleset(&[("apple", "apple", ""), ("pear", "pear", "")]));
    directory.run_in_2_gib("report in.jsonl --ruleset rules.toml --name-servers --out report").succeeds();
    let findings = directory.read("report/tables/findings.csv");
    assert_eq!(findings.lines().count(), 1 + 1000 + 1);
    assert!(findings.contains("many,last,pear") && findings.contains("other,tool,apple"));
    assert!(directory.read("report/report.md").contains("omits 2,001 findings"));
    assert_eq!(read_figures(&directory)["scores"]["rulesets"][0]["blockingFindings"], 3002);
}

#[test]
fn overlong_server_names_are_abbreviated_and_stay_distinct() {
    let directory = TestDirectory::new();
    let [first, second] = ["1", "2"].map(|suffix| server(&("n".repeat(1 << 20) + suffix), "Adds."));
    directory.write_lines("old.jsonl", &[server("ok", "Adds.")]);
    directory.write_lines("new.jsonl", &[first, server("ok", "Adds."), second]);
    let run = directory.run_in_2_gib("drift old.jsonl new.jsonl --format jsonl").succeeds();
    assert!(run.jsonl().len() == 2 && run.stdout.len() < 4096);
    directory.run_in_2_gib("report new.jsonl --out report").succeeds();
    assert_eq!(read_figures(&directory)["funnel"]["answered"]["operators"], json!({"count": 1, "of": 3}));
}
