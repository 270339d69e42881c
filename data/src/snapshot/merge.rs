//! Merges the probe results of a registry entry into one server record.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::value::RawValue;

use super::lines::ServerLines;
use crate::json::{self, Json, SyntaxError};
use crate::limits::{Limit, MAX_NAME_BYTES, MAX_SERVER_BYTES, MAX_SERVER_TOOLS, truncate_with_digest};
use crate::{Digest, Endpoint, Outcome, ProbeResult, RegistryEntry, Server, Tool};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredEndpoint {
    #[serde(flatten)]
    endpoint: Endpoint,
    tool_count: usize,
}

/// The probe results of one entry's remotes, bounded by the size limits of a server record.
#[derive(Default)]
pub struct EntryProbeResults {
    endpoints: Vec<StoredEndpoint>,
    /// One list for each endpoint that answered.
    tool_lists: Vec<Vec<Box<RawValue>>>,
    /// The digests of the tools in every list except the last.
    tool_digests: HashSet<Digest>,
    byte_count: usize,
    exceeded_limit: Option<Limit>,
}

impl EntryProbeResults {
    /// Adds the probe result of the entry's next remote.
    pub fn push(&mut self, ProbeResult { endpoint, tools }: ProbeResult) {
        let handshake_fields =
            [&endpoint.server_info, &endpoint.instructions].into_iter().flatten().map(|raw| raw.get());
        self.byte_count += handshake_fields.chain(endpoint.protocol_version.as_deref()).map(str::len).sum::<usize>();
        let is_answered = endpoint.outcome == Outcome::Ok;
        self.endpoints.push(StoredEndpoint { endpoint, tool_count: tools.len() });
        if is_answered && self.exceeded_limit.is_none() {
            self.push_tools(tools);
        }
        if let Some(limit) = self.exceeded_limit.or_else(|| self.find_exceeded_limit()) {
            self.mark_too_large(limit);
        }
    }

    /// Drops exact copies of an earlier endpoint's tools, so that mirrors of one list count once against the limits.
    fn push_tools(&mut self, mut tools: Vec<Box<RawValue>>) {
        if let Some(previous) = self.tool_lists.last() {
            self.tool_digests.extend(previous.iter().map(|tool| Digest::compute(tool.get())));
            tools.retain(|tool| !self.tool_digests.contains(&Digest::compute(tool.get())));
        }
        self.byte_count += tools.iter().map(|tool| tool.get().len()).sum::<usize>();
        self.tool_lists.push(tools);
    }

    fn find_exceeded_limit(&self) -> Option<Limit> {
        if self.byte_count > MAX_SERVER_BYTES {
            Some(Limit::ServerBytes)
        } else {
            (self.tool_lists.iter().map(Vec::len).sum::<usize>() > MAX_SERVER_TOOLS).then_some(Limit::ToolCount)
        }
    }

    /// Drops all unbounded text. No endpoint stays `ok`, since none of its tools is stored.
    fn mark_too_large(&mut self, limit: Limit) {
        self.exceeded_limit = Some(limit);
        self.tool_lists.clear();
        for StoredEndpoint { endpoint, .. } in &mut self.endpoints {
            (endpoint.server_info, endpoint.instructions, endpoint.protocol_version) = (None, None, None);
            if endpoint.outcome == Outcome::Ok {
                (endpoint.outcome, endpoint.detail) = (Outcome::TooLarge, Some(limit.to_string()));
            }
        }
    }
}

impl<T: AsRef<[ProbeResult]>> From<&T> for EntryProbeResults {
    fn from(results: &T) -> Self {
        let mut collected = Self::default();
        results.as_ref().iter().for_each(|result| collected.push(result.clone()));
        collected
    }
}

/// Serializes the server of `entry`. The result is empty if it has no endpoints.
pub(super) fn serialize_server(
    entry: &RegistryEntry,
    mut results: EntryProbeResults,
) -> Result<ServerLines, SyntaxError> {
    results.exceeded_limit = results.exceeded_limit.or(entry.remotes.first().and_then(|remote| remote.exceeded_limit));
    let mut lines = ServerLines::default();
    if let Err(limit) = visit_server(entry, &results, |server| lines.try_push(server))?.unwrap_or(Ok(())) {
        results.mark_too_large(limit);
        visit_server(entry, &results, |server| lines.push(server))?;
    }
    Ok(lines)
}

/// Calls `visit` with the entry's server, if it has endpoints.
fn visit_server<T>(
    entry: &RegistryEntry,
    results: &EntryProbeResults,
    visit: impl FnOnce(&Server) -> T,
) -> Result<Option<T>, SyntaxError> {
    let answered = results.endpoints.iter().find(|stored| stored.endpoint.outcome == Outcome::Ok);
    let Some(StoredEndpoint { endpoint: primary, .. }) = answered.or(results.endpoints.first()) else {
        return Ok(None);
    };
    let endpoints = serde_json::to_string(&results.endpoints).expect("endpoints have string keys");
    let version = entry.version.as_deref().map(|version| json::quote(&truncate_with_digest(version, MAX_NAME_BYTES)));
    let instructions = primary.instructions.as_ref().map(|instructions| instructions.get());
    let mut extra_fields = Vec::new();
    for (key, text) in
        [("version", version.as_deref()), ("instructions", instructions), ("endpoints", Some(&endpoints))]
    {
        extra_fields.extend(text.map(Json::parse).transpose()?.map(|value| (key.into(), value)));
    }
    let (name, url) = (entry.name.as_str().into(), Some(primary.url.as_str().into()));
    let mut server =
        Server { name, url, outcome: primary.outcome, tools: merge_tool_lists(&results.tool_lists)?, extra_fields };
    if let Some(limit) = results.exceeded_limit {
        server.mark_too_large(limit);
    }
    Ok(Some(visit(&server)))
}

fn merge_tool_lists(tool_lists: &[Vec<Box<RawValue>>]) -> Result<Vec<Tool<'_>>, SyntaxError> {
    let lists = tool_lists.iter().map(|tools| tools.iter().map(|raw| Tool::parse(raw.get())).collect());
    lists.collect::<Result<_, _>>().map(Tool::union)
}
