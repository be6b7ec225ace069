//! What `confirm` decides, with a stand-in for `docker` that runs the step under a real shell.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::project::{Done, assert_has, culprit};
use crate::common::Sandbox;

/// `$TURN` is `plain` or `probed`, and the step's output is kept in a file of that name.
const CLIENT: &str = r##"#!/bin/sh
echo "$*" >>calls
[ "$2" = build ] || exit 1
while [ "$1" != --file ]; do shift; done
case $2 in *probed*) export TURN=probed ;; *) export TURN=plain ;; esac
script=$(sed -n 's/^RUN //p' "$2")
{ $STEP_SHELL -c "$script" 2>&1; echo $? >status; } | cat >$TURN
exec >&2
printf '#0 building with "default" instance using docker driver\n\n#5 [2/2] RUN step\n'
awk '{ print "#5 0.100 " $0 }' $TURN
[ "$(cat status)" != 0 ] || exit 0
quoted=$(printf %s "$script" | sed 's/["\]/\\&/g')
error="process \"/bin/sh -c $quoted\" did not complete successfully: exit code: $(cat status)"
printf '#5 ERROR: %s\nERROR: failed to solve: %s\n' "$error" "$error"
exit 1
"##;
const SHELLS: [&str; 3] = ["bash", "dash", "busybox ash"];

fn shells() -> impl Iterator<Item = &'static str> {
    SHELLS.into_iter().filter(|shell| {
        let mut check = std::process::Command::new("sh");
        let done = check.args(["-c", &format!("{shell} -c :")]).output();
        let works = done.unwrap().status.success();
        let is_required = std::env::var_os("RUNBLAME_REQUIRE_ENGINE").is_some();
        assert!(works || !is_required, "no {shell}");
        works
    })
}

fn confirm_in(sandbox: &Sandbox, shell: &str, script: &str, flags: &str) -> Value {
    sandbox.write("Dockerfile", format!("FROM base\nRUN {script}\n"));
    let client = sandbox.write("bin/docker", CLIENT);
    std::fs::set_permissions(&client, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        client.parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = sandbox.runblame();
    command.env("PATH", path).env("STEP_SHELL", shell);
    command.args(format!("confirm --format json -- docker build {flags} .").split_whitespace());
    Done::from(command.output().unwrap()).json()
}

fn confirm(script: &str) -> Value {
    confirm_in(&Sandbox::new(), "sh", script, "")
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.project().join(name)).unwrap()
}

#[track_caller]
fn assert_proven(report: &Value, command: &str) {
    let found = (culprit(report), &report["failures"][0]["basis"]);
    assert_eq!(found, (command, &"probe".into()), "{report:#}");
}

#[track_caller]
fn assert_inferred(report: &Value, note: &str) {
    let failure = &report["failures"][0];
    assert_eq!(failure["probed"], true);
    assert_ne!(failure["basis"], "probe", "{report:#}");
    assert_has(&failure["notes"].to_string(), note);
}

#[test]
fn only_exports_are_dropped_from_the_command() {
    let kept = "--no-cache --no-cache-filter=a --pull --ulimit=nofile=9 --shm-size=1m --memory=1g --cgroup-parent=a --label=a=b --cache-from=a --future=a";
    let dropped =
        "-t a --push --load -o out --cache-to a --iidfile a --metadata-file a --sbom true -q";
    let sandbox = Sandbox::new();
    confirm_in(
        &sandbox,
        "sh",
        "true && false",
        &format!("{dropped} {kept}"),
    );
    let start = format!("builder build --progress=plain {kept} --output=type=cacheonly --file ");
    let calls = read(&sandbox, "calls");
    assert_eq!(calls.matches(&start).count(), 2, "{calls}");
}

#[test]
fn a_rebuild_that_fails_elsewhere_with_the_same_code_proves_nothing() {
    let (second_only, first_only) = ("test $TURN = plain", "test $TURN = probed");
    for (script, note) in [
        (
            format!("{second_only} && echo v 2 && test -d /gone"),
            "without printing `v 2`",
        ),
        (
            format!("echo ok && {second_only} && echo ok && test -d /gone"),
            "without printing `ok`",
        ),
        (
            format!("{first_only} && echo on && test -d /gone"),
            "output that the failed build lacks",
        ),
        (
            "cat /gone-$TURN || { echo sorry; exit 1; }".to_owned(),
            "/gone-plain",
        ),
        (
            "set -x; awk 'BEGIN { print 1; exit 1 }' $TURN && :".to_owned(),
            "without printing `+ awk",
        ),
        (
            format!("{second_only} || exit 3; false"),
            "another exit code",
        ),
        (format!("true && {first_only}"), "the step passed"),
    ] {
        assert_inferred(&confirm(&script), note);
    }
}

