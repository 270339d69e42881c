//! Distributions of server sizes.

use serde::Serialize;

use super::profile::Profile;
use super::share::{Population, Share};

/// The lower bound of each histogram bucket.
pub(super) const TOOL_BUCKET_BOUNDS: [u64; 8] = [0, 1, 2, 6, 11, 21, 51, 101];
pub(super) const BYTE_BUCKET_BOUNDS: [u64; 7] = [0, 1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000];

/// A distribution of per-server sizes, with nearest-rank percentiles.
#[derive(Debug, Serialize)]
pub struct SizeDistribution {
    /// The sum of all sizes.
    pub total: u64,
    /// The 50th percentile.
    pub median: u64,
    /// The 90th percentile.
    pub p90: u64,
    /// The 99th percentile.
    pub p99: u64,
    /// The maximum.
    #[serde(rename = "largest")]
    pub max: u64,
    /// The histogram.
    #[serde(rename = "bands")]
    pub buckets: Vec<HistogramBucket>,
}

/// The servers whose size is in an inclusive range.
#[derive(Debug, Serialize)]
pub struct HistogramBucket {
    /// The lower bound.
    pub from: u64,
    /// The upper bound; `None` for the last bucket.
    pub to: Option<u64>,
    /// The servers in the range.
    #[serde(flatten)]
    pub share: Share,
}

impl SizeDistribution {
    /// `answered` must not be empty.
    pub(super) fn compute(answered: &Population, lower_bounds: &[u64], get_size: impl Fn(&Profile) -> u64) -> Self {
        let mut sizes: Vec<u64> = answered.servers.iter().map(|profile| get_size(profile)).collect();
        sizes.sort_unstable();
        let [median, p90, p99, largest] = [50, 90, 99, 100].map(|rank| sizes[(sizes.len() * rank).div_ceil(100) - 1]);
        let create_bucket = |(index, &from): (usize, &u64)| {
            let to = lower_bounds.get(index + 1).map(|next| next - 1);
            HistogramBucket {
                from,
                to,
                share: answered.compute_share(|profile| (from..=to.unwrap_or(u64::MAX)).contains(&get_size(profile))),
            }
        };
        let bands = lower_bounds.iter().enumerate().map(create_bucket).collect();
        Self { total: sizes.iter().sum(), median, p90, p99, max: largest, buckets: bands }
    }
}
