//! Causes of failures that are not a command's, and of output with no error from the builder.

use super::failure_of;
use crate::common::{Sandbox, report};
use crate::project::Project;

#[test]
fn output_that_ends_in_a_clear_error_is_a_failure() {
    let error = "a.c:1:10: fatal error: zstd.h: No such file or directory";
    for input in [
        format!("cc -c a.c\n{error}\n"),
        format!("#7 0.100 cc -c a.c\n#7 0.200 {error}\n"),
    ] {
        let report = report(input);
        assert_eq!(
            (
                &report["outcome"],
                &report["failures"][0]["cause"]["subject"]
            ),
            (&"failed".into(), &"zstd.h".into())
        );
        assert_eq!(report["findings"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn output_that_merely_stops_is_not() {
    let report = report("#7 [2/2] RUN make\n#7 0.100 cc -c error.c\n#7 0.200 cc -c b.c\n");
    assert_eq!(
        (&report["outcome"], &report["findings"][0]["kind"]),
        (&"unfinished".into(), &"unfinished".into())
    );
    Sandbox::new()
        .runblame()
        .write_stdin("Dear all,\nthe build failed again.\n")
        .assert()
        .code(1);
}

#[test]
fn a_code_of_windows_is_given_as_the_log_has_it() {
    let failure = &report("The command 'cmd /S /C a.exe' returned a non-zero code: 3221225781")["failures"]
        [0];
    assert_eq!(
        (&failure["exit_code"], &failure["cause"]["kind"]),
        (&3_221_225_781_i64.into(), &"library_missing".into())
    );
}

fn hint(instruction: &str, error: &str) -> String {
    let rule = "-".repeat(20);
    let log = format!(
        "Dockerfile:8\n{rule}\n   8 | >>> {instruction}\n{rule}\nERROR: failed to solve: {error}\n"
    );
    report(log)["failures"][0]["hints"][0]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn the_instruction_tells_what_the_builder_s_error_means() {
    let denied = "compile: failed to resolve source metadata for example.org/compile:latest: pull access denied";
    assert!(hint("COPY --from=compile /a .", denied).contains("stage"));
    assert!(hint("FROM compile", denied).contains("log in"));
    assert!(hint("RUN echo $((1 << 2))", "unterminated heredoc").contains("shift"));
    assert!(hint("RUN cat <<EOF", "unterminated heredoc").starts_with("end the heredoc"));
}

#[test]
fn a_lint_error_has_its_rules_and_their_lines() {
    let log = " 1 warning found (use docker --debug to expand):\n - FromAsCasing: the casing does not match (line 2)\nERROR: failed to solve: lint violation found for rules: FromAsCasing\n";
    let failure = &report(log)["failures"][0];
    assert_eq!(
        (&failure["location"]["line"], &failure["cause"]["subject"]),
        (&2.into(), &"FromAsCasing".into())
    );
}

#[test]
fn a_copy_of_an_ignored_file_names_the_rule() {
    let project = Project::new(
        "FROM a\nCOPY dist /app\n",
        &[("dist/a", ""), (".dockerignore", "# built\ndist\n")],
    );
    let error = "failed to compute cache key: failed to calculate checksum of ref a::b: \"/dist\": not found";
    let failure = &project.sandbox.json(
        &[],
        format!("#5 [2/2] COPY dist /app\n#5 ERROR: {error}\nERROR: failed to solve: {error}\n"),
    )["failures"][0];
    assert_eq!(
        failure["cause"]["summary"],
        "`dist` is kept out of the build by .dockerignore:2"
    );
}

#[test]
fn a_line_that_a_good_run_printed_is_no_cause() {
    let project = Project::new("FROM a\nRUN build\n", &[]);
    let usual = "cp: cannot stat 'optional': No such file or directory";
    project.write(&[("good.log", &project.passed_log(usual))]);
    let failure = project.failure_with(
        &["--baseline", "good.log"],
        &format!("{usual}\nthe palette failed"),
        1,
    );
    assert_eq!(failure["cause"]["line"], "the palette failed");
}

#[test]
fn a_false_condition_gets_no_tick() {
    let output = "+ [ -f yarn.lock ]\n+ npm ci\nnpm error code EUSAGE";
    let failure = failure_of(
        "set -x\nif [ -f yarn.lock ]\nthen yarn\nelse npm ci\nfi",
        output,
        1,
    );
    let states = Vec::from_iter(
        failure["script"]["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["state"].as_str()),
    );
    assert_eq!(states[1..4], [None, Some("never_ran"), Some("failed")]);
}

#[test]
fn a_bundler_s_unresolved_import_is_no_host() {
    let failure =
        Project::new("FROM a\nRUN build\n", &[]).failure("✘ [ERROR] Could not resolve \"kit\"", 1);
    assert_eq!(failure["cause"]["kind"], "module_missing");
}

#[test]
fn a_warning_that_ended_the_build_is_quoted() {
    let warning = "src/A.hs:3:1: warning: the import of B is redundant";
    let output = format!(
        "{warning}\nFailing due to -Werror.\n{}",
        "Compiling another\n".repeat(100)
    );
    assert_eq!(
        Project::new("FROM a\nRUN build\n", &[]).failure(&output, 1)["output"][0],
        warning
    );
}

#[test]
fn apt_s_error_is_read_wherever_its_other_output_cuts_it() {
    let between = "Package kit is not available.\nIt may be missing, or\nis only available from another source\n\n";
    for (start, rest) in [("E", ": "), ("E: ", "")] {
        let output = format!("{start}{between}{rest}Package 'kit' has no installation candidate");
        let failure = Project::new("FROM a\nRUN apt-get install kit\n", &[]).failure(&output, 100);
        assert_eq!(failure["cause"]["subject"], "kit", "{output}");
    }
}
