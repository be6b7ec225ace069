//! What is masked, and what must stay readable.

use clap::ValueEnum;
use runblame::internals::{Masker, is_secret_name};
use runblame::render::{Format, Style, render, step_outputs};
use runblame::report::{Change, ChangeKind, Report};

const SECRETS: &str = include_str!("../../fixtures/reports/secrets.txt");
const HARMLESS: &str = include_str!("../../fixtures/reports/harmless.txt");

fn assert_masks(masker: &Masker, cases: &str) {
    let mut wrong = String::new();
    for case in cases.replace('·', "").split("\n\n") {
        let parts = case.split(['«', '»']).enumerate();
        let expected: String = parts
            .map(|(index, part)| {
                if index % 2 == 1 {
                    "*".repeat(part.len())
                } else {
                    part.into()
                }
            })
            .collect();
        let masked = masker.mask(&case.replace(['«', '»'], "")).into_owned();
        if masked != expected {
            wrong += &format!("case: {case}\n got: {masked}\n");
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

fn taught(lines: &[&str]) -> Masker {
    let mut masker = Masker::default();
    lines.iter().for_each(|line| masker.learn(line));
    masker
}

fn every_format(mut report: Report) -> String {
    Masker::default().mask_report(&mut report);
    let style = Style {
        verbose: true,
        diff: true,
        ..crate::built::PLAIN
    };
    let formats = Format::value_variants()
        .iter()
        .map(|&format| render(&report, format, &style));
    formats.chain([step_outputs(&report)]).collect()
}

#[test]
fn secrets_are_masked_exactly() {
    assert_masks(&Masker::default(), SECRETS);
}

#[test]
fn harmless_text_is_left_alone() {
    assert_masks(&taught(&[HARMLESS]), HARMLESS);
}

#[test]
fn a_learned_value_is_masked_wherever_it_appears() {
    let mut masker = taught(&["+ TOKEN=hunter2", r"+ PASSWORD='it'\''s mine'"]);
    masker.learn_variable("DB_PASSWORD", "p@ss/word");
    masker.learn_variable("VERSION", "release-7");
    assert_masks(
        &masker,
        "./login «hunter2» -x«hunter2» «it's mine» '«it'\"'\"'s mine»' ?p=«p%40ss%2Fword» release-7",
    );
}

#[test]
fn a_short_or_common_value_does_not_spread() {
    let masker = taught(&["PASSWORD=root PGPASSWORD=postgres TOKEN=1234 SECRET=swordfish"]);
    assert_masks(
        &masker,
        "su postgres -c 'ls /root' -p 1234 /opt/swordfish/bin swordfish-cli «swordfish»",
    );
}

#[test]
fn context_carries_from_line_to_line() {
    let last_key_line = "Zm9vYmFyQmF6UXV4MQ==";
    let masker = taught(&[
        "+ chpasswd",
        "+ echo app:hunter2",
        concat!("-----BEGIN EC PRIV", "ATE KEY-----"),
        &"Ab3d".repeat(16),
        last_key_line,
    ]);
    assert_masks(
        &masker,
        &format!("+ echo app:«hunter2»\n\n«{last_key_line}»"),
    );
}

#[test]
fn names() {
    for name in [
        "NPM_TOKEN",
        "pgpassword",
        "apiKey",
        "SECRET_KEY_BASE",
        "DB_PASS_2",
        "--auth-token",
        "SSH_PRIVATE_KEY",
    ] {
        assert!(is_secret_name(name), "{name}");
    }
    for name in [
        "",
        "PWD",
        "GPG_KEY",
        "TOKEN_FILE",
        "TOKENIZERS_PARALLELISM",
        "AUTHOR",
        "BYPASS",
        "PATH",
        "KEYCLOAK_VERSION",
    ] {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn no_string_of_a_report_escapes() {
    let mut report = crate::built::filled_with("see hunter2x here");
    assert!(every_format(report.clone()).contains("hunter2x"));
    report.findings[0].message = "TOKEN=hunter2x".into();
    assert!(!every_format(report).contains("hunter2x"));
}

#[test]
fn a_short_secret_stays_masked_when_quoted_apart_from_its_context() {
    let mut failure = crate::built::failure("echo root:zq1$N | chpasswd\n", "echo root:zq1$N");
    failure.candidates[0].expanded = Some("echo root:zq12".into());
    failure.baseline = Some(crate::built::baseline());
    failure.changes = vec![
        crate::built::change(ChangeKind::Argument, ["DB_PASSWORD", "zq2", "zq3", "used"]),
        Change {
            context: Some("mysql -pzq5 app".into()),
            ..crate::built::change(ChangeKind::Script, ["mysql", "-pzq4", "-pzq5", "edited"])
        },
    ];
    let printed = every_format(crate::built::report(vec![failure]));
    assert!(!printed.contains("zq"), "{printed}");
}

/// The text report on a script whose last command fails with this output.
fn explained(script: &str, output: &str) -> String {
    let log = crate::common::failed_step(&format!("/bin/sh -c set -ex; {script}"), output, 1);
    crate::common::Sandbox::new().text(&[], log)
}

#[test]
fn what_a_secret_variable_expanded_to_is_masked() {
    for (script, output, shown) in [
        (r#"[ -z "$API_TOKEN" ]"#, "+ [ -z zq1 ]", "[ -z *** ]"),
        (
            "get $HOST t/${NPM_TOKEN}/a",
            "+ get mirror t/zq1hunter/a\nrejected: zq1hunter",
            "get mirror t/***/a",
        ),
        (
            "login $FLAGS $(cat /run/secrets/a)",
            "+ cat /run/secrets/a\n+ login zq1hunter\nrejected: zq1hunter",
            "login ***",
        ),
        ("login $REALM$API_TOKEN", "+ login zq1hunter", "login ***"),
        (
            r#". /run/secrets/env; pay "$STRIPE" "$PIN" "$HOME""#,
            "+ . /run/secrets/env\n+ STRIPE=zq1hunter\n+ PIN=zq1\n+ pay zq1hunter zq1 /root\nrejected: zq1hunter",
            "pay *** *** /root",
        ),
        (
            r#"jq .x "$COMPOSER_AUTH""#,
            "+ jq .x {\"gitlab\": {\"example.org\": \"zq1hunter\"}}\nexample.org rejected zq1hunter",
            "example.org rejected ***",
        ),
    ] {
        let printed = explained(script, output);
        assert!(
            printed.contains(shown) && !printed.contains("zq1"),
            "{printed}"
        );
    }
}

#[test]
fn a_variable_named_key_stays_readable() {
    let fingerprint = "B42F6819007F00F88E364FD4036A9C25BF357DD4";
    for (script, output) in [
        (
            format!(r#"for key in {fingerprint}; do gpg --recv-keys "$key"; done"#),
            format!("+ gpg --recv-keys {fingerprint}"),
        ),
        (
            r#"key=nginx_signing; cp "/keys/$key.asc" /tmp"#.into(),
            "+ key=nginx_signing\n+ cp /keys/nginx_signing.asc /tmp".into(),
        ),
    ] {
        let printed = explained(&script, &output);
        assert!(
            printed.contains("ran as") && !printed.contains("***"),
            "{printed}"
        );
    }
}

#[test]
fn a_redirection_does_not_shift_the_mask() {
    let printed = explained(
        r#"echo >&2 "error: cannot use $API_TOKEN"; exit 1"#,
        "+ echo error: cannot use zq1hunter\nerror: cannot use zq1hunter\n+ exit 1",
    );
    assert!(printed.contains("= error: cannot use ***"), "{printed}");
}

#[test]
fn a_secret_mounted_as_a_variable_is_followed() {
    let script = r#"set -ex; made=$(echo "$HELD" | rev); login "$made""#;
    let output = "+ echo zq1hunter\n+ rev\n+ made=retnuh1qz\n+ login retnuh1qz";
    let log = crate::common::failed_step(&format!("/bin/sh -c {script}"), output, 1).replace(
        "<<EOF",
        &format!("--mount=type=secret,id=a,env=HELD {script}"),
    );
    let printed = crate::common::Sandbox::new().text(&[], log);
    assert!(printed.contains("ran as `login ***`"), "{printed}");
}

/// A log of steps that each ran one of these `RUN` lines under bash and printed this output.
fn steps(runs: &[(&str, &str)]) -> String {
    let mut log = String::new();
    for (number, (run, output)) in (1..).zip(runs) {
        log += &format!("\n#{number} [{number}/{}] RUN {run}\n", runs.len());
        log.extend(
            output
                .lines()
                .map(|line| format!("#{number} 0.100 {line}\n")),
        );
        if number < runs.len() {
            log += &format!("#{number} DONE 0.1s\n");
        }
    }
    log
}

/// The text report on a build whose last step failed.
fn explained_steps(runs: &[(&str, &str)]) -> String {
    let (last, _) = runs[runs.len() - 1];
    let script = last.strip_prefix(MOUNT).unwrap_or(last);
    let error = crate::common::error_line(&format!("/bin/bash -c {script}"), 1);
    let log = format!("{}#{} ERROR: {error}\n", steps(runs), runs.len());
    crate::common::Sandbox::new().text(&["--verbose"], log)
}

/// What the history shows of a build that passed.
fn recorded_steps(runs: &[(&str, &str)]) -> String {
    let end = format!(
        "#{} DONE 0.1s\n\n#99 exporting to image\n#99 DONE 0.1s\n",
        runs.len()
    );
    let sandbox = crate::common::Sandbox::new();
    sandbox.text(&["--record"], steps(runs) + &end);
    sandbox.text(&["history", "show"], "")
}

const MOUNT: &str = "--mount=type=secret,id=a ";

#[test]
fn what_is_made_from_a_secret_is_masked() {
    for (script, output) in [
        (
            r#"get() { cat /run/secrets/$1; }; X=$(get a); app "$X""#,
            "++ get a\n++ cat /run/secrets/a\n+ X=zq1hunter\n+ app zq1hunter",
        ),
        (
            r#"f() { g; }; g() { cat /run/secrets/a; }; app "$(f)""#,
            "++ f\n++ g\n++ cat /run/secrets/a\n+ app zq1hunter",
        ),
        (
            r#"A=$(printf "ci:%s" "$NEXUS_PASSWORD" | base64); app "$A""#,
            "++ printf ci:%s zq1hunter\n++ base64\n+ A=Y2k6zq1WnFl\n+ app Y2k6zq1WnFl",
        ),
        (
            r#"{ cat /run/secrets/a; } >/tmp/held; app "$(cat /tmp/held)""#,
            "+ cat /run/secrets/a\n++ cat /tmp/held\n+ app zq1hunter",
        ),
    ] {
        let printed = explained_steps(&[(&format!("{MOUNT}set -ex; {script}"), output)]);
        assert!(
            printed.contains("ran as `app ***`") && !printed.contains("zq1"),
            "{printed}"
        );
    }
}

#[test]
fn a_secret_with_spaces_is_masked_whole_in_a_trace_without_quotes() {
    let output = "+ fetch\n+ PASSPHRASE=correct zq1horse battery\n+ app";
    let stored = recorded_steps(&[("set -ex; PASSPHRASE=$(fetch); app", output)]);
    assert!(stored.contains("+ PASSPHRASE=***\n"), "{stored}");
}

#[cfg(unix)]
#[test]
fn only_a_plainly_harmless_argument_is_kept_unseen() {
    use std::os::unix::fs::PermissionsExt;

    let kept = "1.2.3 v18 3.13.0rc1 22-alpine 3.12-slim-bookworm ubuntu22.04 true 8080 Release \
        bookworm-slim linux/arm64/v8 x86_64-unknown-linux-gnu";
    let hidden = "hunter2 ab12cd31:9f8e7d6c deadbeef 482913 qWzXk a#1 3f2a91c 1.aB3dE5fG7h \
        correct-horse-battery 0A1B2C31-4E5F-6A7B-8C9D-0E1F2A3B4C5D";
    let sandbox = crate::common::Sandbox::new();
    let log = "#5 [2/2] RUN make\n#5 DONE 0.1s";
    let docker = sandbox.write("bin/docker", format!("#!/bin/sh\necho '{log}' >&2\n"));
    std::fs::set_permissions(&docker, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = sandbox.runblame();
    command.env("PATH", docker.parent().unwrap());
    command.args(["run", "--", "docker", "build", "."]);
    for (number, value) in (10..).zip(kept.split(' ').chain(hidden.split(' '))) {
        command.arg(format!("--build-arg=A{number}={value}"));
    }
    command
        .arg("--build-arg=DB_PASSWORD=plain")
        .assert()
        .success();
    let shown = sandbox.json(&["history", "show"], "");
    let arguments = shown["arguments"].as_array().unwrap().iter();
    let values = Vec::from_iter(arguments.map(|pair| pair[1].as_str().unwrap()));
    assert_eq!(values.join(" "), kept.to_owned() + &" ***".repeat(11));
}

#[test]
fn a_version_fetched_with_a_token_stays_readable() {
    let printed = explained_steps(&[(
        r#"set -ex; V=$(latest "$GITHUB_TOKEN"); app "$V""#,
        "++ latest zq1hunter\n+ V=v1.4.2\n+ app v1.4.2",
    )]);
    assert!(printed.contains("ran as `app v1.4.2`"), "{printed}");
}

#[test]
fn a_copy_of_a_mounted_secret_is_followed_into_later_steps() {
    for (copy, path) in [("/root/.held", "/root/.held"), ("/tmp", "/tmp/a")] {
        let script = format!(r#"set -ex; X=$(cat {path}); Y=$(cat /tmp/arch); app "$X" "$Y""#);
        let output = format!(
            "++ cat {path}\n+ X=zq1hunter\n++ cat /tmp/arch\n+ Y=riscv64\n+ app zq1hunter riscv64"
        );
        let runs = [
            (&*format!("{MOUNT}cp /run/secrets/a {copy}"), ""),
            (&script, &output),
        ];
        for printed in [explained_steps(&runs), recorded_steps(&runs)] {
            assert!(
                printed.contains("app *** riscv64") && !printed.contains("zq1"),
                "{printed}"
            );
        }
    }
}

#[test]
fn every_line_of_a_mounted_secret_stays_out_of_history() {
    let json = "{\n  \"error_url\": \"zq1first\",\n  \"id\": \"zq1hunter\"\n}";
    for (script, output) in [
        (
            r#"set -ex; export HELD="$(cat /run/secrets/a)"; app"#,
            format!("++ cat /run/secrets/a\n+ export 'HELD={json}'\n+ HELD='{json}'\n+ app"),
        ),
        (
            r#"set -ex; app "$(cat /run/secrets/a)""#,
            format!("++ cat /run/secrets/a\n+ app '{json}'"),
        ),
        (
            r#"set -ex; app "$(cat /run/secrets/a)""#,
            format!("+ cat /run/secrets/a\n+ app {json}"),
        ),
        ("cat /run/secrets/a; app", json.to_owned()),
    ] {
        let stored = recorded_steps(&[(&format!("{MOUNT}{script}"), &(output + "\napp is ready"))]);
        assert!(
            stored.contains("app is ready") && !stored.contains("zq1"),
            "{stored}"
        );
    }
}

#[test]
fn what_only_stands_near_a_secret_stays_readable() {
    for (run, output) in [
        ("passwd -d app && true", "passwd: user 'app' does not exist"),
        (
            "SECRET_KEY=collectstatic manage.py collectstatic",
            "Unknown command: 'collectstatic'",
        ),
        (
            &format!("{MOUNT}/get.sh /opt/sdk"),
            "+ . /lib.sh\n+ dest=/opt/sdk\n+ ls /opt/sdk\nls: cannot access '/opt/sdk': No such file",
        ),
    ] {
        let printed = explained_steps(&[(run, output)]);
        assert!(
            printed.contains(output.lines().last().unwrap()),
            "{printed}"
        );
    }
    let printed = explained_steps(&[("PASSWORD=swordfish login swordfish", "")]);
    assert!(!printed.contains("swordfish"), "{printed}");
}

fn stored_run(sandbox: &crate::common::Sandbox) -> String {
    let mut entries = std::fs::read_dir(sandbox.history()).unwrap();
    std::fs::read_to_string(entries.next().unwrap().unwrap().path()).unwrap()
}

#[test]
fn nothing_from_a_mount_reaches_history() {
    let read = |name: &str| {
        std::fs::read_to_string(crate::common::fixture("reports/secrets-from-mounts").join(name))
            .unwrap()
    };
    for has_dockerfile in [true, false] {
        let sandbox = crate::common::Sandbox::new();
        if has_dockerfile {
            sandbox.write("Dockerfile", read("Dockerfile"));
        }
        sandbox.text(&["--record"], read("input.log"));
        let stored = stored_run(&sandbox);
        assert!(
            !stored.contains("lanted") && !stored.contains("zq"),
            "{stored}"
        );
        for kept in [
            "+ arch=readable-1",
            "+ : readable-2",
            "+ echo readable-3",
            "+ cp /root/.held",
        ] {
            assert!(stored.contains(kept), "{kept}: {stored}");
        }
    }
}

#[test]
fn a_step_name_cut_at_a_line_break_still_gives_its_secrets_away() {
    let sandbox = crate::common::Sandbox::new();
    sandbox.write(
        "Dockerfile",
        "FROM base\nARG DB_PASS NOTES\nRUN save \"$DB_PASS\" now; save \"$NOTES\" later\n",
    );
    let log = "#5 [2/2] RUN save \"two planted words\" now; save \"first\nsecond\" later\n#5 DONE 0.1s\n\n#6 exporting to image\n#6 DONE 0.1s\n";
    sandbox.text(&["--record"], log);
    let stored = stored_run(&sandbox);
    assert!(stored.contains(r#"save \"***\" now"#), "{stored}");
}

#[test]
fn masking_keeps_the_length_and_the_line_breaks_of_any_text() {
    let all = SECRETS.replace(['«', '»', '·'], "") + HARMLESS;
    let pieces: Vec<_> = all
        .split_inclusive(|c: char| !c.is_ascii_alphanumeric())
        .collect();
    let breaks = |text: &str| {
        text.match_indices(['\n', '\r'])
            .map(|(at, _)| at)
            .collect::<Vec<_>>()
    };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut text = String::new();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..pieces.len());
            text.extend(pieces[start..].iter().take(random.usize(1..8)).copied());
            text.push_str(
                random
                    .choice(["", "", "\n", "\r\n", "é", "\\", "\"", "'", "\\n", "="])
                    .unwrap(),
            );
        }
        let masked = taught(&[&text]).mask(&text).into_owned();
        assert_eq!(
            (masked.len(), breaks(&masked)),
            (text.len(), breaks(&text)),
            "{text:?}"
        );
    }
}

#[test]
fn a_real_build_leaks_in_no_format() {
    let log = std::fs::read_to_string(crate::common::fixture(
        "reports/secrets-in-a-trace/input.log",
    ))
    .unwrap();
    assert!(log.matches("planted").count() > 10);
    for format in ["text", "json", "markdown", "github", "gitlab", "sarif"] {
        let printed =
            crate::common::Sandbox::new().text(&["--verbose", "--format", format], log.as_str());
        assert!(
            !printed.contains("planted") && printed.contains("1.4.2"),
            "{printed}"
        );
    }
}
