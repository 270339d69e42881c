//! Rule precedence. Ties are broken by name, so that the result is independent of rule order.

use std::collections::HashSet;

use census_analysis::drift::tools::ToolFingerprint;
use census_data::{Digest, Tool};
use jiff::Timestamp;

use super::pattern::Pattern;
use super::rules::{Action, Exception, Rule, ServerAction};
use super::statuses::{ServerStatus, ServerStatuses};
use super::{
    AccessRules, Decision, DecisionCause, DecisionWithCause, Fallback, FallbackReason, ServerAccess, ToolAccess,
};
use crate::ScanVerdict;
use crate::pins::{BlockingFinding, Pins};
use crate::targets::AuditTarget;
use crate::vet::VetResult;

/// The rules that currently apply to one team and agent.
#[derive(Debug)]
pub struct AccessEvaluator<'a> {
    default: Action,
    unapproved_action: ServerAction,
    on_unknown: ServerAction,
    rules: Vec<&'a Rule>,
    exceptions: Vec<&'a Exception>,
    agent: Option<&'a str>,
    pins: &'a Pins,
}

/// The fallback reasons of one tool, derived from its pin and its findings.
#[derive(Clone, Copy)]
struct Baseline {
    /// For any allow rule.
    fallback_reason: Option<FallbackReason>,
    /// For a rule without a digest, which relies on the pin.
    pin_fallback_reason: Option<FallbackReason>,
}

impl<'a> AccessEvaluator<'a> {
    /// Selects the rules for `team` and `agent`.
    ///
    /// # Errors
    ///
    /// Fails if `rules` does not define `team`.
    pub fn new(
        rules: &'a AccessRules,
        team: Option<&str>,
        agent: Option<&'a str>,
        pins: &'a Pins,
    ) -> Result<Self, String> {
        let global = &rules.0;
        let format_missing_team = |name| {
            let known: Vec<_> = global.teams.keys().collect();
            format!("the rules have no team `{name}`; they have {known:?}")
        };
        let team = team.map(|name| global.teams.get(name).ok_or_else(|| format_missing_team(name))).transpose()?;
        let resolve_action = |team_action: Option<ServerAction>, global_action| {
            team_action.or(global_action).unwrap_or(ServerAction::Flag)
        };
        let now = Timestamp::now();
        let rules = global.rules.iter().chain(team.into_iter().flat_map(|team| &team.rules));
        let exceptions = global.exceptions.iter().chain(team.into_iter().flat_map(|team| &team.exceptions));
        Ok(Self {
            default: team.and_then(|team| team.default).or(global.default).unwrap_or(Action::Ask),
            unapproved_action: resolve_action(team.and_then(|team| team.unapproved_action), global.unapproved_action),
            on_unknown: resolve_action(team.and_then(|team| team.on_unknown), global.on_unknown),
            rules: rules.filter(|rule| matches_agent(rule.agent.as_deref(), agent) != Some(false)).collect(),
            exceptions: exceptions
                .filter(|exception| {
                    !exception.expires.has_passed(now) && matches_agent(exception.agent.as_deref(), agent) == Some(true)
                })
                .collect(),
            agent,
            pins,
        })
    }

    /// Decides access to the vetted server and each of its tools.
    pub fn decide_access(&self, vetting: &VetResult, statuses: &ServerStatuses) -> ServerAccess {
        let target = vetting.target;
        let (AuditTarget { server, tools_unavailable: unread, .. }, mut status) = (target, statuses.get_status(target));
        let verdicts = status.verdict.cloned().into_iter().chain(ScanVerdict::from_vetting(vetting));
        let verdict = verdicts.max_by_key(ScanVerdict::is_blocked);
        status.is_known &= !verdict.as_ref().is_some_and(|verdict| verdict.is_blocked() || verdict.is_truncated());
        let mut rules = self.rules.clone();
        rules.retain(|rule| {
            // Anyone can list a package or a host, so an entry's name may restrict but never allow.
            let entry = status.registry_name.filter(|_| rule.action != Action::Allow);
            let mut names = [&*server.name].into_iter().chain(entry);
            rule.server.as_ref().is_none_or(|pattern| names.any(|name| pattern.matches(name)))
        });
        let blocks = rules.extract_if(.., |rule| rule.blocks_whole_server());
        let block = blocks.map(Rule::name).min();
        let ruling = self.decide_server(&server.name, block, status);
        let decide = |(tool, baseline)| {
            let mut access = self.decide_tool(tool, &rules, baseline);
            if ruling.decision >= access.outcome.decision.max(Decision::Ask) {
                access.outcome = ruling.clone();
            }
            access
        };
        let tools =
            unread.is_none().then(|| server.tools.iter().zip(self.compute_baselines(vetting)).map(decide).collect());
        ServerAccess { server: target.name().into(), outcome: ruling, tools, omitted_tools: None, verdict }
    }

