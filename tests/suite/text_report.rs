//! The report as a terminal shows it.

use crate::built::{PLAIN, change};
use crate::common::{Sandbox, failed_step, fixture};
use insta::assert_snapshot;
use runblame::render::{Format, Style, defuse, render};
use runblame::report::*;
use unicode_width::UnicodeWidthStr;

fn text(failure: Failure) -> String {
    text_of(&crate::built::report(vec![failure]))
}

fn text_of(report: &Report) -> String {
    let text = render(report, Format::Text, &PLAIN);
    assert!(
        text.lines().all(|line| line.width() <= 80),
        "too wide:\n{text}"
    );
    text
}

#[test]
fn a_usual_failure_fits_one_screen() {
    let text = text(crate::built::compile_error());
    assert!(text.lines().count() <= 23);
    assert_snapshot!(text);
}

#[test]
fn verbose_shows_everything_and_diff_shows_the_diff() {
    let report = crate::built::report(vec![crate::built::compile_error(), crate::built::guess()]);
    assert_snapshot!(render(
        &report,
        Format::Text,
        &Style {
            verbose: true,
            diff: true,
            ..PLAIN
        }
    ));
}

#[test]
fn a_guess_lists_its_rivals() {
    assert_snapshot!(text(crate::built::guess()));
}

#[test]
fn colour_adds_only_escapes() {
    let report = crate::built::report(vec![crate::built::compile_error(), crate::built::guess()]);
    let coloured = render(
        &report,
        Format::Text,
        &Style {
            color: true,
            ..PLAIN
        },
    );
    assert!(coloured.starts_with("\x1b[1;31merror: "));
    assert_eq!(
        anstream::adapter::strip_str(&coloured).to_string(),
        text_of(&report)
    );
}

#[test]
fn carets_follow_tabs_wide_characters_and_masks() {
    let script =
        "if true; then\n\techo '準備' TOKEN=**************** && cp\t準備.txt /opt && ls\nfi\n";
    assert_snapshot!(text(crate::built::failure(script, "cp\t準備.txt /opt")));
}

#[test]
fn a_command_over_many_rows_is_folded() {
    let packages: String = (1..=20)
        .map(|number| format!("    package-{number} \\\n"))
        .collect();
    let command = format!("apt-get install -y \\\n{packages}    zlib1g");
    assert_snapshot!(text(crate::built::failure(
        &format!("apt-get update\n{command}\nrm -rf /tmp/*\n"),
        &command
    )));
}

#[test]
fn a_huge_line_is_cut_around_the_culprit() {
    let (padding, command) = (
        "true; ".repeat(9000),
        format!("cc {}-o app", "part.o ".repeat(300)),
    );
    let mut failure = crate::built::failure(
        &format!("{padding}\n{padding}{command}; {padding}\n"),
        &command,
    );
    failure.output = vec![format!("ld: {}is undefined", "symbol ".repeat(5000))];
    assert_snapshot!(text(failure));
}

#[test]
fn a_culprit_of_any_length_stays_within_the_width() {
    for length in 60..160 {
        let command = "word ".repeat(length / 5) + &"x".repeat(length % 5 + 1);
        assert!(
            text(crate::built::failure(
                &format!("{command} && ls\n"),
                &command
            ))
            .contains("^^^")
        );
    }
}

#[test]
fn carets_mark_nothing_but_a_culprit_that_wraps() {
    let command = format!("cc {}-o app", "part.o ".repeat(10));
    let text = text(crate::built::failure(
        &format!("cd /src && {command} && ls\n"),
        &command,
    ));
    let lines: Vec<_> = text.lines().collect();
    let marked = lines.windows(2).filter(|pair| pair[1].contains('^'));
    let marked = marked.map(|pair| {
        let columns = pair[0].chars().zip(pair[1].chars());
        String::from_iter(columns.filter_map(|(above, mark)| (mark == '^').then_some(above)))
    });
    assert_eq!(Vec::from_iter(marked).join(" "), command, "{text}");
}

