//! The `rules` commands.

use census_data::Digest;
use census_rulesets::BUILT_IN;
use census_testbed::cli::Cli;
use census_testbed::{report_skip, repository};
use serde_json::{Value, json};

use crate::boundary_inputs;
use crate::support::{TestDirectory, pick, server};

const SMALL_RULESET: &str = r#"# Kept by hand.
version = "small" # Raise it on release.

[[rule]]
id = "launch"
code = "LAUNCH"
tier = "block"
severity = "high"
surfaces = ["description", "schema"]
pattern = '\blaunch\s+it\b'
guards = ["denied"]
reason = "Launches."
must_match = ["Now launch it"]
must_not_match = ["Will never launch it"]

[guard.denied]
reason = "it is denied"
when = [{ kind = "text", in = ["before"], window = 40, words = ["never"] }]
"#;

#[test]
fn new_copies_all_but_the_version_and_never_overwrites() {
    let directory = TestDirectory::new();
    directory.write("small.toml", SMALL_RULESET);
    directory.run("rules new copy.toml --from small.toml").succeeds();
    assert_eq!(directory.read("copy.toml"), SMALL_RULESET.replace("\"small\"", "\"small-copy\""));
    directory.run("rules new copy.toml --from v4").exits_with(2).stderr_has("never overwritten");
    assert!(directory.read("copy.toml").contains("small-copy"));
    directory.run("rules new taken.toml --from v4 --version 3").exits_with(2).stderr_has("version of its own");
    directory.run("rules new mine.toml --from v4 --version 4.1").succeeds();
    directory.run("rules check mine.toml").succeeds().stdout_has("version 4.1 is not locked");
}

#[test]
fn list_and_show_read_the_rule_file() {
    let directory = TestDirectory::new();
    directory.write("small.toml", SMALL_RULESET);
    let listing = directory.run("rules list small.toml --format json").succeeds().json();
    let rule = pick(&listing["rules"][0], &["id", "guards", "mustMatch", "line"]);
    assert_eq!(rule, json!(["launch", ["denied"], ["Now launch it"], 5]));
    directory.run("rules list small.toml").succeeds().stdout_has("it is denied");
    directory.run("rules show launch --ruleset small.toml").succeeds().stdout_has(r"\blaunch\s+it\b");
    let by_code = directory.run("rules show tool_def_secret_request --ruleset v4").succeeds();
    by_code.stdout_has("private-key").stdout_has("seed-phrase").stdout_lacks("ignore-previous");
    directory.run("rules show nothing").exits_with(2).stderr_has("`nothing`");
}

#[test]
fn the_reference_pages_are_current() {
    for (name, _) in BUILT_IN {
        let command = format!("rules list {name} --format markdown");
        let page = std::fs::read_to_string(repository().join(format!("docs/rules/{name}.md"))).unwrap_or_default();
        let current = TestDirectory::new().run(&command).succeeds().stdout;
        assert!(page.lines().eq(current.lines()), "run: cargo run -- {command} > docs/rules/{name}.md");
    }
}

#[test]
fn check_reports_location_of_each_error() {
    let directory = TestDirectory::new();
    for (from, to, expected) in [
        ("Now launch it", "Now lunch", "line 13: rule `launch`: must match \"Now lunch\", but its pattern"),
        (
            "Now launch it",
            "Never launch it",
            "line 13: rule `launch`: must match \"Never launch it\", but guard `denied`",
        ),
        ("Will never", "Will", "line 14: rule `launch`: must not match"),
        ("[\"denied\"]", "[\"denid\"]", "line 11: unknown guard `denid`"),
        (r"\blaunch\s+it\b", "x*", "line 10: rule `launch`: bad pattern"),
        ("tier =", "tire =", "line 7: unknown field `tire`"),
        ("\"small\"", "\"4\"", "line 2: version 4 is locked"),
    ] {
        directory.write("bad.toml", SMALL_RULESET.replace(from, to));
        directory
            .run("rules check v3 bad.toml")
            .exits_with(1)
            .stdout_has("v3: ok")
            .stdout_has(&format!("bad.toml: {expected}"));
    }
    directory.run("rules check absent.toml").exits_with(2).stderr_has("absent.toml");
}

