//! Comparing the files that a build copies or mounts.

use std::path::Path;

use serde_json::{Value, json};

use crate::project::Project;

const PIP: &str = "FROM base\nWORKDIR /app\nCOPY . .\nRUN pip install -r requirements.txt\n";
const NO_VERSION: &str = "ERROR: No matching distribution found for widget==9.0";

/// The changes that a short report lists, less new output, each as its JSON values in a row.
fn listed(failure: &Value) -> Vec<String> {
    let changes = failure["changes"].as_array().unwrap().iter();
    let shown = changes.filter(|it| it["related"] == true && it["kind"] != "output");
    let row = |it: &Value| {
        Vec::from_iter(
            ["subject", "event", "before", "after"]
                .iter()
                .filter_map(|key| it[key].as_str()),
        )
        .join(" | ")
    };
    shown.map(row).collect()
}

/// Runs `check` on a project whose good day is in history with git, in history without, and in a commit.
fn in_every_way(dockerfile: &str, files: &[(&str, &str)], check: impl Fn(&Project, &[&str])) {
    let project = || Project::new(dockerfile, files);
    check(project().commit("good").record(), &[]);
    check(project().record(), &[]);
    check(project().commit("good"), &["--since", "HEAD"]);
}

#[test]
fn a_bumped_requirement_comes_first_and_the_rest_fold() {
    let sources = Vec::from_iter((0..8).map(|at| format!("src/part{at}.py")));
    let mut files = Vec::from_iter(sources.iter().map(|name| (name.as_str(), "old")));
    files.extend([
        ("requirements.txt", "-r base.txt\nidna==3.7\n"),
        ("README.md", "old"),
    ]);
    files.extend([("base.txt", ""), ("requirements/base.txt", "")]);
    in_every_way(PIP, &files, |project, arguments| {
        sources
            .iter()
            .for_each(|name| _ = project.write(&[(name, "new")]));
        project.write(&[
            ("requirements.txt", "-r base.txt\nidna==3.8\nwidget==9.0\n"),
            ("README.md", "new"),
        ]);
        let failure = project.failure_with(arguments, NO_VERSION, 1);
        assert_eq!(
            listed(&failure),
            [
                "requirements.txt | widget 9.0",
                "requirements.txt | idna 3.7 | idna 3.8"
            ]
        );
        assert_eq!(failure["changes"][0]["line"], 3);
        assert!(
            project
                .text(arguments, NO_VERSION, 1)
                .contains("and 9 files")
        );
    });
}

#[test]
fn a_file_that_another_includes_is_read_too() {
    let files = [
        ("requirements.txt", "-r requirements/base.txt\n"),
        ("requirements/base.txt", "a==1\n"),
        ("requirements/docs.txt", "b==1\n"),
        ("x", ""),
        ("y", ""),
    ];
    in_every_way(PIP, &files, |project, arguments| {
        project.write(&[
            ("requirements/base.txt", "a==2\n"),
            ("requirements/docs.txt", "b==2\n"),
            ("x", "1"),
            ("y", "1"),
        ]);
        assert_eq!(
            listed(&project.failure_with(arguments, "it broke", 1)),
            ["requirements/base.txt | a 1 | a 2"]
        );
    });
}

#[test]
fn a_script_s_edit_is_shown_by_word_with_its_use() {
    let script = "#!/bin/sh\nset -ex\nVERSION=1.2.3\necho start\ncurl -fO https://example.org/tool-$VERSION.tgz\n";
    let dockerfile = "FROM base\nCOPY docker/install /\nRUN /install\n";
    let output = "+ VERSION=1.3.0\n+ echo begin\nbegin\n+ curl -fO https://example.org/tool-1.3.0.tgz\ncurl: (22) The requested URL returned error: 404";
    let project = Project::new(dockerfile, &[("docker/install", script)]);
    project.record().write(&[(
        "docker/install",
        &script.replace("1.2.3", "1.3.0").replace("start", "begin"),
    )]);
    insta::assert_snapshot!(project.text(&["--diff"], output, 22));
}

