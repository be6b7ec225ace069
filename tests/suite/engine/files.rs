//! Script files and file changes on real builds.

use std::os::unix::fs::PermissionsExt;

use super::project::{BUILD, Project, assert_has, changes};
use super::support::{self, BASE_IMAGE};
use crate::project::git;

/// Each command is silent, and the one on line 5 fails.
const SILENT: &str =
    "#!/bin/bash\nset -e\nown=mine\ngreet() { echo hello; }\ntest -d /missing\ntest -d /etc\n";

fn add_script(project: &Project, name: &str, text: &str) {
    let path = project.sandbox.write(name, text);
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn confirm_probes_inside_a_script_however_it_is_called() {
    let Some(project) = Project::new("") else {
        return;
    };
    add_script(&project, "ci/s.sh", SILENT);
    add_script(
        &project,
        "ci/outer.sh",
        "#!/bin/sh\nset -e\ntest -d /usr\n\"$(dirname \"$0\")/s.sh\"\n",
    );
    for instructions in [
        "COPY ci /ci\nRUN /ci/s.sh && rm -r /ci",
        "COPY ci /ci\nRUN [\"/ci/outer.sh\"]",
        "COPY ci /ci\nUSER nobody\nRUN bash -c '. /ci/s.sh'",
        "RUN --mount=type=bind,source=ci,target=/m bash /m/s.sh",
    ] {
        project
            .sandbox
            .write("Dockerfile", support::dockerfile(instructions));
        let report = project
            .runblame(&format!("confirm --format json -- {BUILD}"))
            .json();
        let frame = report["failures"][0]["inside"]
            .as_array()
            .unwrap()
            .last()
            .unwrap_or_else(|| panic!("{instructions}: {report:#}"));
        assert_eq!(
            (&frame["file"], &frame["line"], &frame["basis"]),
            (&"ci/s.sh".into(), &5.into(), &"probe".into()),
            "{instructions}: {report:#}"
        );
        assert_eq!(
            std::fs::read_to_string(project.sandbox.project().join("ci/s.sh")).unwrap(),
            SILENT
        );
    }
    project.add_compose_file("");
    let report = project
        .runblame("confirm --format json -- docker compose build")
        .json();
    assert_eq!(
        report["failures"][0]["inside"][0]["basis"], "probe",
        "{report:#}"
    );
}

#[test]
fn the_shell_stops_inside_a_script_with_its_variables_and_functions() {
    let Some(project) = Project::new("COPY s.sh /\nRUN /s.sh first") else {
        return;
    };
    add_script(&project, "s.sh", SILENT);
    let done = project.runblame_with_input(
        &format!("shell -- {BUILD}"),
        "echo $own $1 $(greet)\nrerun\necho $?\ncat /s.sh\n",
    );
    assert_eq!(
        done.stdout,
        format!("mine first hello\n1\n{SILENT}"),
        "{}",
        done.stderr
    );
}

#[test]
fn a_bumped_requirement_is_named_across_two_shallow_clones() {
    let Some(origin) = Project::new("COPY . /app\nRUN cd /app && sh install.sh requirements.txt")
    else {
        return;
    };
    let commit = |files: &[(&str, &str)]| {
        files
            .iter()
            .for_each(|(name, text)| _ = origin.sandbox.write(name, text));
        for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "change"]] {
            git(&origin.sandbox, arguments);
        }
    };
    let build = |name: &str| {
        let clone = origin.sandbox.project().with_file_name(name);
        let from = format!("file://{}", origin.sandbox.project().display());
        git(
            &origin.sandbox,
            &["clone", "--depth=1", &from, clone.to_str().unwrap()],
        );
        let mut run = origin.sandbox.runblame();
        run.current_dir(clone)
            .args(["run", "--format=json", "--", "sh", "-c", BUILD])
            .output()
            .unwrap()
    };
    let install =
        "! grep -x widget==2.0 \"$1\" >/dev/null || { echo 'error: it does not build'; exit 1; }\n";
    commit(&[
        ("install.sh", install),
        ("requirements.txt", "idna==3.7\nwidget==1.0\n"),
        ("app/a.py", "1"),
        ("app/b.py", "1"),
        ("app/c.py", "1"),
        ("README.md", "1"),
    ]);
    assert!(build("green").status.success());
    commit(&[
        ("requirements.txt", "idna==3.7\nwidget==2.0\n"),
        ("app/a.py", "2"),
        ("app/b.py", "2"),
        ("app/c.py", "2"),
        ("README.md", "2"),
    ]);
    let said = String::from_utf8(build("red").stderr).unwrap();
    let report: serde_json::Value =
        serde_json::from_str(&said[said.find("\n{\n").unwrap()..]).unwrap();
    assert_eq!(
        changes(&report, "file")[0],
        ("widget 1.0", "widget 2.0"),
        "{report:#}"
    );
    assert_eq!(
        report["failures"][0]["changes"][0]["subject"],
        "requirements.txt"
    );
    assert_has(
        report["failures"][0]["baseline"]["label"].as_str().unwrap(),
        &git(&origin.sandbox, &["rev-parse", "HEAD~"])[..7],
    );
}

