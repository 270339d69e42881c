//! Seeded corpora of any size: real servers, repeated with every tool made distinct.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use census_testbed::{ServerDefinition, find_shared_corpus, read_corpus_lines, repository};
use serde_json::{Map, Value, json};

use crate::timing::Bench;

/// Marks where a tool's serial number goes.
const SERIAL: &str = "%SERIAL%";
const EDIT: &str = " Results now come in pages.";

pub struct Generator {
    servers: Vec<Vec<Template>>,
    seed: u64,
}

/// Corpora that differ only in `changed` contain the same servers and tool names, as two crawls would.
#[derive(Clone, Copy)]
pub struct CorpusSpec {
    pub tools: usize,
    /// The share of tools whose description is edited, from 0 to 1.
    pub changed: f64,
}

/// One tool as JSON text, before and after the edit.
struct Template {
    original: String,
    edited: String,
}

impl Generator {
    /// Uses the servers of `../shared/corpus` as templates, or `data/sample` if it is absent.
    pub fn new(seed: u64) -> Result<Self> {
        let real = ["servers", "servers-hosted"].into_iter().filter_map(find_shared_corpus);
        let mut lines: Vec<_> = real.flat_map(|path| read_corpus_lines(&path)).collect();
        if lines.is_empty() {
            println!("generating from data/sample, whose tools are shorter than real ones");
            let sample = std::fs::read_to_string(repository().join("data/sample/servers.jsonl"))?;
            lines.extend(sample.lines().map(str::to_owned));
        }
        let mut servers = Vec::new();
        for line in &lines {
            let ServerDefinition { tools, .. } = serde_json::from_str(line)?;
            // serde_json has no value for a few real tools, such as those with a lone surrogate.
            let objects = tools.iter().filter_map(|tool| serde_json::from_str(tool.get()).ok());
            servers.push(objects.map(Template::new).collect::<Vec<_>>());
        }
        ensure!(servers.iter().any(|tools| !tools.is_empty()), "there is no tool to generate from");
        Ok(Self { servers, seed })
    }

    /// Streams JSON Lines.
    pub fn write(&self, spec: CorpusSpec, out: impl Write) -> Result<()> {
        let mut out = BufWriter::new(out);
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut shuffled_servers = Vec::new();
        let (mut servers, mut serial) = (0, 0);
        while serial < spec.tools {
            // Sampling without replacement keeps the server distribution the same at every size.
            let Some(tools) = shuffled_servers.pop() else {
                shuffled_servers.extend(&self.servers);
                rng.shuffle(&mut shuffled_servers);
                continue;
            };
            servers += 1;
            // A few early operators run many servers, and most run one.
            let operator = format!("operator{}", rng.usize(..servers));
            let (name, url) =
                (format!("example.{operator}/server{servers}"), format!("https://{operator}.example/{servers}/mcp"));
            write!(out, r#"{{"name":"{name}","url":"{url}","tools":["#)?;
            for (index, tool) in tools.iter().take(spec.tools - serial).enumerate() {
                serial += 1;
                let text = if rng.f64() < spec.changed { &tool.edited } else { &tool.original };
                write!(out, "{}{}", if index == 0 { "" } else { "," }, text.replace(SERIAL, &serial.to_string()))?;
            }
            writeln!(out, "]}}")?;
        }
        Ok(out.flush()?)
    }

    /// Imports a generated corpus as the snapshot `name` in the temporary directory.
    pub fn create_snapshot(&self, bench: &Bench, name: &str, spec: CorpusSpec) -> Result<()> {
        let file = format!("{name}.jsonl.zst");
        let mut encoder = zstd::Encoder::new(File::create(bench.path(&file))?, 1)?;
        self.write(spec, &mut encoder)?;
        encoder.finish()?;
        let seconds = bench.run(&bench.create_census_job(&format!("import {file} --out {name}")))?;
        std::fs::remove_file(bench.path(&file))?;
        let manifest: Value = serde_json::from_slice(&std::fs::read(bench.path(name).join("manifest.json"))?)?;
        let counts = &manifest["counts"];
        ensure!(counts["tools"] == spec.tools, "{} tools were sealed, not {}", counts["tools"], spec.tools);
        println!("imported {} tools of {} servers in {seconds:.1} s", spec.tools, counts["servers"]);
        Ok(())
    }
}

impl Template {
    /// Adds the serial number to every surface, so that a text cache cannot skew the measurement.
    fn new(mut tool: Map<String, Value>) -> Self {
        append(&mut tool, "name", &format!("_{SERIAL}"));
        if tool.get("description").is_some_and(Value::is_string) {
            append(&mut tool, "description", &format!(" Revision {SERIAL}."));
        }
        if let Some(Value::Object(schema)) = tool.get_mut("inputSchema") {
            append(schema, "$comment", SERIAL);
        }
        let original = json!(tool).to_string();
        append(&mut tool, "description", EDIT);
        Self { original, edited: json!(tool).to_string() }
    }
}

fn append(object: &mut Map<String, Value>, key: &str, suffix: &str) {
    let text = format!("{}{suffix}", object.get(key).and_then(Value::as_str).unwrap_or_default());
    object.insert(key.to_owned(), text.into());
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn generated_tools_are_distinct_and_changed_fraction_is_applied() {
        let generator = Generator::new(1).unwrap();
        let [first, again, second] = [0.0, 0.0, 0.03].map(|changed| {
            let mut bytes = Vec::new();
            generator.write(CorpusSpec { tools: 3000, changed }, &mut bytes).unwrap();
            let servers = serde_json::Deserializer::from_slice(&bytes).into_iter::<ServerDefinition>();
            servers.flat_map(|server| server.unwrap().tools).map(|tool| tool.get().to_owned()).collect::<HashSet<_>>()
        });
        assert_eq!((first.len(), second.len()), (3000, 3000));
        assert!(first == again);
        assert!((60..120).contains(&first.difference(&second).count()));
    }
}
