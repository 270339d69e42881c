//! The distribution of servers over the largest operators or namespaces.

use std::cmp::Reverse;
use std::collections::HashMap;

use census_data::escape_invisible;
use serde::Serialize;

use super::profile::Profile;
use super::share::Population;
use crate::Proportion;

const MAX_LISTED_OWNERS: usize = 10;

/// The distribution of servers over operators or namespaces.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Concentration {
    /// The proportion of owners that have exactly one server.
    pub with_one_server: Proportion,
    /// The owners with the most servers, in descending order.
    pub largest: Vec<OwnerStats>,
}

/// One operator or namespace. It omits verdicts, since the largest owners are identifiable by size.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnerStats {
    /// Set for all owners or none, since naming only the unflagged ones would identify the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The owner's proportion of servers.
    pub servers: Proportion,
    /// The proportion of servers of this owner and all larger ones.
    pub cumulative_servers: Proportion,
    /// The owner's proportion of tools.
    pub tools: Proportion,
}

impl Concentration {
    pub(super) fn compute(
        answered: &Population,
        get_owner: impl for<'a> Fn(&'a Profile) -> &'a String,
        includes_names: bool,
    ) -> Self {
        let mut totals_by_owner: HashMap<&String, (u64, u64)> = HashMap::new();
        for profile in &answered.servers {
            let (servers, tools) = totals_by_owner.entry(get_owner(profile)).or_default();
            *servers += 1;
            *tools += profile.tools;
        }
        let mut totals_by_owner: Vec<_> = totals_by_owner.into_iter().collect();
        totals_by_owner.sort_unstable_by_key(|&(name, size)| (Reverse(size), name));
        let (server_count, tool_count) =
            (answered.servers.len() as u64, totals_by_owner.iter().map(|(_, (_, tools))| tools).sum());
        let single_server_count = totals_by_owner.iter().filter(|(_, (servers, _))| *servers == 1).count();
        let largest =
            totals_by_owner.iter().take(MAX_LISTED_OWNERS).scan(0, |cumulative_count, &(name, (servers, tools))| {
                *cumulative_count += servers;
                Some(OwnerStats {
                    name: includes_names.then(|| escape_invisible(name).into_owned()),
                    servers: Proportion { count: servers, total: server_count },
                    cumulative_servers: Proportion { count: *cumulative_count, total: server_count },
                    tools: Proportion { count: tools, total: tool_count },
                })
            });
        Self {
            with_one_server: Proportion { count: single_server_count as u64, total: totals_by_owner.len() as u64 },
            largest: largest.collect(),
        }
    }
}
