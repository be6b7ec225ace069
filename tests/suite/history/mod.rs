//! Recording good runs, and finding them again.

#[cfg(unix)]
mod arguments;

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use crate::common::{Sandbox, fixture};
use serde_json::Value;

const VERSION_MOVED: &str = "tablekit 1.9.0 2.0.0";

fn read(case: &str, name: &str) -> String {
    fs::read_to_string(fixture(&format!("compare/{case}/{name}"))).unwrap()
}

fn record(sandbox: &Sandbox, case: &str, log: &str) {
    sandbox.write("Dockerfile", read(case, "good.Dockerfile"));
    sandbox
        .runblame()
        .arg("--record")
        .write_stdin(read(case, log))
        .assert()
        .success()
        .stderr("");
}

fn failure(sandbox: &Sandbox, case: &str) -> Value {
    sandbox.write("Dockerfile", read(case, "Dockerfile"));
    sandbox.json(&[], read(case, "input.log"))["failures"][0].take()
}

fn first_change(sandbox: &Sandbox, case: &str) -> String {
    let change = &failure(sandbox, case)["changes"][0];
    ["subject", "before", "after"]
        .map(|field| change[field].as_str().unwrap_or("-"))
        .join(" ")
}

/// Oldest first.
fn files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.history()).into_iter().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// Copies a folder of `fixtures/history` into the history.
pub fn restore(sandbox: &Sandbox, name: &str) {
    fs::create_dir_all(sandbox.history()).unwrap();
    for file in fs::read_dir(fixture(&format!("history/{name}"))).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), sandbox.history().join(file.file_name())).unwrap();
    }
}

fn stderr(sandbox: &Sandbox, arguments: &[&str], input: String) -> String {
    let done = sandbox
        .runblame()
        .args(arguments)
        .write_stdin(input)
        .assert()
        .success();
    String::from_utf8(done.get_output().stderr.clone()).unwrap()
}

fn set_remote(sandbox: &Sandbox, url: &str) {
    sandbox.write(
        ".git/config",
        format!("[remote \"origin\"]\n\turl = {url}\n"),
    );
}

#[test]
fn a_recorded_run_is_used_without_being_asked_for() {
    let sandbox = Sandbox::new();
    record(&sandbox, "python-heredoc", "good.log");
    let failure = failure(&sandbox, "python-heredoc");
    assert_eq!(failure["baseline"]["source"], "history");
    // Only the recorded Dockerfile has the heredoc's old body.
    assert_eq!(
        failure["changes"][0]["before"],
        r#"print(json.loads('{"a": 1}')["a"])"#
    );

    let ignored = sandbox.json(&["--no-history"], read("python-heredoc", "input.log"));
    assert_eq!(ignored["failures"][0]["baseline"], Value::Null);
}

#[test]
fn the_run_of_the_same_image_is_chosen() {
    let sandbox = Sandbox::new();
    for case in [
        "package-moved",
        "step-added",
        "user-added",
        "skipped-branch",
        "reordered",
    ] {
        record(&sandbox, case, "good.log");
    }
    assert_eq!(first_change(&sandbox, "package-moved"), VERSION_MOVED);
    assert_eq!(first_change(&sandbox, "user-added"), "USER - app");
    assert!(first_change(&sandbox, "step-added").starts_with("RUN - cat"));
    assert_eq!(
        failure(&sandbox, "command-removed")["baseline"],
        Value::Null
    );
}

