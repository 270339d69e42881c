//! A temporary directory in which to run the binary.

use std::path::PathBuf;

use census_testbed::cli::{Cli, Run};
use census_testbed::repository;
use serde_json::{Value, json};

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_lines(&self, name: &str, records: &[Value]) {
        self.write(name, records.iter().map(|record| format!("{record}\n")).collect::<String>());
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Cli {
        Cli::new(env!("CARGO_BIN_EXE_mcp-census")).current_dir(self.0.path()).args(line.split_whitespace())
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Run {
        self.command(line).run()
    }

    /// Runs `line` with its address space limited to 2 GiB.
    #[cfg(target_os = "linux")]
    #[track_caller]
    pub fn run_in_2_gib(&self, line: &str) -> Run {
        let shell = self.command(line).wrap_with("sh", &["-c", r#"ulimit -v 2097152 && exec "$@""#, "sh"]);
        shell.current_dir(self.path("")).env("HOME", self.path("")).run()
    }

    /// Writes `labels.csv` from the worksheet of `review ARGUMENTS`. Each label is a text that selects rows, and a verdict.
    pub fn write_labels(&self, arguments: &str, labels: &[(&str, &str)]) {
        let worksheet = self.run(&format!("review {arguments} --labels absent.csv --export -")).succeeds().stdout;
        let mut csv = "key,verdict\n".to_owned();
        for (text, verdict) in labels {
            let rows: Vec<_> = worksheet.lines().skip(1).filter(|row| row.contains(text)).collect();
            assert!(!rows.is_empty(), "no row contains {text}: {worksheet}");
            csv.extend(rows.iter().map(|row| format!("{},{verdict}\n", row.split_once(',').unwrap().0)));
        }
        self.write("labels.csv", csv);
    }

    /// Copies the repository file `from` to `to` in this directory.
    pub fn copy(&self, from: &str, to: &str) {
        self.write(to, std::fs::read(repository().join(from)).unwrap());
    }
}

/// A server with one tool, `tool`.
pub fn server(name: &str, description: &str) -> Value {
    json!({"name": name, "tools": [{"name": "tool", "description": description, "inputSchema": {"type": "object"}}]})
}

/// The values of some keys, as an array.
pub fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| object[key].clone()).collect()
}

/// A ruleset file of blocking rules on descriptions, each an id, a pattern and further TOML.
pub fn ruleset(rules: &[(&str, &str, &str)]) -> String {
    let common = "code = 'X'\ntier = 'block'\nseverity = 'high'\nsurfaces = ['description']\nreason = 'r'";
    let rules = rules
        .iter()
        .map(|(id, pattern, more)| format!("[[rule]]\nid = '{id}'\npattern = '{pattern}'\n{common}\n{more}\n"));
    format!("version = 'test'\n{}", rules.collect::<String>())
}