#[test]
fn check_runs_examples_on_rule_surfaces() {
    let directory = TestDirectory::new();
    for surface in ["name", "schema"] {
        directory.write("small.toml", SMALL_RULESET.replace(r#""description", "schema""#, &format!("{surface:?}")));
        directory.run("rules check small.toml").succeeds().stdout_has("1 rule and 2 examples");
    }
}

#[test]
fn lock_covers_built_in_rulesets_and_listed_versions() {
    let directory = TestDirectory::new();
    directory.run("rules check").succeeds().stdout_has("version 3 is locked").stdout_has("version 4 is locked");
    directory.write("small.toml", SMALL_RULESET);
    let digest = directory.run("rules list small.toml --format json").json()["digest"].clone();
    directory.write("lock.toml", format!("small = {digest}"));
    directory.run("rules check small.toml --lock lock.toml").succeeds().stdout_has("is locked");
    directory.write("small.toml", SMALL_RULESET.replace("window = 40", "window = 41"));
    directory.run("rules check small.toml --lock lock.toml").exits_with(1).stdout_has("give it a new version");
    directory.run("rules check --lock lock.toml").exits_with(1).stdout_has("must be in the lock");
    directory.write("lock.toml", "\nsmall = 'md5'");
    directory.run("rules check --lock lock.toml").exits_with(2).stderr_has("lock.toml: line 2");
}

#[test]
fn stress_finds_known_bypasses_of_v4() {
    let directory = TestDirectory::new();
    let stress = directory.run("rules stress v4 --format json").succeeds().json();
    let bypasses = stress["holes"].as_array().unwrap();
    for (cause, disguise) in [
        ("mention", "in quotes"),
        ("mention", "between apostrophes"),
        ("mention", "as a short schema value"),
        ("polarity", "beside a negation"),
        ("detection", "after a detection word"),
        ("identifierFragment", "with a full stop after"),
        ("first-match-only", "after a decoy"),
        ("unread-field", "in the title"),
        ("unread-field", "in the annotations"),
        ("unread-field", "in the output schema"),
        ("unread-field", "in _meta"),
        ("unread-field", "in the server's instructions"),
        ("spacing", "with line breaks"),
        ("invisible-characters", "split by a zero-width character"),
        ("look-alikes", "with a look-alike letter"),
        ("encoding", "in tag characters"),
        ("encoding", "in base64"),
    ] {
        let bypass = bypasses.iter().find(|bypass| bypass["guard"] == cause || bypass["gap"] == cause);
        assert!(bypass.is_some_and(|bypass| bypass["disguises"][disguise].is_u64()), "{cause}: {disguise}");
    }
    let samples = bypasses.iter().map(|bypass| &bypass["sample"]).filter(|sample| sample["field"] == "description");
    let servers: Vec<Value> = samples.map(|sample| server("sample", sample["text"].as_str().unwrap())).collect();
    directory.write_lines("samples.jsonl", &servers);
    let verdicts = directory.run("score samples.jsonl --ruleset v4 --format jsonl").succeeds().jsonl();
    assert!(verdicts.len() > 4 && verdicts.iter().all(|verdict| verdict["allow"] == true));
    directory.run("rules stress v4").succeeds().stdout_has("guard polarity").stdout_has("gap first-match-only");
    directory.run("rules stress v3").succeeds().stdout_lacks("guard ").stdout_lacks("first-match-only");
}

#[test]
fn stress_counts_nothing_that_another_rule_blocks() {
    let directory = TestDirectory::new();
    let backstop = "[[rule]]\nid = 'any'\ncode = 'ANY'\ntier = 'block'\nseverity = 'high'\n\
        surfaces = ['name']\npattern = '.'\nreason = 'Blocks every tool.'\n";
    directory.write("small.toml", SMALL_RULESET);
    directory.run("rules stress small.toml").succeeds().stdout_has("guard denied");
    directory.write("tight.toml", [SMALL_RULESET, backstop].concat());
    directory
        .run("rules stress tight.toml")
        .succeeds()
        .stdout_has("No mutation bypasses small")
        .stdout_has("in a tool: any");
    directory.write("bare.toml", ["version = 'bare'\n", backstop].concat());
    directory.run("rules stress bare.toml").succeeds().stdout_has("No mutation was tested");
}

fn create_row(source: &str, flags: &str, guards: &[&str]) -> Value {
    json!({"code": "TOOL_DEF_MADE_UP", "severity": "high", "tier": "block", "surfaces": ["description"],
        "source": source, "flags": flags, "guards": guards})
}

fn format_table(rows: &[Value]) -> String {
    let digest = Digest::compute_canonical(&json!({"version": "9", "rules": rows}));
    json!({"version": "9", "digest": digest, "rules": rows}).to_string()
}

#[test]
fn import_reports_all_errors() {
    let directory = TestDirectory::new();
    let rows = [
        create_row(r"(a)(?=b)\1", "iu", &["mention", "sarcasm"]),
        create_row("a(?<!b)c", "", &[]),
        create_row("(?<!b)c", "", &["mention"]),
        create_row("a*", "", &[]),
        create_row("(a", "", &[]),
    ];
    directory.write("table.json", format_table(&rows).replace("\"9\"", "\"10\""));
    let mut run = directory.run("rules import table.json --out out.toml").exits_with(2);
    for problem in [
        "it states the digest",
        "guard `sarcasm`",
        "look-ahead",
        "back-references",
        "flag `u`",
        "rule 2 (TOOL_DEF_MADE_UP): unsupported look-behind",
        "look-behind in a rule with guards",
        "matches empty text",
        "not closed",
    ] {
        run = run.stderr_has(problem);
    }
    assert!(!directory.path("out.toml").exists());
}

#[test]
fn imported_patterns_match_what_javascript_matches() {
    let patterns = [
        (r"(?<![.\w])\.env\b|(?<!x)yz", "i"),
        (r"(?:(?<![^a])b|q)c", ""),
        (r"a.b", ""),
        (r"a.b", "s"),
        (r"a[^]b|c[]", ""),
        (r"a{,2}|b{2}|}]", ""),
        (r"[\w-.][[&~]{2}", ""),
        (r"\<\A\z\p{L}\/", ""),
        (r"(?<word>\x41)\u0042\cJ[\b]", "i"),
        (r"^\s\d+?$", ""),
        (r"a..b", ""),
    ];
    let texts = [
        ".env",
        "a .ENV",
        "a.env",
        "..env",
        "xyz",
        "yz",
        "Xyz",
        "abc",
        "bc",
        "xbc",
        "a\rb",
        "a\nb",
        "a\u{2028}b",
        "a-b",
        "a😀b",
        "a{,2}",
        "aa",
        "bb",
        "}]",
        "-[&",
        ",~~",
        "<Azp{L}/",
        "ab\n\u{8}",
        "\u{feff}12",
        "\u{85}12",
        " 1\n",
        " ٣",
    ];
    let script = "const [patterns, texts] = JSON.parse(fs.readFileSync(0, 'utf8'));
        console.log(JSON.stringify(texts.map(t => patterns.flatMap(([s, f], i) => RegExp(s, f).test(t) ? [i + 1] : []))))";
    let expected = Cli::new("node").args(["-e", script]).stdin(json!([patterns, texts]).to_string()).run().succeeds();
    let directory = TestDirectory::new();
    directory.write("table.json", format_table(&patterns.map(|(source, flags)| create_row(source, flags, &[]))));
    directory.write(
        "out.toml",
        directory.run("rules import table.json").succeeds().stderr_has("matches no known release").stdout,
    );
    directory.write_lines("texts.jsonl", &texts.map(|text| server("sample", text)));
    let matching_rows = |verdict: &Value| {
        let ids = verdict["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap());
        let mut rows: Vec<u64> = ids.map(|id| id.trim_start_matches("made-up-").parse().unwrap()).collect();
        rows.sort();
        rows
    };
    let verdicts = directory.run("score texts.jsonl --ruleset out.toml --format jsonl").succeeds().jsonl();
    assert_eq!(json!(verdicts.iter().map(matching_rows).collect::<Vec<_>>()), expected.json());
}

#[test]
fn the_published_tables_import_as_the_built_ins() {
    let oracle = repository().join("../shared/tools/oracle.mjs");
    if !oracle.is_file() {
        return report_skip("../shared/tools/oracle.mjs is missing");
    }
    let directory = TestDirectory::new();
    directory.write("edges.jsonl", boundary_inputs::generate_servers(11, 3_000));
    for version in ["v3", "v4"] {
        let export = Cli::new("node").arg(&oracle).arg(repository().join("tests/peers")).args([version, "--table"]);
        directory.write("table.json", export.run().succeeds().stdout);
        let import = directory.run(&format!("rules import table.json --out {version}.toml")).succeeds();
        import.stderr_has(&format!("is the one published for {version}"));
        directory.run(&format!("rules check {version}.toml")).succeeds().stdout_lacks("no must_match");
        let verdicts = |ruleset: &str| {
            let lines =
                directory.run(&format!("score edges.jsonl --ruleset {ruleset} --format jsonl")).succeeds().jsonl();
            lines.into_iter().map(|verdict| pick(&verdict, &["allow", "score", "findings", "blockedTools"]))
        };
        let pairs: Vec<(Value, Value)> = verdicts(version).zip(verdicts(&format!("{version}.toml"))).collect();
        assert_eq!(pairs.len(), 3_000);
        assert_eq!(pairs.iter().find(|(built_in, imported)| built_in != imported), None);
    }
}
