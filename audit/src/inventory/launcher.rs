//! Determines statically which package a command line would run.

use super::{Ecosystem, Package};
use crate::command_line::CommandLine;
use crate::program::{get_program_stem, redact_program, split_command};

const LAUNCHERS: [(&str, &[&str], Ecosystem); 10] = [
    ("npx", &[], Ecosystem::Npm),
    ("npm", &["exec"], Ecosystem::Npm),
    ("npm", &["x"], Ecosystem::Npm),
    ("pnpm", &["dlx"], Ecosystem::Npm),
    ("pnpx", &[], Ecosystem::Npm),
    ("yarn", &["dlx"], Ecosystem::Npm),
    ("bunx", &[], Ecosystem::Npm),
    ("bun", &["x"], Ecosystem::Npm),
    ("uvx", &[], Ecosystem::Pypi),
    ("uv", &["tool", "run"], Ecosystem::Pypi),
];

/// Whether a variable points a launcher at another index, configuration or package.
fn alters_package_source(variable: &str) -> bool {
    const TOOLS: [&str; 6] = ["NPM_CONFIG_", "PNPM_CONFIG_", "YARN_", "BUN_", "UV_", "PIP_"];
    const SETTING_KEYWORDS: [&str; 9] =
        ["REGISTR", "INDEX", "FIND_LINKS", "CONFIG", "RC_FILE", "OVERRIDE", "PACKAGE", "CALL", "SHELL"];
    let variable = variable.to_ascii_uppercase();
    let setting = TOOLS.iter().find_map(|tool| variable.strip_prefix(tool)).unwrap_or_default();
    SETTING_KEYWORDS.iter().any(|keyword| setting.contains(keyword))
}

/// Whether pins of format 1 recorded a variable's value.
pub(super) fn affects_executed_code(variable: &str) -> bool {
    const LOADERS: [&str; 6] = ["PATH", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "LD_PRELOAD", "DOCKER_HOST"];
    alters_package_source(variable) || LOADERS.iter().any(|loader| loader.eq_ignore_ascii_case(variable))
}

enum FlagKind {
    Switch,
    TakesValue,
    NamesPackage,
    AltersSource,
}

fn classify_flag(ecosystem: Ecosystem, name: &str) -> Option<FlagKind> {
    Some(match (ecosystem, name) {
        (Ecosystem::Npm, "-p" | "--package") | (Ecosystem::Pypi, "--from") => FlagKind::NamesPackage,
        (_, "--registry" | "--userconfig" | "--config-file" | "--index" | "--index-url" | "--default-index")
        | (_, "--extra-index-url" | "--find-links" | "--with" | "--with-editable" | "--with-requirements")
        | (Ecosystem::Npm, "-c" | "--call")
        | (Ecosystem::Pypi, "-i" | "-f" | "-w") => FlagKind::AltersSource,
        (_, "-p" | "--python" | "--cache" | "--cache-dir" | "--loglevel" | "--directory" | "--env-file")
        | (Ecosystem::Pypi, "--python-preference" | "--prerelease" | "--resolution" | "--exclude-newer")
        | (Ecosystem::Pypi, "--link-mode" | "--refresh-package" | "--color") => FlagKind::TakesValue,
        (_, "--" | "-y" | "--yes" | "-q" | "--quiet" | "-s" | "--silent" | "--bun" | "--no-install" | "--offline")
        | (_, "--prefer-online" | "--prefer-offline" | "--ignore-scripts" | "--isolated" | "--refresh")
        | (_, "--no-cache" | "--native-tls" | "--no-progress")
        | (Ecosystem::Pypi, "-n" | "-v" | "--verbose" | "-U" | "--upgrade" | "--reinstall" | "--no-config")
        | (Ecosystem::Pypi, "--managed-python" | "--no-managed-python" | "--no-python-downloads") => FlagKind::Switch,
        _ => return None,
    })
}

/// Returns the redacted program, and the package if it is a launcher. `variables` are the names of the
/// environment variables.
pub(super) fn identify_program<'a>(
    command_line: &CommandLine,
    mut variables: impl Iterator<Item = &'a str>,
) -> Option<(String, Option<Package>)> {
    let mut words = split_command(&command_line.command)?;
    let program = redact_program(&words)?;
    words.extend(command_line.args.iter().cloned());
    let mut altered = variables.any(alters_package_source);
    loop {
        words = match &words[..] {
            [cmd, rest @ ..] if get_program_stem(cmd) == "cmd" => {
                let line = parse_cmd_arguments(rest).unwrap_or_default();
                altered |= line.iter().any(|word| word.contains(['&', '|']) && !word.contains("://"));
                line
            }
            [env, rest @ ..] if get_program_stem(env) == "env" => rest.to_vec(),
            [setting, rest @ ..] if let Some((name, _)) = setting.split_once('=') => {
                altered |= alters_package_source(name);
                rest.to_vec()
            }
            _ => return Some((program, parse_package(&words, altered))),
        };
    }
}

/// Returns the words of the command that follows `cmd /c`.
fn parse_cmd_arguments(args: &[String]) -> Option<Vec<String>> {
    let mut switches = args.iter().take_while(|arg| arg.starts_with('/'));
    let index = switches.position(|switch| switch.eq_ignore_ascii_case("/c"))?;
    let (line, rest) = args[index + 1..].split_first()?;
    Some([&split_command(line)?[..], rest].concat())
}

