//! v3 and v4 against reference verdicts from the WARDEN package.

use census_testbed::cli::Cli;
use census_testbed::{find_shared_corpus, read_corpus_lines, report_skip, repository};
use serde_json::{Value, json};

use crate::boundary_inputs;
use crate::support::{TestDirectory, pick};

pub fn normalize_verdict(verdict: &Value) -> Value {
    let finding = |finding: &Value| pick(finding, &["gate", "code", "severity", "tool", "advisory"]).to_string();
    let mut findings: Vec<String> = verdict["findings"].as_array().unwrap().iter().map(finding).collect();
    findings.sort();
    json!([pick(verdict, &["server", "allow", "score", "decidedBy", "blockedTools"]), findings])
}

fn assert_parity(servers: &str) {
    let oracle = repository().join("../shared/tools/oracle.mjs");
    if !oracle.is_file() {
        return report_skip("../shared/tools/oracle.mjs is missing");
    }
    for version in ["v3", "v4"] {
        let reference = Cli::new("node").arg(&oracle).arg(repository().join("tests/peers")).arg(version);
        let expected = reference.stdin(servers).run().succeeds().jsonl();
        let score = TestDirectory::new().command(&format!("score - --ruleset {version} --format jsonl")).stdin(servers);
        let found = score.current_dir(repository()).run().succeeds().jsonl();
        assert_eq!(found.len(), expected.len());
        let differing: Vec<String> = (servers.lines().zip(found.iter().zip(&expected)))
            .filter(|(_, (found, expected))| normalize_verdict(found) != normalize_verdict(expected))
            .map(|(line, (found, expected))| {
                format!("{line:.900}\n  ours   {}\n  theirs {}", normalize_verdict(found), normalize_verdict(expected))
            })
            .collect();
        assert!(
            differing.is_empty(),
            "{version}: {} differ:\n{}",
            differing.len(),
            differing[..differing.len().min(12)].join("\n")
        );
    }
}

#[test]
fn real_servers_and_attacks_get_the_reference_verdicts() {
    for name in ["servers", "servers-hosted", "attacks", "near-misses", "drift-before", "drift-after"] {
        let Some(path) = find_shared_corpus(name) else { return };
        assert_parity(&read_corpus_lines(&path).join("\n"));
    }
}

/// `CENSUS_EDGE_SERVERS` overrides the number of generated servers.
#[test]
fn boundary_inputs_get_reference_verdicts() {
    let count = std::env::var("CENSUS_EDGE_SERVERS").map_or(12_000, |count| count.parse().unwrap());
    assert_parity(&boundary_inputs::generate_servers(7, count));
}

#[test]
fn real_servers_give_the_known_totals() {
    let Some(path) = find_shared_corpus("servers") else { return };
    let diff = TestDirectory::new().command("diff --format json").arg(path).args(["v3", "v4"]).run().succeeds().json();
    let totals = |source_key: &str| {
        ["serversBlocked", "blockingFindings", "advisoryFindings"].map(|key| diff[source_key][key].clone())
    };
    assert_eq!((totals("base"), totals("head")), ([38, 119, 1104].map(Value::from), [19, 60, 1119].map(Value::from)));
    assert_eq!((&diff["servers"], &diff["tools"]), (&json!(1872), &json!(16116)));
}
