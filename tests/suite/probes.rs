//! Runs scripts under real shells with and without probes. They must behave alike, and the probes
//! must blame the command that was made to fail.
#![cfg(unix)]

use std::process::{Command, Stdio};
use std::rc::Rc;

use crate::common::Sandbox;
use crate::shells::generate::{Generator, install_programs};
use crate::shells::is_installed;
use runblame::internals::{Coverage, Line, Output, Source};
use runblame::internals::{Dockerfile, RunForm, Script};
use runblame::internals::{Exit, Probes, blame_by_probes};

/// `RUNBLAME_SCRIPTS=5000 cargo test --test suite probes::` searches for longer.
const SCRIPTS: u64 = 100;

/// `job bad` fails. Each script comes with the command to blame, or "" if none can be proven.
/// A place inside that command follows ` > `.
const PORTABLE: &[(&str, &str)] = &[
    ("job a; job bad", "job bad"),
    ("job bad; job a; job bad 2 && job b", "job bad 2"),
    (
        "job bad; echo $?; job a; echo $?; (exit 7); x=$?; echo $x; job bad 2",
        "job bad 2",
    ),
    (
        "set -e; job bad && job a; ! job bad; if job bad; then :; fi; job bad 2; job b",
        "job bad 2",
    ),
    (
        "set -e; { job bad && job a; }; f() { job bad 2 && job a; }; f; job b",
        "job bad 2",
    ),
    (
        "set -e; job bad | job a; job b | job bad 2; job c",
        "job bad 2",
    ),
    ("job a; ! job b", "job b"),
    ("job a; ! job bad | job b", "job b"),
    ("set -e; x=$(job a; job bad); job b", "job bad"),
    (
        "set -e; echo $(job bad); export y=`job bad`; x=`job bad 2`",
        "job bad 2",
    ),
    ("job bad || { echo sorry; exit 4; }", "job bad"),
    (
        "die() { echo $1; exit 1; }; job a || die a; job bad || die b",
        "job bad",
    ),
    ("job bad; if [ $? -ne 0 ]; then exit 1; fi", "job bad"),
    ("job bad; rc=$?; job a; exit $rc", "job bad"),
    ("job bad; rc=$?; job a; [ $rc -eq 0 ]", "job bad"),
    ("job bad; job a && exit 5", "exit 5"),
    ("job bad; case a in a) exit 6;; esac", "exit 6"),
    ("job bad; case a in b) job a;; esac && exit 5", "exit 5"),
    ("f() { job bad; return; }; f", "job bad"),
    (
        "retry() { \"$@\" || \"$@\"; }; f() { job bad; }; retry f",
        "job bad",
    ),
    (
        "i=0; while [ $i -lt 2 ]; do i=$((i + 1)); job bad; done",
        "job bad",
    ),
    (
        "for i in a bad c; do job $i || break; done; for i in a bad; do job $i 2; done",
        "job $i 2",
    ),
    (
        "cd /; x=1; set -- a 'b c'; shift; echo $PWD $x \"$1\"; exec job bad",
        "exec job bad",
    ),
    (
        "printf 'a\\nb\\n' | while read -r x; do echo $x; done; echo c | { read -r y; job bad $y; }",
        "job bad $y",
    ),
    (
        "cat <<A && cat <<-'B' | job bad\n$HOME\nA\n\t$b\n\tB",
        "job bad",
    ),
    (
        "exec 2>/dev/null 9>/dev/null; set -ex; job a; job bad; job b",
        "job bad",
    ),
    (
        "x=$(job a 2>&1; sh -c 'job b' 2>&1); echo \"[$x]\"; job bad",
        "job bad",
    ),
    (
        "set -e; trap 'echo $?; job a' EXIT; job bad; job b",
        "job bad",
    ),
    (
        "set -e; clean() { rc=$?; job a; exit $rc; }; trap clean EXIT; job bad",
        "job bad",
    ),
    (
        "set -e; trap \"echo \\$? $HOME; exit 8\" EXIT; job bad",
        "job bad",
    ),
    ("set -e; trap 'job bad' EXIT; job a", "job bad"),
    ("sh -c 'job a && job bad && job b'", "job bad"),
    (
        "x=job; sh -ec \"y=$x; \\$y a; z=\\$(\\$y bad); $x b\"",
        "sh -ec \"y=$x; \\$y a; z=\\$(\\$y bad); $x b\" > $y bad",
    ),
    (
        "job a; sh -e <<A\necho $(echo a; echo) \\$?\njob bad\nA",
        "job bad",
    ),
    ("job a; sh -e <<A\njob bad\njob b\nA", "job bad"),
    ("sh -e <<A\njob bad\njob b\nA", "job bad"),
    ("sh <<A\nsh -e <<B\njob bad\njob b\nB\nA", "job bad"),
    ("sh -e <<'A'\nx=bad; job $x\njob b\nA", "job $x"),
    (
        "job a; sh -c 'job b; job bad'",
        "sh -c 'job b; job bad' > job bad",
    ),
    ("job a\nsh -e <<A\njob bad\njob b\nA", "sh -e <<A > job bad"),
    (
        "job a; sh -c 'job bad & wait $!'",
        "sh -c 'job bad & wait $!'",
    ),
    ("f() { job bad; }; f & wait $!", ""),
    ("job bad & wait $! || exit 1", ""),
    (
        "retry() { n=0; until \"$@\"; do n=$((n+1)); if [ $n -ge 3 ]; then return 1; fi; done; }; retry job a; retry job bad",
        "\"$@\"",
    ),
    ("while ! job bad; do job a; exit 1; done", "job bad"),
    (
        "n=0; until job bad; do n=$((n+1)); [ $n -lt 3 ] || exit 1; done",
        "job bad",
    ),
    (
        "for i in 1 2; do job bad && exit 0; job a; done; job b; exit 1",
        "",
    ),
    (
        "rc=0; job bad || rc=1; job a || rc=1; job bad 2 || true; exit $rc",
        "job bad",
    ),
    (
        "job bad || failed=yes; if [ -n \"$failed\" ]; then exit 1; fi",
        "",
    ),
    ("job bad; case $? in 0) ;; *) exit 1;; esac", ""),
    (
        "job bad || true; [ -d /missing ] || exit 1",
        "[ -d /missing ]",
    ),
    ("x=1; [ $x = 2 ] || exit 1", "[ $x = 2 ]"),
    (
        "sleep 5 >/dev/null 2>&1 & kill $!; echo() { :; }; IFS=3; job bad",
        "job bad",
    ),
    ("job a; false; { job b; } >/missing/file", ""),
    ("job a; false; { job b; } 2>/dev/null >/missing/file", ""),
    ("set -u; false; for x in $UNSET; do job a; done", ""),
];

