//! Runs a crawl and reads its snapshot back through `export`.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use census_testbed::cli::Cli;
use census_testbed::{
    CertificateAuthority, Entry, Host, ProtocolVariant, Registry, Reply, Request, ScriptedServer, read_corpus_lines,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tempfile::TempDir;

pub const CENSUS: &str = env!("CARGO_BIN_EXE_mcp-census");

pub const TOOLS: [&str; 3] = [
    r#"{"name":"first","description":"One.","inputSchema":{"type":"object"}}"#,
    r#"{"name":"second","description":"二つ目。","inputSchema":{"type":"object"}}"#,
    r#"{"name":"third","description":"Three.","inputSchema":{"type":"object"}}"#,
];

pub fn create_server(variant: ProtocolVariant) -> ScriptedServer {
    ScriptedServer::new(variant, TOOLS)
}

/// A line of `export --format jsonl`.
#[derive(Debug, Deserialize)]
pub struct Server {
    pub name: String,
    pub url: Option<String>,
    pub outcome: String,
    tools: Option<Vec<Box<RawValue>>>,
}

impl Server {
    pub fn tools(&self) -> Vec<&str> {
        self.tools.iter().flatten().map(|tool| tool.get()).collect()
    }

    /// Asserts that the outcome is `ok` and that the tool list equals `tools` byte for byte.
    #[track_caller]
    pub fn assert_tools(&self, tools: &[&str]) {
        assert_eq!((self.outcome.as_str(), self.tools().as_slice()), ("ok", tools), "{}", self.name);
    }

    #[track_caller]
    pub fn assert_outcome(&self, outcome: &str) {
        assert_eq!(self.outcome, outcome, "{self:?}");
    }

    #[track_caller]
    pub fn assert_failed(&self) {
        assert_ne!(self.outcome, "ok", "{self:?}");
    }
}

/// A crawl's settings. The defaults allow loopback addresses and raise the rate limit to 10,000 per second.
pub struct Crawl {
    directory: TempDir,
    flags: Vec<String>,
    timeout_seconds: u32,
}

impl Crawl {
    pub fn new() -> Self {
        Self::with_flags(&["--allow-private", "--per-host-rate", "10000"])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        let flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        Self { directory: TempDir::new().unwrap(), flags, timeout_seconds: 30 }
    }

    pub fn add_flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    pub fn with_timeout(self, timeout_seconds: u32) -> Self {
        Self { timeout_seconds, ..self }
    }

    /// Adds a flag whose value is a file with this content.
    pub fn with_file_flag(mut self, flag: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.directory.path().join(flag.trim_start_matches('-'));
        fs::write(&path, content).unwrap();
        self.flags.extend([flag.to_owned(), path.display().to_string()]);
        self
    }

    pub fn with_ca(self, authority: &CertificateAuthority) -> Self {
        self.with_file_flag("--ca-file", authority.pem())
    }

    pub fn output_directory(&self) -> PathBuf {
        self.directory.path().join("snapshot")
    }

    pub fn command(&self, registry_url: &str) -> Cli {
        self.command_without_registry().args(["--registry", registry_url])
    }

    /// Takes the URLs from a `--targets` file with this content.
    pub fn targets_command(&self, content: impl AsRef<[u8]>) -> Cli {
        let path = self.directory.path().join("targets.txt");
        fs::write(&path, content).unwrap();
        self.command_without_registry().arg("--targets").arg(path)
    }

    fn command_without_registry(&self) -> Cli {
        Cli::new(CENSUS)
            .args(["crawl", "--timeout", &self.timeout_seconds.to_string()])
            .args(&self.flags)
            .arg("--out")
            .arg(self.output_directory())
    }

    #[track_caller]
    pub fn crawl_registry(self, registry: &Host) -> Snapshot {
        self.command(&registry.url("")).run().succeeds();
        self.read_snapshot()
    }

    #[track_caller]
    pub fn crawl_entries(self, entries: impl IntoIterator<Item = Entry>) -> Snapshot {
        self.crawl_registry(&Registry::new(entries).start())
    }

    /// Crawls one entry for each of `urls`, and returns the servers in that order. Also crawls a control server, to
    /// verify that failures are isolated.
    #[track_caller]
    pub fn crawl_urls<const N: usize>(self, urls: [&str; N]) -> [Server; N] {
        let healthy = Host::start();
        let control_entry =
            Entry::new("com.example/bystander").remote(&healthy.mount("/mcp", create_server(ProtocolVariant::Modern)));
        let mut snapshot = self.crawl_entries(create_entries(urls).into_iter().chain([control_entry]));
        snapshot.take_server("com.example/bystander").assert_tools(&TOOLS);
        std::array::from_fn(|index| snapshot.take_server(&format_server_name(index)))
    }

    #[track_caller]
    pub fn crawl_url(self, url: &str) -> Server {
        let [server] = self.crawl_urls([url]);
        server
    }

    /// Reads what [`command`](Self::command) wrote.
    #[track_caller]
    pub fn read_snapshot(self) -> Snapshot {
        let export =
            Cli::new(CENSUS).arg("export").arg(self.output_directory()).args(["--format", "jsonl"]).run().succeeds();
        let servers = export.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Snapshot { servers, crawl: self }
    }
}

pub struct Snapshot {
    pub servers: Vec<Server>,
    crawl: Crawl,
}

impl Snapshot {
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.servers.iter().map(|server| server.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    /// Asserts that the server count is `servers`, and that each server listed [`TOOLS`].
    #[track_caller]
    pub fn assert_all_listed(&self, servers: usize) {
        assert_eq!(self.servers.len(), servers);
        self.servers.iter().for_each(|server| server.assert_tools(&TOOLS));
    }

    #[track_caller]
    pub fn assert_partial(&self, reason: &str) {
        let reasons = self.read_manifest()["partial"].to_string();
        assert!(reasons.contains(reason), "{reasons}");
    }

    #[track_caller]
    pub fn take_server(&mut self, name: &str) -> Server {
        let index = self.servers.iter().position(|server| server.name == name);
        self.servers.swap_remove(index.unwrap_or_else(|| panic!("{name} was not exported")))
    }

    pub fn read_manifest(&self) -> Value {
        serde_json::from_slice(&fs::read(self.crawl.output_directory().join("manifest.json")).unwrap()).unwrap()
    }

    /// Reads the stored records directly from `servers.jsonl.zst`.
    pub fn read_records(&self) -> Vec<Value> {
        let lines = read_corpus_lines(&self.crawl.output_directory().join("servers.jsonl.zst"));
        lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn run_diff_v3_v4(&self) -> Value {
        Cli::new(CENSUS)
            .arg("diff")
            .arg(self.crawl.output_directory())
            .args(["v3", "v4", "--format", "json"])
            .run()
            .succeeds()
            .json()
    }
}

pub fn format_server_name(index: usize) -> String {
    format!("com.example/server-{index:05}")
}

pub fn create_entries(urls: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Entry> {
    urls.into_iter()
        .enumerate()
        .map(|(index, url)| Entry::new(&format_server_name(index)).remote(url.as_ref()))
        .collect()
}

/// Mounts `count` conforming endpoints on `host`, and returns their URLs.
pub fn mount_servers(host: &Host, variant: ProtocolVariant, count: usize) -> Vec<String> {
    (0..count).map(|index| host.mount(&format!("/{index}"), create_server(variant))).collect()
}

/// Crawls one endpoint that `handler` serves. Also returns the host, for its request log.
#[track_caller]
pub fn crawl_handler(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Server, Host) {
    let host = Host::start();
    (Crawl::new().crawl_url(&host.mount_handler("/mcp", handler)), host)
}

/// Returns a handler that delegates to `server`, and applies `transform` to its replies to `method`.
pub fn override_reply(
    server: ScriptedServer,
    method: &'static str,
    transform: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    move |request| {
        let reply = server.handle_request(request);
        if request.has_rpc_method(method) { transform(request, reply) } else { reply }
    }
}

/// Returns a closure that returns `true` on its first call only.
pub fn create_once_flag() -> impl Fn() -> bool + Send + Sync + 'static {
    let token = std::sync::Mutex::new(Some(()));
    move || token.lock().unwrap().take().is_some()
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "the crawl never got there");
        std::thread::sleep(Duration::from_millis(10));
    }
}
