//! The matcher of one phrase step: an alternation of words, shapes, globs and identifier kinds.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use strum::VariantNames;

use super::glob::Glob;
use super::{TokenMatcherCache, TokenSet, TokenizedText};
use crate::matchers::features::token::{Shape, Token, compute_word_key};
use crate::matchers::features::tokenizer::is_one_word;
use crate::matchers::features::vocabulary::Vocabulary;
use crate::matchers::identifiers::IdentifierResolver;
use crate::matchers::prefilter::estimate_word_frequency;
use crate::schema::IdentifierKind;

#[derive(Debug)]
pub(super) struct TokenMatcher {
    /// Its words and shapes.
    pub token_set: TokenSet,
    /// The estimated fraction of tokens that match.
    pub frequency: f64,
    identifier_kinds: Vec<IdentifierKind>,
    globs: Vec<Glob>,
    /// Whether the result is inverted.
    is_negated: bool,
}

/// A partially parsed matcher.
#[derive(Default)]
struct MatcherParts {
    words: Vec<u32>,
    named: Vec<Arc<TokenMatcher>>,
    shapes: u16,
    frequency: f64,
    identifier_kinds: Vec<IdentifierKind>,
    globs: Vec<Glob>,
}

impl MatcherParts {
    fn add_all(&mut self, other: Arc<TokenMatcher>) {
        self.shapes |= other.token_set.shapes;
        self.frequency += other.frequency;
        self.identifier_kinds.extend(&other.identifier_kinds);
        self.globs.extend_from_slice(&other.globs);
        self.named.push(other);
    }

    fn add_literal(&mut self, source_text: &str, vocabulary: &mut Vocabulary) -> Result<(), String> {
        let is_lowercase_ascii = source_text.bytes().all(|byte| byte.is_ascii_lowercase());
        let word = if is_lowercase_ascii { Cow::from(source_text) } else { source_text.to_lowercase().into() };
        if !is_lowercase_ascii && word.contains(['{', '}']) {
            return Err(format!("`{source_text}` has a brace; a name from [words] stands alone between `|`"));
        } else if !is_lowercase_ascii && word.contains('*') {
            self.globs.push(
                Glob::parse(&word)
                    .ok_or_else(|| format!("`{source_text}` has `*` inside; it may stand only at either end"))?,
            );
        } else if is_lowercase_ascii || is_one_word(&word) {
            for_each_inflection(&word, |form| {
                self.frequency += estimate_word_frequency(form);
                self.words.push(vocabulary.add(compute_word_key(form.as_bytes())));
            });
        } else {
            return Err(format!(
                "`{source_text}` is not one word; write punctuation as a step of its own, and at most five CJK characters in one"
            ));
        }
        Ok(())
    }

    fn add_named(&mut self, name: &str) -> Result<(), String> {
        if let Ok(shape) = name.parse::<Shape>() {
            self.shapes |= shape.bit();
            self.frequency += shape.frequency();
            return Ok(());
        }
        let unknown = |_: serde::de::value::Error| {
            format!("`<{name}>` is neither a shape ({}) nor one of `names`", Shape::VARIANTS.join(", "))
        };
        self.identifier_kinds.push(IdentifierKind::deserialize(name.into_deserializer()).map_err(unknown)?);
        Ok(())
    }
}

impl TokenMatcher {
    pub(super) fn parse(source: &str, matcher_cache: &mut TokenMatcherCache) -> Result<Self, String> {
        let is_negated = source.starts_with('!');
        let mut parts = MatcherParts { words: Vec::with_capacity(32), ..MatcherParts::default() };
        // An array pattern avoids the setup cost of a `char` pattern, which dominates on short words.
        for source_text in source[usize::from(is_negated)..].split(['|']) {
            match source_text.as_bytes() {
                [] => return Err(format!("`{source}` has an empty word")),
                b"^" => parts.add_named("start")?,
                b"." => parts.add_named("stop")?,
                b"," => parts.add_named("comma")?,
                [b'<', .., b'>'] => parts.add_named(&source_text[1..source_text.len() - 1])?,
                [b'{', b'{', .., b'}', b'}'] => {
                    parts.add_all(matcher_cache.resolve_named(&source_text[2..source_text.len() - 2])?)
                }
                _ => parts.add_literal(source_text, &mut matcher_cache.vocabulary)?,
            }
        }
        let MatcherParts { words, named, shapes, frequency, identifier_kinds, globs } = parts;
        if is_negated && !identifier_kinds.is_empty() {
            return Err(format!("`{source}` has a name; `!` takes words and shapes"));
        }
        let frequency = if is_negated { 1.0 } else { frequency };
        Ok(Self {
            token_set: TokenSet::new(&words, named.iter().map(|matcher| &matcher.token_set), shapes),
            frequency,
            identifier_kinds,
            globs,
            is_negated,
        })
    }

    /// Returns whether [`Self::token_set`] alone determines the result.
    pub(super) fn is_indexable(&self) -> bool {
        self.text_check_count() == 0 && !self.is_negated
    }

    /// Returns the number of checks that read a token's text.
    pub(super) fn text_check_count(&self) -> usize {
        self.identifier_kinds.len() + self.globs.len()
    }

    pub(super) fn matches_identifiers(&self) -> bool {
        !self.identifier_kinds.is_empty()
    }

    pub(super) fn matches_only_identifiers(&self) -> bool {
        self.token_set.words().next().is_none() && self.token_set.shapes == 0 && self.globs.is_empty()
    }

    #[inline(always)]
    pub(super) fn matches_token(&self, token: &Token, tokenized: &TokenizedText) -> bool {
        self.is_negated
            != (self.token_set.contains(token) || (self.text_check_count() > 0 && self.matches_text(token, tokenized)))
    }

    fn matches_text(&self, token: &Token, &TokenizedText { text, folded, names, .. }: &TokenizedText) -> bool {
        let word = &folded.as_bytes()[token.range.clone()];
        self.globs.iter().any(|glob| glob.is_match(word))
            || (self.matches_identifiers()
                && IdentifierResolver::may_be_identifier(text, token.range.clone())
                && names.is_none_or(|names| names.find(text, token.range.clone(), &self.identifier_kinds).is_some()))
    }
}

/// Expands `send+` to `send`, `sends`, `sending` and so on, and `отправь+` to `отправьте`. Invalid forms are harmless.
fn for_each_inflection(source_text: &str, mut form: impl FnMut(&str)) {
    let Some(word) = source_text.strip_suffix('+') else { return form(source_text) };
    if word.ends_with(['и', 'й', 'ь']) {
        form(word);
        return form(&[word, "те"].concat());
    }
    let stem = word.strip_suffix('e').unwrap_or(word);
    let plural = if word.ends_with(['s', 'h', 'x']) { "es" } else { "s" };
    form(word);
    [[word, plural], [stem, "ed"], [stem, "ing"]].iter().for_each(|parts| form(&parts.concat()));
}
