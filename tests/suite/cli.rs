//! Arguments, exit statuses, pipes and the terminal.

use std::process::Stdio;

use crate::common::{Sandbox, error_line, fixture};

fn stderr(done: &assert_cmd::assert::Assert) -> String {
    String::from_utf8_lossy(&done.get_output().stderr).into_owned()
}

#[test]
fn nothing_recognisable_gets_one_line_and_status_1() {
    for input in ["", "hello\nworld\n", "FROM debian\nRUN make\n"] {
        let done = Sandbox::new()
            .runblame()
            .write_stdin(input)
            .assert()
            .code(1)
            .stdout("");
        assert_eq!(stderr(&done).lines().count(), 1);
    }
}

#[test]
fn unreadable_files_and_bad_usage_get_status_2() {
    let sandbox = Sandbox::new();
    assert!(
        stderr(&sandbox.runblame().arg("missing.log").assert().code(2))
            .starts_with("runblame: cannot read missing.log: ")
    );
    assert!(
        stderr(
            &sandbox
                .runblame()
                .args(["--dockerfile", "nope"])
                .assert()
                .code(2)
        )
        .contains("cannot read nope")
    );
    sandbox
        .runblame()
        .args(["--format", "xml"])
        .assert()
        .code(2);
}

#[test]
fn files_and_standard_input_mix() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", error_line("/bin/sh -c one", 1));
    let report = sandbox.json(&["a.log", "-"], error_line("/bin/sh -c two", 1));
    assert_eq!(
        (
            &report["failures"][0]["script"]["text"],
            &report["failures"][1]["script"]["text"]
        ),
        (&"one".into(), &"two".into())
    );
}

#[test]
fn script_can_pick_among_failures() {
    let (sandbox, log) = (
        Sandbox::new(),
        format!(
            "{}\n{}\n",
            error_line("/bin/sh -c one", 1),
            error_line("/bin/sh -c two", 1)
        ),
    );
    assert!(
        stderr(
            &sandbox
                .runblame()
                .arg("script")
                .write_stdin(log.clone())
                .assert()
                .success()
                .stdout("one")
        )
        .contains("first of 2")
    );
    assert_eq!(
        sandbox.text(&["script", "--failure", "2"], log.clone()),
        "two"
    );
    sandbox
        .runblame()
        .args(["script", "--failure", "3"])
        .write_stdin(log)
        .assert()
        .code(2);
}

#[test]
fn colour_follows_the_option_the_environment_and_the_pipe() {
    let is_coloured = |arguments: &[&str], variables: &[(&str, &str)]| {
        let done = Sandbox::new()
            .runblame()
            .args(arguments)
            .envs(variables.iter().copied())
            .write_stdin(error_line("/bin/sh -c make", 2))
            .assert()
            .success();
        done.get_output().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[], &[]));
    assert!(is_coloured(&["--color", "always"], &[("NO_COLOR", "1")]));
    assert!(is_coloured(&[], &[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(
        &[],
        &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]
    ));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done = Sandbox::new()
        .process()
        .arg(fixture("scripts/missing-header/input.log"))
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(
        (done.status.code(), done.stderr.as_slice()),
        (Some(0), &b""[..])
    );
}

#[test]
fn completions_and_the_man_page_list_the_options() {
    for arguments in [&["completions", "bash"][..], &["man"]] {
        assert!(Sandbox::new().text(arguments, "").contains("baseline"));
    }
}

#[cfg(unix)]
#[test]
fn a_terminal_takes_a_pasted_line_of_any_length() {
    let sandbox = Sandbox::new();
    let mut terminal = rexpect::session::spawn_command(sandbox.process(), Some(20_000)).unwrap();
    terminal.exp_string("press Ctrl-D").unwrap();
    terminal
        .send(&error_line(
            &format!("/bin/sh -c {}git fetch", "mkdir -p /a && ".repeat(600)),
            128,
        ))
        .unwrap();
    terminal.send_control('d').unwrap();
    terminal.exp_string("perhaps in `git fetch`").unwrap();
}

#[cfg(unix)]
#[test]
fn a_tool_file_that_was_only_found_never_gives_a_secret_away() {
    let run = |target: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(
            target,
            "aws_secret_access_key = FAKEfake0123456789abcdefFAKE\n",
        );
        std::os::unix::fs::symlink(target, sandbox.project().join(".runblame.toml")).unwrap();
        sandbox
            .runblame()
            .write_stdin(error_line("/bin/sh -c make", 2))
            .assert()
    };
    let outside = run("../credentials").success();
    assert!(
        outside
            .get_output()
            .stdout
            .starts_with(b"error: `make` failed")
    );
    assert_eq!(
        stderr(&outside),
        "runblame: .runblame.toml is not read, as it leads out of the project\n"
    );
    let inside = stderr(&run(".env").code(2));
    assert!(
        inside.starts_with("runblame: cannot read .runblame.toml: line 1: "),
        "{inside}"
    );
    assert!(!inside.contains("FAKE"), "{inside}");
}

#[test]
fn the_library_compares_with_a_good_log() {
    let good =
        "#5 [2/2] RUN fetch 1.2.3 && make\n#5 DONE 1.0s\n#6 exporting to image\n#6 DONE 0.1s\n";
    let error = error_line("/bin/sh -c fetch 1.3.0 && make", 2);
    let log = format!("#5 [2/2] RUN fetch 1.3.0 && make\n#5 ERROR: {error}\n");
    let options = runblame::Options {
        good_log: Some(good.as_bytes()),
        ..Default::default()
    };
    let report = runblame::explain(log.as_bytes(), &options).unwrap();
    let change = &report.failures[0].changes[0];
    assert_eq!(
        (change.before.as_deref(), change.after.as_deref()),
        (Some("1.2.3"), Some("1.3.0"))
    );
    let packed = runblame::explain(&b"\x28\xb5\x2f\xfd"[..], &options);
    assert!(matches!(packed, Err(runblame::Error::Compressed("zstd"))));
}