#[test]
fn each_fate_of_a_file_is_told() {
    let dockerfile = "FROM base\nCOPY . /src\nRUN cd /src && make && ./check.sh\n";
    let files = [
        ("util.h", "int a;"),
        ("main.c", "int b;"),
        ("check.sh", "#!/bin/sh\ntrue\n"),
        (".dockerignore", "*.log\n"),
    ];
    let lacks_header = "main.c:1:10: fatal error: util.h: No such file or directory";
    type Break = fn(&Project);
    let breaks: [(Break, _, _); 5] = [
        (|it| it.remove("util.h"), lacks_header, "util.h | removed"),
        (
            |it| it.write(&[("utils.h", "int a;")]).remove("util.h"),
            lacks_header,
            "utils.h | renamed | util.h | utils.h",
        ),
        (
            |it| _ = it.write(&[(".dockerignore", "*.log\n*.h\n")]),
            lacks_header,
            "util.h | excluded | .dockerignore:2 (*.h)",
        ),
        (
            |it| _ = it.write(&[("new.c", "int")]),
            "new.c:1:4: error: expected ';'",
            "new.c | added",
        ),
        (
            |it| _ = it.write(&[("check.sh", "#!/bin/sh\r\ntrue\r\n")]),
            "/bin/sh: 1: ./check.sh: not found",
            "check.sh | line_ends | LF | CRLF",
        ),
    ];
    for (break_it, output, expected) in breaks {
        in_every_way(dockerfile, &files, |project, arguments| {
            break_it(project);
            assert_eq!(
                listed(&project.failure_with(arguments, output, 2)),
                [expected]
            );
        });
    }
}

#[test]
#[cfg(unix)]
fn a_lost_run_bit_is_a_change() {
    let project = Project::new(
        "FROM base\nCOPY . .\nRUN ./build\n",
        &[("build", "#!/bin/sh\n")],
    );
    let chmod = |mode| {
        std::fs::set_permissions(
            project.sandbox.project().join("build"),
            std::os::unix::fs::PermissionsExt::from_mode(mode),
        )
        .unwrap()
    };
    chmod(0o755);
    project.commit("good").record();
    chmod(0o644);
    let failure = project.failure("/bin/sh: 1: ./build: Permission denied", 126);
    assert_eq!(
        listed(&failure),
        ["build | run_bit | executable | not executable"]
    );
}

#[test]
fn files_that_the_step_does_not_get_are_not_changes() {
    let dockerfile =
        "FROM base AS other\nCOPY web /web\nFROM base\nCOPY src /src\nRUN make -C /src\n";
    in_every_way(
        dockerfile,
        &[
            ("src/a.c", ""),
            ("src/a.tmp", ""),
            ("web/a.js", ""),
            (".dockerignore", "**/*.tmp\n"),
        ],
        |project, arguments| {
            project.write(&[("web/a.js", "new"), ("src/a.tmp", "new"), ("notes", "new")]);
            let failure = project.failure_with(arguments, "", 2);
            assert_eq!(failure["changes"], json!([]));
            assert!(
                !failure["baseline"]["not_compared"]
                    .to_string()
                    .contains("files"),
                "{failure:#}"
            );
        },
    );
}

#[test]
fn a_file_that_may_hold_secrets_is_only_named() {
    let dockerfile = "FROM base\nCOPY . .\nRUN . ./.env && ./deploy.sh\n";
    let script = |token: &str| format!("#!/bin/sh\nAPI_TOKEN={token}\nship\n");
    let project = Project::new(
        dockerfile,
        &[
            (".env", "COLOUR=mauve81\n"),
            ("settings.yaml", "key: Zx81kkQp\n"),
            ("deploy.sh", &script("a81KKq0pzLm3")),
        ],
    );
    project.record().write(&[
        (".env", "COLOUR=ochre27\n"),
        ("settings.yaml", "key: Yy27llRq\n"),
        ("deploy.sh", &script("b27LLr1qaMn4")),
    ]);
    let all = project.stored() + &project.text(&["--format", "json"], "it broke", 1);
    assert!(all.contains("\".env\""), "{all}");
    for secret in ["mauve81", "ochre27", "Zx81", "Yy27", "a81KK", "b27LL"] {
        assert!(!all.contains(secret), "{secret} in {all}");
    }
}

#[test]
fn the_commit_that_made_the_top_change_is_named() {
    let project = Project::new(PIP, &[("requirements.txt", "widget==1.0\n")]);
    project.commit("good").record();
    project
        .write(&[("requirements.txt", "widget==9.0\n")])
        .commit("Bump widget");
    project
        .write(&[("requirements.txt", "# web\nwidget==9.0\n")])
        .commit("Add a comment");
    let commit = project.git(&["log", "-1", "--format=%h %s", "HEAD~"]);
    assert_eq!(
        project.failure(NO_VERSION, 1)["changes"][0]["commit"],
        commit.trim()
    );
    let entry = project.text(&["--format", "gitlab"], NO_VERSION, 1);
    assert!(
        entry.contains("Changed: `requirements.txt:2: widget 1.0 → 9.0`"),
        "{entry}"
    );
}

