//! Parses a batch of text into servers.

use std::path::Path;

use super::batch::Batch;
use super::layout::{Layout, is_tool_only_key};
use super::record::{RecordError, RecordFields, read_oversized_record, read_tools};
use crate::json::{Cursor, Json, SyntaxError};
use crate::text::{count_lines, validate_utf8};
use crate::{Error, Result, Server};

impl Batch {
    /// Visits each server, and returns their number.
    pub(super) fn read(&self, buffer: &[u8], path: &Path, mut visit: impl FnMut(&Server)) -> Result<usize> {
        let text = validate_utf8(&buffer[..self.length], path, self.first_line)?;
        let mut reader = BatchReader { batch: self, cursor: Cursor::new(text), record_start: 0, path };
        let mut server_count = 0;
        let mut visit = |server| {
            server_count += 1;
            visit(&server);
        };
        let result =
            if self.is_oversized { read_oversized_record(text).map(visit) } else { reader.read_batch(&mut visit) };
        let get_line_number = |offset| self.first_line + count_lines(&text.as_bytes()[..offset]);
        result.map(|()| server_count).map_err(|error| {
            let (record_line, error_line) =
                (get_line_number(reader.record_start), get_line_number(reader.cursor.offset()));
            let message = match error {
                RecordError::Syntax(_) if text[reader.record_start..].trim_start().starts_with('<') => {
                    "this is HTML, not JSON".to_owned()
                }
                RecordError::Syntax(SyntaxError::Expected(_) | SyntaxError::UnsupportedSyntax(_))
                    if error_line > record_line =>
                {
                    format!("the record that starts here has a syntax error on line {error_line}: {error}")
                }
                _ => error.to_string(),
            };
            Error::malformed(path, record_line, message)
        })
    }
}

impl<'a> Server<'a> {
    /// Parses a line that [`Server::write_line`] wrote. Returns `None` if `line` is not a valid record.
    pub fn from_line(line: &'a str) -> Option<Self> {
        RecordFields::read(&mut Cursor::new(line)).ok()?.into_server().ok()
    }
}

struct BatchReader<'a, 'b> {
    batch: &'b Batch,
    cursor: Cursor<'a>,
    record_start: usize,
    path: &'b Path,
}

impl<'a> BatchReader<'a, '_> {
    fn read_batch(&mut self, visit: &mut dyn FnMut(Server<'a>)) -> Result<(), RecordError> {
        match self.batch.layout {
            Layout::Snapshot => {
                while self.cursor.peek().is_some() {
                    visit(self.read_fields()?.into_server()?);
                }
            }
            Layout::Sequence => self.read_sequence(visit)?,
            Layout::ArrayOfServers => self.read_array(|fields| {
                if fields.extra_fields.iter().any(|(key, _)| is_tool_only_key(key)) {
                    return Err(RecordError::MixedArray);
                }
                fields.into_listed_server().map(&mut *visit)
            })?,
            Layout::ArrayOfTools => visit(self.read_tool_array()?),
            Layout::Messages | Layout::ArrayOfMessages => visit(self.read_messages()?),
        }
        match self.cursor.peek() {
            Some(_) => Err(self.cursor.create_error("nothing after the array").into()),
            None => Ok(()),
        }
    }

    fn read_sequence(&mut self, visit: &mut dyn FnMut(Server<'a>)) -> Result<(), RecordError> {
        let mut is_first = self.batch.is_first;
        while self.cursor.peek().is_some() {
            let fields = self.read_fields()?;
            let is_whole_file = is_first && self.batch.is_last && self.cursor.peek().is_none();
            visit(match is_whole_file {
                true if fields.has_list_result() => fields.into_reply(self.path)?,
                true if !fields.has_name() => fields.into_list_result(self.path)?,
                _ => fields.into_listed_server()?,
            });
            is_first = false;
        }
        Ok(())
    }

    /// Reads this batch's part of a top-level array. A batch ends after an element.
    fn read_array(
        &mut self,
        mut visit: impl FnMut(RecordFields<'a>) -> Result<(), RecordError>,
    ) -> Result<(), RecordError> {
        let mut has_element = match self.batch.is_first {
            true => self.cursor.consume_byte(b'[') && self.cursor.peek() != Some(b']'),
            false => self.cursor.consume_byte(b','),
        };
        while has_element {
            visit(self.read_fields()?)?;
            has_element = self.cursor.consume_byte(b',');
        }
        if self.batch.is_last && !self.cursor.consume_byte(b']') {
            return Err(self.cursor.create_error("`,` or `]`").into());
        }
        Ok(())
    }

    fn read_tool_array(&mut self) -> Result<Server<'a>, RecordError> {
        let mut tools = Vec::new();
        read_tools(&mut self.cursor, &mut tools)?;
        if tools.iter().all(|tool| tool.name.or(tool.description).or(tool.input_schema).is_none()) {
            return Err(RecordError::UnknownArray);
        }
        // Otherwise a first server without `tools` would cause all later servers to be parsed as tools with no
        // findings.
        if tools.iter().any(|tool| tool.input_schema.is_none() && tool.raw.get("tools").is_some_and(Json::is_array)) {
            return Err(RecordError::MixedArray);
        }
        RecordFields::from_tools(tools).into_list_result(self.path)
    }

    /// Skips notifications and requests. Two replies are an error: a client would use only one of them.
    fn read_messages(&mut self) -> Result<Server<'a>, RecordError> {
        let mut reply = None;
        let mut visit = |message: RecordFields<'a>| match message.is_request() || reply.replace(message).is_none() {
            true => Ok(()),
            false => Err(RecordError::MultipleReplies),
        };
        if self.batch.layout == Layout::ArrayOfMessages {
            self.read_array(visit)?;
        } else {
            while self.cursor.peek_past_event_fields().is_some() {
                visit(self.read_fields()?)?;
            }
        }
        reply.ok_or(RecordError::MissingReply)?.into_reply(self.path)
    }

    fn start_record(&mut self) {
        self.cursor.peek();
        self.record_start = self.cursor.offset();
    }

    fn read_fields(&mut self) -> Result<RecordFields<'a>, SyntaxError> {
        self.start_record();
        RecordFields::read(&mut self.cursor)
    }
}
