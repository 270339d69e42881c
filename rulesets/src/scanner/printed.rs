//! The `printed` scan mode of v3 and v4: three texts as JavaScript prints them, and the first match in each.

use std::borrow::Cow;

use census_data::Server;
use census_data::json::Json;

use super::collector::HitCollector;
use super::plan::SearchPlan;
use super::units;
use crate::Surface;
use crate::matchers::guard::MatchContext;
use crate::matchers::identifiers::{IdentifierResolver, ServerIdentifiers};
use crate::matchers::prefilter::PrefilterState;
use crate::ruleset::Matcher;

pub(super) fn scan<'r>(server: &Server, plan: &SearchPlan<'r>, max_matches: usize, hits: &mut [HitCollector<'r>]) {
    let mut scan = Scan { plan, prefilter_state: plan.prefilter.create_state(), max_matches, hits };
    let server_identifiers = ServerIdentifiers::new(server);
    let identity = list_identity_parts(server);
    identity.iter().for_each(|part| plan.prefilter.read(part, &mut scan.prefilter_state));
    plan.prefilter.drain_candidates(&mut scan.prefilter_state, plan.patterns.clone(), |_, _| ());
    scan.match_wildcards(&identity, &server_identifiers.create_resolver(None), Surface::Identity);
    for (index, tool) in server.tools.iter().enumerate() {
        let names = &server_identifiers.create_resolver(Some(index));
        let (name, description) = (tool.name().unwrap_or_default(), tool.description());
        let schema = tool.input_schema.map(Json::to_js_json).unwrap_or_default();
        scan.match_patterns(&name, names, Surface::Name);
        scan.match_patterns(&description, names, Surface::Description);
        scan.match_patterns(&schema, names, Surface::Schema);
        scan.match_wildcards(&[&name, &description, &schema], names, Surface::Definition);
    }
}

pub(super) fn list_identity_parts<'s>(server: &'s Server) -> [&'s str; 5] {
    [&server.name, &server.name, server.url.as_deref().unwrap_or(""), "", ""]
}

struct Scan<'s, 'r> {
    plan: &'s SearchPlan<'r>,
    prefilter_state: PrefilterState,
    max_matches: usize,
    hits: &'s mut [HitCollector<'r>],
}

impl Scan<'_, '_> {
    fn match_patterns(&mut self, text: &str, names: &IdentifierResolver, surface: Surface) {
        let SearchPlan { prefilter, searches, patterns, .. } = self.plan;
        let mut haystack: Option<Cow<str>> = None;
        prefilter.read(text, &mut self.prefilter_state);
        prefilter.drain_candidates(&mut self.prefilter_state, patterns.clone(), |candidate, _| {
            let search = &searches[candidate];
            if let Matcher::Pattern(pattern) = search.matcher
                && search.includes_surface(surface)
            {
                let text = haystack.get_or_insert_with(|| units::to_code_units(text));
                let text: &str = text;
                let ranges = pattern.find_all(text).take(self.max_matches);
                search.record_hits(
                    ranges.map(|range| (MatchContext { text, folded: text, range, surface, names }, Vec::new())),
                    1,
                    &|| None,
                    self.hits,
                );
            }
        });
    }

    /// The prefilter must already have read each of `parts`.
    fn match_wildcards(&mut self, parts: &[&str], names: &IdentifierResolver, surface: Surface) {
        let SearchPlan { prefilter, searches, wildcards, .. } = self.plan;
        let mut haystack: Option<String> = None;
        prefilter.drain_candidates(&mut self.prefilter_state, wildcards.clone(), |candidate, _| {
            let search = &searches[candidate];
            if let Matcher::Wildcard(wildcard) = search.matcher
                && search.includes_surface(surface)
                && let text = haystack.get_or_insert_with(|| parts.join("\n").to_lowercase())
                && let Some(range) = wildcard.find_all(text).into_iter().next()
            {
                search.record_hits(
                    [(MatchContext { text, folded: text, range, surface, names }, Vec::new())].into_iter(),
                    1,
                    &|| None,
                    self.hits,
                );
            }
        });
    }
}
