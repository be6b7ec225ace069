//! A report claims no more than was compared.

use serde_json::{Value, json};

use super::{against_dockerfile, failure, passed_step};
use crate::common::{Sandbox, failed_step};

fn is_cleared(failure: &Value) -> bool {
    failure["baseline"]["own_side_unchanged"] == true
}

#[test]
fn your_side_is_cleared_only_when_both_dockerfiles_were_seen() {
    let both = ["good.log", "good.Dockerfile"];
    assert!(is_cleared(&failure(
        "user-added",
        &["good.log", "Dockerfile"]
    )));
    assert!(!is_cleared(&failure("user-added", &["good.log"])));
    assert!(!is_cleared(&failure("user-added", &both)));
    // Its arguments differ, and a Dockerfile cannot show that.
    let failure = failure("build-argument", &["good.Dockerfile"]);
    assert!(!is_cleared(&failure));
    assert_eq!(
        failure["baseline"]["not_compared"],
        json!(["arguments", "output"])
    );
}

#[test]
fn your_side_is_cleared_only_when_every_argument_shows() {
    let is_cleared = |declared: &str, folder: &str| {
        let script = "set -ex\ncd \"/pkg-$V\"\nmake\n";
        let dockerfile = format!("FROM base\nARG {declared}\nRUN <<EOF\n{script}EOF\n");
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", &dockerfile);
        sandbox.write("good", &dockerfile);
        let named = |log: String| log.replace("RUN <<EOF", "RUN <<EOF (set -ex...)");
        sandbox.write("good.log", named(passed_step("+ cd /pkg-1\n+ make")));
        let output = format!("+ cd {folder}\n+ make");
        let log = named(failed_step(&format!("/bin/sh -c {script}"), &output, 2));
        let report = sandbox.json(&["--baseline=good", "--baseline=good.log"], log);
        report["failures"][0]["baseline"]["own_side_unchanged"] == true
    };
    assert!(is_cleared("V=1", "/pkg-1"));
    assert!(!is_cleared("V=1", "/pkg-2"));
    assert!(!is_cleared("V=1 CFLAGS", "/pkg-1"));
}

#[test]
fn an_edit_that_looks_unrelated_is_still_an_edit() {
    let failure = against_dockerfile("FROM base\nLABEL a=1", "FROM base\nLABEL a=2", "make");
    assert_eq!(failure["changes"][0]["related"], false);
    assert!(!is_cleared(&failure));
}

#[test]
fn your_side_is_not_cleared_when_files_come_from_outside() {
    for (instructions, uses_files) in [
        ("FROM base\nRUN ls", false),
        ("FROM base\nCOPY install.sh /", true),
        ("FROM base\nADD a.tar /", true),
        ("FROM base AS a\nONBUILD COPY b /\nFROM a", true),
        ("FROM base\nCOPY <<END /a\ntext\nEND", false),
        ("FROM base\nCOPY <<END b /a/\ntext\nEND", true),
        ("FROM base\nRUN --mount=target=/src ls", true),
        ("FROM base\nRUN --mount=type=secret,id=a ls", true),
        ("FROM base\nRUN --mount=type=tmpfs,target=/t ls", false),
        ("FROM base\nCOPY --from=context a /", true),
        ("FROM base AS a\nCOPY b /\nFROM base", false),
        ("FROM base AS a\nCOPY b /\nFROM a", true),
        ("FROM base AS a\nFROM base\nCOPY --from=a b /", false),
        ("FROM base\nCOPY b /\nFROM base\nCOPY --from=0 b /", true),
        (
            "FROM base AS a\nCOPY b /\nFROM base\nRUN --mount=from=a ls",
            true,
        ),
    ] {
        let failure = against_dockerfile(instructions, instructions, "make");
        let gaps = failure["baseline"]["not_compared"].as_array().unwrap();
        assert_eq!(gaps.contains(&json!("files")), uses_files, "{instructions}");
        assert_eq!(is_cleared(&failure), !uses_files, "{instructions}");
    }
}

#[test]
fn a_stage_that_cannot_be_told_is_not_compared() {
    let dockerfile = |step| format!("FROM base AS on-amd64\nRUN {step}\nFROM on-$TARGETARCH");
    let failure = against_dockerfile(&dockerfile("ls"), &dockerfile("pwd"), "make");
    assert!(!is_cleared(&failure));
    assert_eq!(failure["baseline"]["not_compared"][0], "dockerfile");
}