#[test]
fn the_same_target_counts_for_more_than_being_newest() {
    let sandbox = Sandbox::new();
    for name in [
        "Dockerfile",
        "good-bake.log",
        "good-compose-newer.log",
        "input.log",
    ] {
        sandbox.write(
            name,
            fs::read(fixture(&format!("history/matrix/{name}"))).unwrap(),
        );
    }
    let subjects = |arguments: &[&str]| {
        let report = sandbox.json(&[arguments, &["input.log"]].concat(), "");
        let changes = report["failures"][0]["changes"].as_array().unwrap().iter();
        let related =
            changes.filter(|change| change["related"] == true && change["kind"] != "output");
        Value::from_iter(related.map(|change| change["subject"].clone()))
    };
    let given = [
        "--baseline=good-compose-newer.log",
        "--baseline=good-bake.log",
    ];
    assert_eq!(subjects(&given), Value::from(["urllib3"]));
    sandbox.text(&["--record", "good-bake.log", "good-compose-newer.log"], "");
    assert_eq!(subjects(&[]), Value::from(["urllib3"]));
}

#[test]
fn the_same_platform_counts_for_more_than_being_newest() {
    let sandbox = Sandbox::new();
    let on = |platform: &str, log: &str| {
        read("package-moved", log).replace("[stage-0 ", &format!("[linux/{platform} stage-0 "))
    };
    sandbox.write("arm.log", on("arm64", "good.log"));
    sandbox.write("amd.log", on("amd64", "good.log"));
    let report = sandbox.json(
        &["--baseline=amd.log", "--baseline=arm.log"],
        on("arm64", "input.log"),
    );
    assert_eq!(report["failures"][0]["baseline"]["label"], "arm.log");
}

#[test]
fn a_log_with_more_builds_than_the_history_holds_keeps_its_last() {
    let sandbox = Sandbox::new();
    let build = |number| {
        format!(
            "#0 building with \"default\" instance using docker driver\n\n#1 [1/1] RUN make n{number}\n#1 DONE 0.1s\n\n#2 exporting to image\n#2 DONE 0.1s\n"
        )
    };
    assert_eq!(
        stderr(&sandbox, &["--record"], (1..=1003).map(build).collect()),
        "runblame: recording only the last 1000 of 1003 builds\n"
    );
    assert_eq!(files(&sandbox).len(), 1000);
    assert!(
        sandbox
            .text(&["history", "show"], "")
            .contains("make n1003")
    );
}

#[cfg(unix)]
#[test]
fn a_named_pipe_among_git_s_files_or_the_runs_is_not_waited_for() {
    for name in [
        ".git",
        ".git/config",
        ".git/commondir",
        "../history/run-v2-1-0-0-1.jsonl",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("Dockerfile", read("package-moved", "Dockerfile"));
        let run = |program: &str, argument: &str| {
            let mut command = std::process::Command::new(program);
            let done = command
                .arg(argument)
                .current_dir(sandbox.project())
                .output();
            assert!(done.unwrap().status.success());
        };
        if name != ".git" {
            run("git", "init");
        }
        fs::create_dir(sandbox.history()).unwrap();
        let _ = fs::remove_file(sandbox.project().join(name));
        run("mkfifo", name);
        let mut command = sandbox.runblame();
        command.timeout(std::time::Duration::from_secs(60));
        command
            .write_stdin(read("package-moved", "input.log"))
            .assert()
            .success();
    }
}

#[test]
fn a_project_keeps_the_key_that_its_older_runs_have() {
    let sandbox = Sandbox::new();
    set_remote(&sandbox, "ssh://git@Example.org:2222/Team/App.git/");
    record(&sandbox, "reordered", "good.log");
    let name = files(&sandbox)[0].file_name().unwrap().to_owned();
    assert_eq!(
        name.to_str().unwrap().split('-').nth(3),
        Some("8a76c1e38f1bae47")
    );
}

#[test]
fn a_failed_or_cut_log_is_not_recorded() {
    let sandbox = Sandbox::new();
    let good = read("package-moved", "good.log");
    for (log, reason) in [
        (read("package-moved", "input.log"), "the build failed"),
        (
            good[..good.find("exporting").unwrap() - 4].to_owned(),
            "the log stops before the build ends",
        ),
    ] {
        assert_eq!(
            stderr(&sandbox, &["--record"], log),
            format!("runblame: nothing was recorded: {reason}\n")
        );
    }
    assert_eq!(files(&sandbox).len(), 0);
}

