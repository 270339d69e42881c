//! A corpus, or its verdicts, as JSON Lines.

use std::io::{self, Write};

use census_analysis::Coverage;
use census_data::json::escape_controls;
use census_data::{Corpus, Outcome, Server};
use census_rulesets::{Scanner, Verdict};

/// Why an export failed.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The input could not be read, or the destination was refused.
    #[error(transparent)]
    Input(#[from] census_data::Error),
    /// The output could not be written.
    #[error("cannot write the output")]
    Output(#[from] io::Error),
}

/// Writes one line for each server record.
pub fn write_servers(corpus: &Corpus, out: &mut (impl Write + Send)) -> Result<(), ExportError> {
    corpus.scan(|lines: &mut String, server| server.write_line(lines), |lines| Ok(out.write_all(lines.as_bytes())?))
}

/// Writes one line for each ruleset and each server that answered.
pub fn write_verdicts(
    corpus: &Corpus,
    scanner: &Scanner,
    out: &mut (impl Write + Send),
) -> Result<Coverage, ExportError> {
    let mut coverage = Coverage::default();
    let visit = |(lines, seen): &mut (String, Vec<(Outcome, usize)>), server: &Server| {
        seen.push((server.outcome, server.tools.len()));
        if server.is_answered() {
            for (ruleset, hits) in scanner.rulesets().iter().zip(scanner.scan(server)) {
                let verdict =
                    serde_json::to_string(&Verdict::from_hits(server, ruleset, &hits)).expect("keys are strings");
                lines.extend([&escape_controls(&verdict), "\n"]);
            }
        }
    };
    corpus.scan(visit, |(lines, seen)| {
        seen.into_iter().for_each(|(outcome, tools)| coverage.add(outcome, tools));
        out.write_all(lines.as_bytes()).map_err(ExportError::Output)
    })?;
    coverage.require_answers(corpus.path())?;
    Ok(coverage)
}
