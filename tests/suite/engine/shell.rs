use rexpect::process::WaitStatus;

use super::project::{BUILD, Done, Project, assert_has};
use super::support;

const SCRIPT: &str = r#"ARG GIVEN
USER nobody
RUN <<"EOF" SHELL -e
trap 'rm -rf /tmp/work' EXIT
mkdir /tmp/work && cd /tmp/work
own="it's mine"
check() {
    touch "before-$1"
    test "$1" != two
    touch "after-$1"
}
for turn in one two three; do (check $turn); done
EOF"#;

fn shell(project: &Project, input: &str) -> Done {
    project.runblame_with_input(
        "shell -- docker build --network=host --build-arg GIVEN=given .",
        input,
    )
}

#[test]
fn the_shell_has_the_state_before_the_failing_command() {
    let Some(project) = Project::new("") else {
        return;
    };
    for program in ["bash", "dash", "busybox ash"] {
        project.sandbox.write(
            "Dockerfile",
            support::dockerfile(&SCRIPT.replace("SHELL", program)),
        );
        let done = shell(
            &project,
            "echo $(id -un) $PWD $GIVEN $own $turn $1 *\nrerun\necho $?\nexit 7\n",
        );
        assert_eq!(
            done.stdout,
            "nobody /tmp/work given it's mine two two after-one before-one before-two\n1\n",
            "{program}: {}",
            done.stderr
        );
        assert_eq!(done.code, Some(7));
        assert_has(&done.stderr, r#"test "$1" != two"#);
    }
}

#[test]
fn a_pipeline_is_ready_to_run_whole() {
    let Some(project) = Project::new("RUN x=word; echo $x | tee /seen | grep -q other") else {
        return;
    };
    assert_eq!(
        shell(&project, "ls /seen\nrerun\ncat /seen\n").stdout,
        "word\n"
    );
}

#[test]
fn a_program_run_without_a_shell_opens_before_the_instruction() {
    let Some(project) = Project::new("ARG GIVEN\nRUN [\"ls\", \"/not there\"]") else {
        return;
    };
    assert_eq!(
        shell(&project, "echo $GIVEN; touch '/not there'\nrerun\n").stdout,
        "given\n/not there\n"
    );
}

#[test]
fn nothing_that_could_hold_a_secret_is_saved() {
    let Some(project) = Project::new("") else {
        return;
    };
    project.sandbox.write("key", "TOKEN=hunter2\n");
    for (options, reading) in [
        ("type=secret,id=key", "TOKEN=none; . /run/secrets/key"),
        ("id=key,type=secret", "f=/run/secrets/key; set -- $(cat $f)"),
        (
            "type=secret,id=key",
            "cp /run/secrets/key /tmp/rc; trap 'rm /tmp/rc' EXIT",
        ),
        ("type=$KIND,id=key,dst=/k", "read -r copy </k"),
    ] {
        let step = format!("ARG KIND=secret\nRUN --mount={options} {reading}; ls /missing");
        project
            .sandbox
            .write("Dockerfile", support::dockerfile(&step));
        let done = project.runblame_with_input(
            "shell -- docker build --network=host --secret id=key,src=key .",
            "echo $KIND; set | grep hunter; grep -rs hunter /tmp /var/tmp",
        );
        assert_eq!(done.stdout, "secret\n", "{step}\n{}", done.stderr);
        assert_has(
            &done.stderr,
            "none of the step's variables or files are saved",
        );
        assert_has(&done.stderr, "before the whole instruction");
    }
}

#[test]
fn a_retried_command_is_stopped_at_its_last_try() {
    let Some(project) = Project::new(
        "RUN retry() { n=0; until \"$@\"; do n=$((n+1)); if [ $n -ge 3 ]; then return 1; fi; done; }; retry true; retry ls /missing",
    ) else {
        return;
    };
    let done = shell(
        &project,
        "echo $n $RUNBLAME_COMMAND; touch /missing\nrerun\n",
    );
    assert_eq!(done.stdout, "2 \"$@\"\n/missing\n");
}

#[test]
fn compose_services_open_too() {
    let Some(project) = Project::new("RUN x=1; test $x = 2") else {
        return;
    };
    project.add_compose_file("");
    assert_eq!(
        project
            .runblame_with_input("shell -- docker compose build", "echo $x")
            .stdout,
        "1\n"
    );
}

#[test]
fn a_build_that_passes_has_no_moment_to_stop_at() {
    let Some(project) = Project::new("RUN true") else {
        return;
    };
    let done = shell(&project, "echo opened");
    assert_eq!((done.code, done.stdout.as_str()), (Some(1), ""));
}

#[test]
fn on_a_terminal_it_is_interactive_and_leaves_no_image() {
    let Some(project) = Project::new("") else {
        return;
    };
    // Up recalls the command in bash.
    for (program, again) in [("bash", "\x1b[A"), ("sh", "rerun")] {
        let instruction =
            format!("RUN <<'EOF' {program} -e\ncd /etc; n=6\nls /missing-$((n * 7))\nEOF");
        project
            .sandbox
            .write("Dockerfile", support::dockerfile(&instruction));
        let mut terminal = project.on_terminal(&format!("shell -- {BUILD}"));
        let (_, image) = terminal.exp_regex("runblame-shell-[0-9a-f]{16}").unwrap();
        let is_there = || project.docker(&format!("image inspect {image}")).code == Some(0);
        terminal.exp_string("runblame:/etc>").unwrap();
        assert!(is_there());
        terminal.send_line(again).unwrap();
        terminal.exp_string("cannot access '/missing-42'").unwrap();
        terminal
            .send_line("sh -c 'echo $((7 * 7)) sheep; exec sleep 50'")
            .unwrap();
        terminal.exp_string("49 sheep").unwrap();
        terminal.send_control('c').unwrap();
        terminal.exp_string("runblame:/etc>").unwrap();
        terminal.send_line("exit 0").unwrap();
        terminal.exp_eof().unwrap();
        assert!(matches!(
            terminal.process().wait().unwrap(),
            WaitStatus::Exited(_, 0)
        ));
        assert!(!is_there());
    }
}

#[test]
fn what_a_bind_mount_lent_is_there() {
    let step = "RUN --mount=type=bind,source=conf,target=/c --mount=source=conf/a,target=/one cat /c/a && ls /missing";
    let Some(project) = Project::new(step) else {
        return;
    };
    project.sandbox.write("conf/a", "lent\n");
    let done =
        project.runblame_with_input("shell -- docker build --network=host .", "cat /c/a /one");
    assert_eq!(done.stdout, "lent\nlent\n", "{}", done.stderr);
}