/// Whether `program` contains the name of `package`, since a package's executables are unknown offline.
fn is_own_program(package: &Package, program: &str) -> bool {
    let name = package.name.rsplit('/').next().unwrap_or_default();
    let normalize = |text: &str| text.to_ascii_lowercase().replace(['_', '.'], "-");
    !program.contains(['/', '\\', ' ']) && normalize(program).contains(&normalize(name))
}

fn parse_package(words: &[String], mut altered: bool) -> Option<Package> {
    let (program, args) = words.split_first()?;
    let program = get_program_stem(program);
    let &(_, mut subcommands, ecosystem) = LAUNCHERS.iter().find(|(name, subcommands, _)| {
        *name == program && subcommands.first().is_none_or(|subcommand| args.iter().any(|arg| arg == subcommand))
    })?;
    let mut args = args.iter().map(String::as_str);
    let mut package_option = None;
    // npm also parses the options after the package, up to `--`.
    let mut takes_later_options = program == "npm";
    while let Some(arg) = args.next() {
        takes_later_options &= arg != "--";
        if !arg.starts_with('-') {
            match subcommands {
                [subcommand, rest @ ..] if *subcommand == arg => subcommands = rest,
                [_, ..] => return None,
                [] => {
                    let package = Package::parse(ecosystem, package_option.unwrap_or(arg))?;
                    let mut later = args.take_while(|arg| takes_later_options && *arg != "--");
                    altered |= later.any(|arg| {
                        arg.starts_with('-') && !matches!(classify_flag(ecosystem, arg), Some(FlagKind::Switch))
                    });
                    altered |= package_option.is_some() && !is_own_program(&package, arg);
                    return Some(Package { altered, ..package });
                }
            }
            continue;
        }
        let (name, value) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
        match classify_flag(ecosystem, name) {
            Some(FlagKind::Switch) => {}
            Some(flag) => {
                let value = value.or_else(|| args.next())?;
                altered |=
                    matches!((&flag, package_option), (FlagKind::AltersSource, _) | (FlagKind::NamesPackage, Some(_)));
                package_option = package_option.or(matches!(flag, FlagKind::NamesPackage).then_some(value));
            }
            None if value.is_some() => altered = true,
            // What follows may be this flag's value, and so a secret.
            None => return None,
        }
    }
    Some(Package { altered, ..Package::parse(ecosystem, package_option?)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identify_package(command: &str, args: &[&str], variables: &[&str]) -> Option<Package> {
        let args = args.iter().copied().map(str::to_owned).collect();
        let command_line = CommandLine { command: command.to_owned(), args };
        identify_program(&command_line, variables.iter().copied()).unwrap().1
    }

    #[test]
    fn identifies_package_of_launcher() {
        let cases: [(&str, &[&str], &str); 9] = [
            ("npx", &["-y", "@acme/notes@1.2.3"], "npm:@acme/notes@1.2.3"),
            ("npx -y notes", &[], "npm:notes"),
            ("C:\\node\\NPX.CMD", &["notes"], "npm:notes"),
            ("npx", &["--package=notes", "notes-cli"], "npm:notes"),
            ("pnpm", &["dlx", "notes"], "npm:notes"),
            ("cmd", &["/c", "npx", "-y", "notes"], "npm:notes"),
            ("env", &["DEBUG=1", "npx", "notes"], "npm:notes"),
            ("uvx", &["--python", "3.12", "Notes_Server==2.0"], "pypi:notes-server@2.0"),
            ("uv", &["tool", "run", "notes[all]"], "pypi:notes"),
        ];
        for (command, args, expected) in cases {
            let actual = identify_package(command, args, &[]).map(|package| (package.to_string(), package.altered));
            assert_eq!(actual, Some((expected.to_owned(), false)), "{command} {args:?}");
        }
    }

    #[test]
    fn marks_package_as_altered_when_executed_code_can_differ() {
        let cases: [(&str, &[&str], &[&str]); 6] = [
            ("npx", &["--registry", "https://mirror.example", "notes"], &[]),
            ("npx", &["notes"], &["npm_config_registry"]),
            ("npx", &["-p", "notes", "other"], &[]),
            ("npx", &["--unknown=1", "notes"], &[]),
            ("uvx", &["--with", "extra", "notes"], &[]),
            ("cmd", &["/c", "npx", "notes", "&", "other"], &[]),
        ];
        for (command, args, variables) in cases {
            let actual = identify_package(command, args, variables).map(|package| (package.name, package.altered));
            assert_eq!(actual, Some(("notes".to_owned(), true)), "{command} {args:?} {variables:?}");
        }
    }

    #[test]
    fn identifies_no_package_without_launcher_and_package_name() {
        let cases: [(&str, &[&str]); 6] = [
            ("node", &["server.js"]),
            ("npm", &["run", "start"]),
            ("npx", &[]),
            ("npx", &["./notes"]),
            ("npx", &["notes.tgz"]),
            ("npx", &["--unknown", "secret", "notes"]),
        ];
        for (command, args) in cases {
            assert_eq!(identify_package(command, args, &[]), None, "{command} {args:?}");
        }
    }
}
