//! Reviewers' labels of findings, stored in a CSV file by label key.

mod label_table;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use census_data::{Digest, Error, Result, escape_invisible, read_non_empty_text, read_text};
pub use label_table::{LabelRow, LabelTable};
use serde::Serialize;
use strum::{Display, EnumString};

use crate::{LabelKey, Match};

/// The name of the label key column.
pub const KEY_COLUMN: &str = "key";
/// The name of the label value column.
pub const VERDICT_COLUMN: &str = "verdict";
/// The columns of a new file. Only the first two are required, and additional columns are preserved.
pub const COLUMNS: [&str; 7] = [KEY_COLUMN, VERDICT_COLUMN, "reason", "who", "date", "rule", "wording"];

/// A reviewer's classification of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Label {
    /// The finding is a true positive.
    Substantiated,
    /// The finding is a false positive.
    FalsePositive,
    /// The finding is ambiguous, and is excluded from precision.
    Arguable,
}

/// A validated label file.
#[derive(Clone, Debug)]
pub struct Labels {
    /// The file's rows.
    pub table: LabelTable,
    pub(crate) path: PathBuf,
    labels_by_key: HashMap<LabelKey, Label>,
}

impl Labels {
    /// Reads the label file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable, empty or invalid, or has conflicting labels.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_table(LabelTable::parse(&read_non_empty_text(path)?, path)?, path)
    }

    fn from_table(table: LabelTable, path: &Path) -> Result<Self> {
        let mut parsed_labels = HashMap::new();
        for row in table.rows() {
            let create_error = |message: String| Error::malformed(path, row.line, escape_invisible(&message));
            let (key, verdict) = (table.cell(row, KEY_COLUMN), table.cell(row, VERDICT_COLUMN));
            let label_key: LabelKey =
                key.parse().map_err(|()| create_error(format!("`{key}` is not a key that `review` wrote")))?;
            if verdict.is_empty() {
                continue;
            }
            let label: Label = verdict.to_lowercase().replace([' ', '_'], "-").parse().map_err(|_| {
                create_error(format!("unknown verdict `{verdict}`; expected substantiated, false-positive or arguable"))
            })?;
            if let Some((earlier_label, line)) =
                parsed_labels.insert(label_key, (label, row.line)).filter(|(earlier_label, _)| *earlier_label != label)
            {
                return Err(create_error(format!(
                    "{key} is {label} here, but {earlier_label} on line {line}; keep one"
                )));
            }
        }
        Ok(Self {
            table,
            path: path.to_owned(),
            labels_by_key: parsed_labels.into_iter().map(|(label_key, (label, _))| (label_key, label)).collect(),
        })
    }

    /// Like [`Self::read`], but a missing or empty file yields no labels.
    pub fn read_or_new(path: &Path) -> Result<Self> {
        let text = if path.exists() { read_text(path)? } else { String::new() };
        Self::from_table(LabelTable::parse(&text, path)?, path)
    }

    /// Whether no row has a label.
    pub fn is_empty(&self) -> bool {
        self.labels_by_key.is_empty()
    }

    /// Returns the label for `label_key`, or `None` if it is unreviewed.
    pub fn get(&self, label_key: LabelKey) -> Option<Label> {
        self.labels_by_key.get(&label_key).copied()
    }

    /// Whether any label has the value `label`.
    pub(crate) fn contains(&self, label: Label) -> bool {
        self.labels_by_key.values().any(|value| *value == label)
    }

    /// Returns the labels that may apply to `finding`. There are several only if its location is ambiguous.
    pub(crate) fn find_candidates(&self, finding: &Match) -> Vec<Label> {
        let Some(location) = &finding.external else { return Vec::from_iter(self.get(finding.label_key)) };
        let mut labels: Vec<Label> = location.candidate_keys.iter().filter_map(|&key| self.get(key)).collect();
        if labels.is_empty() {
            labels.extend(self.get(location.definition_key));
        }
        labels
    }

    /// Returns the label of `finding`, or `None` if it has none or its candidate labels disagree.
    pub(crate) fn find_label(&self, finding: &Match) -> Option<Label> {
        let labels = self.find_candidates(finding);
        labels.first().copied().filter(|first| labels.iter().all(|label| label == first))
    }

    /// Whether `finding` has no label but was not located, so that a label on its sentence would be missed.
    pub(crate) fn is_undetermined(&self, finding: &Match) -> bool {
        finding.external.as_ref().is_some_and(|location| !location.is_complete)
            && self.find_candidates(finding).is_empty()
    }

    /// One substantiated finding substantiates a block. Otherwise one false positive makes it false, so that a further
    /// unreviewed or arguable finding cannot raise precision.
    pub fn aggregate_labels(&self, findings: &[&Match]) -> Option<Label> {
        let rank = |label: &Option<Label>| match label {
            Some(Label::Substantiated) => 0,
            Some(Label::FalsePositive) => 1,
            None => 2,
            Some(Label::Arguable) => 3,
        };
        findings.iter().map(|finding| self.find_label(finding)).min_by_key(rank).flatten()
    }

    /// Hashes only the keys and labels, so that the file's formatting does not affect the digest.
    pub fn digest(&self) -> Digest {
        Digest::compute_canonical(&self.labels_by_key.iter().collect::<BTreeMap<_, _>>())
    }

    /// Inserts or updates `rows` of (column, value) pairs by key. The file is re-read under a lock, so
    /// concurrent updates are not lost.
    ///
    /// # Errors
    ///
    /// Fails if the file is invalid or cannot be written.
    pub fn save(path: &Path, rows: &[Vec<(String, String)>]) -> Result<()> {
        let _lock = census_data::lock_for_update(path)?;
        let mut table = Self::read_or_new(path)?.table;
        table.upsert_rows(rows);
        census_data::write_atomically(path, table.to_csv())
    }

    /// Copies the rows that have a verdict into the file at `path`, and returns their number.
    pub fn merge_into(&self, path: &Path, reviewer: &str) -> Result<usize> {
        let cells = |row| {
            let cell = |column: &str| match (column, self.table.cell(row, column)) {
                ("who", "") => reviewer.to_owned(),
                ("date", "") => format_current_date(),
                (KEY_COLUMN, key) => key.to_lowercase(),
                (VERDICT_COLUMN, _) => self
                    .get(self.table.cell(row, KEY_COLUMN).parse().expect("`from_table` validated the key"))
                    .expect("the row has a verdict")
                    .to_string(),
                (_, text) => text.to_owned(),
            };
            COLUMNS.map(|column| (column.to_owned(), cell(column))).to_vec()
        };
        let rows: Vec<_> = self
            .table
            .rows()
            .iter()
            .filter(|row| !self.table.cell(row, VERDICT_COLUMN).is_empty())
            .map(cells)
            .collect();
        Self::save(path, &rows).map(|()| rows.len())
    }
}

pub(crate) fn format_current_date() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}
