//! The blocking findings that have no label.

use std::collections::BTreeMap;
use std::path::Path;

use census_data::{Corpus, Result, escape_invisible};

use crate::labels::{COLUMNS, Label, LabelTable, Labels, format_current_date};
use crate::{Count, Coverage, Evaluator, LabelKey, MatchSample, Scores};

const CONTEXT_CHARS: usize = 160;

/// All unlabelled findings that have one label key.
#[derive(Clone, Debug)]
pub struct ReviewItem {
    /// The number of findings and servers.
    pub count: Count,
    /// The name of the first server with such a finding.
    pub server: String,
    /// The first such finding.
    pub sample: MatchSample,
}

/// Returns the items by descending server count, then finding count, and the coverage of `corpus`.
///
/// # Errors
///
/// Fails if `corpus` is unreadable or no server was scored.
pub fn collect_unlabelled(
    corpus: &Corpus,
    evaluator: &Evaluator,
    labels: &Labels,
) -> Result<(Vec<ReviewItem>, Coverage)> {
    let (mut items, mut scores) = (BTreeMap::<LabelKey, ReviewItem>::new(), Scores::new(evaluator));
    evaluator.evaluate_corpus(corpus, |server| {
        scores.add(&server, None);
        let mut seen = std::collections::HashMap::new();
        for source_index in 0..evaluator.sources.len() {
            // A finding that several sources have is counted for the first of them.
            let is_unlabelled = |finding: &&crate::Match| {
                labels.find_candidates(finding).is_empty()
                    && *seen.entry((finding.tool_index, finding.label_key)).or_insert(source_index) == source_index
            };
            for finding in server.iter_blocking_matches(source_index).filter(is_unlabelled) {
                let create_item = || {
                    let sample = MatchSample { excerpt: finding.excerpt.trimmed(CONTEXT_CHARS), ..finding.to_sample() };
                    ReviewItem { count: Count::default(), server: server.name.clone(), sample }
                };
                items
                    .entry(finding.label_key)
                    .or_insert_with(create_item)
                    .count
                    .add(scores.coverage.server_count, finding.label_key);
            }
        }
    })?;
    scores.require_scored_server(corpus, evaluator)?;
    let mut items: Vec<ReviewItem> = items.into_values().collect();
    items.sort_by_key(|item| std::cmp::Reverse((item.count.server_count, item.count.finding_count)));
    Ok((items, scores.coverage))
}

impl ReviewItem {
    /// In the order of [`COLUMNS`].
    fn to_cells(&self, [verdict, reason, reviewer, date]: [&str; 4]) -> [String; 7] {
        let (key, excerpt) = (self.sample.key.to_string(), self.sample.excerpt.to_string());
        [&key, verdict, reason, reviewer, date, &self.sample.rule, &excerpt]
            .map(|cell| escape_invisible(cell).into_owned())
    }

    /// Writes `label` for this item to the file at `labels_path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is invalid or cannot be written.
    pub fn save_label(&self, labels_path: &Path, label: Label, reason: &str, reviewer: &str) -> Result<()> {
        let cells = self.to_cells([&label.to_string(), reason, reviewer, &format_current_date()]);
        Labels::save(labels_path, &[COLUMNS.map(str::to_owned).into_iter().zip(cells).collect()])
    }
}

/// Returns a label table for `items` with an empty `verdict` column.
pub fn create_worksheet(items: &[ReviewItem]) -> LabelTable {
    let mut table = LabelTable::new(&[&COLUMNS[..], &["servers", "findings", "server", "tool"]].concat());
    for item in items {
        let ReviewItem { count, server, sample } = item;
        let location = [server, sample.tool.as_deref().unwrap_or("")].map(|name| escape_invisible(name).into_owned());
        let counts = [count.server_count, count.finding_count].map(|count| count.to_string());
        table.push([&item.to_cells([""; 4])[..], &counts, &location].concat());
    }
    table
}
