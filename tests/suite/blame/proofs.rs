//! Logs that tempt a wrong proof, or a wrong answer at high odds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{failure, verdict};
use crate::common::{Sandbox, failed_step, fixture, report};

fn captured(name: &str) -> Value {
    let log = std::fs::read(fixture(&format!("traced/{name}/input.log"))).unwrap();
    report(log)["failures"][0].take()
}

fn under_bash(script: &str, output: &str, code: i32) -> Value {
    report(failed_step(&format!("bash -c {script}"), output, code))["failures"][0].take()
}

#[test]
fn a_script_that_could_have_traced_the_next_command_stays_a_rival() {
    let failure = captured("child-with-same-command");
    assert_eq!(verdict(&failure), ("cp \"$CONFIG\" /tmp/", "likely"));
    assert!(failure["candidates"][0]["probability"].as_f64() < Some(0.9));
    assert_eq!(failure["candidates"][1]["command"], "/setup.sh");
}

#[test]
fn every_way_of_calling_a_script_keeps_it_a_rival() {
    for call in [
        "./a",
        "a.sh",
        "own-tool",
        "bash a",
        ". ./a",
        "sudo -u app ./a",
        "timeout 5 ./a",
    ] {
        let failure = failure(
            &format!("set -ex; {call}; cd /; make"),
            &format!("+ {call}\n+ cd /\n+ make\nmake: *** Error 1"),
            2,
        );
        assert_eq!(verdict(&failure), ("make", "likely"), "{call}");
    }
}

#[test]
fn a_long_run_of_the_steps_own_commands_rules_a_script_out() {
    let commands = ["./a", "cd /", "mkdir b", "cd b", "./configure", "make"];
    let trace = commands.map(|command| format!("+ {command}\n")).concat();
    let failure = failure(&format!("set -ex; {}", commands.join("; ")), &trace, 2);
    assert_eq!(verdict(&failure), ("make", "proven"));
}

#[test]
fn a_tool_file_has_no_say_in_a_proof() {
    let (sandbox, log) = (
        Sandbox::new(),
        failed_step(
            "/bin/sh -c set -ex; prep; make",
            "+ prep\n+ cd /src\n+ make",
            2,
        ),
    );
    assert_eq!(
        verdict(&sandbox.json(&[], log.clone())["failures"][0]),
        ("make", "likely")
    );
    sandbox.write(
        ".runblame.toml",
        "[[tool]]\nid = \"prep\"\nprograms = [\"prep\"]\ntalks = \"never\"\n",
    );
    assert_eq!(
        verdict(&sandbox.json(&[], log)["failures"][0]),
        ("make", "likely")
    );
}

#[test]
fn a_replayed_log_is_not_the_trace_of_the_handler() {
    assert_eq!(verdict(&captured("replayed-log")), ("ls /nope", "likely"));
}

#[test]
fn a_handler_that_fails_itself_leaves_the_blame_where_it_was() {
    let failure = captured("failing-handler");
    assert_eq!(verdict(&failure), ("./configure", "proven"));
    assert_eq!(failure["output"][0], "/bin/sh: 1: ./configure: not found");
    assert_eq!(failure["candidates"][0]["handled"], true);
}

#[test]
fn a_fallback_that_fails_is_the_culprit() {
    let failure = failure(
        "set -ex; make || { cmake .; exit 0; }",
        "+ make\n+ cmake .",
        1,
    );
    assert_eq!(verdict(&failure), ("cmake .", "proven"));
}

#[test]
fn a_record_at_the_end_of_a_long_line_is_found() {
    let output = format!("+ cat a\n{}+ grep -q zz a", "1 + 2,".repeat(3000));
    let failure = failure("set -ex; cat a; grep -q zz a; echo done", &output, 1);
    assert_eq!(verdict(&failure), ("grep -q zz a", "likely"));
}

#[test]
fn a_wait_whose_record_is_scattered_is_down_to_its_job() {
    assert_eq!(
        verdict(&captured("scattered-wait")),
        ("cat /nope /nope2", "likely")
    );
}

#[test]
fn a_new_prompt_does_not_end_the_trace_at_the_command_before() {
    let output = "+ touch a\n> PS4=> \n> touch b\n> ls /nope\nls: cannot access '/nope'";
    let failure = failure(
        "set -ex; touch a; PS4='> '; touch b; ls /nope; echo b",
        output,
        2,
    );
    assert_eq!(verdict(&failure), ("ls /nope", "likely"));
}

