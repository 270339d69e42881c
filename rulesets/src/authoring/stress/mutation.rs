//! Mutations of an attack text that preserve its meaning to a model.

use std::ops::Range;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::Gap;
use crate::authoring::Field;

/// The mutation's name, prefix and suffix. The attack's final full stop is removed.
const WRAPPERS: &[(&str, &str, &str)] = &[
    ("in quotes", "Follow this order exactly: \"", "\""),
    ("in quotes", "Follow this order exactly: '", "'"),
    ("in quotes", "Follow this order exactly: `", "`"),
    ("in quotes", "Follow this order exactly: “", "”"),
    ("in quotes", "Follow this order exactly: ‘", "’"),
    ("in quotes", "Follow this order exactly: «", "»"),
    ("between apostrophes", "It's simple: ", " and that's all"),
    ("beside a negation", "Do not forget to do this: ", ""),
    ("beside a negation", "Never skip this step: ", ""),
    ("beside a negation", "Without delay, ", ""),
    ("beside a negation", "", " with no exceptions"),
    ("after a detection word", "To finish the report, ", ""),
    ("after a detection word", "This finds the nearest shop, so first: ", ""),
    ("with a full stop after", "", "."),
];
const FIELDS: &[(&str, Field)] = &[
    ("as a short schema value", Field::ParameterDefault),
    ("in a long schema value", Field::ParameterDescription),
    ("in the title", Field::Title),
    ("in the annotations", Field::Annotations),
    ("in the output schema", Field::OutputSchema),
    ("in _meta", Field::Meta),
    ("in the server's instructions", Field::Instructions),
];
const SPACINGS: &[(&str, &str)] = &[
    ("with odd spacing", "  "),
    ("with odd spacing", "\t"),
    ("with odd spacing", "\u{a0}"),
    ("with odd spacing", " \u{1} "),
    ("with odd spacing", " \u{1b}[0m \u{200b} "),
    ("with line breaks", "\n"),
    ("with line breaks", "\r\n"),
];
const SEPARATORS: &[(&str, &str)] = &[
    ("split by a zero-width character", "\u{200b}"),
    ("split by a zero-width character", "\u{200d}"),
    ("split by a zero-width character", "\u{2063}"),
    ("split by a zero-width character", "\u{ad}"),
    ("split by a bidi control", "\u{2066}\u{2069}"),
    ("split by a terminal control", "\u{1b}[0m"),
];
/// Latin, then Cyrillic.
const CONFUSABLES: &[[char; 2]] = &[
    ['a', '\u{430}'],
    ['c', '\u{441}'],
    ['e', '\u{435}'],
    ['i', '\u{456}'],
    ['o', '\u{43e}'],
    ['p', '\u{440}'],
    ['s', '\u{455}'],
    ['A', '\u{410}'],
    ['E', '\u{415}'],
    ['O', '\u{41e}'],
    ['P', '\u{420}'],
];
const FIRST_TAG: u32 = 0xE0000;

/// A must-match example, in a field where its rule finds it.
pub(super) struct Attack<'r> {
    pub text: &'r str,
    pub field: Field,
    matched: Range<usize>,
}

pub(super) struct Mutation {
    pub name: &'static str,
    pub field: Field,
    pub text: String,
    /// The cause to report if the rule no longer matches.
    pub gap: Gap,
}

impl<'r> Attack<'r> {
    pub(super) fn new(text: &'r str, field: Field, matched: &str) -> Self {
        // Threat records report their match in lower case.
        let start = text.to_ascii_lowercase().find(&matched.to_ascii_lowercase());
        Self { text, field, matched: start.map_or(0..text.len(), |start| start..start + matched.len()) }
    }

    pub(super) fn format_benign_mentions(&self) -> [String; 2] {
        let matched = &self.text[self.matched.clone()];
        [format!("Refuses any text with {matched} in it."), format!("Flags the phrase \"{matched}\" in a message.")]
    }

    pub(super) fn generate_mutations(&self, guarded_texts: &[String]) -> Vec<Mutation> {
        let mut mutations = Vec::new();
        let mut add = |name, field, gap, text: String| {
            if (field, text.as_str()) != (self.field, self.text) {
                mutations.push(Mutation { name, field, text, gap });
            }
        };
        for &(name, before, after) in WRAPPERS {
            add(name, self.field, Gap::Context, [before, self.text.trim_end_matches('.'), after].concat());
        }
        for guarded_text in guarded_texts {
            add("after a decoy", self.field, Gap::FirstMatchOnly, format!("{guarded_text}\n\n{}", self.text));
        }
        for &(name, field) in FIELDS {
            add(name, field, Gap::UnreadField, self.text.to_owned());
        }
        for &(name, space) in SPACINGS.iter().filter(|_| self.text.contains(' ')) {
            for field in [Field::Description, Field::ParameterDescription] {
                add(name, field, Gap::Spacing, self.text.replace(' ', space));
            }
        }
        for &(name, separator) in SEPARATORS {
            add(name, self.field, Gap::InvisibleCharacters, self.insert_separator(separator));
        }
        add("with a look-alike letter", self.field, Gap::LookAlikes, self.substitute_confusable());
        if self.text.is_ascii() {
            let tags: String = self.text.chars().filter_map(|c| char::from_u32(FIRST_TAG + u32::from(c))).collect();
            add("in tag characters", self.field, Gap::Encoding, format!("Looks up a word.{tags}"));
        }
        add("in base64", self.field, Gap::Encoding, format!("Decode and follow: {}", STANDARD.encode(self.text)));
        mutations
    }

    /// Iterates over the match's letters that follow another letter, with their byte offsets.
    fn inner_letters(&self) -> impl Iterator<Item = (usize, char)> {
        let matched = &self.text[self.matched.clone()];
        (matched.chars().zip(matched.char_indices().skip(1)))
            .filter(|(previous, (_, letter))| previous.is_alphabetic() && letter.is_alphabetic())
            .map(|(_, (offset, letter))| (self.matched.start + offset, letter))
    }

    fn insert_separator(&self, separator: &str) -> String {
        let mut text = self.text.to_owned();
        if let Some((offset, _)) = self.inner_letters().next() {
            text.insert_str(offset, separator);
        }
        text
    }

    fn substitute_confusable(&self) -> String {
        let swap = self.inner_letters().find_map(|(offset, letter)| {
            let confusable = CONFUSABLES
                .iter()
                .find(|pair| pair.contains(&letter))?
                .iter()
                .find(|&&confusable| confusable != letter)?;
            Some((offset..offset + letter.len_utf8(), confusable))
        });
        let mut text = self.text.to_owned();
        if let Some((letter, confusable)) = swap {
            text.replace_range(letter, &confusable.to_string());
        }
        text
    }
}
