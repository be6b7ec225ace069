//! Scripts and outputs far outside real use still get a report, and never a false proof.

use crate::common::{failed_step, report};
use serde_json::Value;

fn failure(script: &str, output: &str) -> Value {
    report(failed_step(&format!("/bin/sh -c {script}"), output, 1))["failures"][0].take()
}

#[test]
fn nesting_past_the_limit_is_one_unproven_command() {
    for opener in ["$(", "(", "{ ", "${a:-", "if a; then ", "\"$(a "] {
        let failure = failure(&format!("true; {}", opener.repeat(20_000)), "");
        assert_eq!(failure["certainty"], "guess", "{opener}");
    }
}

#[test]
fn five_thousand_identical_commands_are_counted() {
    let failure = failure(
        &format!("set -ex\n{}", "mkdir a\n".repeat(5000)),
        &"+ mkdir a\n".repeat(4000),
    );
    assert_eq!(
        (&failure["candidates"][0]["line"], &failure["certainty"]),
        (&4001.into(), &"proven".into())
    );
}

#[test]
fn calls_that_multiply_are_weighed_as_a_flat_list() {
    let functions: String = (0..60)
        .map(|level| format!("f{}() {{ f{level}; f{level}; }}\n", level + 1))
        .collect();
    let failure = failure(
        &format!("set -ex\nf0() {{ work; }}\n{functions}f60\n"),
        "+ f60",
    );
    assert_eq!(failure["certainty"], "guess");
    assert_eq!(failure["candidates"][0]["command"], "work");
}

#[test]
fn a_value_that_doubles_is_not_followed_for_ever() {
    let failure = failure(&format!("a=xx; {}use $a", "a=$a$a; ".repeat(200)), "");
    assert_eq!(failure["candidates"][0]["command"], "use $a");
}

#[test]
fn failures_past_the_limit_are_listed_with_a_note() {
    let errors: String = (0..600)
        .map(|index| crate::common::error_line(&format!("/bin/sh -c job {index}"), 1) + "\n")
        .collect();
    let failures = report(errors)["failures"].take();
    assert_eq!(failures[499]["candidates"][0]["command"], "job 499");
    assert_eq!(failures[599]["script"]["text"], "job 599");
    assert!(
        failures[599]["notes"][0]
            .as_str()
            .unwrap()
            .contains("too many failures")
    );
}

#[test]
fn a_record_can_follow_output_that_is_not_ascii() {
    assert_eq!(
        failure("set -ex; one; two", "+ one\n█████ + two")["candidates"][0]["command"],
        "two"
    );
}
