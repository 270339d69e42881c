//! Makes a Unicode regex engine see text as JavaScript's does without its Unicode mode.
//!
//! There a character beyond U+FFFF counts twice in every length and window, and case folding never crosses into ASCII.
//! So a filler follows each such character, and placeholders replace the two letters that fold into ASCII.

use std::borrow::Cow;

use crate::matchers::case_folding::replace_non_ascii;

const FILLER: char = '\u{10FFFF}';
const PLACEHOLDERS: [(char, char); 2] = [('\u{212A}', '\u{10FFFE}'), ('\u{17F}', '\u{10FFFD}')];

pub(super) fn to_code_units(text: &str) -> Cow<'_, str> {
    replace_non_ascii(text, |c| match PLACEHOLDERS.iter().find(|(letter, _)| *letter == c) {
        Some((_, placeholder)) => Some(placeholder.to_string()),
        None => (c.len_utf16() == 2).then(|| [c, FILLER].iter().collect()),
    })
}

pub(super) fn restore(units: &str) -> String {
    if !units.as_bytes().contains(&0xF4) {
        return units.to_owned();
    }
    let restore_letter =
        |c| PLACEHOLDERS.iter().find(|(_, placeholder)| *placeholder == c).map_or(c, |(letter, _)| *letter);
    units.chars().filter(|&c| c != FILLER).map(restore_letter).collect()
}
