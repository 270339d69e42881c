//! Renders a ruleset's reference, and the results of `rules check`, `rules stress` and `rules import`.

use census_rulesets::authoring::{Bypass, BypassCause, CheckResult, CheckSummary, Import, StressReport};
use census_rulesets::{LinearScorer, Rule, Ruleset};

use crate::document::{Document, Item, Line, Span, to_count_span, to_literal_span, to_text_span};
use crate::numbers::{format_count_with_noun, format_thousands};

fn join_with_commas(parts: impl IntoIterator<Item = impl ToString>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

fn create_labelled_line(label: &str, value: Span) -> Line {
    Line::from([to_text_span(format!("{label}: ")), value])
}

/// Lists the rules and guards of `ruleset`, one per row.
pub fn describe_overview(ruleset: &Ruleset) -> Document {
    let mut document = Document::default();
    document.add_heading(format!("Ruleset {}", ruleset.id.label()));
    if !ruleset.description.is_empty() {
        document.add_paragraph(ruleset.description.as_str());
    }
    document.add_paragraph(create_labelled_line("Digest", to_literal_span(ruleset.id.digest)));
    let create_row = |rule: &Rule| {
        let guards = join_with_commas(rule.guards.iter().map(|guard| &guard.name));
        vec![
            to_literal_span(&rule.id),
            to_literal_span(&rule.code),
            to_text_span(rule.tier),
            to_text_span(rule.severity),
            to_text_span(guards),
        ]
    };
    document.add_table(["rule", "code", "tier", "severity", "guards"], ruleset.rules.iter().map(create_row).collect());
    let guards = ruleset.guards.iter().map(|guard| vec![to_literal_span(&guard.name), to_text_span(&guard.reason)]);
    document.add_table(["guard", "drops a match when"], guards.collect());
    document
}

/// Describes `ruleset` in full: the overview, then every rule.
pub fn describe_reference(ruleset: &Ruleset) -> Document {
    let mut document = describe_overview(ruleset);
    document.blocks.extend(describe_rules(&ruleset.rules).blocks);
    document
}

/// Describes each of `rules` with its pattern, guards and examples.
pub fn describe_rules<'r>(rules: impl IntoIterator<Item = &'r Rule>) -> Document {
    let mut document = Document::default();
    for rule in rules {
        document.add_heading(&rule.id);
        document.add_paragraph(
            rule.rationale.iter().fold(rule.reason.clone(), |text, rationale| format!("{text} {rationale}")),
        );
        let properties = [
            Line::from([
                to_literal_span(&rule.code),
                to_text_span(format!(": {}, {}, in {}", rule.tier, rule.severity, rule.gate())),
            ]),
            create_labelled_line("reads", to_text_span(join_with_commas(&rule.surfaces))),
        ];
        let pattern = rule.pattern().map(|pattern| create_labelled_line("pattern", Span::Literal(pattern.to_owned())));
        let category = rule.owasp.iter().map(|category| create_labelled_line("OWASP", to_text_span(category)));
        let requires = (rule.requires.iter()).map(|context| {
            Line::from([
                to_text_span("requires "),
                to_literal_span(&context.name),
                to_text_span(format!(": {}", context.reason)),
            ])
        });
        let guards = (rule.guards.iter()).map(|guard| {
            Line::from([
                to_text_span("guard "),
                to_literal_span(&guard.name),
                to_text_span(format!(": {}", guard.reason)),
            ])
        });
        let examples = rule.examples.iter().map(|example| {
            let label = if example.must_match { "must match" } else { "must not match" };
            create_labelled_line(label, Span::Literal(example.text.clone()))
        });
        document.add_list(
            properties
                .into_iter()
                .chain(pattern)
                .chain(category)
                .chain(requires)
                .chain(guards)
                .chain(examples)
                .map(Item::from)
                .collect(),
        );
        if let Some(LinearScorer { features: signs, threshold: at_least, max_deduction: most_off, .. }) = rule.scorer()
        {
            document
                .add_paragraph(format!("A passage must weigh {at_least}. Negative signs take off at most {most_off}."));
            let rows = signs.iter().map(|(feature, weight)| {
                vec![to_literal_span(&feature.name), to_text_span(format!("{weight:+}")), to_text_span(&feature.reason)]
            });
            document.add_table(["sign", "weight", "holds when"], rows.collect());
        }
    }
    document
}

