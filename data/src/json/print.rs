//! JSON serialization formats.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Node, string};

const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    JavaScript,
    Canonical,
}

type Member<'n, 'a> = (Cow<'a, str>, &'n Node<'a>);

impl Format {
    pub(super) fn print(self, node: &Node) -> String {
        let mut output = String::new();
        self.write(node, &mut output);
        output
    }

    fn write(self, node: &Node, output: &mut String) {
        match node {
            Node::String(token) => output.push_str(&string::normalize_escapes(token)),
            Node::Literal(token) => output.push_str(token),
            Node::Number(token) => self.write_number(token, output),
            Node::Array(elements) => {
                write_list(['[', ']'], elements, output, |element, output| self.write(element, output))
            }
            Node::Object(members) => {
                let members = members.iter().map(|(key, value)| (string::normalize_escapes(key), value)).collect();
                let members =
                    if self == Self::Canonical { sort_by_utf16_key(members) } else { sort_in_js_order(members) };
                write_list(['{', '}'], &members, output, |(key, value), output| {
                    output.push_str(key);
                    output.push(':');
                    self.write(value, output);
                });
            }
        }
    }

    fn write_number(self, token: &str, output: &mut String) {
        let number = parse_double(token);
        let is_rounded = number.abs() > MAX_EXACT_INTEGER && !token.contains(['.', 'e', 'E']);
        match self {
            Self::Canonical if is_rounded || !number.is_finite() => output.push_str(token),
            Self::JavaScript if !number.is_finite() => output.push_str("null"),
            _ => output.push_str(ryu_js::Buffer::new().format(number)),
        }
    }
}

fn write_list<T>([open, close]: [char; 2], items: &[T], output: &mut String, write: impl Fn(&T, &mut String)) {
    output.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            output.push(',');
        }
        write(item, output);
    }
    output.push(close);
}

fn sort_by_utf16_key<'n, 'a>(mut members: Vec<Member<'n, 'a>>) -> Vec<Member<'n, 'a>> {
    if members.iter().all(|(key, _)| key.bytes().all(|byte| byte.is_ascii() && byte != b'\\')) {
        members.sort_by(|(a, _), (b, _)| a[..a.len() - 1].cmp(&b[..b.len() - 1]));
    } else {
        members.sort_by_cached_key(|(key, _)| string::to_utf16_units(key));
    }
    members
}

/// Array indices first, then received order. A repeated key keeps its first position and its last value.
fn sort_in_js_order<'n, 'a>(members: Vec<Member<'n, 'a>>) -> Vec<Member<'n, 'a>> {
    let mut last_values: HashMap<&str, &Node> = members.iter().map(|(key, value)| (key.as_ref(), *value)).collect();
    let mut unique: Vec<Member> =
        members.iter().filter_map(|(key, _)| Some((key.clone(), last_values.remove(key.as_ref())?))).collect();
    unique.sort_by_key(|(key, _)| {
        let digits = &key[1..key.len() - 1];
        digits.parse().ok().filter(|index: &u32| index.to_string() == digits).unwrap_or(u32::MAX)
    });
    unique
}

fn parse_double(token: &str) -> f64 {
    token.parse().expect("a JSON number is a Rust float")
}

pub(super) fn is_js_number(token: &str) -> bool {
    ryu_js::Buffer::new().format(parse_double(token)) == token
}

pub(super) fn to_js_string(node: &Node) -> String {
    match node {
        Node::String(token) => string::decode(token).into_owned(),
        Node::Number(token) => ryu_js::Buffer::new().format(parse_double(token)).to_owned(),
        Node::Literal("null") => String::new(),
        Node::Literal(token) => (*token).to_owned(),
        Node::Array(elements) => elements.iter().map(to_js_string).collect::<Vec<_>>().join(","),
        Node::Object(_) => "[object Object]".to_owned(),
    }
}

pub(super) fn compact(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let (mut output, mut copied_offset, mut offset) = (String::new(), 0, 0);
    while let Some(&byte) = bytes.get(offset) {
        if byte == b'"' {
            offset = string::find_token_end(bytes, offset) - 1;
        } else if byte <= b' ' {
            output.push_str(&text[copied_offset..offset]);
            copied_offset = offset + 1;
        }
        offset += 1;
    }
    if copied_offset == 0 { Cow::Borrowed(text) } else { Cow::Owned(output + &text[copied_offset..]) }
}
