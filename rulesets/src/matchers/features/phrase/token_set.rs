//! A set of tokens, by their words and shapes.

use crate::matchers::bits::iter_set_bits;
use crate::matchers::features::token::Token;

#[derive(Debug)]
pub(in crate::matchers::features) struct TokenSet {
    first_block: usize,
    /// One bit per word id, starting at `first_block`. The last block is zero, and covers all ids out of range.
    blocks: Box<[u64]>,
    pub shapes: u16,
}

impl TokenSet {
    /// Returns the union of `words` and the words of `others`.
    pub(crate) fn new<'o>(words: &[u32], others: impl Iterator<Item = &'o Self> + Clone, shapes: u16) -> Self {
        let word_blocks = words.iter().map(|&word| (word as usize / 64, 1 << (word % 64)));
        let inherited_blocks = others.flat_map(|set| (set.first_block..).zip(set.blocks.iter().copied()));
        let all_blocks = word_blocks.chain(inherited_blocks.filter(|&(_, bits)| bits != 0));
        let (first_block, end) =
            all_blocks.clone().fold((usize::MAX, 0), |(first, end), (block, _)| (first.min(block), end.max(block + 1)));
        let first_block = first_block.min(end);
        let mut blocks = vec![0; end - first_block + 1];
        all_blocks.for_each(|(block, bits)| blocks[block - first_block] |= bits);
        Self { first_block, blocks: blocks.into(), shapes }
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = u32> {
        let blocks = (self.first_block..).zip(&self.blocks);
        blocks.flat_map(|(block, &bits)| iter_set_bits(bits).map(move |bit| (64 * block + bit) as u32))
    }

    #[inline(always)]
    pub(crate) fn contains(&self, token: &Token) -> bool {
        let block = (token.word as usize / 64).wrapping_sub(self.first_block).min(self.blocks.len() - 1);
        (self.blocks[block] >> (token.word % 64) & 1) | u64::from(token.shapes & self.shapes) != 0
    }
}
