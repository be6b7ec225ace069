//! What two logs show to have changed, and what they only seem to.

use super::{briefs, failure, passed_step};
use crate::common::{Sandbox, error_line, failed_step};

fn against_log(good: String, failed: String) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("good.log", good);
    briefs(&sandbox.json(&["--baseline=good.log"], failed)["failures"][0])
}

fn against_output(good: &str, failed: &str) -> Vec<String> {
    let [good, failed] = [good, failed].map(|line| format!("starting the build\n{line}"));
    against_log(
        passed_step(&good),
        failed_step("/bin/sh -c ./build", &failed, 1),
    )
}

#[test]
fn parent_stages_are_not_added_against_a_good_log() {
    let changes = briefs(&failure("parent-stages", &["good.log"]));
    assert_eq!(
        changes,
        ["output -: - → ls: cannot access '/nope': No such file or directory"]
    );
}

#[test]
fn only_stages_that_both_logs_show_whole_are_compared() {
    let log = |steps: &[&str], ending: &str| {
        let own = ["[app 2/3] COPY --from=lib /a /a"];
        let steps = (1..).zip(steps.iter().chain(&own));
        let steps = steps.map(|(id, name)| format!("#{id} {name}\n#{id} CACHED\n\n"));
        steps.collect::<String>() + "#9 [app 3/3] RUN make\n#9 " + ending
    };
    let (from, first, last) = (
        "[lib 1/3] FROM one",
        "[lib 2/3] RUN ls",
        "[lib 3/3] RUN pwd",
    );
    for (good, expected) in [
        (&[][..], &[][..]),
        (&[from, last], &[]),
        (&[from, first], &[]),
        (&["[app 1/3] FROM two"], &[]),
        (
            &["[lib 1/2] FROM one", "[lib 2/2] RUN ls"],
            &["instruction RUN: - → pwd"],
        ),
        (
            &["[lib 1/3] FROM two", first, last],
            &["image -: two → one"],
        ),
    ] {
        let good_log = log(good, "DONE 0.1s\n\n#10 exporting to image\n#10 DONE 0.1s\n");
        let error = format!("ERROR: {}\n", error_line("/bin/sh -c make", 2));
        assert_eq!(
            against_log(good_log, log(&[from, first, last], &error)),
            expected,
            "{good:?}"
        );
    }
}

#[test]
fn a_line_that_the_terminal_cut_is_no_change() {
    let mut changes = briefs(&failure("terminal-edge", &["good.log"]));
    changes.retain(|change| !change.starts_with("output"));
    assert_eq!(changes, ["value apt-get: libzork-dev → -"]);
}

#[test]
fn only_the_whole_words_of_a_cut_line_are_compared() {
    let script = "set -ex\ncp $A /usr/local/share/a/long/way/down $B\nmake\n";
    let changes = |good: &str, start: &str, rest: &str| {
        let error = error_line(&format!("/bin/sh -c {script}"), 2);
        let rows = format!("0.100 {start}\n{rest}\n0.200 + make\n");
        let failed =
            format!("------\n > [2/2] RUN <<EOF:\n{rows}------\nERROR: failed to solve: {error}\n");
        against_log(passed_step(&format!("{good}\n+ make")), failed)
    };
    let record =
        |words: [&str; 2]| format!("+ cp {}", words.join(" /usr/local/share/a/long/way/down "));
    let good = record(["one", "/var/lib"]);
    assert_eq!(changes(&good, &record(["one", "/va"]), "r/lib"), [""; 0]);
    assert_eq!(
        changes(&good, &record(["two", "/va"]), "r/lib"),
        ["value $A: one → two"]
    );

    let installed = |end| format!("Successfully installed a-long-name-1.0 kit-{end}");
    assert_eq!(
        changes(&installed("2.31.0"), &installed("2.3"), "1.0"),
        [""; 0]
    );
}

#[test]
fn noise_in_output_is_ignored_and_facts_are_not() {
    for (good, failed, is_new) in [
        (
            "Fetched 1856 B in 0s (0 B/s)",
            "Fetched 2.1 kB in 1m3s (9 kB/s)",
            false,
        ),
        (
            "at 2025-03-04T10:20:30Z ok",
            "at 2026-11-30T01:02:03Z ok",
            false,
        ),
        ("Tue Mar 4 10:20:30 done", "Wed Apr 16 09:00:01 done", false),
        ("cd /tmp/tmp.Xq3fP0aB1c", "cd /tmp/tmp.zzzzYYYY11", false),
        ("HEAD is now at 3f2a91c", "HEAD is now at fe7508d", false),
        ("status 200", "status 404", true),
        ("lib-1.2.3", "lib-1.3.0", true),
        ("lib-1.12", "lib-11.2", true),
    ] {
        let expected = Vec::from_iter(is_new.then(|| format!("output -: - → {failed}")));
        assert_eq!(against_output(good, failed), expected);
    }
}

/// `%` is 1 in the good run, and 2 in the failed one.
#[test]
fn each_package_manager_is_read() {
    let table = "\
Setting up libssl3:amd64 (3.0.%-1~deb12u2) ... => libssl3 3.0.%-1~deb12u2
( 3/17) Installing libcurl (8.%.0-r0) => libcurl 8.%.0-r0
  Installing       : zlib-devel-1.2.%-40.el9.x86_64      2/5 => zlib-devel 1.2.%-40.el9
[3/9] Installing make-1:4.4.%-8.fc41.x86_64 100 | 1.8 MiB => make 1:4.4.%-8.fc41
Successfully installed Flask-3.%.0 typing_extensions-4.%.2 => flask 3.%.0, typing-extensions 4.%.2
Requirement already satisfied: idna<4,>=2.5 in /usr/lib (from requests) (3.%) => idna 3.%
  Downloading https://example.org/a/ruamel_yaml-0.18.%-py3-none-any.whl (117 kB) => ruamel-yaml 0.18.%
 + anyio==4.%.0 => anyio 4.%.0
+ @scope/tool@2.%.0 => @scope/tool 2.%.0
+ vite 5.%.0 => vite 5.%.0
   Compiling serde_json v1.0.% => serde-json 1.0.%
go: downloading example.org/x/text v0.%.0 => example.org/x/text v0.%.0
Installing nokogiri 1.%.2 with native extensions => nokogiri 1.%.2
  numpy              main/linux-64::numpy-1.%.4-py312h2809609_0 => numpy 1.%.4
  + zstd   1.5.%  ha6fb4c9_0  main  555kB => zstd 1.5.%
Node.js v20.%.0 => node v20.%.0
+ sleep 0.% =>
+ pip install idna==3.% =>
+ chmod 0755 a-% =>";
    for (line, packages) in table.lines().map(|row| row.rsplit_once(" =>").unwrap()) {
        let mut changes = against_output(&line.replace('%', "1"), &line.replace('%', "2"));
        changes.retain(|change| change.starts_with("version"));
        let packages = packages
            .split(',')
            .filter_map(|it| it.trim().split_once(' '));
        let expected = packages.map(|(name, version)| {
            let [before, after] = ["1", "2"].map(|digit| version.replace('%', digit));
            format!("version {name}: {before} → {after}")
        });
        assert_eq!(changes, Vec::from_iter(expected), "{line}");
    }
}
