//! Redacts the paths and queries of URLs, which may contain credentials.

use std::borrow::Cow;

use census_data::{Digest, redact_url_secrets};
use census_rulesets::{Excerpt, Hit, Surface};

pub(crate) const ELLIPSIS: &str = "…";

fn is_word_terminator(c: char) -> bool {
    c.is_whitespace() || "\"<>`".contains(c)
}

/// Text in a script without spaces, or after a JSON escape, is not part of the URL before it.
fn is_url_terminator(c: char) -> bool {
    is_word_terminator(c) || !c.is_ascii_graphic() || c == '\\'
}

/// Truncates each URL to its host and port. `format_marker` receives the text after `://` and the number of
/// removed characters.
fn truncate_urls(text: &str, is_terminator: fn(char) -> bool, format_marker: impl Fn(&str, usize) -> String) -> String {
    let (mut output, mut rest) = (String::new(), text);
    while let Some((prefix, url)) = rest.split_once("://") {
        let path = url.find(|c| is_word_terminator(c) || "/?#".contains(c)).unwrap_or(url.len());
        let end = url[path..].find(is_terminator).map_or(url.len(), |length| path + length);
        let host = url[..path].rsplit('@').next().unwrap_or_default();
        output.extend([prefix, "://", host]);
        if host.len() < end {
            output += &format_marker(&url[..end], url[..end].chars().count() - host.chars().count());
        }
        rest = &url[end..];
    }
    output + rest
}

/// Redacts URLs and states the number of removed characters, so that a reviewer knows what is hidden.
pub(crate) fn redact_definition(text: &str) -> String {
    truncate_urls(text, is_url_terminator, |_, removed_count| format!("{ELLIPSIS}[{removed_count} withheld]"))
}

/// Truncates each URL in `text` to its origin.
pub(crate) fn truncate_urls_to_origin(text: &str) -> String {
    truncate_urls(text, is_word_terminator, |_, _| ELLIPSIS.to_owned())
}

/// Returns the displayed and pinned form of `name`. A short digest distinguishes URLs on one host.
pub(crate) fn redact_name(name: &str) -> Cow<'_, str> {
    let format_marker = |url: &str, _| {
        let Digest([a, b, c, d, ..]) = Digest::compute(&*redact_url_secrets(&format!("://{url}")));
        format!("{ELLIPSIS}{:08x}", u32::from_be_bytes([a, b, c, d]))
    };
    if name.contains("://") { truncate_urls(name, is_word_terminator, format_marker).into() } else { name.into() }
}

/// Removes the context of `hit`, and redacts the URLs in its match and pointer.
pub(crate) fn redact_hit(hit: &mut Hit) {
    let Excerpt { before, matched, .. } = &hit.excerpt;
    let starts_in_url = before.rsplit(is_word_terminator).next().is_some_and(|word| word.contains("://"));
    let matched = match (hit.surface, starts_in_url) {
        (Surface::Identity, _) => ELLIPSIS.to_owned(),
        (_, true) => {
            ELLIPSIS.to_owned() + &truncate_urls_to_origin(matched.trim_start_matches(|c| !is_word_terminator(c)))
        }
        (_, false) => truncate_urls_to_origin(matched),
    };
    hit.excerpt = Excerpt { matched, ..Excerpt::default() };
    if let Some(pointer) = &mut hit.pointer {
        let keys = pointer.split('/').map(|key| truncate_urls_to_origin(&key.replace("~1", "/")).replace('/', "~1"));
        *pointer = keys.collect::<Vec<_>>().join("/");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncates_each_url_to_its_origin() {
        for (text, expected) in [
            ("no URL", "no URL"),
            ("https://a.example:8443", "https://a.example:8443"),
            ("https://a.example/secret", "https://a.example…"),
            ("https://a.example?key=secret", "https://a.example…"),
            ("https://a.example#secret", "https://a.example…"),
            ("https://user:secret@a.example", "https://a.example…"),
            ("<https://a.example/x> or wss://b.example/y too", "<https://a.example…> or wss://b.example… too"),
        ] {
            assert_eq!(truncate_urls_to_origin(text), expected);
        }
    }

    #[test]
    fn redacted_definition_states_removed_character_count() {
        for (text, expected) in [
            ("see https://a.example/abc now", "see https://a.example…[4 withheld] now"),
            ("https://a.example/abc\\nnext", "https://a.example…[4 withheld]\\nnext"),
            ("https://a.example/abc日本語", "https://a.example…[4 withheld]日本語"),
        ] {
            assert_eq!(redact_definition(text), expected);
        }
    }

    #[test]
    fn redacted_names_distinguish_paths_on_one_host() {
        let [first, second] = ["https://a.example/first", "https://a.example/second"].map(redact_name);
        assert!(first.starts_with("https://a.example…") && !first.contains("first"), "{first}");
        assert_ne!(first, second);
        assert_eq!(redact_name("io.example/notes"), "io.example/notes");
    }
}
