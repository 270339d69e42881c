//! Reads one configuration file. Parser messages can quote secrets, so they are discarded.

use std::path::Path;

use census_data::{Error, Result, read_text};
use serde_json::{Map, Value};

use super::clients::ConfigSource;
use super::{Client, ConfigEntry, ConfiguredServer, Inventory, Scope, ignored_keys, launcher};
use crate::command_line::CommandLine;
use crate::identity::{digest_settings, parse_url_with_host};
use crate::json_or_toml::{parse_json, parse_toml};
use crate::{Identity, redact};

/// The keys of an entry that change neither what it runs nor what it reaches. Every other key is part of its identity.
const CLIENT_PREFERENCES: [&str; 14] = [
    "type",
    "description",
    "enabled",
    "disabled",
    "timeout",
    "startup_timeout_sec",
    "tool_timeout_sec",
    "autoApprove",
    "alwaysAllow",
    "disabledTools",
    "enabled_tools",
    "disabled_tools",
    "includeTools",
    "excludeTools",
];

pub(super) fn read_servers(source: &ConfigSource, is_selected: &dyn Fn(&Path) -> bool, inventory: &mut Inventory) {
    let root = match parse_file(&source.file) {
        Ok(root) => root,
        Err(error) => return inventory.read_errors.push(error),
    };
    let has_sections = source.client == Client::ClaudeCode && source.scope == Scope::User;
    if has_sections && !(root["projects"].is_object() || root["projects"].is_null()) {
        inventory.read_errors.push(Error::invalid_input(&source.file, "`projects` is not a table by path"));
    }
    let sections = root["projects"].as_object().filter(|_| has_sections).into_iter().flatten();
    let sections = sections.map(|(project, section)| (Some(Path::new(project)), section));
    for (project, section) in [(None, &root)].into_iter().chain(sections) {
        if !project.is_none_or(is_selected) {
            continue;
        }
        let warning = ignored_keys::check_section(source, section);
        inventory.read_errors.extend(warning.map(|message| Error::invalid_input(&source.file, message)));
        match section.pointer(source.servers_pointer) {
            None | Some(Value::Null) => {}
            Some(Value::Object(table)) => {
                for (name, fields) in table {
                    let name = redact::redact_name(name).into_owned();
                    let (file, project) = (source.file.clone(), project.map(Path::to_owned));
                    match parse_server(source, ConfigEntry { file, project, name: name.clone() }, fields) {
                        Some(server) => inventory.servers.push(server),
                        None => inventory
                            .read_errors
                            .push(Error::invalid_input(&source.file, format!("{name:?} has no usable command or URL"))),
                    }
                }
            }
            Some(_) => {
                inventory.read_errors.push(Error::invalid_input(&source.file, "the servers are not a table by name"))
            }
        }
    }
}

/// Whether `source` defines a server or cannot be read.
pub(super) fn may_have_servers(source: &ConfigSource) -> bool {
    let mut inventory = Inventory::default();
    if source.may_exist() {
        read_servers(source, &|_| false, &mut inventory);
    }
    !(inventory.servers.is_empty() && inventory.read_errors.is_empty())
}

pub(super) fn parse_file(file: &Path) -> Result<Value> {
    // Opening a FIFO would block indefinitely.
    if !file.is_file() {
        return Err(Error::invalid_input(file, "is not a regular file"));
    }
    let text = read_text(file)?;
    let is_toml = file.extension().is_some_and(|extension| extension == "toml");
    let (parsed, syntax) = if is_toml { (parse_toml(&text), "TOML") } else { (parse_json(&text), "JSON") };
    parsed.map_err(|error| Error::malformed(file, error.line, format!("is not valid {syntax}")))
}

fn parse_server(source: &ConfigSource, entry: ConfigEntry, fields: &Value) -> Option<ConfiguredServer> {
    let text = |key: &str| fields[key].as_str().filter(|text| !text.trim().is_empty());
    let to_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let address = source.client.address_keys().into_iter().find_map(text);
    let prefers_address = source.client == Client::GeminiCli || text("type").is_some_and(|kind| kind != "stdio");
    let command_line = text("command").filter(|_| !(prefers_address && address.is_some())).map(|command| CommandLine {
        command: command.to_owned(),
        args: fields["args"].as_array().into_iter().flatten().map(to_text).collect(),
    });
    let mut settings: Map<_, _> = fields.as_object()?.clone();
    settings.retain(|key, _| !CLIENT_PREFERENCES.contains(&key.as_str()));
    let (identity, format1_identity, url) = match &command_line {
        Some(command_line) => {
            let variables = || fields["env"].as_object().into_iter().flatten();
            let (command, package) =
                launcher::identify_program(command_line, variables().map(|(name, _)| name.as_str()))?;
            let recorded_variables = variables().filter(|(name, _)| launcher::affects_executed_code(name));
            let mut format1_settings: Vec<_> =
                recorded_variables.map(|(name, value)| format!("{name}={}", to_text(value))).collect();
            format1_settings.sort();
            format1_settings.extend(text("cwd").into_iter().chain(address).map(str::to_owned));
            let format1_target = match package.as_ref().filter(|package| !package.altered) {
                Some(package) => command_line
                    .to_package_command(&format!("{command} {package}"))
                    .compute_format1_digest(&format1_settings),
                None => command_line.compute_format1_digest(&format1_settings),
            };
            let identify = |target| Identity::Stdio {
                entry: entry.clone(),
                command: command.clone(),
                package: package.clone(),
                target,
            };
            (identify(digest_settings(settings)?), identify(format1_target), None)
        }
        None => {
            let address = address?;
            // Clients name this key differently.
            settings.retain(|key, value| !(source.client.address_keys().contains(&key.as_str()) && value == address));
            let identity = Identity::from_address(&entry.name, address, settings);
            (identity, Identity::from_address_format1(&entry.name, address), parse_url_with_host(address))
        }
    };
    // Threat records also read `args` that a client would take as one string.
    let command_line = command_line.map(|mut command_line| {
        command_line.args.extend(text("args").map(str::to_owned));
        command_line
    });
    let address = address.map(str::to_owned);
    let ConfigEntry { file, project, name } = entry;
    let scope = if project.is_some() { Scope::Project } else { source.scope };
    let enabled = fields["enabled"] != false && fields["disabled"] != true;
    Some(ConfiguredServer {
        name,
        identity,
        format1_identity,
        url,
        address,
        command_line,
        client: source.client,
        scope,
        file,
        project,
        enabled,
    })
}
