//! All statistics of an ecosystem report, from one pass over a corpus.

mod concentration;
mod inputs;
mod profile;
mod provenance;
mod redact;
mod server_details;
mod share;
mod size_distribution;
mod tool_stats;
mod usage;

use std::collections::{BTreeMap, HashMap};

use census_data::{Corpus, Outcome, Result, Transport, redact_url_secrets};
pub use concentration::{Concentration, OwnerStats};
pub use inputs::{InputDigests, InputResolution, MissingInput, ReportInputs};
use profile::Profile;
pub use profile::Revision;
pub use provenance::{CrawlSummary, Provenance};
use serde::Serialize;
pub use server_details::{FlaggedServer, NamePair, RedactedFinding, ServerDetails};
pub use share::Share;
pub use size_distribution::{HistogramBucket, SizeDistribution};
pub use tool_stats::{Defect, Feature};
pub use usage::Usage;

use crate::attacks::DetectionStats;
use crate::drift::{Drift, DriftSummary};
use crate::lookalike;
use crate::name_key::create_name_key;
use crate::{Evaluator, Proportion, Scores};

/// A report's statistics. Only the server details and the owners' names identify a server.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Census {
    /// The digests of the inputs.
    pub inputs: InputDigests,
    /// Whether server and owner names are included.
    #[serde(rename = "namesServers")]
    pub includes_server_names: bool,
    /// How the corpus was produced.
    #[serde(rename = "origin")]
    pub provenance: Provenance,
    /// The counts at each stage from registry entry to tool.
    pub funnel: Funnel,
    /// Out of all servers, by each one's own outcome.
    pub outcomes: BTreeMap<Outcome, Share>,
    /// The number of endpoints with each outcome.
    pub endpoint_outcomes: BTreeMap<Outcome, u64>,
    /// Transport usage. This and all later shares are out of the servers that answered.
    pub transports: BTreeMap<Transport, Share>,
    /// Protocol revision usage.
    pub revisions: BTreeMap<Revision, Share>,
    /// The distribution of servers over operators.
    pub operators: Concentration,
    /// `None` when no name has a namespace.
    pub namespaces: Option<Concentration>,
    /// The distribution of tool counts.
    pub tools_per_server: SizeDistribution,
    /// The distribution of definition sizes.
    pub bytes_per_server: SizeDistribution,
    /// The usage of each optional tool field.
    pub features: BTreeMap<Feature, Usage>,
    /// The frequency of each definition defect.
    pub defects: BTreeMap<Defect, Usage>,
    /// The servers with at least one defect.
    pub any_defect: Share,
    /// The statistics of each ruleset.
    pub scores: Scores,
    /// The verdict shares of each ruleset.
    pub verdicts: Vec<VerdictShares>,
    /// The detection rates of each ruleset; `None` without an attack set.
    pub detection: Option<Vec<DetectionStats>>,
    /// The counts of similar names.
    pub lookalikes: LookalikeStats,
    /// The changes since the previous corpus, if one was given.
    pub drift: Option<DriftSummary>,
    /// Data that identifies servers; `None` unless requested.
    #[serde(skip)]
    pub server_details: Option<ServerDetails>,
}

/// The counts at each stage from registry entry to tool.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Funnel {
    /// The number of registry entries; `None` unless the corpus is a crawl.
    pub entries: Option<u64>,
    /// The number of endpoints.
    pub endpoints: u64,
    /// The servers that returned a complete tool list.
    pub answered: Share,
    /// The servers with at least one tool.
    pub with_tools: Share,
    /// The number of tools.
    pub tools: u64,
}

/// The servers that one ruleset flags.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct VerdictShares {
    /// The servers with a blocking finding.
    pub blocked: Share,
    /// With an advisory finding, blocked or not.
    pub advised: Share,
    /// The blocked servers, by rule id.
    pub blocked_by_rule: BTreeMap<String, Share>,
}

/// Counts of similar server names.
#[derive(Debug, Serialize)]
pub struct LookalikeStats {
    /// The number of similar pairs.
    pub pairs: u64,
    /// Some cluster of similar names was too large for all of its pairs to be counted.
    #[serde(rename = "pairsIsLowerBound", skip_serializing_if = "std::ops::Not::not")]
    pub is_lower_bound: bool,
    /// The proportion of names that are in a pair.
    pub names: Proportion,
}

