//! A small registry of the synthetic servers in `data/sample`.

use std::fs;

use anyhow::Context;

use crate::{
    ClosedPort, Entry, Host, ProtocolVariant, Registry, Reply, RmcpServer, ScriptedServer, ServerDefinition, repository,
};

/// Serves until it is dropped.
pub struct Demo {
    registry: Host,
    _hosts: Vec<Host>,
    _closed_port: ClosedPort,
}

impl Demo {
    pub fn start() -> anyhow::Result<Self> {
        let path = repository().join("data/sample/servers.jsonl");
        let sample = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut hosts = Vec::new();
        let mut entries = Vec::new();
        for definition in serde_json::Deserializer::from_str(&sample).into_iter::<ServerDefinition>() {
            let definition = definition.with_context(|| format!("cannot parse {}", path.display()))?;
            let host = Host::start();
            let url = match RmcpServer::new(&definition) {
                Ok(server) => host.mount("/mcp", server),
                // The sample has malformed tools on purpose, and rmcp cannot send those.
                Err(_) => host.mount("/mcp", ScriptedServer::new(ProtocolVariant::LegacySession, &definition.tools)),
            };
            entries.push(Entry::new(&definition.name).remote(&url));
            hosts.push(host);
        }

        let failing_host = Host::start();
        let closed_port = ClosedPort::reserve();
        let require_auth = |_: &_| Reply::status(401).header("www-authenticate", "Bearer");
        let serve_html = |_: &_| Reply::content("text/html", "<!doctype html><title>Coming soon</title>");
        entries.extend([
            Entry::new("com.example/payroll").remote(&failing_host.mount_handler("/payroll", require_auth)),
            Entry::new("com.example/private-mail").remote(&failing_host.mount_handler("/mail", require_auth)),
            Entry::new("net.example/market-data")
                .remote(&failing_host.mount_handler("/market", |_| Reply::status(402))),
            Entry::new("net.example/coming-soon").remote(&failing_host.mount_handler("/soon", serve_html)),
            Entry::new("org.example/retired").remote(&failing_host.url("/retired")),
            Entry::new("org.example/switched-off").remote(&closed_port.url("/mcp")),
            Entry::new("org.example/local-clipboard"),
            Entry::new("org.example/local-files"),
            Entry::new("org.example/local-shell-history"),
        ]);
        hosts.push(failing_host);
        Ok(Self { registry: Registry::new(entries).start(), _hosts: hosts, _closed_port: closed_port })
    }

    pub fn registry_url(&self) -> String {
        self.registry.url("")
    }
}
