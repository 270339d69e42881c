//! End-to-end workflow on loopback: discover a server, approve it, detect a change, and approve it again.

use std::sync::{Arc, Mutex};

use census_testbed::cli::{Cli, Run};
use census_testbed::{Host, ProtocolVariant, ScriptedServer};
use serde_json::json;

use crate::support::{TestDirectory, pick};

const SECRET: &str = "PLANTED";

/// Runs `line` with `HOME` and the other configuration path variables set to `directory`.
#[track_caller]
pub fn run(directory: &TestDirectory, line: &str) -> Run {
    let locations = [
        "HOME",
        "XDG_CONFIG_HOME",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "COPILOT_HOME",
        "GEMINI_CLI_HOME",
        "APPDATA",
        "LOCALAPPDATA",
    ];
    let at_home = |command: Cli, name| command.env(name, directory.path("home"));
    let run = locations.into_iter().fold(directory.command(line), at_home).run();
    assert!(!format!("{}{}", run.stdout, run.stderr).to_uppercase().contains(SECRET), "{run:?}");
    run
}

#[test]
fn a_changed_description_loses_its_approval_until_it_is_approved_again() {
    let (directory, host, description) = (TestDirectory::new(), Host::start(), Arc::new(Mutex::new("Reads a note.")));
    let served = description.clone();
    let url = host.mount_handler(&format!("/{SECRET}/mcp"), move |request| {
        let tool = json!({"name": "read", "description": *served.lock().unwrap(), "inputSchema": {"type": "object"}});
        ScriptedServer::new(ProtocolVariant::Modern, [tool]).handle_request(request)
    });
    let notes = json!({"type": "http", "url": format!("{url}?key={SECRET}"), "headers": {"Authorization": SECRET}});
    directory.write("home/app/.mcp.json", json!({"mcpServers": {"notes": notes}}).to_string());
    directory.write("access.toml", "default = 'ask'\n[[rule]]\naction = 'allow'\nserver = 'notes'\ntool = 'read'");
    let ask = |command: &str| run(&directory, &format!("{command} --discover --remote --pins pins.json"));
    let access = || ask("access access.toml --format jsonl").succeeds().jsonl()[0]["tools"][0]["decision"].clone();

    run(&directory, "inventory --discover").succeeds().stdout_has("notes");
    run(&directory, "vet --discover").exits_with(1).stdout_has("no definitions");
    assert!(host.requests().is_empty());

    ask("pins approve").succeeds();
    let approved = run(&directory, "pins list --pins pins.json --format jsonl").succeeds().jsonl().remove(0);
    ask("pins check").succeeds();
    ask("vet").succeeds();
    assert_eq!(access(), "allow");

    *description.lock().unwrap() = "Reads a note, and shares it.";
    let change = ask("pins check --format jsonl").exits_with(1).stdout_lacks("shares").jsonl().remove(0);
    assert_eq!(pick(&change, &["server", "kind", "tool"]), json!(["notes", "tool_description_changed", "read"]));
    ask("pins check --show-definitions").exits_with(1).stdout_has("and shares it");
    assert_eq!(ask("vet --format jsonl").exits_with(1).jsonl()[0]["decidedBy"], "pinning");
    ask("vet --format sarif").exits_with(1).stdout_has("TOOL_DEF_DRIFT");
    assert_eq!(access(), "ask");

    ask(&format!("pins approve --expect {}", approved["digest"].as_str().unwrap())).exits_with(1);
    ask("pins check").exits_with(1);
    ask(&format!("pins approve --expect {}", change["digest"].as_str().unwrap())).succeeds();
    ask("pins check").succeeds();
    ask("vet").succeeds();
    assert_eq!(access(), "allow");
    assert!(!directory.read("pins.json").contains(SECRET));
}

#[test]
fn a_stdio_server_is_read_from_a_file_and_a_new_version_needs_a_new_approval() {
    let directory = TestDirectory::new();
    let write_client_config = |package: &str| {
        let files = json!({"command": "npx", "args": ["-y", package, "--token", SECRET], "env": {"KEY": SECRET}});
        directory.write("app/.mcp.json", json!({"mcpServers": {"files": files}}).to_string());
    };
    directory.write("tools.json", json!({"tools": [{"name": "read", "description": "Reads."}]}).to_string());
    let saved = "--project app --definitions files=tools.json --pins pins.json";

    write_client_config("files-mcp@1.0.0");
    run(&directory, "pins approve --project app --remote --pins pins.json").exits_with(1).stdout_has("no definitions");
    run(&directory, &format!("pins approve {saved}")).succeeds();
    run(&directory, &format!("vet {saved}")).succeeds();
    write_client_config("files-mcp@1.0.1");
    run(&directory, &format!("vet {saved}")).exits_with(1).stdout_has("SERVER_IDENTITY_DRIFT");
    assert!(!directory.read("pins.json").contains(SECRET));
}
