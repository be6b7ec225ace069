//! `ARG` and `ENV` values, and the stages that they reach.

use super::{against_dockerfile, briefs, passed_step};
use crate::common::{Sandbox, error_line, failed_step};

#[test]
fn a_program_can_read_a_variable_that_no_command_names() {
    let inherited = "in the environment of the failing command";
    for keyword in ["ARG", "ENV"] {
        for script in [
            "/install.sh",
            "echo $V && /install.sh",
            "/install.sh && echo $V",
        ] {
            let [good, failed] = ["1.0", "2.0"].map(|it| format!("FROM base\n{keyword} V={it}"));
            let change = &against_dockerfile(&good, &failed, script)["changes"][0];
            assert_eq!(change["related"], true, "{keyword} {script}");
            assert_eq!(change["connection"], inherited, "{keyword} {script}");
        }
    }
}

#[test]
fn a_global_argument_reaches_only_the_stages_that_declare_it() {
    for (declaration, is_related) in [("ARG V", true), ("USER app", false)] {
        let [good, failed] = [1, 2].map(|it| format!("ARG V={it}\nFROM base\n{declaration}"));
        let failure = against_dockerfile(&good, &failed, "/install.sh");
        assert_eq!(briefs(&failure), ["argument V: 1 → 2"]);
        assert_eq!(failure["changes"][0]["related"], is_related);
    }
}

/// The values are those that Docker Engine 26 gives. One that is not known stays as it is written.
#[test]
fn scope_follows_buildkit() {
    for (instructions, value) in [
        ("ARG V=global\nFROM base", "$V"),
        ("ARG V=global\nFROM base\nARG V", "global"),
        ("ARG A=a\nARG V=${A}b\nFROM base\nARG V", "ab"),
        ("ARG V=global\nFROM base\nARG V=own\nARG V", "global"),
        ("FROM base\nARG V=own\nARG V", "own"),
        ("FROM base\nARG V=arg\nENV V=env", "env"),
        ("FROM base\nENV V=env\nARG V", "env"),
        ("FROM base\nENV V=env\nARG V=arg", "arg"),
        ("FROM base AS a\nENV V=env\nARG V=arg\nFROM a", "env"),
        ("FROM base AS a\nARG V=arg\nFROM a", "arg"),
        ("ARG P=a\nFROM base AS a\nENV V=env\nFROM $P", "env"),
        ("FROM base\nENV A=1\nENV A=2 V=$A", "1"),
        (
            "FROM base AS a\nENV V=a\nFROM a AS b\nENV V=b\nFROM a\nCOPY --from=b / /",
            "a",
        ),
    ] {
        let failure = against_dockerfile(
            instructions,
            &format!("{instructions}\nENV SEEN=$V"),
            "make",
        );
        assert_eq!(
            briefs(&failure),
            [format!("environment SEEN: - → {value}")],
            "{instructions}"
        );
    }
}

#[test]
fn a_change_in_another_stage_is_not_hidden_by_a_namesake() {
    let [good, failed] = [1, 2].map(|it| {
        format!("FROM base AS a\nARG V={it}\nRUN ./build\nFROM base\nARG V=5\nCOPY --from=a /a /a")
    });
    let failure = against_dockerfile(&good, &failed, "make");
    assert_eq!(briefs(&failure), ["argument V: 1 → 2"]);
}

#[test]
fn a_default_that_both_logs_override_is_no_change() {
    let sandbox = Sandbox::new();
    sandbox.write("good", "FROM base\nARG V=1\nRUN make $V\n");
    sandbox.write("Dockerfile", "FROM base\nARG V=2\nRUN make $V\n");
    let named = |log: String| log.replace("RUN <<EOF", "RUN make 5");
    sandbox.write("good.log", named(passed_step("")));
    let log = named(failed_step("/bin/sh -c make $V", "", 2));
    let report = sandbox.json(&["--baseline=good", "--baseline=good.log"], log);
    assert_eq!(briefs(&report["failures"][0]), [""; 0]);
}

#[test]
fn a_new_step_does_not_make_the_variable_before_it_new() {
    let sandbox = Sandbox::new();
    sandbox.write("good", "FROM base\nENV V=1\n");
    sandbox.write("Dockerfile", "FROM base\nENV V=1\nRUN make\n");
    let report = sandbox.json(&["--baseline=good"], error_line("/bin/sh -c make", 2));
    assert_eq!(
        briefs(&report["failures"][0]),
        ["instruction RUN: - → make"]
    );
}

#[test]
fn a_long_chain_of_arguments_or_stages_has_one_change() {
    let links: [fn(usize) -> String; 2] = [
        |at| format!("ARG A{at}=$A{}\n", at - 1),
        |at| format!("FROM s{} AS s{at}\nARG A{at}=$A{}\n", at - 1, at - 1),
    ];
    for link in links {
        let chain: String = (1..2000).map(link).collect();
        let [good, failed] = [1, 2].map(|it| format!("FROM base AS s0\nARG A0={it}\n{chain}"));
        let failure = against_dockerfile(&good, &failed, "make $A1999");
        assert_eq!(briefs(&failure), ["argument A0: 1 → 2"]);
        assert_eq!(
            failure["changes"][0]["connection"],
            "used by the failing command"
        );
    }
}
