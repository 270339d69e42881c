//! Converts one JSON object to a server.
//!
//! A server record is user-supplied, and sets `name`, `url` and `outcome`. A JSON-RPC reply or a `tools/list` result is
//! server-supplied, and sets none of them.

use std::borrow::Cow;
use std::path::Path;

use strum::VariantNames;

use super::external_status;
use super::layout::is_list_result;
use crate::json::{Cursor, Json, SyntaxError};
use crate::limits::{Limit, MAX_SERVER_TOOLS};
use crate::tool::is_same_key;
use crate::{Outcome, Server, Tool, escape_invisible, find_next_cursor};

/// The keys of a result that keep their names in its record. None of them can lower a verdict's severity.
const RESULT_KEYS: [&str; 5] = ["instructions", "server", "nextCursor", "resultType", "error"];

#[derive(Debug, thiserror::Error)]
pub(super) enum RecordError {
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("the record has no `name`")]
    MissingName,
    #[error("`{0}` is not a string")]
    NotString(&'static str),
    #[error("unknown outcome `{}`; expected one of {}", escape_invisible(.0), Outcome::VARIANTS.join(", "))]
    UnknownOutcome(String),
    #[error("`tools` is not an array")]
    ToolsNotArray,
    #[error("the outcome is `ok`, but there are no `tools`")]
    MissingTools,
    #[error("the record has neither `tools` nor an `outcome`")]
    MissingToolsAndOutcome,
    #[error("the array contains neither servers nor tools")]
    UnknownArray,
    #[error("the array contains both servers and tools, or a server without `tools`")]
    MixedArray,
    #[error("a JSON-RPC message is among server records; save each server's reply in its own file")]
    UnexpectedMessage,
    #[error("the file has more than one JSON-RPC reply; keep only the reply to `tools/list`")]
    MultipleReplies,
    #[error("the file has no JSON-RPC reply with `result.tools` or `error`")]
    MissingReply,
}

/// Appends an array's tools to `tools`, and stops storing them one past [`MAX_SERVER_TOOLS`].
pub(super) fn read_tools<'a>(cursor: &mut Cursor<'a>, tools: &mut Vec<Tool<'a>>) -> Result<(), SyntaxError> {
    cursor.read_array(|cursor| match tools.len() > MAX_SERVER_TOOLS {
        true => cursor.read_value().map(drop),
        false => Tool::read(cursor).map(|tool| tools.push(tool)),
    })
}

/// Reads the name and URL from the `prefix` of a record that exceeds [`crate::limits::MAX_SERVER_BYTES`].
pub(super) fn read_oversized_record(prefix: &str) -> Result<Server<'_>, RecordError> {
    let (mut cursor, mut fields) = (Cursor::new(prefix), RecordFields::default());
    _ = cursor.consume_byte(b'[') || cursor.consume_byte(b',');
    // The prefix ends inside the record, so this always fails.
    _ = fields.read_members(&mut cursor);
    let name = parse_string(fields.name, "name")?.ok_or(RecordError::MissingName)?;
    let url = parse_string(fields.url, "url")?;
    let mut server = Server { name, url, outcome: Outcome::Ok, tools: Vec::new(), extra_fields: Vec::new() };
    server.mark_too_large(Limit::ServerBytes);
    Ok(server)
}

/// The members of one object, before it is classified as a server record or a server's reply.
#[derive(Default)]
pub(super) struct RecordFields<'a> {
    name: Option<Json<'a>>,
    url: Option<Json<'a>>,
    outcome: Option<Json<'a>>,
    tools: Option<Vec<Tool<'a>>>,
    non_array_tools: Option<Json<'a>>,
    pub extra_fields: Vec<(Cow<'a, str>, Json<'a>)>,
}

impl<'a> RecordFields<'a> {
    pub(super) fn from_tools(tools: Vec<Tool<'a>>) -> Self {
        Self { tools: Some(tools), ..Self::default() }
    }

    pub(super) fn read(cursor: &mut Cursor<'a>) -> Result<Self, SyntaxError> {
        let mut fields = Self::default();
        fields.read_members(cursor).map(|()| fields)
    }

    /// Parsers disagree on which value of a duplicate key applies. So every `tools` array is kept, and the first
    /// `name`, `url` and `outcome`, because [`Server::write_line`] writes the record's own fields first.
    fn read_members(&mut self, cursor: &mut Cursor<'a>) -> Result<(), SyntaxError> {
        cursor.read_object(|key, cursor| {
            match (key.as_ref(), cursor.peek()) {
                (key, Some(b'[')) if key.eq_ignore_ascii_case("tools") => {
                    read_tools(cursor, self.tools.get_or_insert_default())?
                }
                ("tools", _) => self.non_array_tools = Some(cursor.read_value()?),
                ("name", _) => self.name = self.name.or(Some(cursor.read_value()?)),
                ("url", _) => self.url = self.url.or(Some(cursor.read_value()?)),
                ("outcome", _) => self.outcome = self.outcome.or(Some(cursor.read_value()?)),
                _ => self.extra_fields.push((key, cursor.read_value()?)),
            }
            Ok(())
        })
    }

