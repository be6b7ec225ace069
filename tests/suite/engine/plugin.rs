use std::process::Command;

use super::project::{Done, Project, assert_has};
use crate::common::failed_step;

#[test]
fn docker_runs_the_binary_as_its_plugin() {
    let Some(project) = Project::new("RUN set -x; true && ls /missing") else {
        return;
    };
    let buildx = project
        .docker(r#"info --format {{range.ClientInfo.Plugins}}{{.Path}}:{{end}}"#)
        .stdout;
    let plugins = project.sandbox.project().join("config/cli-plugins");
    std::fs::create_dir_all(&plugins).unwrap();
    let buildx = buildx
        .split(':')
        .find(|path| path.ends_with("docker-buildx"))
        .unwrap();
    std::os::unix::fs::symlink(buildx, plugins.join("docker-buildx")).unwrap();
    std::os::unix::fs::symlink(
        env!("CARGO_BIN_EXE_runblame"),
        plugins.join("docker-runblame"),
    )
    .unwrap();
    let host = project
        .docker("context inspect --format {{.Endpoints.docker.Host}}")
        .stdout;
    // Only the global flags lead to the plugin and to the daemon.
    let docker = |line: &str| -> Done {
        let mut command = Command::new("docker");
        command.current_dir(project.sandbox.project());
        command.env("RUNBLAME_HISTORY", project.sandbox.history());
        command
            .env_remove("DOCKER_HOST")
            .env_remove("DOCKER_CONFIG");
        command
            .args(["--config", "config", "-H", host.trim()])
            .args(line.split(' '));
        command.output().unwrap().into()
    };

    assert_has(
        &docker("--help").stdout,
        "Show which command in a RUN step failed",
    );
    assert_has(&docker("runblame --help").stdout, "Usage: docker runblame");
    project
        .sandbox
        .write("build.log", failed_step("/bin/sh -c make", "", 2));
    assert_has(&docker("runblame build.log").stdout, "`make` failed");
    assert_has(
        &docker("runblame run -- docker build --network=host .").stderr,
        "`ls` failed",
    );
    assert_has(
        &docker("runblame last -- docker build .").stdout,
        "`ls` failed",
    );
}
