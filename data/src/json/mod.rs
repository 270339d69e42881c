//! JSON as servers send it.
//!
//! A general-purpose parser loses information: tools contain lone surrogates, duplicate keys and numbers
//! whose notation must be preserved, and rulesets v3 and v4 scan a schema exactly as JavaScript serializes it. So a
//! value here is a validated span of its source, decoded on demand.

mod cursor;
mod node;
mod print;
mod string;
mod visit;

use std::borrow::Cow;

pub(crate) use cursor::Cursor;
pub use cursor::SyntaxError;
pub use node::Node;
use serde_json::value::RawValue;
pub use string::{decode, escape_controls, quote};
pub use visit::{PathSegment, format_pointer};

/// Nesting levels reserved for the records in which a value from the network is stored.
const WRAPPER_NESTING: usize = 6;

/// One well-formed JSON value, borrowed from its source.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a> {
    text: &'a str,
    /// `JSON.stringify(JSON.parse(text))` is known to equal `text`.
    is_js_normalized: bool,
}

impl<'a> Json<'a> {
    /// Validates `text`.
    ///
    /// # Errors
    ///
    /// Fails unless `text` is exactly one JSON value within the nesting limit.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        Cursor::new(text).read_document(0)
    }

    /// Returns the source text.
    pub fn text(self) -> &'a str {
        self.text
    }

    /// Whether the value is `null`.
    pub fn is_null(self) -> bool {
        self.text == "null"
    }

    /// Whether the value is an object.
    pub fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    /// Whether the value is an array.
    pub fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    /// Whether the value is a string.
    pub fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    /// Returns the value if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        self.text.parse().ok()
    }

    /// Decodes the value if it is a string. A lone surrogate becomes U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| decode(self.text))
    }

    /// Returns an object's members in received order, or an empty list for any other value.
    pub fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut members = Vec::new();
        if self.is_object() {
            let read = Cursor::new(self.text)
                .read_object(|key, cursor| cursor.read_value().map(|value| members.push((key, value))));
            read.expect("validated by the cursor");
        }
        members
    }

    /// Returns an array's elements, or an empty list for any other value.
    pub fn elements(self) -> Vec<Self> {
        let mut elements = Vec::new();
        if self.is_array() {
            let read =
                Cursor::new(self.text).read_array(|cursor| cursor.read_value().map(|value| elements.push(value)));
            read.expect("validated by the cursor");
        }
        elements
    }

    /// Returns the last member named `key`, as JavaScript does.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().into_iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Parses the value into a syntax tree.
    pub fn to_tree(self) -> Node<'a> {
        Node::read(&mut Cursor::new(self.text)).expect("validated by the cursor")
    }

    /// The source without white space between tokens.
    pub fn to_compact(self) -> Cow<'a, str> {
        if self.is_js_normalized { Cow::Borrowed(self.text) } else { print::compact(self.text) }
    }

    /// Serializes the value as `JSON.stringify` does.
    pub fn to_js_json(self) -> Cow<'a, str> {
        if self.is_js_normalized {
            Cow::Borrowed(self.text)
        } else {
            print::Format::JavaScript.print(&self.to_tree()).into()
        }
    }

    /// Converts the value as JavaScript's `String()` does, except that null becomes an empty string.
    pub fn to_js_string(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_else(|| print::to_js_string(&self.to_tree()).into())
    }

    /// Returns the RFC 8785 serialization. Values that it cannot represent are preserved: lone surrogates stay escaped,
    /// duplicate keys are kept, and a number that a double cannot represent keeps its notation.
    pub fn to_canonical(self) -> String {
        self.to_tree().to_canonical()
    }
}

/// Validates `text`, a value from the network, and removes the whitespace between its tokens.
pub fn compact(text: &str) -> Result<Box<RawValue>, SyntaxError> {
    let value = Cursor::new(text).read_document(WRAPPER_NESTING)?;
    Ok(RawValue::from_string(value.to_compact().into_owned()).expect("validated above"))
}
