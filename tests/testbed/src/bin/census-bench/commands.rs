//! Every command that does not crawl, on a small and a large input, against `score` on the same one.

use std::fs::{self, File};

use anyhow::Result;
use serde_json::json;

use crate::synthetic::{CorpusSpec, Generator};
use crate::timing::Bench;

const SMALL_TOOLS: usize = 150;

/// `@` is a placeholder for the input name. A command may depend on the output of an earlier one.
const CORPUS_COMMANDS: [&str; 21] = [
    "score @ --format jsonl",
    "score @ --ruleset v4",
    "score @ --feed feed.json --feed-key KEY",
    "diff @ v4 v5",
    "explain @ example.operator0/server1",
    "grep @ password",
    "review @ --export -",
    "drift @-old @",
    "report @ --out report",
    "verify report @",
    "verify @",
    "import @.jsonl --out imported",
    "export @",
    "export @ --format csv --out csv",
    "export @ --format parquet --out parquet",
    "query @ SELECT/**/count(*)/**/FROM/**/tools",
    "vet @ --format jsonl",
    "pins approve @-old --pins @.pins --accept-suspicious",
    "pins check @ --pins @.pins",
    "access access.toml @",
    "inventory --project project --registry @",
];
const STANDALONE_COMMANDS: [&str; 7] = [
    "rules list v5",
    "rules check",
    "rules stress v5",
    "pins list --pins large.pins",
    "feed verify feed.json --feed-key KEY",
    "completions bash",
    "man",
];

pub fn run(bench: &mut Bench, tools: usize) -> Result<()> {
    let generator = Generator::new(3)?;
    for (size, tools) in [("small", SMALL_TOOLS), ("large", tools)] {
        generator.create_snapshot(bench, &format!("{size}-old"), CorpusSpec { tools, changed: 0.0 })?;
        generator.create_snapshot(bench, size, CorpusSpec { tools, changed: 0.03 })?;
        generator.write(CorpusSpec { tools, changed: 0.0 }, File::create(bench.path(&format!("{size}.jsonl")))?)?;
    }
    let key = write_settings(bench)?;
    println!("{:56}{SMALL_TOOLS} tools, over score   {tools} tools, over score", "command");
    for line in CORPUS_COMMANDS {
        print!("{:56}", line.replace('@', "IN"));
        for (size, rounds) in [("small", 9), ("large", 1)] {
            let jobs =
                ["score @", line].map(|line| bench.create_census_job(&line.replace('@', size).replace("KEY", &key)));
            if line.starts_with("verify report") {
                bench.run(&bench.create_census_job(&format!("report {size} --out report")))?;
            }
            let [score, timing] = bench.measure_times(rounds, jobs.each_ref())?;
            print!("{:9.0} ms {:5.1}      ", timing.seconds * 1000.0, timing.seconds / score.seconds);
        }
        println!();
    }
    for line in STANDALONE_COMMANDS {
        let [score, timing] = bench.measure_times(
            3,
            ["score small", line]
                .map(|command_line| bench.create_census_job(&command_line.replace("KEY", &key)))
                .each_ref(),
        )?;
        println!("{line:56}{:9.0} ms {:5.1}", timing.seconds * 1000.0, timing.seconds / score.seconds);
    }
    Ok(())
}

/// Returns the feed's public key.
fn write_settings(bench: &Bench) -> Result<String> {
    fs::write(bench.path("access.toml"), "default = \"ask\"\n")?;
    let servers = (0..20).map(|n| (format!("s{n}"), json!({"url": format!("https://operator{n}.example/mcp")})));
    fs::create_dir_all(bench.path("project"))?;
    fs::write(bench.path("project/.mcp.json"), json!({"mcpServers": serde_json::Map::from_iter(servers)}).to_string())?;
    let record = |n| json!({"pattern": format!("*campaign{n}*wallet*"), "severity": "high", "code": "THREAT", "reason": "made up", "source": "bench"});
    fs::write(bench.path("records.json"), json!((0..500).map(record).collect::<Vec<_>>()).to_string())?;
    let key = bench.capture_stdout(&bench.create_census_job("feed keygen feed.key"))?;
    fs::write(
        bench.path("feed.json"),
        bench.capture_stdout(&bench.create_census_job("feed sign records.json --key feed.key"))?,
    )?;
    Ok(key.trim().to_owned())
}
