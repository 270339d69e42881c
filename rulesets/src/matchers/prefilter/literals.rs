//! One pass over a text that finds which of many literals occur, whatever their case.
//!
//! Each literal is indexed by its two rarest adjacent 4-grams, so only every second offset in the text is looked up.
//! Unlike an automaton's transitions, the lookups have no data dependency on one another, and the table takes microseconds
//! to build: both matter in a run that lasts tens of milliseconds.

use census_data::load_window;
use rustc_hash::FxHashMap;
use wide::u8x16;

use super::frequency::{COMMON_TEXT, estimate_byte_frequency};
use crate::matchers::groups::Groups;

const GRAM: usize = 4;
const SLOT_BITS: u32 = 19;
const GROUPS: usize = (1 << SLOT_BITS) / 64;
const BLOCK: usize = 16;
/// The number of bytes before a gram at which an anchor's context starts.
const CONTEXT_PREFIX_BYTES: usize = 6;
/// Setting it merges the cases of ASCII letters, and leaves no byte zero.
const CASE_BIT: u8 = 0x20;

pub(super) struct Literals {
    texts: Vec<Box<[u8]>>,
    /// A bit for each slot.
    occupied: Box<[u64; GROUPS]>,
    /// By group of 64 slots.
    anchors: Groups<Anchor>,
}

#[derive(Clone, Copy)]
struct Anchor {
    /// The literal's bytes around the gram, zero-padded. Rejects most false candidates with the same gram.
    context: [u8; 16],
    literal: u32,
    /// The gram's offset in the literal; -1 if it starts one byte before.
    offset: i32,
}

/// Clearing bit 5 merges the cases of ASCII letters, and some other pairs that the full comparison tells apart.
/// Half of each outer byte is left out, so that a gram which overhangs a short literal fills only 16 slots.
#[inline(always)]
fn load_gram(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(bytes[..GRAM].try_into().expect("four bytes")) & 0x0FDF_DF0F
}

#[inline(always)]
fn compute_slot(gram: u32) -> usize {
    (gram.wrapping_mul(0x9E37_79B1) >> (32 - SLOT_BITS)) as usize
}

#[inline(always)]
fn load_context(text: &[u8], position: usize) -> u8x16 {
    let window = match position.checked_sub(CONTEXT_PREFIX_BYTES) {
        Some(start) => load_window(text, start),
        None => u8x16::from_array(
            (u128::from_le_bytes(load_window(text, 0).to_array()) << (8 * (CONTEXT_PREFIX_BYTES - position)))
                .to_le_bytes(),
        ),
    };
    window | u8x16::splat(CASE_BIT)
}

/// Returns the offset of the rarest two adjacent grams. `common_grams` corrects [`estimate_byte_frequency`].
fn find_rarest_offset(text: &[u8], common_grams: &FxHashMap<u32, f64>) -> i32 {
    let mut costs = text
        .windows(GRAM)
        .map(|gram| estimate_byte_frequency(gram) + common_grams.get(&load_gram(gram)).unwrap_or(&0.0));
    let Some(mut last) = costs.next() else { return -1 };
    let pairs = costs.map(|cost| std::mem::replace(&mut last, cost) + cost);
    (0..).zip(pairs).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(position, _)| position)
}

impl Literals {
    /// A literal's id is its index in `folded`.
    pub(super) fn new(folded: &[&str]) -> Self {
        let mut common_grams = FxHashMap::default();
        for (rank, gram) in (50..).zip(COMMON_TEXT.as_bytes().windows(GRAM)) {
            *common_grams.entry(load_gram(gram)).or_default() += 0.2 / f64::from(rank);
        }
        let mut occupied: Box<[u64; GROUPS]> =
            vec![0; GROUPS].try_into().expect("the vector has the length of the array");
        let mut entries = Vec::new();
        for (literal, text) in (0..).zip(folded.iter().map(|text| text.as_bytes())) {
            let first = find_rarest_offset(text, &common_grams);
            for offset in [first, first + 1] {
                let byte = |index: usize| text.get(index.wrapping_add_signed(offset as isize));
                let context = std::array::from_fn(|index| {
                    byte(index.wrapping_sub(CONTEXT_PREFIX_BYTES)).map_or(0, |value| value | CASE_BIT)
                });
                let overhangs = offset < 0 || offset as usize + GRAM > text.len();
                for padding in 0..if overhangs { 16 } else { 1 } {
                    let slot = compute_slot(load_gram(&std::array::from_fn::<u8, GRAM, _>(|index| {
                        *byte(index).unwrap_or(&padding)
                    })));
                    occupied[slot / 64] |= 1 << (slot % 64);
                    entries.push((slot as u32 / 64, Anchor { context, literal, offset }));
                }
            }
        }
        let anchors = Groups::new(&entries);
        Self { texts: folded.iter().map(|text| text.as_bytes().into()).collect(), occupied, anchors }
    }

    /// Calls `on_match` with a literal's id at least once per occurrence.
    pub(super) fn search(&self, text: &[u8], on_match: &mut impl FnMut(u32)) {
        let mut check_gram = |gram: u32, position: usize| {
            if self.occupied[compute_slot(gram) / 64] >> (compute_slot(gram) % 64) & 1 != 0 {
                std::hint::cold_path();
                self.verify_candidates(gram, text, position, on_match);
            }
        };
        let mut position = 0;
        // Blocks of a fixed size unroll without bounds checks.
        while let Some(block) = text[position..].first_chunk::<{ BLOCK + 2 }>() {
            for index in 0..BLOCK / 2 {
                check_gram(load_gram(&block[2 * index..]), position + 2 * index);
            }
            position += BLOCK;
        }
        while let Some(gram) = text[position..].first_chunk::<GRAM>() {
            check_gram(load_gram(gram), position);
            position += 2;
        }
        if let &[a, b, c] = &text[position..] {
            check_gram(load_gram(&[a, b, c, 0]), position);
        }
    }

    #[inline(never)]
    fn verify_candidates(&self, gram: u32, text: &[u8], position: usize, on_match: &mut impl FnMut(u32)) {
        let (group, actual) = (compute_slot(gram) / 64, load_context(text, position));
        for anchor in self.anchors.get(group).unwrap_or_default() {
            let expected = u8x16::from_array(anchor.context);
            if (expected.simd_eq(actual) | expected.simd_eq(u8x16::splat(0))).to_bitmask() == 0xFFFF
                && let Some(start) = position.checked_add_signed(-anchor.offset as isize)
                && let literal = &self.texts[anchor.literal as usize]
                && text.get(start..start + literal.len()).is_some_and(|actual| actual.eq_ignore_ascii_case(literal))
            {
                on_match(anchor.literal);
            }
        }
    }
}
