//! The Action's scripts, in a scratch git repository with local files and a mock `gh`.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use census_testbed::cli::{Cli, Run};
use census_testbed::repository;
use serde_json::{Value, json};

use crate::support::{TestDirectory, ruleset};

const CENSUS: &str = env!("CARGO_BIN_EXE_mcp-census");
/// Lists `comments.json`, and records any other call.
const MOCK_GH_SCRIPT: &str = r#"#!/bin/sh
case "$*" in *--paginate*) cat comments.json ;; *) echo "$*" >call && cat >body.json ;; esac
"#;

/// `rules/my rules.toml` is `base` in the last commit, and `head` in the working tree.
fn create_pull_request(base: &str, head: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.copy("data/sample/servers.jsonl", "servers.jsonl");
    directory.copy("data/sample/attacks.jsonl", "attacks.jsonl");
    directory.copy(&format!("rulesets/{base}.toml"), "rules/my rules.toml");
    run_git(&directory, "init");
    run_git(&directory, "add rules");
    run_git(&directory, "-c user.name=test -c user.email=test@example.org commit -m base");
    directory.copy(&format!("rulesets/{head}.toml"), "rules/my rules.toml");
    directory.write("bin/gh", MOCK_GH_SCRIPT);
    std::fs::set_permissions(directory.path("bin/gh"), std::fs::Permissions::from_mode(0o755)).unwrap();
    directory
}

fn run_git(directory: &TestDirectory, line: &str) {
    let git = Cli::new("git").env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(directory.path(""));
    git.args(line.split_whitespace()).run().succeeds();
}

/// `inputs` are named as in `action.yml`.
fn run_action(directory: &TestDirectory, inputs: &[(&str, &str)]) -> Run {
    directory.write("summary.md", "");
    let usual =
        [("ruleset", "rules/my rules.toml"), ("base", "HEAD"), ("snapshot", "servers.jsonl"), ("binary", CENSUS)];
    let script = Cli::new(repository().join("action/run"))
        .current_dir(directory.path(""))
        .env("PATH", format!("{}:{}", directory.path("bin").display(), std::env::var("PATH").unwrap()))
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .env("GITHUB_REPOSITORY", "example/rules")
        .env("CENSUS_PULL_REQUEST", "7");
    let variable = |input: &str| format!("CENSUS_{}", input.to_uppercase().replace('-', "_"));
    usual.iter().chain(inputs).fold(script, |script, (input, value)| script.env(&variable(input), value)).run()
}

#[test]
fn fails_with_the_gate_after_writing_the_summary() {
    let directory = create_pull_request("v4", "v3");
    run_action(&directory, &[]).exits_with(1).stdout_has("::error::").stdout_lacks("chain-explorer");
    assert!(directory.read("summary.md").contains("explorer"));
    run_action(&directory, &[("fail-on", "newly-blocked=100")]).succeeds();
    run_action(&directory, &[("fail-on", "none")]).succeeds();
    run_action(&directory, &[("fail-on", "nonsense")]).exits_with(2);
    assert!(directory.read("summary.md").contains("could not run"));
}

#[test]
fn attack_set_enables_its_gate() {
    let directory = create_pull_request("v3", "v4");
    run_action(&directory, &[]).succeeds();
    run_action(&directory, &[("attacks", "attacks.jsonl")]).exits_with(1);
}

#[test]
fn a_new_ruleset_is_skipped_visibly_or_compared_with_another() {
    let directory = create_pull_request("v4", "v4");
    directory.copy("rulesets/v3.toml", "next/new.toml");
    run_action(&directory, &[("ruleset", "next/new.toml")]).succeeds();
    assert!(directory.read("summary.md").contains("Gates skipped"));
    run_action(&directory, &[("ruleset", "next/new.toml"), ("base-if-new", "v4")]).exits_with(1);
    directory.write("next/new.toml", "not a ruleset");
    run_action(&directory, &[("ruleset", "next/new.toml")]).exits_with(2);
}

#[test]
fn explicit_gates_fail_without_a_base_ruleset() {
    let directory = create_pull_request("v4", "v4");
    directory.copy("rulesets/v3.toml", "new.toml");
    let run_with_gates = |gates| run_action(&directory, &[("ruleset", "new.toml"), ("fail-on", gates)]);
    run_with_gates("newly-blocked").exits_with(2).stderr_has("the base commit has no new.toml");
    run_with_gates("none").succeeds();
}

