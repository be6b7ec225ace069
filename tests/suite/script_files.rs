//! Following a failure into the script files that a step calls.

use serde_json::Value;

use crate::project::Project;

const SCRIPT: &str = "#!/bin/sh\nset -ex\nmkdir -p /out\ncp /missing /out\nls /out\n";
const DECOY: &str = "#!/bin/sh\n\n\nset -ex\nmkdir -p /out\ncp /missing /out\n";
const OUTPUT: &str =
    "+ mkdir -p /out\n+ cp /missing /out\ncp: cannot stat '/missing': No such file or directory";

/// `file:line` for each frame.
fn way(failure: &Value) -> Vec<String> {
    let frames = failure["inside"].as_array().unwrap().iter();
    frames
        .map(|it| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]))
        .collect()
}

#[test]
fn the_file_is_found_as_the_builder_placed_it() {
    for instructions in [
        "COPY ci/setup.sh /usr/local/bin/prepare\nRUN prepare",
        "COPY ci/*.sh /opt/\nRUN /opt/setup.sh",
        "COPY ci /tools\nWORKDIR /tools\nRUN sh setup.sh",
        "COPY . /src\nRUN cd /src/ci && ./setup.sh",
        "ARG TO=/x\nCOPY ci/ $TO/\nENV PATH=$TO:$PATH\nRUN setup.sh",
        "COPY ci /a\nFROM base\nCOPY --from=0 /a/setup.sh /b.sh\nRUN /b.sh",
        "RUN --mount=type=bind,source=ci,target=/m /m/setup.sh",
        "COPY ci /steps\nRUN for step in /steps/*.sh; do sh \"$step\" || exit; done",
        "COPY other/setup.sh /s.sh\nCOPY ci/setup.sh /s.sh\nRUN [\"/s.sh\"]",
    ] {
        let files = [
            ("ci/setup.sh", SCRIPT),
            ("setup.sh", DECOY),
            ("other/setup.sh", DECOY),
        ];
        let failure =
            Project::new(&format!("FROM base\n{instructions}\n"), &files).failure(OUTPUT, 1);
        assert_eq!(way(&failure), ["ci/setup.sh:4"], "{instructions}");
        assert_eq!(
            failure["inside"][0]["certainty"], "proven",
            "{instructions}"
        );
    }
}

#[test]
fn a_script_that_the_dockerfile_writes_is_shown_on_its_lines() {
    for (instructions, line) in [
        (
            format!("COPY <<\"EOF\" /s.sh\n{SCRIPT}EOF\nRUN sh /s.sh"),
            6,
        ),
        (
            format!("RUN <<ALL\ncat >/s.sh <<'EOF'\n{SCRIPT}EOF\nsh /s.sh\nALL"),
            7,
        ),
    ] {
        let failure = Project::new(&format!("FROM base\n{instructions}\n"), &[]).failure(OUTPUT, 1);
        assert_eq!(
            way(&failure),
            [format!("Dockerfile:{line}")],
            "{instructions}"
        );
    }
}

#[test]
fn contexts_can_be_named() {
    let dockerfile = "FROM base\nCOPY --from=tools setup.sh /\nRUN /setup.sh\n";
    let project = Project::new(dockerfile, &[("a/setup.sh", DECOY), ("b/setup.sh", SCRIPT)]);
    assert_eq!(
        way(&project.failure_with(&["--context", "tools=b"], OUTPUT, 1)),
        ["b/setup.sh:4"]
    );
    project.write(&[("Dockerfile", &dockerfile.replace("--from=tools ", ""))]);
    assert_eq!(
        way(&project.failure_with(&["--context", "b"], OUTPUT, 1)),
        ["b/setup.sh:4"]
    );
}

fn nested() -> (Project, &'static str) {
    let main = "#!/bin/bash\nset -ex\nhere=$(dirname \"$0\")\n. \"$here/lib.sh\"\nfetch\n\"$here/parts/last.sh\" release\necho done\n";
    let last = "#!/bin/bash\nset -ex\nmkdir -p \"/out/$1\"\ncp /missing \"/out/$1\"\n";
    let files = [
        ("ci/main.sh", main),
        ("ci/lib.sh", "fetch() {\n  touch /got\n}\n"),
        ("ci/parts/last.sh", last),
    ];
    let output = "++ dirname /ci/main.sh\n+ here=/ci\n+ . /ci/lib.sh\n+ fetch\n+ touch /got\n+ /ci/parts/last.sh release\n+ mkdir -p /out/release\n+ cp /missing /out/release\ncp: cannot stat '/missing': No such file or directory";
    (
        Project::new(
            "FROM base\nCOPY ci /ci\nRUN /ci/main.sh && rm -r /ci\n",
            &files,
        ),
        output,
    )
}

#[test]
fn the_way_leads_through_several_files() {
    let (project, output) = nested();
    assert_eq!(
        way(&project.failure(output, 1)),
        ["ci/main.sh:6", "ci/parts/last.sh:4"]
    );
    insta::assert_snapshot!(project.text(&[], output, 1));
    let failure = project.failure(&output[..output.find("+ /ci/parts").unwrap()], 1);
    assert_eq!(way(&failure), ["ci/main.sh:5", "ci/lib.sh:2"]);
}

