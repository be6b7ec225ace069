//! Times the release binary beside its yardsticks: `cargo bench [-- SECTION...]`.
//!
//! Needs `cat` and `rg`. Every timed run must also name the right command.

mod logs;
mod projects;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;
use logs::{Build, CULPRIT, Shape};
use tempfile::TempDir;

const MB: usize = 1_000_000;
const USUAL: usize = 60_000;
const CI_PREFIX: &str = "2025-03-04T10:20:30.1234567Z ";

struct Bench {
    folder: TempDir,
}

fn failing(shape: Shape, bytes: usize) -> Build {
    Build {
        shape,
        bytes,
        passes: false,
        seed: 1,
    }
}

fn passing(shape: Shape, bytes: usize) -> Build {
    Build {
        shape,
        bytes,
        passes: true,
        seed: 2,
    }
}

/// The median time of each command. They take turns, so that a busy machine slows all alike.
fn medians<const N: usize>(mut commands: [Command; N]) -> [Duration; N] {
    let (mut times, started) = ([const { Vec::new() }; N], Instant::now());
    while times[0].len() < 5 || times[0].len() < 200 && started.elapsed() < Duration::from_secs(2) {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            let status = command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .expect("the program is installed");
            times.push(start.elapsed());
            assert!(status.success(), "{command:?}");
        }
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    })
}

fn milliseconds(time: Duration) -> String {
    format!("{:8.2} ms", time.as_secs_f64() * 1e3)
}