const BASH: &[(&str, &str)] = &[
    (
        "set -eo pipefail; job a | job bad | job b; job c",
        "job bad",
    ),
    (
        "set -o pipefail; job bad | job bad 2 | (job a; exit 0)",
        "job bad 2",
    ),
    (
        "job bad | job a; echo ${PIPESTATUS[@]}; job bad 2",
        "job bad 2",
    ),
    ("mkdir -p 'a b' && cd \"$_\" && pwd && job bad", "job bad"),
    (
        "set -eE; trap 'echo $? at $LINENO' ERR\nf() { job bad; }\nf",
        "job bad",
    ),
    (
        "trap 'echo trapped; exit 2' ERR; job bad && job a; job bad 2; job b",
        "job bad 2",
    ),
    (
        "set -e; [[ ab =~ (b) ]]; echo ${BASH_REMATCH[1]}; n=0; ((n++))",
        "((n++))",
    ),
    (
        "f() { job a; }; export -f f; bash -c f && cat <(job b) && job bad",
        "job bad",
    ),
    ("echo a >file; x=$(<file); echo $x; time job bad", "job bad"),
    ("echo $((1 / 0))\njob bad", "job bad"),
];

struct Shell {
    words: &'static [&'static str],
    sandbox: Sandbox,
}

#[derive(Debug, PartialEq)]
struct Behaviour {
    code: Option<i32>,
    stdout: String,
    /// Sorted, because the members of a pipeline race.
    jobs: Vec<String>,
}

fn parse(text: String) -> Rc<Dockerfile> {
    let name = "Dockerfile".to_owned();
    Rc::new(Dockerfile::parse(Source {
        name,
        first_line: 1,
        text,
    }))
}

