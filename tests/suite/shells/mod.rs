//! Lets real shells settle what a script does, and checks the blame against them.
#![cfg(unix)]

pub mod generate;
mod pipes;

use std::process::Command;

use fastrand::Rng;

use crate::common::{Sandbox, error_line, failed_step};
use generate::{Generator, install_programs};

/// `RUNBLAME_SCRIPTS=5000 cargo test --test suite shells::` searches for longer.
const SCRIPTS: u64 = 300;

/// The log of a failed step: whole, as its closing summary, or clipped by the builder.
fn log(arguments: &str, output: &str, code: i32, rng: &mut Rng) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let tail = |count: usize| &lines[lines.len().saturating_sub(count)..];
    match rng.u8(..6) {
        0 => {
            let block: String = tail(10)
                .iter()
                .map(|line| format!("0.100 {line}\n"))
                .collect();
            let error = error_line(arguments, code);
            format!("------\n > [2/2] RUN <<EOF:\n{block}------\nERROR: failed to solve: {error}\n")
        }
        1 if lines.len() > 8 => {
            let (head, replayed) = (&lines[..rng.usize(..4)], tail(rng.usize(..5)));
            let clipped = [
                head,
                &["[output clipped, log limit 2MiB reached]"],
                replayed,
            ]
            .concat();
            failed_step(arguments, &clipped.join("\n"), code)
        }
        _ => failed_step(arguments, output, code),
    }
}

#[derive(Default, Debug)]
struct Tally {
    traced: u32,
    traced_right: u32,
    traced_proven: u32,
    proven_in_files: u32,
    /// Unproven answers at 90% or more.
    confident: u32,
    confident_wrong: u32,
}

/// Writes the script to a file, and returns the call of it.
fn as_file(sandbox: &Sandbox, script: &str, shell: &str) -> String {
    sandbox.write("main.sh", script);
    format!("{} ./main.sh", shell.replace("busybox", "busybox ash"))
}

fn check(shell: &[&str], named: &str) {
    let sandbox = Sandbox::new();
    let (home, mut tally) = (sandbox.project(), Tally::default());
    install_programs(&sandbox);
    let scripts = std::env::var("RUNBLAME_SCRIPTS").map_or(SCRIPTS, |count| count.parse().unwrap());
    for seed in 0..scripts {
        let (mut generator, is_traced) = (Generator::new(seed, shell[0] == "bash"), seed % 4 != 0);
        let script = generator.script(is_traced);
        let (chosen, mut rng) = (generator.choose(&sandbox), Rng::with_seed(!seed));
        // Every third script is a file, which the step only calls.
        let is_file = seed % 3 == 2;
        let script = if is_file {
            as_file(&sandbox, &script, shell[0])
        } else {
            script
        };
        let mut command = Command::new(shell[0]);
        command
            .args(&shell[1..])
            .args(["-c", &script])
            .current_dir(&home)
            .env_clear();
        command
            .env("PATH", format!("{}:/usr/bin:/bin", home.display()))
            .env("HOME", &home);
        command
            .env("CHOSEN", &chosen.0)
            .env("LOUD", if rng.bool() { "1" } else { "" });
        let (writes, code) = pipes::run(command, &home);
        let has_failed = std::fs::remove_file(home.join("failed")).is_ok();
        // A writer can lose the race with its reader and die of SIGPIPE, which is a second failure.
        let Some(code) = code.filter(|&code| has_failed && code != 0 && code != 141) else {
            continue;
        };
        let output = pipes::merge(&writes, [0, 2, 12][rng.usize(..3)], &mut rng);
        let log = log(&format!("{named} -c {script}"), &output, code, &mut rng);
        let dockerfile =
            format!("FROM base\nCOPY . .\nSHELL [\"{named}\", \"-c\"]\nRUN {script}\n");
        sandbox.write("Dockerfile", if is_file { &dockerfile } else { "" });
        let log = log.replace(
            "RUN <<EOF",
            &if is_file {
                format!("RUN {script}")
            } else {
                "RUN <<EOF".into()
            },
        );
        let report = sandbox.json(&[], log.clone());
        let failure = &report["failures"][0];
        let frames = failure["inside"].as_array().unwrap();
        let (best, certainty) = match frames.first() {
            Some(frame) if is_file => (frame, &frame["certainty"]),
            None if is_file => continue,
            _ => (&failure["candidates"][0], &failure["certainty"]),
        };
        let (blamed, probability) = (
            best["command"].as_str().unwrap(),
            best["probability"].as_f64().unwrap(),
        );
        // A frame can be the call of a function, which the next one is inside.
        let is_right = chosen.is(blamed)
            || frames.iter().any(|it| {
                is_file && it["file"] == "main.sh" && chosen.is(it["command"].as_str().unwrap())
            });
        let is_proven = certainty == "proven";
        for frame in frames.iter().filter(|it| it["certainty"] == "proven") {
            let (file, command) = (
                frame["file"].as_str().unwrap(),
                frame["command"].as_str().unwrap(),
            );
            assert!(
                chosen.may_be_at(file, command),
                "seed {seed}: {file}: `{command}`, but {} failed\n{log}",
                chosen.0
            );
        }
        tally.proven_in_files += u32::from(is_file && is_proven);
        let case = || {
            format!(
                "seed {seed}: `{blamed}` at {probability}, but {} failed\n{script}\n{log}",
                chosen.0
            )
        };
        assert!(is_right || !is_proven, "{}", case());
        if probability >= 0.9 && !is_proven {
            tally.confident += 1;
            tally.confident_wrong += u32::from(!is_right);
            (!is_right).then(|| println!("{}", case()));
        }
        if is_traced {
            tally.traced += 1;
            tally.traced_right += u32::from(is_right);
            tally.traced_proven += u32::from(is_proven);
        }
    }
    println!("{named}: {tally:?}");
    // The rest are pipelines, hidden traces and twins, in which a silent failure cannot be placed.
    assert!(
        tally.traced_right * 100 >= tally.traced * 70 && tally.traced > 50,
        "{tally:?}"
    );
    assert!(tally.traced_proven * 100 >= tally.traced * 15, "{tally:?}");
    assert!(tally.proven_in_files > 0, "{tally:?}");
    // One more is allowed for, since a short run has few such answers.
    assert!(
        tally.confident_wrong <= tally.confident / 20 + 1,
        "{tally:?}"
    );
}

/// Where CI requires the engine, it requires every shell too.
pub fn is_installed(shell: &[&str]) -> bool {
    let status = Command::new(shell[0])
        .args(&shell[1..])
        .args(["-c", ":"])
        .status();
    let is_installed = status.is_ok_and(|status| status.success());
    if !is_installed {
        assert!(
            std::env::var_os("RUNBLAME_REQUIRE_ENGINE").is_none(),
            "{shell:?} is not installed"
        );
        // The test harness captures `eprintln!`, but not this.
        let note = format!("\nSKIPPED: {shell:?} is not installed\n");
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    is_installed
}

#[test]
fn proven_is_never_wrong_and_likely_seldom_under_bash() {
    if is_installed(&["bash"]) {
        check(&["bash"], "bash");
    }
}

#[test]
fn proven_is_never_wrong_and_likely_seldom_under_dash() {
    if is_installed(&["dash"]) {
        check(&["dash"], "dash");
    }
}

#[test]
fn proven_is_never_wrong_and_likely_seldom_under_ash() {
    if is_installed(&["busybox", "ash"]) {
        check(&["busybox", "ash"], "ash");
    }
}
