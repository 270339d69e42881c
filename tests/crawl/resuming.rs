//! Interrupting and resuming a crawl.
#![cfg(unix)]

use std::fs;
use std::process::Child;

use census_testbed::cli::Cli;
use census_testbed::{Host, ProtocolVariant, Registry, Reply, create_unresolvable_url};
use serde_json::json;

use crate::harness::{Crawl, create_entries, create_server, mount_servers, wait_until};

/// A running crawl that has journaled four results and is waiting for the fifth.
struct StalledCrawl {
    host: Host,
    registry: Host,
    crawl: Crawl,
    child: Child,
}

impl StalledCrawl {
    fn start() -> Self {
        let host = Host::start();
        let registry = Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 5))).start();
        host.mount_handler("/4", |_| Reply::no_response());
        let crawl = Crawl::new().add_flags(&["--concurrency", "1"]);
        // Background jobs of a shell ignore SIGINT, and the crawl would inherit that disposition.
        let interruptible = ["-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV"];
        let child = crawl.command(&registry.url("")).wrap_with("perl", &interruptible).spawn();
        wait_until(|| host.count_requests(|request| request.path() == "/4") > 0);
        Self { host, registry, crawl, child }
    }

    fn stop(&mut self, signal: &str) {
        Cli::new("sh").args(["-c", &format!("kill -s {signal} {}", self.child.id())]).run().succeeds();
        assert!(!self.child.wait().unwrap().success());
    }

    fn corrupt_journal(&self, corrupt: impl Fn(&str) -> String) {
        let path = self.crawl.output_directory().join("journal.jsonl");
        fs::write(&path, corrupt(&fs::read_to_string(&path).unwrap())).unwrap();
    }

    /// Returns the paths that were listed by the second run.
    fn resume(self) -> Vec<String> {
        self.host.mount("/4", create_server(ProtocolVariant::Modern));
        let (previous_request_count, journal) =
            (self.host.requests().len(), self.crawl.output_directory().join("journal.jsonl"));
        let snapshot = self.crawl.crawl_registry(&self.registry);
        snapshot.assert_all_listed(5);
        assert!(!journal.exists());
        let lists = self
            .host
            .requests()
            .into_iter()
            .skip(previous_request_count)
            .filter(|request| request.has_rpc_method("tools/list"));
        lists.map(|request| request.path().to_owned()).collect()
    }
}

#[test]
fn resume_after_sigkill_or_sigint_repeats_only_in_flight_probes() {
    for signal in ["KILL", "INT"] {
        let mut stalled = StalledCrawl::start();
        stalled.stop(signal);
        assert_eq!(stalled.resume(), ["/4"], "{signal}");
    }
}

#[test]
fn truncated_last_journal_line_repeats_only_its_probe() {
    let mut stalled = StalledCrawl::start();
    stalled.stop("KILL");
    stalled.corrupt_journal(|journal| journal[..journal.len() - 9].to_owned());
    assert_eq!(stalled.resume(), ["/3", "/4"]);
}

#[test]
fn corrupt_journal_entry_is_refetched() {
    let mut stalled = StalledCrawl::start();
    stalled.stop("KILL");
    stalled.corrupt_journal(|journal| journal.replacen(r#"{"entry":"#, "\0\0\0", 1));
    assert_eq!(stalled.resume(), ["/4"]);
}

#[test]
fn output_directory_rejects_concurrent_crawl_and_different_settings() {
    let mut stalled = StalledCrawl::start();
    let url = stalled.registry.url("");
    stalled.crawl.command(&url).run().exits_with(2).stderr_has("another crawl");
    stalled.stop("KILL");
    stalled.crawl.command(&url).args(["--limit", "1"]).run().exits_with(2).stderr_has("other settings");
    assert_eq!(stalled.resume(), ["/4"]);
}

#[test]
fn resume_with_only_dns_failures_is_not_a_network_outage() {
    let host = Host::start();
    let mut urls = mount_servers(&host, ProtocolVariant::Modern, 1);
    urls.extend((0..10).map(|index| format!("{}/{index}", create_unresolvable_url())));
    let (crawl, targets) = (Crawl::new(), urls.join("\n"));
    let mut child = crawl.targets_command(&targets).spawn();
    let journal = crawl.output_directory().join("journal.jsonl");
    wait_until(|| fs::read_to_string(&journal).is_ok_and(|journal| journal.contains(r#"{"answer":"#)));
    child.kill().unwrap();
    child.wait().unwrap();

    crawl.targets_command(&targets).run().succeeds();
    assert_eq!(crawl.read_snapshot().read_manifest()["counts"]["outcomes"], json!({"ok": 1, "dns": 10}));
}
