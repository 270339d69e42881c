//! Detection and redaction of secrets in URLs.

mod detect;
mod parameters;
mod text;

pub use detect::{is_secret_key, is_secret_value};
pub use parameters::{REDACTED, UrlSecret, split_url_secrets};
pub use text::{find_url_end, is_url_terminator, redact_url_path, redact_url_secrets};
