//! What changed since a good run that is given with `--baseline`.

mod claims;
mod files;
mod logs;
mod variables;

use crate::common::{Sandbox, error_line, failed_step, fixture};
use serde_json::Value;

fn path(case: &str, name: &str) -> String {
    fixture(&format!("compare/{case}/{name}"))
        .display()
        .to_string()
}

/// The failure of a captured case, beside its Dockerfile and against the given files of its own.
fn failure(case: &str, baselines: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Dockerfile",
        std::fs::read(path(case, "Dockerfile")).unwrap(),
    );
    let mut arguments = vec![path(case, "input.log")];
    arguments.extend(
        baselines
            .iter()
            .map(|name| format!("--baseline={}", path(case, name))),
    );
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    sandbox.json(&arguments, "")["failures"][0].take()
}

fn brief(change: &Value) -> String {
    let field = |name: &str| change[name].as_str().unwrap_or("-");
    format!(
        "{} {}: {} → {}",
        field("kind"),
        field("subject"),
        field("before"),
        field("after")
    )
}

fn briefs(failure: &Value) -> Vec<String> {
    failure["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect()
}

/// The failure of a lone error line against a good script.
fn against_script(good: &str, failed: &str, exit_code: i32) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("good", format!("FROM base\nRUN <<EOF\n{good}\nEOF\n"));
    let error = error_line(&format!("/bin/sh -c {failed}\n"), exit_code);
    sandbox.json(&["--baseline", "good"], error)["failures"][0].take()
}

/// A log of one step that printed `output` and passed.
fn passed_step(output: &str) -> String {
    let lines: String = output
        .lines()
        .map(|line| format!("#5 0.100 {line}\n"))
        .collect();
    format!("#5 [2/2] RUN <<EOF\n{lines}#5 DONE 1.0s\n\n#6 exporting to image\n#6 DONE 0.1s\n")
}

/// The failure of a lone error line, with both Dockerfiles at hand.
fn against_dockerfile(good: &str, failed: &str, command: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("good", format!("{good}\nRUN {command}\n"));
    sandbox.write("Dockerfile", format!("{failed}\nRUN {command}\n"));
    let error = error_line(&format!("/bin/sh -c {command}"), 2);
    sandbox.json(&["--baseline=good"], error)["failures"][0].take()
}

/// Each folder states its cause in `CAUSE`.
#[test]
fn the_cause_comes_first_in_captured_builds() {
    for entry in std::fs::read_dir(fixture("compare")).unwrap() {
        let folder = entry.unwrap().path();
        let case = folder.file_name().unwrap().to_str().unwrap();
        let mut baselines = vec!["good.log", "good.Dockerfile"];
        baselines.retain(|name| folder.join(name).exists());
        let first = &failure(case, &baselines)["changes"][0];
        let cause = std::fs::read_to_string(folder.join("CAUSE")).unwrap();
        assert_eq!(brief(first), cause.trim_end(), "{case}");
        assert_eq!(first["related"], true, "{case}");
    }
}

#[test]
fn harmless_edits_are_folded() {
    for (case, harmless) in [
        (
            "build-argument",
            &["argument COMMIT: 3f2a91c → 9be07d4"][..],
        ),
        (
            "earlier-stage",
            &[
                "instruction RUN: - → date > /etc/built",
                "instruction LABEL: release=1 → release=2",
            ],
        ),
        ("user-added", &["script echo: start → starting"]),
    ] {
        let failure = failure(case, &["good.log", "good.Dockerfile"]);
        let changes = failure["changes"].as_array().unwrap().iter();
        let folded = changes.filter(|change| change["related"] == false);
        assert_eq!(Vec::from_iter(folded.map(brief)), harmless);
    }
}

#[test]
fn every_command_is_kept_edited_added_or_removed() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..40 {
        let [good, failed] = [(); 2].map(|()| {
            let count = random.usize(1..12);
            let command = |_| format!("p{} a{}", random.u8(..4), random.u8(..3));
            Vec::from_iter((0..count).map(command))
        });
        let [before, after] = [&good, &failed].map(|it| format!("set -e\n{}", it.join("\n")));
        let changes = briefs(&against_script(&before, &after, 1));
        let added = changes.iter().filter(|it| it.contains(": - →")).count();
        let removed = changes.iter().filter(|it| it.ends_with("→ -")).count();
        assert_eq!(good.len() + added, failed.len() + removed, "{changes:?}");
        assert_eq!(changes.is_empty(), good == failed);
    }
}