    /// Returns one for each tool, by the comparison that `pins check` makes, so that the two agree.
    fn compute_baselines(&self, vetting: &VetResult) -> Vec<Baseline> {
        let (target, tools) = (vetting.target, &vetting.target.server.tools);
        let mut baselines = match self.pins.find_pin(target) {
            None => {
                vec![
                    Baseline { fallback_reason: None, pin_fallback_reason: Some(FallbackReason::NotApproved) };
                    tools.len()
                ]
            }
            Some(pin) if !pin.has_identity_of(target) => {
                vec![
                    Baseline { fallback_reason: Some(FallbackReason::IdentityChanged), pin_fallback_reason: None };
                    tools.len()
                ]
            }
            Some(pin) => {
                let pinned_names: HashSet<_> = pin.tools.iter().map(|tool| &tool.name).collect();
                let pinned_keys: HashSet<_> = pin.tools.iter().map(ToolFingerprint::to_comparison_key).collect();
                let compare = |tool: &ToolFingerprint| {
                    let pin_fallback_reason = match pinned_names.contains(&tool.name) && tool.name.is_some() {
                        true => {
                            (!pinned_keys.contains(&tool.to_comparison_key())).then_some(FallbackReason::DigestChanged)
                        }
                        false => Some(FallbackReason::NotApproved),
                    };
                    Baseline { fallback_reason: None, pin_fallback_reason }
                };
                let current: Vec<_> = tools.iter().map(ToolFingerprint::from_tool).collect();
                pin.convert_tools(target.server, &current).iter().map(compare).collect()
            }
        };
        for suspicion in
            BlockingFinding::collect_all(vetting, self.pins).iter().filter(|suspicion| !suspicion.is_accepted)
        {
            let Some(Baseline { fallback_reason, pin_fallback_reason }) =
                suspicion.tool_index.map(|index| &mut baselines[index])
            else {
                continue;
            };
            // A rule's own digest approves the fields that it covers, and no others.
            if suspicion.is_in_extra_field { fallback_reason } else { pin_fallback_reason }
                .get_or_insert(FallbackReason::BlockingFinding);
        }
        baselines
    }

    fn decide_server(&self, name: &str, block: Option<String>, status: ServerStatus) -> DecisionWithCause {
        let exception = self
            .exceptions
            .iter()
            .filter(|exception| exception.server.matches(name))
            .map(|exception| exception.name())
            .min();
        let (decision, cause) = match (exception, block, status) {
            (Some(name), ..) => (Decision::Pass, DecisionCause::Exception(name)),
            (_, Some(name), _) => (Decision::Block, DecisionCause::Rule(name)),
            (.., ServerStatus { approved: Some(false), .. }) => {
                (self.unapproved_action.into(), DecisionCause::UnapprovedAction)
            }
            (.., ServerStatus { is_known: true, .. }) => (Decision::Pass, DecisionCause::NoObjection),
            // A diverging, look-alike or blocked server is not known.
            _ => (self.on_unknown.into(), DecisionCause::OnUnknown),
        };
        DecisionWithCause { decision, cause }
    }

    fn decide_tool(&self, tool: &Tool, rules: &[&Rule], baseline: Baseline) -> ToolAccess {
        let (name, digest) = (tool.name().map(String::from), tool.digest());
        let select_rules = |action| {
            let name = name.as_deref();
            rules
                .iter()
                .filter(move |rule| rule.action == action && matches_tool(rule.tool.as_ref(), name) != Some(false))
        };
        let by_rule =
            |action: Action, rule| DecisionWithCause { decision: action.into(), cause: DecisionCause::Rule(rule) };
        let restriction = [Action::Block, Action::Ask].into_iter().find_map(|action| {
            let matching = select_rules(action).filter(|rule| rule.digest.is_none_or(|expected| expected == digest));
            Some(by_rule(action, matching.map(|rule| rule.name()).min()?))
        });
        // An applicable allow rule has no fallback reason, so it sorts first.
        let allows = select_rules(Action::Allow)
            .map(|rule| (self.find_fallback_reason(rule, tool, digest, baseline), rule.name()));
        let default = DecisionWithCause { decision: self.default.into(), cause: DecisionCause::Default };
        let (ruling, fell_back) = match (restriction, allows.min()) {
            (Some(ruling), _) => (ruling, None),
            (None, Some((None, rule))) => (by_rule(Action::Allow, rule), None),
            (None, Some((Some(reason), rule))) => (default, Some(Fallback { reason, rule })),
            (None, None) => (default, None),
        };
        ToolAccess { tool: name, digest, outcome: ruling, fallback: fell_back }
    }

    fn find_fallback_reason(
        &self,
        allow: &Rule,
        tool: &Tool,
        digest: Digest,
        baseline: Baseline,
    ) -> Option<FallbackReason> {
        if matches_agent(allow.agent.as_deref(), self.agent).is_none() {
            return Some(FallbackReason::NoAgent);
        }
        if tool.name().is_none() {
            return Some(FallbackReason::NoToolName);
        }
        baseline.fallback_reason.or(match allow.digest {
            Some(approved) => (approved != digest).then_some(FallbackReason::DigestChanged),
            None => baseline.pin_fallback_reason,
        })
    }
}

/// Returns `None` if `expected` is set and `agent` is not.
fn matches_agent(expected: Option<&str>, agent: Option<&str>) -> Option<bool> {
    expected.map_or(Some(true), |expected| Some(expected.trim().eq_ignore_ascii_case(agent?.trim())))
}

/// Like [`matches_agent`], for a tool name.
fn matches_tool(expected: Option<&Pattern>, name: Option<&str>) -> Option<bool> {
    expected.map_or(Some(true), |pattern| Some(pattern.matches(name?)))
}
