//! Searches a corpus for one pattern.

use std::collections::{BTreeMap, HashSet};

use census_data::{Corpus, Result};
use census_rulesets::{Ruleset, Surface};
use serde::Serialize;

use crate::{Count, Coverage, Evaluator, MatchSample, VerdictSource};

/// The matches of one pattern in a corpus.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GrepResult {
    /// The servers that were searched.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The totals over all servers.
    pub matches: Count,
    /// The totals for each surface.
    pub by_surface: BTreeMap<Surface, Count>,
    /// The matching servers, by descending match count.
    pub by_server: Vec<ServerMatches>,
}

/// The matches on one server.
#[derive(Clone, Debug, Serialize)]
pub struct ServerMatches {
    /// The server's name.
    pub server: String,
    /// The number of matches.
    #[serde(rename = "matches")]
    pub match_count: u64,
    /// Example matches with distinct label keys.
    pub samples: Vec<MatchSample>,
}

impl GrepResult {
    /// Searches `corpus` with the single-rule ruleset `pattern`.
    ///
    /// # Errors
    ///
    /// Fails if `corpus` is unreadable or no server answered.
    pub fn search_corpus(corpus: &Corpus, pattern: Ruleset) -> Result<Self> {
        const MAX_SAMPLES_PER_SERVER: usize = 2;
        let mut grep = Self::default();
        Evaluator::new(&[VerdictSource::Ruleset(pattern)]).evaluate_corpus(corpus, |server| {
            grep.coverage.add(server.outcome, server.tool_count);
            let Some(matches) = server.matches_by_source.first().filter(|matches| !matches.is_empty()) else { return };
            for finding in matches {
                grep.matches.add(grep.coverage.server_count, finding.label_key);
                let surface = finding.surface.expect("a ruleset match has a surface");
                grep.by_surface.entry(surface).or_default().add(grep.coverage.server_count, finding.label_key);
            }
            let mut seen = HashSet::new();
            let distinct = matches.iter().filter(|finding| seen.insert(finding.label_key));
            let samples = distinct.take(MAX_SAMPLES_PER_SERVER).map(|finding| finding.to_sample()).collect();
            grep.by_server.push(ServerMatches { server: server.name, match_count: matches.len() as u64, samples });
        })?;
        grep.coverage.require_answers(corpus.path())?;
        grep.by_server.sort_by_key(|server| std::cmp::Reverse(server.match_count));
        Ok(grep)
    }
}
