//! Extracts the literals that every match of a pattern must contain.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

use super::frequency::estimate_literal_frequency;
use crate::matchers::case_folding::fold;

/// Separates the literals of a joined clause.
pub(crate) const SEPARATOR: char = '\0';
const MIN_LITERAL_BYTES: usize = 3;
const MAX_CLAUSES: usize = 3;
/// The maximum size of the cross product of alternatives.
const MAX_LITERALS: usize = 24;
/// The same limit for literal sets that are frequent separately but rare when concatenated.
const MAX_COMMON_LITERALS: usize = 256;
const MAX_CLASS_LITERALS: u32 = 16;
/// A clause more frequent than this is concatenated with the adjacent one.
const JOIN_FREQUENCY_THRESHOLD: f64 = 1e-4;
/// A clause less frequent than this has negligible search cost, and is always eligible.
const NEGLIGIBLE_FREQUENCY: f64 = 1e-5;
/// The cost of running a pattern that does not match, relative to that of one literal match.
const FALSE_POSITIVE_COST: f64 = 10.0;

/// Folded literals. As a clause, one of them must occur.
pub(crate) type LiteralSet = BTreeSet<String>;

pub(crate) fn extract_clauses(hir: &Hir) -> Vec<LiteralSet> {
    select_best_clauses(analyse_hir(hir).into_clauses())
}

enum LiteralAnalysis {
    /// Every text that the part can match.
    LiteralSet(LiteralSet),
    Clauses(Vec<LiteralSet>),
}

impl LiteralAnalysis {
    fn into_clauses(self) -> Vec<LiteralSet> {
        match self {
            Self::LiteralSet(literals) => vec![literals],
            Self::Clauses(clauses) => clauses,
        }
    }
}

fn analyse_hir(hir: &Hir) -> LiteralAnalysis {
    let unconstrained = LiteralAnalysis::Clauses(Vec::new());
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => LiteralAnalysis::LiteralSet(LiteralSet::from([String::new()])),
        HirKind::Literal(literal) => str::from_utf8(&literal.0)
            .map_or(unconstrained, |text| LiteralAnalysis::LiteralSet(LiteralSet::from([fold(text)]))),
        HirKind::Class(Class::Unicode(class)) if count_class_members(class) <= MAX_CLASS_LITERALS => {
            let members = class.iter().flat_map(|range| range.start()..=range.end());
            LiteralAnalysis::LiteralSet(members.map(|c| fold(c.encode_utf8(&mut [0; 4]))).collect())
        }
        HirKind::Class(_) => unconstrained,
        HirKind::Capture(group) => analyse_hir(&group.sub),
        HirKind::Repetition(repeat) => match (repeat.min, repeat.max) {
            (0, Some(1)) => analyse_alternation(vec![analyse_hir(&repeat.sub), analyse_hir(&Hir::empty())]),
            (0, _) => unconstrained,
            _ => LiteralAnalysis::Clauses(analyse_hir(&repeat.sub).into_clauses()),
        },
        HirKind::Concat(parts) => analyse_concatenation(parts),
        HirKind::Alternation(branches) => analyse_alternation(branches.iter().map(analyse_hir).collect()),
    }
}

fn count_class_members(class: &ClassUnicode) -> u32 {
    class.iter().map(|range| u32::from(range.end()) - u32::from(range.start()) + 1).sum()
}

pub(crate) fn estimate_clause_frequency(clause: &LiteralSet) -> f64 {
    clause.iter().map(|literal| estimate_literal_frequency(literal)).sum()
}

fn should_concatenate(first: &LiteralSet, second: &LiteralSet) -> bool {
    let literals = first.len() * second.len();
    let are_common =
        || estimate_clause_frequency(first).min(estimate_clause_frequency(second)) > JOIN_FREQUENCY_THRESHOLD;
    literals <= MAX_LITERALS.max(first.len()).max(second.len()) || (literals <= MAX_COMMON_LITERALS && are_common())
}

fn analyse_concatenation(parts: &[Hir]) -> LiteralAnalysis {
    let empty = || LiteralSet::from([String::new()]);
    let (mut clauses, mut current) = (Vec::new(), empty());
    for part in parts {
        match analyse_hir(part) {
            LiteralAnalysis::LiteralSet(next) if should_concatenate(&current, &next) => {
                current = current.iter().flat_map(|a| next.iter().map(move |b| [a.as_str(), b].concat())).collect();
            }
            LiteralAnalysis::LiteralSet(next) => clauses.push(std::mem::replace(&mut current, next)),
            LiteralAnalysis::Clauses(inner) => {
                clauses.push(std::mem::replace(&mut current, empty()));
                clauses.extend(inner);
            }
        }
    }
    if clauses.is_empty() {
        return LiteralAnalysis::LiteralSet(current);
    }
    clauses.push(current);
    LiteralAnalysis::Clauses(clauses)
}

fn analyse_alternation(branches: Vec<LiteralAnalysis>) -> LiteralAnalysis {
    if branches.iter().all(|branch| matches!(branch, LiteralAnalysis::LiteralSet(_))) {
        return LiteralAnalysis::LiteralSet(
            branches.into_iter().flat_map(LiteralAnalysis::into_clauses).flatten().collect(),
        );
    }
    let branches: Vec<Vec<LiteralSet>> =
        branches.into_iter().map(|branch| select_best_clauses(branch.into_clauses())).collect();
    if branches.iter().any(Vec::is_empty) {
        return LiteralAnalysis::Clauses(Vec::new());
    }
    // Whichever branch matches, its n-th clause (or its last) is satisfied.
    let union = |n: usize| branches.iter().flat_map(|clauses| &clauses[n.min(clauses.len() - 1)]).cloned().collect();
    LiteralAnalysis::Clauses((0..branches.iter().map(Vec::len).max().unwrap_or(0)).map(union).collect())
}

/// Returns the searchable, selective clauses in ascending order of frequency.
pub(crate) fn select_best_clauses(clauses: Vec<LiteralSet>) -> Vec<LiteralSet> {
    // Decoded text is prefiltered with line feeds replaced by spaces.
    let is_searchable = |literal: &String| literal.len() >= MIN_LITERAL_BYTES && !literal.contains([SEPARATOR, '\n']);
    let searchable = clauses.into_iter().filter(|clause| !clause.is_empty() && clause.iter().all(is_searchable));
    select_rarest(searchable.map(remove_prefixed_literals).collect(), estimate_clause_frequency)
}

pub(crate) fn select_rarest<C>(clauses: Vec<C>, estimate_frequency: impl Fn(&C) -> f64) -> Vec<C> {
    let mut ranked: Vec<(f64, C)> = clauses.into_iter().map(|clause| (estimate_frequency(&clause), clause)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let min_frequency = ranked.first().map_or(0.0, |(frequency, _)| *frequency);
    let kept = ranked
        .into_iter()
        .take_while(|(frequency, _)| *frequency <= NEGLIGIBLE_FREQUENCY.max(min_frequency * FALSE_POSITIVE_COST));
    kept.map(|(_, clause)| clause).take(MAX_CLAUSES).collect()
}

/// Removes each literal that has another as a prefix: `secret` makes `secrets` redundant.
fn remove_prefixed_literals(clause: LiteralSet) -> LiteralSet {
    let mut kept: Vec<String> = clause.into_iter().collect();
    kept.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
    kept.into_iter().collect()
}
