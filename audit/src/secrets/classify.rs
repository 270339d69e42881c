//! Classifies names and values as secrets.
//!
//! [`census_data::is_secret_key`] selects values to redact, so it prefers false positives. This module selects values
//! that may change undetected, so it prefers false negatives. Its rules are part of pin format 2: changing one changes
//! stored identities.

/// Endings of a name's last word that always mean a credential, as in `PGPASSWORD`.
const SECRET_SUFFIXES: &str = "token secret password passwd passphrase apikey accesskey secretkey";
/// Last words that always mean a credential.
const SECRET_WORDS: &str = "pass pat jwt bearer authorization";
/// Last words that can also name a mode or a resource, as in `--auth none`.
const AMBIGUOUS_WORDS: &str = "auth credential credentials signature sig cookie session code";
/// Words before `key` that make it a credential.
const SECRET_KEY_KINDS: &str = "api access secret private auth license app application subscription encryption";
/// Words before `key` that make it a trust anchor or a target.
const PUBLIC_KEY_KINDS: &str = "public pub host verify trusted feed config project tenant workspace space server";
/// Words that may follow the one that matters, as in `API_KEY_PROD`.
const QUALIFIERS: &str = "prod production dev test staging live base base64 b64 hex value";
/// First words of a switch, which has no value, or a Boolean one.
const SWITCH_VERBS: &str = "no use with without enable disable require skip allow ask prompt show print read has";
/// Values that set a mode.
const MODE_VALUES: &str = "true false yes no on off none null auto";

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The confidence that a name or a position marks its value as a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SecretName {
    /// Such as `API_KEY`.
    Certain,
    /// Such as `STRIPE_KEY` or `SORT_KEY`: only a random value is a secret.
    Ambiguous,
    /// The credential before the `@` of a URL.
    UserInfo,
}

impl SecretName {
    /// Classifies the name of a variable, option, header or query parameter.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let mut words = split_words(name);
        while words.pop_if(|word| is_listed(QUALIFIERS, word) || word.parse::<u32>().is_ok()).is_some() {}
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [first, _, ..] if is_listed(SWITCH_VERBS, first) => None,
            [.., last] if SECRET_SUFFIXES.split(' ').any(|suffix| last.ends_with(suffix)) => Some(Self::Certain),
            [.., last] if is_listed(SECRET_WORDS, last) => Some(Self::Certain),
            // `PWD` alone is the working directory.
            ["key"] | [.., _, "pwd"] | [.., "access", "key", "id"] => Some(Self::Certain),
            [.., kind, "key"] if is_listed(SECRET_KEY_KINDS, kind) => Some(Self::Certain),
            [.., kind, "key"] => (!is_listed(PUBLIC_KEY_KINDS, kind)).then_some(Self::Ambiguous),
            [.., last] => is_listed(AMBIGUOUS_WORDS, last).then_some(Self::Ambiguous),
            [] => None,
        }
    }

    /// Classifies the key of a JSON member, where `key` is usually the name in a name-value pair.
    pub(super) fn from_object_key(key: &str) -> Option<Self> {
        if key == "key" { Some(Self::Ambiguous) } else { Self::from_name(key) }
    }

    /// Whether `value` is a credential, and not a path, a host, an option, an assignment or a mode.
    pub(super) fn accepts(self, value: &str) -> bool {
        if self == Self::UserInfo {
            return !value.is_empty();
        }
        let is_drive_path = matches!(value.as_bytes(), [_, b':', b'/' | b'\\', ..]);
        let is_path_or_option = is_drive_path || value.starts_with(['/', '\\', '.', '~', '-', '@', '!']);
        let is_assignment = value.starts_with('=') || value.trim_end_matches('=').contains('=');
        let is_location = value.contains("://") || value.contains("./") || has_extension(value);
        // Base64 has slashes too.
        let must_be_random = self == Self::Ambiguous || value.contains(['/', '\\']);
        !(value.is_empty() || is_listed(MODE_VALUES, value) || is_path_or_option || is_assignment || is_location)
            && (!must_be_random || is_random(value))
    }
}

/// Splits at punctuation and at camel case boundaries, into lowercase words.
fn split_words(name: &str) -> Vec<String> {
    let is_same_word = |left: &u8, right: &u8| !(left.is_ascii_lowercase() && right.is_ascii_uppercase());
    let parts = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words = parts.flat_map(|part| part.as_bytes().chunk_by(is_same_word));
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

/// Whether `value` ends like a file name or a host, as in `server.pem` or `db.example:5432`.
fn has_extension(value: &str) -> bool {
    let extension = value.rsplit_once('.').and_then(|(_, rest)| rest.split([':', '/']).next()).unwrap_or_default();
    (1..=10).contains(&extension.len()) && extension.chars().all(|c| c.is_ascii_alphanumeric())
}

/// Whether `value` has a longer word, or more changes between lowercase, uppercase and digits, than a name would.
fn is_random(value: &str) -> bool {
    let words = || value.split(|c: char| !c.is_ascii_alphanumeric());
    let classify = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = words().flat_map(|word| word.as_bytes().array_windows());
    let change_count = pairs.filter(|[left, right]| classify(left) != classify(right)).count();
    words().any(|word| word.len() >= 20) || (value.len() >= 16 && change_count >= 6)
}

/// Whether `c` can neither end a word nor start an expansion, in `sh`, `cmd`, a query or a list of options.
pub(super) fn is_shell_safe(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.+/=~:@!%".contains(c)
}

/// Whether no shell would split or expand `value`. `%` may start a percent-encoded byte, but no variable of `cmd`.
pub(super) fn is_shell_literal(value: &str) -> bool {
    let starts_with_byte = |rest: &str| rest.get(..2).is_some_and(|digits| u8::from_str_radix(digits, 16).is_ok());
    value.chars().all(is_shell_safe) && value.split('%').skip(1).all(starts_with_byte)
}

/// Whether `value` is one word in which no client expands a variable or a command.
pub(super) fn is_literal_value(value: &str) -> bool {
    let has_expansion = value.starts_with(['$', '%', '{']) || ["${", "$(", "`"].iter().any(|mark| value.contains(mark));
    !has_expansion && !value.contains(|c: char| c.is_whitespace() || c.is_control())
}
