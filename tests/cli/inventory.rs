//! `inventory`: discovery, classification and secret redaction.

use census_data::snapshot::{CrawlInfo, SnapshotWriter};
use census_data::{Endpoint, Outcome, ProbeResult, RegistryEntry};
use census_testbed::cli::Run;
use jiff::{SignedDuration, Timestamp};
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use crate::end_to_end::run;
use crate::support::{TestDirectory, pick, server};
use crate::vet::POISON;

const SECRET: &str = "hunter2";

#[track_caller]
fn run_inventory(directory: &TestDirectory, line: &str) -> Run {
    let command = directory.command(&format!("inventory {line}")).env("HOME", directory.path("home"));
    let overrides =
        ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "LOCALAPPDATA"];
    let run = overrides.into_iter().fold(command, |command, name| command.env(name, "")).run();
    assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{run:?}");
    run
}

/// Returns the servers by name, after asserting that no output format contains `SECRET`.
#[track_caller]
fn list_servers(directory: &TestDirectory, line: &str) -> Map<String, Value> {
    run_inventory(directory, line).succeeds();
    let servers = run_inventory(directory, &format!("{line} --format jsonl")).succeeds().jsonl();
    assert_eq!(run_inventory(directory, &format!("{line} --format json")).json()["servers"], json!(servers));
    let named: Map<_, _> = servers.iter().map(|one| (one["name"].as_str().unwrap().to_owned(), one.clone())).collect();
    assert_eq!(named.len(), servers.len(), "a server is listed twice");
    named
}

pub fn write_client_config(directory: &TestDirectory, file: &str, servers: Value) {
    directory.write(file, json!({"mcpServers": servers}).to_string());
}

pub fn create_launch(line: &str) -> Value {
    let words: Vec<&str> = line.split(' ').chain(["--token", SECRET]).collect();
    json!({"command": words[0], "args": words[1..], "env": {"KEY": SECRET}})
}

#[test]
fn every_client_config_format_is_parsed() {
    let directory = TestDirectory::new();
    let settings = if cfg!(target_os = "macos") { "home/Library/Application Support" } else { "home/.config" };
    let files = [
        ("claude-code", "home/.claude.json", "mcpServers.url"),
        ("claude-code", "app/.mcp.json", "mcpServers.url"),
        ("claude-desktop", &format!("{settings}/Claude/claude_desktop_config.json"), "mcpServers.url"),
        ("cursor", "home/.cursor/mcp.json", "mcpServers.url"),
        ("cursor", "app/.cursor/mcp.json", "mcpServers.url"),
        ("vscode", &format!("{settings}/Code/User/mcp.json"), "servers.url"),
        ("vscode", &format!("{settings}/Code/User/profiles/a/mcp.json"), "servers.url"),
        ("vscode", "home/.copilot/mcp-config.json", "mcpServers.url"),
        ("vscode", "app/.vscode/mcp.json", "servers.url"),
        ("windsurf", "home/.codeium/windsurf/mcp_config.json", "mcpServers.serverUrl"),
        ("windsurf", "home/.config/devin/mcp_config.json", "mcpServers.url"),
        ("windsurf", "home/.config/devin/config.json", "mcpServers.url"),
        ("windsurf", "app/.devin/mcp_config.json", "mcpServers.url"),
        ("windsurf", "app/.devin/mcp_config.local.json", "mcpServers.url"),
        ("windsurf", "app/.devin/config.json", "mcpServers.url"),
        ("windsurf", "app/.devin/config.local.json", "mcpServers.url"),
        (
            "claude-desktop",
            "home/AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json",
            "mcpServers.url",
        ),
        ("codex", "home/.codex/config.toml", "mcp_servers.url"),
        ("codex", "app/.codex/config.toml", "mcp_servers.url"),
        ("gemini-cli", "home/.gemini/settings.json", "mcpServers.httpUrl"),
        ("gemini-cli", "app/.gemini/settings.json", "mcpServers.url"),
        ("jetbrains", "home/.junie/mcp/mcp.json", "mcpServers.url"),
        ("jetbrains", "app/.junie/mcp/mcp.json", "mcpServers.url"),
        ("jetbrains", "home/.ai/mcp/mcp.json", "mcpServers.url"),
        ("jetbrains", "app/.ai/mcp/mcp.json", "mcpServers.url"),
    ];
    let url = format!("https://me:{SECRET}@a.example/{SECRET}?key={SECRET}#{SECRET}");
    for (_, file, keys) in files {
        let (table, key) = keys.split_once('.').unwrap();
        let fields = format!("{{{key:?}: {url:?}, \"headers\": {{\"Key\": {SECRET:?}}},}}");
        let json = format!("\u{feff}// mine\n{{{table:?}: {{{file:?}: /* here */ {fields},}},}}");
        directory
            .write(file, if file.ends_with(".toml") { format!("[{table}.{file:?}]\n{key} = {url:?}") } else { json });
    }
    let servers = list_servers(&directory, "--project app --project home");
    assert_eq!(servers.len(), files.len());
    for (client, file, _) in files {
        let scope = if file.starts_with("app") { "project" } else { "user" };
        assert_eq!(pick(&servers[file], &["client", "scope", "standing"]), json!([client, scope, "unknown"]));
        assert_eq!(pick(&servers[file]["identity"], &["scheme", "host", "port"]), json!(["https", "a.example", 443]));
    }
}