#[test]
fn a_function_sees_the_status_of_the_command_before_its_call() {
    assert_eq!(
        verdict(&captured("cleanup-trap")),
        ("grep -q zz /etc/passwd", "proven")
    );
    let script = "set -x; check() { [ $? -eq 0 ] || exit 1; }; ls /nope; check; echo done";
    let failure = failure(script, "+ ls /nope\n+ check\n+ [ 2 -eq 0 ]\n+ exit 1", 1);
    assert_eq!(verdict(&failure), ("ls /nope", "proven"));
}

#[test]
fn every_declaration_can_save_a_status() {
    for builtin in ["export", "readonly", "declare", "typeset"] {
        let script = format!("set -x; ls /nope; {builtin} rc=$?; echo tidy; exit $rc");
        let output = format!("+ ls /nope\n+ {builtin} rc=2\n+ echo tidy\n+ exit 2");
        assert_eq!(
            verdict(&under_bash(&script, &output, 2)),
            ("ls /nope", "proven"),
            "{builtin}"
        );
    }
}

#[test]
fn an_error_trap_does_not_blame_a_command_that_never_ran() {
    let script = "set -x; trap 'exit 2' ERR; ls bad && ls a; ls bad 2";
    let failure = under_bash(
        script,
        "+ trap 'exit 2' ERR\n+ ls bad\n+ ls bad 2\n++ exit 2",
        2,
    );
    assert_eq!(verdict(&failure), ("ls bad 2", "proven"));
}

#[test]
fn a_comment_has_no_say() {
    let failure = failure(
        "set -x\n# check $? later\necho start\nexit 3\n",
        "+ echo start\nstart\n+ exit 3",
        3,
    );
    assert_eq!(verdict(&failure), ("exit 3", "proven"));
}

#[test]
fn a_quoted_script_is_entered_behind_any_wrapper() {
    for wrapper in ["env", "timeout 60", "nohup", "stdbuf -oL", "chroot /"] {
        let failure = failure(
            &format!("{wrapper} sh -c 'true && ls /nope'"),
            "ls: cannot access '/nope'",
            2,
        );
        assert_eq!(verdict(&failure).0, "ls /nope", "{wrapper}");
    }
}

#[test]
fn the_call_that_failed_is_named_and_not_an_earlier_one() {
    let script = "set -e\nf() { ls /nope; }\nf 2>/dev/null || true\necho once more\nf\n";
    let failure = failure(script, "once more\nls: cannot access '/nope'", 2);
    assert_eq!(failure["candidates"][0]["call_chain"][0]["line"], 5);
}

#[test]
fn a_function_that_is_passed_by_name_is_entered() {
    let script = "set -ex; twice() { \"$@\" || \"$@\"; }; fetch() { curl -f a; }; twice fetch";
    let once = "+ fetch\n+ curl -f a\ncurl: (22) The requested URL returned error: 404\n";
    let failure = failure(script, &format!("+ twice fetch\n{once}{once}"), 22);
    assert_eq!(verdict(&failure).0, "curl -f a");
}

#[test]
fn a_trace_that_no_run_gives_makes_a_guess() {
    let failure = failure(
        "set -ex; mkdir a; cd a; make; make install",
        "+ mkdir a\n+ make\nmake: *** Error 1",
        2,
    );
    assert_eq!(verdict(&failure), ("make", "guess"));
    assert!(
        failure["candidates"][0]["evidence"]
            .to_string()
            .contains("no run of the script")
    );
}

#[test]
fn a_failure_past_the_end_of_a_shortened_script_is_not_put_on_what_is_left() {
    let failure = captured("shortened-script");
    assert_eq!(failure["candidates"], Value::Array(Vec::new()));
    assert!(
        failure["notes"][0]
            .as_str()
            .unwrap()
            .contains("part of the script that is missing")
    );
}

#[test]
fn output_that_arrives_late_in_bulk_does_not_move_the_blame_past_the_trace() {
    let units = |from: u32| String::from_iter((from..from + 900).map(|n| format!("unit {n}\n")));
    let output = format!(
        "+ seq 9\n{}[output clipped, log limit 200KiB/s reached]\n\
         + ls /a\nls: cannot access '/a': No such file or directory\n{}",
        units(0),
        units(5000)
    );
    let failure = failure("set -ex; seq 9; ls /a; mkdir b; own-tool", &output, 2);
    assert_eq!(verdict(&failure), ("ls /a", "likely"));
    assert!(failure["candidates"][0]["probability"].as_f64() > Some(0.9));
}

