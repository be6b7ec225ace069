//! How the action comes by runblame. The release is a folder, and stand-ins play the Rust tools.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use assert_cmd::output::OutputOkExt;

use super::runner::ACTION;
use super::*;

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const BINARY: &str = env!("CARGO_BIN_EXE_runblame");
const ARCHIVE: &str = "runblame-x86_64-unknown-linux-musl.tar.gz";

/// Each of its calls is printed, as `NAME ARGUMENTS`.
fn tool(repository: &Repository, name: &str, script: &str) {
    let script = format!("#!/bin/bash\necho {name} \"$@\" >&2\n{script}\n");
    let path = repository.sandbox.write(&format!("tools/{name}"), script);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_tools() -> Repository {
    let repository = Repository::new();
    built(&repository, "bad");
    tool(&repository, "launcher", &format!("exec '{BINARY}' \"$@\""));
    tool(
        &repository,
        "rustc",
        "echo 'rustc 1.200.0 (0000000 2030-01-01)'",
    );
    tool(&repository, "rustup", "");
    let install =
        r#"until [[ $1 == --root ]]; do shift; done; cp "${0%/*}/launcher" "$2/bin/runblame""#;
    tool(&repository, "cargo", install);
    repository
}

fn publish(repository: &Repository) -> std::path::PathBuf {
    let project = repository.sandbox.project();
    let folder = project
        .join("team/runblame/releases/download")
        .join(VERSION);
    fs::copy(project.join("tools/launcher"), project.join("runblame")).unwrap();
    Command::new(format!("{ACTION}/.github/workflows/archive.sh"))
        .args([
            project.join("runblame"),
            "x86_64-unknown-linux-musl".into(),
            folder.clone(),
        ])
        .unwrap();
    let sums = Command::new("shasum")
        .args(["-a", "256", ARCHIVE])
        .current_dir(&folder)
        .unwrap();
    fs::write(folder.join("SHA256SUMS"), sums.stdout).unwrap();
    folder
}

fn play(repository: &mut Repository, status: &str) -> Played {
    let mut job = repository.job("main");
    let path = format!("{}/tools:/usr/bin:/bin", job.workspace().display());
    job.variables.insert("PATH".into(), path);
    job.context
        .insert("github.action_repository".into(), "team/runblame".into());
    job.context.insert("job.status".into(), status.into());
    job.uses(&LOG)
}

/// Whether cargo had to build what made the report.
#[track_caller]
fn was_built(played: Played) -> bool {
    assert_eq!(played.outputs["line"], "7", "{played:#?}");
    played.log.contains("cargo install")
}

#[test]
fn with_no_release_it_is_built_once_and_then_cached() {
    let mut repository = with_tools();
    assert!(was_built(play(&mut repository, "failure")));
    assert!(!was_built(play(&mut repository, "failure")));
}

#[test]
fn the_release_of_its_version_is_taken() {
    let mut repository = with_tools();
    publish(&repository);
    assert!(!was_built(play(&mut repository, "failure")));
}

#[test]
fn a_cancelled_job_compiles_nothing() {
    let played = play(&mut with_tools(), "cancelled");
    assert!(
        !played.log.contains("cargo install") && played.commands("warning").is_empty(),
        "{played:#?}"
    );
    assert_eq!(played.outputs["line"], "");
}

#[test]
fn a_release_with_the_wrong_checksum_is_not_used() {
    let mut repository = with_tools();
    let sums = publish(&repository).join("SHA256SUMS");
    fs::write(sums, format!("{:064}  {ARCHIVE}\n", 0)).unwrap();
    assert!(was_built(play(&mut repository, "failure")));
}

#[test]
fn a_rust_that_is_too_old_is_replaced_for_this_build() {
    let mut repository = with_tools();
    assert!(!play(&mut repository, "main").log.contains("rustup"));
    repository.cache.clear();
    tool(
        &repository,
        "rustc",
        "echo 'rustc 1.9.0 (0000000 2016-05-18)'",
    );
    let install = concat!("rustup toolchain install ", env!("CARGO_PKG_RUST_VERSION"));
    assert!(play(&mut repository, "main").log.contains(install));
}

#[test]
fn a_failed_build_or_a_crash_is_one_warning() {
    for (name, script) in [
        ("cargo", "exit 101"),
        ("runblame", "exit 101"),
        ("runblame", "kill -KILL $$"),
    ] {
        let mut repository = with_tools();
        tool(&repository, name, script);
        let played = play(&mut repository, "main");
        assert_eq!(played.commands("warning").len(), 1, "{played:#?}");
        assert!(repository.cache.is_empty() && played.outputs["command"].is_empty());
    }
}
