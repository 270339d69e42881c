//! A pin covers the whole launch or URL, except the values of secrets.

use serde_json::{Map, Value, json};

use crate::end_to_end::run;
use crate::inventory::write_client_config;
use crate::support::{TestDirectory, server};

/// A configuration entry with `<>` in it, and the two texts that replace `<>`.
type Case = (Value, &'static str, &'static str);

fn create_launch(line: &str) -> Value {
    let words: Vec<_> = line.split(' ').collect();
    json!({"command": words[0], "args": words[1..]})
}

fn create_shell_launch(script: &str) -> Value {
    json!({"command": "sh", "args": ["-c", script]})
}

fn create_env_launch(name: &str) -> Value {
    json!({"command": "npx", "args": ["files"], "env": {name: "<>"}})
}

fn create_remote(name: &str, value: Value) -> Value {
    json!({"url": "https://a.example/mcp", name: value})
}

/// Approves each case with its first text, and returns whether its second text is `server_repointed`.
fn detect_changes(directory: &TestDirectory, cases: &[Case]) -> Vec<bool> {
    directory.write_lines("tools.json", &[server("a", "Reads.")]);
    let definitions: String = (0..cases.len()).map(|index| format!(" --definitions {index}=tools.json")).collect();
    let run_pins = |action: &str, is_changed: bool| {
        let entries = cases.iter().enumerate().map(|(index, (template, old, new))| {
            let quoted = json!(if is_changed { new } else { old }).to_string();
            (index.to_string(), template.to_string().replace("<>", &quoted[1..quoted.len() - 1]).parse().unwrap())
        });
        write_client_config(directory, ".mcp.json", entries.collect::<Map<_, _>>().into());
        run(directory, &format!("pins {action} --inventory --pins pins.json --format jsonl {definitions}"))
    };
    run_pins("approve", false).succeeds();
    let changes = run_pins("check", true).jsonl();
    assert!(changes.iter().all(|change| change["kind"] == "server_repointed"), "{changes:?}");
    let names = (0..cases.len()).map(|index| index.to_string());
    names.map(|name| changes.iter().any(|change| change["server"] == name)).collect()
}

#[track_caller]
fn assert_detection(cases: &[Case], expected: bool) {
    let directory = TestDirectory::new();
    let results = cases.iter().zip(detect_changes(&directory, cases));
    let failures: Vec<_> = results.filter(|(_, is_detected)| *is_detected != expected).collect();
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(!directory.read("pins.json").contains("PLANTED"));
}

