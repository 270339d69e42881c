//! Runs the manual's examples. A page's blocks share a directory. In a `console` block, `…` matches any lines.

use std::path::{Path, PathBuf};

use census_testbed::cli::{Cli, Run};

use census_testbed::{Entry, Host, Registry, repository};

use crate::support::TestDirectory;

fn parse_examples(page: &str) -> Vec<(String, String)> {
    let blocks = page.split("```console\n").skip(1).map(|rest| format!("\n{}", rest.split_once("```").unwrap().0));
    let split = |example: &str| {
        let (command, output) = example.split_once('\n').unwrap_or((example, ""));
        (command.to_owned(), output.trim_end().to_owned())
    };
    blocks.flat_map(|block| block.split("\n$ ").skip(1).map(split).collect::<Vec<_>>()).collect()
}

fn matches_expected_output(printed: &str, shown: &str) -> bool {
    let (printed, shown) = (format!("\n{}\n", printed.trim_end()), format!("\n{shown}\n"));
    let parts: Vec<&str> = shown.split("\n…").collect();
    let rest = parts[1..].iter().fold(printed.strip_prefix(parts[0]), |rest, part| {
        rest?.find(part.trim_end()).map(|at| &rest.unwrap()[at + part.trim_end().len()..])
    });
    rest.is_some_and(|rest| rest.trim().is_empty() || shown.ends_with("\n…\n"))
}

fn list_pages() -> impl Iterator<Item = PathBuf> {
    let pages = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| cfg!(feature = "tables") || !page.ends_with("tables.md"));
    pages.chain([repository().join("README.md")]).filter(|page| page.extension().is_some_and(|it| it == "md"))
}

fn run_shell(directory: &TestDirectory, command: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_mcp-census")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    Cli::new("sh")
        .args(["-c", command])
        .env("PATH", &path)
        .env("HOME", directory.path(""))
        .current_dir(directory.path(""))
        .run()
}

#[test]
fn console_blocks_match_command_output() {
    let mut ran = 0;
    for page in list_pages() {
        let directory = TestDirectory::new();
        for entry in repository().join("data/sample").read_dir().unwrap() {
            let name = format!("data/sample/{}", entry.unwrap().file_name().display());
            directory.copy(&name, &name);
        }
        for (command, shown) in parse_examples(&std::fs::read_to_string(&page).unwrap()) {
            let printed = run_shell(&directory, &command).succeeds().stdout;
            assert!(
                matches_expected_output(&printed, &shown),
                "{}: {command}\nprinted:\n{printed}\nshown:\n{shown}",
                page.display()
            );
            ran += 1;
        }
    }
    assert!(ran > 10, "only {ran} examples were found");
}

/// `sh` blocks assume that the user's files exist, so this test provides fixtures and a loopback registry.
#[test]
fn sh_blocks_run_successfully() {
    let host = Host::start();
    let (directory, registry) =
        (TestDirectory::new(), Registry::new([Entry::new("com.example/files").remote(&host.url("/mcp"))]).start());
    for (from, to) in [
        ("data/sample/servers.jsonl", "SERVERS"),
        ("data/sample/attacks.jsonl", "ATTACKS"),
        ("data/sample/attacks.jsonl", "attacks.jsonl"),
        ("data/labels/real-servers.csv", "data/labels/real-servers.csv"),
        ("tests/stored/labels.csv", "labels.csv"),
        ("rulesets/v4.toml", "base.toml"),
        ("rulesets/v4.toml", "head.toml"),
    ] {
        directory.copy(from, to);
    }
    directory.write("urls.txt", host.url("/mcp"));
    directory.write("app/.mcp.json", r#"{"mcpServers": {"files": {"command": "npx", "args": ["files"]}}}"#);
    directory.write("approved.toml", "servers = ['com.example/files']");
    directory.write("tools.json", r#"[{"name": "read"}]"#);
    directory.run("import SERVERS --out snapshot").succeeds();
    let mut ran = 0;
    for page in list_pages().map(|page| std::fs::read_to_string(page).unwrap().replace("\\\n", "")) {
        let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        for line in
            blocks.flat_map(str::lines).filter(|line| line.starts_with("mcp-census") || line.starts_with("mkdir"))
        {
            let walks = ["mcp-census crawl", "mcp-census survey"].iter().any(|it| line.starts_with(it))
                && !line.contains("--targets");
            let flag = if walks { format!("--allow-private --registry {}", registry.url("")) } else { String::new() };
            run_shell(&directory, &format!("{} {flag}", line.split('#').next().unwrap())).succeeds();
            ran += 1;
        }
    }
    assert!(ran > 10, "only {ran} commands were found");
}
