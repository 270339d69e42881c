//! The locations of each client's configuration files.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;
use strum::Display;

/// An MCP client whose configuration can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    /// Claude Code.
    ClaudeCode,
    /// Claude Desktop.
    ClaudeDesktop,
    /// Cursor.
    Cursor,
    /// Visual Studio Code.
    Vscode,
    /// Windsurf.
    Windsurf,
    /// Codex.
    Codex,
    /// Gemini CLI.
    GeminiCli,
    /// JetBrains IDEs.
    Jetbrains,
}

/// The scope of a configuration entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scope {
    /// Applies to all of the user's projects.
    User,
    /// Applies to one project.
    Project,
}

impl Client {
    /// The keys that may contain a server's URL, in this client's order of precedence.
    pub(super) fn address_keys(self) -> [&'static str; 3] {
        match self {
            Self::GeminiCli => ["httpUrl", "url", "serverUrl"],
            Self::Windsurf => ["serverUrl", "url", "httpUrl"],
            _ => ["url", "serverUrl", "httpUrl"],
        }
    }
}

/// A candidate configuration file.
pub(super) struct ConfigSource {
    pub client: Client,
    pub scope: Scope,
    pub file: PathBuf,
    /// The JSON pointer to the table of servers.
    pub servers_pointer: &'static str,
}

impl ConfigSource {
    /// Also true for a broken link, and for a file in a configuration directory that cannot be entered.
    pub(super) fn may_exist(&self) -> bool {
        let is_absent = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        match self.file.symlink_metadata() {
            Ok(_) => true,
            Err(error) => !is_absent(error) && self.file.parent().is_some_and(Path::is_dir),
        }
    }
}

const DEFAULT_SERVERS_POINTER: &str = "/mcpServers";

const PROJECT_CONFIG_FILES: [(Client, &str, &str); 12] = [
    (Client::ClaudeCode, ".mcp.json", DEFAULT_SERVERS_POINTER),
    (Client::Cursor, ".cursor/mcp.json", DEFAULT_SERVERS_POINTER),
    (Client::Vscode, ".vscode/mcp.json", "/servers"),
    (Client::Vscode, ".vscode/settings.json", "/mcp/servers"),
    (Client::Windsurf, ".devin/mcp_config.json", DEFAULT_SERVERS_POINTER),
    (Client::Windsurf, ".devin/mcp_config.local.json", DEFAULT_SERVERS_POINTER),
    (Client::Windsurf, ".devin/config.json", DEFAULT_SERVERS_POINTER),
    (Client::Windsurf, ".devin/config.local.json", DEFAULT_SERVERS_POINTER),
    (Client::Codex, ".codex/config.toml", "/mcp_servers"),
    (Client::GeminiCli, ".gemini/settings.json", DEFAULT_SERVERS_POINTER),
    (Client::Jetbrains, ".junie/mcp/mcp.json", DEFAULT_SERVERS_POINTER),
    (Client::Jetbrains, ".ai/mcp/mcp.json", DEFAULT_SERVERS_POINTER),
];

pub(super) fn list_project_sources(project: &Path) -> [ConfigSource; PROJECT_CONFIG_FILES.len()] {
    PROJECT_CONFIG_FILES.map(|(client, file, servers_pointer)| ConfigSource {
        client,
        scope: Scope::Project,
        file: project.join(file),
        servers_pointer,
    })
}

/// The user's configuration directories.
#[derive(Clone, Debug)]
pub struct UserDirectories {
    /// The home directory.
    pub home_directory: PathBuf,
    /// The settings directory of desktop applications.
    settings: PathBuf,
    /// The data directory of packaged Windows applications.
    packages: PathBuf,
    pub(super) claude_state: PathBuf,
    pub(super) claude_settings: PathBuf,
    pub(super) gemini_settings: PathBuf,
    devin: PathBuf,
    codex: PathBuf,
    copilot: PathBuf,
}

