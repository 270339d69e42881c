//! The report's HTML page in Chromium. `tests/peers/report-page.ts` contains each scenario's assertions.

use std::process::Command;

use census_reports::document::{Block, Chart, Document, Item, Line, Span};
use census_reports::html::{FindingRow, render_page};
use census_rulesets::{Excerpt, Severity};
use census_testbed::{report_skip, repository};
use serde_json::{Value, json};

use crate::support::{TestDirectory, ruleset, server};

fn create_hostile_text() -> String {
    format!("\"><b>name</b></script><!--<img src=x>\u{202e}{}", "w".repeat(100))
}

fn create_report(servers: &[Value], flags: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_lines("servers.jsonl", servers);
    let rules = ruleset(&[("apple", "apple", ""), ("pear", "pear", "")]);
    directory.write("fruit.toml", rules.replacen("severity = 'high'", "severity = 'low'", 1));
    directory.run(&format!("report servers.jsonl --ruleset fruit.toml --out report {flags}")).succeeds();
    directory
}

fn create_directory_with(page: String) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("report/index.html", page);
    directory
}

fn check_in_chromium(scenario: &str, directory: &TestDirectory) {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let Some(chromium) = std::env::split_paths(&path).map(|dir| dir.join("chromium")).find(|file| file.is_file())
    else {
        return report_skip("chromium is not on PATH");
    };
    let peers = repository().join("tests/peers");
    if !peers.join("node_modules/.installed").exists() {
        return report_skip("run `make -C tests/peers install` first");
    }

    let mut node = Command::new("node");
    node.current_dir(peers).arg("report-page.ts").arg(chromium).arg(directory.path("report/index.html")).arg(scenario);
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_default_page_has_contents_and_charts_in_light_dark_and_print() {
    check_in_chromium(
        "aggregates",
        &create_report(&[server("org.example/a", "An apple."), server("org.example/b", "A plum.")], ""),
    );
}

#[test]
fn bars_are_in_proportion_beside_short_labels_and_under_long_ones() {
    let chart = |label: &str| {
        let bars = [4000, 1000, 0].map(|value| (label.to_owned(), vec![value])).into();
        Block::Chart(Chart { title: "Title".into(), series: vec!["servers".into()], bars })
    };
    let document = Document { blocks: vec![chart("short"), chart(&"long ".repeat(20))] };
    check_in_chromium("bars", &create_directory_with(render_page("Bars", &document, None)));
}

#[test]
fn server_text_is_escaped() {
    check_in_chromium("hostile", &create_report(&[server(&create_hostile_text(), "An apple.")], "--name-servers"));
}

#[test]
fn every_block_and_span_escapes_text() {
    let excerpt =
        Excerpt { before: create_hostile_text(), matched: create_hostile_text(), after: create_hostile_text() };
    let kinds = [Span::Text, Span::Strong, Span::NumericText, Span::Literal, Span::Removed, Span::Added];
    let line =
        Line(kinds.map(|kind| kind(create_hostile_text())).into_iter().chain([Span::Match(excerpt.clone())]).collect());
    let chart = Chart {
        title: create_hostile_text(),
        series: vec![create_hostile_text(); 2],
        bars: vec![(create_hostile_text(), vec![0, u64::MAX])],
    };
    let mut document =
        Document { blocks: vec![Block::Notice(line.clone()), Block::Chart(chart), Block::Underlined(excerpt.clone())] };
    document.add_heading(create_hostile_text());
    document.add_table(vec![create_hostile_text(); line.0.len()], vec![line.0.clone()]);
    document.add_list(vec![Item { line: line.clone(), details: vec![line] }]);
    let [ruleset, server, tool, rule, surface] = std::array::from_fn(|_| create_hostile_text());
    let findings =
        [FindingRow { ruleset, server, tool, rule, severity: Severity::High, advisory: false, surface, excerpt }];

    let html = render_page(&create_hostile_text(), &document, Some(&findings));
    assert_eq!(html, render_page(&create_hostile_text(), &document, Some(&findings)));
    check_in_chromium("hostile", &create_directory_with(html));
}

#[test]
fn fifty_thousand_findings_can_be_searched_sorted_and_filtered() {
    let with_fifty_tools = |index| {
        let tools = (0..50).map(|tool| {
            let description = format!("An apple and a pear for item-{index}-{tool}.");
            json!({"name": format!("t{tool}"), "description": description, "inputSchema": {"type": "object"}})
        });
        json!({"name": format!("org.example/s{index}"), "tools": tools.collect::<Value>()})
    };
    check_in_chromium("many", &create_report(&(0..500).map(with_fifty_tools).collect::<Vec<_>>(), "--name-servers"));
}
