//! Evaluates each server of a corpus with a list of verdict sources.

use census_data::{Corpus, Outcome, Result, Server};
use census_rulesets::{Excerpt, Hit, Scanner, Severity, Surface, Tier};
use serde::Serialize;

use crate::verdict_file::ExternalLocation;
use crate::{Gap, LabelKey, VerdictSource};

const SAMPLE_CONTEXT_CHARS: usize = 60;

/// A ruleset hit or external finding that does not borrow from its server.
#[derive(Clone, Debug)]
pub struct Match<'r> {
    /// The rule id, or the code of an external finding.
    pub rule: &'r str,
    /// The finding code.
    pub code: &'r str,
    /// The rule's tier.
    pub tier: Tier,
    /// The rule's severity.
    pub severity: Severity,
    /// Whether the match blocks when no guard drops it.
    pub would_block: bool,
    /// The name of the guard that dropped the match.
    pub dropped_by: Option<&'r str>,
    /// The tool's index in the server's tool list.
    pub tool_index: Option<usize>,
    /// The tool's name.
    pub tool_name: Option<String>,
    /// The surface that matched; `None` for an unlocated external finding.
    pub surface: Option<Surface>,
    /// The matched text and its context.
    pub excerpt: Excerpt,
    /// The key under which the match can be labelled.
    pub label_key: LabelKey,
    /// Set for a finding from a verdict file.
    pub(crate) external: Option<Box<ExternalLocation>>,
}

/// A match with a shortened excerpt, for output.
#[derive(Clone, Debug, Serialize)]
pub struct MatchSample {
    /// The rule id.
    pub rule: String,
    /// The tool's name.
    pub tool: Option<String>,
    /// The surface that matched.
    pub surface: Option<Surface>,
    /// The key under which the match can be labelled.
    pub key: LabelKey,
    /// The matched text and its context.
    #[serde(flatten)]
    pub excerpt: Excerpt,
}

impl<'r> Match<'r> {
    pub(crate) fn from_hit(hit: Hit<'r>, server: &Server) -> Self {
        Self {
            rule: &hit.rule.id,
            code: &hit.rule.code,
            tier: hit.rule.tier,
            severity: hit.rule.severity,
            would_block: hit.rule.blocks(),
            dropped_by: hit.dropped_by().map(|guard| guard.name.as_str()),
            tool_index: hit.tool,
            tool_name: hit.tool.and_then(|index| server.tools[index].name()).map(Into::into),
            surface: Some(hit.surface),
            label_key: LabelKey::from_excerpt(&hit.excerpt),
            excerpt: hit.excerpt,
            external: None,
        }
    }

    /// Whether no guard dropped the match.
    pub fn is_kept(&self) -> bool {
        self.dropped_by.is_none()
    }

    /// Whether the match is kept and blocking.
    pub fn blocks(&self) -> bool {
        self.is_kept() && self.would_block
    }

    /// Whether it is known which tool, if any, it applies to.
    pub(crate) fn is_attributed(&self) -> bool {
        self.external.as_ref().is_none_or(|location| location.is_attributed)
    }

    /// Converts the match for output.
    pub fn to_sample(&self) -> MatchSample {
        let (rule, excerpt) = (self.rule.to_owned(), self.excerpt.trimmed(SAMPLE_CONTEXT_CHARS));
        MatchSample { rule, tool: self.tool_name.clone(), surface: self.surface, key: self.label_key, excerpt }
    }
}

/// Every verdict source's matches on one server.
#[derive(Clone, Debug)]
pub struct ServerEvaluation<'r> {
    /// The server's name.
    pub name: String,
    /// The server's crawl outcome.
    pub outcome: Outcome,
    /// The number of tools.
    pub tool_count: usize,
    /// The matches of each source; empty if the server did not answer or a source has no verdict.
    pub matches_by_source: Vec<Vec<Match<'r>>>,
    /// The index of each source that has no verdict although the server answered, with the reason.
    pub gaps: Vec<(usize, Gap)>,
}

impl<'r> ServerEvaluation<'r> {
    /// Whether every source has a verdict.
    pub fn is_scored(&self) -> bool {
        !self.matches_by_source.is_empty()
    }

    /// Iterates over the blocking matches of the source at `source_index`.
    pub fn iter_blocking_matches(&self, source_index: usize) -> impl Iterator<Item = &Match<'r>> {
        self.matches_by_source.get(source_index).into_iter().flatten().filter(|finding| finding.blocks())
    }

    /// Whether the source at `source_index` blocks the server.
    pub fn is_blocked(&self, source_index: usize) -> bool {
        self.iter_blocking_matches(source_index).next().is_some()
    }
}

/// Evaluates several verdict sources in one pass over each server.
pub struct Evaluator<'r> {
    /// The verdict sources, in the order of the results.
    pub sources: &'r [VerdictSource],
    scanner: Scanner<'r>,
}

impl<'r> Evaluator<'r> {
    /// Creates one scanner for all rulesets in `sources`.
    pub fn new(sources: &'r [VerdictSource]) -> Self {
        Self { sources, scanner: Scanner::new(sources.iter().filter_map(VerdictSource::ruleset)) }
    }

    /// Evaluates `server` with every source.
    pub fn evaluate_server(&self, server: &Server) -> ServerEvaluation<'r> {
        let (mut matches_by_source, mut gaps) = (Vec::new(), Vec::new());
        if server.is_answered() {
            for (source_index, result) in self.evaluate_each_source(server).into_iter().enumerate() {
                match result {
                    Ok(matches) => matches_by_source.push(matches),
                    Err(gap) => gaps.push((source_index, gap)),
                }
            }
        }
        if !gaps.is_empty() {
            matches_by_source.clear();
        }
        ServerEvaluation {
            name: server.name.to_string(),
            outcome: server.outcome,
            tool_count: server.tools.len(),
            matches_by_source,
            gaps,
        }
    }

    /// Returns each source's matches on `server`, or the reason why that source has no verdict.
    pub(crate) fn evaluate_each_source(&self, server: &Server) -> Vec<Result<Vec<Match<'r>>, Gap>> {
        if !server.is_answered() {
            return vec![Err(Gap::NotAnswered { outcome: server.outcome }); self.sources.len()];
        }
        let mut hits_by_ruleset = self.scanner.scan(server).into_iter();
        let matches = |source: &'r VerdictSource| match source {
            VerdictSource::Ruleset(_) => {
                let hits = hits_by_ruleset.next().expect("the scanner returns hits for each ruleset");
                Ok(hits.into_iter().map(|hit| Match::from_hit(hit, server)).collect())
            }
            VerdictSource::VerdictFile(file) => file.evaluate_server(server),
        };
        self.sources.iter().map(matches).collect()
    }

    /// Calls `consume` with each server's evaluation, in input order.
    ///
    /// # Errors
    ///
    /// Fails if `corpus` is unreadable, or one verdict line applies to different servers.
    pub fn evaluate_corpus(&self, corpus: &Corpus, consume: impl FnMut(ServerEvaluation<'r>) + Send) -> Result<()> {
        corpus.map(|server| self.evaluate_server(server), consume)?;
        self.require_line_per_record()
    }

    /// Fails if a verdict file's line was applied to different servers of one name.
    pub(crate) fn require_line_per_record(&self) -> Result<()> {
        self.sources.iter().try_for_each(|source| match source {
            VerdictSource::Ruleset(_) => Ok(()),
            VerdictSource::VerdictFile(file) => file.require_line_per_record(),
        })
    }
}
