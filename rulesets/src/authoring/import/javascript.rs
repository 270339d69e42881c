//! From JavaScript's regular expressions, without their Unicode mode, to the rulesets' dialect.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

const ANY: &str = r"[\s\S]";
const EMPTY_CLASS: &str = r"[^\s\S]";
const ANY_EXCEPT_NEWLINE: &str = r"[^\n\r\u2028\u2029]";
/// The scanner replaces these code units with placeholders, so no pattern can match them.
const UNREPRESENTABLE: [RangeInclusive<u32>; 3] = [0x17F..=0x17F, 0x212A..=0x212A, 0xD800..=0xDFFF];

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum TranslationError {
    #[error("unsupported flag `{0}`")]
    Flag(char),
    #[error("unsupported look-ahead")]
    LookAhead,
    #[error(
        "unsupported look-behind: only a negative one of one character at the start of an alternative is supported"
    )]
    LookBehind,
    #[error("unsupported look-behind in a rule with guards, which would include its character in the match")]
    GuardedLookBehind,
    #[error("unsupported back-references and octal escapes")]
    BackReference,
    #[error("unsupported inline modifiers")]
    Modifier,
    #[error("unsupported surrogates, characters beyond U+FFFF, U+017F and U+212A")]
    Unrepresentable,
    #[error("bad pattern: {0}")]
    Syntax(&'static str),
}

pub(super) fn translate(source: &str, flags: &str, has_guards: bool) -> Result<String, BTreeSet<TranslationError>> {
    let errors = flags.chars().filter(|flag| !matches!(flag, 'i' | 's')).map(TranslationError::Flag).collect();
    let mut parser = Parser { rest: source, dot_all: flags.contains('s'), look_behinds: 0, errors };
    let translated = parser.parse_alternatives(true, 0);
    if !parser.rest.is_empty() {
        parser.record_error(TranslationError::Syntax("a `)` closes no group"));
    }
    if has_guards && parser.look_behinds > 0 {
        parser.record_error(TranslationError::GuardedLookBehind);
    }
    if parser.errors.is_empty() { Ok(translated) } else { Err(parser.errors) }
}

/// The value of an escape or a class member.
enum Unit {
    CodeUnit(u32),
    /// The letter of `\d`, `\w`, `\s` or an opposite, which mean the same in both dialects.
    Set(char),
}

struct Parser<'s> {
    rest: &'s str,
    dot_all: bool,
    look_behinds: usize,
    errors: BTreeSet<TranslationError>,
}

impl<'s> Parser<'s> {
    const MAX_DEPTH: usize = 100;

    /// Records `error` and returns a placeholder, so that parsing continues and reports later errors.
    fn record_error(&mut self, error: TranslationError) -> String {
        self.errors.insert(error);
        String::new()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'s str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| _ = self.take(c.len_utf8()))
    }

