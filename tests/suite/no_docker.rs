//! The commands that drive Docker, on machines where it is missing, stopped or old.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};

use crate::common::{Sandbox, failed_step};

const NEED_DOCKER: [&str; 3] = [
    "last",
    "confirm -- docker build .",
    "shell -- docker build .",
];

/// Runs with nothing on PATH but a `docker` that is this script.
fn run(sandbox: &Sandbox, client: Option<&str>, line: &str) -> Output {
    sandbox.write("Dockerfile", "FROM debian\nRUN true && make\n");
    if let Some(script) = client {
        let path = sandbox.write("bin/docker", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut command = sandbox.runblame();
    command.env("PATH", sandbox.project().join("bin"));
    command.args(line.split(' ')).output().unwrap()
}

fn complaint(client: Option<&str>, line: &str) -> String {
    let done = run(&Sandbox::new(), client, line);
    assert_eq!((done.status.code(), &*done.stdout), (Some(2), &[][..]));
    String::from_utf8(done.stderr).unwrap()
}

#[test]
fn a_missing_client_is_one_line() {
    for line in NEED_DOCKER {
        assert_eq!(
            complaint(None, line),
            "runblame: `docker` is not installed, or not on PATH\n"
        );
    }
}

#[test]
fn a_stopped_daemon_is_one_line() {
    let said = "Cannot connect to the Docker daemon at unix:///run/docker.sock. Is the docker daemon running?";
    let client = format!("echo 'ERROR: {said}' >&2; exit 1");
    for line in NEED_DOCKER {
        assert_eq!(
            complaint(Some(&client), line),
            format!("runblame: the Docker daemon is not running, or cannot be reached: {said}\n")
        );
    }
    let done = run(&Sandbox::new(), Some(&client), "run -- docker build .");
    assert_eq!(
        (done.status.code(), done.stderr),
        (Some(1), format!("ERROR: {said}\n").into_bytes())
    );
}

#[test]
fn a_buildx_without_history_is_one_line() {
    for said in [
        "unknown flag: --format\nSee docker buildx --help.",
        "docker: unknown command: docker buildx",
        "docker: \"buildx\" is not a docker command.",
    ] {
        let message = complaint(Some(&format!("echo '{said}' >&2; exit 125")), "last");
        assert!(message.starts_with("runblame: this Docker has no `buildx history"));
        assert_eq!(message.lines().count(), 1);
    }
}

#[test]
fn explaining_a_file_never_calls_docker() {
    let sandbox = Sandbox::new();
    sandbox.write("build.log", failed_step("/bin/sh -c true && make", "", 2));
    assert!(
        run(&sandbox, Some(": >called"), "build.log")
            .status
            .success()
    );
    assert!(!sandbox.project().join("called").exists());
}

#[test]
fn run_ends_as_the_client_did() {
    let ending = |client| run(&Sandbox::new(), Some(client), "run -- docker build .").status;
    assert_eq!(ending("exit 102").code(), Some(102));
    assert_eq!(ending("kill -TERM $$").signal(), Some(15));
    let forwards = "trap 'exit 7' TERM; /bin/sleep 20 >/dev/null & kill -TERM $PPID; wait";
    assert_eq!(ending(forwards).code(), Some(7));
}

#[test]
fn run_has_a_shells_statuses_for_a_program_that_cannot_start() {
    for (line, status, message) in [
        (
            "run -- docker build .",
            127,
            "runblame: `docker` is not installed",
        ),
        (
            "run -- ./Dockerfile",
            126,
            "runblame: cannot run `./Dockerfile`",
        ),
    ] {
        let done = run(&Sandbox::new(), None, line);
        assert_eq!(done.status.code(), Some(status));
        assert!(done.stderr.starts_with(message.as_bytes()));
    }
}

#[test]
fn run_passes_on_a_closed_pipe() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.process();
    command.args(["run", "--", "head", "-c", "100000000", "/dev/zero"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().signal(), Some(13));
}

#[test]
fn a_compose_that_can_print_its_build_is_asked_and_its_secrets_stay_in_the_environment() {
    let client = r#"echo "$*" >>calls; given=$(/bin/cat)
case $* in
*"build --print"*) echo '{"target": {"web": {"platforms": ["linux/386"], "tags": ["a"], "pull": true}}}' ;;
*"--file=- config"*) echo '{"services": {"only": {"environment": {"KEY": "sword$$fish"}}}}' ;;
*config*) echo '{"secrets": {"key": {"environment": "KEY"}}}' ;;
*"bake --print"*) echo "$given" ;;
*"bake --progress"*) echo "$KEY $given" >built ;;
esac"#;
    let sandbox = Sandbox::new();
    let done = run(
        &sandbox,
        Some(client),
        "confirm -- docker compose build --push --pull web",
    );
    assert_eq!(done.status.code(), Some(0), "{done:?}");
    let read = |name| std::fs::read_to_string(sandbox.project().join(name)).unwrap();
    assert!(read("calls").contains("compose build --print --pull web\n"));
    assert!(!read("calls").contains("sword"));
    let built = read("built");
    let (secret, file) = built.split_once(' ').unwrap();
    let mut file: serde_json::Value = serde_json::from_str(file).unwrap();
    file["target"]["web"]["dockerfile"].take();
    let expected = serde_json::json!({"dockerfile": null, "output": ["type=cacheonly"], "platforms": ["linux/386"], "pull": true});
    assert_eq!((secret, &file["target"]["web"]), ("sword$fish", &expected));

    let launcher = "#!/bin/sh\necho \"$*\" >>launched; [ \"$1\" = docker ] || shift; exec \"$@\"";
    for (name, status) in [("sudo", 0), ("doas", 2)] {
        let path = sandbox.write(&format!("bin/{name}"), launcher);
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
        let line = format!("confirm -- {name} docker compose build");
        assert_eq!(run(&sandbox, None, &line).status.code(), Some(status));
    }
    assert!(read("launched").contains("--preserve-env=KEY docker buildx bake --progress"));
}
