//! Glob patterns that match a whole name, with `*` for any text.

pub(crate) fn matches_glob(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |remaining, literal| Some(remaining.split_once(literal)?.1))
        })
        .is_some()
}
