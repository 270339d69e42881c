//! Local resource and network failures abort the crawl, and are not recorded as server failures.
#![cfg(unix)]

use std::time::Duration;

use census_testbed::cli::{Cli, Run};
use census_testbed::{Host, HostOptions, ProtocolVariant, Registry, create_unresolvable_url, report_skip};

use crate::harness::{Crawl, create_entries, create_server, mount_servers};

fn run_with_ulimit(limit: &str, command: Cli) -> Run {
    command.wrap_with("sh", &["-c", &format!(r#"ulimit {limit} && exec "$@""#), "sh"]).run()
}

#[test]
fn a_low_limit_on_open_files_is_raised_or_lowers_the_concurrency() {
    let options = HostOptions { latency: Duration::from_millis(20), ..HostOptions::default() };
    let hosts: Vec<_> = (0..40).map(|_| Host::start_with(options)).collect();
    let urls = hosts.iter().flat_map(|host| mount_servers(host, ProtocolVariant::HttpSse, 2));
    let registry = Registry::new(create_entries(urls)).start();
    for (limit, is_lowered) in [("-S -n 64", false), ("-n 256", true), ("-n 64", true)] {
        let crawl = Crawl::new().add_flags(&["--concurrency", "100"]);
        let run = run_with_ulimit(limit, crawl.command(&registry.url(""))).succeeds();
        assert_eq!(run.stderr.contains("concurrency lowered"), is_lowered, "{limit}");
        crawl.read_snapshot().assert_all_listed(80);
    }
}

#[test]
fn file_descriptor_exhaustion_aborts_crawl_without_recording_failures() {
    let host = Host::start();
    let targets = host.mount("/mcp", create_server(ProtocolVariant::HttpSse));
    let crawl = Crawl::new();
    let mut failures = 0;
    for limit in 5.. {
        let run = run_with_ulimit(&format!("-n {limit}"), crawl.targets_command(&targets));
        if run.code == Some(0) {
            break;
        }
        run.exits_with(2).stderr_has("open files");
        failures += 1;
    }
    assert_ne!(failures, 0);
    crawl.read_snapshot().assert_all_listed(1);
}

#[test]
fn crawl_aborts_on_full_disk_and_resumes() {
    let host = Host::start();
    let registry =
        Registry::new(create_entries(mount_servers(&host, ProtocolVariant::Modern, 20))).max_page_size(10).start();
    let crawl = Crawl::new();
    run_with_ulimit("-f 12", crawl.command(&registry.url(""))).exits_with(2).stderr_has("File too large");
    crawl.crawl_registry(&registry).assert_all_listed(20);
}

#[test]
fn crawl_aborts_without_network_and_resumes() {
    let unshare_flags = ["--map-root-user", "--net"];
    if !std::process::Command::new("unshare")
        .args(unshare_flags)
        .arg("true")
        .output()
        .is_ok_and(|run| run.status.success())
    {
        return report_skip("this system has no network namespaces");
    }
    let host = Host::start();
    let (crawl, targets) = (Crawl::new(), mount_servers(&host, ProtocolVariant::Modern, 2).join("\n"));
    crawl.targets_command(&targets).wrap_with("unshare", &unshare_flags).run().exits_with(2).stderr_has("no network");
    crawl.targets_command(&targets).run().succeeds();
    crawl.read_snapshot().assert_all_listed(2);
}

#[test]
fn loopback_registry_does_not_confirm_connectivity() {
    let urls = (0..10).map(|index| format!("{}/{index}", create_unresolvable_url()));
    let registry = Registry::new(create_entries(urls)).start();
    Crawl::new().command(&registry.url("")).run().exits_with(2).stderr_has("no network");
}