#[test]
fn cached_runs_do_not_push_out_the_last_one_that_ran() {
    let sandbox = Sandbox::new();
    record(&sandbox, "package-moved", "good.log");
    record(&sandbox, "package-moved", "cached.log");
    let cached = files(&sandbox).pop().unwrap();
    let name = cached.to_str().unwrap();
    for id in 0..1010 {
        let (stem, _) = name.rsplit_once('-').unwrap();
        fs::copy(&cached, format!("{stem}-{id:08x}.jsonl")).unwrap();
    }
    record(&sandbox, "package-moved", "cached.log");
    assert_eq!(files(&sandbox).len(), 1000);
    assert_eq!(first_change(&sandbox, "package-moved"), VERSION_MOVED);
}

#[test]
fn what_varies_among_good_runs_is_marked_as_noise() {
    let sandbox = Sandbox::new();
    sandbox.write("Dockerfile", read("build-argument", "Dockerfile"));
    for commit in ["1111aaa", "2222bbb"] {
        sandbox.text(
            &["--record"],
            read("build-argument", "good.log").replace("3f2a91c", commit),
        );
    }
    let failure = failure(&sandbox, "build-argument");
    let last = failure["changes"].as_array().unwrap().last().unwrap();
    assert_eq!(last["before"], "2222bbb");
    assert_eq!(last["connection"], "differs among good runs too");
}

#[test]
fn a_long_output_is_cut_but_keeps_its_versions() {
    let sandbox = Sandbox::new();
    let good = read("package-moved", "good.log");
    let line = good
        .lines()
        .find(|line| line.contains("Successfully installed"))
        .unwrap();
    let step = line.split(' ').next().unwrap();
    let filler: String = (0..15_000)
        .map(|index| format!("{step} 0.500 compiling the unit number {index}\n"))
        .collect();
    sandbox.text(
        &["--record"],
        good.replace(line, &format!("{filler}{line}\n{filler}")),
    );
    assert!(fs::metadata(&files(&sandbox)[0]).unwrap().len() < 450_000);
    assert!(
        sandbox
            .text(&["history", "show"], "")
            .contains("[lines not kept]")
    );
    assert_eq!(first_change(&sandbox, "package-moved"), VERSION_MOVED);
}

#[test]
fn secrets_do_not_reach_the_disk_or_show_as_changes() {
    let sandbox = Sandbox::new();
    record(&sandbox, "secret-values", "good.log");
    let stored = fs::read_to_string(&files(&sandbox)[0]).unwrap();
    for secret in ["hunter2", "Zq8vK2mPx7Lw4Rt9", "first-mounted"] {
        assert!(!stored.contains(secret), "{stored}");
    }
    let failure = failure(&sandbox, "secret-values");
    let kinds: Vec<_> = failure["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| &change["kind"])
        .collect();
    assert_eq!(kinds, ["script", "output"], "{failure:#}");
}

#[cfg(unix)]
#[test]
fn the_history_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    record(&sandbox, "reordered", "good.log");
    let mode = |path: &PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (mode(&sandbox.history()), mode(&files(&sandbox)[0])),
        (0o700, 0o600)
    );
}

#[test]
fn parallel_jobs_keep_every_run_and_killed_ones_damage_nothing() {
    let sandbox = Sandbox::new();
    let start = |_| {
        let mut command = sandbox.process();
        command
            .arg("--record")
            .arg(fixture("compare/package-moved/good.log"));
        command.stdout(Stdio::null()).spawn().unwrap()
    };
    for mut job in (0..8).map(start).collect::<Vec<_>>() {
        assert!(job.wait().unwrap().success());
    }
    assert_eq!(sandbox.text(&["history", "list"], "").lines().count(), 8);
    for delay in 0..20 {
        let mut job = start(0);
        std::thread::sleep(std::time::Duration::from_millis(delay));
        job.kill().unwrap();
        job.wait().unwrap();
    }
    assert_eq!(stderr(&sandbox, &["history", "list"], String::new()), "");
}

