//! Verifies a snapshot against the expected results of the simulated registry.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;
use census_testbed::simulation::SimulatedRegistry;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default)]
pub struct Audit {
    pub lists: usize,
    pub tool_bytes: usize,
    /// One for each endpoint that is missing, unknown or repeated, or has the wrong outcome or tools.
    pub mismatches: Vec<String>,
}

#[derive(Deserialize)]
struct Server<'a> {
    url: String,
    outcome: String,
    #[serde(borrow)]
    tools: Option<Vec<&'a RawValue>>,
}

impl Audit {
    pub fn verify_snapshot(snapshot: &Path, simulation: &SimulatedRegistry) -> Result<Self> {
        let mut remaining: HashMap<_, _> =
            simulation.expected_results.iter().map(|expected| (expected.url.as_str(), expected)).collect();
        let mut audit = Self::default();
        for line in BufReader::new(zstd::Decoder::new(File::open(snapshot.join("servers.jsonl.zst"))?)?).lines() {
            let line = line?;
            let Server { url, outcome, tools } = serde_json::from_str(&line)?;
            let stored: Vec<_> = tools.into_iter().flatten().map(RawValue::get).collect();
            audit.lists += usize::from(outcome == "ok");
            audit.tool_bytes += stored.iter().map(|tool| tool.len()).sum::<usize>();
            let mistake = match remaining.remove(url.as_str()) {
                None => "unknown or repeated".to_owned(),
                Some(expected) if expected.outcome != outcome => format!("{outcome} instead of {}", expected.outcome),
                Some(expected) if expected.listing.iter().flat_map(|(_, tools)| tools.generate_json()).ne(stored) => {
                    "not the tools that were served".to_owned()
                }
                Some(_) => continue,
            };
            audit.mismatches.push(format!("{url}: {mistake}"));
        }
        audit.mismatches.extend(remaining.keys().map(|url| format!("{url}: missing")));
        Ok(audit)
    }
}
