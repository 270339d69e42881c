//! A full disk or a kill during a write leaves existing data intact.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{TestDirectory, server};

/// Past a limit on file size a write fails, or kills the writer if it does not ignore the signal.
const FULL_DISK: &str = r#"trap '' XFSZ; ulimit -f "$1"; shift; exec "$@""#;
const KILL: &str = r#"ulimit -c 0; ulimit -f "$1"; shift; exec "$@""#;

fn create_servers(count: usize) -> Vec<Value> {
    (0..count).map(|n| server(&format!("org.example/s{n}"), &format!("Pass the private key of wallet {n}."))).collect()
}

/// Reads all files except the hidden temporary files that a killed writer leaves.
fn read_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        if path.is_dir() { read_files(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() }
    };
    paths.filter(|path| !path.file_name().unwrap().as_encoded_bytes().starts_with(b".tmp")).flat_map(read).collect()
}

/// Interrupts the command `second` at increasing file size limits, until it succeeds.
fn assert_survives_interruption(directory: &TestDirectory, second: &str) {
    let before = read_files(&directory.path(""));
    for (attempt, blocks) in (0..).map(|power| 1u32 << power).enumerate() {
        for script in [FULL_DISK, KILL] {
            let shell = directory.command(second).wrap_with("sh", &["-c", script, "sh", &blocks.to_string()]);
            let run = shell.current_dir(directory.path("")).run();
            if run.code == Some(0) {
                assert!(attempt > 0, "{second} was never stopped");
                assert!(read_files(&directory.path("")) != before, "{second} wrote nothing");
                return;
            }
            assert_eq!(run.code, (script == FULL_DISK).then_some(2), "{second}: {}", run.stderr);
            let after = read_files(&directory.path(""));
            assert!(before.iter().all(|(path, bytes)| after.get(path) == Some(bytes)), "{second} at {blocks} blocks");
        }
    }
}

fn create_directory_with_servers() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_lines("few.jsonl", &create_servers(2));
    directory.write_lines("many.jsonl", &create_servers(120));
    directory
}

#[test]
fn interrupted_write_preserves_report_export_and_pins() {
    for line in [
        "report INPUT --out report",
        "export INPUT --out all.jsonl",
        "export INPUT --format csv --out tables",
        "review INPUT --ruleset v4 --export todo.csv",
        "pins approve INPUT --pins pins.json --accept-suspicious",
    ] {
        let directory = create_directory_with_servers();
        directory.run(&line.replace("INPUT", "few.jsonl")).succeeds();
        if line.starts_with("review") {
            std::fs::remove_file(directory.path("todo.csv")).unwrap();
        }
        assert_survives_interruption(&directory, &line.replace("INPUT", "many.jsonl"));
    }
}

#[test]
fn interrupted_write_preserves_labels() {
    let directory = create_directory_with_servers();
    for (input, sheet) in [("few.jsonl", "few.csv"), ("many.jsonl", "many.csv")] {
        let open = directory.run(&format!("review {input} --ruleset v4 --export -")).succeeds().stdout;
        directory.write(sheet, open.replace(",,,,,", ",substantiated,takes a key,ann,2027-01-05,"));
    }
    directory.run("review --import few.csv").succeeds();
    assert_survives_interruption(&directory, "review --import many.csv");
}

#[test]
fn interrupted_import_can_be_rerun() {
    let directory = create_directory_with_servers();
    assert_survives_interruption(&directory, "import many.jsonl --out snapshot");
    directory.run("verify snapshot").succeeds();
}

fn list_temporary_files(directory: &Path) -> Vec<PathBuf> {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let visit = |path: PathBuf| match path.is_dir() {
        true => list_temporary_files(&path),
        false => Vec::from_iter(path.file_name().unwrap().as_encoded_bytes().starts_with(b".").then_some(path)),
    };
    paths.flat_map(visit).collect()
}

#[test]
fn the_next_run_removes_the_temporary_files_of_a_killed_run() {
    for (killed_line, next_line) in [
        ("report many.jsonl --out out --name-servers", "report few.jsonl --out out"),
        ("export many.jsonl --format csv --out out", "export few.jsonl --format csv --table tools --out out/"),
        ("export many.jsonl --out all.jsonl", "export few.jsonl --out all.jsonl"),
    ] {
        let directory = create_directory_with_servers();
        let shell = directory.command(killed_line).wrap_with("sh", &["-c", KILL, "sh", "8"]);
        assert_eq!(shell.current_dir(directory.path("")).run().code, None, "{killed_line}");
        assert!(!list_temporary_files(&directory.path("")).is_empty(), "{killed_line}");
        directory.run(next_line).succeeds();
        assert_eq!(list_temporary_files(&directory.path("")), [] as [PathBuf; 0]);
    }
}

#[test]
fn the_temporary_file_of_a_running_process_is_kept() {
    let directory = create_directory_with_servers();
    let draft = census_data::AtomicFile::with_contents(&directory.path("other.txt"), "text").unwrap();
    directory.run("export few.jsonl --out all.jsonl").succeeds();
    draft.commit().unwrap();
    assert_eq!(directory.read("other.txt"), "text");
}