#[test]
fn remarks_follow_the_excerpt() {
    let script = "fetch() {\n  curl -f \"$1\"\n}\nwget -q mirror\nfor url in $URLS; do fetch \"$url\"; done\n";
    let mut failure = crate::built::failure(script, "curl -f \"$1\"");
    let culprit = &mut failure.candidates[0];
    culprit.expanded = Some("curl -f https://example.org/downloads/second.tar.gz".into());
    (culprit.loop_turn, culprit.seconds) = (Some(2), Some(400.0));
    culprit.call_chain = vec![Call {
        command: "fetch \"$url\"".into(),
        line: 5,
        dockerfile_line: Some(15),
    }];
    let rows = &mut failure.script.as_mut().unwrap().rows;
    (rows[2].state, rows[3].state, rows[4].state) =
        (None, Some(RowState::Tolerated), Some(RowState::Ran));
    failure.earlier_failures = vec![EarlierFailure {
        command: "wget -q mirror".into(),
        file: None,
        line: 4,
        dockerfile_line: Some(14),
        reason: "the script does not use `set -e`".into(),
        output: Some("wget: bad address".into()),
    }];
    failure.hints = vec!["check the URL".into()];
    (failure.occurrences, failure.passed_later) = (3, true);
    assert_snapshot!(text(failure));
}

#[test]
fn every_kind_of_change_reads_plainly() {
    let digest = |digit: &str| format!("debian:12@sha256:{}", digit.repeat(64));
    let flags = |last| format!("{}{last}", "--enable-something ".repeat(12));
    let mut failure = crate::built::failure("pip wheel .\n", "pip wheel .");
    failure.baseline = Some(crate::built::baseline());
    failure.changes = vec![
        change(
            ChangeKind::Branch,
            [
                "",
                "sed -i 's/==/>=/' requirements.txt",
                "",
                "feeds the failing command",
            ],
        ),
        change(
            ChangeKind::Version,
            ["acme-core", "1.9.0", "2.0.0", "named in the error"],
        ),
        change(
            ChangeKind::Image,
            ["", &digest("a"), &digest("b"), "used on line 1"],
        ),
        change(
            ChangeKind::Value,
            ["FLAGS", &flags("--old"), &flags("--new"), "used on line 11"],
        ),
        change(
            ChangeKind::Version,
            ["acme-extra", "", "0.1.0", "named in the error"],
        ),
        change(
            ChangeKind::Output,
            ["", "", "no wheel", "named in the error"],
        ),
        change(ChangeKind::Cache, ["", "cached", "ran", ""]),
    ];
    assert_snapshot!(text(failure));
}

#[test]
fn a_baseline_that_may_not_have_passed_is_named_so() {
    let mut failure = crate::built::failure("make\n", "make");
    failure.baseline = Some(Baseline {
        source: BaselineSource::Git,
        label: "commit 3f2a91c".into(),
        known_good: false,
        ..crate::built::baseline()
    });
    assert!(
        text(failure).ends_with(
            "\nno change found since commit 3f2a91c, which is not known to have passed\n"
        )
    );
}

#[test]
fn thousands_of_failures_are_folded() {
    let text = text_of(&crate::built::report(vec![
        crate::built::failure(
            "make\n", "make"
        );
        20_000
    ]));
    assert!(text.lines().count() < 40);
    assert!(text.contains("19997 more failures") && text.ends_with("  and 19987 more\n"));
}

#[test]
fn hazards_become_visible() {
    assert_eq!(
        defuse("a\x1b[2J\rb\u{202e}\u{9b}\n\tc"),
        "a\\x1b[2J\\rb\\u{202e}\\u{9b}\n\tc"
    );
    assert_eq!(
        defuse(" ::error::a ##[group] ##vso[task] a::b"),
        r" \::error::a ##\[group] ##vso\[task] a::b"
    );
}

fn printed(log: impl Into<Vec<u8>>) -> String {
    let done = Sandbox::new()
        .runblame()
        .env("COLUMNS", "80")
        .write_stdin(log)
        .assert()
        .success();
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}

fn captured(case: &str) -> String {
    printed(std::fs::read(fixture(&format!("reports/{case}/input.log"))).unwrap())
}

#[test]
fn a_joined_script_from_a_real_build() {
    assert_snapshot!(captured("secrets-in-a-trace"));
}

#[test]
fn a_failure_with_no_command_shows_its_instruction() {
    assert_snapshot!(captured("missing-copy-source"));
}

#[test]
fn a_build_with_no_failure_takes_one_line() {
    assert_eq!(captured("passed"), "ok: the build passed\n");
    let cut = printed("#5 [2/3] RUN make\n#5 0.100 cc -c a.c\n");
    assert!(
        cut.starts_with("unfinished: ") && cut.matches("unfinished").count() == 1,
        "{cut}"
    );
}

#[test]
fn script_lines_are_named_as_such() {
    let text = printed(failed_step(
        "/bin/sh -c set -ex\ncd /src\nexit 3\n",
        "+ cd /src\n+ exit 3",
        3,
    ));
    assert_snapshot!(text);
}