#[test]
fn a_project_section_counts_only_for_its_project() {
    let directory = TestDirectory::new();
    directory
        .write("app/.vscode/settings.json", json!({"mcp": {"servers": {"old": create_launch("node")}}}).to_string());
    let section = |name: &str| json!({"mcpServers": {name: create_launch("node")}});
    let projects = json!({directory.path("app").to_str().unwrap(): section("here"), "/elsewhere": section("there")});
    directory.write("home/.claude.json", json!({"projects": projects}).to_string());
    assert_eq!(list_servers(&directory, "--project app").keys().collect::<Vec<_>>(), ["here", "old"]);
    assert!(list_servers(&directory, "").is_empty());
}

#[test]
fn launchers_give_their_package_and_no_other_argument() {
    let cases = [
        ("npx -y @acme/files@1.2.0", json!(["npm", "@acme/files", "1.2.0", false])),
        ("/usr/bin/npx -p files@2 files", json!(["npm", "files", "2", false])),
        ("npm exec --yes --package=files -- mcp-files", json!(["npm", "files", null, false])),
        ("pnpm --silent dlx files@latest", json!(["npm", "files", "latest", false])),
        ("yarn dlx files", json!(["npm", "files", null, false])),
        ("bunx --bun files", json!(["npm", "files", null, false])),
        ("bun x files", json!(["npm", "files", null, false])),
        ("cmd /c npx.cmd files", json!(["npm", "files", null, false])),
        ("env KEY=hunter2 npx files", json!(["npm", "files", null, false])),
        ("uvx -p 3.13 My_Files[all]==1.0", json!(["pypi", "my-files", "1.0", false])),
        ("uv tool run --from files@1.0 files", json!(["pypi", "files", "1.0", false])),
        ("npx --registry https://a.example/hunter2 files", json!(["npm", "files", null, true])),
        ("cmd /d /s /c npx files", json!(["npm", "files", null, false])),
        ("uvx -n --python-preference system files", json!(["pypi", "files", null, false])),
        ("npx -y -p files node other.js", json!(["npm", "files", null, true])),
        ("uvx --from files python other.py", json!(["pypi", "files", null, true])),
        ("npm exec files --registry=https://a.example --", json!(["npm", "files", null, true])),
        ("env npm_config_@a:registry=x npx files", json!(["npm", "files", null, true])),
        ("env BUN_CONFIG_REGISTRY=x bunx files", json!(["npm", "files", null, true])),
        ("env UV_FIND_LINKS=x uvx files", json!(["pypi", "files", null, true])),
        ("uvx --with more files", json!(["pypi", "files", null, true])),
    ];
    let without =
        ["npx --otp hunter2 files", "npx files@https://a.example/hunter2", "uvx ./hunter2", "bun run hunter2"];
    let directory = TestDirectory::new();
    let lines = cases.iter().map(|(line, _)| *line).chain(without);
    let mut servers: Map<_, _> = lines.enumerate().map(|(at, line)| (at.to_string(), create_launch(line))).collect();
    servers.insert("line".into(), json!({"command": "KEY='a hunter2' npx -y files --key hunter2"}));
    write_client_config(&directory, ".mcp.json", servers.into());
    let servers = list_servers(&directory, "");
    let package = |at: usize| &servers[&at.to_string()]["identity"]["package"];
    for (at, (line, expected)) in cases.iter().enumerate() {
        assert_eq!(pick(package(at), &["ecosystem", "name", "version", "altered"]), *expected, "{line}");
    }
    assert!((0..without.len()).all(|at| package(cases.len() + at).is_null()));
    assert_eq!(servers["line"]["identity"]["package"]["name"], "files");
}