#[test]
fn edits_far_apart_in_a_long_instruction_are_found() {
    let good: String = (0..5000).map(|number| format!(" w{number}")).collect();
    let failed = good
        .replace(" w7 ", " a b c w7 ")
        .replace(" w2001 ", " ")
        .replace(" w4990 ", " d ");
    let [good, failed] = [good, failed].map(|words| format!("FROM base\nCOPY{words} /"));
    let mut changes = briefs(&against_dockerfile(&good, &failed, "make"));
    changes.sort();
    let expected = ["- → a b c", "w2001 → -", "w4990 → d"];
    assert_eq!(
        changes,
        expected.map(|it| format!("instruction COPY: {it}"))
    );
}

#[test]
fn a_skipped_branch_is_reported_from_the_good_log_alone() {
    let (good, input) = (
        path("skipped-branch", "good.log"),
        path("skipped-branch", "input.log"),
    );
    let text = Sandbox::new().text(&["--baseline", &good, &input], "");
    insta::assert_snapshot!(text[text.find("changed since").unwrap()..]);
}

#[test]
fn a_good_log_alone_shows_edits_and_values_in_its_step_names() {
    for (case, cause) in [
        ("command-removed", "script command: groupadd ops → -"),
        (
            "earlier-stage",
            "instruction echo: /assets/site.css → /assets/style.css",
        ),
        (
            "build-argument",
            "environment SOURCE: /etc/passwd → /etc/shadows",
        ),
        ("package-moved", "version tablekit: 1.9.0 → 2.0.0"),
    ] {
        assert_eq!(briefs(&failure(case, &["good.log"]))[0], cause);
    }
}

#[test]
fn a_cached_step_takes_its_output_from_an_older_log() {
    let changes = briefs(&failure("package-moved", &["cached.log", "good.log"]));
    assert_eq!(changes[0], "version tablekit: 1.9.0 → 2.0.0");
    assert!(changes.contains(&"cache RUN 2/3: cached → ran".to_owned()));
}

#[test]
fn layout_and_comments_are_not_changes() {
    let good = "set -e\n# fetch it\nif true; then\n    curl   -fO \\\n      http://example.org/a\nfi\necho 'a   b'";
    let failed = "set -e\nif true\nthen curl -fO http://example.org/a\nfi # done\necho 'a b'";
    let failure = against_script(good, failed, 22);
    assert_eq!(briefs(&failure), [""; 0]);
    assert_eq!(failure["baseline"]["script_diff"], Value::Null);
}

#[test]
fn the_unified_diff_has_a_command_to_a_line() {
    let failure = against_script("cd /a && make all && ls", "cd /a && make docs && ls", 2);
    let expected = "--- good\n+++ failed\n@@ -1,3 +1,3 @@\n cd /a\n-make all\n+make docs\n ls\n";
    assert_eq!(failure["baseline"]["script_diff"], expected);
}

#[test]
fn an_edit_makes_a_suspect_of_its_command_or_of_what_it_feeds() {
    let good = "set -e\npip install alpha\ncp /etc/a /srv\necho on > /tmp/mode\ngrep -q on /tmp/mode\n\
        get() { wget \"$1\"; }\nget http://example.org/v1\nfor f in x y; do gzip \"$f\"; done\nnpm ci";
    for (from, to, exit_code, culprit) in [
        ("/etc/a", "/etc/b", 1, "cp /etc/b /srv"),
        ("echo on", "echo off", 1, "grep -q on /tmp/mode"),
        ("/v1", "/v2", 8, "wget \"$1\""),
        ("x y", "x z", 1, "gzip \"$f\""),
    ] {
        let failure = against_script(good, &good.replace(from, to), exit_code);
        assert_eq!(failure["candidates"][0]["command"], culprit);
    }
}

#[test]
fn patterns_operators_and_heredocs_are_compared() {
    let good = "set -e\ncase $A in\n  one|two) ls ;;\n  *) exit 3 ;;\nesac\ncat > f <<END\nport = 80\nEND\nrm f; date";
    for (from, to, change) in [
        ("one|two)", "one)", "script condition: one|two) → one)"),
        (
            "port = 80",
            "port = 81",
            "script cat: port = 80 → port = 81",
        ),
        ("f; date", "f && date", "script operator: ; → &&"),
    ] {
        assert_eq!(
            briefs(&against_script(good, &good.replace(from, to), 3)),
            [change]
        );
    }
}

