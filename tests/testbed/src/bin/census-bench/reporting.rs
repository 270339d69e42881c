//! `report` and `drift` against one `score`, at the registry's size and at ten times that.

use anyhow::Result;

use crate::synthetic::{CorpusSpec, Generator};
use crate::timing::{Bench, Target};

pub fn run(bench: &mut Bench, tools: usize) -> Result<()> {
    let generator = Generator::new(2)?;
    for (size, tools) in [("usual", tools), ("large", tools * 10)] {
        generator.create_snapshot(bench, &format!("{size}-old"), CorpusSpec { tools, changed: 0.0 })?;
        generator.create_snapshot(bench, &format!("{size}-new"), CorpusSpec { tools, changed: 0.03 })?;
    }
    for (name, line) in
        [("report", "report SIZE-new --out report"), ("drift", "drift SIZE-old SIZE-new --format jsonl")]
    {
        let lines = ["score usual-new --ruleset v4", &line.replace("SIZE", "usual"), &line.replace("SIZE", "large")];
        let [score, usual, large] =
            bench.measure_times(3, lines.map(|line| bench.create_census_job(line)).each_ref())?;
        println!("{tools} tools: score {score}, {name} {usual}; ten times as many: {large}");
        bench.check_target(&format!("{name} over score"), usual.seconds / score.seconds, Target::AtMost(5.0));
        bench.check_target(
            "time for ten times the tools, over the usual",
            large.seconds / usual.seconds,
            Target::AtMost(12.0),
        );
    }
    Ok(())
}