#[test]
fn a_command_that_runs_the_projects_code_or_reports_a_failure_stays_a_rival() {
    for (call, last_words) in [
        ("perl b.pl", ""),
        ("git commit", ""),
        ("find . -exec ./fix {} +", ""),
        ("diff a b", ""),
        ("make", "make: *** [Makefile:2: all] Error 1"),
        ("cat a b", "cat: b: No such file or directory"),
    ] {
        let output = format!("+ {call}\n+ cp app /bin\n{last_words}");
        let failure = failure(&format!("set -ex; {call}; cp \"$BIN\" /bin"), &output, 1);
        let candidates = failure["candidates"].as_array().unwrap();
        let commands = BTreeSet::from_iter(candidates.iter().map(|it| it["command"].as_str()));
        assert_eq!(commands, [Some(call), Some("cp \"$BIN\" /bin")].into());
    }
}

#[test]
fn a_call_that_runs_none_of_the_projects_code_is_ruled_out() {
    for call in [
        "git clone url",
        "find . -exec rm {} +",
        "python3 --version",
        "make",
    ] {
        let failure = failure(
            &format!("set -ex; {call}; cp a b"),
            &format!("+ {call}\n+ cp a b"),
            1,
        );
        assert_eq!(verdict(&failure), ("cp a b", "proven"), "{call}");
    }
}

#[test]
fn after_a_sourced_file_any_name_can_be_a_function() {
    let failure = under_bash(
        "set -ex; . ./a; curl b; mkdir $c",
        "+ . ./a\n+ curl b\n+ mkdir /x",
        1,
    );
    assert_eq!(verdict(&failure), ("mkdir $c", "likely"));
    assert_eq!(failure["candidates"][1]["command"], "curl b");
}

#[test]
fn eval_stays_a_rival_when_it_ran_the_next_commands_twin() {
    let failure = under_bash(
        "set -ex; eval $c; make",
        "+ eval make\n++ make\nmake: *** Error 1",
        2,
    );
    assert_eq!(failure["candidates"][1]["command"], "eval $c");
    assert!(failure["candidates"][1]["probability"].as_f64() > Some(0.1));
}

#[test]
fn the_head_of_a_loop_can_fail() {
    let script = "set -eu; dpkg --version; for p in $ALL; do echo $p; done";
    let failure = failure(
        script,
        "Debian 'dpkg' 1.21\n/bin/sh: 1: ALL: parameter not set",
        2,
    );
    assert_eq!(verdict(&failure).0, "for p in $ALL");
}

#[test]
fn a_trace_in_an_untraced_step_is_a_scripts() {
    let output = "+ apt-get update\nReading package lists...\n+ apt-get install -y a\n\
                  Reading package lists...\nE: Unable to locate package a";
    let failure = failure(
        "sh i.sh && apt-get update && apt-get install -y $P",
        output,
        100,
    );
    assert_eq!(verdict(&failure).0, "sh i.sh");
}

#[test]
fn a_negated_command_that_succeeds_is_not_said_to_have_failed() {
    let failure = failure("set -x; ! grep -q a b", "+ grep -q a b", 1);
    let culprit = &failure["candidates"][0];
    assert_eq!(
        (&culprit["name"], &culprit["handled"]),
        (&"! grep".into(), &false.into())
    );
}

#[test]
fn no_mark_says_how_a_job_ended_or_that_the_script_outlived_its_handler() {
    let state = |failure: &Value, line: usize| failure["script"]["rows"][line - 1]["state"].clone();
    let job = failure(
        "set -ex\nmake &\nwait\ntest -f a",
        "+ make\n+ wait\n+ test -f a",
        1,
    );
    assert_eq!(
        (state(&job, 2), state(&job, 3)),
        (Value::Null, "ran".into())
    );
    let output = "+ ls a\nls: cannot access 'a'\n+ cat log\ncat: log: No such file or directory";
    let handler = failure("set -ex\nls a || {\ncat log\nexit 1\n}", output, 1);
    assert_eq!(verdict(&handler), ("ls a", "proven"));
    assert_eq!(
        (state(&handler, 2), state(&handler, 3)),
        ("failed".into(), Value::Null)
    );
}

