//! A project on disk, and the logs that a build of its last instruction would leave.

use std::process::Command;

use runblame::internals::{Dockerfile, RunForm, Source};
use serde_json::Value;

use crate::common::{Sandbox, error_line};

pub struct Project {
    pub sandbox: Sandbox,
}

impl Project {
    pub fn new(dockerfile: &str, files: &[(&str, &str)]) -> Self {
        let project = Self {
            sandbox: Sandbox::new(),
        };
        project.write(&[("Dockerfile", dockerfile)]).write(files);
        project
    }

    pub fn write(&self, files: &[(&str, &str)]) -> &Self {
        files
            .iter()
            .for_each(|(name, text)| _ = self.sandbox.write(name, text));
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.sandbox.project().join(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.sandbox.project().join(name)).unwrap();
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.sandbox, arguments)
    }

    pub fn commit(&self, subject: &str) -> &Self {
        self.git(&["init"]);
        self.git(&["add", "."]);
        self.git(&["commit", "--allow-empty", "-m", subject]);
        self
    }

    /// The steps of the last stage, of which the last printed `output`, and that step's script.
    fn steps(&self, output: &str) -> (String, String) {
        let dockerfile = Dockerfile::parse(Source::whole("Dockerfile", self.read("Dockerfile")));
        let last = dockerfile.instructions.last().unwrap();
        let steps = Vec::from_iter(
            dockerfile
                .instructions
                .iter()
                .filter(|it| it.stage == last.stage && it.keyword.is_numbered()),
        );
        let mut log = "#0 building with \"default\" instance using docker driver\n".to_owned();
        for (at, step) in steps.iter().enumerate() {
            let (number, name) = (
                if at + 1 == steps.len() { 99 } else { at + 1 },
                step.step_name(),
            );
            log += &format!("\n#{number} [{}/{}] {name}\n", at + 2, steps.len() + 1);
            log.extend((number != 99).then(|| format!("#{number} DONE 0.1s\n")));
        }
        log.extend(output.lines().map(|line| format!("#99 0.100 {line}\n")));
        let script = match last.run_form() {
            Some(RunForm::Shell(text)) => format!("/bin/sh -c {}", text.text),
            Some(RunForm::Exec(words)) => words.join(" "),
            _ => String::new(),
        };
        (log, script)
    }

    pub fn failed_log(&self, output: &str, exit_code: i32) -> String {
        let (steps, script) = self.steps(output);
        let error = error_line(&script, exit_code);
        format!("{steps}#99 ERROR: {error}\nERROR: failed to solve: {error}\n")
    }

    pub fn passed_log(&self, output: &str) -> String {
        self.steps(output).0 + "#99 DONE 0.2s\n\n#100 exporting to image\n#100 DONE 0.1s\n"
    }

    pub fn record(&self) -> &Self {
        self.sandbox.text(&["--record"], self.passed_log(""));
        self
    }

    /// Everything in the history.
    pub fn stored(&self) -> String {
        let files = std::fs::read_dir(self.sandbox.history()).unwrap();
        files
            .map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap())
            .collect()
    }

    pub fn failure(&self, output: &str, exit_code: i32) -> Value {
        self.failure_with(&[], output, exit_code)
    }

    pub fn failure_with(&self, arguments: &[&str], output: &str, exit_code: i32) -> Value {
        self.sandbox
            .json(arguments, self.failed_log(output, exit_code))["failures"][0]
            .take()
    }

    pub fn text(&self, arguments: &[&str], output: &str, exit_code: i32) -> String {
        self.sandbox
            .text(arguments, self.failed_log(output, exit_code))
    }
}

pub fn git(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let done = Command::new("git")
        .current_dir(sandbox.project())
        .args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            "-c",
            "commit.gpgsign=false",
        ])
        .args(arguments)
        .output()
        .unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}
