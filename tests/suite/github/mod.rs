//! `runblame github`, against a GitHub on loopback.

mod choosing;
mod files;
mod good_runs;
mod server;
mod tokens;
mod trouble;

use std::process::Command;
use std::{env, fs};

use crate::common::{Sandbox, fixture};
use assert_cmd::output::OutputOkExt;
use serde_json::Value;
use server::{Github, Job, REPOSITORY, Run, TOKEN};

const DOCKERFILE: &str = "services/web app/Dockerfile";

struct Scene {
    github: Github,
    sandbox: Sandbox,
}

struct Done {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Scene {
    fn with(runs: impl IntoIterator<Item = Run>) -> Self {
        Self {
            github: Github::with(Vec::from_iter(runs)),
            sandbox: Sandbox::new(),
        }
    }

    /// Inherits no token, proxy or runner variable. An empty value in `variables` removes one.
    fn run_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Done {
        let mut process = self.sandbox.process();
        for (name, _) in env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("GH_") || upper.starts_with("GIT") || upper.ends_with("_PROXY") {
                process.env_remove(name);
            }
        }
        let path = env::var_os("PATH").unwrap();
        let folders = [self.sandbox.project().join("bin")].into_iter();
        let state = self.github.state();
        process
            .env(
                "PATH",
                env::join_paths(folders.chain(env::split_paths(&path))).unwrap(),
            )
            .env("GH_CONFIG_DIR", self.sandbox.project())
            .envs([
                ("ALL_PROXY", state.proxy.as_str()),
                ("NO_PROXY", "127.0.0.1"),
            ])
            .envs([("GITHUB_API_URL", state.api.as_str()), ("GH_TOKEN", TOKEN)])
            .env("GITHUB_REPOSITORY", REPOSITORY);
        drop(state);
        for (name, value) in variables {
            match *value {
                "" => process.env_remove(name),
                value => process.env(name, value),
            };
        }
        let output = process.arg("github").args(arguments).output().unwrap();
        Done {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn run(&self, arguments: &[&str]) -> Done {
        self.run_with(arguments, &[])
    }

    fn report(&self, run: &str) -> Value {
        let done = self.run(&[run, "--format", "json"]);
        assert_eq!(done.status, 0, "{}", done.stderr);
        serde_json::from_str(&done.stdout).unwrap()
    }

    fn url(&self, rest: &str) -> String {
        format!(
            "{}/{REPOSITORY}/actions/runs/{rest}",
            self.github.state().api
        )
    }

    fn clone_of(&self, remote: &str, branch: &str) {
        for arguments in [
            &["init", "-b", branch][..],
            &["remote", "add", "origin", remote],
        ] {
            Command::new("git")
                .current_dir(self.sandbox.project())
                .args(arguments)
                .unwrap();
        }
    }
}

impl Done {
    #[track_caller]
    fn assert_read(&self, run: u64) {
        let line = format!("runblame: reading CI, run {run} on ");
        assert!(self.stderr.starts_with(&line), "{}", self.stderr);
        assert_eq!(self.status, 0, "{}", self.stderr);
        assert!(self.stdout.contains("`cp` failed"), "{}", self.stdout);
    }

    /// The status, and the one line of trouble.
    #[track_caller]
    fn complaint(&self) -> (i32, &str) {
        let lines = self
            .stderr
            .lines()
            .filter(|line| !line.starts_with("runblame: reading"));
        let [line] = Vec::from_iter(lines)[..] else {
            panic!("not one line: {}", self.stderr);
        };
        (self.status, line.strip_prefix("runblame: ").unwrap())
    }
}

fn case(name: &str) -> String {
    fs::read_to_string(fixture("github/renamed-output").join(name)).unwrap()
}

fn job(name: &str, conclusion: &'static str, log: &str) -> Job {
    let end = (conclusion == "failure").then_some("##[error]Process completed with exit code 1.");
    let stamp = |line| format!("2025-03-01T10:00:00.1234567Z {line}\n");
    let lines: String = log.lines().chain(end).map(stamp).collect();
    Job {
        name: name.to_owned(),
        conclusion: Some(conclusion),
        log: Some(format!("\u{feff}{lines}")),
    }
}

fn passed(name: &str) -> Job {
    job(name, "success", &case("good.log"))
}

fn failed(name: &str) -> Job {
    job(name, "failure", &case("bad.log"))
}

fn run(id: u64, branch: &'static str, dockerfile: &str, jobs: Vec<Job>) -> Run {
    let another = "FROM scratch\nCOPY . .\n".to_owned();
    Run {
        id,
        branch,
        source: REPOSITORY,
        base: None,
        attempts: vec![jobs],
        files: vec![
            ("Dockerfile".to_owned(), another),
            (DOCKERFILE.to_owned(), case(dockerfile)),
        ],
    }
}

fn green(id: u64, branch: &'static str) -> Run {
    run(id, branch, "good.Dockerfile", vec![passed("image")])
}

fn red(id: u64, branch: &'static str) -> Run {
    run(id, branch, "bad.Dockerfile", vec![failed("image")])
}
