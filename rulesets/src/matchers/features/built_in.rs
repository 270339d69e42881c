//! The digests of the built-in features, precomputed by `build.rs` because they would take a tenth of a short run.

pub(crate) fn lookup_digest(version: &str, feature: &str) -> Option<[u8; 32]> {
    let source = (version, feature);
    include!(concat!(env!("OUT_DIR"), "/feature_digests.rs"))
}

#[cfg(test)]
mod tests {
    use crate::{BUILT_IN, Ruleset};

    #[test]
    fn precomputed_digests_equal_runtime_digests() {
        for (name, text) in BUILT_IN {
            let name = name.as_ref();
            assert_eq!(Ruleset::load(name).unwrap().id, Ruleset::parse(text, name).unwrap().id);
        }
    }
}
