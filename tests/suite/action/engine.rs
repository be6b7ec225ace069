//! The whole story on a real engine: a green build, a change, a red build.

use std::thread;
use std::time::Duration;

use super::runner::Job;
use super::*;
use crate::engine::support::{Engine, docker, dockerfile};

const DOCKERFILE: &str = "services/api/Dockerfile";
const SCRIPT: &str = r#"ARG RELEASE=1.4.0
RUN <<"EOT" bash -ex
mkdir -p /src/dist /opt/api
echo "api $RELEASE" >/src/dist/VERSION
cd /src
tar -czf api.tar.gz dist
cp api.tar.gz /opt/api/
rm -r /src
EOT"#;

/// Leaves its output in `build.log`. The context is new each time, so that the builder, like a
/// hosted runner's, knows no earlier build to compare with.
fn build(job: &Job, text: &str) -> bool {
    let (workspace, context) = (
        job.workspace(),
        format!("context-{}", crate::engine::support::unique()),
    );
    fs::create_dir_all(workspace.join("services/api")).unwrap();
    fs::create_dir(workspace.join(&context)).unwrap();
    fs::write(workspace.join(DOCKERFILE), text).unwrap();
    let done = docker(
        &workspace,
        &[
            "build",
            "--network=host",
            "--progress=plain",
            "-f",
            DOCKERFILE,
            &context,
        ],
    );
    fs::write(workspace.join("build.log"), done.stderr).unwrap();
    done.status.success()
}

/// The action tells jobs apart by the second.
fn next_job<'a>(repository: &'a mut Repository, branch: &str) -> Job<'a> {
    thread::sleep(Duration::from_millis(1100));
    repository.job(branch)
}

fn story(inputs: &[(&str, &str)]) {
    let (mut repository, good) = (Repository::new(), dockerfile(SCRIPT));
    let mut job = next_job(&mut repository, "main");
    assert!(build(&job, &good));
    let green = job.uses(inputs);
    assert!(green.log.contains("the build passed"), "{}", green.log);
    assert!(
        green.summary.is_empty() && green.outputs.values().all(String::is_empty),
        "{green:#?}"
    );

    let mut job = next_job(&mut repository, "topic");
    assert!(!build(
        &job,
        &good.replace("-czf api.tar.gz", "-czf api.tgz")
    ));
    let red = job.uses(inputs);
    let [annotation] = red.commands("error")[..] else {
        panic!("{}", red.log);
    };
    assert!(
        annotation.starts_with(&format!("::error file={DOCKERFILE},line=9,col=1,")),
        "{annotation}"
    );
    let outputs = ["command", "file", "line", "certainty"].map(|name| &red.outputs[name]);
    assert_eq!(
        outputs,
        ["cp api.tar.gz /opt/api/", DOCKERFILE, "9", "proven"]
    );
    assert!(red.is_compared(), "{}", red.summary);
    let diff = "\n-tar -czf api.tar.gz dist\n+tar -czf api.tgz dist\n";
    assert!(red.summary.contains(diff), "{}", red.summary);
    assert_eq!(repository.cache.len(), 1);
}

#[test]
fn the_story_from_the_builder_s_history() {
    let Some(_engine) = Engine::alone() else {
        return;
    };
    story(&[]);
}

#[test]
fn the_story_from_a_log() {
    let Some(_engine) = Engine::shared() else {
        return;
    };
    story(&LOG);
}

#[test]
fn only_builds_since_the_job_began_or_the_last_use_are_reported() {
    let Some(_engine) = Engine::alone() else {
        return;
    };
    let mut repository = Repository::new();
    let mut job = next_job(&mut repository, "main");
    assert!(build(&job, &dockerfile("RUN true")));
    assert!(!build(&job, &dockerfile("RUN cp /missing /opt")));
    thread::sleep(Duration::from_millis(1100));
    assert_eq!(job.uses(&[]).commands("error").len(), 1);
    assert!(!job.uses(&[]).log.contains("::"));
    assert_eq!(
        repository.cache.len(),
        1,
        "the build that passed is recorded"
    );

    let played = next_job(&mut repository, "main").uses(&[]);
    assert!(
        played.log.contains("no finished build") && !played.log.contains("::"),
        "{}",
        played.log
    );
}

#[test]
fn a_builder_that_does_not_exist_is_one_warning() {
    let Some(_engine) = Engine::shared() else {
        return;
    };
    let mut repository = Repository::new();
    let played = repository
        .job("main")
        .uses(&[("builder", "$(touch made)\n::error ::forged")]);
    assert_eq!(
        (
            played.commands("warning").len(),
            played.commands("error").len()
        ),
        (1, 0),
        "{}",
        played.log
    );
    assert!(!repository.sandbox.project().join("made").exists());
}
