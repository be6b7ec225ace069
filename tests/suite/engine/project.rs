//! A scratch project with a Dockerfile, and the ways to run commands in it.

use std::process::Output;

use rexpect::session::PtySession;
use serde_json::Value;

use super::support::{self, Engine};
use crate::common::Sandbox;

pub const BUILD: &str = "docker build --network=host .";

pub struct Project {
    pub sandbox: Sandbox,
    _engine: Engine,
}

pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Done {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// The first failure's first candidate.
pub fn culprit(report: &Value) -> &str {
    let command = &report["failures"][0]["candidates"][0]["command"];
    command.as_str().unwrap_or_else(|| panic!("{report:#}"))
}

/// The first failure's changes of one kind, as their values before and after.
pub fn changes<'a>(report: &'a Value, kind: &str) -> Vec<(&'a str, &'a str)> {
    let all = report["failures"][0]["changes"].as_array().unwrap().iter();
    let text = |value: &'a Value| value.as_str().unwrap_or_default();
    all.filter(|change| change["kind"] == kind)
        .map(|change| (text(&change["before"]), text(&change["after"])))
        .collect()
}

impl Project {
    pub fn new(instructions: &str) -> Option<Self> {
        Some(Self::on(Engine::shared()?, instructions))
    }

    pub fn on(engine: Engine, instructions: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", support::dockerfile(instructions));
        Self {
            sandbox,
            _engine: engine,
        }
    }

    pub fn docker(&self, line: &str) -> Done {
        let words: Vec<&str> = line.trim_start_matches("docker ").split(' ').collect();
        support::docker(&self.sandbox.project(), &words).into()
    }

    pub fn runblame(&self, line: &str) -> Done {
        self.runblame_with_input(line, "")
    }

    pub fn runblame_with_input(&self, line: &str, input: impl Into<Vec<u8>>) -> Done {
        let mut command = self.sandbox.runblame();
        command.args(line.split(' ')).write_stdin(input);
        command.output().unwrap().into()
    }

    pub fn on_terminal(&self, line: &str) -> PtySession {
        let runblame = self.sandbox.process();
        let mut sized = std::process::Command::new("sh");
        sized.args(["-c", r#"stty rows 40 cols 120 && exec "$@""#, "sh"]);
        sized.arg(runblame.get_program()).args(line.split(' '));
        sized.current_dir(self.sandbox.project());
        sized.env("RUNBLAME_HISTORY", self.sandbox.history());
        sized.env("TERM", "xterm").env("NO_COLOR", "1");
        sized.env_remove("BUILDKIT_PROGRESS");
        rexpect::session::spawn_command(sized, Some(60_000)).unwrap()
    }

    /// Two services or bake targets. `web` builds the project's Dockerfile, and `db` passes.
    pub fn add_compose_file(&self, more_for_web: &str) {
        self.sandbox
            .write("db/Dockerfile", support::dockerfile("RUN true"));
        let name = support::unique();
        self.sandbox.write(
            "compose.yaml",
            format!(
                "name: {name}\nservices:\n  db:\n    build: {{context: db, network: host}}\n  web:\n    build: {{context: ., network: host, {more_for_web}}}\n"
            ),
        );
    }
}
