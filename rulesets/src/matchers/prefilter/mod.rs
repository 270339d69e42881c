//! Selects in one pass the patterns that may match a text, so that the others are neither compiled nor run.

pub(crate) mod built_in;
mod clauses;
mod frequency;
mod literals;
mod requirements;

pub(crate) use frequency::estimate_word_frequency;
use literals::Literals;
use requirements::CharacterRun;
pub(crate) use requirements::MatchRequirements;
use rustc_hash::FxHashMap;

use crate::matchers::case_folding::fold_non_ascii;

pub(crate) struct Prefilter {
    literals: Literals,
    /// Indexed by literal: each branch that contains it, with the bit of its clause.
    clauses_by_literal: Vec<Vec<(u32, u8)>>,
    /// Indexed by branch: its pattern's index, and its bit in that pattern's branch mask.
    branch_patterns: Vec<(usize, u64)>,
    /// Indexed by branch: the mask of all its clauses.
    required_masks: Vec<u8>,
    /// The branches without clauses.
    literal_free_branches: Vec<(u32, Option<CharacterRun>)>,
}

/// The clauses that the texts read so far satisfy.
pub(crate) struct PrefilterState {
    satisfied_masks: Vec<u8>,
    touched: Vec<u32>,
    passed: Vec<(usize, u64)>,
}

impl Prefilter {
    /// A pattern is identified by its index in `patterns`, and is a candidate if any branch's requirements are satisfied.
    pub(crate) fn new(patterns: &[Vec<MatchRequirements>]) -> Self {
        let branch_patterns = patterns
            .iter()
            .enumerate()
            .flat_map(|(pattern, branches)| (0..branches.len()).map(move |branch| (pattern, 1 << branch)))
            .collect();
        let requirements = patterns.iter().flatten();
        let (mut texts, mut clauses_by_literal, mut required_masks, mut literal_free_branches) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut literal_ids = FxHashMap::default();
        for (branch, requirements) in (0..).zip(requirements) {
            required_masks.push((1 << requirements.clauses.len()) - 1);
            if requirements.clauses.is_empty() {
                literal_free_branches.push((branch, requirements.run));
            }
            for (index, clause) in requirements.clauses.iter().enumerate() {
                for literal in clause.literals() {
                    let literal_id = *literal_ids.entry(literal).or_insert_with(|| {
                        texts.push(literal);
                        clauses_by_literal.push(Vec::new());
                        clauses_by_literal.len() - 1
                    });
                    clauses_by_literal[literal_id].push((branch, 1 << index));
                }
            }
        }
        Self {
            literals: Literals::new(&texts),
            clauses_by_literal,
            required_masks,
            literal_free_branches,
            branch_patterns,
        }
    }

    pub(crate) fn create_state(&self) -> PrefilterState {
        PrefilterState { satisfied_masks: vec![0; self.required_masks.len()], touched: Vec::new(), passed: Vec::new() }
    }

    /// Records in `prefilter_state` the clauses that `text` satisfies.
    pub(crate) fn read(&self, text: &str, prefilter_state: &mut PrefilterState) {
        self.read_folded(&fold_non_ascii(text), prefilter_state);
    }

    /// Like [`Self::read`], for a `text` whose non-ASCII characters are already folded.
    pub(crate) fn read_folded(&self, text: &str, prefilter_state: &mut PrefilterState) {
        let mut mark_satisfied = |branch: u32, bit: u8| {
            let satisfied_masks = &mut prefilter_state.satisfied_masks[branch as usize];
            if *satisfied_masks == 0 {
                prefilter_state.touched.push(branch);
            }
            *satisfied_masks |= bit;
        };
        for (branch, run) in &self.literal_free_branches {
            if run.as_ref().is_none_or(|run| run.occurs_in(text.as_bytes())) {
                mark_satisfied(*branch, 1);
            }
        }
        self.literals.search(text.as_bytes(), &mut |literal| {
            self.clauses_by_literal[literal as usize].iter().for_each(|&(branch, bit)| mark_satisfied(branch, bit));
        });
    }

