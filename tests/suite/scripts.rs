//! Every form of `RUN`: the rebuilt script, its place in the Dockerfile, and the report.

mod dockerfiles;

use crate::common::{Sandbox, error_line, failed_step, fixture, report};

fn log(case: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("scripts/{case}/input.log"))).unwrap()
}

fn dockerfile(case: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("scripts/{case}/Dockerfile"))).unwrap()
}

fn last_line(case: &str) -> String {
    String::from_utf8(log(case))
        .unwrap()
        .lines()
        .last()
        .unwrap()
        .to_owned()
}

fn script(input: impl Into<Vec<u8>>) -> String {
    Sandbox::new().text(&["script"], input)
}

#[test]
fn reports() {
    let mut cases: Vec<_> = fixture("scripts")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    cases.sort();
    let reports = cases.iter().map(|case| {
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", dockerfile(case));
        let done = sandbox
            .runblame()
            .env("COLUMNS", "80")
            .write_stdin(log(case))
            .assert()
            .success();
        format!(
            "==== {case}\n{}",
            String::from_utf8_lossy(&done.get_output().stdout)
        )
    });
    insta::assert_snapshot!(reports.collect::<String>());
}

#[test]
fn the_script_is_what_the_innermost_shell_got() {
    assert_eq!(
        script(log("joined-list")),
        "mkdir -p /out     && touch /out/a && ls /out     && cp \"/out/$NAME\" /opt/     && rm -r /out"
    );
    assert_eq!(
        script(log("tab-heredoc")),
        "set -ex\nif true; then\nmv /a /b\nfi\n"
    );
    assert_eq!(script(log("crlf-heredoc")), "set -e\r\necho done\r\n");
    assert_eq!(
        script(log("eaten-script")),
        "head -c 3 >/dev/null\nmkdir /out\n"
    );
    assert_eq!(
        script(log("unquoted-heredoc")),
        "n=1\necho \"$n\"   \"$DIR\"\ncd $DIR\necho done\n"
    );
    assert!(script(log("python-shebang")).starts_with("#!/usr/bin/env python3\nimport json\n"));
}

#[test]
fn every_go_escape_is_decoded_to_its_byte() {
    let error = r#"process "/bin/sh -c a\\n \a\b\t\v\f\x01\xff\u00a0\U0001f600 é\"" did not complete successfully: exit code: 1"#;
    let done = Sandbox::new()
        .runblame()
        .arg("script")
        .write_stdin(error)
        .assert()
        .success();
    assert_eq!(
        done.get_output().stdout,
        [
            b"a\\n \x07\x08\t\x0b\x0c\x01\xff".as_slice(),
            "\u{a0}😀 é\"".as_bytes()
        ]
        .concat()
    );
}

#[test]
fn the_emulator_and_a_stand_in_shell_are_not_part_of_the_script() {
    assert_eq!(
        script(error_line(
            "/dev/.buildkit_qemu_emulator /bin/sh -c make all",
            2
        )),
        "make all"
    );
    assert_eq!(
        script(error_line(
            "conda run -n app /bin/bash -o pipefail -c a | b",
            1
        )),
        "a | b"
    );
    assert_eq!(
        script(error_line("/usr/local/bin/activate.sh a && b", 1)),
        "a && b"
    );
}

#[test]
fn a_lone_error_finds_its_dockerfile_under_the_working_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", "FROM other\nRUN make\n");
    sandbox.write("services/api/prod.Dockerfile", dockerfile("joined-list"));
    let collapsed = last_line("joined-list")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let failure = &sandbox.json(&[], collapsed)["failures"][0];
    let copy = failure["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|candidate| candidate["name"] == "cp")
        .unwrap();
    assert_eq!(failure["location"]["file"], "services/api/prod.Dockerfile");
    assert_eq!(
        (&copy["dockerfile_line"], &copy["dockerfile_column"]),
        (&6.into(), &8.into())
    );
}

#[test]
fn a_shebang_heredoc_needs_the_snippet_or_the_dockerfile() {
    let sandbox = Sandbox::new();
    let failure = &sandbox.json(&[], last_line("shebang-heredoc"))["failures"][0];
    assert_eq!(failure["candidates"].as_array().unwrap().len(), 0);
    assert!(
        failure["notes"][0]
            .as_str()
            .unwrap()
            .contains("--dockerfile")
    );
    sandbox
        .runblame()
        .arg("script")
        .write_stdin(last_line("shebang-heredoc"))
        .assert()
        .code(1);

    let path = fixture("scripts/shebang-heredoc/Dockerfile");
    assert_eq!(
        sandbox.text(
            &["script", "--dockerfile", path.to_str().unwrap()],
            last_line("shebang-heredoc")
        ),
        script(log("shebang-heredoc"))
    );
}

#[test]
fn two_heredocs_of_one_name_are_not_guessed_between() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Dockerfile",
        "FROM a\nRUN <<EOF\n#!/bin/sh\none\nEOF\nRUN <<EOF\n#!/bin/sh\ntwo\nEOF\n",
    );
    assert!(
        sandbox.json(&[], error_line("/bin/sh -c /dev/pipes/EOF", 1))["failures"][0]["script"]
            .is_null()
    );
}

#[test]
fn a_cut_error_is_repaired_or_completed_and_never_proven() {
    let whole =
        "if true; then for v in 1 2; do curl -fO \"http://example.org/$v\"; done; make install; fi";
    let error = error_line(&format!("/bin/sh -c {whole}"), 2);
    let cut = format!(
        "buildx failed with: ERROR: failed to solve: {}",
        &error[..error.find("example.org").unwrap()]
    );
    let failure = &report(cut.clone())["failures"][0];
    assert_eq!(
        (&failure["script"]["complete"], &failure["certainty"]),
        (&false.into(), &"guess".into())
    );
    assert_eq!(failure["candidates"][0]["name"], "curl");

    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", format!("FROM a\nRUN {whole}\n"));
    assert_eq!(sandbox.text(&["script"], cut), whole);
}

#[test]
fn a_masked_secret_does_not_hide_the_dockerfile_nor_is_it_restored() {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", "FROM a\nRUN fetch acme-corp \\\n && cp a b\n");
    let failure = &sandbox.json(
        &[],
        failed_step("/bin/sh -c fetch ***  && cp a b", "cp: cannot stat 'a'", 1),
    )["failures"][0];
    assert_eq!(failure["script"]["text"], "fetch ***  && cp a b");
    assert_eq!(failure["location"]["line"], 3);
}

#[test]
fn a_backtick_can_be_the_continuation_character() {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", "# escape=`\nFROM a\nRUN true && `\n  make\n");
    assert_eq!(
        sandbox.json(&[], error_line("/bin/sh -c true &&   make", 2))["failures"][0]["location"]["line"],
        4
    );
}

#[test]
fn a_script_that_is_not_taken_apart_is_named_for_its_interpreter() {
    for (name, shell, text) in [
        ("cmd", "cmd /S /C", "setenv.bat && python check.py"),
        (
            "powershell",
            r"C:\bin\PowerShell.exe -Command",
            "$ErrorActionPreference = 'Stop'; Get-Item b",
        ),
    ] {
        let failure = &report(error_line(&format!("{shell} {text}"), 1))["failures"][0];
        assert_eq!(failure["script"]["text"], text);
        assert_eq!(failure["candidates"].as_array().unwrap().len(), 1);
        assert_eq!(failure["candidates"][0]["name"], name);
        assert_eq!(failure["certainty"], "guess");
    }
}
