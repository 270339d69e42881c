//! The frequency of each tool feature and defect in a population of servers.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::VariantArray;

use super::profile::Profile;
use super::share::{Population, Share};
use crate::Proportion;

/// A server counts when any of its tools does.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    /// The proportion of tools.
    pub tools: Proportion,
    /// The proportions of servers and operators.
    #[serde(flatten)]
    pub share: Share,
}

impl Usage {
    pub(super) fn compute_all<T: VariantArray + Copy + Ord>(
        answered: &Population,
        get_counts: impl for<'a> Fn(&'a Profile) -> &'a BTreeMap<T, u64>,
    ) -> BTreeMap<T, Self> {
        let of = answered.servers.iter().map(|profile| profile.tools).sum();
        let compute_usage = |variant: &T| Self {
            tools: Proportion {
                count: answered.servers.iter().filter_map(|profile| get_counts(profile).get(variant)).sum(),
                total: of,
            },
            share: answered.compute_share(|profile| get_counts(profile).contains_key(variant)),
        };
        T::VARIANTS.iter().map(|variant| (*variant, compute_usage(variant))).collect()
    }
}
