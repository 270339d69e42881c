//! Detection rates as a table, a column for each ruleset.

use census_analysis::attacks::{DetectionRate, DetectionStats};

use crate::document::{Document, Number, Span, to_literal_span, to_text_span};

pub(crate) fn add_detection_table(document: &mut Document, detections: &[(String, &DetectionStats)]) {
    let to_cell = |rate: DetectionRate| Span::Number(rate.to_exact().map_or(Number::UnknownRate(rate), Number::Rate));
    let create_row = |group: &str, name: Span, get_rate: &dyn Fn(&DetectionStats) -> DetectionRate| {
        let rates: Vec<DetectionRate> = detections.iter().map(|(_, detection)| get_rate(detection)).collect();
        let delta = rates.as_array().map(|rates| match rates.map(DetectionRate::to_exact) {
            [Some(from), Some(to)] => Span::Number(Number::Delta { from: from.count, to: to.count }),
            [..] => Span::Missing,
        });
        [to_text_span(group), name].into_iter().chain(rates.into_iter().map(to_cell)).chain(delta).collect()
    };
    let first = detections[0].1;
    let mut rows = vec![create_row("all", to_text_span(""), &|detection| detection.blocked)];
    rows.extend(
        first
            .by_kind
            .keys()
            .map(|kind| create_row("kind", to_literal_span(kind), &|detection| detection.by_kind[kind])),
    );
    rows.extend(
        first
            .by_source
            .keys()
            .map(|name| create_row("source", to_literal_span(name), &|detection| detection.by_source[name])),
    );
    document.add_heading("Attacks blocked");
    let labels = detections.iter().map(|(label, _)| label.as_str());
    document
        .add_table(["by", "group"].into_iter().chain(labels).chain((detections.len() == 2).then_some("change")), rows);
}
