//! Redaction of URLs in free text and in file paths.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// Whether `character` ends a URL in free text. Non-ASCII characters do not, since a password or query may have them.
pub fn is_url_terminator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '<' | '>' | '`')
}

/// Returns the byte offset at which the URL that starts `text` ends.
pub fn find_url_end(text: &str) -> usize {
    text.find(is_url_terminator).unwrap_or(text.len())
}

/// Removes the user, password, query and fragment from every URL in `text`.
pub fn redact_url_secrets(text: &str) -> Cow<'_, str> {
    let Some((prefix, mut rest)) = text.split_once("://") else { return Cow::Borrowed(text) };
    let mut redacted = prefix.to_owned();
    loop {
        let (url, after) = rest.split_at(find_url_end(rest));
        let url = &url[..url.find(['?', '#']).unwrap_or(url.len())];
        // The path may contain a nested URL.
        for part in url.split("://") {
            let authority = &part[..part.find('/').unwrap_or(part.len())];
            redacted.extend(["://", &part[authority.rfind('@').map_or(0, |offset| offset + 1)..]]);
        }
        let Some((between, next)) = after.split_once("://") else { return Cow::Owned(redacted + after) };
        redacted.push_str(between);
        rest = next;
    }
}

/// Returns `path` for an error message. If it is a URL, with or without a scheme, it is truncated after the host.
pub fn redact_url_path(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    let (scheme, rest) = text.split_at(text.find("://").map_or(0, |offset| offset + "://".len()));
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let is_host = || {
        authority != rest && authority.trim_start_matches('.').contains(['.', ':']) && !Path::new(authority).exists()
    };
    if scheme.is_empty() && (path.is_absolute() || path.exists() || !is_host()) {
        return path.to_owned();
    }
    [scheme, authority.rsplit('@').next().unwrap_or_default(), "/…"].concat().into()
}
