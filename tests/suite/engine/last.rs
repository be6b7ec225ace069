use serde_json::Value;

use super::project::{BUILD, Project, assert_has, changes, culprit};
use super::support::Engine;

const BREAKS_BY_ARGUMENT: &str = "ARG FOLDER=/etc\nRUN set -x; echo one >&2 && ls -d $FOLDER";
const BROKEN: &str = "docker build --network=host --build-arg FOLDER=/missing .";

#[test]
fn the_newest_failure_is_explained_even_after_a_pass() {
    let Some(engine) = Engine::alone() else {
        return;
    };
    let project = Project::on(engine, BREAKS_BY_ARGUMENT);
    project.docker(BROKEN);
    project.docker(BUILD);
    assert_eq!(
        culprit(&project.runblame("last --format json").json()),
        "ls -d $FOLDER"
    );

    let listed = project.docker("buildx history ls --format json").stdout;
    let broken: Value = serde_json::from_str(listed.lines().nth(1).unwrap()).unwrap();
    let full = broken["ref"].as_str().unwrap();
    for reference in [full, full.rsplit('/').next().unwrap(), "^1"] {
        let report = project
            .runblame(&format!("last {reference} --format json"))
            .json();
        assert_eq!(culprit(&report), "ls -d $FOLDER");
    }
}

#[test]
fn recording_never_reports_a_stale_failure() {
    let Some(project) = Project::new(BREAKS_BY_ARGUMENT) else {
        return;
    };
    project.docker(BROKEN);
    let between = jiff::Timestamp::now();
    let since = format!("last --format json --started-after {between} -- {BUILD}");
    let nothing = project.runblame(&since);
    assert_eq!(nothing.code, Some(1));
    assert_has(&nothing.stderr, "no finished build started after");

    project.docker(BUILD);
    for line in [since, format!("last --format json --record -- {BUILD}")] {
        assert_eq!(project.runblame(&line).json()["outcome"], "passed");
    }
}

#[test]
fn recording_looks_at_every_target_of_a_bake() {
    let Some(project) = Project::new("RUN set -x; sleep 1 && ls /missing") else {
        return;
    };
    project.add_compose_file("");
    let bake = "docker buildx bake --allow network.host";
    project.docker(bake);
    let report = project
        .runblame(&format!("last --format json --record -- {bake}"))
        .json();
    assert_eq!(
        (&report["outcome"], culprit(&report)),
        (&"failed".into(), "ls /missing")
    );
}

#[test]
fn an_unknown_builder_or_build_is_one_line() {
    let Some(project) = Project::new("") else {
        return;
    };
    for line in ["last --builder no-such-builder", "last nosuchbuild"] {
        let done = project.runblame(line);
        assert_eq!(
            (done.code, done.stderr.lines().count()),
            (Some(2), 1),
            "{}",
            done.stderr
        );
    }
}

#[test]
fn the_builders_earlier_good_build_is_the_baseline() {
    let Some(project) = Project::new(BREAKS_BY_ARGUMENT) else {
        return;
    };
    project.docker(BUILD);
    project.docker(BROKEN);
    let report = project
        .runblame(&format!("last --no-history --format json -- {BUILD}"))
        .json();
    assert_eq!(report["failures"][0]["baseline"]["source"], "builder");
    assert_eq!(changes(&report, "argument"), [("/etc", "/missing")]);
}

#[test]
fn of_identical_dockerfiles_the_one_that_was_built_is_named() {
    let Some(project) = Project::new("RUN true && ls /missing") else {
        return;
    };
    let text = std::fs::read(project.sandbox.project().join("Dockerfile")).unwrap();
    for (flags, built) in [
        ("api", "api/Dockerfile"),
        ("-f web/Dockerfile .", "web/Dockerfile"),
    ] {
        project.sandbox.write(built, &text);
        let build = format!("docker build --network=host {flags}");
        project.docker(&build);
        let report = project
            .runblame(&format!("last --format json -- {build}"))
            .json();
        assert_eq!(report["failures"][0]["location"]["file"], built);
    }
}

#[test]
fn a_failed_build_is_repeated_without_its_command() {
    let Some(project) = Project::new(BREAKS_BY_ARGUMENT) else {
        return;
    };
    assert_has(
        &project.runblame("confirm").stderr,
        "no failed build of this project",
    );
    project.docker(BROKEN);
    let report = project.runblame("confirm --format json").json();
    assert_eq!(
        (culprit(&report), &report["failures"][0]["probed"]),
        ("ls -d $FOLDER", &true.into())
    );
}

#[test]
fn this_project_s_failure_comes_before_a_newer_one() {
    let Some((own, other)) = Project::new(BREAKS_BY_ARGUMENT).zip(Project::new("RUN cat /absent"))
    else {
        return;
    };
    own.docker(BROKEN);
    other.docker(BUILD);
    assert_eq!(
        culprit(&own.runblame("last --format json").json()),
        "ls -d $FOLDER"
    );
}
