//! Validates approvals and writes their pins.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::fmt;
use std::path::Path;

use census_data::json::quote;
use census_data::{Digest, Result};

use super::file::MAX_FILE_BYTES;
use super::{BlockingFinding, Pin, Pins};
use crate::ConfigEntry;
use crate::targets::{AuditTargets, ToolsUnavailable};
use crate::vet::{VetResult, Vetter};

/// Findings kept for the report on one server. `pins check` lists all of them.
const MAX_LISTED_FINDINGS: usize = 1000;

/// The conditions for approving a server.
#[derive(Clone, Debug, Default)]
pub struct ApproveOptions {
    /// If not empty, a server must have one of these digests.
    pub expected_digests: Vec<Digest>,
    /// Whether to approve a server that has blocking findings.
    pub accept_suspicious: bool,
}

/// The result of approving one server.
#[derive(Clone, Debug)]
pub struct Approval {
    /// The redacted server name.
    pub server: String,
    /// Set for a configured server.
    pub entry: Option<ConfigEntry>,
    /// The new pin, or the reason for rejection.
    pub pin: Result<Pin, ApprovalError>,
    /// The blocking findings, up to a limit.
    pub blocking_findings: Vec<BlockingFinding>,
    /// The number of blocking findings past that limit.
    pub omitted_count: usize,
}

/// The reason that a server was not pinned.
#[derive(Clone, Copy, Debug)]
pub enum ApprovalError {
    /// The tool list is missing or incomplete.
    ToolsUnavailable(ToolsUnavailable),
    /// The server has this digest, which is not an expected one.
    Unexpected(Digest),
    /// The server has a blocking finding that was not accepted.
    Suspicious,
    /// A different server in the input has the same name.
    SharedName,
    /// The pin would exceed the file's size limit.
    FileTooLarge,
}

impl fmt::Display for ApprovalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ToolsUnavailable(reason) => reason.fmt(f),
            Self::Unexpected(digest) => write!(f, "its digest is {digest}, not the one expected"),
            Self::Suspicious => f.write_str("it has a blocking finding; --accept-suspicious approves it anyway"),
            Self::SharedName => f.write_str("a different server has the same name in the same input"),
            Self::FileTooLarge => write!(f, "its pin would take the file over {} MiB", MAX_FILE_BYTES >> 20),
        }
    }
}

impl Approval {
    fn from_vetting(vetting: &VetResult, options: &ApproveOptions) -> Self {
        let target = vetting.target;
        let mut suspicions = BlockingFinding::collect_all(vetting, &Pins::default());
        let create_pin = || Pin::from_target(target).with_accepted(BlockingFinding::collect_keys(&suspicions));
        let pin = match target.tools_unavailable.map_or_else(|| Ok(create_pin()), Err) {
            Err(reason) => Err(ApprovalError::ToolsUnavailable(reason)),
            Ok(pin) if !options.expected_digests.is_empty() && !options.expected_digests.contains(&pin.digest) => {
                Err(ApprovalError::Unexpected(pin.digest))
            }
            Ok(_) if !suspicions.is_empty() && !options.accept_suspicious => Err(ApprovalError::Suspicious),
            Ok(pin) => Ok(pin),
        };
        let omitted_count = suspicions.len().saturating_sub(MAX_LISTED_FINDINGS);
        if omitted_count > 0 {
            suspicions.sort_by_key(|suspicion| Reverse(suspicion.severity));
            suspicions = suspicions[..MAX_LISTED_FINDINGS].to_vec();
        }
        Self {
            server: target.name().into(),
            entry: target.entry.cloned(),
            pin,
            blocking_findings: suspicions,
            omitted_count,
        }
    }
}

impl Pins {
    /// Pins each server that satisfies `options`. A rejected server keeps its existing pin.
    ///
    /// # Errors
    ///
    /// Fails if the input or the pin file cannot be read, or the pin file cannot be written.
    pub fn approve(
        path: &Path,
        subjects: &AuditTargets,
        vetter: &Vetter,
        options: &ApproveOptions,
    ) -> Result<Vec<Approval>> {
        let approvals = collect_approvals(&Self::read_if_exists(path)?, subjects, vetter, options)?;
        let approved_pins =
            approvals.iter().filter_map(|approval| Some((approval.server.clone(), approval.pin.clone().ok()?)));
        Self::update(path, |pins| {
            approved_pins.for_each(|(name, pin)| pins.insert(name, pin));
            Ok(())
        })?;
        Ok(approvals)
    }
}

/// Rejects the largest pins first while the file would exceed its limit, so that smaller servers are still
/// pinned.
fn collect_approvals(
    existing: &Pins,
    subjects: &AuditTargets,
    vetter: &Vetter,
    options: &ApproveOptions,
) -> Result<Vec<Approval>> {
    let mut approvals = Vec::<Approval>::new();
    let mut file_bytes: usize = existing.iter().map(|(name, pin)| estimate_bytes(name, pin)).sum();
    let mut growth_by_index = BinaryHeap::new();
    let mut record_digests = HashMap::<String, HashSet<Digest>>::new();
    let collect = |approval: Approval| -> Result<()> {
        if let Approval { server, entry, pin: Ok(pin), .. } = &approval {
            let replaced_bytes = existing.get(server, entry.as_ref()).map_or(0, |old| estimate_bytes(server, old));
            let growth = estimate_bytes(server, pin).saturating_sub(replaced_bytes);
            file_bytes += growth;
            growth_by_index.extend((growth > 0).then_some((growth, approvals.len())));
            if entry.is_none() {
                record_digests.entry(server.clone()).or_default().insert(pin.digest);
            }
        }
        approvals.push(approval);
        while file_bytes > MAX_FILE_BYTES
            && let Some((growth, index)) = growth_by_index.pop()
        {
            file_bytes -= growth;
            approvals[index].pin = Err(ApprovalError::FileTooLarge);
        }
        Ok(())
    };
    subjects.stream(|target| Approval::from_vetting(&vetter.vet(target), options), collect)?;
    for Approval { server, pin, .. } in approvals.iter_mut().filter(|approval| approval.entry.is_none()) {
        if pin.is_ok() && record_digests[server].len() > 1 {
            *pin = Err(ApprovalError::SharedName);
        }
    }
    Ok(approvals)
}

/// An upper bound on the size of `pin` in the file, for names and paths of ordinary length.
fn estimate_bytes(name: &str, pin: &Pin) -> usize {
    const PIN_BYTES: usize = 1024;
    const TOOL_BYTES: usize = 384;
    const ACCEPTED_FINDING_BYTES: usize = 64;
    let tool_bytes = pin.tools.iter().map(|tool| TOOL_BYTES + quote(tool.name.as_deref().unwrap_or_default()).len());
    PIN_BYTES + 2 * quote(name).len() + tool_bytes.sum::<usize>() + pin.accepted.len() * ACCEPTED_FINDING_BYTES
}
