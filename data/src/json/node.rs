//! The JSON syntax tree.

use super::print::Format;
use super::{Cursor, SyntaxError, decode};

/// A parsed JSON value whose tokens are slices of the source text.
#[derive(Clone, Debug)]
pub enum Node<'a> {
    /// A string token with its quotes and escapes; see [`super::decode`].
    String(&'a str),
    /// A number token.
    Number(&'a str),
    /// `true`, `false` or `null`.
    Literal(&'a str),
    /// The elements of an array.
    Array(Vec<Self>),
    /// The members in received order, including duplicate keys. Keys are string tokens.
    Object(Vec<(&'a str, Self)>),
}

impl<'a> Node<'a> {
    /// Requires validated text, whose nesting is within the limit.
    pub(super) fn read(cursor: &mut Cursor<'a>) -> Result<Self, SyntaxError> {
        Ok(match cursor.peek() {
            Some(b'{') => {
                let mut members = Vec::new();
                cursor.read_raw_object(|key, cursor| Self::read(cursor).map(|value| members.push((key, value))))?;
                Self::Object(members)
            }
            Some(b'[') => {
                let mut elements = Vec::new();
                cursor.read_array(|cursor| Self::read(cursor).map(|element| elements.push(element)))?;
                Self::Array(elements)
            }
            Some(b'"') => Self::String(cursor.read_value()?.text),
            Some(b't' | b'f' | b'n') => Self::Literal(cursor.read_value()?.text),
            _ => Self::Number(cursor.read_value()?.text),
        })
    }

    /// Moves the members named in `keys` into a new object. A value that is not an object is cloned.
    pub fn take_members(&mut self, keys: &[&str]) -> Self {
        let Self::Object(members) = self else { return self.clone() };
        Self::Object(members.extract_if(.., |(key, _)| keys.contains(&decode(key).as_ref())).collect())
    }

    /// See [`super::Json::to_canonical`].
    pub fn to_canonical(&self) -> String {
        Format::Canonical.print(self)
    }
}
