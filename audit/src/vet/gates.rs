//! The gates that depend on the operator's policy and pins.

use std::borrow::Cow;

use census_analysis::drift::ChangeKind;
use census_rulesets::{Finding, Gate, GateResult, Severity};

use super::Policy;
use crate::pins::{Pin, Pins};
use crate::targets::{AuditTarget, TargetOrigin, ToolsUnavailable};

fn create_finding(gate: Gate, code: &'static str, severity: Severity, message: Cow<'static, str>) -> Finding<'static> {
    let (tool, rule, surface, pointer, owasp, matched) = Default::default();
    Finding { gate, code, severity, advisory: false, tool, rule, surface, pointer, owasp, matched, message }
}

fn create_gate_result(finding: Finding<'static>, score: f64, fatal: bool) -> GateResult<'static> {
    GateResult { gate: finding.gate, findings: vec![finding], score, fatal }
}

fn create_passing_result(gate: Gate) -> GateResult<'static> {
    GateResult { gate, findings: Vec::new(), score: 1.0, fatal: false }
}

/// Blocks at any threshold, but is not fatal, so that threat records are still evaluated.
pub(super) fn report_unavailable_tools(reason: ToolsUnavailable) -> GateResult<'static> {
    create_gate_result(
        create_finding(Gate::StaticScan, "SERVER_UNREAD", Severity::Critical, reason.to_string().into()),
        0.0,
        false,
    )
}

pub(super) fn check_origin(origin: TargetOrigin, policy: &Policy) -> GateResult<'static> {
    let message = "it came from a catalog, and was not declared by the operator";
    let undeclared = |severity| create_finding(Gate::Origin, "SERVER_UNDECLARED", severity, message.into());
    match (origin, policy.allow_unknown_servers) {
        (TargetOrigin::Declared, _) => create_passing_result(Gate::Origin),
        (TargetOrigin::Catalog, true) => create_gate_result(undeclared(Severity::Info), 1.0, false),
        (TargetOrigin::Catalog, false) => create_gate_result(undeclared(Severity::High), 0.0, true),
    }
}

pub(super) fn check_pin(target: AuditTarget, pins: &Pins, policy: &Policy) -> GateResult<'static> {
    let Some(pin) = pins.find_pin(target).or_else(|| pins.find_pin_by_address(target)) else {
        if target.is_unnamed() && !pins.is_empty() {
            let message = "it has no name to find its pin by; give one with --server";
            return create_gate_result(
                create_finding(Gate::Pinning, "SERVER_UNNAMED", Severity::High, message.into()),
                0.0,
                policy.pin_tool_defs,
            );
        }
        let message = "it has not been approved, so a change would go unnoticed";
        let unpinned = create_finding(Gate::Pinning, "TOOL_DEF_UNPINNED", Severity::Info, message.into());
        return create_gate_result(Finding { advisory: true, ..unpinned }, 0.9, false);
    };
    let changes = pin.compute_changes(target, &Pin::from_target(target));
    if changes.is_empty() {
        return create_passing_result(Gate::Pinning);
    }
    let drifts = [
        (true, "SERVER_IDENTITY_DRIFT", "it is not at the address, or not the program, that was approved"),
        (false, "TOOL_DEF_DRIFT", "its definitions have changed since approval; `pins check` says how"),
    ];
    let findings = drifts
        .into_iter()
        .filter(|(is_identity_drift, ..)| {
            changes.iter().any(|(change, _)| (change.kind == ChangeKind::ServerRepointed) == *is_identity_drift)
        })
        .map(|(_, code, message)| create_finding(Gate::Pinning, code, Severity::High, message.into()));
    GateResult { gate: Gate::Pinning, findings: findings.collect(), score: 0.0, fatal: policy.pin_tool_defs }
}
