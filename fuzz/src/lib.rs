//! What the targets that scan have in common.

use std::sync::LazyLock;

use census_data::Server;
use census_rulesets::{Scanner, Verdict};

static SERVERS_FILE_NAME: LazyLock<Vec<Server>> = LazyLock::new(|| {
    let lines = include_str!("../seeds/inputs/lines.jsonl").lines();
    lines.map(|line| Server::from_line(line).expect("each line is a server")).collect()
});

/// Goes as far as the printed verdicts, since excerpts and messages cut text too.
pub fn judge(scanner: &Scanner, server: &Server) {
    for (ruleset, hits) in scanner.rulesets().iter().zip(scanner.scan(server)) {
        serde_json::to_string(&Verdict::from_hits(server, ruleset, &hits)).expect("a verdict prints");
    }
}

pub fn judge_fixed_servers(scanner: &Scanner) {
    SERVERS_FILE_NAME.iter().for_each(|server| judge(scanner, server));
}
