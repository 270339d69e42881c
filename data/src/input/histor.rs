//! Reads HISTOR's data set: one file of endpoint rows, and one of all historical tool sets.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{external_status, source};
use crate::json::{self, Json};
use crate::snapshot::MANIFEST_FILE_NAME;
use crate::text::validate_utf8;
use crate::{Error, Outcome, Result, Server, Tool, escape_invisible, read_text};

const TYPE_PREFIX: &str = "histor.dataset/";
const VERSION: &str = "v1";
const SERVERS_FILE_NAME: &str = "servers.jsonl.gz";
const TOOL_SETS_FILE_NAME: &str = "toolsets.jsonl.gz";
const MAX_LINE_BYTES: u64 = 256 << 20;

pub(crate) struct HistorDataSet<'p> {
    directory: &'p Path,
    rows_by_name: BTreeMap<String, Vec<EndpointRow>>,
}

/// Stored as an element of its server's `endpoints`.
#[derive(Clone, Serialize)]
struct EndpointRow {
    url: Option<String>,
    outcome: Outcome,
    histor: Map<String, Value>,
}

impl<'p> HistorDataSet<'p> {
    /// Returns `None` if `directory` is not a HISTOR data set.
    pub(crate) fn open(directory: &'p Path) -> Result<Option<Self>> {
        let manifest = read_text(&directory.join(MANIFEST_FILE_NAME)).unwrap_or_default();
        let kind = Json::parse(&manifest).ok().and_then(|manifest| manifest.get("type")?.as_str());
        let Some(version) = kind.as_deref().and_then(|kind| kind.strip_prefix(TYPE_PREFIX)) else { return Ok(None) };
        if version != VERSION {
            return Err(Error::UnsupportedHistorVersion {
                path: directory.to_owned(),
                version: version.to_owned(),
                expected: VERSION,
            });
        }
        let mut rows_by_name = BTreeMap::<String, Vec<EndpointRow>>::new();
        for_each_line(&directory.join(SERVERS_FILE_NAME), |line| {
            let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| error.to_string())?;
            let name = get_string(&fields, "name").ok_or("the row has no `name`")?.to_owned();
            if !fields.get("delisted").is_some_and(|flag| *flag == true || *flag == 1) {
                rows_by_name.entry(name).or_default().push(EndpointRow::new(fields));
            }
            Ok(())
        })?;
        if rows_by_name.is_empty() {
            return Err(Error::NoListedServers { path: directory.to_owned() });
        }
        Ok(Some(Self { directory, rows_by_name }))
    }

    /// Visits the servers in name order. Their tools are spooled to an unnamed file in `temporary_directory`.
    pub(crate) fn for_each_server(
        &self,
        temporary_directory: &Path,
        mut visit: impl FnMut(&Server) -> Result<()>,
    ) -> Result<()> {
        let mut sets = self.spool_current_tool_sets(temporary_directory)?;
        for (name, rows) in &self.rows_by_name {
            let (mut rows, mut lists) = (rows.clone(), Vec::new());
            for row in &mut rows {
                let list = row
                    .current_tool_set_digest()
                    .map(|digest| sets.get(digest))
                    .transpose()
                    .map_err(Error::io(temporary_directory))?;
                match list.flatten() {
                    Some(list) => lists.push(list),
                    None if row.outcome == Outcome::Ok => row.outcome = Outcome::Incomplete,
                    None => {}
                }
            }
            let primary = rows.iter().find(|row| row.outcome == Outcome::Ok).unwrap_or(&rows[0]);
            let endpoints = serde_json::to_string(&rows).expect("rows have string keys");
            let endpoints = Json::parse(&endpoints).map_err(|source| Error::InvalidServerJson {
                path: self.directory.to_owned(),
                name: name.clone(),
                source,
            })?;
            let mut server = Server {
                name: name.into(),
                url: primary.url.as_deref().map(Into::into),
                outcome: primary.outcome,
                tools: Tool::union(lists.iter().map(|list| parse_tools(list)).collect()),
                extra_fields: vec![("endpoints".into(), endpoints)],
            };
            server.enforce_limits();
            visit(&server)?;
        }
        Ok(())
    }

    /// Spools only the tool sets that current rows reference. A set that is not a JSON array is treated as missing.
    fn spool_current_tool_sets(&self, temporary_directory: &Path) -> Result<ToolSetSpool> {
        let mut required_digests: HashSet<&str> =
            self.rows_by_name.values().flatten().filter_map(EndpointRow::current_tool_set_digest).collect();
        let file = tempfile::tempfile_in(temporary_directory).map_err(Error::io(temporary_directory))?;
        let mut spool = ToolSetSpool { file, spans: HashMap::new() };
        for_each_line(&self.directory.join(TOOL_SETS_FILE_NAME), |line| {
            let set = Json::parse(line).map_err(|error| error.to_string())?;
            let digest = set.get("digest").and_then(Json::as_str).ok_or("the set has no `digest`")?;
            if required_digests.remove(digest.as_ref())
                && let Some(text) = set.get("toolsJson").and_then(Json::as_str)
                && let Ok(list) = json::compact(&text)
                && list.get().starts_with('[')
            {
                spool
                    .insert(&digest, list.get())
                    .map_err(|error| format!("cannot write the tool set to a temporary file: {error}"))?;
            }
            Ok(())
        })?;
        Ok(spool)
    }
}

