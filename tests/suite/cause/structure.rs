//! Which line states the cause, and which are quoted with it, whatever the tool.

use super::{failure_of, quoted};

const COMPILER_ERROR: &str = "draw.c:7:3: error: unknown type name 'pen'";

/// In `marked`, `>` starts the cause's line, `=` the other quoted lines, and a space the rest.
#[track_caller]
fn check(script: &str, marked: &[&str]) {
    let output = Vec::from_iter(marked.iter().map(|line| &line[2..])).join("\n");
    let failure = failure_of(script, &output, 2);
    let starting = |marks: &[char]| {
        let lines = marked.iter().filter(|line| line.starts_with(marks));
        Vec::from_iter(lines.map(|line| &line[2..]))
    };
    assert_eq!(failure["cause"]["line"], starting(&['>'])[0]);
    assert_eq!(quoted(&failure), starting(&['>', '=']));
}

#[test]
fn wrappers_give_way_to_the_first_error_that_they_wrap() {
    check(
        "pip install .",
        &[
            "    error: subprocess-exited-with-error",
            "    × Building wheel for pen did not run successfully.",
            "        pen.c:2:1: warning: cannot inline 'f'",
            ">       pen.c:7:3: error: unknown type name 'nib'",
            "=           7 |   nib tip;",
            "=       pen.c:9:3: error: 'tip' undeclared",
            "        error: command 'gcc' failed with exit code 1",
            "  ERROR: Failed building wheel for pen",
        ],
    );
}

#[test]
fn a_wrapper_gives_way_even_to_words_that_no_rule_knows() {
    check(
        "make",
        &[
            "> the palette has 17 colours, 16 at most",
            "= make: *** [Makefile:4: palette] Error 1",
        ],
    );
}

#[test]
fn a_heading_gives_way_to_its_text() {
    check(
        "cmake .",
        &[
            "= CMake Error at CMakeLists.txt:9 (message):",
            ">   Choose one backend",
            "= -- Configuring incomplete, errors occurred!",
        ],
    );
}

#[test]
fn a_traceback_is_its_exception_and_the_project_s_own_frame() {
    check(
        "python3 build.py",
        &[
            "  Traceback (most recent call last):",
            "=   File \"/app/build.py\", line 2, in <module>",
            "      json.loads(text)",
            "    File \"/usr/lib/python3.11/json/decoder.py\", line 355, in raw_decode",
            "      raise JSONDecodeError(\"Expecting value\")",
            "> json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
        ],
    );
}

#[test]
fn a_test_s_name_and_assertion_beat_its_totals_and_what_other_tests_print() {
    check(
        "go test ./...",
        &[
            "  dial tcp 127.0.0.1:1: connect: connection refused",
            "> --- FAIL: TestTotal (0.00s)",
            "=     cart_test.go:9: got 1, want 2",
            "  FAIL",
            "  FAIL example.org/cart 0.004s",
        ],
    );
}

#[test]
fn a_help_page_is_not_quoted() {
    check(
        "npm ci",
        &[
            "  npm error code EUSAGE",
            "> npm error The `npm ci` command can only install with an existing package-lock.json or",
            "= npm error npm-shrinkwrap.json with lockfileVersion >= 1.",
            "  npm error Usage:",
            "  npm error npm ci",
            "  npm error   --strict-peer-deps",
            "  npm error     Any conflict is treated as an install failure.",
        ],
    );
}

#[test]
fn a_failure_that_the_script_went_on_from_explains_what_it_led_to() {
    check(
        "curl -fO https://example.org/a.tgz; tar xf a.tgz",
        &[
            "> curl: (22) The requested URL returned error: 404",
            "= tar: a.tgz: Cannot open: No such file or directory",
            "  tar: Error is not recoverable: exiting now",
        ],
    );
}

#[test]
fn an_error_that_much_work_followed_was_tolerated() {
    let work = "Compiling pen v1.0.0\n".repeat(40);
    let output = format!("/bin/sh: 1: git: not found\n{work}error: the palette is empty");
    let cause = &failure_of("build", &output, 1)["cause"];
    assert_eq!(cause["line"], "error: the palette is empty");
    assert_eq!(cause["kind"], "unknown");
    assert!(cause["summary"].is_null());
}

#[test]
fn with_no_sign_of_an_error_the_tail_is_quoted() {
    check("build", &["  one", "= two", "= three", "= four", "> five"]);
}

#[test]
fn a_command_that_fails_silently_has_no_cause() {
    assert!(failure_of("test -f a", "", 1)["cause"].is_null());
}

#[test]
fn apt_s_split_error_is_mended() {
    let failure = failure_of(
        "apt-get install pen",
        "Reading state information...E\n: Unable to locate package pen",
        100,
    );
    assert_eq!(quoted(&failure), ["E: Unable to locate package pen"]);
}

#[test]
fn the_cause_is_found_in_the_dropped_middle_of_a_parallel_build() {
    let work = format!("cc {} -c part.c\n", "-Iinclude ".repeat(50)).repeat(6000);
    let output = format!(
        "{work}{COMPILER_ERROR}\nmake[1]: *** [draw.o] Error 1\n{work}{work}make: *** [all] Error 2"
    );
    assert_eq!(
        failure_of("make -j8", &output, 2)["cause"]["line"],
        COMPILER_ERROR
    );
}

#[test]
fn noise_does_not_move_the_cause_or_push_it_out_of_the_quoted_lines() {
    const CAUSES: [&str; 4] = [
        COMPILER_ERROR,
        "E: Unable to locate package pen",
        "curl: (6) Could not resolve host: example.org",
        "error: the palette is empty",
    ];
    const NOISE: [&str; 7] = [
        "warning: cannot find a licence",
        "npm warn deprecated pen@1.0.0: unsupported",
        "    at draw (/app/node_modules/pen/index.js:3:9)",
        "debconf: unable to initialize frontend: Dialog",
        "make: *** [all] Error 2",
        "Compiling error-chain v0.12.4",
        "",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let count = random.usize(..25);
        let mut lines = Vec::from_iter((0..count).map(|_| random.choice(NOISE).unwrap()));
        let cause = random.choice(CAUSES).unwrap();
        lines.insert(random.usize(..=count), cause);
        let failure = failure_of("build", &lines.join("\n"), 1);
        assert_eq!(failure["cause"]["line"], cause, "{lines:#?}");
        let quoted = quoted(&failure);
        assert!(quoted.len() <= 8 && quoted.contains(&cause), "{quoted:#?}");
    }
}