#[test]
fn the_original_failure_is_reported_when_the_rebuild_differs() {
    let report = confirm("test $TURN = plain && cat /gone && test -d /usr");
    assert_inferred(&report, "proves nothing");
    assert_eq!(culprit(&report), "cat /gone");
}

#[test]
fn noise_does_not_stand_in_the_way_of_a_proof() {
    for before in [
        "echo error: see /logs/$(date +%FT%H_%M_%S_%N)-debug.log",
        "case $TURN in plain) echo failed in 1.5s;; *) echo failed in 2s;; esac",
        "case $TURN in plain) echo error: a; echo b;; *) echo b; echo error: a;; esac",
        "printf checking...; printf ' still'; echo ' no'",
        "printf unfinished",
        "set -x; sh -c 'true; true'",
        "set -x; echo a | cat | cat >/dev/null",
    ] {
        for shell in shells() {
            let script = format!("{before}; test -d /gone && test -d /usr");
            assert_proven(
                &confirm_in(&Sandbox::new(), shell, &script, ""),
                "test -d /gone",
            );
        }
    }
    let piped = "set -x; true; echo a b | cat | grep -q c";
    assert_proven(&confirm(piped), "grep -q c");
    let call = "sh -c 'true && test -d /gone'";
    assert_proven(&confirm(&format!("set -x; true; {call}")), call);
}

#[test]
fn notes_hold_no_secret() {
    let report = confirm("test $TURN = plain && echo API_TOKEN=$(echo swordfish42 | rev) && false");
    assert_inferred(&report, "without printing `API_TOKEN=*");
    assert!(!report.to_string().contains("24hsifdrows"));
}

#[test]
fn a_step_that_cannot_be_probed_says_why() {
    let report = confirm_in(
        &Sandbox::new(),
        "bash",
        "trap : DEBUG; test -d /gone && test -d /usr",
        "",
    );
    assert_inferred(&report, "cannot be probed: it sets a DEBUG");
}

#[test]
fn probes_are_never_exported() {
    for shell in shells() {
        for (options, start) in [
            ("", "set -a; a=1; true".to_owned()),
            (" -a", "a=1".to_owned()),
            ("", "set -o allexport; f() { a=$(echo 1); }; f".to_owned()),
            ("", format!("{shell} -ac 'true; env >inner'; set -a; a=1")),
        ] {
            let sandbox = Sandbox::new();
            sandbox.write("inner", "");
            let script = format!("{start}; env >outer; test -d /gone && test -d /usr");
            let report = confirm_in(&sandbox, &format!("{shell}{options}"), &script, "");
            assert_proven(&report, "test -d /gone");
            let seen = read(&sandbox, "outer") + &read(&sandbox, "inner");
            assert!(seen.lines().any(|line| line == "a=1"), "{shell}: {script}");
            // `bash -a` exports the text of its script.
            let mut rest = seen
                .lines()
                .filter(|line| !line.starts_with("BASH_EXECUTION_STRING="));
            assert!(!rest.any(|line| line.contains("__rb")), "{shell}: {script}");
        }
    }
}

#[test]
fn probes_leave_options_and_arguments_alone() {
    let script =
        "set -- -ab -c; while getopts abc o; do printf $o$#; done; echo $-; test -d /gone && :";
    for shell in shells() {
        assert_proven(
            &confirm_in(&Sandbox::new(), shell, script, ""),
            "test -d /gone",
        );
    }
}

#[test]
fn probes_keep_out_of_descriptors_that_other_files_open() {
    for shell in shells() {
        for (library, is_proven) in [
            ("exec 9>state", true),
            ("exec 9>state 8>&9", true),
            ("exec 9>&- 7>state", true),
            ("exec 9>state 8>&9 7>&9 6>&9 5>&9 4>&9 3>&9", false),
        ] {
            let sandbox = Sandbox::new();
            sandbox.write("library", library);
            let script = "set -e; . ./library; true; test -d /gone; test -d /usr";
            let report = confirm_in(&sandbox, shell, script, "");
            match is_proven {
                true => assert_proven(&report, "test -d /gone"),
                false => assert_inferred(&report, "took the descriptors"),
            }
            assert_eq!(read(&sandbox, "state"), "", "{shell}: {library}");
        }
    }
}
