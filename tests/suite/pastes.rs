//! Logs as people save and paste them, rare Dockerfile forms, and podman's ways.

use serde_json::Value;

use crate::common::{Sandbox, error_line, report};

fn line_of(dockerfile: &str, log: String) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", dockerfile);
    sandbox.json(&[], log)["failures"][0]["location"]["line"].take()
}

#[test]
fn output_counts_wherever_it_sits() {
    let (error, cause) = (
        error_line("/bin/sh -c build", 1),
        "Error: Cannot find module 'kit'",
    );
    for paste in [
        format!("{cause}\n\n#0 1.1 npm ERR! code 1\n\nERROR: failed to solve: {error}"),
        format!("> {cause}\n\n> ERROR: failed to solve: {error}"),
        format!(
            "RUN build\n{cause}\nDockerfile:2\n-------\n1 | FROM a\n2 | >>> RUN build\n-------\nERROR: failed to solve: {error}"
        ),
        format!("ERROR: failed to solve: {error}\n\nAnd above it:\n#7 3.1 {cause}"),
    ] {
        assert_eq!(
            report(paste.clone())["failures"][0]["cause"]["line"],
            cause,
            "{paste}"
        );
    }
    let described = format!("My build failed after an upgrade.\n\nERROR: failed to solve: {error}");
    assert_eq!(
        report(described)["failures"][0]["output"],
        Value::Array(Vec::new())
    );
}

#[test]
fn an_export_gives_the_clean_answer() {
    let script = "cd \"/src\" && make >log";
    let error = error_line(&format!("/bin/sh -c {script}"), 2);
    let lines = [
        format!("#5 [2/2] RUN {script}"),
        "#5 0.100 make: *** [all] Error 1".to_owned(),
        format!("#5 ERROR: {error}"),
    ];
    let row = |line: &String| format!("1700000000,\"{}\"\n", line.replace('"', "\"\""));
    for export in [
        serde_json::json!({"lines": lines}).to_string(),
        format!("time,message\n{}", String::from_iter(lines.iter().map(row))),
        lines.join("\n").replace('&', "&amp;").replace('>', "&gt;"),
        lines.join(" "),
    ] {
        let failure = &report(export.clone())["failures"][0];
        assert_eq!(
            (&failure["script"]["text"], &failure["certainty"]),
            (&script.into(), &"likely".into()),
            "{export}"
        );
    }
}

#[test]
fn rare_forms_keep_their_line() {
    let body = "set -e\ncp /a /b\n";
    let nested = "cat <<-END\n  EOF\nEND\ncp /a /b\n";
    for (dockerfile, name, script, line) in [
        (
            "  # escape=`\nFROM a\nRUN cd / && `\n cp /a /b\n".to_owned(),
            "RUN cd / &&  cp /a /b",
            "cd / &&  cp /a /b",
            4,
        ),
        (
            format!("FROM a\nRUN 0<<EOF\n{body}EOF\n"),
            "RUN 0<<EOF (set -e...)",
            body,
            4,
        ),
        (
            format!("FROM a\nRUN <<\"THE END\"\n{body}THE END\n"),
            "RUN <<\"THE END\" (set -e...)",
            body,
            4,
        ),
        (
            format!("FROM a\nRUN <<-EOF\n{nested}\tEOF\n"),
            "RUN <<-EOF (cat <<-END...)",
            nested,
            6,
        ),
        (
            format!("FROM a AS b\nONBUILD RUN <<EOF\n#!/bin/sh\n{body}EOF\nFROM b\n"),
            "ONBUILD RUN <<EOF (#!/bin/sh...)",
            "/dev/pipes/EOF",
            5,
        ),
    ] {
        let error = error_line(&format!("/bin/sh -c {script}"), 1);
        let log = format!(
            "#5 [2/2] {name}\n#5 0.1 cp: cannot stat '/a': No such file or directory\n#5 ERROR: {error}\n"
        );
        assert_eq!(line_of(&dockerfile, log), line, "{dockerfile}");
    }
}

fn podman(steps: &str, instruction: &str, exit_code: i32) -> String {
    format!(
        "STEP 1/3: FROM a\n{steps}Error: building at STEP \"{instruction}\": while running runtime: exit status {exit_code}\n"
    )
}

#[test]
fn podman_heeds_shell_unless_it_warns() {
    let (shell, run) = ("SHELL [\"/bin/bash\", \"-ec\"]", "RUN cp /a /b; test -f /c");
    let warning = "level=warning msg=\"SHELL is not supported for OCI image format, [/bin/bash -ec] will be ignored\"\n";
    for (said, expected) in [("", "cp"), (warning, "test")] {
        let steps = format!(
            "STEP 2/3: {shell}\n{said}--> 0123456789ab\nSTEP 3/3: {run}\ncp: cannot stat '/a': No such file or directory\n"
        );
        let (sandbox, log) = (Sandbox::new(), podman(&steps, run, 1));
        assert_eq!(
            report(log.clone())["failures"][0]["candidates"][0]["name"],
            expected
        );
        sandbox.write("Dockerfile", format!("FROM a\n{shell}\n{run}\n"));
        assert_eq!(
            sandbox.json(&[], log.clone())["failures"][0]["candidates"][0]["name"],
            expected
        );
        assert!(!sandbox.text(&[], log).contains("confirm"));
    }
}

#[test]
fn podman_s_steps_keep_their_line() {
    let heredoc = "FROM a\nRUN <<EOF\nset -e\nkit a\nkit b\nEOF\n";
    let steps = "STEP 2/3: RUN <<EOF (set -e...)\n/bin/sh: 3: kit: not found\n";
    assert_eq!(line_of(heredoc, podman(steps, "RUN <<EOF", 127)), 4);

    let exec = "RUN [\"/bin/sh\", \"-c\", \"cd / && make\"]";
    let log = podman(
        &format!("STEP 2/3: {exec}\n"),
        "RUN /bin/sh -c cd / && make",
        2,
    );
    assert_eq!(line_of(&format!("FROM a\n{exec}\n"), log), 2);

    let run = "RUN set -ex; cp /a /b; ls";
    let platforms = format!(
        "[linux/amd64] STEP 1/2: FROM a\n[linux/amd64] STEP 2/2: {run}\n+ cp /a /b\n[linux/386] STEP 1/2: FROM a\n\
         Error: 1 error occurred:\n\t* [linux/amd64]: building at STEP \"{run}\": while running runtime: exit status 1\n"
    );
    let failure = &report(platforms)["failures"][0];
    assert_eq!(
        (&failure["certainty"], &failure["step"]["platform"]),
        (&"proven".into(), &"linux/amd64".into())
    );
}
