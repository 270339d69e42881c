//! One server's baseline, and the changes since it was recorded.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use census_analysis::drift::tools::{ToolChange, ToolFingerprint, compare_tools};
use census_analysis::drift::{Change, ChangeKind};
use census_data::json::Json;
use census_data::{Digest, Server};
use serde::{Deserialize, Serialize};

use crate::targets::AuditTarget;
use crate::{ConfigEntry, Identity};

/// How a pin's digests were computed. A pin keeps its format until the server is approved again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum PinFormat {
    /// Covers part of the launch or URL, and only the MCP spelling of a definition.
    V1,
    /// Covers the whole command line or URL and the settings, except the values of secrets.
    #[default]
    V2,
}

impl PinFormat {
    fn is_current(&self) -> bool {
        *self == Self::default()
    }
}

impl TryFrom<u32> for PinFormat {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        match number {
            1 => Ok(Self::V1),
            2 => Ok(Self::V2),
            _ => Err(format!("a pin has format {number}; expected 1 or 2")),
        }
    }
}

impl From<PinFormat> for u32 {
    fn from(format: PinFormat) -> Self {
        format as Self + 1
    }
}

/// The approved baseline of one server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The algorithm of the digests.
    #[serde(default, skip_serializing_if = "PinFormat::is_current")]
    pub format: PinFormat,
    /// Set for a configured server, whose name may mean another server elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<ConfigEntry>,
    /// The approved identity.
    pub identity: Identity,
    /// The digest of the identity, the instructions, the tools in any order and the accepted findings.
    pub digest: Digest,
    /// The digest of the server's instructions, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Digest>,
    /// The fingerprints of the approved tools.
    pub tools: Vec<ToolFingerprint>,
    /// The keys of the blocking findings that `--accept-suspicious` accepted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub accepted: BTreeSet<Digest>,
}

impl Pin {
    /// Computes a pin in the current format, with no accepted findings.
    pub fn from_target(AuditTarget { server, identity, entry, .. }: AuditTarget) -> Self {
        let format = PinFormat::default();
        let tools: Vec<_> = server.tools.iter().map(ToolFingerprint::from_tool).collect();
        let instructions = digest_instructions(server, format);
        let mut facets: Vec<_> =
            tools.iter().map(|tool| (&tool.name, tool.description, tool.schema, tool.annotations)).collect();
        facets.sort();
        let digest = Digest::compute_canonical(&(identity, instructions, facets));
        let (entry, identity) = (entry.cloned(), identity.clone());
        Self { format, entry, identity, digest, instructions, tools, accepted: BTreeSet::new() }
    }

    /// Adds `accepted` to the digest too, so that `--expect` also covers the findings that were reviewed.
    pub(super) fn with_accepted(self, accepted: BTreeSet<Digest>) -> Self {
        let digest =
            if accepted.is_empty() { self.digest } else { Digest::compute_canonical(&(self.digest, &accepted)) };
        Self { digest, accepted, ..self }
    }

    /// Whether `target` has the approved identity.
    pub(crate) fn has_identity_of(&self, target: AuditTarget) -> bool {
        self.identity == *self.format.compute_identity(target)
    }

    /// Returns `current`, the fingerprints of `server`'s tools, in the form in which this pin recorded its own.
    pub(crate) fn convert_tools<'t>(
        &self,
        server: &Server,
        current: &'t [ToolFingerprint],
    ) -> Cow<'t, [ToolFingerprint]> {
        if self.format.is_current() {
            return current.into();
        }
        // If the comparable form is what was recorded, the tool differs at most in spelling and in the order of sets.
        let recorded: HashSet<_> = self.tools.iter().map(ToolFingerprint::to_comparison_key).collect();
        let convert =
            |(tool, fingerprint): (_, &ToolFingerprint)| match recorded.contains(&fingerprint.to_comparison_key()) {
                true => fingerprint.clone(),
                false => ToolFingerprint::from_literal_fields(tool),
            };
        server.tools.iter().zip(current).map(convert).collect()
    }

    /// Returns each change with the index of its tool in `target`. `current` is the pin computed from `target`.
    pub fn compute_changes(&self, target: AuditTarget, current: &Self) -> Vec<(Change, Option<usize>)> {
        let create_change = |kind, old_digest, new_digest| Change { old_digest, new_digest, ..Change::new(kind) };
        let mut changes = Vec::new();
        let identity = self.format.compute_identity(target);
        if self.identity != *identity {
            let [old, new] = [&self.identity, &identity].map(|identity| Some(Digest::compute_canonical(identity)));
            changes.push((create_change(ChangeKind::ServerRepointed, old, new), None));
        }
        let tools = self.convert_tools(target.server, &current.tools);
        for ToolChange { kind, old_index: old, new_index: index } in compare_tools(&self.tools, &tools) {
            let (old, new) = (old.map(|index| &self.tools[index]), index.map(|index| &tools[index]));
            let tool = old.or(new).and_then(|fingerprint| fingerprint.name.clone());
            let change = create_change(kind, old.map(|old| old.digest), new.map(|new| new.digest));
            changes.push((Change { tool, ..change }, index));
        }
        let instructions = digest_instructions(target.server, self.format);
        if self.instructions != instructions {
            changes.push((create_change(ChangeKind::InstructionsChanged, self.instructions, instructions), None));
        }
        changes
    }
}

impl PinFormat {
    pub(super) fn compute_identity(self, target: AuditTarget) -> Cow<Identity> {
        match (self, target.format1_identity) {
            (Self::V2, _) => Cow::Borrowed(target.identity),
            (Self::V1, Some(identity)) => Cow::Borrowed(identity),
            (Self::V1, None) => Cow::Owned(Identity::from_server_format1(target.server)),
        }
    }
}

/// Returns the instructions of all endpoints, so that a change in any of them is detected.
pub(super) fn collect_instructions<'a>(server: &Server<'a>, format: PinFormat) -> BTreeSet<Cow<'a, str>> {
    let mut texts: BTreeSet<_> = match format {
        PinFormat::V1 => {
            let nested = server.endpoints().into_iter().filter_map(|endpoint| endpoint.get("instructions"));
            nested.chain(server.get("instructions")).map(Json::to_js_string).collect()
        }
        // `to_js_string` prints every object as `[object Object]`.
        PinFormat::V2 => server
            .collect_instructions()
            .into_iter()
            .map(|value| value.as_str().unwrap_or_else(|| value.to_compact()))
            .collect(),
    };
    texts.remove("");
    texts
}

pub(super) fn digest_instructions(server: &Server, format: PinFormat) -> Option<Digest> {
    let texts = collect_instructions(server, format);
    (!texts.is_empty()).then(|| Digest::compute_from_parts(texts.iter().map(Cow::as_ref)))
}
