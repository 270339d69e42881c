//! `diff` on a snapshot of the registry's size, and on one ten times as large.

use std::fs::File;

use anyhow::{Result, ensure};

use crate::synthetic::{CorpusSpec, Generator};
use crate::timing::{Bench, Target};

pub fn run(bench: &mut Bench, tools: usize) -> Result<()> {
    let generator = Generator::new(1)?;
    let usual = CorpusSpec { tools, changed: 0.0 };
    let large = CorpusSpec { tools: tools * 10, ..usual };
    generator.create_snapshot(bench, "usual", usual)?;
    generator.create_snapshot(bench, "large", large)?;

    let jobs =
        ["score usual --ruleset v4", "diff usual v3 v4", "diff large v3 v4"].map(|line| bench.create_census_job(line));
    let [score, diff, large_diff] = bench.measure_times(5, jobs.each_ref())?;
    println!("{tools} tools: score {score}, diff {diff}");
    bench.check_target("diff over score", diff.seconds / score.seconds, Target::AtMost(1.5));

    if let Some(oracle) = bench.create_oracle_job("usual.jsonl") {
        generator.write(usual, File::create(bench.path("usual.jsonl"))?)?;
        let seconds = bench.run(&oracle)?;
        let (verdicts, servers) = (bench.count_lines("stdout")?, bench.count_lines("usual.jsonl")?);
        ensure!(verdicts == servers, "WARDEN gave {verdicts} verdicts for {servers} servers");
        println!("WARDEN with v4 alone, run once: {seconds:.1} s");
        bench.check_target("diff, times as fast as WARDEN", seconds / diff.seconds, Target::AtLeast(15.0));
    }

    println!("{} tools: diff {large_diff}", large.tools);
    bench.check_target(
        "time for ten times the tools, over the usual",
        large_diff.seconds / diff.seconds,
        Target::AtMost(12.0),
    );
    let peak = bench.measure_usage(&jobs[2])?.peak_mib;
    bench.check_target("peak memory in MiB", peak, Target::AtMost(1024.0));
    Ok(())
}
