//! Build arguments, which `runblame run` knows even when the log does not show them.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::common::error_line;

const DOCKERFILE: &str = "FROM base\nARG FLAVOR BUILD ICONS API_TOKEN\nRUN <<EOF\nfetch \"$ICONS\" \"$API_TOKEN\"\nmake \"$FLAVOR\" \"$BUILD\"\nEOF\n";
const OLD: &str = "0A1B2C31-4E5F-6A7B-8C9D-0E1F2A3B4C5D";
const NEW: &str = "7Q9Z2C31-4E5F-6A7B-8C9D-0E1F2A3B4C99";

struct Project {
    sandbox: Sandbox,
    is_in_ci: bool,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", DOCKERFILE);
        Self {
            sandbox,
            is_in_ci: false,
        }
    }

    /// Wraps a `docker` that prints `output` from its one step and then ends with `ending`.
    fn build(&self, words: &str, output: &str, ending: &str, status: u8) -> String {
        let log = format!(
            "#0 building with \"default\" instance using docker driver\n\n#4 [1/2] FROM docker.io/library/base\n#4 CACHED\n\n#5 [2/2] RUN <<EOF (fetch \"$ICONS\" \"$API_TOKEN\"...)\n#5 0.100 {output}\n{ending}\n"
        );
        self.sandbox.write("log", log);
        let script = format!("#!/bin/sh\n[ \"$1\" = build ] && /bin/cat log >&2\nexit {status}\n");
        let docker = self.sandbox.write("bin/docker", script);
        fs::set_permissions(&docker, PermissionsExt::from_mode(0o755)).unwrap();
        let mut command = self.sandbox.runblame();
        command
            .env("PATH", docker.parent().unwrap())
            .env("CI", if self.is_in_ci { "true" } else { "" })
            .args(["run", "--format=json", "--", "docker", "build", "."]);
        for word in words.split(' ') {
            match word.starts_with('-') {
                true => command.arg(word),
                false => command.args(["--build-arg", word]),
            };
        }
        let done = command.assert().code(i32::from(status));
        String::from_utf8(done.get_output().stderr.clone()).unwrap()
    }

    fn pass(&self, words: &str, output: &str) {
        self.build(words, output, "#5 DONE 0.2s", 0);
    }

    fn fail(&self, words: &str) -> Value {
        let script = &DOCKERFILE[DOCKERFILE.find("fetch").unwrap()..DOCKERFILE.len() - 4];
        let error = error_line(&format!("/bin/sh -c {script}"), 2);
        let ending = format!("#5 ERROR: {error}\nERROR: failed to solve: {error}");
        let said = self.build(words, "done", &ending, 1);
        let report: Value = serde_json::from_str(&said[said.find("\n{").unwrap()..]).unwrap();
        assert_eq!(report["failures"][0]["baseline"]["source"], "history");
        report["failures"][0].clone()
    }

    /// The names and the contents of the history's files.
    fn on_disk(&self) -> String {
        let whole = |path: PathBuf| format!("{path:?}{}", fs::read_to_string(&path).unwrap());
        files(&self.sandbox).into_iter().map(whole).collect()
    }

    fn shown_arguments(&self) -> Value {
        self.sandbox.json(&["history", "show"], "")["arguments"].take()
    }
}

/// `NAME before after`, with each masked value as one `*`.
fn changed_arguments(failure: &Value) -> Vec<String> {
    let changes = failure["changes"].as_array().unwrap().iter();
    let told = |change: &Value| {
        let fields = ["subject", "before", "after"].map(|field| change[field].as_str().unwrap());
        let is_masked = |text: &str| text.bytes().all(|byte| byte == b'*');
        fields
            .map(|text| if is_masked(text) { "*" } else { text })
            .join(" ")
    };
    changes
        .filter(|change| change["kind"] == "argument")
        .map(told)
        .collect()
}

#[test]
fn only_a_harmless_or_shown_value_is_kept() {
    let project = Project::new();
    let words = format!("API_TOKEN=hunter2hunter2 BUILD=3f2a91c5d8 FLAVOR=gpu ICONS={OLD}");
    project.pass(&words, "building 3f2a91c5d8 with hunter2hunter2");
    let on_disk = project.on_disk();
    assert!(
        !on_disk.contains(OLD) && !on_disk.contains("hunter2"),
        "{on_disk}"
    );
    assert_eq!(
        project.shown_arguments(),
        json!([
            ["API_TOKEN", "***"],
            ["BUILD", "3f2a91c5d8"],
            ["FLAVOR", "gpu"],
            ["ICONS", "***"]
        ])
    );
}

#[test]
fn in_ci_a_value_that_the_builder_printed_may_still_be_hidden_from_the_job_s_log() {
    let mut project = Project::new();
    project.is_in_ci = true;
    project.pass(&format!("FLAVOR=gpu ICONS={OLD}"), &format!("using {OLD}"));
    assert!(!project.on_disk().contains(OLD));
    assert_eq!(
        project.shown_arguments(),
        json!([["FLAVOR", "gpu"], ["ICONS", "***"]])
    );
}

#[test]
fn a_digest_tells_whether_the_value_changed_and_shows_neither() {
    for name in ["ICONS", "API_TOKEN"] {
        let project = Project::new();
        project.pass(&format!("{name}={OLD}"), "done");
        let same = project.fail(&format!("{name}={OLD}"));
        assert_eq!(same["changes"], json!([]));
        assert!(!same.to_string().contains(OLD));
        // One salt in 65,536 gives two values the same digest, but hardly three.
        let other = [NEW, &NEW[1..]].map(|value| project.fail(&format!("{name}={value}")));
        assert!(
            other
                .iter()
                .any(|failure| changed_arguments(failure) == [format!("{name} * *")]),
            "{other:#?}"
        );
        assert!(!other[0].to_string().contains(NEW));
    }
}