impl UserDirectories {
    /// Resolves the directories from environment variables. Returns `None` without a home directory.
    pub fn from_env() -> Option<Self> {
        let directory = env::home_dir()?;
        let resolve_path = |variable: &str, default_path: &str| {
            env::var_os(variable)
                .filter(|path| !path.is_empty())
                .map_or_else(|| directory.join(default_path), PathBuf::from)
        };
        Some(Self {
            settings: match env::consts::OS {
                "macos" => directory.join("Library/Application Support"),
                "windows" => resolve_path("APPDATA", "AppData/Roaming"),
                _ => resolve_path("XDG_CONFIG_HOME", ".config"),
            },
            packages: resolve_path("LOCALAPPDATA", "AppData/Local").join("Packages"),
            claude_state: resolve_path("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            claude_settings: resolve_path("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
            gemini_settings: resolve_path("GEMINI_CLI_HOME", "").join(".gemini/settings.json"),
            devin: match env::consts::OS {
                "windows" => resolve_path("APPDATA", "AppData/Roaming").join("devin"),
                _ => resolve_path("XDG_CONFIG_HOME", ".config").join("devin"),
            },
            codex: resolve_path("CODEX_HOME", ".codex"),
            copilot: resolve_path("COPILOT_HOME", ".copilot"),
            home_directory: directory,
        })
    }

    pub(super) fn list_config_sources(&self) -> Vec<ConfigSource> {
        let mut files = vec![
            (Client::ClaudeCode, self.claude_state.clone(), DEFAULT_SERVERS_POINTER),
            (Client::ClaudeDesktop, self.settings.join("Claude/claude_desktop_config.json"), DEFAULT_SERVERS_POINTER),
            (Client::Cursor, self.home_directory.join(".cursor/mcp.json"), DEFAULT_SERVERS_POINTER),
            (Client::Windsurf, self.home_directory.join(".codeium/windsurf/mcp_config.json"), DEFAULT_SERVERS_POINTER),
            (Client::Windsurf, self.devin.join("mcp_config.json"), DEFAULT_SERVERS_POINTER),
            (Client::Windsurf, self.devin.join("config.json"), DEFAULT_SERVERS_POINTER),
            (Client::Codex, self.codex.join("config.toml"), "/mcp_servers"),
            (Client::GeminiCli, self.gemini_settings.clone(), DEFAULT_SERVERS_POINTER),
            (Client::Jetbrains, self.home_directory.join(".junie/mcp/mcp.json"), DEFAULT_SERVERS_POINTER),
            (Client::Jetbrains, self.home_directory.join(".ai/mcp/mcp.json"), DEFAULT_SERVERS_POINTER),
            (Client::Vscode, self.copilot.join("mcp-config.json"), DEFAULT_SERVERS_POINTER),
        ];
        for package in list_children(&self.packages) {
            if package.file_name().is_some_and(|name| name.to_string_lossy().starts_with("Claude_")) {
                let file = package.join("LocalCache/Roaming/Claude/claude_desktop_config.json");
                files.push((Client::ClaudeDesktop, file, DEFAULT_SERVERS_POINTER));
            }
        }
        for user in ["Code/User", "Code - Insiders/User"].map(|edition| self.settings.join(edition)) {
            let profiles = list_children(&user.join("profiles"));
            for profile in [user].into_iter().chain(profiles) {
                files.push((Client::Vscode, profile.join("mcp.json"), "/servers"));
                files.push((Client::Vscode, profile.join("settings.json"), "/mcp/servers"));
            }
        }
        files
            .into_iter()
            .map(|(client, file, servers_pointer)| ConfigSource { client, scope: Scope::User, file, servers_pointer })
            .collect()
    }
}

fn list_children(directory: &Path) -> BTreeSet<PathBuf> {
    directory.read_dir().into_iter().flatten().flatten().map(|child| child.path()).collect()
}