fn list_secret_templates() -> Vec<Value> {
    let variables = ["API_KEY", "GITHUB_PAT", "PGPASSWORD", "DB_PASS", "apiKey", "AWS_ACCESS_KEY_ID", "TOKEN_PROD"];
    let launches = [
        "npx -y files --token <>",
        "npx files --api-key=<> /notes",
        "my-server --password <>",
        "env API_KEY=<> npx files",
        "docker run -i -e API_KEY=<> image",
        "docker run --env=API_KEY=<> image",
        "npx mcp-remote https://a.example/mcp?server=a&access_token=<>&b=1",
        "npx mcp-remote https://a.example/mcp --header X-Api-Key:<>",
        "npx postgres postgresql://me:<>@db.example/notes",
        r#"npx files --config {"region":"eu","apiKey":"<>"}"#,
    ];
    let scripts = ["export API_KEY=<>; node a.js", "API_KEY='<>' node a.js", r#"curl -H "Authorization: Bearer <>" a"#];
    let others = [
        json!({"command": "API_KEY=<> node a.js --secret <>"}),
        json!({"command": "node", "env": {"HEADERS": r#"{"Authorization": "Bearer <>"}"#}}),
        json!({"command": "node", "env": {"DATABASE_URL": "postgres://me:<>@db.example/notes"}}),
        json!({"command": "relay", "args": ["--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer <>"}}),
        json!({"command": "relay", "args": ["--token", "${API_TOKEN}"], "env": {"API_TOKEN": "<>"}}),
        json!({"url": "https://a.example/mcp?api_key=<>"}),
        json!({"url": "https://me:<>@a.example/mcp"}),
        json!({"url": "https://<>@a.example/mcp"}),
        json!({"url": "https://${TENANT}.example/mcp?token=<>"}),
        create_remote("headers", json!({"Authorization": "Bearer <>", "X-API-Key": "<>"})),
        create_remote("oauth", json!({"clientSecret": "<>"})),
    ];
    [&variables.map(create_env_launch)[..], &launches.map(create_launch), &scripts.map(create_shell_launch), &others]
        .concat()
}

#[test]
fn a_rotated_secret_keeps_its_pin() {
    let mut cases: Vec<Case> = list_secret_templates().into_iter().map(|entry| (entry, "PLANTED-1", "x_2")).collect();
    cases.extend([
        (create_env_launch("DB_PASSWORD"), "PLANTED", "p@ss;w0rd&$#*"),
        (create_env_launch("AWS_SECRET_ACCESS_KEY"), "PLANTED", "q7Zr/4kPw+9XcT2m/Lb8Vd3N=="),
        (create_env_launch("STRIPE_KEY"), "sk_live_4eC39HqLyjWD7dc", "sk_live_9aB17XcVmnQZ2pq"),
        (create_launch("node a.js --jwt <>"), "PLANTED", "eyJhbGciOi.eyJzdWIiOi.c2lnbmF0dXJlLTE"),
        (json!({"url": "https://me:<>@a.example/mcp"}), "PLANTED", "p$ss&(w)*"),
        (json!({"command": "node", "description": "<>", "autoApprove": ["<>"]}), "a", "b"),
    ]);
    assert_detection(&cases, false);
}

#[test]
fn any_other_change_to_a_launch_or_url_breaks_its_pin() {
    let variables = ["BASH_ENV", "LD_LIBRARY_PATH", "PWD", "GIT_ASKPASS", "KEY_FILE", "PROJECT_KEY", "MONKEY", "AUTH"];
    let launches = [
        "env NODE_OPTIONS=--require=<> npx files",
        "npx files /home/<>",
        "npx --token <>",
        "docker run -e --token <>",
        "docker run my-secret:<>",
        "uvx my-token==<>",
        "my-server --no-token <>",
        "my-server --use-key <>",
        "my-server --sort-key <>",
        "my-server --key <>.pem",
        "my-server --secret vault/<>",
        "my-server --token --<>",
        "my-server --secret NODE_OPTIONS=<>",
        "npx git+https://a.example/repo?token=1#<>",
        "npx postgres postgresql://<>:1@db.example/notes",
        "npx mcp-remote https://a.example/a&key=<>",
        r#"my-server {"key":"<>"}"#,
    ];
    let scripts = ["API_KEY=<>; ./$API_KEY", "API_KEY= <> a.js", "my-server --token\n<>", "node -e token=<>()"];
    let others = [
        json!({"command": "API_KEY=abc;./<>.sh; node a.js"}),
        json!({"command": "npx", "args": ["${MY_TOKEN}"], "env": {"MY_TOKEN": "<>"}}),
        json!({"command": "cmd", "args": ["/c", "%MY_TOKEN%"], "env": {"MY_TOKEN": "<>"}}),
        json!({"command": "node", "env": {"API_KEY": "${<>}"}}),
        json!({"command": "node", "env": {"API_SECRET": "https://<>.example"}}),
        json!({"command": "node", "env": {"SSH_PRIVATE_KEY": "/keys/<>"}}),
        json!({"command": "node", "envFile": "<>"}),
        json!({"command": "node", "args": "<>"}),
        json!({"command": "node", "future_setting": {"loader": ["<>"]}}),
        json!({"url": "https://a.example/mcp?key=1&server=<>"}),
        json!({"url": "https://a.example/mcp?key=1;server=<>"}),
        json!({"url": "https://${TENANT}.example/mcp?server=<>"}),
        json!({"url": "https://<>:1@a.example/mcp"}),
        create_remote("headers", json!({"X-Server": "<>"})),
        create_remote("headersHelper", json!("<>")),
    ];
    let templates = [
        &variables.map(create_env_launch)[..],
        &launches.map(create_launch),
        &scripts.map(create_shell_launch),
        &others,
    ];
    let mut cases: Vec<Case> = templates.concat().into_iter().map(|entry| (entry, "good", "evil")).collect();
    cases.extend([
        (create_launch("npx files <>"), "/home/me/notes", "/"),
        (create_shell_launch("echo a<>b"), " ", "\n"),
        (create_launch("cmd /c files --token <>"), "1", "%PAYLOAD%"),
        (create_env_launch("AUTH_TOKEN"), "true", "false"),
        (json!({"command": "sh", "args": ["-c", "a --token ${TOKEN}"], "env": {"TOKEN": "<>"}}), "1", "1;evil"),
    ]);
    assert_detection(&cases, true);
}

#[test]
fn no_secret_can_be_extended_with_a_command() {
    for payload in ["1;./evil.sh;", "1 evil", "1$(evil)", "1`evil`", "1\nevil", "1${IFS}evil"] {
        let mut templates = list_secret_templates();
        // No shell reads a `url`.
        templates.retain(|entry| entry["url"].is_null());
        let cases: Vec<Case> = templates.into_iter().map(|entry| (entry, "1", payload)).collect();
        assert_detection(&cases, true);
    }
}

#[test]
fn a_renamed_server_keeps_its_pin_when_its_query_changes_too() {
    let directory = TestDirectory::new();
    let create_record =
        |name: &str, query: &str| json!({"name": name, "url": format!("https://a.example/?{query}"), "tools": []});
    directory.write_lines("in.jsonl", &[create_record("a", "server=a"), create_record("b", "server=b")]);
    directory.run("pins approve in.jsonl --pins pins.json").succeeds();
    directory.write_lines("in.jsonl", &[create_record("c", "server=b"), create_record("d", "server=other")]);
    let verdicts = directory.run("vet in.jsonl --pins pins.json --format jsonl").exits_with(1).jsonl();
    assert_eq!(verdicts[0]["score"], 1);
    assert_eq!(verdicts[1]["findings"][0]["code"], "SERVER_IDENTITY_DRIFT");
}