#[test]
fn invalid_config_is_reported_and_others_are_read() {
    let directory = TestDirectory::new();
    directory.write(".cursor/mcp.json", "{\n\"mcpServers\": {\n\"a\": hunter2 }}");
    directory.write(".codex/config.toml", "[mcp_servers.a]\ntoken = hunter2");
    write_client_config(&directory, ".gemini/settings.json", json!(SECRET));
    write_client_config(
        &directory,
        ".mcp.json",
        json!({"odd": SECRET, "good": create_launch("node"), "unset": {"url": "${URL}/hunter2"}}),
    );
    run_inventory(&directory, "")
        .stderr_has("mcp.json: line 3")
        .stderr_has("config.toml: line 2")
        .stderr_has("\"odd\" has no");
    assert_eq!(run_inventory(&directory, "--format json").json()["problems"].as_array().unwrap().len(), 4);
    assert_eq!(list_servers(&directory, "").keys().collect::<Vec<_>>(), ["good", "unset"]);
    run_inventory(&directory, "--project missing").exits_with(2);
    directory.write("approved.toml", "\nhosts = ['https://a.example/hunter2']");
    run_inventory(&directory, "--approved approved.toml").exits_with(2).stderr_has("approved.toml: line 2");
}

#[test]
fn discovery_reports_exceeded_limit() {
    let directory = TestDirectory::new();
    for folder in ["a", "b/2/3/4", "b/2/3/4/5", "a/node_modules/x"] {
        write_client_config(&directory, &format!("home/{folder}/.mcp.json"), json!({folder: create_launch("node")}));
    }
    directory.write("home/a/editor/.vscode/settings.json", "{}");
    for (line, servers, bounds) in [
        ("--discover", 2, json!(["max-depth"])),
        ("--discover --max-depth 5 --max-projects 3", 3, json!([])),
        ("--discover --max-projects 1", 1, json!(["max-projects"])),
        ("--search-root home/b", 2, json!([])),
    ] {
        let result = run_inventory(&directory, &format!("{line} --format json")).succeeds().json();
        assert_eq!((result["servers"].as_array().unwrap().len(), &result["boundsHit"]), (servers, &bounds), "{line}");
    }
    run_inventory(&directory, "--discover").stderr_has("--max-depth");
    run_inventory(&directory, "--discover --max-depth 9").exits_with(2);
    run_inventory(&directory, "--discover --max-projects 4097").exits_with(2);
}

fn write_snapshot(directory: &TestDirectory, folder: &str, hours_old: i64) {
    let mut writer = SnapshotWriter::create(&directory.path(folder)).unwrap();
    for name in ["weather", "calendar", "calendor"] {
        let url = format!("https://{name}.example/mcp");
        let packages = json!([{"registryType": "npm", "identifier": name, "version": "1.0.0"}]);
        let item = json!({"name": format!("acme/{name}"), "remotes": [{"url": url}], "packages": packages});
        let tools = vec![to_raw_value(&server(name, "Adds.")["tools"][0]).unwrap()];
        let answer = ProbeResult { endpoint: Endpoint::new(url, Outcome::Ok), tools };
        writer.add_entry(&RegistryEntry::from_item(&item.to_string()).unwrap(), &[answer]).unwrap();
    }
    let at = Timestamp::now() - SignedDuration::from_hours(hours_old);
    let crawl = CrawlInfo { registry: None, started_at: at, finished_at: at, settings: Map::new(), sampled: false };
    writer.finalize(Some(crawl), Vec::new()).unwrap();
}

