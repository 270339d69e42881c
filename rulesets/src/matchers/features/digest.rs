//! The digest of a feature. `build.rs` includes this module, so it cannot depend on `census_data`.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest as _, Sha256};

use crate::matchers::regex::dialect;

/// Hashes the expanded phrases and hints, independently of their order. An error includes the invalid phrase.
pub(crate) fn compute_feature_digest<'p, P>(
    phrases_and_hints: [&'p [P]; 2],
    source_of: impl Fn(&P) -> &str,
    words: &BTreeMap<String, String>,
) -> Result<[u8; 32], (&'p P, String)> {
    let sha256 = |bytes: &[u8]| <[u8; 32]>::from(Sha256::digest(bytes));
    let hash_phrase = |phrase| match dialect::substitute(source_of(phrase), words, ["", ""]) {
        Ok(source_text) => Ok(sha256(source_text.as_bytes())),
        Err(message) => Err((phrase, message)),
    };
    let [phrases, hints] = phrases_and_hints.map(|list| {
        let digests = list.iter().map(hash_phrase).collect::<Result<BTreeSet<_>, _>>()?;
        Ok(sha256(Vec::from_iter(digests).as_flattened()))
    });
    Ok(sha256([phrases?, hints?].as_flattened()))
}