#[test]
fn renamed_ruleset_is_compared_with_its_old_file() {
    let directory = create_pull_request("v4", "v4");
    directory.copy("rulesets/v4.toml", "rules/second.toml");
    directory.write("rules/settings.toml", "key = 1");
    run_git(&directory, "add rules");
    run_git(&directory, "-c user.name=test -c user.email=test@example.org commit -m more");
    directory.copy("rulesets/v3.toml", "next/renamed.toml");
    let delete_and_run = |path| {
        std::fs::remove_file(directory.path(path)).unwrap();
        run_action(&directory, &[("ruleset", "next/renamed.toml")])
    };
    delete_and_run("rules/settings.toml").succeeds();
    delete_and_run("rules/my rules.toml").exits_with(1);
    assert!(directory.read("summary.md").contains("Newly blocked"));
    delete_and_run("rules/second.toml").exits_with(2).stderr_has("set base-if-new");
}

#[test]
fn failing_example_fails_the_action() {
    let directory = create_pull_request("v4", "v4");
    for path in ["rules/my rules.toml", "new.toml"] {
        directory.write(path, ruleset(&[("a", "xyzzy", "must_match = ['@everyone']")]));
        run_action(&directory, &[("ruleset", path)]).exits_with(1).stderr_has("fails `rules check`");
        let summary = directory.read("summary.md");
        assert!(summary.lines().any(|line| line.starts_with("    ") && line.contains("@everyone")), "{summary}");
        run_action(&directory, &[("ruleset", path), ("fail-on", "none")]).succeeds();
        // The built-in lock does not apply to a user's version numbers.
        directory.write(path, ruleset(&[("a", "xyzzy", "must_match = ['xyzzy']")]).replace("'test'", "'4'"));
        run_action(&directory, &[("ruleset", path)]).succeeds();
    }
}

#[test]
fn a_missing_base_is_fetched_or_is_an_error() {
    let directory = create_pull_request("v3", "v3");
    run_action(&directory, &[("base", "trunk")]).exits_with(2).stderr_has("cannot find the base commit");
    let origin = create_pull_request("v4", "v4");
    run_git(&origin, "branch trunk");
    run_git(&directory, &format!("remote add origin file://{}", origin.path("").display()));
    run_action(&directory, &[("base", "trunk")]).exits_with(1);
}

#[test]
fn a_published_snapshot_and_binary_are_used_only_with_their_digests() {
    let directory = create_pull_request("v3", "v4");
    directory.run("import servers.jsonl --out snapshot").succeeds();
    let url = format!("file://{}", directory.path("dist").display());
    let pack = Cli::new(repository().join("scripts/pack-snapshot")).current_dir(directory.path(""));
    let notes = pack.args(["snapshot", CENSUS, "dist", &url]).run().succeeds().stdout;
    let published: Vec<_> = notes.lines().filter_map(|line| line.split_once(": ")).collect();
    let with = |input, value| run_action(&directory, &[published.as_slice(), &[(input, value)]].concat());

    run_action(&directory, &published).succeeds();
    with("snapshot", "dist/snapshot.tar").succeeds();
    with("snapshot-digest", "sha256-other").exits_with(2).stderr_has("the snapshot's digest is");
    with("snapshot-digest", "").exits_with(2).stderr_has("needs snapshot-digest");
    with("binary-sha256", "00").exits_with(2).stderr_has("the binary's SHA-256 is");
    with("binary-sha256", "").exits_with(2).stderr_has("needs binary-sha256");
    with("snapshot", "servers.jsonl").exits_with(2).stderr_has("is not a snapshot");
    directory.write("snapshot/servers.jsonl.zst", "changed");
    with("snapshot", "snapshot").exits_with(2).stderr_has("does not match");
}

#[test]
fn action_maintains_single_pull_request_comment() {
    let directory = create_pull_request("v3", "v4");
    // The mock fails until `comments.json` exists, which simulates a fork's token.
    run_action(&directory, &[("comment", "true")]).succeeds().stdout_has("::warning::");
    directory.write("comments.json", "[]");
    run_action(&directory, &[("comment", "false")]).succeeds();
    assert!(!directory.path("call").exists());

    run_action(&directory, &[("comment", "true")]).succeeds();
    assert!(directory.read("call").contains("POST repos/example/rules/issues/7/comments"));
    let posted: Value = serde_json::from_str(&directory.read("body.json")).unwrap();
    assert!(posted["body"].as_str().unwrap().ends_with(&directory.read("summary.md")));

    let page = |id: u32, login: &str| json!([{"id": id, "user": {"login": login}, "body": posted["body"]}]);
    directory.write_lines("comments.json", &[page(1, "visitor"), page(2, "github-actions[bot]")]);
    run_action(&directory, &[("comment", "true")]).succeeds();
    assert!(directory.read("call").contains("PATCH repos/example/rules/issues/comments/2"));
}