#[test]
fn the_text_says_how_far_the_comparison_went() {
    let ending = |instruction: &str, version: &str| {
        let sandbox = Sandbox::new();
        let dockerfile = format!("FROM base\n{instruction}\nRUN ./build\n");
        sandbox.write("Dockerfile", &dockerfile);
        sandbox.write("good", &dockerfile);
        let named = |log: String| log.replace("RUN <<EOF", "RUN ./build");
        sandbox.write(
            "good.log",
            named(passed_step("Successfully installed kit-1.0")),
        );
        let output = format!("Successfully installed kit-{version}\nerror: no space");
        let log = named(failed_step("/bin/sh -c ./build", &output, 1));
        let text = sandbox.text(&["--baseline=good", "--baseline=good.log"], log);
        let last = text
            .trim_end()
            .rsplit("\n\n")
            .find(|it| !it.starts_with("hint"))
            .unwrap();
        Vec::from_iter(
            last.lines()
                .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")),
        )
    };
    let same = ending("USER app", "1.0");
    assert!(same[0].starts_with("no change found since"), "{same:?}");
    assert_eq!(
        same[1..],
        [
            "the instructions, arguments and files behind this step are the same; other flags were not compared"
        ]
    );

    let copied = ending("COPY build .", "1.0");
    assert!(copied[0].starts_with("no change in what could be compared"));
    assert_eq!(copied[1..], ["not compared: copied or mounted files"]);

    assert_eq!(ending("USER app", "2.0")[1..], ["kit 1.0 → 2.0"]);
    assert_eq!(
        ending("COPY build .", "2.0")[1..],
        ["kit 1.0 → 2.0", "not compared: copied or mounted files"]
    );
}

#[test]
fn an_edit_to_spacing_or_to_a_masked_secret_is_not_called_the_same() {
    for (good, failed) in [
        (
            "COPY <<END /a.yml\na:\n  b: 1\nEND",
            "COPY <<END /a.yml\na:\nb: 1\nEND",
        ),
        ("ENV API_TOKEN=***", "ENV API_TOKEN=Zz92LLzx81Kd"),
    ] {
        let failure = against_dockerfile(
            &format!("FROM base\n{good}"),
            &format!("FROM base\n{failed}"),
            "make",
        );
        assert!(!is_cleared(&failure));
        assert_eq!(
            failure["baseline"]["not_compared"][0],
            "spacing_and_secrets"
        );
    }
}

#[test]
fn another_target_with_the_same_step_is_compared_as_what_it_is() {
    let sandbox = Sandbox::new();
    let dockerfile = "FROM base AS dev\nRUN touch /m\nRUN cat /m\nFROM base AS prod\nRUN cat /m\n";
    sandbox.write("Dockerfile", dockerfile);
    sandbox.write("good", dockerfile);
    sandbox.write(
        "good.log",
        passed_step("").replace("[2/2] RUN <<EOF", "[dev 3/3] RUN cat /m"),
    );
    let log =
        failed_step("/bin/sh -c cat /m", "", 1).replace("[2/2] RUN <<EOF", "[prod 2/2] RUN cat /m");
    let failure = &sandbox.json(&["--baseline=good", "--baseline=good.log"], log)["failures"][0];
    assert_eq!(failure["changes"][0]["before"], "touch /m");
}

#[test]
fn output_that_is_glued_to_a_record_is_no_change() {
    let script = "set -ex\ncase $A in\na) t=x86 ;;\nb) t=arm ;;\nesac\necho building\nfalse\n";
    let (clean, glued) = (
        "+ t=x86\n+ echo building\nbuilding",
        "+ t=x86building\n\n+ echo building",
    );
    for (good, failed) in [(clean, glued), (glued, clean)] {
        let sandbox = Sandbox::new();
        sandbox.write("good.log", passed_step(&format!("{good}\n+ false")));
        let log = failed_step(
            &format!("/bin/sh -c {script}"),
            &format!("{failed}\n+ false"),
            1,
        );
        let report = sandbox.json(&["--baseline=good.log"], log);
        assert_eq!(report["failures"][0]["changes"], json!([]));
    }
}
