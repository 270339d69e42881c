//! Compares one server with its pin.

use std::collections::HashSet;

use census_analysis::drift::tools::extract_facet_text;
use census_analysis::drift::{Change, ChangeKind};
use census_data::{Digest, Server};
use serde::Serialize;

use super::pin::collect_instructions;
use super::{BlockingFinding, Pin, PinFormat, Pins};
use crate::targets::ToolsUnavailable;
use crate::vet::VetResult;
use crate::{ConfigEntry, redact};

/// The result of comparing one server with its pin.
#[derive(Clone, Debug)]
pub struct PinCheck {
    /// The redacted server name.
    pub server: String,
    /// Set for a configured server.
    pub entry: Option<ConfigEntry>,
    /// The digest that `approve --expect` takes.
    pub digest: Result<Digest, ToolsUnavailable>,
    /// The changes since approval.
    pub differences: Vec<Difference>,
    /// The blocking findings. One that is not accepted fails the check.
    pub blocking_findings: Vec<BlockingFinding>,
}

/// One change since approval.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The kind of change and its digests.
    #[serde(flatten)]
    pub change: Change,
    /// The current definitions, if requested. A pin stores no earlier text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<String>,
}

impl PinCheck {
    /// Compares the vetted server with its pin in `pins`.
    pub fn from_vet_result(vetting: &VetResult, pins: &Pins, show_definitions: bool) -> Self {
        let (target, server) = (vetting.target, vetting.target.server);
        let mut suspicions = BlockingFinding::collect_all(vetting, pins);
        let create_pin = || Pin::from_target(target).with_accepted(BlockingFinding::collect_keys(&suspicions));
        let current = target.tools_unavailable.map_or_else(|| Ok(create_pin()), Err);
        let pin = pins.find_pin(target);
        let changes = match (&current, pin) {
            (Ok(current), Some(pin)) => pin.compute_changes(target, current),
            (Ok(current), None) => {
                let added = Change { new_digest: Some(current.digest), ..Change::new(ChangeKind::ServerAdded) };
                let since_renamed =
                    pins.find_pin_by_address(target).into_iter().flat_map(|pin| pin.compute_changes(target, current));
                [(added, None)].into_iter().chain(since_renamed).collect()
            }
            (Err(ToolsUnavailable::NoDefinitions | ToolsUnavailable::Disabled), _) => {
                vec![(Change::new(ChangeKind::ServerUnreachable), None)]
            }
            (Err(ToolsUnavailable::Failed(outcome)), _) => {
                vec![(Change { outcome: Some(*outcome), ..Change::new(ChangeKind::ServerUnreachable) }, None)]
            }
        };
        let describe = |(change, tool_index): (Change, _)| {
            let texts =
                if show_definitions { collect_definitions(server, change.kind, tool_index) } else { Vec::new() };
            Difference { change, definitions: texts.iter().map(|text| redact::redact_definition(text)).collect() }
        };
        if show_definitions && pin.is_some() {
            let mut shown_tools = HashSet::new();
            for suspicion in suspicions.iter_mut().filter(|suspicion| suspicion.is_in_extra_field) {
                let index = suspicion.tool_index.filter(|index| !suspicion.is_accepted && shown_tools.insert(*index));
                suspicion.definition =
                    index.map(|index| redact::redact_definition(&server.tools[index].raw.to_canonical()));
            }
        }
        Self {
            server: target.name().into(),
            entry: target.entry.cloned(),
            digest: current.map(|current| current.digest),
            differences: changes.into_iter().map(describe).collect(),
            blocking_findings: suspicions,
        }
    }

    /// Whether nothing changed and every blocking finding is accepted.
    pub fn passes(&self) -> bool {
        self.differences.is_empty() && self.blocking_findings.iter().all(|suspicion| suspicion.is_accepted)
    }
}

fn collect_definitions(server: &Server, kind: ChangeKind, tool_index: Option<usize>) -> Vec<String> {
    let instructions = || collect_instructions(server, PinFormat::default()).into_iter().map(String::from);
    match (kind, tool_index.map(|index| &server.tools[index])) {
        (ChangeKind::ServerAdded, _) => {
            instructions().chain(server.tools.iter().map(|tool| tool.raw.to_canonical())).collect()
        }
        (ChangeKind::InstructionsChanged, _) => instructions().collect(),
        (ChangeKind::ToolAdded, Some(tool)) => vec![tool.raw.to_canonical()],
        (_, Some(tool)) => vec![extract_facet_text(tool, kind)],
        (_, None) => Vec::new(),
    }
}