#[test]
fn with_no_good_run_an_uncommitted_edit_is_compared_with_head() {
    let project = Project::new(PIP, &[("requirements.txt", "widget==1.0\n")]);
    project
        .commit("good")
        .write(&[("requirements.txt", "widget==9.0\n")]);
    let failure = project.failure(NO_VERSION, 1);
    assert_eq!(
        listed(&failure),
        ["requirements.txt | widget 1.0 | widget 9.0"]
    );
    assert_eq!(failure["baseline"]["known_good"], false);
}

#[test]
fn a_lock_file_s_packages_are_kept_in_history() {
    let lock = |version: &str| {
        json!({ "packages": { "node_modules/uuid": { "version": version } } }).to_string()
    };
    let project = Project::new(
        "FROM base\nCOPY . .\nRUN npm ci\nRUN node build.js\n",
        &[("package-lock.json", &lock("3.4.0"))],
    );
    project
        .record()
        .write(&[("package-lock.json", &lock("9.0.1"))]);
    let text = project.text(&[], "Error: Cannot find module 'uuid/v4'", 1);
    assert!(
        text.contains("package-lock.json  uuid 3.4.0 → 9.0.1   named in the error"),
        "{text}"
    );
}

#[test]
fn every_format_of_manifest_gives_the_packages_of_its_example() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("grammar/manifests.toml");
    let file: Value = toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    for format in file["format"].as_array().unwrap() {
        let name = format["names"][0].as_str().unwrap().replace('*', "");
        let project = Project::new(
            "FROM base\nCOPY . .\nRUN build\n",
            &[(&name, if format["syntax"] == "json" { "{}" } else { "" })],
        );
        project
            .record()
            .write(&[(&name, format["example"]["text"].as_str().unwrap())]);
        let failure = project.failure("", 1);
        let added = Vec::from_iter(
            failure["changes"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|it| it["after"].as_str()),
        );
        let packages = format["example"]["packages"].as_object().unwrap();
        for (package, version) in packages {
            assert!(
                added.contains(&format!("{package} {}", version.as_str().unwrap()).trim()),
                "{name}: {added:?}"
            );
        }
        assert!(
            format["lock"] != true || added.len() == packages.len(),
            "{name}: {added:?}"
        );
    }
}

#[test]
fn more_that_moves_upstream_is_seen() {
    let project = Project::new(
        "FROM base\nCOPY s.sh /\nRUN /s.sh\n",
        &[("s.sh", "#!/bin/sh\nset -ex\nv=$(latest)\nbuild \"$v\"\n")],
    );
    for (good, bad, expected) in [
        (
            "+ latest\n+ v=1.4\n+ build 1.4",
            "+ latest\n+ v=2.0\n+ build 2.0",
            "1.4 | 2.0",
        ),
        (
            "Cloning into 'lib'...\nHEAD is now at 1a2b3c4 One",
            "Cloning into 'lib'...\nHEAD is now at 5d6e7f8 Two",
            "commit of lib | 1a2b3c4 | 5d6e7f8",
        ),
        (
            "# get http://proxy/go/example.org/r/@v/v1.8.0.zip",
            "# get http://proxy/go/example.org/r/@v/v1.9.0.zip",
            "example.org/r | v1.8.0 | v1.9.0",
        ),
    ] {
        project.write(&[("good.log", &project.passed_log(good))]);
        let changes = listed(&project.failure_with(&["--baseline", "good.log"], bad, 1));
        assert!(
            changes.first().is_some_and(|it| it.ends_with(expected)),
            "{changes:?}"
        );
    }
}

