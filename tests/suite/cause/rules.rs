//! The rules in `grammar/causes`, and a project's own.

use std::path::Path;

use serde_json::{Value, json};

use super::failure_of;
use crate::common::{Sandbox, error_line, failed_step};

fn built_in_rules() -> Vec<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("grammar/causes");
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|end| end == "toml"));
    let rules = |path| {
        let file: Value = toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        file["cause"].as_array().unwrap().clone()
    };
    files.flat_map(rules).collect()
}

fn cause_in_stage(stage: &str, output: &str, exit_code: i32) -> Value {
    failure_in_stage(stage, output, exit_code)["cause"].take()
}

/// When `RUN build` prints `output` at the end of `stage`.
fn failure_in_stage(stage: &str, output: &str, exit_code: i32) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", format!("{stage}\nRUN build\n"));
    let log = failed_step("/bin/sh -c build", output, exit_code).replace("<<EOF", "build");
    sandbox.json(&["--dockerfile", "Dockerfile"], log)["failures"][0].take()
}

fn failure_of_example(rule: &Value) -> Value {
    let output = rule["example"]["output"].as_str().unwrap();
    let exit_code = rule["exit"].as_i64().unwrap_or(1) as i32;
    if let Some(stage) = rule["example"]["stage"].as_str() {
        return failure_in_stage(stage, output, exit_code);
    }
    let script = rule["example"]["script"].as_str().unwrap_or("build");
    let log = match rule["when"].as_str() {
        _ if rule["failure"].is_string() => format!("ERROR: failed to solve: {output}\n"),
        Some("crlf") => failed_step("/bin/sh -c true \r\nbuild\r\n", output, exit_code),
        Some("out_of_memory") => {
            error_line("/bin/sh -c build", 1).replace("exit code: 1", "cannot allocate memory")
        }
        _ => failed_step(&format!("/bin/sh -c {script}"), output, exit_code),
    };
    Sandbox::new().json(&[], log)["failures"][0].take()
}

#[test]
fn every_rule_explains_its_example() {
    let rules = built_in_rules();
    assert!(!rules.is_empty());
    let mut wrong = Vec::new();
    for rule in rules {
        let failure = failure_of_example(&rule);
        let (cause, example) = (&failure["cause"], &rule["example"]);
        let has_advice = failure["hints"][0].is_string()
            || rule["kind"] == "unknown" && rule["advice"].is_null();
        let is_its_own = match rule["summary"].as_str() {
            // The words between the names tell this rule from others of its kind.
            Some(wording) => {
                let required = wording.split(['[', ']']).step_by(2);
                let mut words = required.flat_map(|part| part.split(['{', '}']).step_by(2));
                words.all(|it| {
                    cause["summary"]
                        .as_str()
                        .is_some_and(|own| own.contains(it))
                })
            }
            None => example["output"].as_str().unwrap().lines().last() == cause["line"].as_str(),
        };
        if !is_its_own
            || !has_advice
            || cause["kind"] != rule["kind"]
            || cause["subject"] != example["subject"]
        {
            wrong.push(format!("{example}\n  gave {cause}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_summary_holds_the_values_that_the_line_gives() {
    for (line, summary) in [
        (
            r#"error next@14.0.0: The engine "node" is incompatible with this module. Expected version ">=18". Got "16.20.2""#,
            "`next@14.0.0` needs Node >=18, and the image has 16.20.2",
        ),
        (
            "widget@2.0.0 requires rustc 1.85",
            "`widget@2.0.0` needs Rust 1.85",
        ),
        (
            "cp: can't create '/etc/app conf': Permission denied",
            "permission is denied for `/etc/app conf`",
        ),
    ] {
        assert_eq!(failure_of("build", line, 1)["cause"]["summary"], summary);
    }
}

#[test]
fn only_a_distribution_s_own_repository_shows_that_its_release_has_expired() {
    let gone = |source: &str| {
        format!("E: The repository '{source} Release' does not have a Release file.")
    };
    let lost_file =
        "E: Failed to fetch http://example.org/debian/pool/main/a/a_1_all.deb  404  Not Found";
    for (image, line, kind) in [
        (
            "debian:9",
            &*gone("http://example.org/debian stretch"),
            "release_expired",
        ),
        (
            "debian:9",
            &gone("http://example.org/vendor/debian stretch"),
            "download_gone",
        ),
        (
            "debian:9",
            &gone("http://example.org/debian stable"),
            "download_gone",
        ),
        (
            "debian:12",
            &gone("http://example.org/debian bookworm"),
            "download_gone",
        ),
        ("python:3.7-slim-buster", lost_file, "release_expired"),
        ("debian:9.4-slim", lost_file, "release_expired"),
        ("debian:12", lost_file, "index_stale"),
    ] {
        let cause = cause_in_stage(&format!("FROM {image}"), line, 100);
        assert_eq!(cause["kind"], kind, "{image}: {line}");
    }
}

#[test]
fn lists_are_missing_only_if_nothing_in_the_stage_fetches_them() {
    let line = "E: Unable to locate package git";
    let cause = cause_in_stage("FROM debian\nRUN apt-get update", line, 100);
    assert_eq!(cause["kind"], "package_unavailable");
}

#[test]
fn a_password_in_a_url_is_no_part_of_the_host() {
    let line = "fatal: Authentication failed for 'https://ci:hunter2hunter2@example.org/a.git/'";
    let cause = &failure_of("build", line, 128)["cause"];
    assert_eq!(cause["subject"], "example.org");
    assert!(!cause.to_string().contains("hunter2"), "{cause}");
}

const OWN_RULE: &str = "[[cause]]
kind = 'authentication'
lines = ['vault: no lease for {subject}']
summary = 'the lease for `{subject}` has run out'
";

#[test]
fn a_project_s_rule_comes_before_the_built_in_ones() {
    let sandbox = Sandbox::new();
    sandbox.write(".runblame.toml", OWN_RULE);
    let output = "vault: no lease for deploy\ncurl: (22) The requested URL returned error: 404";
    let report = sandbox.json(&[], failed_step("/bin/sh -c build", output, 1));
    let expected = json!({
        "kind": "authentication",
        "subject": "deploy",
        "summary": "the lease for `deploy` has run out",
        "line": "vault: no lease for deploy",
        "location": null,
    });
    assert_eq!(report["failures"][0]["cause"], expected);
}

#[test]
fn a_project_s_rule_of_no_known_kind_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".runblame.toml",
        OWN_RULE.replace("authentication", "lease"),
    );
    let log = failed_step("/bin/sh -c build", "", 1);
    let done = sandbox.runblame().write_stdin(log).output().unwrap();
    assert!(String::from_utf8_lossy(&done.stderr).contains("unknown variant `lease`"));
}
