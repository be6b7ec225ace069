//! Which command is blamed, and how surely, for each kind of evidence.

mod proofs;

use crate::common::{Sandbox, error_line, failed_step, fixture, report};
use serde_json::Value;

fn failure(script: &str, output: &str, code: i32) -> Value {
    report(failed_step(&format!("/bin/sh -c {script}"), output, code))["failures"][0].take()
}

fn verdict(failure: &Value) -> (&str, &str) {
    (
        failure["candidates"][0]["command"].as_str().unwrap(),
        failure["certainty"].as_str().unwrap(),
    )
}

fn guess(script: &str, code: i32) -> String {
    let failure = report(error_line(&format!("/bin/sh -c {script}"), code))["failures"][0].take();
    assert_eq!(failure["certainty"], "guess");
    verdict(&failure).0.to_owned()
}

#[test]
fn real_tools_without_a_trace() {
    let mut cases = 0;
    for case in fixture("untraced")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let failure = report(std::fs::read(case.join("input.log")).unwrap())["failures"][0].take();
        assert_eq!(
            verdict(&failure).0,
            std::fs::read_to_string(case.join("culprit.txt"))
                .unwrap()
                .trim_end(),
            "{}",
            case.display()
        );
        cases += 1;
    }
    assert!(cases > 40);
}

#[test]
fn a_child_that_traces_the_next_command_is_still_the_culprit() {
    let failure = failure(
        "set -ex; ./setup.sh; mkdir -p /opt/a; echo hi; make",
        "+ ./setup.sh\n+ mkdir -p /opt/a\n+ echo installing\n+ test a = b",
        1,
    );
    assert_eq!(verdict(&failure).0, "./setup.sh");
}

#[test]
fn one_record_after_a_tracing_child_is_not_proof() {
    let failure = failure(
        "set -ex; ./setup.sh; make",
        "+ ./setup.sh\n+ cd /src\n+ make",
        2,
    );
    assert_eq!(verdict(&failure), ("./setup.sh", "guess"));
    assert_eq!(failure["candidates"][1]["command"], "make");
}

#[test]
fn output_that_starts_with_a_plus_is_not_a_record() {
    let failure = failure(
        "set -ex; prepare; diff -u a b; make",
        "+ prepare\n+ diff -u a b\n+ one\n+ two\n+ three\n+ four\n+ five",
        1,
    );
    assert_eq!(verdict(&failure).0, "diff -u a b");
}

#[test]
fn the_third_of_three_identical_commands_is_told_by_counting() {
    let failure = failure(
        "set -ex; make -k; make -k; make -k; make -k",
        "+ make -k\n+ make -k\n+ make -k",
        1,
    );
    assert_eq!(
        (&failure["candidates"][0]["offset"], &failure["certainty"]),
        (&27.into(), &"proven".into())
    );
}

#[test]
fn shuffled_and_glued_records_still_align() {
    let failure = failure(
        "set -ex; echo a b | tr a b; printf abc; rmdir /x; make",
        "+ + trecho a b\n a b\nb b\n+ printf abc\nabc+ rmdir /x\nrmdir: failed to remove '/x'",
        1,
    );
    assert_eq!(verdict(&failure).0, "rmdir /x");
}

#[test]
fn nothing_is_proven_where_the_trace_is_off() {
    for (script, output) in [
        ("set -ex; pwd; set +x; two; three", "+ pwd\n+ set +x"),
        ("set -ex; pwd; { two; three; } 2>/dev/null", "+ pwd"),
        ("set -ex; pwd; exec 2>log; two; three", "+ pwd\n+ exec"),
    ] {
        assert_eq!(
            verdict(&failure(script, output, 1)),
            ("two", "guess"),
            "{script}"
        );
    }
}

#[test]
fn a_stored_status_leads_back_to_its_command() {
    let failure = failure(
        "set -x; build; rc=$?; tidy; exit $rc",
        "+ build\n+ rc=3\n+ tidy\n+ exit 3",
        3,
    );
    assert_eq!(verdict(&failure), ("build", "proven"));
}

#[test]
fn a_stored_status_in_a_loop_does_not_exhaust_the_search() {
    let script = "set -ex; for i in a b; do rc=0; job $i || rc=$?; if [ $rc -ne 0 ]; then exit $rc; fi; done; last";
    let failure = failure(
        script,
        "+ rc=0\n+ job a\n+ [ 0 -ne 0 ]\n+ rc=0\n+ job b\n+ [ 0 -ne 0 ]\n+ last",
        1,
    );
    assert_eq!(verdict(&failure), ("last", "proven"));
}

