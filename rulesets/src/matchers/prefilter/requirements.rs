//! Necessary conditions for a pattern to match, derived from its syntax tree.

use std::borrow::Cow;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::clauses::{
    LiteralSet, SEPARATOR, estimate_clause_frequency, extract_clauses, select_best_clauses, select_rarest,
};
use crate::matchers::case_folding::fold;

const MIN_RUN: u32 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct MatchRequirements {
    /// All must be satisfied. In ascending order of frequency.
    pub clauses: Vec<Clause>,
    pub run: Option<CharacterRun>,
}

/// Folded literals, one of which must occur. Stored as one string, so that built-in clauses need no allocation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Clause {
    pub joined: Cow<'static, str>,
    pub frequency: f64,
}

impl MatchRequirements {
    pub(crate) fn from_pattern(hir: &Hir) -> Self {
        Self { clauses: extract_clauses(hir).into_iter().map(Clause::new).collect(), run: CharacterRun::from_hir(hir) }
    }

    pub(crate) fn from_segments(segments: &[String]) -> Self {
        // A line feed separates a tool's surfaces, which are prefiltered separately.
        let parts = segments.iter().flat_map(|segment| segment.split('\n'));
        let clauses = select_best_clauses(parts.map(|part| LiteralSet::from([fold(part)])).collect());
        Self { clauses: clauses.into_iter().map(Clause::new).collect(), run: None }
    }

    pub(crate) fn and(mut self, others: &[Self]) -> Self {
        self.clauses.extend(others.iter().flat_map(|other| other.clauses.clone()));
        Self { clauses: select_rarest(self.clauses, |clause| clause.frequency), ..self }
    }
}

impl Clause {
    fn new(literals: LiteralSet) -> Self {
        Self {
            frequency: estimate_clause_frequency(&literals),
            joined: Vec::from_iter(literals).join(&SEPARATOR.to_string()).into(),
        }
    }

    pub(crate) fn literals(&self) -> impl Iterator<Item = &str> {
        self.joined.split([SEPARATOR])
    }
}

/// A run of `length` ASCII characters of one class: the only requirement of a pattern for encoded data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CharacterRun {
    pub length: usize,
    pub members: [bool; 256],
}

impl CharacterRun {
    fn from_hir(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Concat(parts) => parts.iter().find_map(Self::from_hir),
            HirKind::Capture(group) => Self::from_hir(&group.sub),
            HirKind::Repetition(repeat) if repeat.min >= MIN_RUN => {
                let HirKind::Class(Class::Unicode(class)) = repeat.sub.kind() else { return None };
                let mut members = [false; 256];
                for byte in class.to_byte_class()?.iter().flat_map(|range| range.start()..=range.end()) {
                    members[usize::from(byte.to_ascii_lowercase())] = true;
                    members[usize::from(byte.to_ascii_uppercase())] = true;
                }
                Some(Self { length: repeat.min as usize, members })
            }
            _ => None,
        }
    }

    /// Scans each window backwards, which skips most of the text.
    #[inline]
    pub(crate) fn occurs_in(&self, text: &[u8]) -> bool {
        let mut start = 0;
        while let Some(window) = text.get(start..start + self.length) {
            match window.iter().rposition(|&byte| !self.members[usize::from(byte)]) {
                Some(non_member_index) => start += non_member_index + 1,
                None => return true,
            }
        }
        false
    }
}