impl EndpointRow {
    fn new(histor: Map<String, Value>) -> Self {
        let is_remote = |endpoint: &&str| endpoint.starts_with("https://") || endpoint.starts_with("http://");
        let url = get_string(&histor, "endpoint").filter(is_remote).map(str::to_owned);
        let outcome = match get_string(&histor, "lastStatus") {
            Some(status) => external_status::parse_histor_status(status),
            None if url.as_ref().is_some_and(|url| url.contains('{')) => Outcome::TemplatedUrl,
            None => Outcome::Incomplete,
        };
        Self { url, outcome, histor }
    }

    /// Returns `None` after a failed probe, because the stored digest is then stale.
    fn current_tool_set_digest(&self) -> Option<&str> {
        get_string(&self.histor, "toolSetDigest").filter(|_| self.outcome == Outcome::Ok)
    }
}

/// Tool sets on disk, by digest.
struct ToolSetSpool {
    file: File,
    spans: HashMap<String, (u64, usize)>,
}

impl ToolSetSpool {
    fn insert(&mut self, digest: &str, list: &str) -> io::Result<()> {
        self.spans.insert(digest.to_owned(), (self.file.seek(SeekFrom::End(0))?, list.len()));
        self.file.write_all(list.as_bytes())
    }

    fn get(&mut self, digest: &str) -> io::Result<Option<String>> {
        let Some(&(start, length)) = self.spans.get(digest) else { return Ok(None) };
        self.file.seek(SeekFrom::Start(start))?;
        io::read_to_string((&self.file).take(length as u64)).map(Some)
    }
}

fn parse_tools(list: &str) -> Vec<Tool<'_>> {
    let tools =
        Json::parse(list).and_then(|list| list.elements().iter().map(|tool| Tool::parse(tool.text())).collect());
    tools.expect("validated before it was spooled")
}

fn get_string<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str()
}

fn for_each_line(path: &Path, mut visit: impl FnMut(&str) -> Result<(), String>) -> Result<()> {
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, source::open_decoded(path, path)?), Vec::new());
    for line_number in 1.. {
        line.clear();
        let create_error = |message: String| Error::malformed(path, line_number, escape_invisible(&message));
        match reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
            Err(error) => return Err(create_error(format!("cannot read: {error}"))),
            Ok(0) => break,
            Ok(length) if length as u64 == MAX_LINE_BYTES => {
                return Err(create_error(format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20)));
            }
            Ok(_) if line.trim_ascii().is_empty() => {}
            Ok(_) => visit(validate_utf8(line.trim_ascii(), path, line_number)?).map_err(create_error)?,
        }
    }
    Ok(())
}