#[test]
fn an_exit_that_no_failure_leads_to_is_itself_the_culprit() {
    let failure = failure(
        "set -x; case $A in x) one;; *) echo \"bad value\"; exit 3;; esac",
        "+ echo bad value\nbad value\n+ exit 3",
        3,
    );
    assert_eq!(verdict(&failure), ("exit 3", "proven"));
    assert_eq!(failure["output"][0], "bad value");
}

#[test]
fn an_error_trap_is_down_to_the_command_that_set_it_off() {
    let log = failed_step(
        "bash -c set -x; trap 'echo oops; exit 9' ERR; pwd; two; three",
        "+ trap 'echo oops; exit 9' ERR\n+ pwd\n+ two\n++ echo oops\n++ exit 9",
        9,
    );
    assert_eq!(verdict(&report(log)["failures"][0]), ("two", "proven"));
}

#[test]
fn a_condition_is_never_a_candidate() {
    let failure =
        report(error_line("bash -ec if [[ -f a ]]; then one; fi; two", 1))["failures"][0].take();
    let names: Vec<_> = failure["candidates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|candidate| &candidate["name"])
        .collect();
    assert_eq!(names, ["two", "one"]);
}

#[test]
fn a_shell_message_split_by_stdout_is_read_whole() {
    let failure = failure(
        "set -e\nmake\necho a >/etc/x/y\n",
        "/bin/sh: 3: built\ncannot create /etc/x/y: Directory nonexistent",
        2,
    );
    assert_eq!(verdict(&failure).0, "echo a >/etc/x/y");
}

#[test]
fn the_first_of_many_writes_to_one_file_is_the_one_that_fails() {
    let failure = failure(
        "echo a >/etc/l && echo b >>/etc/l && echo c >>/etc/l",
        "/bin/sh: 1: cannot create /etc/l: Permission denied",
        2,
    );
    assert_eq!(verdict(&failure), ("echo a >/etc/l", "likely"));
}

#[test]
fn an_error_split_by_stdout_is_shown_whole() {
    let failure = failure(
        "apt-get update && apt-get install -y nope",
        "Building dependency tree...E\nReading state information...\n: Unable to locate package nope",
        100,
    );
    assert_eq!(failure["output"][0], "E: Unable to locate package nope");
}

#[test]
fn the_exit_code_and_the_arguments_rank_a_lone_error() {
    let script = "mkdir -p /src && apt-get install -y git && git clone https://example.org/a && wget https://example.org/b && make && rm -rf /src";
    let expected = [
        (100, "apt-get install -y git"),
        (128, "git clone https://example.org/a"),
        (8, "wget https://example.org/b"),
        (2, "make"),
        (137, "make"),
    ];
    for (code, command) in expected {
        assert_eq!(guess(script, code), command);
    }
    assert_eq!(
        guess("apt-get install -y a && apt-get install -y b=1.2-3", 100),
        "apt-get install -y b=1.2-3"
    );
    assert_eq!(
        guess(
            "curl -Lo a.tgz https://example.org/a && tar xf a.tgz && cd a",
            2
        ),
        "tar xf a.tgz"
    );
    assert_eq!(
        guess("cd /a && sudo -E timeout 60 git fetch && ls", 128),
        "sudo -E timeout 60 git fetch"
    );
}

#[test]
fn an_option_with_a_value_is_not_a_cluster_of_flags() {
    let failure = failure(
        "cmake -B b -DCMAKE_EXE_FLAGS=1 && cmake --build b",
        "CMake Error: The source directory does not exist.",
        1,
    );
    assert_eq!(verdict(&failure).0, "cmake -B b -DCMAKE_EXE_FLAGS=1");
}

#[test]
fn swallowed_failures_are_named_with_their_reason() {
    let reason = |script, output| {
        failure(script, output, 1)["earlier_failures"][0]["reason"]
            .as_str()
            .map(str::to_owned)
    };
    assert!(
        reason(
            "set -e; export V=$(cat /v); test -n \"$V\"",
            "cat: /v: No such file or directory"
        )
        .unwrap()
        .contains("$(...)")
    );
    assert!(
        reason("cat /v | grep -q x", "cat: /v: No such file or directory")
            .unwrap()
            .contains("pipefail")
    );
    assert_eq!(
        reason(
            "(cat /v || true) && test -f x",
            "cat: /v: No such file or directory"
        ),
        None
    );
}

#[test]
fn hints_appear_only_where_they_hold() {
    let hints = |script, output, code| failure(script, output, code)["hints"].to_string();
    assert!(
        hints(
            "apt-get install -y curl",
            "E: Unable to locate package curl",
            100
        )
        .contains("apt-get update")
    );
    let updated = hints(
        "apt-get update && apt-get install -y crul",
        "E: Unable to locate package crul",
        100,
    );
    assert!(
        updated.contains("`crul`") && !updated.contains("apt-get update"),
        "{updated}"
    );
    assert!(hints("./tool", "/bin/sh: 1: ./tool: Exec format error", 126).contains("TARGETARCH"));
    let killed = report("process \"/bin/sh -c mkdir b && make -j64\" did not complete successfully: cannot allocate memory")["failures"][0].take();
    assert_eq!(
        (&killed["kind"], verdict(&killed).0),
        (&"out_of_memory".into(), "make -j64")
    );
    assert!(killed["hints"][0].as_str().unwrap().contains("memory"));
}

#[test]
fn a_project_can_describe_its_own_tools() {
    let (sandbox, error) = (
        Sandbox::new(),
        error_line("/bin/sh -c first && shipit now", 42),
    );
    assert_eq!(
        sandbox.json(&[], error.clone())["failures"][0]["candidates"][0]["name"],
        "first"
    );
    sandbox.write(
        ".runblame.toml",
        "[[tool]]\nid = \"shipit\"\nprograms = [\"shipit\"]\nexit_codes = { 42 = 0.5 }\n",
    );
    assert_eq!(
        sandbox.json(&[], error.clone())["failures"][0]["candidates"][0]["name"],
        "shipit"
    );

    sandbox.write(".runblame.toml", "[[tool]]\nid = \"shipit\"\nrisk = 7\n");
    let done = sandbox.runblame().write_stdin(error).assert().code(2);
    let said = String::from_utf8_lossy(&done.get_output().stderr);
    assert!(
        said.contains(".runblame.toml") && said.contains("line 3") && said.contains("from 0 to 1"),
        "{said}"
    );
}

/// BuildKit's summary drops the lines that arrive with an unfinished last line, and prints that one first.
#[test]
fn a_summary_that_lost_its_last_records_proves_nothing() {
    let error = error_line("bash -c set -ex; cd /; one; two", 3);
    for start in [
        "0.216 no newline\n0.216 no newline",
        "0.216 no newline",
        "0.216 no newline\nnewline",
    ] {
        let paste = format!(
            "------\n > [2/2] RUN set -ex; cd /; one; two:\n{start}\n0.170 + cd /\n------\nERROR: failed to solve: {error}\n"
        );
        let failure = report(paste)["failures"][0].take();
        assert!(
            matches!(verdict(&failure), ("one" | "two", "likely" | "guess")),
            "{start}: {failure}"
        );
    }
}

#[test]
fn a_record_behind_unfinished_output_keeps_the_one_before_from_being_proven() {
    let failure = failure("set -ex; ls; two now; three", "+ ls\n+ 50% donetwo now", 1);
    assert_eq!(verdict(&failure), ("two now", "likely"));
}

#[test]
fn a_quoted_script_is_blamed_as_a_call_unless_it_is_all_there_is() {
    let call = failure(
        "set -ex; pwd; sh -c 'mkdir a && cp b c'; two",
        "+ pwd\n+ sh -c mkdir a && cp b c\ncp: cannot stat 'b'",
        1,
    );
    assert_eq!(verdict(&call), ("sh -c 'mkdir a && cp b c'", "proven"));
    assert_eq!(call["candidates"][0]["inner_line"]["text"], "cp b c");
    assert_eq!(
        verdict(&failure(
            "bash -c 'mkdir a && cp b c'",
            "cp: cannot stat 'b'",
            1
        ))
        .0,
        "cp b c"
    );
}

#[test]
fn a_failed_wait_is_down_to_its_job() {
    let failure = failure(
        "set -ex; make & touch a; wait $!; two",
        "+ touch a\n+ wait 7\n+ make\nmake: *** [all] Error 1",
        2,
    );
    assert_eq!(verdict(&failure), ("make", "likely"));
}

#[test]
fn a_code_that_a_handler_stores_leads_back_to_the_failure() {
    let failure = failure(
        "set -x; rc=0; one || rc=1; two || rc=1; exit $rc",
        "+ rc=0\n+ one\n+ rc=1\n+ two\n+ exit 1",
        1,
    );
    assert_eq!(verdict(&failure), ("one", "proven"));
}

#[test]
fn each_of_two_stored_statuses_leads_back_to_its_command() {
    let script = "set -x; cmake .; a=$?; make; b=$?; exit $a";
    let failure = failure(script, "+ cmake .\n+ a=3\n+ make\n+ b=0\n+ exit 3", 3);
    assert_eq!(verdict(&failure), ("cmake .", "proven"));
}

#[test]
fn the_name_never_puts_a_wrappers_failure_on_what_it_wraps() {
    let name = |script, output, code| failure(script, output, code)["candidates"][0]["name"].take();
    assert_eq!(
        name("sudo apt-get update", "/bin/sh: 1: sudo: not found", 127),
        "sudo"
    );
    assert_eq!(name("timeout 1 sleep 5", "", 124), "timeout sleep");
    assert_eq!(
        name("python3 -m pip install a", "", 1),
        "python3 -m pip install"
    );
    assert_eq!(
        name(
            "su nobody2 -c 'make install'",
            "su: user nobody2 does not exist",
            1
        ),
        "su"
    );
}

#[test]
fn a_construct_that_never_closes_is_blamed_at_its_first_word() {
    for separator in ["; ", " && "] {
        let script = ["mkdir /a", "if [ -d /a ]; then echo yes fi", "echo done"].join(separator);
        let told = failure(
            &script,
            "/bin/sh: 1: Syntax error: end of file unexpected (expecting \"fi\")",
            2,
        );
        assert_eq!(
            (&told["candidates"][0]["name"], &told["basis"]),
            (&"if".into(), &"syntax".into())
        );
        assert!(guess(&script, 2).starts_with("if "));
    }
}

#[test]
fn each_of_several_swallowed_failures_is_found() {
    let failure = failure(
        "cd /nope\ncp /a /b\nchmod +x /b\n",
        "/bin/sh: 1: cd: can't cd to /nope\ncp: cannot stat '/a': No such file or directory\nchmod: cannot access '/b'",
        1,
    );
    assert_eq!(failure["earlier_failures"][1]["command"], "cp /a /b");
}

#[test]
fn sigpipe_is_the_writers() {
    let failure = report(error_line(
        "bash -o pipefail -c tr -dc a-z </dev/urandom | head -c 12",
        141,
    ))["failures"][0]
        .take();
    assert_eq!(failure["candidates"][0]["name"], "tr");
    assert!(
        failure["candidates"][0]["probability"].as_f64() > Some(0.9)
            && failure["cause"]["summary"]
                .as_str()
                .unwrap()
                .contains("SIGPIPE")
    );
}

#[test]
fn hints_that_need_the_dockerfile() {
    let hint = |dockerfile: &str, arguments: &str, output, code| {
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", dockerfile);
        sandbox.json(
            &[],
            failed_step(&format!("/bin/sh -c {arguments}"), output, code),
        )["failures"][0]["hints"]
            .to_string()
    };
    let (script, unset) = ("set -u; touch $V", "/bin/sh: 1: V: parameter not set");
    assert!(
        hint(
            &format!("ARG V=1\nFROM a\nRUN {script}\n"),
            script,
            unset,
            2
        )
        .contains("`ARG` is not passed on")
    );
    assert!(!hint(&format!("FROM a\nARG V\nRUN {script}\n"), script, unset, 2).contains("ARG"));
    for (variable, is_hinted) in [("$D", true), ("\\$D", false)] {
        let heredoc = format!("<<EOF bash -e\nD=/a\nls {variable}\nEOF");
        assert_eq!(
            hint(
                &format!("FROM a\nRUN {heredoc}\n"),
                &heredoc,
                "ls: cannot access",
                2
            )
            .contains("not quoted"),
            is_hinted
        );
    }
    assert!(
        hint(
            "",
            "chmod +x /s.sh && /s.sh",
            "/bin/sh: 1: /s.sh: not found",
            127
        )
        .contains("interpreter")
    );
}

#[test]
fn running_out_of_tries_is_down_to_what_was_tried() {
    let turn = |rest: &str| format!("+ fetch a\nfetch: refused\n{rest}");
    let loops = [
        (
            "for i in 1 2; do fetch a && exit 0; sleep 1; done; echo gave up; exit 1",
            turn("+ sleep 1\n").repeat(2) + "+ echo gave up\n+ exit 1",
        ),
        (
            "n=0; until fetch a; do n=$((n+1)); [ $n -lt 1 ] || exit 1; done",
            format!("+ n=0\n{}", turn("+ n=1\n+ [ 1 -lt 1 ]\n+ exit 1")),
        ),
        (
            "for i in 1; do fetch a && break; [ $i -eq 1 ] && exit 1; done; next",
            turn("+ [ 1 -eq 1 ]\n+ exit 1"),
        ),
    ];
    for (script, output) in loops {
        assert_eq!(
            verdict(&failure(&format!("set -x; {script}"), &output, 1)).0,
            "fetch a",
            "{script}"
        );
    }
}

#[test]
fn an_exit_behind_a_flag_is_not_proven_and_the_failure_is_named() {
    let output = "+ ls /no\nls: cannot access '/no'\n+ f=1\n+ [ 1 = 1 ]\n+ exit 1";
    let failure = failure(
        "set -x; ls /no || f=1; if [ \"$f\" = 1 ]; then exit 1; fi",
        output,
        1,
    );
    assert_eq!(
        (
            &failure["certainty"],
            &failure["earlier_failures"][0]["command"]
        ),
        (&"likely".into(), &"ls /no".into())
    );
}

fn first_suspect(script: &str, output: &str, exit_code: i32) -> String {
    let report = report(failed_step(
        &format!("/bin/sh -c {script}"),
        output,
        exit_code,
    ));
    report["failures"][0]["candidates"][0]["command"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_install_of_staples_is_safer_than_its_update() {
    let suspect = |install: &str| {
        let error = error_line(
            &format!("/bin/sh -c apt-get update && apt-get install -y {install}"),
            100,
        );
        report(format!("ERROR: failed to solve: {error}"))["failures"][0]["candidates"][0]["name"]
            .take()
    };
    assert_eq!(
        [suspect("git curl"), suspect("git libwidget3-dev=1.2")],
        ["apt-get update", "apt-get install"]
    );
}

#[test]
fn what_the_error_is_about_says_whose_it_is() {
    let traceback = "Traceback (most recent call last):\n  File \"/venv/bin/widget\", line 5, in <module>\nImportError: no kit";
    let berry = "➤ YN0000: ┌ Link step\n➤ YN0000: └ Completed\n➤ YN0000: · Done in 0s 90ms";
    let apt = "Reading package lists...\nE: Unable to locate package libwidget-dev";
    for (script, output, exit_code, expected) in [
        (
            "widget collect && python -m compileall .",
            traceback,
            1,
            "widget collect",
        ),
        (
            "dnf -y upgrade && dnf install -y git",
            "Failed to download metadata (baseurl: x) for repository",
            1,
            "dnf -y upgrade",
        ),
        (
            "apk upgrade && apk add git",
            "ERROR: Not continuing due to stale/unavailable repositories.",
            99,
            "apk upgrade",
        ),
        (
            "widget setup && widget build",
            &traceback.replace("\nImp", "\n    from widget import main\nImp"),
            1,
            "widget setup",
        ),
        (
            "conda env create && pip install a",
            "Pip subprocess error:\nERROR: No matching distribution found for b\nCondaEnvException: Pip failed",
            1,
            "conda env create",
        ),
        (
            "composer install --no-scripts && composer dump-autoload",
            "Script a handling the post-autoload-dump event returned with error code 1",
            1,
            "composer dump-autoload",
        ),
        ("yarn install && yarn build", berry, 1, "yarn build"),
        (
            "curl -fsS https://example.org/setup | bash && apt-get install -y git",
            apt,
            100,
            "bash",
        ),
    ] {
        assert_eq!(first_suspect(script, output, exit_code), expected);
    }
}

#[test]
fn a_fatal_error_at_the_end_of_a_cut_log_is_likely_the_end() {
    let log = " > [2/3] RUN set -ex; curl -fO https://example.org/a; tar xf a; make:\n#5 0.1 + curl -fO https://example.org/a\n#5 0.8 curl: (22) The requested URL returned error: 404";
    assert_eq!(report(log)["failures"][0]["certainty"], "likely");
}