impl Census {
    /// Computes all statistics of `corpus`.
    ///
    /// # Errors
    ///
    /// Fails if a corpus is invalid, no server answered, or the previous corpus is newer than `corpus`.
    pub fn compute(corpus: &Corpus, inputs: &ReportInputs, names_servers: bool) -> Result<Self> {
        inputs.previous.iter().try_for_each(|old| crate::drift::check_order(old, corpus))?;
        let evaluator = Evaluator::new(&inputs.rulesets);
        let mut scores = Scores::new(&evaluator);
        let mut named = names_servers.then(ServerDetails::default);
        let (mut profiles, mut operators) = (Vec::new(), HashMap::new());
        corpus.map(
            |server| {
                let evaluation = evaluator.evaluate_server(server);
                let flagged = names_servers.then(|| FlaggedServer::from_evaluation(server, &evaluation)).flatten();
                (Profile::new(server, &evaluation), evaluation, flagged)
            },
            |(mut profile, evaluation, flagged)| {
                scores.add(&evaluation, inputs.labels.as_ref());
                named.iter_mut().zip(flagged).for_each(|(named, flagged)| named.flagged.push(flagged));
                let next_id = operators.len();
                profile.operator_id = *operators.entry(profile.operator.clone()).or_insert(next_id);
                profiles.push(profile);
            },
        )?;
        scores.coverage.require_answers(corpus.path())?;

        let all = share::Population::new(profiles.iter().collect());
        let answered =
            share::Population::new(profiles.iter().filter(|profile| profile.outcome == Outcome::Ok).collect());
        let mut endpoint_outcomes = BTreeMap::new();
        for outcome in profiles.iter().flat_map(|profile| &profile.endpoints) {
            *endpoint_outcomes.entry(*outcome).or_default() += 1;
        }
        let (lookalikes, pairs) = LookalikeStats::compute(corpus, &profiles, names_servers)?;
        let last_ruleset = inputs.rulesets.last().and_then(|source| source.ruleset());
        let drift = inputs
            .previous
            .as_ref()
            .zip(last_ruleset)
            .map(|(old, last_ruleset)| Drift::compute(old, corpus, last_ruleset))
            .transpose()?;
        let crawled = corpus.manifest().filter(|manifest| manifest.crawl.is_some());
        Ok(Self {
            inputs: inputs.compute_digests(corpus)?,
            includes_server_names: names_servers,
            provenance: Provenance::from_manifest(corpus.manifest(), names_servers),
            funnel: Funnel {
                entries: crawled.map(|manifest| manifest.counts.entries),
                endpoints: endpoint_outcomes.values().sum(),
                answered: all.compute_share(|profile| profile.outcome == Outcome::Ok),
                with_tools: all.compute_share(|profile| profile.tools > 0),
                tools: scores.coverage.tool_count,
            },
            outcomes: all.compute_shares(|profile| [profile.outcome]),
            endpoint_outcomes,
            transports: answered.compute_shares(|profile| profile.transport),
            revisions: answered.compute_shares(|profile| profile.revision),
            operators: Concentration::compute(&answered, |profile| &profile.operator, names_servers),
            namespaces: (answered.servers.iter().any(|profile| profile.has_namespace()))
                .then(|| Concentration::compute(&answered, |profile| &profile.namespace, names_servers)),
            tools_per_server: SizeDistribution::compute(&answered, &size_distribution::TOOL_BUCKET_BOUNDS, |profile| {
                profile.tools
            }),
            bytes_per_server: SizeDistribution::compute(&answered, &size_distribution::BYTE_BUCKET_BOUNDS, |profile| {
                profile.bytes
            }),
            features: Usage::compute_all(&answered, |profile| &profile.tool_stats.features),
            defects: Usage::compute_all(&answered, |profile| &profile.tool_stats.defects),
            any_defect: answered.compute_share(|profile| !profile.tool_stats.defects.is_empty()),
            verdicts: (0..inputs.rulesets.len())
                .map(|source_index| VerdictShares::compute(&answered, source_index))
                .collect(),
            scores,
            detection: inputs.compute_detection()?,
            lookalikes,
            drift: drift.as_ref().map(|drift| drift.summary.clone()),
            server_details: named.map(|named| ServerDetails {
                lookalikes: pairs,
                drift: drift.map(redact::redact_drift),
                ..named
            }),
        })
    }
}

impl VerdictShares {
    fn compute(answered: &share::Population, source_index: usize) -> Self {
        let by_rule = answered.compute_shares(|profile| profile.verdicts[source_index].blocking_rules.iter().copied());
        Self {
            blocked: answered.compute_share(|profile| !profile.verdicts[source_index].blocking_rules.is_empty()),
            advised: answered.compute_share(|profile| profile.verdicts[source_index].is_advised),
            blocked_by_rule: by_rule.into_iter().map(|(rule, share)| (rule.to_owned(), share)).collect(),
        }
    }
}

impl LookalikeStats {
    /// Includes registry entries without an endpoint, since their names can also be confused.
    fn compute(corpus: &Corpus, profiles: &[Profile], includes_names: bool) -> Result<(Self, Vec<NamePair>)> {
        let mut entries = Vec::new();
        corpus.for_each_entry(|entry| entries.push(create_name_key(&redact_url_secrets(&entry.name))))?;
        let mut names: Vec<&str> =
            entries.iter().chain(profiles.iter().map(|profile| &profile.name)).map(|name| &**name).collect();
        names.sort_unstable();
        names.dedup();
        let lookalike::PairList { pairs, is_truncated } = lookalike::find_similar_pairs(&names);
        let (mut pair_counts, mut listed_pairs) = (vec![0; names.len()], Vec::new());
        for pair in &pairs {
            let indices = pair.indices.map(|index| index as usize);
            if includes_names
                && indices.iter().any(|&index| pair_counts[index] < server_details::MAX_LISTED_PAIRS_PER_NAME)
            {
                listed_pairs.push((pair.similarity, indices.map(|index| names[index].to_owned())));
            }
            indices.iter().for_each(|&index| pair_counts[index] += 1);
        }
        let names = Proportion {
            count: pair_counts.iter().filter(|count| **count > 0).count() as u64,
            total: names.len() as u64,
        };
        Ok((Self { pairs: pairs.len() as u64, is_lower_bound: is_truncated, names }, listed_pairs))
    }
}
