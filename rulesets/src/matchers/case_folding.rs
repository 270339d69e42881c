//! Case folding and replacement of non-ASCII characters, with a fast path for ASCII runs.

use std::borrow::Cow;

/// Applies `replace` to each non-ASCII character. Borrows `text` if nothing is replaced.
#[inline]
pub(crate) fn replace_non_ascii(text: &str, mut replace: impl FnMut(char) -> Option<String>) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let (mut output, mut copied, mut offset) = (String::new(), 0, 0);
    while let Some(c) = text[offset..].chars().next() {
        if c.is_ascii() {
            let rest = &text.as_bytes()[offset..];
            let skipped = 16 * rest.as_chunks::<16>().0.iter().take_while(|chunk| chunk.is_ascii()).count();
            offset += skipped + rest[skipped..].iter().take_while(|byte| byte.is_ascii()).count();
            continue;
        }
        if let Some(replacement) = replace(c) {
            output.reserve(text.len() - copied);
            output.extend([&text[copied..offset], &replacement]);
            copied = offset + c.len_utf8();
        }
        offset += c.len_utf8();
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(output + &text[copied..]) }
}

/// Maps all strings that match case-insensitively to the same string.
pub(crate) fn fold(text: &str) -> String {
    fold_non_ascii(text).to_ascii_lowercase()
}

pub(crate) fn fold_non_ascii(text: &str) -> Cow<'_, str> {
    replace_non_ascii(text, |c| {
        // Punctuation, CJK and Hangul have no case, and are most of what is not ASCII.
        if matches!(c, '\u{2000}'..='\u{20ff}' | '\u{2e00}'..='\u{a63f}' | '\u{ac00}'..='\u{faff}') {
            return None;
        }
        let mut upper = c.to_uppercase();
        let lower = upper.next().filter(|_| upper.len() == 0).unwrap_or(c).to_lowercase();
        lower.clone().ne([c]).then(|| lower.collect())
    })
}
