//! Failures that no command can be blamed for get a kind, a line and a likely fix.

use crate::common::{failed_step, report};
use crate::reading::sample;
use serde_json::Value;

fn trouble(log: &str) -> Value {
    let failure = report(log)["failures"][0].take();
    assert_eq!(failure["candidates"], Value::Array(Vec::new()), "{log}");
    failure
}

#[test]
fn captured_failures_are_named_and_placed() {
    for (name, kind, line) in [
        ("copy-missing", "copy", Some(2)),
        ("syntax-error", "syntax", Some(3)),
        ("stage-missing", "stage", None),
        ("secret-missing", "secret", Some(2)),
        ("mount-missing", "mount", Some(2)),
        ("shell-missing", "start", Some(3)),
        ("user-missing", "start", Some(3)),
        ("cache-unsupported", "cache", None),
    ] {
        let failure = trouble(&sample(name));
        assert_eq!(
            (
                failure["kind"].as_str(),
                failure["location"]["line"].as_u64()
            ),
            (Some(kind), line),
            "{name}"
        );
        assert!(failure["hints"][0].is_string(), "{name}");
    }
}

#[test]
fn errors_are_known_by_their_words() {
    for (error, kind) in [
        (
            "ERROR: failed to solve: app:9: failed to resolve source metadata for example.org/app:9: example.org/app:9: not found",
            "image",
        ),
        (
            "ERROR: failed to solve: app: pull access denied, repository does not exist or may require authorization",
            "image",
        ),
        (
            "failed to solve: app:1: no match for platform in manifest: not found",
            "image",
        ),
        (
            "Step 1/2 : FROM app:9\nmanifest for app:9 not found: manifest unknown",
            "image",
        ),
        (
            "Step 1/2 : FROM app:9\nGet \"https://example.org/v2/\": dial tcp: lookup example.org: no such host",
            "image",
        ),
        (
            "STEP 1/2: FROM app:9\nError: creating build container: reading manifest 9 in example.org/app: manifest unknown",
            "image",
        ),
        (
            "Step 2/2 : COPY a /\nCOPY failed: file not found in build context or excluded by .dockerignore: stat a: file does not exist",
            "copy",
        ),
        (
            "Error: building at STEP \"COPY a /\": checking on sources under \"/src\": copier: stat: \"/a\": no such file or directory",
            "copy",
        ),
        (
            "error building image: error building stage: failed to get files used from context: failed to get fileinfo for /a",
            "copy",
        ),
        (
            "Error response from daemon: dockerfile parse error line 7: unknown instruction: &&",
            "syntax",
        ),
        (
            "ERROR: failed to solve: failed to process \"'a\": unexpected end of statement while looking for matching single-quote",
            "syntax",
        ),
        (
            "ERROR: failed to solve: base name ($BASE) should not be blank",
            "stage",
        ),
        (
            "ERROR: failed to solve: failed to read dockerfile: open Dockerfile: no such file or directory",
            "dockerfile",
        ),
        (
            "ERROR: unable to prepare context: path \"app\" not found",
            "dockerfile",
        ),
        (
            "ERROR: failed to solve: ResourceExhausted: write /var/lib/a: no space left on device",
            "out_of_disk",
        ),
        (
            "ERROR: failed to solve: error writing layer blob: failed to reserve cache",
            "cache",
        ),
        (
            "ERROR: failed to solve: failed to push example.org/app:1: 403 Forbidden",
            "push",
        ),
        (
            "ERROR: failed to receive status: rpc error: code = Unavailable desc = error reading from server: EOF",
            "daemon",
        ),
        (
            "ERROR: Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?",
            "daemon",
        ),
        (
            "failed to solve: process \"/bin/sh -c make\" did not complete successfully: failed to create endpoint a on network bridge",
            "start",
        ),
        (
            "Step 2/2 : RUN make\n ---> Running in 85971b349eac\nOCI runtime create failed: exec: \"/bin/sh\": stat /bin/sh: no such file or directory",
            "start",
        ),
        (
            "ERROR: failed to solve: something nobody has seen before",
            "other",
        ),
    ] {
        assert_eq!(trouble(error)["kind"], kind, "{error}");
    }
}

#[test]
fn a_shell_for_another_cpu_never_started() {
    assert_eq!(
        trouble(&failed_step(
            "/bin/sh -c a && b",
            "exec /bin/sh: exec format error",
            1
        ))["kind"],
        "start"
    );
    let started = report(failed_step(
        "/bin/sh -c a && ./b",
        "/bin/sh: 1: ./b: Exec format error",
        126,
    ));
    assert_eq!(started["failures"][0]["kind"], "run");
}

#[test]
fn a_cancelled_step_is_never_the_culprit() {
    let found = report(sample("cancelled-sibling"));
    assert_eq!(found["failures"].as_array().unwrap().len(), 1);
    assert_eq!(found["failures"][0]["exit_code"], 3);
}

#[test]
fn a_failed_pull_before_a_good_build_is_no_failure() {
    let found = report(format!(
        "Error response from daemon: manifest for app:cache not found: manifest unknown\n{}",
        sample("plain-passed")
    ));
    assert_eq!(
        (
            found["outcome"].as_str(),
            found["failures"].as_array().map(Vec::len)
        ),
        (Some("passed"), Some(0))
    );
}