impl Shell {
    fn installed(words: &'static [&'static str]) -> Option<Self> {
        is_installed(words).then_some(())?;
        let sandbox = Sandbox::new();
        install_programs(&sandbox);
        Some(Self { words, sandbox })
    }

    fn run(&self, dockerfile: &Dockerfile, chosen: &str) -> (Behaviour, String) {
        let Some(RunForm::Shell(script)) = dockerfile.instructions[1].run_form() else {
            panic!("{}", dockerfile.source.text);
        };
        let (home, jobs) = (self.sandbox.project(), self.sandbox.write("jobs", ""));
        let mut command = Command::new(self.words[0]);
        command.args(&self.words[1..]).args(["-c", &script.text]);
        command
            .current_dir(&home)
            .env_clear()
            .env("HOME", &home)
            .env("CHOSEN", chosen);
        command.env("PATH", format!("{}:/usr/bin:/bin", home.display()));
        let done = command.stdin(Stdio::null()).output().unwrap();
        let mut jobs: Vec<String> = std::fs::read_to_string(jobs)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect();
        jobs.sort();
        let behaviour = Behaviour {
            code: done.status.code(),
            stdout: String::from_utf8_lossy(&done.stdout).into_owned(),
            jobs,
        };
        (
            behaviour,
            String::from_utf8_lossy(&done.stderr).into_owned(),
        )
    }

    /// The exit code and the command that the probes prove, after checking that they changed nothing.
    fn probe(&self, text: &str, chosen: &str) -> (Option<i32>, Option<String>) {
        let dockerfile = parse(format!("FROM base\nRUN <<END\n{text}\nEND\n"));
        let script = Script::from_instruction(&dockerfile, 1, &[]).unwrap();
        let probes = Probes::new(&script, 0).unwrap_or_else(|reason| panic!("{reason}: {text}"));
        let (plain, _) = self.run(&dockerfile, chosen);
        let (probed, stderr) = self.run(&parse(probes.recipe(None).dockerfile), chosen);
        // A writer can lose the race with its reader and die of SIGPIPE.
        if [plain.code, probed.code].contains(&Some(141)) {
            return (Some(0), None);
        }
        assert_eq!(
            plain, probed,
            "{:?}, with {chosen} failing:\n{text}\n---\n{stderr}",
            self.words
        );
        let lines = stderr.lines().map(|text| Line {
            text,
            seconds: None,
            after_gap: false,
        });
        let probe_log = probes.read(&Output::from_lines(Coverage::Whole, lines));
        assert!(
            probe_log
                .output
                .lines()
                .all(|line| !line.text.contains("__rb")),
            "{stderr}"
        );
        let verdict = blame_by_probes(
            &probe_log,
            probed.code.map_or(Exit::Unknown, Exit::Code),
            None,
        );
        let blamed = verdict.map(|verdict| {
            let suspect = &verdict.suspects[0];
            let inside = suspect.inner_line.map(|span| script.slice(span));
            let places = std::iter::once(script.command_text(suspect.command)).chain(inside);
            places.collect::<Vec<_>>().join(" > ")
        });
        (probed.code, blamed)
    }

    fn check_table(&self, table: &[(&str, &str)]) {
        let wrong = table.iter().filter_map(|(script, expected)| {
            let (code, blamed) = self.probe(script, "bad");
            assert_ne!(code, Some(0), "{script}");
            let blamed = blamed.unwrap_or_default();
            (blamed != *expected).then(|| format!("{script}\n  `{blamed}`, not `{expected}`"))
        });
        let wrong = Vec::from_iter(wrong).join("\n");
        assert!(wrong.is_empty(), "{:?}:\n{wrong}", self.words);
    }

    fn check_random_scripts(&self) {
        let scripts =
            std::env::var("RUNBLAME_SCRIPTS").map_or(SCRIPTS, |count| count.parse().unwrap());
        let (mut failed, mut proven) = (0, 0);
        for seed in 0..scripts {
            let mut generator = Generator::new(seed, self.words[0] == "bash");
            let mut script = generator.script(seed % 2 == 0);
            if seed % 3 == 0 {
                script = script.replacen("set -e", "set -f", 1);
            }
            // Each job notes the status that it found.
            let script = script.replace("A=1 ", "STATUS=$? ");
            let chosen = generator.choose(&self.sandbox);
            let (code, blamed) = self.probe(&script, &chosen.0);
            if code == Some(0) {
                continue;
            }
            failed += 1;
            if let Some(blamed) = blamed {
                assert!(
                    chosen.is(&blamed),
                    "seed {seed}: `{blamed}`, not {}\n{script}",
                    chosen.0
                );
                proven += 1;
            } else {
                println!("seed {seed}: {} is not proven\n{script}", chosen.0);
            }
        }
        println!("{:?}: {proven} of {failed} failures proven", self.words);
        assert!(failed > 10 && proven * 100 >= failed * 90);
    }
}

#[test]
fn probes_keep_the_meaning_under_bash() {
    let Some(shell) = Shell::installed(&["bash"]) else {
        return;
    };
    shell.check_table(PORTABLE);
    shell.check_table(BASH);
    shell.check_random_scripts();
}

#[test]
fn probes_keep_the_meaning_under_dash() {
    let Some(shell) = Shell::installed(&["dash"]) else {
        return;
    };
    shell.check_table(PORTABLE);
    shell.check_random_scripts();
}

#[test]
fn probes_keep_the_meaning_under_ash() {
    let Some(shell) = Shell::installed(&["busybox", "ash"]) else {
        return;
    };
    shell.check_table(PORTABLE);
    shell.check_random_scripts();
}
