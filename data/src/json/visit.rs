//! Traversal of all strings in a value, including keys, with their paths.

use std::cmp::Ordering;

use super::{Json, decode, string};

/// Pointers are truncated to this length, so that a very long key is not repeated in every finding below it.
const MAX_POINTER_BYTES: usize = 1024;

/// One segment of a path into a JSON value.
#[derive(Clone, Copy, Debug)]
pub enum PathSegment<'a> {
    /// An object key, as a string token.
    Key(&'a str),
    /// An array index.
    Index(usize),
}

impl PathSegment<'_> {
    /// Whether this segment is the key `name` after unescaping.
    #[inline(always)]
    pub fn is_key(self, name: &str) -> bool {
        let Self::Key(token) = self else { return false };
        match token.len().cmp(&(name.len() + 2)) {
            Ordering::Less => false,
            Ordering::Equal => token.as_bytes()[1..].starts_with(name.as_bytes()),
            Ordering::Greater => {
                token.len() <= 6 * name.len() + 2 && string::has_escape(token) && decode(token) == name
            }
        }
    }
}

impl<'a> Json<'a> {
    /// Calls `visit` with the path, the token, and whether it is a key. A key's path ends in itself.
    #[inline]
    pub fn for_each_string(self, mut visit: impl FnMut(&[PathSegment<'a>], &'a str, bool)) {
        let (bytes, mut offset, mut path) = (self.text.as_bytes(), 0, Vec::with_capacity(16));
        let mut expects_key = false;
        while let Some(&byte) = bytes.get(offset) {
            if byte == b'"' {
                let token = &self.text[offset..string::find_token_end(bytes, offset)];
                if expects_key && let Some(last) = path.last_mut() {
                    *last = PathSegment::Key(token);
                }
                // A colon or white space follows a key.
                offset += token.len() + usize::from(expects_key);
                visit(&path, token, std::mem::take(&mut expects_key));
                continue;
            }
            match (byte, path.last_mut()) {
                (b'{', _) => {
                    path.push(PathSegment::Key("\"\""));
                    expects_key = true;
                }
                (b'[', _) => path.push(PathSegment::Index(0)),
                (b'}' | b']', _) => (expects_key, _) = (false, path.pop()),
                (b',', Some(PathSegment::Index(index))) => *index += 1,
                (b',', _) => expects_key = true,
                _ => {}
            }
            offset += 1;
        }
    }
}

/// Formats `path` as an RFC 6901 JSON Pointer.
pub fn format_pointer(path: &[PathSegment]) -> String {
    let mut pointer = String::new();
    for step in path {
        match step {
            PathSegment::Key(key) if pointer.len() + key.len() > MAX_POINTER_BYTES => break,
            PathSegment::Key(key) => pointer.extend(["/", &decode(key).replace('~', "~0").replace('/', "~1")]),
            PathSegment::Index(index) => pointer.extend(["/", &index.to_string()]),
        }
    }
    pointer
}
