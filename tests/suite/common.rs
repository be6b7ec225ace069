//! Runs the real binary in a scratch folder, away from the user's history and Dockerfiles.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        std::fs::create_dir(root.path().join("project")).unwrap();
        Self { root }
    }

    /// The working directory of every command.
    pub fn project(&self) -> PathBuf {
        self.root.path().join("project")
    }

    pub fn history(&self) -> PathBuf {
        self.root.path().join("history")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// For tests that need the child process itself.
    pub fn process(&self) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_runblame"));
        command
            .current_dir(self.project())
            .env("RUNBLAME_HISTORY", self.history());
        for name in [
            "NO_COLOR",
            "CLICOLOR_FORCE",
            "COLUMNS",
            "CI",
            "GITHUB_STEP_SUMMARY",
            "GITHUB_OUTPUT",
            "GITHUB_WORKSPACE",
        ] {
            command.env_remove(name);
        }
        command
    }

    pub fn runblame(&self) -> Command {
        Command::from_std(self.process())
    }

    /// Standard output of a run that must exit 0.
    pub fn text(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> String {
        let done = self
            .runblame()
            .args(arguments)
            .write_stdin(input)
            .assert()
            .success();
        String::from_utf8(done.get_output().stdout.clone()).unwrap()
    }

    pub fn json(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Value {
        serde_json::from_str(&self.text(&[arguments, &["--format", "json"]].concat(), input))
            .unwrap()
    }
}

/// The JSON report on a log given on standard input.
pub fn report(input: impl Into<Vec<u8>>) -> Value {
    Sandbox::new().json(&[], input)
}

/// The plain-progress log of one shell-form or heredoc step that printed `output` and failed.
pub fn failed_step(arguments: &str, output: &str, exit_code: i32) -> String {
    let lines: String = output
        .lines()
        .map(|line| format!("#5 0.100 {line}\n"))
        .collect();
    let error = error_line(arguments, exit_code);
    format!(
        "#0 building with \"default\" instance using docker driver\n\n#5 [2/2] RUN <<EOF\n{lines}#5 ERROR: {error}\nERROR: failed to solve: {error}\n"
    )
}

pub fn error_line(arguments: &str, exit_code: i32) -> String {
    format!(
        "process {} did not complete successfully: exit code: {exit_code}",
        Value::from(arguments)
    )
}
