//! The rulesets' regular expression dialect: term expansion and parsing.

use std::borrow::Cow;
use std::collections::BTreeMap;

use regex_syntax::ParserBuilder;
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::{Class, Hir, HirKind};

/// Unicode's white space as JavaScript has it: with U+FEFF, without U+0085.
const SPACE: &str = r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
const WORD: &str = "0-9A-Za-z_";
/// The end of the Adlam block: no later letter has a lower-case mapping.
const LAST_CASED_CHARACTER: char = '\u{1e95f}';
const MAX_EXPANDED_BYTES: usize = 1 << 16;
/// Counted with repetitions expanded. Checked at parse time, so that compilation cannot fail later.
const MAX_PATTERN_SIZE: usize = 200_000;

/// A set of branches must fit in a `u64` mask.
const MAX_BRANCHES: usize = u64::BITS as usize;

/// Replaces each `{{name}}` with its term in a non-capturing group, and removes line breaks and indentation.
pub(crate) fn expand(pattern: &str, terms: &BTreeMap<String, String>) -> Result<String, String> {
    substitute(pattern, terms, ["(?:", ")"])
}

pub(crate) fn substitute(
    pattern: &str,
    terms: &BTreeMap<String, String>,
    [before, after]: [&str; 2],
) -> Result<String, String> {
    let (mut pattern, mut search_start, mut substitutions) = (strip_layout(pattern).into_owned(), 0, 0);
    while let Some(open) = find_byte_pair(&pattern, search_start, b'{')
        && let Some(close) = find_byte_pair(&pattern, open + 2, b'}')
    {
        let name = &pattern[open + 2..close];
        let term = terms.get(name).ok_or_else(|| format!("unknown term `{name}`"))?;
        pattern.replace_range(open..close + 2, &[before, &strip_layout(term), after].concat());
        search_start = open;
        substitutions += 1;
        if pattern.len().max(substitutions) > MAX_EXPANDED_BYTES {
            return Err("its terms refer to themselves, or make it longer than 64 KiB".to_owned());
        }
    }
    Ok(pattern)
}

/// Much faster on short texts than `str::find`, which has a setup cost.
fn find_byte_pair(text: &str, from: usize, byte: u8) -> Option<usize> {
    text.as_bytes()[from..].array_windows().position(|pair| *pair == [byte; 2]).map(|offset| from + offset)
}

pub(crate) fn strip_layout(pattern: &str) -> Cow<'_, str> {
    if pattern.contains('\n') { pattern.lines().map(str::trim_start).collect() } else { pattern.into() }
}

/// Parses case-sensitively: case folding is slow, and the prefilter folds its literals itself.
pub(crate) fn parse(source: &str) -> Result<Hir, String> {
    match regex_syntax::parse(&translate(source)) {
        Ok(hir) if hir.properties().look_set().contains_word_unicode() => {
            Err("`\\b` and `\\B` are the only word boundaries".to_owned())
        }
        Ok(hir) if compute_size(&hir) <= MAX_PATTERN_SIZE => Ok(hir),
        Ok(_) => Err(format!("it is over the limit of {MAX_PATTERN_SIZE} items with repetitions expanded")),
        Err(regex_syntax::Error::Parse(error)) => Err(error.kind().to_string()),
        Err(regex_syntax::Error::Translate(error)) => Err(error.kind().to_string()),
        Err(other) => Err(other.to_string()),
    }
}

/// Splits `source` into its top-level alternatives. The last includes any beyond [`MAX_BRANCHES`].
pub(crate) fn split_branches(source: &str) -> Vec<&str> {
    // A flag such as `(?s)` also applies to the later alternatives.
    let sets_flags = |branch: &Ast| {
        let parts = if let Ast::Concat(concat) = branch { &concat.asts } else { std::slice::from_ref(branch) };
        parts.iter().any(|part| matches!(part, Ast::Flags(_)))
    };
    match &ast::parse::Parser::new().parse(source) {
        Ok(Ast::Alternation(top)) if !top.asts.iter().any(sets_flags) => {
            let starts: Vec<usize> =
                top.asts.iter().take(MAX_BRANCHES).map(|branch| branch.span().start.offset).collect();
            let ends = starts[1..].iter().map(|next| next - "|".len()).chain([source.len()]);
            starts.iter().zip(ends).map(|(&start, end)| &source[start..end]).collect()
        }
        _ => vec![source],
    }
}

/// Panics unless [`parse`] accepts `source`.
pub(crate) fn parse_case_insensitive(source: &str) -> Hir {
    ParserBuilder::new().case_insensitive(true).build().parse(&translate(source)).expect("parsed before")
}

/// Whether `source` names an upper-case letter in any way: literally, as an escape, or through a range or a named class.
pub(crate) fn has_uppercase(source: &str) -> bool {
    /// Fails at the first such item.
    struct LowercaseChecker;

    impl ast::Visitor for LowercaseChecker {
        type Output = ();
        type Err = ();

        fn finish(self) -> Result<(), ()> {
            Ok(())
        }

        fn visit_pre(&mut self, node: &Ast) -> Result<(), ()> {
            match node {
                Ast::Literal(literal) if literal.c.is_uppercase() => Err(()),
                Ast::ClassUnicode(_) => Err(()),
                _ => Ok(()),
            }
        }

        fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
            let range = match item {
                ClassSetItem::Literal(literal) => literal.c..=literal.c,
                ClassSetItem::Range(range) => range.start.c..=range.end.c,
                ClassSetItem::Ascii(_) | ClassSetItem::Unicode(_) => return Err(()),
                _ => return Ok(()),
            };
            let lacks_lowercase = |c: char| c.is_uppercase() && !c.to_lowercase().all(|lower| range.contains(&lower));
            if range.clone().take_while(|&c| c <= LAST_CASED_CHARACTER).any(lacks_lowercase) { Err(()) } else { Ok(()) }
        }
    }

    let is_trivial = !source.contains(|c: char| c.is_uppercase() || c == '[')
        && !["\\p", "\\u", "\\x"].iter().any(|escape| source.contains(escape));
    !is_trivial && !ast::parse::Parser::new().parse(source).is_ok_and(|ast| ast::visit(&ast, LowercaseChecker).is_ok())
}

/// Makes `\w`, `\d` and `\b` ASCII. Classes nest in this syntax, so the same replacement is valid inside brackets.
fn translate(source: &str) -> String {
    let mut output = String::with_capacity(source.len() * 2);
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some('w')) => output.extend(["[", WORD, "]"]),
            (_, Some('W')) => output.extend(["[^", WORD, "]"]),
            (_, Some('s')) => output.extend(["[", SPACE, "]"]),
            (_, Some('S')) => output.extend(["[^", SPACE, "]"]),
            (_, Some('d')) => output.push_str("[0-9]"),
            (_, Some('D')) => output.push_str("[^0-9]"),
            (_, Some('b')) => output.push_str(r"(?-u:\b)"),
            (_, Some('B')) => output.push_str(r"(?-u:\B)"),
            (c, escaped) => output.extend([c].into_iter().chain(escaped)),
        }
    }
    output
}

fn compute_size(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        HirKind::Repetition(repeat) => {
            compute_size(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(compute_size).fold(1, usize::saturating_add),
    }
}
