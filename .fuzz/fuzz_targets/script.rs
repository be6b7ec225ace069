//! Any text as a failed step: a script, a NUL, and its output. Few mutated logs get this far.
#![no_main]

mod pipeline;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (script, output) = input.split_once('\0').unwrap_or((input, ""));
    let lines: String = output
        .lines()
        .map(|line| format!("#5 0.100 {line}\n"))
        .collect();
    let arguments = serde_json::Value::from(format!("/bin/sh -c {script}"));
    let error = format!(
        "process {arguments} did not complete successfully: exit code: {}",
        1 + input.len() % 3
    );
    let log = format!(
        "#5 [2/2] RUN {}\n{lines}#5 ERROR: {error}\n",
        output.lines().next().unwrap_or_default()
    );
    let dockerfile = if script.ends_with('\n') {
        format!("FROM a\nRUN <<EOF\n{script}EOF\n")
    } else {
        format!("FROM a\nRUN {script}\n")
    };
    pipeline::explain(log.as_bytes(), Some(&dockerfile));
});