#[test]
fn each_registry_status_has_reason_until_snapshot_is_stale() {
    let remote = |url: &str| json!({"url": format!("{url}?key={SECRET}")});
    let cases = [
        ("package", create_launch("npx calendar@1.0.0"), "known", None),
        ("same", remote("https://calendar.example/mcp/"), "known", None),
        ("unlisted", create_launch("npx weather"), "unapproved", Some("not-approved")),
        ("old", create_launch("npx calendar@0.9.0"), "diverging", Some("version")),
        ("index", create_launch("npx --registry=hunter2 calendar"), "diverging", Some("altered-launch")),
        ("path", remote("https://calendar.example/hunter2"), "diverging", Some("endpoint")),
        ("plain", remote("http://calendar.example/mcp"), "diverging", Some("endpoint")),
        ("changed", remote("https://calendar.example/mcp"), "diverging", Some("tools")),
        ("typo", create_launch("npx waether"), "look-alike", Some("resembles")),
        ("cyrillic", remote("https://wеаther.example/mcp"), "look-alike", Some("resembles")),
        ("listed-typo", create_launch("npx calendor"), "look-alike", Some("resembles")),
        ("python", create_launch("uvx weather"), "unknown", Some("not-listed")),
        ("script", create_launch("node hunter2.js"), "unknown", Some("unidentified")),
    ];
    let directory = TestDirectory::new();
    write_client_config(
        &directory,
        ".mcp.json",
        cases.iter().map(|(name, fields, ..)| (*name, fields.clone())).collect(),
    );
    directory.write("approved.toml", "servers = ['acme/calendar']\npackages = ['npm:calendar', 'npm:weather@2.0.0']");
    directory.write_lines("same.json", &[server("s", "Adds.")]);
    directory.write_lines("changed.json", &[server("s", "Subtracts.")]);
    write_snapshot(&directory, "fresh", 47);
    write_snapshot(&directory, "stale", 49);
    let line = "--approved approved.toml --definitions same=same.json --definitions changed=changed.json --registry";
    let (fresh, stale) =
        (list_servers(&directory, &format!("{line} fresh")), list_servers(&directory, &format!("{line} stale")));
    let summarize_status = |server: &Value| json!([server["standing"], server["reasons"][0]["kind"]]);
    for (name, _, registry_status, reason) in cases {
        assert_eq!(summarize_status(&fresh[name]), json!([registry_status, reason]), "{name}");
        assert_eq!(summarize_status(&stale[name]), json!(["unknown", "stale-snapshot"]), "{name}");
    }
    assert_eq!(list_servers(&directory, "--registry fresh")["unlisted"]["standing"], "known");
    run_inventory(&directory, "--registry stale").stdout_has("13 unknown. Unknown does not mean safe.");
    run_inventory(&directory, "--registry fresh --definitions nobody=same.json")
        .exits_with(2)
        .stderr_has("not configured");
}

