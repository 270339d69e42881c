//! Benchmarks `crawl` against the rate limit's lower bound, against HISTOR's client, and at full size.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use census_testbed::simulation::SimulatedRegistry;
use census_testbed::{Host, ProtocolVariant};
use serde::Deserialize;

use crate::audit::Audit;
use crate::timing::{Bench, Target};

const MAX_IN_FLIGHT: f64 = 2.0;
const MAX_REQUESTS_PER_SECOND: f64 = 10.0;
const CRAWL: &str = "crawl --out snapshot --allow-private";
const MIB: f64 = 1024.0 * 1024.0;

/// What `tests/peers/histor_client.py` prints.
#[derive(Deserialize)]
struct PeerReport {
    asked: usize,
    lists: usize,
    workers: usize,
    per_host: usize,
    timeout: f64,
}

pub fn run_pacing(bench: &mut Bench, endpoints: usize) -> Result<()> {
    let simulation = SimulatedRegistry::start(endpoints, 1);
    let registry = simulation.start_registry();
    let seconds = bench.run(&bench.create_census_job(&format!("{CRAWL} --registry {}", registry.url(""))))?;

    let busiest = &simulation.hosts[0];
    let prefix = busiest.url("/");
    let listings = simulation
        .expected_results
        .iter()
        .filter(|expected| expected.url.starts_with(&prefix))
        .filter_map(|expected| expected.listing);
    let needed: usize =
        listings.map(|(variant, _)| if variant == ProtocolVariant::LegacySession { 4 } else { 3 }).sum();
    let floor = needed as f64 / MAX_REQUESTS_PER_SECOND;
    let log = busiest.requests();
    let span = log.last().context("the busiest host was never asked")?.arrival_time - log[0].arrival_time;
    println!("{endpoints} endpoints at the defaults: {seconds:.1} s, against a floor of {floor:.1} s");
    println!("the busiest host needs {needed} requests, and logged {} in {span:.1?}", log.len());
    bench.check_target("time over the floor", seconds / floor, Target::AtMost(1.2));

    let maximum =
        simulation.hosts.iter().map(|host| host.max_requests_within(Duration::from_secs(1))).max().unwrap_or(0);
    bench.check_target(
        "most requests in a second at any host",
        maximum as f64,
        Target::AtMost(MAX_REQUESTS_PER_SECOND),
    );
    check_crawl(bench, &simulation).map(drop)
}

pub fn run_histor_comparison(bench: &mut Bench, endpoints: usize) -> Result<()> {
    let simulation = start_with_targets_file(bench, endpoints)?;
    let theirs = bench.run(&bench.create_python_job("histor_client.py", "targets.txt"))?;
    let PeerReport { asked, lists, workers, per_host, timeout } =
        serde_json::from_slice(&std::fs::read(bench.path("stdout"))?)?;
    ensure!(asked == endpoints, "HISTOR asked {asked} of {endpoints} endpoints");
    println!(
        "{endpoints} endpoints, HISTOR ({workers} workers, {per_host} a host, timeout {timeout} s): {theirs:.1} s, \
         {lists} lists, {} requests",
        count_requests(&simulation)
    );
    drop(simulation);

    let mut measure_speedup = |flags: &str| -> Result<f64> {
        let simulation = start_with_targets_file(bench, endpoints)?;
        let ours = bench.run(&bench.create_census_job(&format!("{CRAWL} --targets targets.txt {flags}")))?;
        let lists = check_crawl(bench, &simulation)?.lists;
        println!("crawl {flags}: {ours:.1} s, {lists} lists, {} requests", count_requests(&simulation));
        Ok(theirs / ours)
    };
    let default_timeout_speedup = measure_speedup("--per-host-rate 0")?;
    let at_their_timeout = measure_speedup(&format!("--per-host-rate 0 --timeout {timeout}"))?;
    bench.check_target("times as fast as HISTOR", default_timeout_speedup, Target::AtLeast(5.0));
    println!("with HISTOR's timeout on both sides: {at_their_timeout:.2}");
    Ok(())
}

pub fn run_scale(bench: &mut Bench, endpoints: usize) -> Result<()> {
    let mut measure_peak_memory = |length_multiplier| -> Result<f64> {
        let simulation = SimulatedRegistry::start(endpoints, length_multiplier);
        let registry = simulation.start_registry();
        let line = format!("{CRAWL} --registry {} --per-host-rate 0 --timeout 15", registry.url(""));
        let usage = bench.measure_usage(&bench.create_census_job(&line))?;
        let Audit { lists, tool_bytes, .. } = check_crawl(bench, &simulation)?;
        println!(
            "{endpoints} endpoints, {} listening hosts: {:.1} s, {lists} lists, {:.0} MiB of tools",
            simulation.hosts.len(),
            usage.seconds,
            tool_bytes as f64 / MIB
        );
        bench.check_target("peak memory in MiB", usage.peak_mib, Target::AtMost(300.0));
        Ok(usage.peak_mib)
    };
    let (baseline_peak, large_peak) = (measure_peak_memory(1)?, measure_peak_memory(8)?);
    bench.check_target(
        "peak memory with lists 8 times as long, over the usual",
        large_peak / baseline_peak,
        Target::AtMost(1.25),
    );
    Ok(())
}

/// Starts a simulated registry with empty request logs, and writes its URLs to `targets.txt`.
fn start_with_targets_file(bench: &Bench, endpoints: usize) -> Result<SimulatedRegistry> {
    let simulation = SimulatedRegistry::start(endpoints, 1);
    let urls: Vec<_> = simulation.expected_results.iter().map(|expected| expected.url.as_str()).collect();
    std::fs::write(bench.path("targets.txt"), urls.join("\n"))?;
    Ok(simulation)
}

fn check_crawl(bench: &mut Bench, simulation: &SimulatedRegistry) -> Result<Audit> {
    let maximum = simulation.hosts.iter().map(|host| host.max_in_flight()).max().unwrap_or(0);
    bench.check_target("most requests in flight at any host", maximum as f64, Target::AtMost(MAX_IN_FLIGHT));
    simulation
        .hosts
        .iter()
        .filter(|host| host.max_in_flight() as f64 > MAX_IN_FLIGHT)
        .take(3)
        .for_each(print_peak_concurrency);
    let audit = Audit::verify_snapshot(&bench.path("snapshot"), simulation)?;
    for mistake in audit.mismatches.iter().take(10) {
        println!("{mistake}");
    }
    bench.check_target("endpoints recorded wrongly", audit.mismatches.len() as f64, Target::AtMost(0.0));
    Ok(audit)
}

/// Prints the requests of `host` that precede its peak concurrency.
fn print_peak_concurrency(host: &Host) {
    let (log, maximum) = (host.requests(), host.max_in_flight());
    let last = log.iter().position(|request| request.in_flight == maximum).expect("the host was asked");
    for request in &log[last.saturating_sub(12)..=last] {
        let (time, url) = (request.arrival_time - log[0].arrival_time, host.url(request.path()));
        println!("  {time:>9.3?} {} {url}: {} in flight", request.http_method(), request.in_flight);
    }
}

fn count_requests(simulation: &SimulatedRegistry) -> usize {
    simulation.hosts.iter().map(|host| host.requests().len()).sum()
}
