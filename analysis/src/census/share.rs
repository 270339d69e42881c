//! Rates by server and by operator, since a few operators run many of the servers.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::profile::Profile;
use crate::Proportion;

/// An operator counts when any of its servers does.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Share {
    /// The proportion of servers.
    pub servers: Proportion,
    /// The proportion of operators.
    pub operators: Proportion,
}

/// The denominator of a share.
pub(super) struct Population<'p> {
    pub servers: Vec<&'p Profile<'p>>,
    operators: u64,
}

impl<'p> Population<'p> {
    pub(super) fn new(servers: Vec<&'p Profile<'p>>) -> Self {
        Self { operators: count_operators(&servers), servers }
    }

    pub(super) fn compute_share(&self, predicate: impl Fn(&Profile) -> bool) -> Share {
        self.compute_member_share(
            &self.servers.iter().copied().filter(|profile| predicate(profile)).collect::<Vec<_>>(),
        )
    }

    /// A share for each key that some server has. `keys` must not yield duplicates.
    pub(super) fn compute_shares<K: Ord, Keys: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&'p Profile) -> Keys,
    ) -> BTreeMap<K, Share> {
        let mut groups: BTreeMap<K, Vec<&Profile>> = BTreeMap::new();
        for profile in &self.servers {
            keys(profile).into_iter().for_each(|key| groups.entry(key).or_default().push(profile));
        }
        groups.into_iter().map(|(key, members)| (key, self.compute_member_share(&members))).collect()
    }

    fn compute_member_share(&self, members: &[&Profile]) -> Share {
        Share {
            servers: Proportion { count: members.len() as u64, total: self.servers.len() as u64 },
            operators: Proportion { count: count_operators(members), total: self.operators },
        }
    }
}

fn count_operators(servers: &[&Profile]) -> u64 {
    servers.iter().map(|profile| profile.operator_id).collect::<HashSet<_>>().len() as u64
}
