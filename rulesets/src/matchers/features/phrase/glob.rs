//! A word with `*` at either end.

#[derive(Clone, Debug)]
pub(super) enum Glob {
    Prefix(Box<[u8]>),
    Suffix(Box<[u8]>),
    Substring(Box<[u8]>),
}

impl Glob {
    /// Returns `None` if `*` occurs anywhere but at the start or end.
    pub(super) fn parse(source_text: &str) -> Option<Self> {
        let kind = match (source_text.starts_with('*'), source_text.ends_with('*')) {
            (true, true) => Self::Substring,
            (true, false) => Self::Suffix,
            (false, _) => Self::Prefix,
        };
        let part = source_text.trim_matches('*');
        (!part.contains('*')).then(|| kind(part.as_bytes().into()))
    }

    #[inline]
    pub(super) fn is_match(&self, word: &[u8]) -> bool {
        // The first byte nearly always differs, so a byte loop is faster than a slice comparison call.
        let matches_at = |offset: usize, part: &[u8]| part.iter().zip(&word[offset..]).all(|(a, b)| a == b);
        let (Self::Prefix(part) | Self::Suffix(part) | Self::Substring(part)) = self;
        word.len().checked_sub(part.len()).is_some_and(|last| match self {
            Self::Prefix(_) => matches_at(0, part),
            Self::Suffix(_) => matches_at(last, part),
            Self::Substring(_) => (0..last + 1).any(|offset| matches_at(offset, part)),
        })
    }
}
