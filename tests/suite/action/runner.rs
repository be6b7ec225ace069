//! Plays `action.yml` as GitHub's runner would, with folders for the Actions cache.
//!
//! It reads only the YAML and the expressions that the action uses, and panics at any other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use assert_cmd::output::OutputOkExt;
use tempfile::TempDir;

use crate::common::Sandbox;

pub const ACTION: &str = env!("CARGO_MANIFEST_DIR");
const DEFINITION: &str = include_str!("../../../action.yml");

type Values = BTreeMap<String, String>;

pub struct Repository {
    pub sandbox: Sandbox,
    /// Each entry's branch and key, oldest first.
    pub cache: Vec<(String, String, TempDir)>,
}

pub struct Job<'a> {
    repository: &'a mut Repository,
    branch: String,
    temp: TempDir,
    /// What expressions can name.
    pub context: Values,
    pub variables: Values,
}

#[derive(Debug, Default)]
pub struct Played {
    pub log: String,
    pub summary: String,
    pub outputs: Values,
}

/// The entries under a top-level key. Those of `env` and `with` are named `env.X` and `with.X`.
pub fn entries(section: &str, start: &str) -> Vec<Values> {
    let (_, rest) = DEFINITION.split_once(&format!("{section}:\n")).unwrap();
    let (mut entries, mut group) = (Vec::<Values>::new(), "");
    for line in rest
        .lines()
        .filter(|line| !line.is_empty())
        .take_while(|line| line.starts_with(' '))
    {
        let (key, value) = line.trim_start_matches([' ', '-']).split_once(':').unwrap();
        let value = value.trim().replace("\"\"", "");
        if line
            .strip_prefix(start)
            .is_some_and(|rest| !rest.starts_with(' '))
        {
            entries.push([("name".to_owned(), key.to_owned())].into());
        }
        let entry = entries.last_mut().unwrap();
        if line.starts_with("        ") {
            entry.insert(format!("{group}.{key}"), value);
        } else {
            group = key;
            entry.insert(key.to_owned(), value);
        }
    }
    entries
}

pub fn steps() -> Vec<Values> {
    entries("  steps", "    - ")
}

fn values<const N: usize>(pairs: [(&str, &str); N]) -> Values {
    pairs
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
}

impl Repository {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        Command::new("git")
            .arg("init")
            .arg(sandbox.project())
            .unwrap();
        Self {
            sandbox,
            cache: Vec::new(),
        }
    }

    /// Starts a job on a runner that has the runblame under test on its PATH.
    pub fn job(&mut self, branch: &str) -> Job<'_> {
        let temp = TempDir::new().unwrap();
        let commands = temp.path().join("_runner_file_commands");
        fs::create_dir(&commands).unwrap();
        fs::write(commands.join("add_path_of_the_first_step"), "").unwrap();
        let binaries = Path::new(env!("CARGO_BIN_EXE_runblame")).parent().unwrap();
        let variables = values([
            (
                "PATH",
                &format!("{}:{}", binaries.display(), env::var("PATH").unwrap()),
            ),
            ("GITHUB_ACTION_PATH", ACTION),
            ("GITHUB_JOB", "image"),
            ("GITHUB_RUN_ID", &fastrand::u32(..).to_string()),
            ("GITHUB_RUN_ATTEMPT", "1"),
            (
                "GITHUB_SERVER_URL",
                &format!("file://{}", self.sandbox.project().display()),
            ),
            (
                "GITHUB_WORKFLOW_REF",
                &format!("team/app/.github/workflows/ci.yml@refs/heads/{branch}"),
            ),
            ("RUNNER_TEMP", temp.path().to_str().unwrap()),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
        ]);
        Job {
            repository: self,
            branch: branch.to_owned(),
            temp,
            context: values([("toJSON(matrix)", "null")]),
            variables,
        }
    }
}

