//! Why a step failed: the cause, and the lines that are quoted for it.

mod forms;
mod rules;
mod structure;

use serde_json::Value;

use crate::common::{failed_step, report};

/// The failure of a step that runs `script` and prints `output`.
fn failure_of(script: &str, output: &str, exit_code: i32) -> Value {
    let log = failed_step(&format!("/bin/sh -c {script}"), output, exit_code);
    report(log)["failures"][0].take()
}

fn quoted(failure: &Value) -> Vec<&str> {
    let lines = failure["output"].as_array().unwrap().iter();
    lines.map(|line| line.as_str().unwrap()).collect()
}
