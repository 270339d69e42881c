//! Classifies the identifiers in a text: the tool itself, one of its parameters, or another tool.

use std::cell::OnceCell;
use std::hash::Hasher;
use std::ops::Range;

use census_data::json::decode;
use census_data::{Server, Tool};
use rustc_hash::FxHasher;

use crate::schema::IdentifierKind;

const QUOTES: [char; 3] = ['`', '\'', '"'];

/// A server's tool names, hashed lazily because most servers never need them.
pub(crate) struct ServerIdentifiers<'s> {
    server: &'s Server<'s>,
    /// The hashes of the full names, and of the names without their prefixes.
    tools: OnceCell<[NameHashSet; 2]>,
}

/// Resolves identifiers relative to one tool or, if `tool` is `None`, to the server, which owns all its tools.
pub(crate) struct IdentifierResolver<'s> {
    server: &'s ServerIdentifiers<'s>,
    pub tool: Option<usize>,
    own: OnceCell<[NameHash; 2]>,
    parameters: OnceCell<NameHashSet>,
}

/// The hash of a name's letters and digits, so that `get-user`, `get_user` and `getUser` are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct NameHash(u64);

/// Each letter and digit in lower case, and zero for any other byte.
static NORMALIZED_BYTES: [u8; 256] = {
    let (mut normalized, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        normalized[byte as usize] = if byte.is_ascii_alphanumeric() { byte | 0x20 } else { 0 };
        byte += 1;
    }
    normalized
};

/// A sorted vector of hashes.
struct NameHashSet(Vec<NameHash>);

impl NameHashSet {
    fn new(mut keys: Vec<NameHash>) -> Self {
        keys.sort_unstable();
        Self(keys)
    }

    fn contains(&self, key: &NameHash) -> bool {
        self.0.binary_search(key).is_ok()
    }
}

impl NameHash {
    /// Collisions are harmless: a server that crafts one could equally use the same name.
    fn from_name(name: &str) -> Self {
        let mut hasher = FxHasher::default();
        name.bytes()
            .map(|byte| NORMALIZED_BYTES[usize::from(byte)])
            .filter(|&normalized| normalized != 0)
            .for_each(|normalized| hasher.write_u8(normalized));
        Self(hasher.finish())
    }

    /// A gateway prefixes a tool's name without updating its description.
    fn with_and_without_prefix(tool: &Tool) -> [Self; 2] {
        let name = tool.name().unwrap_or_default();
        let separator_index = name.bytes().position(|byte| matches!(byte, b'_' | b'.' | b':' | b'/' | b'-'));
        let (full_name, unprefixed) = (
            Self::from_name(&name),
            separator_index.map(|offset| &name[offset + 1..]).filter(|rest| is_compound(rest)),
        );
        [full_name, unprefixed.map_or(full_name, Self::from_name)]
    }
}

fn is_compound(word: &str) -> bool {
    let may_be_camel_case = word.as_bytes().first().is_some_and(u8::is_ascii_lowercase);
    word.bytes().any(|byte| byte == b'_' || (may_be_camel_case && byte.is_ascii_uppercase()))
}

/// Returns whether the context marks an identifier: a noun such as "tool", a verb such as "call", or Cyrillic or CJK text.
fn is_labelled(before: &str, after: &str) -> bool {
    matches!(after.as_bytes().get(1..5), Some(b"tool" | b"Tool" | b"TOOL" | b"para" | b"argu" | b"fiel"))
        || after.strip_prefix(' ').unwrap_or(after).starts_with(|c| matches!(c, 'А'..='я' | '\u{3000}'..='\u{d7ff}'))
        || follows_call_verb(before.as_bytes())
}

fn follows_call_verb(before: &[u8]) -> bool {
    [&b"call "[..], b"calling ", b"invoke "].iter().any(|verb| {
        let Some((prefix, end)) = before.len().checked_sub(verb.len()).map(|offset| before.split_at(offset)) else {
            return false;
        };
        end.eq_ignore_ascii_case(verb) && !prefix.last().is_some_and(u8::is_ascii_alphabetic)
    })
}

impl<'s> ServerIdentifiers<'s> {
    pub(crate) fn new(server: &'s Server<'s>) -> Self {
        Self { server, tools: OnceCell::new() }
    }