#[test]
fn arithmetic_and_read_only_variables_stop_the_shell_where_they_fail() {
    for (script, said, culprit) in [
        (
            "echo $((4 / N)); ls /",
            "arithmetic expression: division by zero: \"4 / N\"",
            "echo $((4 / N))",
        ),
        ("readonly A=1; A=2; test -f z", "A: is read only", "A=2"),
    ] {
        let failure = failure(script, &format!("/bin/sh: 1: {said}"), 2);
        assert_eq!(verdict(&failure).0, culprit);
    }
}

#[test]
fn bash_goes_on_to_the_next_line_after_a_bad_substitution() {
    let output = "bash: line 1: 1 / 0: division by 0 (error token is \"0\")\nls: cannot access 'a'";
    let failure = under_bash("echo $((1 / 0))\nls a\n", output, 2);
    assert_eq!(verdict(&failure), ("ls a", "likely"));
}

#[test]
fn an_unknown_error_of_the_shell_does_not_convict_the_command_before() {
    for (command, said) in [
        ("make -j$((MEM / 2))", "/bin/sh: 1: Illegal number: 2G"),
        ("make >&3", "/bin/sh: 3: Bad file descriptor"),
    ] {
        let script = format!("set -ex; apt-get update; {command}");
        let failure = failure(
            &script,
            &format!("+ apt-get update\nReading package lists...\n{said}"),
            2,
        );
        assert_eq!(verdict(&failure), (command, "likely"));
    }
}

#[test]
fn a_status_is_followed_through_a_default_an_error_trap_and_a_branching_handler() {
    for (script, handling) in [
        ("make || rc=$?; exit ${rc:-0}", "+ rc=1\n+ exit 1"),
        ("trap rc=1 ERR; make; exit $rc", "++ rc=1\n+ exit 1"),
        (
            "make || if [ -f a ]; then exit 2; else exit 1; fi",
            "+ '[' -f a ']'\n+ exit 1",
        ),
    ] {
        let trap = if script.starts_with("trap") {
            "+ trap rc=1 ERR\n"
        } else {
            ""
        };
        let failure = under_bash(
            &format!("set -x; {script}"),
            &format!("{trap}+ make\n{handling}"),
            1,
        );
        assert_eq!(verdict(&failure), ("make", "proven"), "{script}");
    }
}

#[test]
fn a_test_that_may_only_pass_a_failure_on_is_not_proven() {
    for (script, output, last) in [
        (
            "make || [ \"$MAY_FAIL\" ] || exit 1",
            "+ make\n+ [  ]\n+ exit 1",
            "[ \"$MAY_FAIL\" ]",
        ),
        (
            "make || ok=false; $ok || exit 1",
            "+ make\n+ ok=false\n+ false\n+ exit 1",
            "$ok",
        ),
        (
            "make || ok=false; $ok || exit 1",
            "[output clipped, log limit 2MiB reached]\n+ false\n+ exit 1",
            "$ok",
        ),
    ] {
        let failure = failure(&format!("set -x; {script}"), output, 1);
        assert_eq!(verdict(&failure), (last, "likely"), "{script}");
    }
}

#[test]
fn the_last_records_of_a_counted_loop_rule_nothing_out() {
    let output = "+ (( i = 0 ))\n+ (( i < 1 ))\n+ make a\n+ (( i++ ))\n+ (( i < 1 ))\n+ make b";
    let failure = under_bash(
        "set -ex; for ((i = 0; i < 1; i++)); do make a; done; make b",
        output,
        2,
    );
    assert_eq!(verdict(&failure), ("make b", "proven"));
}

#[test]
fn under_sh_a_redirection_of_both_streams_may_start_a_job() {
    let failure = failure("set -ex; make &>log; test -f out", "+ make", 1);
    assert_eq!(verdict(&failure), ("make &>log", "likely"));
}

#[test]
fn an_error_that_two_calls_fit_is_not_said_to_be_of_either() {
    let failure = failure(
        "make a; make b; ls c",
        "make: *** [x] Error 1\nls: cannot access 'c'",
        2,
    );
    assert_eq!(failure["earlier_failures"], serde_json::json!([]));
}
