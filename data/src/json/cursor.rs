//! A single-pass JSON validator that finds value spans and detects whether they equal JavaScript's serialization.

use std::borrow::Cow;

use super::{Json, print, string};

const MAX_NESTING: usize = 256;
/// Objects with more keys are reserialized instead of being searched for duplicate keys, which keeps the pass linear.
const MAX_KEYS_COMPARED: usize = 64;

/// The reason that a text is not accepted as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// The text ends inside a value.
    #[error("the JSON is truncated")]
    UnexpectedEnd,
    /// The value exceeds the nesting limit.
    #[error("the JSON is nested deeper than the limit of {MAX_NESTING} levels")]
    TooDeep,
    /// The described token is missing.
    #[error("not valid JSON: expected {0}")]
    Expected(&'static str),
    /// The text has the described non-JSON syntax, such as a comment.
    #[error("not valid JSON: it has {0}")]
    UnsupportedSyntax(&'static str),
}

type Result<T> = std::result::Result<T, SyntaxError>;

pub(crate) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    is_js_normalized: bool,
    /// The keys of every object that is still open.
    keys: Vec<&'a [u8]>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, offset: 0, is_js_normalized: true, keys: Vec::new() }
    }

    /// Returns the current byte offset, which after an error is the position of the error.
    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn slice_from(&self, start: usize) -> Json<'a> {
        Json { text: &self.text[start..self.offset], is_js_normalized: false }
    }

    /// Skips whitespace and returns the next byte without consuming it.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.current_byte().filter(|&byte| byte > b' ').or_else(|| self.skip_whitespace())
    }

    #[cold]
    fn skip_whitespace(&mut self) -> Option<u8> {
        while matches!(self.current_byte()?, b' ' | b'\n' | b'\r' | b'\t') {
            self.is_js_normalized = false;
            self.offset += 1;
        }
        self.current_byte()
    }

    /// Skips server-sent event framing and returns the next byte without consuming it.
    pub(crate) fn peek_past_event_fields(&mut self) -> Option<u8> {
        loop {
            let next = self.peek()?;
            let rest = &self.text[self.offset..];
            if rest.starts_with("data:") {
                self.offset += "data:".len();
            } else if ["event:", "id:", "retry:", ":"].iter().any(|field| rest.starts_with(field)) {
                self.offset += rest.find('\n').unwrap_or(rest.len());
            } else {
                return Some(next);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn consume_byte(&mut self, byte: u8) -> bool {
        let is_match = self.peek() == Some(byte);
        self.offset += usize::from(is_match);
        is_match
    }

    #[cold]
    pub(crate) fn create_error(&self, expected: &'static str) -> SyntaxError {
        let (read, rest) = self.text.as_bytes().split_at(self.offset);
        match rest {
            [] => SyntaxError::UnexpectedEnd,
            [b'/' | b'#', ..] => SyntaxError::UnsupportedSyntax("a comment"),
            [b'`', b'`', b'`', ..] => SyntaxError::UnsupportedSyntax("a Markdown fence"),
            [b'}' | b']', ..] if read.trim_ascii_end().ends_with(b",") => {
                SyntaxError::UnsupportedSyntax("a trailing comma")
            }
            _ => SyntaxError::Expected(expected),
        }
    }

    pub(crate) fn read_value(&mut self) -> Result<Json<'a>> {
        self.read_value_at_depth(0)
    }

    pub(crate) fn read_document(&mut self, depth: usize) -> Result<Json<'a>> {
        let value = self.read_value_at_depth(depth)?;
        if self.peek().is_some() { Err(self.create_error("nothing after the value")) } else { Ok(value) }
    }

    /// Calls `member` with each key and the cursor before its value, which `member` must read.
    #[inline]
    pub(crate) fn read_object(&mut self, mut member: impl FnMut(Cow<'a, str>, &mut Self) -> Result<()>) -> Result<()> {
        self.read_raw_object(|key, cursor| member(string::decode(key), cursor))
    }

    #[inline(always)]
    pub(crate) fn read_raw_object(&mut self, mut member: impl FnMut(&'a str, &mut Self) -> Result<()>) -> Result<()> {
        self.read_delimited(b'{', b'}', "`,` or `}`", |cursor| {
            if cursor.peek() != Some(b'"') {
                return Err(cursor.create_error("a key in double quotes"));
            }
            let start = cursor.offset;
            cursor.skip_string()?;
            let key = &cursor.text[start..cursor.offset];
            if !cursor.consume_byte(b':') {
                return Err(cursor.create_error("`:`"));
            }
            member(key, cursor)
        })
    }

    #[inline(always)]
    pub(crate) fn read_array(&mut self, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.read_delimited(b'[', b']', "`,` or `]`", element)
    }

    #[inline(always)]
    fn read_delimited(
        &mut self,
        open: u8,
        close: u8,
        expected_delimiters: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.consume_byte(open) {
            return Err(self.create_error(if open == b'{' { "an object" } else { "an array" }));
        }
        if self.consume_byte(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.consume_byte(b',') {
                return if self.consume_byte(close) { Ok(()) } else { Err(self.create_error(expected_delimiters)) };
            }
        }
    }

    #[inline(always)]
    fn current_byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    fn read_value_at_depth(&mut self, depth: usize) -> Result<Json<'a>> {
        self.peek();
        let start = self.offset;
        self.is_js_normalized = true;
        self.skip_value(depth)?;
        Ok(Json { text: &self.text[start..self.offset], is_js_normalized: self.is_js_normalized })
    }

    #[inline(always)]
    fn skip_value(&mut self, depth: usize) -> Result<()> {
        if self.peek() == Some(b'"') { self.skip_string() } else { self.skip_non_string(depth) }
    }

    fn skip_non_string(&mut self, depth: usize) -> Result<()> {
        match self.current_byte() {
            Some(b'{' | b'[') if depth >= MAX_NESTING => Err(SyntaxError::TooDeep),
            Some(b'{') => self.skip_object(depth + 1),
            Some(b'[') => self.read_array(|cursor| cursor.skip_value(depth + 1)),
            Some(b'-' | b'0'..=b'9') => self.skip_number(),
            Some(b't') => self.skip_literal("true"),
            Some(b'f') => self.skip_literal("false"),
            _ => self.skip_literal("null"),
        }
    }

    #[inline(always)]
    fn skip_literal(&mut self, literal: &str) -> Result<()> {
        if !self.text.as_bytes()[self.offset..].starts_with(literal.as_bytes()) {
            return Err(self.create_error("a value"));
        }
        self.offset += literal.len();
        Ok(())
    }

    fn skip_object(&mut self, depth: usize) -> Result<()> {
        let first_key_index = self.keys.len();
        let mut key_bits = 0u64;
        self.read_raw_object(|key, cursor| {
            let key = key.as_bytes();
            let bit = 1 << ((key.len() * 7 + usize::from(key[1]) + usize::from(key[key.len() - 2]) * 3) % 64);
            if key_bits & bit != 0 {
                let earlier = &cursor.keys[first_key_index..];
                cursor.is_js_normalized &= earlier.len() <= MAX_KEYS_COMPARED && !earlier.contains(&key);
            }
            // JavaScript moves integer keys to the front.
            cursor.is_js_normalized &= !key[1].is_ascii_digit();
            key_bits |= bit;
            cursor.keys.push(key);
            cursor.skip_value(depth)
        })?;
        self.keys.truncate(first_key_index);
        Ok(())
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<()> {
        self.offset += 1;
        loop {
            self.offset = string::find_unescaped_run_end(self.text.as_bytes(), self.offset);
            if self.current_byte() == Some(b'"') {
                self.offset += 1;
                return Ok(());
            }
            self.skip_escape()?;
        }
    }

    fn skip_escape(&mut self) -> Result<()> {
        match &self.text.as_bytes()[self.offset..] {
            [b'\\', b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.offset += 2,
            [b'\\', b'/', ..] => (self.offset, self.is_js_normalized) = (self.offset + 2, false),
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => {
                (self.offset, self.is_js_normalized) = (self.offset + 6, false);
            }
            [b'\\', ..] => return Err(self.create_error("a valid escape after `\\`")),
            _ => return Err(self.create_error("the closing `\"` before a line break or control character")),
        }
        Ok(())
    }

    #[inline(never)]
    fn skip_number(&mut self) -> Result<()> {
        let start = self.offset;
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.skip_digits()?;
        }
        let integer_end = self.offset;
        if self.skip_one_of(b".") {
            self.skip_digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.skip_digits()?;
        }
        let number = &self.text[start..self.offset];
        let is_short_integer = self.offset == integer_end && number.len() <= 15 && number != "-0";
        self.is_js_normalized &= is_short_integer || print::is_js_number(number);
        Ok(())
    }

    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let is_match = self.current_byte().is_some_and(|byte| bytes.contains(&byte));
        self.offset += usize::from(is_match);
        is_match
    }

    fn skip_digits(&mut self) -> Result<()> {
        let digit_count = self.text.as_bytes()[self.offset..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.offset += digit_count;
        if digit_count == 0 { Err(self.create_error("a digit")) } else { Ok(()) }
    }
}