#[test]
fn a_commit_id_that_the_build_was_given_is_noise_unless_the_error_names_it() {
    let project = Project::new("FROM base\nARG COMMIT\nRUN make COMMIT=$COMMIT\n", &[]);
    let with = |log: String, id| {
        log.replace(
            "] RUN make COMMIT=$COMMIT",
            &format!("] RUN make COMMIT={id}"),
        )
    };
    project.write(&[("good.log", &with(project.passed_log(""), "a0a0db5"))]);
    let changes = |output| {
        listed(
            &project.sandbox.json(
                &["--baseline", "good.log"],
                with(project.failed_log(output, 2), "a5e6cb6"),
            )["failures"][0],
        )
    };
    assert!(changes("error: it broke").is_empty());
    assert_eq!(
        changes("fatal: a5e6cb6 is not a commit"),
        ["COMMIT | a0a0db5 | a5e6cb6"]
    );
}

#[test]
fn files_in_format_2_open_whole() {
    let files = [
        ("requirements.txt", "widget==9.0\n"),
        ("src/a.py", "new"),
        ("src/b.py", "same\n"),
        ("uv.lock", "name = \"idna\"\nversion = \"3.8\"\n"),
    ];
    let project = Project::new(PIP, &files);
    crate::history::restore(&project.sandbox, "format-2-files");
    let failure = project.failure(NO_VERSION, 1);
    let all = Vec::from_iter(
        failure["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["kind"] == "file")
            .map(|it| format!("{} {} {}", it["subject"], it["event"], it["before"])),
    );
    assert_eq!(all[0], r#""requirements.txt" null "widget 1.0""#);
    for expected in [
        r#""src/a.py" "edited" null"#,
        r#""uv.lock" null "idna 3.7""#,
        r#""run.sh" "removed" null"#,
    ] {
        assert!(all.iter().any(|it| it == expected), "{all:?}");
    }
    assert_eq!(all.len(), 4, "{all:?}");
}

#[test]
fn a_script_s_keys_are_neither_stored_nor_shown() {
    let script = |n| {
        format!(
            "#!/bin/sh\nSIGNING_KEY=madeUp{n}\nSENTRY_DSN=https://example.org/madeUp{n}\nbuild {n}\n"
        )
    };
    let project = Project::new(
        "FROM base\nCOPY s.sh /\nRUN /s.sh\n",
        &[("s.sh", &script(1))],
    );
    project.record().write(&[("s.sh", &script(2))]);
    let text = project.text(&["-v", "--diff"], "error: no", 1);
    assert!(
        text.contains("build 2") && !text.contains("madeUp"),
        "{text}"
    );
    assert!(!project.stored().contains("madeUp"));
}

#[test]
fn a_command_that_moved_below_the_failure_is_the_cause() {
    let project = Project::new(
        "FROM base\nCOPY s.sh /\nRUN sh /s.sh\n",
        &[("s.sh", "set -e\nmkdir /o\necho a\ntouch /o/x\n")],
    );
    project
        .record()
        .write(&[("s.sh", "set -e\necho a\ntouch /o/x\nmkdir /o\n")]);
    let failure = project.failure(
        "a\ntouch: cannot touch '/o/x': No such file or directory",
        1,
    );
    let first = &failure["changes"][0];
    assert_eq!(
        (&first["line"], &first["related"]),
        (&4.into(), &true.into())
    );
}

#[test]
fn a_package_in_the_error_beats_the_file_that_the_error_arose_in() {
    let dockerfile =
        "FROM base\nCOPY . .\nRUN pip install -r requirements.txt && python manage.py\n";
    let project = Project::new(
        dockerfile,
        &[("requirements.txt", "kit==1.0\n"), ("manage.py", "")],
    );
    project
        .record()
        .write(&[("requirements.txt", "kit==3.0\n"), ("manage.py", "print()")]);
    let output = "Successfully installed kit-3.0\nTraceback (most recent call last):\n  File \"/manage.py\", line 1, in <module>\nImportError: cannot import name 'quote' from 'kit'";
    assert_eq!(
        project.failure(output, 1)["changes"][0]["subject"],
        "requirements.txt"
    );
}

#[test]
fn a_file_that_is_newer_than_the_recorded_log_is_not_taken_for_good() {
    let project = Project::new("FROM base\nCOPY a.c /\nRUN build\n", &[("a.c", "broken")]);
    let log = project.sandbox.write("good.log", project.passed_log(""));
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
    std::fs::File::options()
        .write(true)
        .open(log)
        .unwrap()
        .set_modified(earlier)
        .unwrap();
    project
        .commit("break it")
        .sandbox
        .text(&["--record", "good.log"], "");
    assert_eq!(
        project.failure("error: no", 1)["baseline"]["own_side_unchanged"],
        false
    );
}
