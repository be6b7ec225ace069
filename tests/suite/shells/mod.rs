//! Lets real shells settle what a script does, and checks the blame against them.
#![cfg(unix)]

pub mod generate;

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::common::{Sandbox, failed_step};
use generate::Generator;

/// `RUNBLAME_SCRIPTS=5000 cargo test --test shells` searches for longer.
const SCRIPTS: u64 = 120;

const FAILS_IF_CHOSEN: &str = "if [ \"$1\" = \"$CHOSEN\" ]; then : >\"$HOME/failed\"; [ -z \"$LOUD\" ] || echo \"error: broken\" >&2; exit 3; fi";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let programs = [
        ("job", format!("#!/bin/sh\n{FAILS_IF_CHOSEN}\n")),
        (
            "talkative-job",
            format!(
                "#!/bin/sh\necho working\necho 'warning: this is fine' >&2\n{FAILS_IF_CHOSEN}\n"
            ),
        ),
        (
            "tracing-job",
            format!(
                "#!/bin/sh\nset -x\nmkdir -p ./made\ncd .\n{{ {FAILS_IF_CHOSEN}; }} 2>/dev/null\n"
            ),
        ),
        ("sourced", "SOURCED=1\nmkdir -p ./made\n".to_owned()),
    ];
    for (name, text) in programs {
        std::fs::set_permissions(
            sandbox.write(name, text),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    sandbox
}

/// The output, with both streams in one, and the exit code.
fn run(
    sandbox: &Sandbox,
    shell: &[&str],
    script: &str,
    chosen: &str,
    is_loud: bool,
) -> (String, i32) {
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = Command::new(shell[0]);
    command
        .args(&shell[1..])
        .args(["-c", script])
        .current_dir(sandbox.project());
    command
        .env_clear()
        .env(
            "PATH",
            format!("{}:/usr/bin:/bin", sandbox.project().display()),
        )
        .env("HOME", sandbox.project());
    command
        .env("CHOSEN", chosen)
        .env("LOUD", if is_loud { "1" } else { "" });
    let mut child = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    drop(command);
    let mut output = Vec::new();
    reader.read_to_end(&mut output).unwrap();
    (
        String::from_utf8_lossy(&output).into_owned(),
        child.wait().unwrap().code().unwrap_or(141),
    )
}

#[derive(Default, Debug)]
struct Tally {
    cases: u32,
    right: u32,
    proven: u32,
}

fn check(shell: &[&str], named: &str) {
    let sandbox = sandbox();
    let scripts = std::env::var("RUNBLAME_SCRIPTS").map_or(SCRIPTS, |count| count.parse().unwrap());
    let mut traced_tally = Tally::default();
    for seed in 0..scripts {
        let (mut generator, is_traced) = (Generator::new(seed, shell[0] == "bash"), seed % 4 != 0);
        let script = generator.script(is_traced);
        let chosen = format!(
            "n{}",
            fastrand::Rng::with_seed(seed).u32(1..=generator.jobs.max(1))
        );
        let (output, code) = run(&sandbox, shell, &script, &chosen, seed % 3 == 0);
        // A writer can lose the race with its reader and die of SIGPIPE, which is a second failure.
        if std::fs::remove_file(sandbox.project().join("failed")).is_err()
            || code == 0
            || code == 141
        {
            continue;
        }
        let report = sandbox.json(
            &[],
            failed_step(&format!("{named} -c {script}"), &output, code),
        );
        let failure = &report["failures"][0];
        let blamed = failure["candidates"][0]["command"].as_str().unwrap();
        let (is_right, is_proven) = (
            blamed.split(' ').any(|word| word == chosen),
            failure["certainty"] == "proven",
        );
        assert!(
            is_right || !is_proven,
            "seed {seed}: `{blamed}` is proven, but {chosen} failed\n{script}\n---\n{output}"
        );
        if is_traced {
            traced_tally.cases += 1;
            traced_tally.right += u32::from(is_right);
            traced_tally.proven += u32::from(is_proven);
        }
    }
    println!("{named}: {traced_tally:?}");
    // The rest are pipelines and hidden traces, in which a silent failure cannot be placed.
    assert!(
        traced_tally.right * 100 >= traced_tally.cases * 85
            && traced_tally.proven * 100 >= traced_tally.cases * 40
            && traced_tally.cases > 20,
        "{traced_tally:?}"
    );
}

fn check_if_installed(shell: &[&str], named: &str) {
    if Command::new(shell[0])
        .args(&shell[1..])
        .args(["-c", ":"])
        .status()
        .is_ok_and(|status| status.success())
    {
        check(shell, named);
    } else {
        assert!(
            std::env::var_os("RUNBLAME_REQUIRE_ENGINE").is_none(),
            "{} is not installed",
            shell[0]
        );
        eprintln!("skipped: {} is not installed", shell[0]);
    }
}

#[test]
fn proven_is_never_wrong_under_bash() {
    check(&["bash"], "bash");
}

#[test]
fn proven_is_never_wrong_under_dash() {
    check_if_installed(&["dash"], "/bin/sh");
}

#[test]
fn proven_is_never_wrong_under_ash() {
    check_if_installed(&["busybox", "ash"], "/bin/sh");
}
