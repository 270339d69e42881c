//! Maps a token to the phrases that may match at it.

use super::phrase::TokenSet;
use super::token::Token;
use crate::matchers::bits::iter_set_bits;
use crate::matchers::groups::Groups;

/// Phrase ids by word id and by shape.
#[derive(Debug, Default)]
pub(super) struct PhraseIndex {
    by_word: Groups<u32>,
    by_shape: [Vec<u32>; u16::BITS as usize],
    /// The mask of the shapes with at least one phrase.
    shapes: u16,
}

impl PhraseIndex {
    /// Builds the index from each phrase's id and key token set.
    pub(super) fn new<'k>(keys: impl Iterator<Item = (u32, &'k TokenSet)>) -> Self {
        let (mut index, mut pairs) = (Self::default(), Vec::new());
        for (phrase, key) in keys {
            pairs.extend(key.words().map(|word| (word, phrase)));
            iter_set_bits(key.shapes.into()).for_each(|shape| index.by_shape[shape].push(phrase));
            index.shapes |= key.shapes;
        }
        Self { by_word: Groups::new(&pairs), ..index }
    }

    #[inline(always)]
    pub(super) fn for_each_list(&self, token: &Token, mut visit: impl FnMut(&[u32])) {
        if let Some(phrases) = self.by_word.get(token.word as usize) {
            visit(phrases);
        }
        iter_set_bits((token.shapes & self.shapes).into()).for_each(|shape| visit(&self.by_shape[shape]));
    }
}
