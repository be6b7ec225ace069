//! Which Dockerfile a report names, and what it takes from one.

use serde_json::{Value, json};

use crate::common::{Sandbox, error_line};

const FINISH: &str = "/bin/sh -c finish.sh";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(name, text);
    }
    sandbox
}

fn failure(files: &[(&str, &str)], log: impl Into<Vec<u8>>) -> Value {
    project(files).json(&[], log)["failures"][0].take()
}

/// A log of these steps, the last of which fails.
fn log(steps: &[&str], arguments: &str) -> String {
    let numbered = (1..).zip(steps);
    let steps: String = numbered
        .map(|(id, name)| format!("#{id} {name}\n"))
        .collect();
    let last = steps.lines().count();
    format!("{steps}#{last} ERROR: {}\n", error_line(arguments, 1))
}

/// What BuildKit prints for a failure in everything from line 2 on.
fn snippet(dockerfile: &str) -> String {
    let rows = (1..).zip(dockerfile.split_inclusive('\n'));
    let rows =
        rows.map(|(n, line)| format!("{n:4} | {} {line}", if n > 1 { ">>>" } else { "   " }));
    let rule = "-".repeat(20);
    format!(
        "Dockerfile:2\n{rule}\n{}{rule}\nERROR: failed to solve: ",
        String::from_iter(rows)
    )
}

#[test]
fn files_that_fit_equally_are_listed_and_none_is_the_place() {
    let files = [
        ("Dockerfile.api", "FROM a\nRUN finish.sh\n"),
        ("Dockerfile.web", "FROM b\nENV X=1\nRUN finish.sh\n"),
    ];
    let failure = failure(&files, error_line(FINISH, 1));
    assert_eq!(failure["candidates"][0]["command"], "finish.sh");
    assert_eq!(failure["candidates"][0]["dockerfile_line"], Value::Null);
    assert_eq!(failure["location"], Value::Null);
    assert_eq!(
        failure["notes"],
        json!([
            "several files hold this step, so name the built one with --dockerfile: Dockerfile.api, Dockerfile.web"
        ])
    );
    let named = project(&files).json(&["--dockerfile", "Dockerfile.web"], error_line(FINISH, 1));
    assert_eq!(named["failures"][0]["location"]["line"], 3);
    assert_eq!(named["failures"][0]["notes"], json!([]));
}

#[test]
fn copies_keep_the_name_and_the_line_that_the_log_gives() {
    let text = "FROM a\nRUN finish.sh\n";
    let files = [("aaa/Dockerfile", text), ("api/Dockerfile", text)];
    let failure = failure(&files, snippet(text) + &error_line(FINISH, 1));
    assert_eq!(
        failure["location"],
        json!({"file": "Dockerfile", "line": 2, "column": 5})
    );
    let note = failure["notes"][0].as_str().unwrap();
    assert!(note.ends_with(": aaa/Dockerfile, api/Dockerfile"), "{note}");
}

#[test]
fn each_clue_alone_picks_the_right_file() {
    let run = "[2/2] RUN finish.sh";
    let plain = "FROM a\nRUN finish.sh\n";
    let cases: [(&str, &str, &[&str]); 5] = [
        (
            "a/Dockerfile.x",
            plain,
            &["[internal] load build definition from Dockerfile", run],
        ),
        (
            "a/Dockerfile",
            "FROM a AS test\nRUN finish.sh\n",
            &["[stage-0 2/2] RUN finish.sh"],
        ),
        (
            "a/Dockerfile",
            "FROM a\nRUN finish.sh\nRUN b\nRUN c\n",
            &[run],
        ),
        (
            "a/Dockerfile",
            "FROM a:3-slim\nRUN finish.sh\n",
            &["[1/2] FROM docker.io/library/a:latest@sha256:12ab", run],
        ),
        (
            "a/Dockerfile",
            "FROM a\nCOPY web .\nRUN finish.sh\n",
            &["[2/3] COPY api .", "[3/3] RUN finish.sh"],
        ),
    ];
    for (rival, text, steps) in cases {
        let right = if text.contains("COPY") {
            &text.replace("web", "api")
        } else {
            plain
        };
        let failure = failure(
            &[(rival, text), ("b/Dockerfile", right)],
            log(steps, FINISH),
        );
        assert_eq!(failure["location"]["file"], "b/Dockerfile", "{text}");
        assert_eq!(failure["notes"], json!([]));
    }
}

#[test]
fn clues_that_disagree_settle_nothing() {
    let files = [
        (
            "a/Dockerfile",
            "FROM a AS build\nRUN finish.sh\nRUN b\nRUN c\n",
        ),
        ("b/Dockerfile", "FROM a AS test\nRUN finish.sh\n"),
    ];
    let failure = failure(&files, log(&["[build 2/2] RUN finish.sh"], FINISH));
    assert_eq!(failure["location"], Value::Null);
}

#[test]
fn a_file_with_another_name_than_the_logs_is_not_the_place() {
    let steps = [
        "[internal] load build definition from Dockerfile.web",
        "[2/2] RUN finish.sh",
    ];
    let failure = failure(
        &[("Dockerfile", "FROM a\nRUN finish.sh\n")],
        log(&steps, FINISH),
    );
    assert_eq!(failure["location"], Value::Null);
}

#[test]
fn a_heredoc_is_taken_from_tied_files_only_if_they_agree() {
    let text = |base: &str, body: &str| format!("FROM {base}\nRUN <<EOF\n#!/bin/sh\n{body}\nEOF\n");
    let script = |other: &str| {
        let files = [
            ("a/Dockerfile", &*text("a", "one")),
            ("b/Dockerfile", &*text("b", other)),
        ];
        failure(&files, error_line("/bin/sh -c /dev/pipes/EOF", 1))["script"]["text"].take()
    };
    assert_eq!(script("one"), "#!/bin/sh\none\n");
    assert_eq!(script("two"), Value::Null);
}

