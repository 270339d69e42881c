//! Heuristics that classify keys and values as secrets.

/// A word of a key names a secret if it contains one of these, as `accesstoken` does.
const SECRET_INFIXES: &[&str] =
    &["apikey", "credential", "passcode", "passphrase", "passwd", "password", "secret", "sessionid", "token"];
/// A word also names a secret if it ends in one of these. As prefixes they would match `author` and `keyword`.
const SECRET_SUFFIXES: &[&str] = &[
    "accesscode",
    "assertion",
    "auth",
    "authcode",
    "authentication",
    "authorization",
    "bearer",
    "cookie",
    "creds",
    "hmac",
    "jwt",
    "key",
    "keys",
    "pwd",
    "sessid",
    "session",
    "signature",
    "ticket",
];
/// A word also names a secret if it equals one of these.
const SECRET_WORDS: &[&str] = &["cred", "otp", "pass", "pat", "pin", "pw", "sas", "sid", "sig", "tok"];
/// Secrets only as a whole key: Azure Functions' `code` is one, and `country_code` is not.
const SECRET_KEYS: &[&str] = &["code", "k"];
/// A key that ends in one of these words says where or how a secret is used, as `TOKEN_URL` and `auth_mode` do.
const SETTING_WORDS: &[&str] =
    &["command", "dir", "endpoint", "file", "host", "method", "mode", "path", "server", "type", "uri", "url"];
/// Token prefixes of widely used services. `eyJ` is `{"` in base64, as in a JWT.
const TOKEN_PREFIXES: &[&str] = &[
    "AIza",
    "AKIA",
    "eyJ",
    "fc-",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "hf_",
    "rk_",
    "sk-",
    "sk_",
    "tvly-",
    "xoxb-",
    "xoxp-",
];
/// The minimum length of a value that is a secret regardless of its key.
const MIN_RANDOM_BYTES: usize = 16;

/// Whether `key`, a query key, option or variable name in any letter case, names a secret.
pub fn is_secret_key(key: &str) -> bool {
    let words = split_key_words(key);
    let is_secret_word = |word: &String| {
        SECRET_INFIXES.iter().any(|infix| word.contains(infix))
            || SECRET_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
            || SECRET_WORDS.contains(&word.as_str())
            || words.len() == 1 && SECRET_KEYS.contains(&word.as_str())
    };
    words.iter().any(is_secret_word) && words.last().is_some_and(|word| !SETTING_WORDS.contains(&word.as_str()))
}

/// Splits `key` into lower-case words, at each non-letter and each camel-case boundary.
fn split_key_words(key: &str) -> Vec<String> {
    let is_same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let words = key.as_bytes().chunk_by(is_same_word).filter(|word| word[0].is_ascii_alphabetic());
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

/// Whether the decoded query `value` is a secret under any key: it is random, or a URL or JSON with a secret inside.
///
/// Identifiers such as UUIDs match too. So this decides what to show, never what may change unnoticed.
pub fn is_secret_value(value: &str) -> bool {
    let has_secret_member = |member: &str| {
        member.split_once(['=', ':']).is_some_and(|(key, value)| !value.is_empty() && is_secret_key(key))
    };
    let has_userinfo = |url: &str| url.split('/').next().is_some_and(|authority| authority.contains('@'));
    value
        .split(|c: char| !c.is_ascii_alphanumeric() && !"+-_".contains(c))
        .any(|word| is_token(word) || is_random(word))
        || value.split(['?', '&', ';', ',', '{']).any(has_secret_member)
        || value.split("://").skip(1).any(has_userinfo)
}

/// Whether `word` has a known token prefix or is long base64. Unlike [`is_random`], this matches no UUID or hash.
pub(super) fn is_token(word: &str) -> bool {
    let contains = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
    let is_base64 =
        word.len() >= 2 * MIN_RANDOM_BYTES && contains(u8::is_ascii_uppercase) && contains(u8::is_ascii_lowercase);
    (is_base64 || TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))) && is_random(word)
}

/// Whether some [`MIN_RANDOM_BYTES`] of `word` mix letters, digits or letter case as words and version numbers do not.
fn is_random(word: &str) -> bool {
    let is_class_change = |[a, b]: &[u8; 2]| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit() || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    word.as_bytes().windows(MIN_RANDOM_BYTES).any(|window| {
        window.iter().all(u8::is_ascii_alphanumeric) && window.iter().any(u8::is_ascii_digit)
            || window.array_windows().filter(|pair| is_class_change(pair)).count() >= 4
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_keys_match_in_every_spelling() {
        let secret = "token access_token APIKEY tavilyApiKey api-key X-Amz-Signature sig code auth DB_PASSWORD key2 \
                      --client-secret auth[bearer] JSESSIONID token_value myPAT";
        secret.split_whitespace().for_each(|key| assert!(is_secret_key(key), "{key}"));
        let harmless = "server tools author keyword design TOKEN_URL SSH_KEY_PATH auth_mode PATH country_code ключ";
        harmless.split_whitespace().for_each(|key| assert!(!is_secret_key(key), "{key}"));
    }
}