    /// Calls `candidate` with each candidate pattern in `range` and its branch mask, and resets the state of `range`.
    #[inline]
    pub(crate) fn drain_candidates(
        &self,
        prefilter_state: &mut PrefilterState,
        range: std::ops::Range<usize>,
        mut candidate: impl FnMut(usize, u64),
    ) {
        let PrefilterState { satisfied_masks, touched, passed } = prefilter_state;
        if touched.is_empty() {
            return;
        }
        touched.retain(|&branch| {
            let (branch, (pattern, bit)) = (branch as usize, self.branch_patterns[branch as usize]);
            let required_masks = self.required_masks[branch];
            if range.contains(&pattern)
                && std::mem::take(&mut satisfied_masks[branch]) & required_masks == required_masks
            {
                passed.push((pattern, bit));
            }
            !range.contains(&pattern)
        });
        passed.sort_unstable();
        for branches in passed.chunk_by(|a, b| a.0 == b.0) {
            candidate(branches[0].0, branches.iter().fold(0, |bits, (_, bit)| bits | bit));
        }
        passed.clear();
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Prefilter;
    use crate::matchers::regex::Pattern;

    const WORDS: [&str; 10] = ["abc", "bca", "cab", "ab", "Abcab", "ключ", "ΣΟΣ", "密钥", "sık", "c"];

    /// A pattern, and a text that it is likely to match.
    fn generate_pattern_and_text(rng: &mut Rng, depth: usize) -> (String, String) {
        if depth == 0 {
            let word = rng.choice(WORDS).unwrap();
            return (word.to_owned(), if rng.bool() { word.to_uppercase() } else { word.to_owned() });
        }
        let [(a, x), (b, y)] = [(); 2].map(|()| generate_pattern_and_text(rng, depth - 1));
        match rng.usize(..8) {
            0 => (if depth == 3 { format!("{a}|{b}") } else { format!("(?:{a}|{b})") }, if rng.bool() { x } else { y }),
            1 => (format!("{a}(?:{b})?"), x),
            2 => (format!("(?:{a})+{b}"), x.repeat(2) + &y),
            3 => (format!(r"{a}\s+{b}"), format!("{x}\n {y}")),
            4 => (format!("{a}[x-z]{b}"), format!("{x}Y{y}")),
            5 => ("[a-c]{16,}".to_owned(), "aBc".repeat(rng.usize(5..8))),
            _ => (a + &b, x + &y),
        }
    }

    #[test]
    fn prefilter_keeps_all_matches_and_rejects_most_non_matches() {
        let rng = &mut Rng::with_seed(3);
        let (sources, texts): (Vec<_>, Vec<_>) = (0..300).map(|n| generate_pattern_and_text(rng, 1 + n % 3)).unzip();
        let patterns: Vec<Pattern> =
            sources.iter().map(|source| Pattern::new(source, false, Default::default())).collect();
        let prefilter = Prefilter::new(&patterns.iter().map(Pattern::requirements_by_branch).collect::<Vec<_>>());
        let (mut prefilter_state, mut matches, mut candidates) = (prefilter.create_state(), 0, 0);
        for text in texts.iter().map(|text| "-".repeat(rng.usize(..12)) + text) {
            let mut passed = vec![0; patterns.len()];
            prefilter.read(&text, &mut prefilter_state);
            prefilter.drain_candidates(&mut prefilter_state, 0..patterns.len(), |pattern, branches| {
                passed[pattern] = branches
            });
            for (pattern, passed) in patterns.iter().zip(passed) {
                let expected: Vec<_> = pattern.find_all(&text).collect();
                let narrow_to_branches = pattern
                    .narrow_to_branches(passed, &text)
                    .into_iter()
                    .flat_map(|narrowed_pattern| narrowed_pattern.find_all(&text));
                assert_eq!(narrow_to_branches.collect::<Vec<_>>(), expected, "{} on {text}", pattern.source);
                matches += usize::from(!expected.is_empty());
                candidates += usize::from(passed != 0);
            }
        }
        assert!(matches > 300 && candidates < 300 * 300 / 2, "{matches} matches, {candidates} candidates");
    }
}
