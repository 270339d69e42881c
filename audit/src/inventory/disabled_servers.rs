//! Applies the lists of disabled server names that some clients store separately from the entries.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Client, ConfiguredServer, Scope, UserDirectories, config};

pub(super) fn apply_disabled_lists(home: &UserDirectories, servers: &mut [ConfiguredServer]) {
    let mut files = HashMap::new();
    for server in servers {
        for (file, pointer) in locate_disabled_lists(home, server) {
            // An unreadable list disables no server.
            let root = files.entry(file).or_insert_with_key(|file| config::parse_file(file).unwrap_or_default());
            let names = root.pointer(&pointer).and_then(|list| list.as_array());
            server.enabled &= !names.into_iter().flatten().any(|name| *name == *server.name);
        }
    }
}

/// Returns the file and JSON pointer of each list that can disable `server`.
fn locate_disabled_lists(home: &UserDirectories, server: &ConfiguredServer) -> Vec<(PathBuf, String)> {
    let in_section = |project: &Path, key: &str| {
        let project = project.to_string_lossy().replace('~', "~0").replace('/', "~1");
        (home.claude_state.clone(), format!("/projects/{project}/{key}"))
    };
    match (server.client, &server.project, server.file.parent()) {
        (Client::ClaudeCode, Some(project), _) => vec![in_section(project, "disabledMcpServers")],
        (Client::ClaudeCode, None, Some(project)) if server.scope == Scope::Project => {
            let settings = [".claude/settings.json", ".claude/settings.local.json"].map(|file| project.join(file));
            let settings = settings.into_iter().chain([home.claude_settings.clone()]);
            let sections = ["disabledMcpServers", "disabledMcpjsonServers"].map(|key| in_section(project, key));
            settings.map(|file| (file, "/disabledMcpjsonServers".to_owned())).chain(sections).collect()
        }
        (Client::GeminiCli, ..) => {
            [&server.file, &home.gemini_settings].map(|file| (file.clone(), "/mcp/excluded".to_owned())).into()
        }
        _ => Vec::new(),
    }
}
