//! Locates the values of secrets in a command line, a URL or other text.

use super::{ARGUMENT_SEPARATOR, SecretName};
use crate::program::is_well_known;

const QUOTES: [char; 3] = ['"', '\'', '\\'];
/// What may precede a name.
const DELIMITERS: [char; 9] = ['"', '\'', '?', '&', ';', '=', ',', '{', '('];
/// A launcher's subcommands, which precede the package, image or script.
const SUBCOMMANDS: [&str; 7] = ["run", "exec", "dlx", "x", "tool", "container", "compose"];

/// Returns the offsets at which the values of secrets start, in ascending order.
pub(super) fn find_secret_positions(text: &str) -> Vec<(usize, SecretName)> {
    let mut positions = Vec::new();
    let (mut offset, mut expects_program) = (0, false);
    for chunk in text.split_inclusive(is_word_separator) {
        let word = chunk.trim_end_matches(is_word_separator);
        let is_option = word.starts_with('-');
        // After a launcher's option, the next word may be what it runs.
        if is_option && !expects_program && word.chars().all(is_name_char) && chunk.ends_with([' ', ARGUMENT_SEPARATOR])
        {
            let value = text[offset + chunk.len()..].trim_start_matches(' ');
            positions.extend(SecretName::from_name(word).map(|name| (locate_value(text, value), name)));
        }
        let is_operand = !(is_option || word.is_empty() || word.contains('=') || SUBCOMMANDS.contains(&word));
        expects_program = is_well_known(word.trim_matches(QUOTES)) || (expects_program && !is_operand);
        find_in_word(text, offset, offset + word.len(), &mut positions);
        offset += chunk.len();
    }
    positions.sort_by_key(|(offset, _)| *offset);
    positions
}

/// Returns the offset and the name of each `$NAME`, `${NAME}`, `${env:NAME}` and `%NAME%`.
pub(super) fn find_variable_references(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices(['$', '%']).filter_map(|(offset, sigil)| {
        let rest = text[offset + 1..].trim_start_matches(['{', '!']).trim_start_matches("env:");
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        (sigil == "$" || rest[name.len()..].starts_with('%')).then_some((offset, name))
    })
}

fn is_word_separator(c: char) -> bool {
    c.is_whitespace() || c == ARGUMENT_SEPARATOR
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// Finds assignments, headers, JSON members and URL credentials whose names lie in `text[start..end]`.
fn find_in_word(text: &str, mut start: usize, end: usize, positions: &mut Vec<(usize, SecretName)>) {
    let word_start = start;
    while let Some(gap) = text[start..end].find(is_name_char) {
        let name_start = start + gap;
        start = text[name_start..end].find(|c| !is_name_char(c)).map_or(end, |length| name_start + length);
        let (before, name, after) = (&text[..name_start], &text[name_start..start], &text[start..]);
        if after.starts_with("://") {
            start = find_in_url(text, start + "://".len(), end, positions);
        } else if name_start == word_start || before.ends_with(DELIMITERS) {
            positions
                .extend(parse_named_value(before, name, after).map(|(value, name)| (locate_value(text, value), name)));
        }
    }
}

/// Returns the text from the value of `name` on, if `name` is that of a secret and has a value.
fn parse_named_value<'t>(before: &str, name: &str, after: &'t str) -> Option<(&'t str, SecretName)> {
    let starts_string = before.is_empty() || before.ends_with([ARGUMENT_SEPARATOR, '"', '\'', '=']);
    if let Some(value) = after.strip_prefix('=') {
        Some((value, SecretName::from_name(name)?))
    } else if let Some(value) = after.trim_start_matches(QUOTES).strip_prefix(':') {
        // Without a quote, a space or a header option, `secret:2` is an image and its tag.
        let follows_option = ["-H", "-header", "-headers"]
            .iter()
            .any(|option| before.trim_end_matches(|c| is_word_separator(c) || "\"'=".contains(c)).ends_with(option));
        let is_member = after.starts_with(QUOTES) || value.starts_with(' ') || follows_option;
        Some((value.trim_start_matches(' '), SecretName::from_object_key(name).filter(|_| starts_string && is_member)?))
    } else {
        let is_value = starts_string || before.ends_with(": ");
        Some((after.strip_prefix(' ').filter(|_| is_value && is_auth_scheme(name))?, SecretName::Certain))
    }
}

fn is_auth_scheme(word: &str) -> bool {
    ["Bearer", "Basic", "Token"].iter().any(|scheme| scheme.eq_ignore_ascii_case(word))
}

/// Returns the offset of `value`, a suffix of `text`, past its opening quote and its authentication scheme.
fn locate_value(text: &str, value: &str) -> usize {
    let value = value.trim_start_matches(QUOTES);
    let (word, rest) = value.split_at(value.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(value.len()));
    text.len() - rest.strip_prefix(' ').filter(|_| is_auth_scheme(word)).unwrap_or(value).len()
}

/// Finds the credential in the authority at `start`. Returns the offset past the path, which is never a secret.
fn find_in_url(text: &str, start: usize, end: usize, positions: &mut Vec<(usize, SecretName)>) -> usize {
    let find_end = |from: usize, ends: &[char]| text[from..end].find(ends).map_or(end, |length| from + length);
    let authority_end = find_end(start, &['/', '\\', '?', '#', ';', '"', '\'']);
    if let Some((userinfo, _)) = text[start..authority_end].split_once('@') {
        // A user name selects an account or a database, except where HTTP has it in place of a password.
        let is_http = ["http://", "https://"].iter().any(|scheme| text[..start].ends_with(scheme));
        let offset = userinfo.find(':').map(|colon| colon + 1).or(is_http.then_some(0));
        positions.extend(offset.map(|offset| (start + offset, SecretName::UserInfo)));
    }
    if text[authority_end..].starts_with('/') { find_end(authority_end, &['?', '"', '\'']) } else { authority_end }
}