#[test]
fn a_base_image_that_was_built_again_under_its_tag_is_a_change() {
    let Some(project) = Project::new("") else {
        return;
    };
    let tag = format!("runblame-test:{}", support::unique());
    project
        .sandbox
        .write("Dockerfile", format!("FROM {tag}\nRUN test -e /wanted\n"));
    let build_on = |file: &str| {
        project.sandbox.write(
            "base/Dockerfile",
            format!(
                "FROM {BASE_IMAGE}\nRUN touch /{file} /{}\n",
                support::unique()
            ),
        );
        assert_eq!(
            project
                .docker(&format!("docker build --network=host -t {tag} base"))
                .code,
            Some(0)
        );
        project.runblame(&format!("run -- {BUILD}")).stderr
    };
    build_on("wanted");
    let said = build_on("other");
    project.docker(&format!("docker rmi {tag}"));
    assert_has(&said, "the tag now points at another image");
}

#[test]
fn ignore_rules_are_read_as_the_engine_reads_them() {
    let Some(project) = Project::new("COPY . /all\nRUN find /all -type f") else {
        return;
    };
    let rules = "# note\n*.log\n!keep.log\n/build\n**/*.tmp\ndocs/**\n!docs/api/index.*\na/*/c\n t?st \n[x-z].txt\n**/cache\n!src/cache/seed\n./dot/\nsrc/**/gen\n";
    let names = "a.log keep.log sub/a.log build/a sub/build/a a.tmp sub/deep/a.tmp docs/a docs/api/index.md docs/api/b a/b/c/d a/c test sub/test y.txt w.txt cache/a src/cache/a src/cache/seed dot/a src/gen/a src/x/y/gen/a gen/a";
    names
        .split(' ')
        .for_each(|name| _ = project.sandbox.write(name, ""));
    project.sandbox.write(".dockerignore", rules);
    let done = project.runblame(&format!("run -- {BUILD}"));
    let mut copied = Vec::from_iter(
        done.stderr
            .lines()
            .filter_map(|line| Some(line.split_once(" /all/")?.1)),
    );
    copied.sort_unstable();
    let run = std::fs::read_dir(project.sandbox.history())
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let details: serde_json::Value = serde_json::from_str(
        std::fs::read_to_string(run)
            .unwrap()
            .lines()
            .nth(1)
            .unwrap(),
    )
    .unwrap();
    let listed = Vec::from_iter(
        details["files"]["listing"]
            .as_str()
            .unwrap()
            .lines()
            .map(|line| line.split_once('/').unwrap().1),
    );
    assert_eq!(listed, copied);
}