impl Job<'_> {
    pub fn workspace(&self) -> PathBuf {
        self.repository.sandbox.project()
    }

    /// Panics if a step fails, even though the runner would go on.
    pub fn uses(&mut self, inputs: &[(&str, &str)]) -> Played {
        self.context.retain(|name, _| !name.starts_with("steps."));
        for input in entries("inputs", "  ") {
            let given = inputs.iter().find(|(name, _)| *name == input["name"]);
            let value = given.map_or_else(
                || self.expand(&input["default"]),
                |given| given.1.to_owned(),
            );
            self.context
                .insert(format!("inputs.{}", input["name"]), value);
        }
        let mut played = Played::default();
        for step in steps() {
            let value_of = |condition: &String| {
                self.context
                    .get(condition.strip_suffix(" == 'true'").unwrap())
            };
            if step
                .get("if")
                .is_some_and(|condition| value_of(condition).is_none_or(|value| value != "true"))
            {
                continue;
            }
            match step
                .get("uses")
                .map(|action| action.split_once('@').unwrap().0)
            {
                None => self.run(&step, &mut played),
                Some("actions/cache/restore") => self.restore(&step),
                Some("actions/cache/save") => self.save(&step),
                Some(other) => panic!("cannot play {other}"),
            }
        }
        for output in entries("outputs", "  ") {
            played
                .outputs
                .insert(output["name"].clone(), self.expand(&output["value"]));
        }
        played
    }

    fn expand(&self, text: &str) -> String {
        match text
            .strip_prefix("${{ ")
            .and_then(|rest| rest.strip_suffix(" }}"))
        {
            Some(name) => self.context.get(name).cloned().unwrap_or_default(),
            None => text.to_owned(),
        }
    }

    fn run(&mut self, step: &Values, played: &mut Played) {
        let file = |kind: &str| {
            let name = format!("_runner_file_commands/{kind}_{}", fastrand::u64(..));
            let path = self.temp.path().join(name);
            fs::write(&path, "").unwrap();
            path
        };
        let (outputs, summary) = (file("set_output"), file("step_summary"));
        let variables = step
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix("env.")?, self.expand(value))));
        let done = Command::new(&step["shell"])
            .args([
                "--noprofile",
                "--norc",
                "-eo",
                "pipefail",
                "-c",
                &step["run"],
            ])
            .current_dir(self.workspace())
            .envs(&self.variables)
            .envs(variables)
            .envs([
                ("GITHUB_OUTPUT", &outputs),
                ("GITHUB_STEP_SUMMARY", &summary),
            ])
            .unwrap();
        played.log += &String::from_utf8_lossy(&[done.stdout, done.stderr].concat());
        played.summary += &fs::read_to_string(summary).unwrap();
        for line in fs::read_to_string(outputs).unwrap().lines() {
            let (name, value) = line.split_once('=').unwrap();
            self.context.insert(
                format!("steps.{}.outputs.{name}", step["id"]),
                value.to_owned(),
            );
        }
    }

    /// The job's own branch comes before `main`, and no other is in reach.
    fn restore(&self, step: &Values) {
        let prefix = self.expand(step.get("with.restore-keys").unwrap_or(&step["with.key"]));
        let found = [&self.branch, "main"].into_iter().find_map(|wanted| {
            let mut cache = self.repository.cache.iter();
            cache.rfind(|(branch, key, _)| branch == wanted && key.starts_with(&prefix))
        });
        if let Some((_, _, folder)) = found {
            copy(folder.path(), self.expand(&step["with.path"]).as_ref());
        }
    }

    fn save(&mut self, step: &Values) {
        let (key, folder) = (self.expand(&step["with.key"]), TempDir::new().unwrap());
        assert!(key.len() <= 512 && !key.contains(','), "{key}");
        copy(self.expand(&step["with.path"]).as_ref(), folder.path());
        self.repository
            .cache
            .push((self.branch.clone(), key, folder));
    }
}

fn copy(from: &Path, to: &Path) {
    Command::new("cp")
        .arg("-R")
        .arg(from.join("."))
        .arg(to)
        .unwrap();
}