    fn get(&self, key: &str) -> Option<Json<'a>> {
        self.get_all(key).last()
    }

    fn get_all(&self, key: &str) -> impl Iterator<Item = Json<'a>> {
        self.extra_fields.iter().filter(move |(name, _)| name == key).map(|(_, value)| *value)
    }

    pub(super) fn has_name(&self) -> bool {
        self.name.is_some_and(|name| !name.is_null())
    }

    pub(super) fn has_list_result(&self) -> bool {
        self.get_all("result").any(is_list_result)
    }

    /// Whether this JSON-RPC message is a request or a notification.
    pub(super) fn is_request(&self) -> bool {
        self.get("method").is_some() && self.get("result").is_none() && self.get("error").is_none()
    }

    /// Converts a JSON-RPC reply that was saved as `path`.
    pub(super) fn into_reply(self, path: &Path) -> Result<Server<'a>, RecordError> {
        self.into_result()?.into_list_result(path)
    }

    /// Converts a `tools/list` result that was saved as `path`, which names the server.
    pub(super) fn into_list_result(self, path: &Path) -> Result<Server<'a>, RecordError> {
        let name = path.file_prefix().unwrap_or_default().to_string_lossy().into_owned();
        self.prefix_server_keys().into_named_server(name.into())
    }

    /// Converts one record of many. It may have a `result` instead of `tools`.
    pub(super) fn into_listed_server(self) -> Result<Server<'a>, RecordError> {
        if self.get("jsonrpc").is_some() {
            Err(RecordError::UnexpectedMessage)
        } else if self.has_list_result() {
            Self { name: self.name, url: self.url, ..self.into_result()?.prefix_server_keys() }.into_server()
        } else {
            self.into_server()
        }
    }

    /// Converts a server record.
    pub(super) fn into_server(self) -> Result<Server<'a>, RecordError> {
        let name = parse_string(self.name, "name")?.ok_or(RecordError::MissingName)?;
        self.into_named_server(name)
    }

    /// Discards every member of a reply except `result`, or `error` if it has no result.
    fn into_result(self) -> Result<Self, RecordError> {
        match (
            self.get_all("result").filter(|result| !result.is_null()).collect::<Vec<_>>().as_slice(),
            self.get("error"),
        ) {
            (&[result], _) if is_list_result(result) => Ok(Self::read(&mut Cursor::new(result.text()))?),
            ([_, _, ..], _) => Err(RecordError::MultipleReplies),
            ([], Some(error)) => Ok(Self { extra_fields: vec![("error".into(), error)], ..Self::default() }),
            _ => Err(RecordError::MissingReply),
        }
    }

    /// Renames each key that a server sent to `result.KEY`, so that no command treats it as a record field.
    fn prefix_server_keys(mut self) -> Self {
        let reserved = [("name", self.name.take()), ("url", self.url.take()), ("outcome", self.outcome.take())];
        self.extra_fields.extend(reserved.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        if !matches!(find_next_cursor(self.extra_fields.clone(), None), Ok(None)) {
            self.outcome = Json::parse(r#""incomplete""#).ok();
        }
        for (key, _) in &mut self.extra_fields {
            if !RESULT_KEYS.iter().any(|known| is_same_key(key, known)) {
                *key = format!("result.{key}").into();
            }
        }
        self
    }

    fn into_named_server(self, name: Cow<'a, str>) -> Result<Server<'a>, RecordError> {
        let (outcome, url) = (self.resolve_outcome()?, parse_string(self.url, "url")?);
        let mut server =
            Server { name, url, outcome, tools: self.tools.unwrap_or_default(), extra_fields: self.extra_fields };
        server.enforce_limits();
        Ok(server)
    }

    fn resolve_outcome(&self) -> Result<Outcome, RecordError> {
        let declared = parse_string(self.outcome, "outcome")?
            .map(|outcome| outcome.trim().parse().map_err(|_| RecordError::UnknownOutcome(outcome.to_string())));
        match (declared.transpose()?.or_else(|| self.parse_survey_failure()), &self.tools, self.non_array_tools) {
            (_, _, Some(tools)) if !tools.is_null() => Err(RecordError::ToolsNotArray),
            (Some(Outcome::Ok), None, _) => Err(RecordError::MissingTools),
            (None | Some(Outcome::Ok), Some(_), None) if !self.has_more_pages() => Ok(Outcome::Ok),
            (None | Some(Outcome::Ok), Some(_), _) | (None, None, Some(_)) => Ok(Outcome::Incomplete),
            (Some(declared), ..) => Ok(declared),
            (None, None, None) if self.get("error").is_some() => Ok(Outcome::ProtocolError),
            (None, None, None) => Err(RecordError::MissingToolsAndOutcome),
        }
    }

    fn has_more_pages(&self) -> bool {
        self.extra_fields.iter().filter(|(_, value)| !value.is_null()).any(|(key, value)| {
            is_same_key(key, "nextCursor") || (is_same_key(key, "resultType") && value.to_js_string() != "complete")
        })
    }

    /// Other formats also use `status`, so an unknown value is a failure only in a record with WARDEN's `server_info`.
    fn parse_survey_failure(&self) -> Option<Outcome> {
        let known = external_status::parse_warden_status(&self.get("status")?.as_str()?);
        known.or(self.get("server_info").map(|_| Outcome::Incomplete)).filter(|outcome| *outcome != Outcome::Ok)
    }
}

fn parse_string<'a>(value: Option<Json<'a>>, key: &'static str) -> Result<Option<Cow<'a, str>>, RecordError> {
    value.filter(|value| !value.is_null()).map(|value| value.as_str().ok_or(RecordError::NotString(key))).transpose()
}
