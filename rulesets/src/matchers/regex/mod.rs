//! Regular expressions in the rulesets' dialect, parsed and compiled on first use.

mod automaton;
pub(crate) mod dialect;

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::{Anchored, Input};
use regex_syntax::hir::Hir;

use self::automaton::Automaton;
use crate::matchers::bits::iter_set_bits;
use crate::matchers::prefilter::{MatchRequirements, built_in};
use crate::schema::ScanMode;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    pub case_sensitive: bool,
    scan_mode: ScanMode,
    hir: OnceLock<Result<Hir, String>>,
    /// Forward and reversed.
    automata: Box<[OnceLock<Automaton>; 2]>,
    /// Empty when the pattern has a single branch.
    branches: OnceLock<Vec<Pattern>>,
}

impl Pattern {
    /// Defers parsing. A pattern that is not built in must pass [`Self::check`] before it is used.
    pub(crate) fn new(source: &str, case_sensitive: bool, scan_mode: ScanMode) -> Self {
        let (hir, automata, branches) = Default::default();
        Self { source: source.to_owned(), case_sensitive, scan_mode, hir, automata, branches }
    }

    pub(crate) fn check(&self) -> Result<&Hir, String> {
        self.hir.get_or_init(|| dialect::parse(&self.source)).as_ref().map_err(String::clone)
    }

    /// Rejects a pattern that matches the empty string, and so would match at every offset.
    pub(crate) fn check_not_empty(&self) -> Result<(), String> {
        if self.check()?.properties().minimum_len() == Some(0) {
            Err("it matches empty text".to_owned())
        } else {
            Ok(())
        }
    }

    fn hir(&self) -> &Hir {
        self.check().expect("checked when it was read, or built in")
    }

    pub(crate) fn requirements(&self) -> MatchRequirements {
        built_in::lookup_requirements(&self.source).unwrap_or_else(|| MatchRequirements::from_pattern(self.hir()))
    }

    pub(crate) fn requirements_by_branch(&self) -> Vec<MatchRequirements> {
        self.branches().iter().map(Self::requirements).collect()
    }

    fn branches(&self) -> &[Self] {
        let branches = self.branches.get_or_init(|| {
            let sources =
                built_in::lookup_branches(&self.source).unwrap_or_else(|| dialect::split_branches(&self.source));
            let alternatives = sources.iter().filter(|_| sources.len() > 1);
            alternatives.map(|source| Self::new(source, self.case_sensitive, self.scan_mode)).collect()
        });
        if branches.is_empty() { std::slice::from_ref(self) } else { branches }
    }

    /// Returns a pattern with the same matches in `text`, given that only the branches in `candidate_mask` can match,
    /// or `None` if none does.
    /// One branch is much cheaper to compile than the whole pattern, and few texts match two.
    pub(crate) fn narrow_to_branches(&self, candidate_mask: u64, text: &str) -> Option<&Self> {
        let candidates = iter_set_bits(candidate_mask).map(|branch| &self.branches()[branch]);
        let mut matching = candidates.filter(|branch| candidate_mask.is_power_of_two() || branch.occurs_in(text));
        matching.next().map(|first| if matching.next().is_none() { first } else { self })
    }

    /// Folding makes an automaton several times slower to build, and decoded text is already in lower case.
    fn needs_case_folding(&self) -> bool {
        !self.case_sensitive && (self.scan_mode == ScanMode::Printed || dialect::has_uppercase(&self.source))
    }

    fn automaton(&self, is_reversed: bool) -> &Automaton {
        self.automata[usize::from(is_reversed)].get_or_init(|| match self.needs_case_folding() {
            true => Automaton::new(&dialect::parse_case_insensitive(&self.source), is_reversed, true),
            false => Automaton::new(self.hir(), is_reversed, false),
        })
    }

    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        self.automaton(false).search(&Input::new(text).earliest(true)).is_some()
    }

    pub(crate) fn find_at(&self, text: &str, from: usize) -> Option<Range<usize>> {
        let input = (from <= text.len()).then(|| Input::new(text).range(from..))?;
        let end = self.automaton(false).search(&input)?;
        Some(self.automaton(true).search(&input.range(from..end).anchored(Anchored::Yes))?..end)
    }

    pub(crate) fn find_all(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let range = self.find_at(text, from)?;
            from = range.end.max(find_next_boundary(text, range.start));
            Some(range)
        })
    }
}

fn find_next_boundary(text: &str, offset: usize) -> usize {
    offset + text[offset..].chars().next().map_or(1, char::len_utf8)
}
