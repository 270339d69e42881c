//! `survey` on the demo registry.

use census_testbed::cli::Cli;
use census_testbed::demo::Demo;
use census_testbed::repository;

use crate::harness::CENSUS;

#[test]
fn demo_survey_matches_diff_of_sample_file() {
    let demo = Demo::start().unwrap();
    let out = tempfile::tempdir().unwrap();
    let survey = Cli::new(CENSUS)
        .args(["survey", "--registry", &demo.registry_url(), "--allow-private", "--out"])
        .arg(out.path())
        .run()
        .succeeds();

    let diff =
        |input| Cli::new(CENSUS).arg("diff").arg(input).args(["v3", "v4", "--format", "json"]).run().succeeds().json();
    let crawled = diff(out.path().join("snapshot"));
    let direct = diff(repository().join("data/sample/servers.jsonl"));
    for key in ["tools", "base", "head"] {
        assert_eq!(crawled[key], direct[key], "{key}");
    }
    assert!(crawled["base"]["serversBlocked"].as_u64() > crawled["head"]["serversBlocked"].as_u64());
    assert_ne!(out.path().join("report").read_dir().unwrap().count(), 0);
    survey.stdout_has(crawled["head"]["digest"].as_str().unwrap());
}