/// Describes the result of checking each ruleset.
pub fn describe_checks(checks: &[CheckResult]) -> Document {
    let create_item = |checked: &CheckResult| {
        let (summary, details) = match &checked.outcome {
            Ok(passed) => (format_passed_check(passed), describe_untested_rules(passed).into_iter().collect()),
            Err(errors) => (
                format!("failed, with {}", format_count_with_noun(errors.len() as u64, "error")),
                errors.iter().map(|error| Line::from([Span::Literal(error.to_string())])).collect(),
            ),
        };
        Item {
            line: Line::from([to_literal_span(checked.origin.display()), to_text_span(format!(": {summary}"))]),
            details,
        }
    };
    let mut document = Document::default();
    document.add_list(checks.iter().map(create_item).collect());
    document
}

fn format_passed_check(
    CheckSummary { ruleset_id: stamp, is_locked, rule_count: rules, example_count: examples, .. }: &CheckSummary,
) -> String {
    let state = if *is_locked { "locked" } else { "not locked" };
    let (rules, examples) = (format_count_with_noun(*rules, "rule"), format_count_with_noun(*examples, "example"));
    format!("ok, {rules} and {examples}; version {} is {state}, {}", stamp.version, stamp.digest)
}

fn describe_untested_rules(passed: &CheckSummary) -> Option<Line> {
    (!passed.untested_rule_ids.is_empty()).then(|| {
        create_labelled_line("no must_match example", to_text_span(join_with_commas(&passed.untested_rule_ids)))
    })
}

/// Describes the mutated examples that a ruleset did not block, grouped by bypass.
pub fn describe_stress(stress: &StressReport) -> Document {
    let mut document = Document::default();
    let label = stress.ruleset.label();
    let totals = format!(
        "{} of {}",
        format_count_with_noun(stress.mutation_count, "mutated example"),
        format_count_with_noun(stress.rule_count, "blocking rule")
    );
    document.add_paragraph(match (stress.mutation_count, stress.bypass_count) {
        (0, _) => format!("No mutation was tested: {label} has no blocking rule with a must_match example."),
        (_, 0) => format!("No mutation bypasses {label}: it blocks all {totals}."),
        (_, bypass_count) => format!("{label} does not block {} of {totals}.", format_thousands(bypass_count)),
    });
    let create_row = |bypass: &Bypass| {
        vec![
            to_text_span(format_bypass_cause(bypass)),
            to_count_span(bypass.count),
            to_count_span(bypass.rules.len() as u64),
        ]
    };
    document.add_table(["bypass cause", "examples", "rules"], stress.bypasses.iter().map(create_row).collect());
    document.add_list(stress.bypasses.iter().map(describe_bypass).collect());
    if !stress.not_stressed.is_empty() {
        let label = "Not tested, because no must_match example matches in a tool";
        document.add_paragraph(create_labelled_line(label, to_text_span(join_with_commas(&stress.not_stressed))));
    }
    document
}

fn format_bypass_cause(bypass: &Bypass) -> String {
    match bypass.cause {
        BypassCause::Guard { guard, .. } => format!("guard {guard}"),
        BypassCause::Gap { gap } => format!("gap {gap}"),
    }
}

fn describe_bypass(bypass: &Bypass) -> Item {
    let mutations = bypass.mutation_counts.iter().map(|(name, count)| format!("{name} ({count})"));
    let field: &str = bypass.sample.field.into();
    Item {
        line: Line::from([
            Span::Strong(format_bypass_cause(bypass)),
            to_text_span(format!(": {}", bypass.cause.reason())),
        ]),
        details: vec![
            create_labelled_line("mutations", to_text_span(join_with_commas(mutations))),
            create_labelled_line("rules", to_text_span(join_with_commas(&bypass.rules))),
            create_labelled_line(
                &format!("sample ({}, in {field})", bypass.sample.rule),
                to_literal_span(&bypass.sample.text),
            ),
        ],
    }
}

/// Summarizes an imported rule table.
pub fn format_import_summary(import: &Import) -> String {
    let published = match import.published_as {
        Some(release) => format!("is the one published for {release}"),
        None => "matches no known release".to_owned(),
    };
    format!(
        "Imported {} as version {}, with the guards and threat records of {}.\n\
         The table's digest {} is valid, and {published}.",
        format_count_with_noun(import.rules, "rule"),
        import.draft.version,
        import.base,
        import.table_digest,
    )
}
