//! Caches the parsed token matchers of a ruleset's phrases, and owns their vocabulary.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::matcher::TokenMatcher;
use crate::matchers::features::vocabulary::Vocabulary;
use crate::matchers::regex::dialect;

pub(super) type Conjunction = Arc<[Arc<TokenMatcher>]>;

pub(in crate::matchers::features) struct TokenMatcherCache<'f> {
    pub vocabulary: Vocabulary,
    /// The file's `[words]`.
    words: &'f BTreeMap<String, String>,
    by_step: FxHashMap<&'f str, Conjunction>,
    by_name: FxHashMap<String, Arc<TokenMatcher>>,
}

impl<'f> TokenMatcherCache<'f> {
    pub(crate) fn new(words: &'f BTreeMap<String, String>) -> Self {
        Self { vocabulary: Vocabulary::default(), words, by_step: FxHashMap::default(), by_name: FxHashMap::default() }
    }

    /// Parses the matchers of `step`, which `&` separates. A `{{name}}` that is a whole operand may expand to several.
    pub(super) fn parse_conjunction(&mut self, step: &'f str) -> Result<Conjunction, String> {
        if let Some(cached) = self.by_step.get(step) {
            return Ok(cached.clone());
        }
        let words = self.words;
        let lookup_conjunction = |part: &'f str| {
            words.get(part.strip_prefix("{{")?.strip_suffix("}}")?).filter(|definition| definition.contains('&'))
        };
        let parts =
            step.split(['&']).flat_map(|part| lookup_conjunction(part).map_or(part, String::as_str).split(['&']));
        let all_of: Conjunction =
            parts.map(|part| TokenMatcher::parse(part, self).map(Arc::new)).collect::<Result<_, _>>()?;
        self.by_step.insert(step, all_of.clone());
        Ok(all_of)
    }

    pub(super) fn resolve_named(&mut self, name: &str) -> Result<Arc<TokenMatcher>, String> {
        if !self.by_name.contains_key(name) {
            let source = dialect::substitute(&["{{", name, "}}"].concat(), self.words, ["", ""])?;
            if source.contains(|c: char| matches!(c, '!' | '&' | '?' | '{') || c.is_whitespace()) {
                return Err(format!(
                    "`{name}` in [words] is more than a choice: `!`, `?` and spaces belong in the phrase, and one with `&` stands alone"
                ));
            }
            let matcher = TokenMatcher::parse(&source, self)?;
            self.by_name.insert(name.to_owned(), Arc::new(matcher));
        }
        Ok(self.by_name[name].clone())
    }
}