#[test]
fn command_line_is_split_without_file_system_access() {
    let cases = [
        (json!({"command": "/Users/Jo Doe/bin/one"}), json!(["/Users/Jo Doe/bin/one", null])),
        (
            json!({"command": r"C:\Program Files (x86)\npx.cmd files"}),
            json!([r"C:\Program Files (x86)\npx.cmd", "files"]),
        ),
        (json!({"command": "/opt/node hunter2/x.js"}), json!(["/opt/node", null])),
        (json!({"command": "/opt/server hunter2 --key a/hunter2"}), json!(["/opt/server", null])),
        (json!({"command": "cmd", "args": ["/c", "npx -y files"]}), json!(["cmd", "files"])),
        (json!({"command": "API_KEY= hunter2 node x.js"}), json!(["…", null])),
        (json!({"command": "host/s/hunter2/mcp"}), json!(["host/…", null])),
    ];
    let directory = TestDirectory::new();
    for (fields, expected) in cases {
        write_client_config(&directory, ".mcp.json", json!({"a": fields}));
        let identity = &list_servers(&directory, "")["a"]["identity"];
        assert_eq!(json!([identity["command"], identity["package"]["name"]]), expected);
    }
}

#[test]
fn key_precedence_and_disabled_servers_are_client_specific() {
    let directory = TestDirectory::new();
    let both = json!({"command": "node", "httpUrl": "https://a.example", "url": "https://b.example"});
    let gemini =
        json!({"mcpServers": {"both": both, "excluded": create_launch("node")}, "mcp": {"excluded": ["excluded"]}});
    directory.write("home/.gemini/settings.json", gemini.to_string());
    write_client_config(
        &directory,
        ".mcp.json",
        json!({"on": create_launch("node"), "declined": create_launch("node"), "unset": create_launch("node")}),
    );
    directory.write(".claude/settings.local.json", json!({"disabledMcpjsonServers": ["unset"]}).to_string());
    let section = json!({
        "mcpServers": {"off": create_launch("node")}, "disabledMcpServers": ["off"], "disabledMcpjsonServers": ["declined"],
    });
    let project = directory.path("").canonicalize().unwrap();
    directory.write("home/.claude.json", json!({"projects": {project.to_str().unwrap(): section}}).to_string());
    let mut servers = list_servers(&directory, "");
    assert_eq!((servers.len(), &servers["both"]["identity"]["host"]), (6, &json!("a.example")));
    servers.retain(|_, server| server["enabled"] == true);
    assert_eq!(servers.keys().collect::<Vec<_>>(), ["both", "on"]);
    let moved = directory
        .command("inventory")
        .env("HOME", directory.path("none"))
        .env("GEMINI_CLI_HOME", directory.path("home"));
    moved.run().succeeds().stdout_has("gemini-cli");
}