    /// `is_leading` is true if no part of the pattern precedes the alternatives.
    fn parse_alternatives(&mut self, is_leading: bool, depth: usize) -> String {
        let (mut output, mut is_first) = (String::new(), true);
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            let is_bar = self.eat("|");
            output += &if is_bar { "|".to_owned() } else { self.parse_term(is_leading && is_first, depth) };
            is_first = is_bar;
        }
        output
    }

    fn parse_term(&mut self, is_leading: bool, depth: usize) -> String {
        if let Some(assertion) = ["^", "$", r"\b", r"\B"].into_iter().find(|assertion| self.eat(assertion)) {
            return assertion.to_owned();
        }
        if !self.parse_quantifier().is_empty() {
            return self.record_error(TranslationError::Syntax("a quantifier has nothing to repeat"));
        }
        let earlier_look_behinds = self.look_behinds;
        let atom = if self.eat("(") { self.parse_group(is_leading, depth) } else { self.parse_character() };
        let quantifier = self.parse_quantifier();
        if !quantifier.is_empty() && self.look_behinds > earlier_look_behinds {
            self.record_error(TranslationError::LookBehind);
        }
        atom + quantifier
    }

    /// Empty when there is none: a brace that does not begin one is an ordinary character.
    fn parse_quantifier(&mut self) -> &'s str {
        let is_count = |bounds: &&str| {
            let (min, max) = bounds.split_once(',').unwrap_or((bounds, ""));
            !min.is_empty() && min.bytes().chain(max.bytes()).all(|byte| byte.is_ascii_digit())
        };
        let bounds = self.rest.strip_prefix('{').and_then(|rest| Some(rest.split_once('}')?.0)).filter(is_count);
        let length = bounds.map_or(usize::from(self.rest.starts_with(['*', '+', '?'])), |bounds| bounds.len() + 2);
        self.take(length + usize::from(length > 0 && self.rest[length..].starts_with('?')))
    }

    fn parse_group(&mut self, is_leading: bool, depth: usize) -> String {
        if depth == Self::MAX_DEPTH {
            self.rest = "";
            return self.record_error(TranslationError::Syntax("its groups nest too deeply"));
        }
        if self.eat("?=") || self.eat("?!") {
            self.record_error(TranslationError::LookAhead);
        } else if self.eat("?<=") {
            self.record_error(TranslationError::LookBehind);
        } else if self.eat("?<!") {
            match self.parse_single_character().filter(|_| is_leading) {
                Some(excluded) if self.eat(")") => {
                    self.look_behinds += 1;
                    return format!("(?:^|[^{excluded}])");
                }
                _ => _ = self.record_error(TranslationError::LookBehind),
            }
        } else if self.eat("?<") {
            self.rest = self.rest.split_once('>').map_or("", |(_name, rest)| rest);
        } else if !self.eat("?:") && self.eat("?") {
            self.record_error(TranslationError::Modifier);
        }
        let inner = self.parse_alternatives(is_leading, depth + 1);
        if !self.eat(")") {
            self.record_error(TranslationError::Syntax("a group is not closed"));
        }
        format!("(?:{inner})")
    }

    /// Parses a class or character that ends its group. Otherwise consumes nothing and returns `None`.
    fn parse_single_character(&mut self) -> Option<String> {
        let start = self.rest;
        let is_special = start.starts_with(['(', ')', '|', '^', '$'])
            || [r"\b", r"\B"].iter().any(|assertion| start.starts_with(assertion));
        let atom = self.parse_character();
        if is_special || !self.rest.starts_with(')') {
            self.rest = start;
            return None;
        }
        Some(atom)
    }

    /// Anything that matches one character.
    fn parse_character(&mut self) -> String {
        if self.eat(".") {
            if self.dot_all { ANY } else { ANY_EXCEPT_NEWLINE }.to_owned()
        } else if self.eat("[") {
            self.parse_class()
        } else {
            let unit = self.parse_unit(false);
            self.format_unit(&unit)
        }
    }

    fn parse_class(&mut self) -> String {
        let negation = if self.eat("^") { "^" } else { "" };
        let mut members = String::new();
        while !self.eat("]") {
            if self.rest.is_empty() {
                return self.record_error(TranslationError::Syntax("a class is not closed"));
            }
            let first = self.parse_unit(true);
            members += &self.format_unit(&first);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let last = self.parse_unit(true);
                // Beside a set such as `\w`, a hyphen is only a hyphen.
                members += match (&first, &last) {
                    (&Unit::CodeUnit(first), &Unit::CodeUnit(last)) => {
                        self.require_representable(first..=last);
                        "-"
                    }
                    _ => r"\-",
                };
                members += &self.format_unit(&last);
            }
        }
        match (members.is_empty(), negation) {
            (true, "") => EMPTY_CLASS.to_owned(),
            (true, _) => ANY.to_owned(),
            (false, _) => format!("[{negation}{members}]"),
        }
    }

    fn parse_unit(&mut self, in_class: bool) -> Unit {
        let is_escaped = self.eat("\\");
        let is_control = |c: char| c.is_ascii_alphabetic() || in_class && (c.is_ascii_digit() || c == '_');
        if is_escaped && self.rest.strip_prefix('c').is_some_and(|rest| !rest.starts_with(is_control)) {
            return Unit::CodeUnit('\\'.into());
        }
        let Some(c) = self.next() else {
            self.record_error(TranslationError::Syntax("unexpected end of pattern"));
            return Unit::CodeUnit(0);
        };
        Unit::CodeUnit(match c {
            _ if !is_escaped => c.into(),
            'd' | 'D' | 'w' | 'W' | 's' | 'S' => return Unit::Set(c),
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0A,
            'v' => 0x0B,
            'f' => 0x0C,
            'r' => 0x0D,
            'c' => self.next().map_or(0, |letter| u32::from(letter) % 32),
            'x' => self.parse_hexadecimal(2).unwrap_or(c.into()),
            'u' => self.parse_hexadecimal(4).unwrap_or(c.into()),
            '0' if !self.rest.starts_with(|c: char| c.is_digit(8)) => 0,
            _ => {
                if c.is_ascii_digit() || c == 'k' && self.rest.starts_with('<') {
                    self.record_error(TranslationError::BackReference);
                }
                c.into()
            }
        })
    }

    fn parse_hexadecimal(&mut self, digits: usize) -> Option<u32> {
        self.rest.get(..digits).filter(|text| text.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        u32::from_str_radix(self.take(digits), 16).ok()
    }

    fn require_representable(&mut self, units: RangeInclusive<u32>) {
        let overlaps = |range: &RangeInclusive<u32>| range.start() <= units.end() && units.start() <= range.end();
        if *units.end() > 0xFFFF || UNREPRESENTABLE.iter().any(overlaps) {
            self.record_error(TranslationError::Unrepresentable);
        }
    }

    fn format_unit(&mut self, unit: &Unit) -> String {
        match *unit {
            Unit::Set(letter) => format!(r"\{letter}"),
            Unit::CodeUnit(code) => {
                self.require_representable(code..=code);
                match char::from_u32(code).filter(|&c| c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric()) {
                    Some(c) => regex_syntax::escape(&c.to_string()),
                    None => format!(r"\u{code:04X}"),
                }
            }
        }
    }
}
