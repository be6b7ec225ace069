use serde_json::Value;

use super::project::{BUILD, Done, Project, assert_has, culprit};
use super::support::{self, BASE_IMAGE};

/// Each of these commands is silent, and the second fails.
const SILENT: &str = "test -d /etc && test -d /missing && test -d /usr";
const FAILING: &str = "test -d /missing";

fn confirm(project: &Project, command: &str) -> Value {
    project
        .runblame(&format!("confirm --format json -- {command}"))
        .json()
}

#[track_caller]
fn assert_proven(report: &Value, command: &str) {
    assert_eq!(
        (culprit(report), &report["failures"][0]["basis"]),
        (command, &"probe".into()),
        "{report:#}"
    );
    assert!(!report.to_string().contains("__rb"));
}

fn lines() -> String {
    SILENT.replace(" && ", "\n")
}

#[test]
fn a_silent_failure_is_proven_in_each_run_form() {
    let Some(project) = Project::new("") else {
        return;
    };
    let lines = lines();
    for (instruction, line) in [
        (
            format!(
                "RUN --mount=type=tmpfs,target=/x {}",
                SILENT.replace("&&", "\\\n# note\n &&")
            ),
            5,
        ),
        (format!(r#"RUN ["sh", "-c", "echo \"a\" && {SILENT}"]"#), 3),
        (format!("RUN <<EOF\nset -e\n{lines}\nEOF"), 6),
        (
            format!(
                "RUN <<-EOF\n\tset -e\n\t{}\n\tEOF",
                lines.replace('\n', "\n\t")
            ),
            6,
        ),
        (format!("RUN <<EOF\n#!/bin/bash -e\n{lines}\nEOF"), 6),
        (format!("RUN <<\"EOF\" bash -e\n{lines}\nEOF"), 5),
        (
            format!("RUN <<EOF bash -e\nx=\\$(echo $HOME)\n{lines}\nEOF"),
            6,
        ),
        (
            format!("RUN <<A cat >/a && <<B sh -e\ndata\nA\n{lines}\nB"),
            7,
        ),
        (format!("RUN bash -c '{SILENT}'"), 3),
        (
            format!("SHELL [\"busybox\", \"ash\", \"-c\"]\nRUN {SILENT}"),
            4,
        ),
        (
            format!(
                "SHELL [\"bash\", \"-o\", \"pipefail\", \"-c\"]\nRUN {}",
                SILENT.replace("&&", "|")
            ),
            4,
        ),
    ] {
        project
            .sandbox
            .write("Dockerfile", support::dockerfile(&instruction));
        let report = confirm(&project, BUILD);
        assert_proven(&report, FAILING);
        assert_eq!(
            report["failures"][0]["location"]["line"], line,
            "{instruction}"
        );
    }
}

#[test]
fn a_remembered_failure_is_built_once_and_from_the_cache() {
    let Some(project) = Project::new(&format!(
        "RUN echo early-$((6 * 7))\nRUN {SILENT}\nRUN echo late"
    )) else {
        return;
    };
    project.docker(BUILD);
    let done = project.runblame(&format!("confirm -- {BUILD}"));
    assert_has(&done.stdout, "proven by a probed rebuild");
    assert_eq!(done.stderr.matches("#0 building with").count(), 1);
    assert!(
        !done.stderr.contains("early-42") && !done.stderr.contains("__rb"),
        "{}",
        done.stderr
    );

    let last = project
        .runblame(&format!("last --format json -- {BUILD}"))
        .json();
    assert_eq!(last["failures"][0]["script"]["text"], SILENT);
}

#[test]
fn swallowed_failures_and_times_are_revealed_but_no_values() {
    let Some(project) = Project::new(
        "RUN x=$(echo c2VjcmV0 | base64 -d); grep -qs $x /missing | cat; sleep 1; test $x = a",
    ) else {
        return;
    };
    let done = project.runblame(&format!("confirm --format json -- {BUILD}"));
    assert!(!done.stdout.contains("secret") && !done.stderr.contains("secret"));
    let report = done.json();
    assert_proven(&report, "test $x = a");
    let failure = &report["failures"][0];
    assert_eq!(
        failure["earlier_failures"][0]["command"],
        "grep -qs $x /missing"
    );
    assert_has(
        &failure["notes"].to_string(),
        "slowest: `sleep 1` on line 3, 1.",
    );
}

#[test]
fn the_reason_that_a_script_went_on_is_given() {
    let Some(project) = Project::new("") else {
        return;
    };
    for (script, reason) in [
        ("ls /gone; test -d /missing", "does not use `set -e`"),
        ("set -e; ls /gone && :; test -d /missing", "before `&&`"),
        (
            "set -e; set +e; ls /gone; test -d /missing",
            "is off at that point",
        ),
        (
            "ls /gone || bad=yes; x=1; test -z \"$bad\" || exit 1",
            "the script caught it",
        ),
    ] {
        project
            .sandbox
            .write("Dockerfile", support::dockerfile(&format!("RUN {script}")));
        let report = confirm(&project, BUILD);
        let earlier = &report["failures"][0]["earlier_failures"][0];
        assert_eq!(earlier["command"], "ls /gone", "{report:#}");
        assert_has(&earlier.to_string(), reason);
    }
}

#[test]
fn an_embedded_shell_is_blamed_as_a_call_and_pointed_into() {
    let call = format!("su -c '{SILENT}' root");
    let Some(project) = Project::new(&format!("RUN set -x; true; {call}")) else {
        return;
    };
    let report = confirm(&project, BUILD);
    assert_proven(&report, &call);
    let candidate = &report["failures"][0]["candidates"][0];
    assert_eq!(candidate["inner_line"]["text"], FAILING);
}

#[test]
fn clipped_output_does_not_hide_the_command() {
    let Some(project) = Project::new(
        "RUN set -e; test -d /etc; awk 'BEGIN { for (;i < 400000; i++) print i, \"noise\"; exit 1 }' >&2; test -d /usr",
    ) else {
        return;
    };
    let report = confirm(&project, BUILD);
    assert!(culprit(&report).starts_with("awk"));
    assert_eq!(report["failures"][0]["basis"], "probe");
}

#[test]
fn a_step_that_now_passes_is_flaky() {
    let once = format!(
        "RUN --mount=type=cache,id={},target=/c test -e /c/seen || {{ touch /c/seen; false; }}",
        support::unique()
    );
    let Some(project) = Project::new(&once) else {
        return;
    };
    project.docker(BUILD);
    assert_has(
        &confirm(&project, BUILD)["failures"][0]["notes"].to_string(),
        "flaky",
    );
    project.docker(BUILD);
    assert_eq!(confirm(&project, BUILD)["outcome"], "passed");
}

#[test]
fn nothing_is_tagged_or_written_whatever_the_command_says() {
    let Some(project) = Project::new("RUN true") else {
        return;
    };
    let tag = format!("localhost/{}", support::unique());
    project.add_compose_file(&format!(
        "tags: [{tag}], cache_to: ['type=local,dest=cache']"
    ));
    project.sandbox.write("out.hcl", format!("target \"default\" {{\n  network = \"host\"\n  tags = [\"{tag}\"]\n  output = [\"type=local,dest=out\", \"type=docker\"]\n}}\n"));
    let files = || {
        std::fs::read_dir(project.sandbox.project())
            .unwrap()
            .count()
    };
    let before = files();
    for command in [
        format!("docker build --network=host -qt {tag} --push --load -o out --iidfile iid --metadata-file meta --cache-to type=local,dest=cache ."),
        "docker buildx bake -f out.hcl --allow network.host --push --metadata-file meta --set *.cache-to=type=local,dest=cache".to_owned(),
        "docker compose --no-ansi build --push".to_owned(),
    ] {
        assert_eq!(confirm(&project, &command)["outcome"], "passed");
        assert_eq!(files(), before);
        assert_eq!(project.docker(&format!("images -q {tag}")).stdout, "");
    }
}

#[test]
fn the_rebuild_has_the_same_arguments_stage_and_ignore_file() {
    let Some(project) = Project::new("") else {
        return;
    };
    let stage = "ARG A\nARG B\nCOPY . /c\nRUN test ! -e /c/ignored && test \"$A $B\" = 'a from-env' && test -d /missing";
    project.sandbox.write(
        "sub/My.file",
        format!(
            "{}FROM {BASE_IMAGE}\n",
            support::dockerfile(stage).replacen('\n', " AS first\n", 1)
        ),
    );
    project
        .sandbox
        .write("sub/My.file.dockerignore", "ignored\n");
    project.sandbox.write("ignored", "");
    let mut command = project.sandbox.runblame();
    command.env("B", "from-env").args("confirm --format json docker image build --network host -fsub/My.file . --target first --build-arg A=a --build-arg B".split(' '));
    let report = Done::from(command.output().unwrap()).json();
    assert_proven(&report, FAILING);
    assert_eq!(report["failures"][0]["location"]["file"], "sub/My.file");
}

#[test]
fn a_dockerfile_can_come_on_stdin() {
    let Some(project) = Project::new("") else {
        return;
    };
    for flags in ["-f - .", "-"] {
        let line = format!("confirm --format json -- docker build --network=host {flags}");
        let done =
            project.runblame_with_input(&line, support::dockerfile(&format!("RUN {SILENT}")));
        assert_proven(&done.json(), FAILING);
    }
}

#[test]
fn bake_and_compose_are_confirmed() {
    let Some(project) = Project::new(&format!("ARG A\nRUN test \"$A\" = '${{a}}' && {SILENT}"))
    else {
        return;
    };
    project.add_compose_file("args: {A: '$${a}'}");
    for command in [
        "docker buildx bake --allow network.host",
        "docker compose -f compose.yaml build --parallel web",
    ] {
        assert_proven(&confirm(&project, command), FAILING);
    }
}

#[test]
fn a_bake_target_can_build_on_another() {
    let Some(project) = Project::new("RUN touch /from-base") else {
        return;
    };
    project.sandbox.write(
        "app/Dockerfile",
        format!("FROM base\nRUN test -e /from-base && {SILENT}\n"),
    );
    project.sandbox.write("docker-bake.hcl", "target \"base\" {\n  network = \"host\"\n}\ntarget \"app\" {\n  network = \"host\"\n  context = \"app\"\n  contexts = { base = \"target:base\" }\n}\n");
    assert_proven(
        &confirm(&project, "docker buildx bake --allow network.host app"),
        FAILING,
    );
}

#[test]
fn a_failure_that_the_cache_hides_is_found_when_the_command_has_no_cache() {
    // A secret's value is no part of the cache key.
    let step = "RUN --mount=type=secret,id=key test -d /etc && test -s /run/secrets/key";
    let Some(project) = Project::new(step) else {
        return;
    };
    let build = "docker build --network=host --secret id=key,src=key";
    project.sandbox.write("key", "full");
    assert_eq!(project.docker(&format!("{build} .")).code, Some(0));
    project.sandbox.write("key", "");
    assert_eq!(
        confirm(&project, &format!("{build} ."))["outcome"],
        "passed"
    );
    project.sandbox.write(
        "key.hcl",
        "target \"default\" {\n  network = \"host\"\n  secret = [\"id=key,src=key\"]\n}\n",
    );
    for command in [
        &format!("{build} --no-cache ."),
        "docker buildx bake -f key.hcl --allow network.host --no-cache",
    ] {
        assert_proven(&confirm(&project, command), "test -s /run/secrets/key");
    }
}

#[test]
fn a_remembered_failure_stands_when_the_rebuild_fails_elsewhere() {
    let Some(project) = Project::new("COPY n /n\nRUN test -s /n && cat /gone && test -d /usr")
    else {
        return;
    };
    project.sandbox.write("n", "full");
    project.docker(BUILD);
    project.sandbox.write("n", "");
    let report = confirm(&project, BUILD);
    assert_eq!(culprit(&report), "cat /gone");
    assert_has(
        &report["failures"][0]["notes"].to_string(),
        "proves nothing",
    );
}

#[test]
fn compose_keeps_its_platform_limits_and_what_dot_env_gives() {
    let checks = [
        "test $TARGETARCH = 386",
        "test $BARE = from-file",
        "test $(ulimit -n) = 321",
        "df -k /dev/shm | grep -q ' 10240 '",
        "test \"$(cat /run/secrets/id)\" = \"$(printf 'a$b\\nc=')\"",
    ];
    let step = format!(
        "ARG TARGETARCH BARE\nRUN --mount=type=secret,id=id {} && {SILENT}",
        checks.join(" && ")
    );
    let Some(project) = Project::new("") else {
        return;
    };
    // There is no base image for the other platform.
    let text = support::dockerfile(&step).replacen("FROM", "FROM --platform=$BUILDPLATFORM", 1);
    project.sandbox.write("Dockerfile", text);
    let build = "context: .., network: host, shm_size: 10m, ulimits: {nofile: {soft: 321, hard: 321}}, secrets: [{source: key, target: id}]";
    project.sandbox.write(
        "sub/compose.yaml",
        format!("services:\n  web.v2:\n    platform: linux/386\n    build: {{{build}}}\nsecrets:\n  key: {{environment: KEY}}\n"),
    );
    project
        .sandbox
        .write("sub/.env", "BARE=from-file\nKEY='a$b\nc='\n");
    let command = "docker compose -f sub/compose.yaml build --build-arg BARE web.v2";
    assert_proven(&confirm(&project, command), FAILING);
}
