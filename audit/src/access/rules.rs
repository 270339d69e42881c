//! The rules file.

use std::collections::BTreeMap;
use std::path::Path;

use census_data::{Digest, Error, Result, impl_case_insensitive_deserialize};
use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use super::Decision;
use super::expiry::Expiry;
use super::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum Action {
    Allow,
    Ask,
    Block,
}

/// The action for an unapproved or unknown server, which cannot be `allow`.
#[derive(Clone, Copy, Debug, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(super) enum ServerAction {
    Flag,
    Ask,
    Block,
}

impl_case_insensitive_deserialize!(Action, ServerAction);

/// The global settings and rules, or those of one team.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, bound = "Teams: Deserialize<'de> + Default")]
pub(super) struct Section<Teams = NoTeams> {
    pub default: Option<Action>,
    pub unapproved_action: Option<ServerAction>,
    pub on_unknown: Option<ServerAction>,
    #[serde(default, rename = "rule", alias = "rules")]
    pub rules: Vec<Rule>,
    #[serde(default, rename = "exception", alias = "exceptions")]
    pub exceptions: Vec<Exception>,
    #[serde(default, rename = "team", alias = "teams")]
    pub teams: Teams,
}

/// Teams do not nest.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoTeams {}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    id: Option<String>,
    pub action: Action,
    pub server: Option<Pattern>,
    pub tool: Option<Pattern>,
    pub digest: Option<Digest>,
    pub agent: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exception {
    id: Option<String>,
    pub server: Pattern,
    pub agent: Option<String>,
    pub expires: Expiry,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

/// A parsed access rules file.
#[derive(Debug)]
pub struct AccessRules(pub(super) Section<BTreeMap<String, Section>>);

impl AccessRules {
    /// Reads a JSON or TOML file.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or invalid, or has no rules and no settings.
    pub fn read(path: &Path) -> Result<Self> {
        let global: Section<BTreeMap<_, _>> = crate::json_or_toml::read_file(path)?;
        let has_settings = global.default.is_some() || global.unapproved_action.or(global.on_unknown).is_some();
        if !has_settings && global.rules.is_empty() && global.exceptions.is_empty() && global.teams.is_empty() {
            return Err(Error::invalid_input(path, "has no rules and no settings"));
        }
        Ok(Self(global))
    }
}

impl Rule {
    /// The rule's `id`, or else its action and conditions. Independent of its index in the file.
    pub(super) fn name(&self) -> String {
        self.id.clone().unwrap_or_else(|| {
            let conditions = [
                self.server.as_ref().map(|server| format!(" server={server}")),
                self.tool.as_ref().map(|tool| format!(" tool={tool}")),
                self.digest.map(|digest| format!(" digest={digest}")),
                self.agent.as_ref().map(|agent| format!(" agent={agent}")),
            ];
            self.action.to_string() + &conditions.into_iter().flatten().collect::<String>()
        })
    }

    pub(super) fn blocks_whole_server(&self) -> bool {
        self.action == Action::Block && self.digest.is_none() && self.tool.as_ref().is_none_or(Pattern::matches_all)
    }
}

impl Exception {
    pub(super) fn name(&self) -> String {
        self.id.clone().unwrap_or_else(|| format!("server={}", self.server))
    }
}

impl From<Action> for Decision {
    fn from(action: Action) -> Self {
        match action {
            Action::Allow => Self::Allow,
            Action::Ask => Self::Ask,
            Action::Block => Self::Block,
        }
    }
}

impl From<ServerAction> for Decision {
    fn from(reaction: ServerAction) -> Self {
        match reaction {
            ServerAction::Flag => Self::Flag,
            ServerAction::Ask => Self::Ask,
            ServerAction::Block => Self::Block,
        }
    }
}
