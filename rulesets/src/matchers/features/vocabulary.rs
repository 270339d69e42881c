//! Assigns ids from 1 to the words of all phrases. An unknown word has id 0.

use std::hint::{cold_path, select_unpredictable};

use super::token::Key;

const SLOT_BITS: u32 = 15;

/// A hash table with a branchless lookup, unlike `HashMap`: whether a word is known is unpredictable.
#[derive(Debug)]
pub(super) struct Vocabulary {
    /// The id of the word most recently inserted in each slot.
    slots: Box<[u32; 1 << SLOT_BITS]>,
    /// Indexed by word id: the key, and the id of the previous word in the same slot.
    words: Vec<(Key, u32)>,
}

impl Default for Vocabulary {
    fn default() -> Self {
        Self {
            slots: vec![0; 1 << SLOT_BITS].try_into().expect("the vector has the length of the array"),
            words: vec![(0, 0)],
        }
    }
}

impl Vocabulary {
    pub(super) fn add(&mut self, word: Key) -> u32 {
        if let known @ 1.. = self.lookup_word_id(word) {
            return known;
        }
        let word_id = self.words.len() as u32;
        self.words.push((word, std::mem::replace(&mut self.slots[compute_slot(word)], word_id)));
        word_id
    }

    #[inline(always)]
    pub(super) fn lookup_word_id(&self, word: Key) -> u32 {
        let mut word_id = self.slots[compute_slot(word)];
        loop {
            let (stored_key, previous_id) = self.words[word_id as usize];
            if previous_id == 0 {
                return select_unpredictable(stored_key == word, word_id, 0);
            }
            cold_path();
            if stored_key == word {
                return word_id;
            }
            word_id = previous_id;
        }
    }
}

#[inline(always)]
fn compute_slot(word: Key) -> usize {
    ((word as u64 ^ (word >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
}