#[test]
fn every_format_lands_on_the_inner_line() {
    let (project, output) = nested();
    assert!(
        project
            .text(&["--format", "github"], output, 1)
            .contains("::error file=ci/parts/last.sh,line=4,")
    );
    let json = |format| {
        serde_json::from_str::<Value>(&project.text(&["--format", format], output, 1)).unwrap()
    };
    let (entry, result) = (
        &json("gitlab")[0]["location"],
        &json("sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
    );
    assert_eq!(
        (&entry["path"], &entry["lines"]["begin"]),
        (&"ci/parts/last.sh".into(), &4.into())
    );
    assert_eq!(
        (
            &result["artifactLocation"]["uri"],
            &result["region"]["startLine"]
        ),
        (&"ci/parts/last.sh".into(), &4.into())
    );
    assert_eq!(
        project.text(&["script", "--inner"], output, 1),
        project.read("ci/parts/last.sh")
    );
}

#[test]
fn a_script_of_the_base_image_is_assumed_only_if_one_file_has_its_name() {
    let project = Project::new(
        "FROM base\nRUN finish.sh\n",
        &[("images/finish.sh", SCRIPT)],
    );
    let failure = project.failure(OUTPUT, 1);
    assert_eq!(
        (way(&failure), &failure["inside"][0]["assumed"]),
        (vec!["images/finish.sh:4".to_owned()], &true.into())
    );
    project.write(&[("old/finish.sh", DECOY)]);
    assert!(way(&project.failure(OUTPUT, 1)).is_empty());
}

#[test]
fn a_file_that_does_not_fit_the_log_proves_nothing() {
    let edited = "#!/bin/sh\nset -ex\nmkdir -p /elsewhere\nmv /a /b\n";
    let failure =
        Project::new("FROM base\nCOPY s.sh /\nRUN /s.sh\n", &[("s.sh", edited)]).failure(OUTPUT, 1);
    assert!(
        failure["inside"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["certainty"] != "proven"),
        "{failure:#}"
    );
    assert!(
        failure["notes"]
            .to_string()
            .contains("does not fit the log"),
        "{failure:#}"
    );
}

#[test]
fn a_shell_s_message_names_the_line_without_a_trace() {
    let script = "#!/bin/bash\nset -e\ncd /\nfrobnicate b\n";
    let project = Project::new("FROM base\nCOPY s.sh /\nRUN /s.sh\n", &[("s.sh", script)]);
    let failure = project.failure("/s.sh: line 4: frobnicate: command not found", 127);
    assert_eq!(
        (way(&failure), &failure["inside"][0]["certainty"]),
        (vec!["s.sh:4".to_owned()], &"proven".into())
    );
}

#[test]
#[cfg(unix)]
fn no_path_leads_out_of_the_project() {
    let project = Project::new(
        "FROM base\nCOPY s.sh /\nRUN /s.sh\n",
        &[("../outside.sh", SCRIPT)],
    );
    std::os::unix::fs::symlink("../outside.sh", project.sandbox.project().join("s.sh")).unwrap();
    assert!(way(&project.failure(OUTPUT, 1)).is_empty());
    project.write(&[(
        "Dockerfile",
        "FROM base\nCOPY ../outside.sh /s.sh\nRUN /s.sh\n",
    )]);
    assert!(way(&project.failure(OUTPUT, 1)).is_empty());
}

#[test]
fn a_script_s_secrets_are_masked() {
    let script = "#!/bin/sh\nDB_PASSWORD=kq83Lm20xZ\nset -ex\nmigrate \"$DB_PASSWORD\"\n";
    let project = Project::new("FROM base\nCOPY s.sh /\nRUN /s.sh\n", &[("s.sh", script)]);
    let text = project.text(
        &["--format", "json"],
        "+ migrate kq83Lm20xZ\nerror: kq83Lm20xZ is refused",
        1,
    );
    assert!(
        text.contains("\"s.sh\"") && !text.contains("kq83"),
        "{text}"
    );
}

#[test]
fn without_the_file_the_script_is_named_and_its_own_trace_is_read() {
    let output =
        "+ trap cleanup EXIT\n+ make all\nmake: *** [all] Error 2\n+ cleanup\n+ rm -rf /tmp/work";
    let failure = Project::new("FROM base\nRUN bash -e ci/build.sh\n", &[]).failure(output, 2);
    let first = &failure["candidates"][0];
    assert_eq!(
        (&first["name"], &first["last_traced"]),
        (&"ci/build.sh".into(), &"make all".into())
    );
}

#[test]
fn an_error_about_another_package_is_the_script_s() {
    let project = Project::new(
        "FROM base\nRUN set -e; ./install.sh; apt-get install -y curl\n",
        &[],
    );
    let culprit = |name| {
        let output = format!(
            "Reading package lists...\nBuilding dependency tree...\nE: Unable to locate package {name}"
        );
        project.failure(&output, 100)["candidates"][0]["name"].take()
    };
    assert_eq!(
        [culprit("libwidget-dev"), culprit("curl")],
        ["./install.sh", "apt-get install"]
    );
}

#[test]
fn a_member_of_a_pipeline_that_the_trace_never_names_did_not_fail() {
    let project = Project::new(
        "FROM base\nRUN set -ex; ./first.sh; npm ci 2>&1 | tee log\n",
        &[],
    );
    let failure = project.failure(
        "+ ./first.sh\n+ npm ci\nadded 3 packages in 1s\n+ spin\nspinning... failed",
        1,
    );
    assert_eq!(failure["candidates"][0]["name"], "./first.sh");
}

#[test]
fn a_file_that_may_not_be_the_one_that_ran_proves_nothing() {
    let files = [("s.sh", SCRIPT), ("docker/s.sh", DECOY)];
    let rewritten = Project::new(
        "FROM base\nCOPY s.sh /\nRUN sed -i s/a/b/ /s.sh\nRUN /s.sh\n",
        &files,
    );
    let lent = Project::new(
        "FROM base\nCOPY --from=tools s.sh /\nRUN /s.sh\n",
        &files[..1],
    );
    for (project, note) in [(rewritten, "changes `s.sh`"), (lent, "--context")] {
        let failure = project.failure(OUTPUT, 1);
        assert_eq!(failure["inside"][0]["certainty"], "likely");
        assert!(failure["notes"].to_string().contains(note), "{failure:#}");
    }
    let replaced = Project::new(
        "FROM base\nCOPY s.sh /\nRUN cp /other.sh /s.sh\nRUN /s.sh\n",
        &files[..1],
    );
    assert!(way(&replaced.failure(OUTPUT, 1)).is_empty());

    let moved = Project::new(
        "FROM base\nCOPY s.sh /\nRUN /s.sh\n",
        &[("s.sh", "#!/bin/bash\nset -e\ncd \"$HOME\"\n")],
    );
    let failure = moved.failure("/s.sh: line 3: cd: /gone: No such file or directory", 1);
    assert_eq!(failure["inside"][0]["certainty"], "likely");
}

#[test]
fn the_log_settles_which_folder_was_copied() {
    let project = Project::new(
        "FROM base\nARG KIND=a\nCOPY $KIND/ /\nRUN /s.sh\n",
        &[("a/s.sh", DECOY), ("b/s.sh", SCRIPT)],
    );
    let log = project.failed_log(OUTPUT, 1).replace("$KIND", "b");
    assert_eq!(
        way(&project.sandbox.json(&[], log)["failures"][0]),
        ["b/s.sh:4"]
    );
}

#[test]
fn a_loop_over_folders_leads_into_each() {
    let dockerfile =
        "FROM base\nCOPY . /f\nRUN for it in a b; do (cd /f/$it && ./s.sh) || exit 1; done\n";
    let project = Project::new(
        dockerfile,
        &[("a/s.sh", "#!/bin/sh\nset -ex\ntrue\n"), ("b/s.sh", SCRIPT)],
    );
    assert_eq!(
        way(&project.failure(&format!("+ true\n{OUTPUT}"), 1)),
        ["b/s.sh:4"]
    );
}

#[test]
fn a_trace_with_places_in_it_is_read() {
    let script =
        "#!/bin/bash\nPS4='+(${BASH_SOURCE}:${LINENO}): '\nset -ex\ncheck a\ncheck b\ncheck c\n";
    let project = Project::new("FROM base\nCOPY s.sh /\nRUN /s.sh\n", &[("s.sh", script)]);
    let failure = project.failure("+(/s.sh:4): check a\n+(/s.sh:5): check b\nit is not so", 1);
    assert_eq!(
        (way(&failure), &failure["output"]),
        (vec!["s.sh:5".to_owned()], &["it is not so"].into())
    );
}

#[test]
fn an_error_that_the_script_survived_is_not_the_cause_of_a_silent_failure() {
    let files = [(
        "s.sh",
        "#!/bin/bash\ngit describe\necho going on\ngrep -q app /etc/passwd\n",
    )];
    let project = Project::new("FROM base\nCOPY s.sh /\nRUN /s.sh\n", &files);
    let failure = project.failure("/s.sh: line 2: git: command not found\ngoing on", 1);
    assert_eq!(way(&failure), ["s.sh:4"]);
    assert_ne!(failure["cause"]["kind"], "command_missing");
}

#[test]
fn what_a_sourced_file_of_secrets_sets_is_masked() {
    let files = [
        ("s.sh", "#!/bin/sh\n. /app.env\nset -ex\nls \"$FONTS\"\n"),
        ("app.env", "FONTS=madeUp8812zz\n"),
    ];
    let project = Project::new("FROM base\nCOPY . /\nRUN /s.sh\n", &files);
    let text = project.text(
        &["--format", "json"],
        "+ ls madeUp8812zz\nls: cannot access 'madeUp8812zz': No such file or directory",
        2,
    );
    assert!(
        text.contains("\"s.sh\"") && !text.contains("madeUp"),
        "{text}"
    );
}
