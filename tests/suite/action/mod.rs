//! The GitHub action's real steps, played as the runner would.
#![cfg(unix)]

mod engine;
mod install;
mod runner;

use std::fs;

use crate::common::fixture;
use runner::{Played, Repository};

impl Played {
    fn commands(&self, name: &str) -> Vec<&str> {
        let start = format!("::{name} ");
        self.log
            .lines()
            .filter(|line| line.starts_with(&start))
            .collect()
    }

    fn is_compared(&self) -> bool {
        self.summary.contains("since the last good run")
    }
}

/// Puts a captured build in the workspace, as `build.log`.
fn built(repository: &Repository, name: &str) {
    for (from, to) in [("Dockerfile", "app/Dockerfile"), ("log", "build.log")] {
        let captured = fixture(&format!("github/renamed-output/{name}.{from}"));
        repository.sandbox.write(to, fs::read(captured).unwrap());
    }
}

const LOG: [(&str, &str); 1] = [("log", "build.log")];

#[test]
fn no_step_can_fail_the_job_or_has_an_expression_in_its_script() {
    let steps = runner::steps();
    assert!(steps.len() > 1);
    for step in steps {
        assert_eq!(step["continue-on-error"], "true");
        assert!(step.get("run").is_none_or(|script| !script.contains("${{")));
    }
}

#[test]
fn history_is_kept_per_job_and_matrix_leg_and_seen_from_a_pull_request() {
    let mut repository = Repository::new();
    let play = |repository: &mut Repository, branch, name: &str, leg: &str| {
        let mut job = repository.job(branch);
        job.variables.insert("GITHUB_JOB".into(), name.into());
        job.context.insert(
            "toJSON(matrix)".into(),
            format!("{{\n  \"a\": \"{leg}\",\n  \"b\": 1\n}}"),
        );
        job.uses(&LOG)
    };
    built(&repository, "good");
    play(&mut repository, "main", "image", "amd64");
    built(&repository, "bad");
    assert!(play(&mut repository, "topic", "image", "amd64").is_compared());
    assert!(!play(&mut repository, "topic", "image", "arm64").is_compared());
    assert!(!play(&mut repository, "topic", "other", "amd64").is_compared());
    assert_eq!(repository.cache.len(), 1, "a red build saves nothing");
}

#[test]
fn paths_are_relative_to_the_repository_wherever_it_is_run() {
    let mut repository = Repository::new();
    built(&repository, "bad");
    let inside = [("working-directory", "app"), ("log", "../build.log")];
    let named = [("dockerfile", "./app/Dockerfile"), LOG[0]];
    for inputs in [&inside[..], &named, &LOG] {
        let played = repository.job("main").uses(inputs);
        assert_eq!(played.outputs["file"], "app/Dockerfile", "{inputs:?}");
    }
}

#[test]
fn an_input_is_only_ever_a_value() {
    let mut repository = Repository::new();
    built(&repository, "bad");
    let texts = [
        "$(touch made) `touch made`; touch made",
        "\"; touch made; echo \"' ; touch made #",
        "x\n::error ::forged\n##[error]forged\nline=99",
        "--help",
        "* --no-history",
    ];
    for text in texts {
        for name in ["log", "dockerfile", "working-directory", "key"] {
            let played = repository.job("main").uses(&[(name, text), LOG[0]]);
            let (errors, warnings, line) = match name {
                "key" => (1, 0, "7"),
                // With no log, the build never started.
                "log" => (0, 0, ""),
                _ => (0, 1, ""),
            };
            assert_eq!(played.commands("error").len(), errors, "{played:#?}");
            assert_eq!(played.commands("warning").len(), warnings, "{played:#?}");
            assert_eq!(played.outputs["line"], line);
            assert!(!played.log.contains("##["), "{}", played.log);
        }
    }
    assert!(!repository.sandbox.project().join("made").exists());
}

#[test]
fn a_log_with_no_build_is_no_trouble() {
    let mut repository = Repository::new();
    repository.sandbox.write("build.log", "nothing to build\n");
    let played = repository.job("main").uses(&LOG);
    assert!(
        played.log.contains("no build log") && !played.log.contains("::"),
        "{}",
        played.log
    );
}
