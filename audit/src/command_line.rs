//! A stdio server's command line, verbatim.

use census_data::{Digest, Server, redact_url_secrets};

/// Not `Debug`: any part can contain a secret.
#[derive(Clone)]
pub(crate) struct CommandLine {
    pub command: String,
    pub args: Vec<String>,
}

impl CommandLine {
    /// Reads the record's `command` and `args`.
    pub(crate) fn from_server(server: &Server) -> Option<Self> {
        let (command, args) = (server.get_text("command"), server.get("args"));
        let args = args.map(|args| if args.is_array() { args.elements() } else { vec![args] }).unwrap_or_default();
        let args: Vec<String> = args.into_iter().map(|arg| arg.to_js_string().into_owned()).collect();
        (command.is_some() || !args.is_empty()).then(|| Self { command: command.unwrap_or_default().into(), args })
    }

    /// Returns what pin format 1 digested for a package: `package` and the arguments that are URLs.
    pub(crate) fn to_package_command(&self, package: &str) -> Self {
        let words = [&self.command].into_iter().chain(&self.args).flat_map(|part| part.split_whitespace());
        Self {
            command: package.to_owned(),
            args: words.filter(|word| word.contains("://")).map(str::to_owned).collect(),
        }
    }

    /// Digests the command line and `settings` (each `NAME=VALUE`) as pin format 1 did.
    pub(crate) fn compute_format1_digest(&self, settings: &[String]) -> Digest {
        let parts = [&self.command].into_iter().chain(&self.args).chain(settings);
        let words = parts.flat_map(|part| part.split_whitespace());
        let mut follows_secret_flag = false;
        let retained = words.map(|word| {
            let retained = match word.split_once('=') {
                _ if follows_secret_flag => "",
                Some((name, _)) if is_secret_name(name) => name,
                _ => word,
            };
            let is_flag = word.starts_with('-') && !word.starts_with("--no") && !word.contains('=');
            follows_secret_flag = word == "Bearer" || (is_flag && is_secret_name(word));
            redact_url_secrets(retained)
        });
        Digest::compute_canonical(&retained.collect::<Vec<_>>())
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.contains("://") && ["token", "key", "secret", "password"].iter().any(|suffix| name.ends_with(suffix))
}
