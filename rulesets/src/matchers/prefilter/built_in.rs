//! The branches and requirements of the built-in patterns, precomputed by `build.rs`: they would dominate a short run.

use super::requirements::{CharacterRun, Clause, MatchRequirements};

fn build_requirements(clauses: &[(&'static str, f64)], run: Option<CharacterRun>) -> MatchRequirements {
    MatchRequirements {
        clauses: clauses.iter().map(|&(joined, frequency)| Clause { joined: joined.into(), frequency }).collect(),
        run,
    }
}

pub(crate) fn lookup_requirements(source: &str) -> Option<MatchRequirements> {
    include!(concat!(env!("OUT_DIR"), "/requirements.rs"))
}

pub(crate) fn lookup_branches(source: &str) -> Option<Vec<&'static str>> {
    include!(concat!(env!("OUT_DIR"), "/branches.rs"))
}

#[cfg(test)]
mod tests {
    use crate::matchers::prefilter::MatchRequirements;
    use crate::matchers::regex::dialect;
    use crate::{BUILT_IN, Gate, Ruleset};

    #[test]
    fn precomputed_requirements_equal_runtime_requirements() {
        for (name, _) in BUILT_IN {
            let ruleset = Ruleset::load(name.as_ref()).unwrap();
            let rules = ruleset.rules.iter().filter(|rule| rule.gate() == Gate::StaticScan);
            for pattern in rules.filter_map(|rule| rule.pattern()) {
                assert_eq!(super::lookup_branches(pattern), Some(dialect::split_branches(pattern)));
                for branch in dialect::split_branches(pattern) {
                    assert_eq!(
                        super::lookup_requirements(branch),
                        Some(MatchRequirements::from_pattern(&dialect::parse(branch).unwrap())),
                        "{branch}"
                    );
                }
            }
        }
    }
}