impl Bench {
    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("RUNBLAME_HISTORY", self.folder.path().join(".history"));
        command
            .env_remove("GITHUB_STEP_SUMMARY")
            .env_remove("GITHUB_OUTPUT")
            .env_remove("LD_LIBRARY_PATH");
        command
    }

    fn runblame(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_runblame"), arguments)
    }

    fn write(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut file = BufWriter::new(File::create(self.folder.path().join(name)).unwrap());
        fill(&mut file).and_then(|()| file.flush()).unwrap();
    }

    fn check(&self, arguments: &[&str]) {
        check(
            &self
                .runblame(&[arguments, &["--format", "json"]].concat())
                .output()
                .unwrap()
                .stdout,
        );
    }

    fn against(&self, work: &str, arguments: &[&str], yardstick: Command, target: f64) {
        let name = yardstick.get_program().display().to_string();
        let [ours, theirs] = medians([self.runblame(arguments), yardstick]);
        let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
        println!(
            "{work:34}{}  {ratio:5.1}× {name:3} {}  target {target}×  {}",
            milliseconds(ours),
            milliseconds(theirs),
            if ratio <= target { "met" } else { "MISSED" }
        );
    }

    fn ripgrep(&self) -> Command {
        self.command("rg", &["-c", r"^#\d+ ", "log"])
    }

    fn small(&self) {
        let build = failing(Shape::OneStep, USUAL);
        self.write("log", |out| {
            writeln!(out, "ERROR: failed to solve: {}", build.error())
        });
        self.against(
            "a pasted error",
            &["log"],
            self.command("cat", &["log"]),
            2.5,
        );
        self.write("log", |out| build.plain("", out));
        self.write("good", |out| passing(Shape::OneStep, USUAL).plain("", out));
        self.check(&["log", "--baseline", "good"]);
        self.against(
            "60 kB against a baseline",
            &["log", "--baseline", "good"],
            self.command("cat", &["log", "good"]),
            6.0,
        );
    }

    fn large(&self) {
        for (name, shape, target) in [
            ("steps", Shape::Steps, 3.0),
            ("one step", Shape::OneStep, 3.0),
            ("untraced", Shape::Untraced, 3.0),
            ("loop", Shape::Loop, 6.0),
        ] {
            self.write("log", |out| failing(shape, 200 * MB).plain("", out));
            self.check(&["log"]);
            self.against(&format!("200 MB, {name}"), &["log"], self.ripgrep(), target);
        }
        for (name, shape) in [("steps", Shape::Steps), ("one step", Shape::OneStep)] {
            self.write("log", |out| failing(shape, 100 * MB).plain("", out));
            self.write("good", |out| passing(shape, 100 * MB).plain("", out));
            self.against(
                &format!("100 MB against 100 MB, {name}"),
                &["log", "--baseline", "good"],
                self.ripgrep(),
                15.0,
            );
        }
    }

    fn memory(&self) {
        for (name, shape) in [
            ("steps", Shape::Steps),
            ("one step", Shape::OneStep),
            ("loop", Shape::Loop),
        ] {
            let timed = [
                "-f",
                "%M",
                env!("CARGO_BIN_EXE_runblame"),
                "--format",
                "json",
            ];
            let mut child = self
                .command("time", &timed)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .expect("GNU time is installed");
            failing(shape, 2000 * MB)
                .plain(
                    "",
                    &mut BufWriter::with_capacity(1 << 16, child.stdin.take().unwrap()),
                )
                .unwrap();
            let done = child.wait_with_output().unwrap();
            check(&done.stdout);
            let megabytes = String::from_utf8_lossy(&done.stderr)
                .trim()
                .parse::<f64>()
                .unwrap()
                * 1024.0
                / 1e6;
            println!(
                "{:34}{megabytes:8.1} MB  target 48 MB  {}",
                format!("2 GB through a pipe, {name}"),
                if megabytes <= 48.0 { "met" } else { "MISSED" }
            );
        }
    }

    /// Each way in and out, at the usual size and at ten and a hundred times that.
    fn interfaces(&self) {
        type Fill = fn(Build, &mut dyn Write) -> io::Result<()>;
        let plain: Fill = |build, out| build.plain("", out);
        let ways: [(&str, Fill, &[&str]); 12] = [
            ("plain", plain, &[]),
            (
                "untraced",
                |build, out| {
                    Build {
                        shape: Shape::Untraced,
                        ..build
                    }
                    .plain("", out)
                },
                &[],
            ),
            ("CI-prefixed", |build, out| build.plain(CI_PREFIX, out), &[]),
            ("rawjson", |build, out| build.rawjson(out), &[]),
            (
                "gzip",
                |build, out| {
                    build.plain(
                        "",
                        &mut BufWriter::new(GzEncoder::new(out, Compression::default())),
                    )
                },
                &[],
            ),
            ("zip", zipped, &[]),
            ("--format json", plain, &["--format", "json"]),
            ("--format markdown", plain, &["--format", "markdown"]),
            ("--format github", plain, &["--format", "github"]),
            ("--format gitlab", plain, &["--format", "gitlab"]),
            ("--format sarif", plain, &["--format", "sarif"]),
            (
                "--record",
                |build, out| {
                    Build {
                        passes: true,
                        ..build
                    }
                    .plain("", out)
                },
                &["--record"],
            ),
        ];
        println!("{:34}{:>11}  {:>11}  {:>11}", "", "60 kB", "600 kB", "6 MB");
        for (name, fill, arguments) in ways {
            let times = [1, 10, 100].map(|scale| {
                self.write("log", |out| {
                    fill(failing(Shape::OneStep, USUAL * scale), out)
                });
                if arguments.is_empty() {
                    self.check(&["log"]);
                }
                milliseconds(medians([self.runblame(&[&["log"], arguments].concat())])[0])
            });
            println!("{name:34}{}", times.join("  "));
        }
        let record = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/fixtures/formats/record/input.dockerbuild"
        );
        println!(
            "{:34}{}",
            ".dockerbuild (a fixture)",
            milliseconds(medians([self.runblame(&[record, "--no-history"])])[0])
        );
    }

    fn history(&self) {
        self.write("Dockerfile", |out| {
            out.write_all(failing(Shape::OneStep, 0).dockerfile().as_bytes())
        });
        for seed in 0..1000 {
            self.write("good", |out| {
                Build {
                    seed,
                    ..passing(Shape::OneStep, USUAL / 4)
                }
                .plain("", out)
            });
            assert!(
                self.runblame(&["good", "--record"])
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        }
        self.write("log", |out| failing(Shape::OneStep, USUAL).plain("", out));
        let [with, without] = medians([
            self.runblame(&["log"]),
            self.runblame(&["log", "--no-history"]),
        ]);
        println!(
            "{:34}{} more  target 20 ms",
            "a history of 1,000 runs",
            milliseconds(with.saturating_sub(without))
        );
    }

    fn wrapper(&self) {
        if !self
            .command("docker", &["image", "inspect", "runblame-test:base"])
            .output()
            .is_ok_and(|done| done.status.success())
        {
            return println!(
                "`run` was not timed: start an engine with `eval \"$(.ci/engine up)\"`"
            );
        }
        self.write("Dockerfile", |out| {
            out.write_all(b"FROM runblame-test:base\nRUN seq 100\n")
        });
        let build = ["docker", "build", "--network=host", "--no-cache", "."];
        let rounds = (0..5).map(|_| {
            medians([
                self.runblame(&[&["run", "--"], &build[..]].concat()),
                self.command(build[0], &build[1..]),
            ])
        });
        let mut added: Vec<Duration> = rounds
            .map(|[with, without]| with.saturating_sub(without))
            .collect();
        added.sort();
        println!(
            "{:34}{} more  target 50 ms",
            "`run` around a build",
            milliseconds(added[2])
        );
    }
}

fn zipped(build: Build, out: &mut dyn Write) -> io::Result<()> {
    let mut archive = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    archive.start_file("0_build.txt", zip::write::SimpleFileOptions::default())?;
    build.plain(CI_PREFIX, &mut archive)?;
    out.write_all(archive.finish()?.get_ref())
}

fn check(report: &[u8]) {
    let report: serde_json::Value = serde_json::from_slice(report).unwrap();
    assert_eq!(report["failures"][0]["candidates"][0]["command"], CULPRIT);
}

fn main() {
    type Section = (&'static str, fn(&Bench));
    let sections: [Section; 8] = [
        ("small", Bench::small),
        ("large", Bench::large),
        ("memory", Bench::memory),
        ("interfaces", Bench::interfaces),
        ("history", Bench::history),
        ("repository", Bench::repository),
        ("scaling", Bench::scaling),
        ("run", Bench::wrapper),
    ];
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (_, section) in sections
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join(".history")).unwrap();
        section(&Bench { folder });
    }
}
