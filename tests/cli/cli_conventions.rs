//! CLI conventions that apply to every command.

use std::process::{Command, Stdio};

use census_testbed::cli::Cli;
use census_testbed::demo::Demo;
use census_testbed::repository;

use crate::support::TestDirectory;

const CENSUS: &str = env!("CARGO_BIN_EXE_mcp-census");
const ESCAPE: &str = "\x1b";

/// Commands whose output is styled on a terminal.
const STYLED_COMMANDS: [&str; 5] =
    ["--help", "score in.jsonl --ruleset v4", "diff in.jsonl v3 v4", "grep in.jsonl key", "rules list v4"];

fn create_directory_with_sample() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy("data/sample/servers.jsonl", "in.jsonl");
    directory
}

/// Returns the help text of the command `line` and of each of its subcommands.
fn collect_help_texts(line: &str) -> Vec<(String, String)> {
    let help = Cli::new(CENSUS).args(line.split(' ').skip(1)).arg("--help").run().succeeds().stdout;
    let rows = help.lines().skip_while(|row| *row != "Commands:").skip(1).take_while(|row| !row.is_empty());
    let names = rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
    let below = names
        .filter(|name| !["", "help"].contains(name))
        .flat_map(|name| collect_help_texts(&format!("{line} {name}")));
    below.chain([(line.to_owned(), help.clone())]).collect()
}

#[test]
fn every_help_has_an_example_of_its_own_command() {
    let helps = collect_help_texts("mcp-census");
    assert!(helps.iter().any(|(line, _)| line == "mcp-census feed keygen"), "subcommands were not found");
    for (line, help) in helps {
        let examples = help.split_once("\nExample").map(|(_, examples)| examples);
        assert!(examples.is_some_and(|text| text.contains(&format!("\n  {line} "))), "{line}:\n{help}");
    }
}

#[test]
fn color_is_disabled_for_pipes_and_by_no_color() {
    let directory = create_directory_with_sample();
    for line in STYLED_COMMANDS {
        let run = |force, no_color| {
            directory.command(line).env("CLICOLOR_FORCE", force).env("NO_COLOR", no_color).run().succeeds()
        };
        run("1", "").stdout_has(ESCAPE);
        run("1", "1").stdout_lacks(ESCAPE);
        run("", "").stdout_lacks(ESCAPE);
    }
}

#[test]
fn broken_pipe_is_silent_and_preserves_gate_exit_code() {
    let directory = create_directory_with_sample();
    let streaming = [
        "score in.jsonl --ruleset v4 --format jsonl",
        "export in.jsonl",
        "export in.jsonl --ruleset v4 --format csv --table tools",
    ];
    let whole = ["diff in.jsonl v3 v4 --format json", "completions bash", "man"];
    let tables =
        ["export in.jsonl --format parquet --table tools", "query in.jsonl SELECT\t*\tFROM\ttools --format csv"];
    let tables = tables.into_iter().filter(|_| cfg!(feature = "tables"));
    let passing = STYLED_COMMANDS.into_iter().chain(streaming).chain(whole).chain(tables).map(|line| (line, 0));
    for (line, code) in passing.chain([("diff in.jsonl v4 v3 --fail-on newly-blocked", 1)]) {
        let run = |stdout: Stdio| {
            let run =
                Command::new(CENSUS).args(line.split(' ')).current_dir(directory.path("")).stdout(stdout).output();
            run.map(|run| (run.status.code(), String::from_utf8(run.stderr).unwrap())).unwrap()
        };
        // Closed before the start, so that even the first short write fails.
        let (_, closed) = std::io::pipe().unwrap();
        let ((status, stderr), (_, usual_notes)) = (run(closed.into()), run(Stdio::null()));
        assert_eq!(status, Some(code), "{line}: {stderr}");
        assert!(usual_notes.starts_with(&stderr), "{line}: {stderr}");
    }
}

#[test]
fn man_error_names_unwritable_directory() {
    let directory = TestDirectory::new();
    directory.write("taken", "");
    directory.run("man --out taken").exits_with(2).stderr_has("man pages to taken");
}

#[test]
fn release_archive_is_complete_and_runs_outside_checkout() {
    let (directory, demo) = (TestDirectory::new(), Demo::start().unwrap());
    let run = |cli: Cli| cli.current_dir(directory.path("")).run().succeeds();
    let archive = run(Cli::new(repository().join("scripts/dist")).args([CENSUS, "dist"])).stdout;
    assert!(archive.starts_with(concat!("dist/mcp-census-", env!("CARGO_PKG_VERSION"), "-")), "{archive}");
    run(Cli::new("tar").args(["-xzf", archive.trim_end(), "--strip-components=1"]));

    assert!(directory.read("LICENSE").contains("MIT") && directory.read("README.md").starts_with("# mcp-census"));
    for (line, _) in collect_help_texts("mcp-census") {
        assert!(directory.read(&format!("man/man1/{}.1", line.replace(' ', "-"))).contains("Example"), "{line}");
    }
    assert!(directory.read("completions/_mcp-census").starts_with("#compdef mcp-census"));
    let complete = ". completions/mcp-census.bash; COMP_WORDS=(mcp-census sur) COMP_CWORD=1
        $(complete -p mcp-census | grep -o '_mcp[^ ]*') mcp-census sur mcp-census; echo $COMPREPLY";
    assert_eq!(run(Cli::new("bash").args(["-c", complete])).stdout, "survey\n");

    let binary = directory.path("mcp-census");
    assert!(binary.metadata().unwrap().len() < std::fs::metadata(CENSUS).unwrap().len(), "not stripped");
    let survey = ["survey", "--registry", &demo.registry_url(), "--allow-private", "--out", "census"];
    let survey = run(Cli::new(&binary).args(survey)).stdout_has("servers blocked");
    assert!(!survey.stderr.contains(['\x1b', '\r']), "a progress bar off a terminal: {:?}", survey.stderr);
    run(Cli::new(&binary).args(["verify", "census/report", "census/snapshot"]));
}
