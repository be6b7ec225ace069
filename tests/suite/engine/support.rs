//! What any test against a real engine needs. `.ci/engine` provides the engine and the base image.
#![allow(dead_code, reason = "each test crate uses its own part of this module")]

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

/// Has bash, dash as `sh`, and `busybox`. Builds need `--network=host`.
pub const BASE_IMAGE: &str = "runblame-test:base";

/// A test's share of the engine. Tests that hold one run side by side.
pub struct Engine {
    _lock: File,
}

impl Engine {
    /// `None` when the test has to be skipped.
    pub fn shared() -> Option<Self> {
        Self::locked(File::lock_shared)
    }

    /// For a test that needs the builder's newest build to be its own.
    pub fn alone() -> Option<Self> {
        Self::locked(File::lock)
    }

    fn locked(lock: fn(&File) -> std::io::Result<()>) -> Option<Self> {
        is_available().then(|| {
            let file = File::create(std::env::temp_dir().join("runblame-engine.lock")).unwrap();
            lock(&file).unwrap();
            Self { _lock: file }
        })
    }
}

fn is_available() -> bool {
    static AVAILABLE: OnceLock<bool> = OnceLock::new();
    let available = *AVAILABLE.get_or_init(|| {
        let works = |arguments: &[&str]| {
            let done = Command::new("docker").args(arguments).output();
            done.is_ok_and(|done| done.status.success())
        };
        let available = works(&["image", "inspect", BASE_IMAGE])
            && works(&["buildx", "history", "ls", "--filter=status=running"]);
        if !available {
            // The test harness captures `eprintln!`, but not this.
            let note =
                b"\nSKIPPED: the engine tests need Docker; run `eval \"$(.ci/engine up)\"` first\n";
            std::io::stderr().write_all(note).unwrap();
        }
        available
    });
    let is_required = std::env::var_os("RUNBLAME_REQUIRE_ENGINE").is_some_and(|value| value == "1");
    assert!(available || !is_required, "no engine with {BASE_IMAGE}");
    available
}

/// A word that no other test, and no earlier run, has used.
pub fn unique() -> String {
    std::iter::repeat_with(fastrand::lowercase)
        .take(12)
        .collect()
}

/// A Dockerfile that shares no cached step with any other. `instructions` start on line 3.
pub fn dockerfile(instructions: &str) -> String {
    format!("FROM {BASE_IMAGE}\nENV CASE={}\n{instructions}\n", unique())
}

pub fn docker(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new("docker");
    command.args(arguments).current_dir(folder);
    command.stdin(Stdio::null()).output().unwrap()
}