#[test]
fn more_runs_give_away_no_more_of_a_value() {
    let stored = |project: &Project| {
        let outline = |path: &PathBuf| {
            let text = fs::read_to_string(path).unwrap();
            serde_json::from_str::<Value>(text.lines().next().unwrap()).unwrap()["arguments"].take()
        };
        Vec::from_iter(files(&project.sandbox).iter().map(outline))
    };
    let (one, other) = (Project::new(), Project::new());
    for project in [&one, &one, &other] {
        project.pass(&format!("ICONS={OLD}"), "done");
    }
    assert_eq!(stored(&one)[0], stored(&one)[1]);
    assert_ne!(stored(&one)[0], stored(&other)[0]);
}

#[test]
fn a_file_s_name_depends_on_neither_a_hidden_value_nor_a_stamp() {
    let project = Project::new();
    project.pass(&format!("BUILD=3f2a91c ICONS={OLD}"), "at 3f2a91c");
    project.pass(&format!("BUILD=fe7508d ICONS={NEW}"), "at fe7508d");
    for path in files(&project.sandbox) {
        let name = path.file_name().unwrap().to_str().unwrap();
        // Released histories are grouped by this number, so it must stay.
        assert_eq!(name.split('-').nth(4), Some("c55d621a90090774"));
    }
}

#[test]
fn the_same_arguments_count_for_more_than_being_newest() {
    let project = Project::new();
    project.pass("FLAVOR=gpu BUILD=7", "done");
    // More variants than are weighed, from the very run of the matrix that failed.
    for letter in ('a'..='z').chain('A'..='Z') {
        project.pass(&format!("FLAVOR={letter}-cpu BUILD=8"), "done");
    }
    assert_eq!(
        changed_arguments(&project.fail("FLAVOR=gpu BUILD=8")),
        ["BUILD 7 8"]
    );
}

#[test]
fn format_1_no_longer_prints_a_value_that_no_log_showed() {
    let project = Project::new();
    restore(&project.sandbox, "format-1-arguments");
    assert_eq!(
        project.shown_arguments(),
        json!([["FLAVOR", "gpu"], ["ICONS", "***"]])
    );
    assert!(!project.sandbox.text(&["history", "show"], "").contains(OLD));
    assert_eq!(
        project.fail(&format!("FLAVOR=gpu ICONS={OLD}"))["changes"],
        json!([])
    );
    let failure = project.fail(&format!("FLAVOR=gpu ICONS={NEW}"));
    assert_eq!(changed_arguments(&failure), ["ICONS * *"]);
    assert!(!failure.to_string().contains(OLD));
}

#[test]
fn a_token_that_is_new_in_every_run_is_noise() {
    let project = Project::new();
    for number in 0..3 {
        project.pass(&format!("API_TOKEN={OLD}{number}"), "done");
    }
    let [one, other] = [NEW, OLD].map(|value| project.fail(&format!("API_TOKEN={value}")));
    let is_noise =
        |failure: &Value| failure["changes"][0]["connection"] == "differs among good runs too";
    assert!(is_noise(&one) || is_noise(&other), "{one:#}");
}

#[test]
fn a_value_does_not_vary_just_because_its_salt_does() {
    let project = Project::new();
    restore(&project.sandbox, "format-1-arguments");
    restore(&project.sandbox, "format-2");
    let change = &project.fail(&format!("FLAVOR=gpu ICONS={NEW}"))["changes"][0];
    assert_eq!(
        (&change["subject"], &change["related"]),
        (&json!("ICONS"), &json!(true))
    );
}

#[test]
fn format_2_opens_whole() {
    let project = Project::new();
    restore(&project.sandbox, "format-2");
    insta::assert_snapshot!(project.sandbox.text(&["history", "show"], ""));
    assert_eq!(
        project.fail(&format!("FLAVOR=gpu ICONS={OLD}"))["changes"],
        json!([])
    );
    let failure = project.fail(&format!("FLAVOR=gpu ICONS={NEW}"));
    assert_eq!(changed_arguments(&failure), ["ICONS * *"]);
}

#[test]
fn a_hidden_value_is_not_kept_in_base64_either() {
    let mut project = Project::new();
    project.is_in_ci = true;
    // The base64 of `Qe81zzK0pXX`, with none, one and two bytes before it.
    let encoded = [
        "UWU4MXp6SzBwWFg=",
        "OlFlODF6ekswcFhY",
        "YzpRZTgxenpLMHBYWA==",
    ];
    project.pass("ICONS=Qe81zzK0pXX", &encoded.join(" "));
    let kept = &project.sandbox.json(&["history", "show"], "")["steps"][1]["output"][0];
    assert_eq!(kept, "***g= Ol*** Yzp***A==");
}

#[test]
fn an_argument_that_needs_no_declaration_is_not_called_the_same() {
    let project = Project::new();
    project.pass("FLAVOR=gpu", "done");
    let failure = project.fail("FLAVOR=gpu HTTP_PROXY=proxy");
    assert_eq!(failure["baseline"]["not_compared"], json!(["arguments"]));
}

#[test]
fn a_run_of_another_dockerfile_is_named_as_such() {
    let project = Project::new();
    project.sandbox.write("api.Dockerfile", DOCKERFILE);
    project.pass("--file=api.Dockerfile", "done");
    let failure = project.fail("FLAVOR=gpu");
    assert_eq!(failure["baseline"]["label"], "just now, of api.Dockerfile");
}