#[test]
fn registry_entry_matches_only_its_listed_versions() {
    let directory = TestDirectory::new();
    let npm = |name: &str, version: &str| json!({"registryType": "npm", "identifier": name, "version": version});
    let mut writer = SnapshotWriter::create(&directory.path("crawl")).unwrap();
    for (name, status) in [("files", "active"), ("ageing", "deprecated"), ("removed", "deleted")] {
        let remotes = json!([{"url": format!("https://shared.example/{name}")}]);
        let server = json!({"name": name, "packages": [npm(name, "1.0.0"), npm(name, "2.0.0")], "remotes": remotes});
        let item =
            json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": {"status": status}}});
        writer.add_entry(&RegistryEntry::from_item(&item.to_string()).unwrap(), &[]).unwrap();
    }
    let at = Timestamp::now();
    let crawl = CrawlInfo { registry: None, started_at: at, finished_at: at, settings: Map::new(), sampled: false };
    writer.finalize(Some(crawl), Vec::new()).unwrap();
    let cases = [
        ("second", create_launch("npx files@2.0.0"), json!(["known", null, true])),
        ("saved", create_launch("npx files"), json!(["known", "tools-not-seen", true])),
        ("index", create_launch("npx --registry=x files"), json!(["diverging", "altered-launch", false])),
        ("ageing", create_launch("npx ageing"), json!(["diverging", "deprecated", false])),
        ("removed", create_launch("npx removed"), json!(["diverging", "deleted", false])),
        ("shared", json!({"url": "https://shared.example/other"}), json!(["unknown", "shared-host", false])),
    ];
    write_client_config(
        &directory,
        ".mcp.json",
        cases.iter().map(|(name, fields, _)| (*name, fields.clone())).collect(),
    );
    directory.write("approved.json", r#"{"servers": ["files"]}"#);
    directory.write_lines("tools.json", &[server("s", "Adds.")]);
    let servers = list_servers(&directory, "--registry crawl --approved approved.json --definitions saved=tools.json");
    for (name, _, expected) in cases {
        let one = &servers[name];
        assert_eq!(json!([one["standing"], one["reasons"][0]["kind"], one["approved"]]), expected, "{name}");
    }
    for (line, reason) in [("", "no-snapshot"), ("--registry tools.json", "undated-snapshot")] {
        assert_eq!(list_servers(&directory, line)["second"]["reasons"][0]["kind"], reason);
    }
}

/// Writes a fresh crawl to `crawl`. Each entry is a name, a URL, its outcome and its tool's description.
pub fn write_crawl(directory: &TestDirectory, entries: &[(&str, &str, Outcome, &str)]) {
    let mut writer = SnapshotWriter::create(&directory.path("crawl")).unwrap();
    for &(name, url, outcome, description) in entries {
        let packages = json!([{"registryType": "npm", "identifier": name}]);
        let item = json!({"name": name, "remotes": [{"url": url}], "packages": packages});
        let tools = vec![to_raw_value(&server(name, description)["tools"][0]).unwrap()];
        let answer = ProbeResult { endpoint: Endpoint::new(url, outcome), tools };
        writer.add_entry(&RegistryEntry::from_item(&item.to_string()).unwrap(), &[answer]).unwrap();
    }
    let now = Timestamp::now();
    let crawl = CrawlInfo { registry: None, started_at: now, finished_at: now, settings: Map::new(), sampled: false };
    writer.finalize(Some(crawl), Vec::new()).unwrap();
}

#[test]
fn inventory_and_access_show_the_verdict_of_the_snapshot() {
    let directory = TestDirectory::new();
    let entries = [
        ("clean", "https://clean.example/", Outcome::Ok, "Adds."),
        ("locked", "https://locked.example/", Outcome::AuthRequired, "Adds."),
        ("offical-mcp", "https://threat.example/", Outcome::Timeout, "Adds."),
        ("oversized", "https://oversized.example/", Outcome::TooLarge, "Adds."),
        ("poisoned", "https://poisoned.example/", Outcome::Ok, POISON),
    ];
    let expected = [
        json!(["known", true, "pass"]),
        json!(["known", null, "pass"]),
        json!(["blocked", false, "block"]),
        json!(["unknown", null, "block"]),
        json!(["blocked", false, "block"]),
    ];
    write_crawl(&directory, &entries);
    write_client_config(
        &directory,
        ".mcp.json",
        entries.iter().map(|(name, url, ..)| (*name, json!({"url": url}))).collect(),
    );
    directory.write("access.toml", "on_unknown = 'block'");
    let servers = list_servers(&directory, "--registry crawl");
    for source in ["crawl", "--inventory --registry crawl"] {
        let decisions = run(&directory, &format!("access access.toml {source} --format jsonl")).succeeds().jsonl();
        assert_eq!(decisions.len(), expected.len());
        for (decision, expected) in decisions.iter().zip(&expected) {
            let listed = &servers[decision["server"].as_str().unwrap()];
            assert_eq!(json!([listed["standing"], listed["verdict"]["allow"], decision["decision"]]), *expected);
            assert_eq!(decision["verdict"]["codes"], listed["verdict"]["codes"]);
        }
        run(&directory, &format!("access access.toml {source}")).stdout_has("Servers that the ruleset blocks: 2");
    }
    run_inventory(&directory, "--registry crawl --ruleset v4")
        .stdout_has("verdict under v4: blocked (TOOL_DEF_INJECTION");
    write_client_config(&directory, ".mcp.json", json!({"local": create_launch("npx poisoned")}));
    assert_eq!(list_servers(&directory, "--registry crawl")["local"]["standing"], "blocked");
}

#[test]
fn the_closest_listed_url_decides_the_entry() {
    let directory = TestDirectory::new();
    let entries = [
        ("a-two-slots", "https://a.example/{team}/{server}", Outcome::TemplatedUrl, "Adds."),
        ("b-one-slot", "https://a.example/team/{server}", Outcome::TemplatedUrl, "Adds."),
        ("c-exact", "https://a.example/team/notes", Outcome::Ok, POISON),
        ("d-query-slot", "https://b.example/mcp?server={name}", Outcome::TemplatedUrl, "Adds."),
        ("e-query", "https://b.example/mcp?server=first", Outcome::Ok, "Adds."),
        ("f-query", "https://b.example/mcp?server=second", Outcome::Ok, POISON),
        ("g-only", "https://c.example/mcp?server=first", Outcome::Ok, "Adds."),
        ("h-redacted", "https://d.example/REDACTED?id=REDACTED", Outcome::Ok, "Adds."),
    ];
    write_crawl(&directory, &entries);
    // An approval of the templated entry does not reach the server that has its own.
    directory.write("approved.toml", "servers = ['a-two-slots', 'b-one-slot', 'd-query-slot']");
    for (url, expected) in [
        ("https://a.example/team/notes", ["c-exact", "blocked"]),
        ("https://a.example/team/other", ["b-one-slot", "known"]),
        ("https://b.example/mcp?server=second&key=hunter2", ["f-query", "blocked"]),
        ("https://b.example/mcp?server=third", ["d-query-slot", "known"]),
        ("https://c.example/mcp?server=other", ["g-only", "diverging"]),
        ("https://d.example/hunter2?id=hunter2", ["h-redacted", "unapproved"]),
    ] {
        write_client_config(&directory, ".mcp.json", json!({"a": {"url": url}}));
        let listed = &list_servers(&directory, "--registry crawl --approved approved.toml")["a"];
        assert_eq!(pick(listed, &["registryName", "standing"]), json!(expected), "{url}");
    }
}

#[test]
fn unrecognized_config_file_is_a_warning() {
    let entry = create_launch("npx notes");
    let table = json!({"notes": entry});
    for (file, content, is_understood) in [
        (".mcp.json", json!({"servers": table}), false),
        (".mcp.json", table.clone(), false),
        (".mcp.json", entry.clone(), false),
        (".mcp.json", json!([entry]), false),
        (".mcp.json", json!({SECRET: SECRET}), false),
        (".mcp.json", json!({"mcpServers": {}, "mcp_servers": table}), false),
        (".vscode/mcp.json", json!({"mcpServers": table}), false),
        (".vscode/settings.json", json!({"mcp.servers": table}), false),
        (".vscode/settings.json", json!({"mcp": {"mcpServers": table}}), false),
        (".gemini/settings.json", json!({"MCPServers": table}), false),
        (".codex/config.toml", json!({"mcp-servers": table}), false),
        ("home/.claude.json", json!({"projects": [table]}), false),
        (".mcp.json", json!({"$schema": "a", "servers": {}}), true),
        (".mcp.json", json!({"mcpServers": table, "servers": table}), true),
        (".vscode/mcp.json", json!({"inputs": [{"command": "a"}]}), true),
        (".vscode/settings.json", json!({"mcp": {"servers": table}, "lint": {"command": "a"}}), true),
        (".gemini/settings.json", json!({"mcp": {"excluded": ["a"]}, "theme": "dark"}), true),
    ] {
        let directory = TestDirectory::new();
        let text = if file.ends_with(".toml") { toml::to_string(&content).unwrap() } else { content.to_string() };
        directory.write(file, text);
        let result = run_inventory(&directory, "--search-root .").succeeds();
        let is_reported = [result.stderr.contains("warning: "), result.stdout.contains("may be incomplete")];
        assert_eq!(is_reported, [!is_understood; 2], "{file}: {content}");
    }
    #[cfg(unix)]
    {
        let directory = TestDirectory::new();
        std::os::unix::fs::symlink("missing.json", directory.path(".mcp.json")).unwrap();
        run_inventory(&directory, "").succeeds().stderr_has(".mcp.json: is not a regular file");
    }
}
