//! Trouble around the build is grouped and counted, root causes first.

use crate::common::report;
use crate::reading::sample;

fn findings(log: &str) -> String {
    let found = report(log);
    let line = |finding: &serde_json::Value| {
        format!(
            "{}x {}: {}\n",
            finding["count"],
            finding["kind"].as_str().unwrap(),
            finding["message"].as_str().unwrap()
        )
    };
    found["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn annotations_are_grouped_and_their_echoes_dropped() {
    let timeout = |runner| {
        format!(
            "The job running on runner {runner} has exceeded the maximum execution time of 90 minutes.\n\nThe operation was canceled.\n"
        )
    };
    let log = format!(
        "Process completed with exit code 2.\n{}{}The self-hosted runner: big lost communication with the server.\nConflict: an artifact with this name already exists on the workflow run\n",
        timeout("a"),
        timeout("b")
    );
    insta::assert_snapshot!(findings(&log), @r"
    2x timeout: The job ran past its time limit of 90 minutes.
    1x runner_error: The runner lost contact with the server.
    1x artifact_conflict: An artifact was not uploaded, because the run already has one of that name.
    1x exit_code: A CI step exited with code 2.
    ");
    assert_eq!(findings(&log.replace('\n', " ")), findings(&log));
}

#[test]
fn a_cancellation_gives_its_reason() {
    for (log, message) in [
        (
            "Canceling since a higher priority waiting request for 'ci-main' exists\nThe operation was canceled.",
            "The job was cancelled by a newer run of 'ci-main'.",
        ),
        (
            "The job was canceled because \"arm64\" failed.",
            "The job was cancelled because \"arm64\" failed.",
        ),
        (
            "##[error]The operation was canceled.",
            "The job was cancelled, and the log does not say why.",
        ),
        (
            "#5 [2/2] RUN make\n#5 CANCELED\nERROR: failed to solve: Canceled: context canceled",
            "The build was cancelled in `RUN make`.",
        ),
    ] {
        assert_eq!(findings(log), format!("1x cancelled: {message}\n"));
    }
}

#[test]
fn a_timeout_says_which_step_it_stopped() {
    for step in [
        "#5 [2/2] RUN make\n#5 0.100 cc a.c",
        "Step 2/2 : RUN make\n ---> Running in 85971b349eac\ncc a.c",
    ] {
        assert_eq!(
            findings(&format!(
                "{step}\nERROR: Job failed: execution took longer than 1h0m0s seconds\n"
            )),
            "1x timeout: The job ran past its time limit of 1h0m0s.\n1x unfinished: The log stops in `RUN make`, so it was cut, killed or timed out.\n"
        );
    }
}

#[test]
fn a_failed_exec_is_read_from_its_inspect_record() {
    let record = |code| {
        format!(
            "{{\n\"Running\": false,\n\"ExitCode\": {code},\n\"ProcessConfig\": {{\n\"entrypoint\": \"sh\",\n\"arguments\": [\n\"-e\",\n\"/ci/build.sh\"\n],\n\"privileged\": false\n}}\n}}\n"
        )
    };
    let expected = "1x exec_failed: `sh -e /ci/build.sh` exited with code 3 in a container.\n";
    assert_eq!(findings(&(record(0) + &record(3))), expected);
    assert_eq!(findings(&record(3).replace('\n', "")), expected);
    assert_eq!(
        findings(&record(3).replace('\n', "\n[10:20:30] ")),
        expected
    );
}

#[test]
fn a_truncated_step_says_how_to_get_the_rest() {
    let found = report("This step has been truncated due to its large size.\n".repeat(3));
    assert_eq!(found["findings"][0]["count"], 3);
    assert!(
        found["findings"][0]["hint"]
            .as_str()
            .unwrap()
            .contains("gh run view")
    );
}

#[test]
fn a_log_that_just_stops_says_where() {
    let log = "Running phase: configurePhase\nRunning phase: buildPhase\n[5 / 1,200] Compiling a.cc; 700s local\n[1,100 / 1,250] Compiling b.cc; 12s local ... (8 actions running)\n";
    assert_eq!(
        findings(log),
        "1x unfinished: The log stops in Nix's `buildPhase`, with Bazel at 1,100 of 1,250 actions, so it was cut, killed or timed out.\n"
    );
    assert!(
        report(log)["findings"][0]["hint"]
            .as_str()
            .unwrap()
            .contains("`Compiling a.cc`, at 700 s")
    );
}

#[test]
fn the_exit_code_after_a_failed_build_is_its_echo() {
    assert_eq!(
        findings(&(sample("plain") + "##[error]Process completed with exit code 1.\n")),
        ""
    );
}
