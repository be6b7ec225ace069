//! Comparing with a Dockerfile from git.

use crate::common::{Sandbox, error_line};
use crate::project::git;
use serde_json::Value;

fn write(sandbox: &Sandbox, target: &str) {
    sandbox.write(
        "app/Dockerfile",
        format!("FROM base\nRUN cd /src && make {target}\n"),
    );
}

/// Returns the label of the new commit.
fn commit(sandbox: &Sandbox) -> String {
    git(sandbox, &["add", "."]);
    git(sandbox, &["commit", "--allow-empty", "-m", "change"]);
    format!("commit {}", &git(sandbox, &["rev-parse", "HEAD"])[..7])
}

/// A repository with a commit for each target.
fn repository(targets: &[&str]) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    git(&sandbox, &["init"]);
    let version = |target: &&str| {
        write(&sandbox, target);
        commit(&sandbox)
    };
    let labels = targets.iter().map(version).collect();
    (sandbox, labels)
}

fn error(target: &str) -> String {
    error_line(&format!("/bin/sh -c cd /src && make {target}"), 2)
}

fn failure(sandbox: &Sandbox, arguments: &[&str], target: &str) -> Value {
    sandbox.json(arguments, error(target))["failures"][0].take()
}

#[test]
fn an_uncommitted_edit_is_compared_with_head() {
    let (sandbox, labels) = repository(&["one", "two"]);
    write(&sandbox, "three");
    let failure = failure(&sandbox, &[], "three");
    assert_eq!(failure["baseline"]["label"], labels[1]);
    assert_eq!(failure["changes"][0]["before"], "two");
}

#[test]
fn a_committed_file_is_compared_with_the_commit_before_its_last_change() {
    let (sandbox, labels) = repository(&["one", "two", "three", "three"]);
    let text = sandbox.text(&[], error("three"));
    let heading = format!(
        "changed since {}, which is not known to have passed",
        labels[1]
    );
    assert!(
        text.contains(&heading) && text.contains("two → three"),
        "{text}"
    );
}

#[test]
fn a_first_version_has_nothing_to_compare_with() {
    let (sandbox, _) = repository(&["one"]);
    let done = sandbox
        .runblame()
        .write_stdin(error("one"))
        .assert()
        .success()
        .stderr("");
    assert!(!String::from_utf8_lossy(&done.get_output().stdout).contains("since"));
}

#[test]
fn since_names_the_commit() {
    let (sandbox, labels) = repository(&["one", "two", "three"]);
    let failure = failure(&sandbox, &["--since", "HEAD~2"], "three");
    assert_eq!(failure["baseline"]["label"], labels[0]);
    assert_eq!(failure["baseline"]["known_good"], true);
    assert_eq!(failure["changes"][0]["before"], "one");
}

#[test]
fn a_revision_is_never_an_option() {
    let (sandbox, _) = repository(&["one"]);
    for revision in ["nowhere", "--output=written", "^HEAD"] {
        let done = sandbox
            .runblame()
            .arg(format!("--since={revision}"))
            .write_stdin(error("one"))
            .assert()
            .code(2);
        let said = String::from_utf8_lossy(&done.get_output().stderr);
        assert!(
            said.contains(&format!("git knows no commit `{revision}`")),
            "{said}"
        );
    }
    assert_eq!(git(&sandbox, &["status", "--porcelain"]), "");
}

#[test]
fn a_commit_without_the_dockerfile_is_a_warning() {
    let (sandbox, _) = repository(&[]);
    commit(&sandbox);
    write(&sandbox, "one");
    let done = sandbox
        .runblame()
        .args(["--since", "HEAD"])
        .write_stdin(error("one"))
        .assert()
        .success();
    assert!(String::from_utf8_lossy(&done.get_output().stderr).contains("cannot use --since"));
}
