//! Digests a server's whole launch or URL without the values of its secrets, so that a rotated token keeps its pin.
//!
//! A value is left out only if both its name and its text mark it as a credential. Anything else is digested: a secret
//! that is not recognised only requires a new approval, while code misclassified as a secret could change undetected.

mod classify;
mod locate;

use std::collections::HashSet;

use census_data::Digest;
use serde_json::{Map, Value, json};

pub(crate) use self::classify::SecretName;
use self::classify::{is_literal_value, is_shell_literal, is_shell_safe};
use self::locate::{find_secret_positions, find_variable_references};

/// Joins the words of a command line. No argument of a process can contain it.
pub(crate) const ARGUMENT_SEPARATOR: char = '\0';

/// What the settings do with variables that are named as secrets, from the least exposure to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    /// None is referenced.
    Unreferenced,
    /// One is the value of another secret, as in `--token $API_KEY`, so a shell may parse it.
    Forwarded,
    /// One is expanded elsewhere, as in `node $API_KEY`, so it may select the code or the target.
    Expanded,
}

/// Digests `settings`, the keys of a configuration entry or record, without the values of secrets.
pub(crate) fn digest_without_secrets(settings: Map<String, Value>) -> Digest {
    let mut settings = Value::Object(settings);
    let mut exposure = Exposure::Unreferenced;
    visit_scalars("", &mut settings, &mut |key, value| {
        exposure = exposure.max(measure_exposure(key, value.as_str().unwrap_or_default()));
    });
    visit_scalars("", &mut settings, &mut |key, value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        *value = json!(split_at_secrets(key, &text, exposure));
    });
    settings.sort_all_objects();
    Digest::compute(settings.to_string())
}

/// Visits each scalar with the key that it is the value of. An array's elements have no key.
fn visit_scalars(key: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    match value {
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| visit_scalars(key, member, visit)),
        Value::Array(elements) => elements.iter_mut().for_each(|element| visit_scalars("", element, visit)),
        _ => visit(key, value),
    }
}

fn measure_exposure(key: &str, text: &str) -> Exposure {
    let mut offsets: HashSet<usize> = find_secret_positions(text).into_iter().map(|(offset, _)| offset).collect();
    offsets.extend(SecretName::from_object_key(key).map(|_| 0));
    let references = find_variable_references(text).filter(|(_, name)| SecretName::from_name(name).is_some());
    let exposures = references.map(|(offset, _)| match offsets.contains(&offset) {
        true => Exposure::Forwarded,
        false => Exposure::Expanded,
    });
    exposures.max().unwrap_or(Exposure::Unreferenced)
}

/// Returns the text before, between and after the secrets in `text`, which is the value of `key`.
fn split_at_secrets<'t>(key: &str, text: &'t str, exposure: Exposure) -> Vec<&'t str> {
    let is_inert = match exposure {
        Exposure::Unreferenced => is_literal_value(text),
        Exposure::Forwarded => is_shell_literal(text),
        Exposure::Expanded => return vec![text],
    };
    if is_inert && SecretName::from_object_key(key).is_some_and(|name| name.accepts(text)) {
        return vec!["", ""];
    }
    let (mut parts, mut part_start, mut scanned_end) = (Vec::new(), 0, 0);
    for (start, name) in find_secret_positions(text) {
        if start < scanned_end {
            continue;
        }
        let is_userinfo = name == SecretName::UserInfo;
        let is_value_char = |c: char| is_shell_safe(c) && !(is_userinfo && c == '@');
        scanned_end = text[start..].find(|c| !is_value_char(c)).map_or(text.len(), |length| start + length);
        // Any other character may continue the value, or make it the name of a function.
        let is_terminator = |c: char| c.is_whitespace() || "\0\"'\\;&|,#@})".contains(c);
        let (value, rest) = (&text[start..scanned_end], &text[scanned_end..]);
        if rest.chars().next().is_none_or(is_terminator) && is_shell_literal(value) && name.accepts(value) {
            parts.push(&text[part_start..start]);
            part_start = scanned_end;
        }
    }
    parts.push(&text[part_start..]);
    parts
}
