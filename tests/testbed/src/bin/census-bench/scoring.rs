//! `score` against the WARDEN package.

use anyhow::{Result, ensure};
use census_testbed::{find_shared_corpus, read_corpus_lines};

use crate::timing::{Bench, Target};

pub fn run(bench: &mut Bench) -> Result<()> {
    let (Some(servers), Some(hosted)) = (find_shared_corpus("servers"), find_shared_corpus("servers-hosted")) else {
        return Ok(());
    };
    std::fs::write(
        bench.path("real.jsonl"),
        [read_corpus_lines(&servers), read_corpus_lines(&hosted)].concat().join("\n"),
    )?;
    let Some(oracle) = bench.create_oracle_job("real.jsonl") else { return Ok(()) };
    let [theirs, ours] =
        bench.measure_times(9, [&oracle, &bench.create_census_job("score real.jsonl --ruleset v4 --format jsonl")])?;
    ensure!(ours.lines == theirs.lines, "{} verdicts against {}", ours.lines, theirs.lines);
    println!("{} real servers: score {ours}, WARDEN {theirs}", ours.lines);
    bench.check_target("times as fast as WARDEN", theirs.seconds / ours.seconds, Target::AtLeast(30.0));
    let [score, diff] = bench.measure_times(
        9,
        [&bench.create_census_job("score real.jsonl --ruleset v4"), &bench.create_census_job("diff real.jsonl v3 v4")],
    )?;
    bench.check_target("diff over score", diff.seconds / score.seconds, Target::AtMost(1.5));
    let [v4, v5] =
        ["v4", "v5"].map(|name| bench.create_census_job(&format!("score real.jsonl --ruleset {name} --format jsonl")));
    let [v4, v5] = bench.measure_times(21, [&v4, &v5])?;
    println!("score with v4 {v4}, with v5 {v5}");
    bench.check_target("v5 over v4", v5.seconds / v4.seconds, Target::AtMost(3.0));

    std::fs::write(bench.path("one.jsonl"), &read_corpus_lines(&servers)[0])?;
    let Some(oracle) = bench.create_oracle_job("one.jsonl") else { return Ok(()) };
    let [theirs, v4, v5] = bench.measure_times(
        21,
        [&oracle, &bench.create_census_job("vet one.jsonl --ruleset v4"), &bench.create_census_job("vet one.jsonl")],
    )?;
    println!("one server: vet with v4 {v4}, with v5 {v5}, WARDEN {theirs}");
    bench.check_target("vet with v4 over WARDEN", v4.seconds / theirs.seconds, Target::AtMost(0.25));
    bench.check_target("vet with v5 over WARDEN", v5.seconds / theirs.seconds, Target::AtMost(0.25));
    Ok(())
}