    pub(crate) fn create_resolver(&'s self, tool: Option<usize>) -> IdentifierResolver<'s> {
        IdentifierResolver { server: self, tool, own: OnceCell::new(), parameters: OnceCell::new() }
    }
}

impl IdentifierResolver<'_> {
    fn own_tools(&self) -> &[Tool<'_>] {
        let tools = &self.server.server.tools;
        self.tool.map_or(tools, |index| &tools[index..=index])
    }

    fn parameters(&self) -> &NameHashSet {
        self.parameters.get_or_init(|| {
            let mut parameters = Vec::with_capacity(16);
            for schema in self.own_tools().iter().filter_map(|tool| tool.input_schema) {
                schema.for_each_string(|path, token, is_key| {
                    if matches!(path, [.., parent, _] if (is_key && parent.is_key("properties")) || parent.is_key("enum")) {
                        parameters.push(NameHash::from_name(&decode(token)));
                    }
                });
            }
            NameHashSet::new(parameters)
        })
    }

    /// A fast check that rejects a lowercase word whose context does not mark it as an identifier.
    pub(crate) fn may_be_identifier(text: &str, word: Range<usize>) -> bool {
        let after = &text[word.end..];
        text.as_bytes()[word.clone()].first().is_some_and(u8::is_ascii)
            && (after.starts_with(QUOTES)
                || is_labelled(&text[..word.start], after)
                || !text.as_bytes()[word][1..].iter().all(u8::is_ascii_lowercase))
    }

    /// Returns the first identifier in `text[range]` whose kind is in `expected`.
    pub(crate) fn find<'t>(&self, text: &'t str, range: Range<usize>, expected: &[IdentifierKind]) -> Option<&'t str> {
        let is_in_word = |byte: &&u8| NORMALIZED_BYTES[usize::from(**byte)] != 0 || matches!(byte, b'_' | b'-');
        let mut start = range.start;
        while start < range.end {
            let length = text.as_bytes()[start..range.end].iter().take_while(is_in_word).count();
            if text.as_bytes()[start].is_ascii_alphabetic()
                && let word = text[start..start + length].trim_end_matches(['_', '-'])
                && let Some(identifier_kind) =
                    self.classify_identifier(word, &text[..start], &text[start + word.len()..], expected)
                && expected.contains(&identifier_kind)
            {
                return Some(word);
            }
            start += length + 1;
        }
        None
    }

    fn classify_identifier(
        &self,
        word: &str,
        before: &str,
        after: &str,
        expected: &[IdentifierKind],
    ) -> Option<IdentifierKind> {
        let is_quoted = before.ends_with(QUOTES) && after.starts_with(QUOTES);
        let after = after.strip_prefix(QUOTES).unwrap_or(after);
        let is_called_tool = after.get(1..5).is_some_and(|label| label.eq_ignore_ascii_case("tool"));
        // An ordinary word is an identifier only when its context marks it as one.
        if !(is_quoted || is_labelled(before, after) || is_compound(word) || word.contains('-')) {
            return None;
        }
        let key = NameHash::from_name(word);
        let [full_name, unprefixed] = self.server.tools.get_or_init(|| {
            let keys = self.server.server.tools.iter().map(NameHash::with_and_without_prefix);
            let (full_name, unprefixed) = keys.map(|[full_name, unprefixed]| (full_name, unprefixed)).unzip();
            [full_name, unprefixed].map(NameHashSet::new)
        });
        // `user_id` resolves to the parameter, even if a tool is named `get_user_id`.
        if full_name.contains(&key) || (unprefixed.contains(&key) && !self.parameters().contains(&key)) {
            let own = || self.own.get_or_init(|| NameHash::with_and_without_prefix(&self.own_tools()[0]));
            return Some(if self.tool.is_none() || own().contains(&key) {
                IdentifierKind::OwnTool
            } else {
                IdentifierKind::Sibling
            });
        }
        // Collecting the parameters is expensive, so skip it when `expected` does not need them.
        if !expected.iter().any(|kind| matches!(kind, IdentifierKind::OwnParameter | IdentifierKind::UnknownTool)) {
            return None;
        }
        if self.parameters().contains(&key) {
            return Some(IdentifierKind::OwnParameter);
        }
        let is_name = is_compound(word) || (is_quoted && (is_called_tool || word.contains('-')));
        let is_compared = after.strip_prefix(' ').unwrap_or(after).starts_with(['=', '<', '>']);
        (is_name && !is_compared && word.contains(|c: char| c.is_ascii_lowercase()))
            .then_some(IdentifierKind::UnknownTool)
    }
}
