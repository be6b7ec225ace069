//! Every builder's format ends in the same steps and failures.

use crate::common::{error_line, failed_step, fixture, report};
use crate::reading::{gzip, outline, read, sample, zip};
use runblame::internals::{Coverage, Exit, Invocation, LoggedError, Outcome, Process, StepStatus};

#[test]
fn every_sample_is_read_as_its_expected_file_says() {
    let mut wrong = String::new();
    for entry in std::fs::read_dir(fixture("formats")).unwrap() {
        let folder = entry.unwrap().path();
        let input = std::fs::read(folder.join("input.log"))
            .or_else(|_| std::fs::read(folder.join("input.dockerbuild")))
            .unwrap();
        let path = folder.join("expected.txt");
        let expected = std::fs::read_to_string(&path).unwrap_or_default();
        let found = outline(input);
        if !found.lines().eq(expected.lines()) {
            wrong += &format!(
                "{} says:\n{expected}but the input gives:\n{found}\n",
                path.display()
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

fn process(input: impl AsRef<[u8]>) -> Process {
    match read(input).builds.remove(0).failures.remove(0).error {
        LoggedError::Process(process) => process,
        LoggedError::Other(trouble) => panic!("{trouble:?}"),
    }
}

#[test]
fn every_outer_prefix_is_optional() {
    let error = error_line("/bin/sh -c make", 2);
    for prefix in [
        "",
        "ERROR: failed to build: failed to solve: ",
        "##[error]buildx bake failed with: ERROR: target web: failed to solve: ",
        "error: failed to solve: rpc error: code = Unknown desc = rpc error: code = Unknown desc = ",
        "failed to solve with frontend gateway.v0: failed to build LLB: ",
        "ERROR: failed to solve: ResourceExhausted: ",
        "Error: failed to fetch an image or build from source: error building: failed to solve: ",
    ] {
        let found = process(format!("{prefix}{error}"));
        assert_eq!(
            (found.invocation, found.exit),
            (Invocation::Joined(b"/bin/sh -c make".into()), Exit::Code(2)),
            "{prefix}"
        );
    }
}

#[test]
fn go_quoting_is_undone_byte_for_byte() {
    let found = process(
        r#"process "/bin/sh -c a\\n\a\b\t\n\v\f\r\xff\x7f\u00a0\U000e0001é \" did not complete successfully: exit code: 9" did not complete successfully: exit code: 3"#,
    );
    let script = [
        b"/bin/sh -c a\\n\x07\x08\t\n\x0b\x0c\r\xff\x7f",
        "\u{a0}\u{e0001}é \" did not complete successfully: exit code: 9".as_bytes(),
    ]
    .concat();
    assert_eq!(
        (found.invocation, found.exit),
        (Invocation::Joined(script), Exit::Code(3))
    );
}

#[test]
fn causes_without_an_exit_code_still_name_the_process() {
    for (cause, exit) in [
        ("cannot allocate memory", Exit::OutOfMemory),
        ("exit code: ***", Exit::Unknown),
        ("...", Exit::Unknown),
        ("runc did not terminate sucessfully", Exit::Unknown),
    ] {
        assert_eq!(process(format!("failed to solve: process \"/bin/sh -c make\" did not complete successfully: {cause}")).exit, exit, "{cause}");
    }
    assert_eq!(
        process("failed to solve: process \"/bin/sh -c make\" ended with exit code 7").exit,
        Exit::Code(7)
    );
}

#[test]
fn other_text_gives_an_empty_log() {
    let dockerfile = "# syntax=docker/dockerfile:1\nFROM debian:12\n#1 install\n# ------\n# Step 1: RUN the tests\nRUN echo \"Step 1/2 : RUN a\" && \\\n  echo 'failed to solve: x'\n# ERROR: failed to solve: y\n";
    let prose = "See #12 and #3 [later].\n--------------------\n| a | b |\nCOMMIT\nSuccessfully built wheel\nThe process \"foo\" failed to build: sorry.\n#0 0x00007f in main\n";
    for text in ["", "\n\n", dockerfile, prose] {
        let log = read(text);
        assert!(
            log.builds.is_empty() && log.findings.is_empty(),
            "{text}: {log:?}"
        );
    }
}

#[test]
fn records_hold_the_dockerfile_and_the_arguments_oldest_first() {
    let record = std::fs::read(fixture("formats/two-records/input.dockerbuild")).unwrap();
    let dockerfile = std::fs::read_to_string(fixture("formats/plain/Dockerfile")).unwrap();
    for input in [zip(&[("app.dockerbuild", &record)]), record] {
        let builds = read(input).builds;
        assert_eq!(
            builds.iter().map(|build| build.outcome).collect::<Vec<_>>(),
            [Outcome::Passed, Outcome::Failed]
        );
        assert!(
            builds
                .iter()
                .all(|build| build.dockerfile.as_ref().unwrap().text == dockerfile)
        );
        assert_eq!(builds[1].arguments, [("NAME".to_owned(), "b".to_owned())]);
        assert!(
            builds[1]
                .steps
                .last()
                .unwrap()
                .output
                .lines()
                .all(|line| line.seconds.is_some())
        );
    }
}

#[test]
fn a_run_archive_gives_each_job_once() {
    let (plain, legacy) = (sample("plain"), sample("legacy"));
    let (start, end) = legacy.split_at(legacy.find("Sending").unwrap());
    let archive = zip(&[
        ("build/3_Build.txt", plain.as_bytes()),
        ("0_build.txt", plain.as_bytes()),
        ("old/10_Build.txt", end.as_bytes()),
        ("old/9_Set up.txt", start.as_bytes()),
    ]);
    assert_eq!(outline(archive), outline(&plain) + &outline(&legacy));
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    gzip(&archive.into_inner().unwrap())
}

#[test]
fn a_tar_of_logs_is_read() {
    let log = sample("plain");
    assert_eq!(
        outline(tar(&[("logs/build.log", log.as_bytes())])),
        outline(log)
    );
}

/// Written from the format's description: BuildKit 0.15 keeps the error in a blob of its own.
#[test]
fn a_newer_record_gives_the_true_arguments() {
    fn field(number: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
        let mut message = Vec::new();
        prost::encoding::bytes::encode(number, &bytes.as_ref().to_vec(), &mut message);
        message
    }
    let detail = |kind: &str, json: &str| {
        field(
            3,
            [
                field(1, format!("github.com/moby/buildkit/errdefs.{kind}+json")),
                field(2, json),
            ]
            .concat(),
        )
    };
    let error = [
        field(2, error_line("sh -c a b", 4)),
        detail("Vertex", r#"{"digest":"v"}"#),
        detail(
            "Solve",
            r#"{"op":{"exec":{"meta":{"args":["sh","-c","a b"]}}}}"#,
        ),
    ]
    .concat();
    let update = field(
        1,
        [field(1, "v"), field(3, "[1/1] RUN x"), field(5, [8, 1])].concat(),
    );
    let manifest = r#"{"config":{"mediaType":"application/vnd.buildkit.historyrecord.v0","digest":"sha256:c"},"layers":[
        {"mediaType":"application/vnd.buildkit.status.v0","digest":"sha256:s"},
        {"mediaType":"application/vnd.googeapis.google.rpc.status+proto","digest":"sha256:e"}]}"#;
    let record = tar(&[
        ("oci-layout", b"{}"),
        ("index.json", br#"{"manifests":[{"digest":"sha256:m"}]}"#),
        ("blobs/sha256/m", manifest.as_bytes()),
        (
            "blobs/sha256/c",
            br#"{"FrontendAttrs":{"vcs:revision":"3f2a91c"},"CompletedAt":{"seconds":2}}"#,
        ),
        (
            "blobs/sha256/s",
            &[&(update.len() as u32).to_le_bytes(), &update[..]].concat(),
        ),
        ("blobs/sha256/e", &error),
    ]);
    assert_eq!(read(&record).builds[0].revision.as_deref(), Some("3f2a91c"));
    let found = process(record);
    assert_eq!(
        (found.invocation, found.exit),
        (
            Invocation::Arguments(["sh", "-c", "a b"].map(String::from).into()),
            Exit::Code(4)
        )
    );
}

#[test]
fn retries_are_counted_and_a_later_pass_is_noted() {
    for format in ["plain", "legacy", "rawjson"] {
        let (failed, passed) = (sample(format), sample(&format!("{format}-passed")));
        let builds = read([&*failed, &failed, &passed].concat()).builds;
        assert_eq!(
            builds.iter().map(|build| build.outcome).collect::<Vec<_>>(),
            [Outcome::Failed, Outcome::Failed, Outcome::Passed],
            "{format}"
        );
        let failures: Vec<_> = builds
            .iter()
            .flat_map(|build| &build.failures)
            .map(|failure| (failure.occurrences, failure.passed_later))
            .collect();
        assert_eq!(failures, [(2, true)], "{format}");
        let builds = read([&*passed, &passed, &failed].concat()).builds;
        assert_eq!(
            builds.iter().map(|build| build.outcome).collect::<Vec<_>>(),
            [Outcome::Passed, Outcome::Passed, Outcome::Failed],
            "{format}"
        );
        assert!(!builds[2].failures[0].passed_later);
    }
}

#[test]
fn builds_of_different_formats_follow_each_other() {
    let names = [
        "plain",
        "legacy-passed",
        "tty-pasted",
        "kaniko",
        "copy-missing",
        "buildah",
        "rawjson-passed",
        "multi-platform",
        "tty-passed",
    ];
    for first in names {
        for second in names.into_iter().filter(|second| *second != first) {
            assert_eq!(
                outline(sample(first) + &sample(second)).replace(", passed later", ""),
                outline(sample(first)) + &outline(sample(second)),
                "{first} then {second}"
            );
        }
    }
}

#[test]
fn the_step_in_the_final_error_comes_first() {
    let (a, b) = (error_line("/bin/sh -c a", 1), error_line("/bin/sh -c b", 2));
    let log = format!(
        "#5 [x 1/1] RUN a\n#5 ERROR: {a}\n\n#6 [y 1/1] RUN b\n#6 ERROR: {b}\n\n#7 [z 1/1] RUN c\n#7 ERROR: {b}: context canceled\nERROR: failed to solve: {b}\n"
    );
    let build = read(log).builds.remove(0);
    assert_eq!(
        build
            .failures
            .iter()
            .map(|failure| failure.step)
            .collect::<Vec<_>>(),
        [Some(1), Some(0)]
    );
    assert_eq!(build.steps[2].status, StepStatus::Cancelled);
}

#[test]
fn one_exported_target_does_not_make_a_bake_pass() {
    let log = "#1 [a internal] load build definition from Dockerfile\n#1 DONE 0.0s\n#2 [b internal] load build definition from Dockerfile\n#2 DONE 0.0s\n#3 [a] exporting to image\n#3 DONE 0.1s\n";
    assert_eq!(read(log).builds[0].outcome, Outcome::Unfinished);
    assert_eq!(
        read(format!("{log}#4 [b] exporting to image\n#4 DONE 0.1s\n")).builds[0].outcome,
        Outcome::Passed
    );
}

fn output(log: &str) -> (Coverage, Vec<String>) {
    let step = read(log).builds.remove(0).steps.pop().unwrap();
    (
        step.output.coverage(),
        step.output
            .lines()
            .map(|line| line.text.to_owned())
            .collect(),
    )
}

#[test]
fn coverage_says_what_is_missing() {
    let log = sample("plain");
    let from = |mark: &str| output(&log[log.find(mark).unwrap()..]).0;
    assert_eq!(from("#0"), Coverage::Whole);
    assert_eq!(from("#6 [3/3]"), Coverage::ProbablyWhole);
    assert_eq!(from("#6 0.046"), Coverage::Tail);
    assert_eq!(from("------"), Coverage::ProbablyWhole);
    assert_eq!(
        output(&log[..log.find("#6 0.048").unwrap()]).0,
        Coverage::Head
    );
    assert_eq!(
        output(&format!(
            "------\n > [2/2] RUN make:\n{}------\n",
            "0.100 a\n".repeat(10)
        ))
        .0,
        Coverage::Tail
    );
    assert_eq!(
        output(&failed_step(
            "/bin/sh -c make",
            "a\n[output clipped, log limit 1MiB reached]",
            2
        ))
        .0,
        Coverage::Head
    );
}

#[test]
fn a_summary_puts_its_unfinished_last_line_back() {
    let lines =
        output("------\n > [2/2] RUN make:\n0.900 last\n0.900 last\n0.100 a\n0.200 b\n------\n").1;
    assert_eq!(lines, ["a", "b", "last"]);
}

#[test]
fn a_wrapped_step_name_is_not_output() {
    let log = "------\n > [2/2] RUN apt-get upd\nate && make && make in\nstall:\nE: no\n------\n";
    assert_eq!(output(log).1, ["E: no"]);
}

#[test]
fn carriage_returns_hide_progress_but_no_evidence() {
    let log = "#5 [2/2] RUN x\n#5 0.100 10%\r50%\r100%\n#5 0.200 + curl a\r 5%\n#5 0.300 1%\rerror: lost\r2%\n#5 0.400 + set -e\r\n#5 0.500 sh: 2: \r: not found\n#5 DONE 0.5s\n";
    let lines = [
        "100%",
        "+ curl a\r 5%",
        "error: lost",
        "2%",
        "+ set -e\r",
        "sh: 2: \r: not found",
    ];
    assert_eq!(output(log).1, lines);
    assert_eq!(output(&log.replace('\n', "\r\n")).1, lines);
}

#[test]
fn a_from_step_keeps_its_digest() {
    let digest = format!("sha256:{}", "ab".repeat(32));
    let steps = read(format!(
        "#4 [1/2] FROM docker.io/library/debian:12@{digest}\n#4 DONE 0.0s\n"
    ))
    .builds
    .remove(0)
    .steps;
    assert_eq!(steps[0].image_digest, Some(digest));
}

#[test]
fn a_wrapper_gives_way_to_the_failure_that_it_passes_on() {
    let (outer, inner) = (error_line("/launcher", 1), error_line("make check", 2));
    let middle = error_line("/bin/sh -c ./ci", 3);
    for (log, output) in [
        (
            format!("Error: {outer}\nStderr:\n{middle}\n\nStderr:\n{inner}\nStderr:\nboom\n"),
            "boom",
        ),
        (
            format!("#4 exec\n#4 0.100 boom\n#4 0.200 Error: {inner}\n#4 ERROR: {outer}\n"),
            "boom",
        ),
        (
            format!(
                "Error: {inner}\n\nStderr:\nboom\n##[error]Process completed with exit code 1.\n"
            ),
            "boom",
        ),
        (outer.replace("exit code: 1", &inner), ""),
    ] {
        let failures = report(log.as_str())["failures"].as_array().unwrap().clone();
        assert_eq!(failures.len(), 1, "{log}");
        assert_eq!(
            failures[0]["candidates"][0]["command"], "make check",
            "{log}"
        );
        assert_eq!(failures[0]["exit_code"], 2, "{log}");
        assert_eq!(
            failures[0]["output"][0].as_str().unwrap_or(""),
            output,
            "{log}"
        );
    }
}

#[test]
fn a_run_step_or_an_earlier_failure_is_no_wrapper() {
    let inner = error_line("make check", 2);
    let run = failed_step("/bin/sh -c ./ci", &inner, 1);
    assert_eq!(process(&run).exit, Exit::Code(1));
    assert_eq!(
        process(&run[run.find("#5 0.100").unwrap()..]).exit,
        Exit::Code(1)
    );
    let two = format!(
        "Error: {}\n\nStderr:\nboom\n\nError: {inner}\n",
        error_line("lint", 1)
    );
    assert_eq!(read(two).failures().count(), 2);
}
