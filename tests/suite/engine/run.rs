use std::time::Duration;

use rexpect::process::WaitStatus;
use serde_json::Value;

use super::project::{BUILD, Project, assert_has, changes, culprit};
use super::support;

/// On stdout, `one` could land in the middle of the next trace record.
const FAILS: &str = "RUN set -x; echo one >&2 && ls /missing && echo two";
const HEADLINE: &str = "error: `ls` failed: `/missing` does not exist";

#[test]
fn a_failure_keeps_its_output_and_status_and_gains_a_report() {
    let Some(project) = Project::new(FAILS) else {
        return;
    };
    let done = project.runblame(&format!("run -- {BUILD}"));
    assert_eq!((done.code, done.stdout.as_str()), (Some(1), ""));
    let (build, report) = done.stderr.split_once(HEADLINE).unwrap();
    assert_has(build, "did not complete successfully");
    assert_has(report, "Dockerfile:3:29");
}

#[test]
fn a_quiet_failure_is_explained_from_the_builders_record() {
    let Some(project) = Project::new(FAILS) else {
        return;
    };
    for flag in ["-q", "--progress=quiet"] {
        let done = project.runblame(&format!("run --format json -- {BUILD} {flag}"));
        let report = report_in(&done.stderr);
        assert_eq!(culprit(&report), "ls /missing");
        assert_eq!(report["failures"][0]["certainty"], "proven", "{flag}");
    }
}

#[test]
fn stdout_belongs_to_the_build() {
    let Some(project) = Project::new("RUN echo hi >/f\nFROM scratch\nCOPY --from=0 /f /") else {
        return;
    };
    let quiet = project.runblame("run -- docker build --network=host -q .");
    assert_eq!((quiet.code, quiet.stderr.as_str()), (Some(0), ""));
    assert!(quiet.stdout.starts_with("sha256:") && quiet.stdout.lines().count() == 1);

    let archive = project.runblame("run -- docker build --network=host -o - .");
    let mut archive = tar::Archive::new(archive.stdout.as_bytes());
    let first = archive.entries().unwrap().next().unwrap().unwrap();
    assert_eq!(&*first.path_bytes(), b"f");
}

#[test]
fn a_dockerfile_or_a_context_can_come_on_stdin() {
    let Some(project) = Project::new("") else {
        return;
    };
    let dockerfile = support::dockerfile(FAILS);
    let mut context = tar::Builder::new(Vec::new());
    for (name, content) in [
        ("Dockerfile", dockerfile.as_bytes()),
        ("large", &vec![1; 5 << 20]),
    ] {
        let path = project.sandbox.write(name, content);
        context.append_path_with_name(path, name).unwrap();
    }
    for (flags, input) in [
        ("-f - .", dockerfile.into_bytes()),
        ("-", context.into_inner().unwrap()),
    ] {
        let done = project.runblame_with_input(
            &format!("run -- docker build --network=host {flags}"),
            input,
        );
        assert_has(&done.stderr, HEADLINE);
    }
}

#[test]
fn bake_and_compose_are_explained() {
    let Some(project) = Project::new(FAILS) else {
        return;
    };
    project.add_compose_file("");
    for command in [
        "docker buildx bake --allow network.host",
        "docker compose build",
    ] {
        let done = project.runblame(&format!("run -- {command}"));
        assert_eq!(done.code, project.docker(command).code);
        assert_has(&done.stderr, HEADLINE);
    }
}

#[test]
fn trouble_in_runblame_leaves_the_status_alone() {
    let Some(project) = Project::new("RUN true") else {
        return;
    };
    std::fs::write(project.sandbox.history(), "a file where a folder belongs").unwrap();
    assert_eq!(project.runblame(&format!("run -- {BUILD}")).code, Some(0));

    project
        .sandbox
        .write("Dockerfile", support::dockerfile(FAILS));
    project.sandbox.write(".runblame.toml", "[[[");
    let done = project.runblame(&format!("run -- {BUILD}"));
    assert_eq!(done.code, Some(1));
    assert_has(&done.stderr, "runblame: cannot read .runblame.toml");
}

#[test]
fn a_terminal_keeps_its_live_progress() {
    let Some(project) = Project::new(FAILS) else {
        return;
    };
    project.add_compose_file("");
    for command in [BUILD, "docker compose build"] {
        let screen = project
            .on_terminal(&format!("run -- {command}"))
            .exp_eof()
            .unwrap();
        assert_has(&screen, "[+] Building");
        assert_has(&screen, HEADLINE);
        assert!(!screen.contains("\r\r\n"));
    }
}

#[test]
fn ctrl_c_stops_the_build_as_it_would_alone() {
    let Some(project) = Project::new("RUN echo $((6 * 7))-started && sleep 50") else {
        return;
    };
    let mut terminal = project.on_terminal(&format!("run -- {BUILD}"));
    terminal.exp_string("42-started").unwrap();
    terminal.send_control('c').unwrap();
    let rest = terminal.exp_eof().unwrap();
    assert_has(&rest, "context canceled");
    assert!(!rest.contains("error: "), "{rest}");
    assert!(matches!(
        terminal.process().wait().unwrap(),
        WaitStatus::Exited(_, 130)
    ));
}

const BREAKS_BY_ARGUMENT: &str = "ARG FOLDER=/etc\nRUN echo said-$((6 * 7)) && ls -d $FOLDER";

fn report_in(stderr: &str) -> Value {
    serde_json::from_str(&stderr[stderr.find("\n{").unwrap()..]).unwrap()
}

#[test]
fn the_second_failure_has_a_good_run_to_compare_with() {
    for command in ["docker build . --network=host", "docker compose build"] {
        let Some(project) = Project::new(BREAKS_BY_ARGUMENT) else {
            return;
        };
        project.add_compose_file("");
        assert_eq!(
            project
                .runblame(&format!("run -- {command} --build-arg FOLDER=/usr"))
                .code,
            Some(0)
        );
        let broken = project.runblame(&format!(
            "run --format json -- {command} --build-arg FOLDER=/missing"
        ));
        assert_eq!(
            changes(&report_in(&broken.stderr), "argument"),
            [("/usr", "/missing")]
        );
    }
}

#[test]
fn output_that_the_screen_left_out_is_recorded_all_the_same() {
    for flags in ["--progress=auto", "--quiet"] {
        let Some(project) = Project::new(BREAKS_BY_ARGUMENT) else {
            return;
        };
        let mut terminal = project.on_terminal(&format!("run -- {BUILD} {flags}"));
        terminal.exp_eof().unwrap();
        let is_recorded = |_| {
            std::thread::sleep(Duration::from_millis(200));
            project.runblame("history show").stdout.contains("said-42")
        };
        assert!((0..100).any(is_recorded), "{flags}");
    }
}

#[test]
fn a_value_that_only_the_builder_saw_is_neither_kept_nor_printed() {
    let Some(project) = Project::new("ARG ICONS V\nRUN echo \"$ICONS\" >/k\nRUN test $V = 1")
    else {
        return;
    };
    let build =
        |icons, version| format!("{BUILD} -q --build-arg ICONS={icons} --build-arg V={version}");
    project.docker(&build("Ga81LLq0Pw3x", 1)["docker ".len()..]);
    project.runblame(&format!("last --record -- {BUILD}"));
    let kept = project.runblame("history show").stdout;
    assert_has(&kept, "--build-arg ICONS=***");
    let said = project
        .runblame(&format!("run -- {}", build("Gb81LLq0Pw3x", 2)))
        .stderr;
    assert_has(&said, "*** → ***");
    assert!(!(kept + &said).contains("81LLq0"), "{said}");
}
