//! A lazy DFA for one search direction of a pattern.

use std::sync::Mutex;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::Hir;

/// The `regex` meta engine builds both directions at once, but most patterns never match, and so never need the
/// reverse automaton that finds a match's start.
#[derive(Debug)]
pub(crate) struct Automaton {
    dfa: DFA,
    /// Building states dominates the cost, so threads share this cache and use a spare only when it is locked.
    cache: Mutex<Option<Cache>>,
    spare_caches: Pool<Option<Cache>>,
}

impl Automaton {
    /// `use_prefilter` enables a prefix-literal search, which is faster on texts as long as a whole schema.
    pub(crate) fn new(hir: &Hir, is_reversed: bool, use_prefilter: bool) -> Self {
        let config = thompson::Config::new().reverse(is_reversed).which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new()
            .configure(config)
            .build_from_hir(hir)
            .expect("the pattern size was validated at parse time");
        let kind = if is_reversed { MatchKind::All } else { MatchKind::LeftmostFirst };
        let literals = (use_prefilter && !is_reversed).then(|| Prefilter::from_hir_prefix(kind, hir)).flatten();
        let config = DFA::config()
            .prefilter(literals.filter(Prefilter::is_fast))
            .match_kind(kind)
            .skip_cache_capacity_check(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).expect("word boundaries are ASCII");
        Self { dfa, cache: Mutex::new(None), spare_caches: Pool::new(|| None) }
    }

    /// Returns the end offset of the first match or, if reversed, the start offset of the match that ends `input`.
    pub(crate) fn search(&self, input: &Input) -> Option<usize> {
        match self.cache.try_lock() {
            Ok(mut shared) => self.search_with(&mut shared, input),
            Err(_) => self.search_with(&mut self.spare_caches.get(), input),
        }
    }

    fn search_with(&self, cache: &mut Option<Cache>, input: &Input) -> Option<usize> {
        let cache = cache.get_or_insert_with(|| self.dfa.create_cache());
        let search = if self.dfa.get_nfa().is_reverse() { DFA::try_search_rev } else { DFA::try_search_fwd };
        search(&self.dfa, cache, input)
            .expect("the DFA has no quit bytes or cache limit")
            .map(|half_match| half_match.offset())
    }
}
