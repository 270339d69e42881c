//! Text files with one item per line and `#` comments: the opt-out list and the target list.

use std::path::Path;

use census_data::is_invisible;

use crate::Error;

/// Cell separators, which spreadsheet exports and pasted lists leave around an item.
const SEPARATORS: [char; 3] = [',', ';', '|'];
const QUOTE_PAIRS: [(char, char); 6] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('<', '>')];

/// An error names the line but does not quote it, since a URL may have a secret.
pub(crate) fn read_items<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Error> {
    let text = census_data::read_non_empty_text(path)?;
    // `str::lines` does not split on a bare CR, so a CR-only file that starts with `#` would parse as one comment.
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .filter_map(|(line_number, line)| {
            let item = extract_item(line).transpose()?.map_err(str::to_owned).and_then(&parse);
            Some(item.map_err(|message| census_data::Error::malformed(path, line_number, message).into()))
        })
        .collect()
}

/// Returns the one item of `line`, without its comment, quotes and empty cells.
fn extract_item(line: &str) -> Result<Option<&str>, &'static str> {
    let is_padding = |c: char| c.is_whitespace() || is_invisible(c) || SEPARATORS.contains(&c);
    let line = line.trim_start_matches(is_padding);
    let quoted = QUOTE_PAIRS.iter().find_map(|&(open, close)| line.strip_prefix(open)?.split_once(close));
    let (item, rest) = quoted.unwrap_or((line, ""));
    if item.starts_with('#') {
        return Ok(None);
    }
    let item = strip_comment(item);
    let item = if quoted.is_some() { item } else { item.trim_end_matches(is_padding) };
    if item.contains(char::is_whitespace)
        || !strip_comment(rest).chars().all(is_padding)
        || quoted.is_none() && has_second_cell(item)
    {
        return Err("expected one item on the line; remove the other text, or quote a URL that has `,`, `;` or `|`");
    }
    if item.contains(is_invisible) {
        return Err("the line has a control or invisible character; remove it");
    }
    Ok(Some(item).filter(|item| !item.is_empty()))
}

/// A `#` in a password does not start a comment: truncating there would make part of the password the URL.
fn strip_comment(line: &str) -> &str {
    let is_in_password = |offset: usize| {
        let (before, after) = line.split_at(offset);
        before.split_once("://").is_some_and(|(_, authority)| !authority.contains(['/', ' ', '\t']))
            && after.split_whitespace().next().is_some_and(|word| word.contains('@'))
    };
    line.find('#').filter(|&offset| !is_in_password(offset)).map_or(line, |offset| &line[..offset]).trim()
}

/// Separators are also valid in a URL. They count as part of it in a password, a `;key=value` path parameter and a
/// query, unless another URL follows.
fn has_second_cell(item: &str) -> bool {
    let before_query = item.split('?').next().unwrap_or_default();
    let host_and_path = before_query.rsplit('@').next().unwrap_or_default();
    host_and_path.contains([',', '|'])
        || host_and_path.split(';').skip(1).any(|parameter| !parameter.contains('='))
        || item
            .split(SEPARATORS)
            .skip(1)
            .any(|cell| cell.trim_start_matches('"').starts_with("http") && cell.contains("://"))
}