#[test]
fn damaged_and_newer_runs_are_skipped_with_a_warning_and_left_alone() {
    let sandbox = Sandbox::new();
    (0..3).for_each(|_| record(&sandbox, "package-moved", "good.log"));
    let [_, damaged, newer] = files(&sandbox).try_into().unwrap();
    let half = fs::read(&damaged).unwrap()[..900].to_vec();
    fs::write(&damaged, &half).unwrap();
    fs::write(&newer, "{\"version\":3}\n").unwrap();
    fs::write(sandbox.history().join("run-v3-anything"), "").unwrap();
    fs::write(sandbox.history().join("notes.txt"), "").unwrap();

    let said = stderr(&sandbox, &[], read("package-moved", "input.log"));
    assert_eq!(
        (
            said.matches("is damaged").count(),
            said.matches("newer runblame").count()
        ),
        (1, 2),
        "{said}"
    );
    assert_eq!(first_change(&sandbox, "package-moved"), VERSION_MOVED);
    record(&sandbox, "package-moved", "good.log");
    assert_eq!(fs::read(&damaged).unwrap(), half);

    let cleared = sandbox.text(&["history", "clear"], "");
    assert_eq!(
        cleared,
        "removed 3 runs\nkept 2 runs that a newer runblame recorded\n"
    );
    assert_eq!(files(&sandbox).len(), 3);
}

#[test]
fn a_history_follows_its_project_to_another_checkout() {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    set_remote(&first, "https://ci:token@example.org/team/app.git");
    record(&first, "package-moved", "good.log");
    fs::rename(first.history(), second.history()).unwrap();
    // A job that has no checkout.
    assert_eq!(first_change(&second, "package-moved"), VERSION_MOVED);
    set_remote(&second, "git@example.org:team/app");
    assert_eq!(first_change(&second, "package-moved"), VERSION_MOVED);

    set_remote(&second, "git@example.org:team/other");
    assert_eq!(failure(&second, "package-moved")["baseline"], Value::Null);
    assert_eq!(second.text(&["history", "clear"], ""), "removed 0 runs\n");
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_folder_is_per_project() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let run = |project: &Sandbox, arguments: &[&str]| {
        let mut command = project.runblame();
        command
            .env_remove("RUNBLAME_HISTORY")
            .env("XDG_DATA_HOME", sandbox.history());
        let done = command
            .args(arguments)
            .write_stdin(read("reordered", "good.log"))
            .assert()
            .success();
        done.get_output()
            .stdout
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count()
    };
    run(&sandbox, &["--record"]);
    assert_eq!(
        (
            run(&sandbox, &["history", "list"]),
            run(&other, &["history", "list"])
        ),
        (1, 0)
    );
}

#[test]
fn show_defuses_log_text() {
    let sandbox = Sandbox::new();
    sandbox.text(
        &["--record"],
        read("package-moved", "good.log").replace("Successfully", "::error::\u{202e}"),
    );
    assert!(
        sandbox
            .text(&["history", "show"], "")
            .contains(r"\::error::\u{202e} installed")
    );
    sandbox
        .runblame()
        .args(["history", "show", "zz"])
        .assert()
        .code(2);
}

#[test]
fn format_1_opens_whole() {
    let sandbox = Sandbox::new();
    restore(&sandbox, "format-1");
    assert_eq!(first_change(&sandbox, "package-moved"), VERSION_MOVED);
    assert_eq!(
        sandbox
            .json(&["history", "list"], "")
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let shown = ["0000000a", "0000000b"].map(|id| sandbox.text(&["history", "show", id], ""));
    insta::assert_snapshot!(shown.join("\n"));
    let step = &sandbox.json(&["history", "show", "0000000b"], "")["steps"][0];
    assert_eq!(
        (&step["image_digest"], &step["seconds"]),
        (&"sha256:0123".into(), &1.5.into())
    );
}
