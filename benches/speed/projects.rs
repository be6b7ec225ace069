//! The work that reads the project: its files, its scripts, and what changed in them.

use std::fs;

use super::{Bench, medians, milliseconds};

const DOCKERFILE: &str = "FROM debian:13\nCOPY . /src\nRUN /src/build.sh\n";
const STEPS: &str = "#0 building with \"default\" instance using docker driver\n\n#5 [2/3] COPY . /src\n#5 DONE 0.1s\n\n#6 [3/3] RUN /src/build.sh\n";
const ERROR: &str =
    "process \"/bin/sh -c /src/build.sh\" did not complete successfully: exit code: 1";

impl Bench {
    fn put(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A good run of a script of `size` commands. Then `size / 10` files change, and it lacks a header.
    fn break_project(&self, size: usize, files: usize) {
        let commands = Vec::from_iter((0..size).map(|at| format!("mkdir -p /out/{at}\n")));
        let source = |at: usize| format!("src/part{}/file{at}.c", at / 100);
        self.put("Dockerfile", DOCKERFILE);
        self.put(".gitignore", ".history\n");
        self.put(".dockerignore", ".history\n.git\n*.log\n");
        self.put(
            "build.sh",
            &format!("#!/bin/sh\nset -ex\n{}cc a.c\n", commands.concat()),
        );
        (0..files).for_each(|at| self.put(&source(at), &format!("int a = {at};\n")));
        let identity = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.org",
        ];
        for git in [&["init"][..], &["add", "."], &["commit", "-m", "good"]] {
            self.command("git", &[&identity, git].concat())
                .output()
                .unwrap();
        }
        let trace = String::from_iter(commands.iter().map(|it| format!("#6 0.1 + {it}")));
        let steps = format!("{STEPS}{trace}#6 0.2 + cc a.c\n");
        self.put(
            "good.log",
            &format!("{steps}#6 DONE 0.3s\n\n#7 exporting to image\n#7 DONE 0.1s\n"),
        );
        self.runblame(&["good.log", "--record"]).output().unwrap();
        (0..size / 10).for_each(|at| self.put(&source(at), "#include <zstd.h>\n"));
        let cause = "#6 0.3 a.c:1:10: fatal error: zstd.h: No such file or directory";
        self.put(
            "bad.log",
            &format!("{steps}{cause}\n#6 ERROR: {ERROR}\nERROR: failed to solve: {ERROR}\n"),
        );
        let report = self
            .runblame(&["bad.log", "--format", "json"])
            .output()
            .unwrap();
        let failure =
            &serde_json::from_slice::<serde_json::Value>(&report.stdout).unwrap()["failures"][0];
        assert_eq!(failure["inside"][0]["command"], "cc a.c");
        assert!(failure["changes"].to_string().contains("src/part0/file0.c"));
        assert_eq!(failure["edits"][0]["file"], "Dockerfile");
    }

    pub fn repository(&self) {
        self.break_project(40, 30_000);
        let status = || self.command("git", &["status"]);
        self.against("explaining among 30,000 files", &["bad.log"], status(), 2.0);
        self.against(
            "recording 30,000 files",
            &["good.log", "--record"],
            status(),
            2.0,
        );
    }

    pub fn scaling(&self) {
        for size in [40, 400] {
            self.break_project(size, 5 * size);
            let work = format!("{size} commands, {} edited files", size / 10);
            println!(
                "{work:34}{}",
                milliseconds(medians([self.runblame(&["bad.log"])])[0])
            );
        }
    }
}