#[test]
fn a_warning_names_no_file_when_two_hold_its_step() {
    let case = "swallowed-in-passed-build";
    let sandbox = Sandbox::new();
    let warning = |folder: &str| {
        sandbox.write(&format!("{folder}/Dockerfile"), super::dockerfile(case));
        sandbox.json(&[], super::log(case))["warnings"][0].take()
    };
    let (alone, tied) = (warning("a"), warning("b"));
    assert_eq!(alone["location"]["file"], "a/Dockerfile");
    assert_eq!(
        (&tied["command"], &tied["location"]),
        (&alone["command"], &Value::Null)
    );
}

#[test]
fn the_logs_line_ends_win_over_the_checkouts() {
    for (built, checked_out) in [("\n", "\r\n"), ("\r\n", "\n")] {
        let text = |body: &str, end: &str| format!("FROM a\nRUN {body}EOF\n").replace('\n', end);
        let script = |body: &str, log: String| {
            let failure = failure(&[("x/Dockerfile", &text(body, checked_out))], log);
            assert_eq!(failure["location"]["file"], "x/Dockerfile");
            failure["script"]["text"].as_str().unwrap().to_owned()
        };
        let lines = format!("touch  /a{built}make{built}");
        let whole = error_line(&format!("/bin/sh -c <<EOF bash -e\n{lines}EOF"), 2);
        let body = "<<EOF bash -e\ntouch  /a\nmake\n";
        assert_eq!(script(body, whole.clone()), lines);
        assert_eq!(script(body, whole.replace("  ", " ")), lines);
        let cut = &whole[..whole.find("ake").unwrap()];
        assert_eq!(
            script(body, format!("ERROR: failed to solve: {cut}")),
            lines
        );

        let body = "<<EOF\n#!/bin/sh\ntouch  /a\nmake\n";
        let log = snippet(&text(body, built)) + &error_line("/bin/sh -c /dev/pipes/EOF", 2);
        assert_eq!(script(body, log), format!("#!/bin/sh{built}{lines}"));
    }
}

#[test]
fn a_shortened_error_is_continued_from_the_steps_name_or_the_dockerfile() {
    let log = log(
        &["[3/3] RUN set -eux; cd /src; ..."],
        "/bin/sh -c set -eux; ...",
    );
    assert_eq!(
        failure(&[], log.clone())["script"]["text"],
        "set -eux; cd /src;"
    );
    let other = failure(&[("Dockerfile", "FROM a\nRUN set -eux; ls\n")], log.clone());
    assert_eq!(other["script"]["text"], "set -eux; cd /src;");
    let text = "FROM a\nRUN set -eux; ls\nRUN set -eux; cd /src; make\n";
    let script = &failure(&[("Dockerfile", text)], log)["script"];
    assert_eq!(script["text"], "set -eux; cd /src; make");
    assert_eq!(script["complete"], true);
}

#[test]
fn a_powershell_preamble_does_not_hide_the_dockerfile() {
    let error = error_line(
        "powershell -Command $ErrorActionPreference = 'Stop'; Get-Item a",
        1,
    );
    let failure = failure(&[("Dockerfile", "FROM a\nRUN Get-Item a\n")], error);
    assert_eq!(failure["script"]["text"], "Get-Item a");
    assert_eq!(failure["location"]["line"], 2);
}

#[test]
fn large_files_that_lack_the_step_do_not_hide_the_one_that_has_it() {
    let sandbox = project(&[("z/Dockerfile", "FROM a\nRUN finish.sh\n")]);
    for index in 0..8 {
        sandbox.write(
            &format!("Dockerfile.{index}"),
            "RUN a && b\n".repeat(90_000),
        );
    }
    let report = sandbox.json(&[], error_line(FINISH, 1));
    assert_eq!(report["failures"][0]["location"]["file"], "z/Dockerfile");
}

#[cfg(unix)]
#[test]
fn links_count_once_and_never_lead_out_or_into_a_fifo() {
    let text = "FROM a\nRUN finish.sh\n";
    let sandbox = project(&[("sub/Dockerfile", text), ("../outside", text)]);
    let folder = sandbox.project();
    let made = std::process::Command::new("mkfifo")
        .arg(folder.join("Dockerfile.fifo"))
        .status();
    assert!(made.unwrap().success());
    for (index, target) in ["sub/Dockerfile", "../outside", "Dockerfile.fifo"]
        .iter()
        .enumerate()
    {
        std::os::unix::fs::symlink(target, folder.join(format!("Dockerfile.{index}"))).unwrap();
    }
    let failure = &sandbox.json(&[], error_line(FINISH, 1))["failures"][0];
    assert_eq!(failure["location"]["file"], "sub/Dockerfile");
    assert_eq!(failure["notes"], json!([]));
}

#[test]
fn a_build_record_is_placed_at_its_copy_only_if_there_is_one_copy() {
    let case =
        |name: &str| std::fs::read(crate::common::fixture(&format!("formats/{name}"))).unwrap();
    let sandbox = Sandbox::new();
    let with_copy_in = |folder: &str| {
        sandbox.write(&format!("{folder}/Dockerfile"), case("plain/Dockerfile"));
        sandbox.json(&[], case("record/input.dockerbuild"))["failures"][0].take()
    };
    assert_eq!(with_copy_in("a")["location"]["file"], "a/Dockerfile");
    let tied = with_copy_in("b");
    assert_eq!(tied["location"]["file"], "Dockerfile");
    assert!(
        tied["notes"][0]
            .as_str()
            .unwrap()
            .ends_with(": a/Dockerfile, b/Dockerfile")
    );
}
