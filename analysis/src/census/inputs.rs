//! A report's inputs, and their lookup by digest.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use census_data::{Corpus, Digest, Result, redact_url_secrets};
use census_rulesets::{BUILT_IN, Ruleset, RulesetId};
use serde::{Deserialize, Serialize};

use crate::attacks::{Attack, DetectionStats};
use crate::labels::Labels;
use crate::{Evaluator, VerdictSource};

/// A report's inputs other than its corpus.
pub struct ReportInputs {
    pub(super) rulesets: Vec<VerdictSource>,
    pub(super) labels: Option<Labels>,
    attacks: Option<Arc<Corpus>>,
    pub(super) previous: Option<Arc<Corpus>>,
}

/// The digests of a report's inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputDigests {
    /// The digest of the corpus.
    pub corpus: Digest,
    /// The version and digest of each ruleset.
    pub rulesets: Vec<RulesetId>,
    /// The digest of the labels.
    pub labels: Option<Digest>,
    /// The digest of the attack set.
    pub attacks: Option<Digest>,
    /// The digest of the previous corpus.
    pub previous: Option<Digest>,
}

/// A recorded input that matches none of the given paths.
#[derive(Debug)]
pub struct MissingInput {
    /// The input's role, such as `labels`.
    pub role: String,
    /// The recorded digest.
    pub digest: Digest,
}

/// The corpus and the other inputs, or the list of missing inputs.
pub type InputResolution = Result<(Arc<Corpus>, ReportInputs), Vec<MissingInput>>;

impl ReportInputs {
    /// Loads the rulesets and labels and opens the corpora.
    ///
    /// # Errors
    ///
    /// Fails if a file is unreadable or invalid.
    pub fn load(
        rulesets: &[PathBuf],
        labels: Option<&Path>,
        attacks: Option<&Path>,
        previous: Option<&Path>,
    ) -> Result<Self> {
        Ok(Self {
            rulesets: rulesets
                .iter()
                .map(|name| Ruleset::load(name).map(VerdictSource::Ruleset))
                .collect::<Result<_>>()?,
            labels: labels.map(Labels::read).transpose()?,
            attacks: attacks.map(Corpus::open_rereadable).transpose()?.map(Arc::new),
            previous: previous.map(Corpus::open_rereadable).transpose()?.map(Arc::new),
        })
    }

    /// Reads the corpora completely, so that errors are reported before a crawl starts.
    ///
    /// # Errors
    ///
    /// Fails if the attack set or the previous corpus is invalid.
    pub fn validate(&self) -> Result<()> {
        self.compute_detection()?;
        self.previous.iter().try_for_each(|previous| previous.map(|_| (), |()| ()))
    }

    pub(super) fn compute_detection(&self) -> Result<Option<Vec<DetectionStats>>> {
        let Some(corpus) = &self.attacks else { return Ok(None) };
        let mut attacks = Attack::read_all(corpus, &Evaluator::new(&self.rulesets))?;
        for group in attacks.iter_mut().flat_map(|attack| [&mut attack.source, &mut attack.kind]) {
            *group = redact_url_secrets(group).into_owned();
        }
        Ok(Some((0..self.rulesets.len()).map(|source_index| DetectionStats::compute(&attacks, source_index)).collect()))
    }

    pub(super) fn compute_digests(&self, corpus: &Corpus) -> Result<InputDigests> {
        Ok(InputDigests {
            corpus: corpus.compute_digest()?,
            rulesets: self.rulesets.iter().map(|source| source.id().clone()).collect(),
            labels: self.labels.as_ref().map(Labels::digest),
            attacks: self.attacks.as_deref().map(Corpus::compute_digest).transpose()?,
            previous: self.previous.as_deref().map(Corpus::compute_digest).transpose()?,
        })
    }
}

impl InputDigests {
    /// Assigns each of `paths` a role by its digest. Built-in rulesets need no path.
    ///
    /// # Errors
    ///
    /// Fails if one of `paths` is unreadable.
    pub fn resolve_inputs(&self, paths: &[PathBuf]) -> Result<InputResolution> {
        let mut corpora = Vec::new();
        for path in paths {
            let corpus = Corpus::open_rereadable(path)?;
            corpora.push((corpus.compute_digest()?, Arc::new(corpus)));
        }
        let corpus = |expected_digest: Digest| {
            corpora.iter().find(|(digest, _)| *digest == expected_digest).map(|(_, corpus)| corpus.clone())
        };
        let is_corpus = |digest: Digest| [Some(self.corpus), self.attacks, self.previous].contains(&Some(digest));
        let iter_other_paths =
            || paths.iter().zip(&corpora).filter(|(_, (digest, _))| !is_corpus(*digest)).map(|(path, _)| path);
        let ruleset = |id: &RulesetId| {
            let names =
                BUILT_IN.iter().map(|(name, _)| Path::new(name)).chain(iter_other_paths().map(|path| path.as_path()));
            names
                .filter_map(|name| Ruleset::load(name).ok())
                .find(|ruleset| ruleset.id == *id)
                .map(VerdictSource::Ruleset)
        };
        let labels = |expected_digest| {
            iter_other_paths()
                .filter_map(|path| Labels::read(path).ok())
                .find(|labels| labels.digest() == expected_digest)
        };

        let main_corpus = corpus(self.corpus);
        let inputs = ReportInputs {
            rulesets: self.rulesets.iter().filter_map(ruleset).collect(),
            labels: self.labels.and_then(labels),
            attacks: self.attacks.and_then(corpus),
            previous: self.previous.and_then(corpus),
        };
        let rulesets = inputs.rulesets.iter().map(|source| source.id().digest);
        let corpora = corpora.iter().map(|(digest, _)| *digest);
        let available_digests: Vec<Digest> =
            corpora.chain(rulesets).chain(inputs.labels.as_ref().map(Labels::digest)).collect();
        let missing: Vec<_> = (self.iter_by_role().filter(|(_, digest)| !available_digests.contains(digest)))
            .map(|(role, digest)| MissingInput { role, digest })
            .collect();
        Ok(main_corpus.filter(|_| missing.is_empty()).map(|corpus| (corpus, inputs)).ok_or(missing))
    }

    /// Iterates over each input's role and digest.
    pub fn iter_by_role(&self) -> impl Iterator<Item = (String, Digest)> {
        let rulesets = self.rulesets.iter().map(|id| (format!("ruleset {}", id.label()), id.digest));
        let optional = [("labels", self.labels), ("attacks", self.attacks), ("previous corpus", self.previous)];
        let present_inputs = optional.into_iter().filter_map(|(role, digest)| Some((role.to_owned(), digest?)));
        [("corpus".to_owned(), self.corpus)].into_iter().chain(rulesets).chain(present_inputs)
    }
}