#[test]
fn secrets_stay_masked_in_single_words() {
    let good = "set -e\ndocker login --password abc example.org\nmake";
    let failure = against_script(good, &good.replace("abc", "xyz"), 1).to_string();
    assert!(
        !failure.contains("abc") && !failure.contains("xyz"),
        "{failure}"
    );

    let captured = self::failure("secret-values", &["good.log", "good.Dockerfile"]).to_string();
    for secret in [
        "hunter2",
        "Zq8vK2mPx7Lw4Rt9",
        "first-mounted",
        "second-mounted",
    ] {
        assert!(!captured.contains(secret), "{secret}");
    }
}

#[test]
fn a_value_that_ci_masked_is_not_a_change() {
    let good = "set -e\ncurl -f https://example.org/team/a\nmake";
    assert_eq!(
        briefs(&against_script(good, &good.replace("team", "***"), 2)),
        [""; 0]
    );
}

#[test]
fn output_is_new_only_where_the_good_log_has_its_own() {
    let changes = |good: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("good.log", passed_step(good));
        let log = failed_step("/bin/sh -c ./build", "started in 1.5s\nerror: no space", 1);
        briefs(&sandbox.json(&["--baseline", "good.log"], log)["failures"][0])
    };
    assert_eq!(
        changes("started in 0.2s\nfinished"),
        ["output -: - → error: no space"]
    );
    assert_eq!(
        changes("started in 0.2s\n[output clipped, log limit 2MiB reached]"),
        [""; 0]
    );
}

#[test]
fn a_moved_digest_is_reported() {
    let from = |digit: &str| {
        format!(
            "#4 [1/2] FROM docker.io/library/base:1@sha256:{}\n#4 DONE 0.0s\n\n",
            digit.repeat(64)
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("good.log", from("1") + &passed_step(""));
    let log = failed_step("/bin/sh -c ./build", "", 1).replacen("#5 [", &(from("2") + "#5 ["), 1);
    let changes = briefs(&sandbox.json(&["--baseline", "good.log"], log)["failures"][0]);
    assert_eq!(
        changes,
        [format!(
            "image base:1: sha256:{} → sha256:{}",
            "1".repeat(64),
            "2".repeat(64)
        )]
    );
}

#[test]
fn a_baseline_that_is_no_good_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "buy milk\n");
    sandbox.write("error.txt", error_line("/bin/sh -c make", 2));
    let input = path("package-moved", "input.log");
    for (baseline, status, message) in [
        (
            "notes.txt",
            2,
            "is not a build log, a Dockerfile or a .dockerbuild record",
        ),
        (
            "error.txt",
            2,
            "is of a build that failed, and shows no step that passed",
        ),
        ("absent", 2, "cannot read absent"),
        (
            &input,
            0,
            "so only the steps that passed in it are compared",
        ),
    ] {
        let done = sandbox
            .runblame()
            .args(["--baseline", baseline, &input])
            .assert()
            .code(status);
        let said = String::from_utf8_lossy(&done.get_output().stderr);
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn any_pair_of_scripts_can_be_compared() {
    const PIECES: [&str; 24] = [
        "make a",
        "é=$(ls ü)",
        "x=$(cat `pwd`)",
        "&&",
        "||",
        "|",
        ";",
        "\n",
        "if true; then",
        "fi",
        "f() {",
        "}",
        "f",
        "case $x in a | b)",
        ";; esac",
        "!",
        "# é",
        "cat <<E\né\nE\n",
        "bash -c 'ls; pwd'",
        "***",
        "for i in 1; do",
        "done",
        "\"",
        "trap 'rm a' EXIT",
    ];
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..60 {
        let mut pieces: Vec<&str> = (0..12)
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        let good = format!("ls\n{}", pieces.join(" "));
        assert_eq!(briefs(&against_script(&good, &good, 1)), [""; 0], "{good}");
        pieces[random.usize(..12)] = PIECES[random.usize(..PIECES.len())];
        assert!(
            against_script(&good, &format!("ls\n{}", pieces.join(" ")), 1)["changes"].is_array()
        );
    }
}

#[test]
fn an_image_that_an_argument_names_is_one_change() {
    let dockerfile = |tag: &str| format!("ARG BASE=base:{tag}\nFROM $BASE\nRUN make all\n");
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", dockerfile("13"));
    sandbox.write("good", dockerfile("12"));
    let report = sandbox.json(&["--baseline=good"], error_line("/bin/sh -c make all", 2));
    assert_eq!(
        briefs(&report["failures"][0]),
        ["argument BASE: base:12 → base:13"]
    );
}
