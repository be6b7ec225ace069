//! A log as people save or paste it reads the same as a clean one.

use crate::reading::{gzip, outline, read, sample, zip};
use runblame::internals::{Coverage, Invocation, LoggedError, Outcome};
use serde_json::json;

const FAILED: [&str; 15] = [
    "plain",
    "tty-pasted",
    "rawjson",
    "quiet",
    "bake",
    "compose",
    "multi-platform",
    "old-buildkit",
    "legacy",
    "buildah",
    "kaniko",
    "copy-missing",
    "syntax-error",
    "shell-missing",
    "cancelled-sibling",
];
const PASSED: [&str; 5] = [
    "plain-passed",
    "rawjson-passed",
    "tty-passed",
    "legacy-passed",
    "buildah-passed",
];

type Decoration = (&'static str, fn(usize, &str) -> String);

/// What is put around each line, given its number.
const DECORATIONS: [Decoration; 20] = [
    ("nothing", |_, line| line.to_owned()),
    ("GitHub Actions", |n, line| {
        format!("2025-03-04T10:20:30.{n:07}Z {line}")
    }),
    ("GitHub Actions in chunks", |n, line| {
        format!(
            "{}2025-03-04T10:20:30.{n:07}Z {line}",
            if n % 7 == 0 { "\u{feff}" } else { "" }
        )
    }),
    ("gh run view", |n, line| {
        format!("build (arm64)\tBuild and push\t2025-03-04T10:20:30.{n:07}Z {line}")
    }),
    ("GitLab", |n, line| {
        format!("2025-01-02T03:04:05.{n:06}Z 01{} {line}", ["O", "E"][n % 2])
    }),
    ("GitLab, split", |n, line| {
        let (start, end) = line.split_at(line.floor_char_boundary(line.len() / 2));
        format!("2025-01-02T03:04:05.{n:06}Z 01E {start}\n2025-01-02T03:04:05.{n:06}Z 01E+{end}")
    }),
    ("Jenkins", |n, line| {
        format!("[2025-01-02T03:04:05.{n:03}Z] {line}")
    }),
    ("Jenkins, short", |n, line| {
        format!("03:04:{:02}  {line}", n % 60)
    }),
    ("Buildkite", |n, line| {
        format!("\x1b_bk;t={}\x07{line}", 1_700_000_000_000 + n)
    }),
    ("Cloud Build", |_, line| {
        format!("Step #1 - \"image\": {line}")
    }),
    ("a counter that grows", |n, line| {
        format!("[{} ms] {line}", n * n * 7)
    }),
    ("syslog", |n, line| {
        format!("Mar  4 10:20:{:02} builder deploy[812]: {line}", n % 60)
    }),
    ("log levels", |n, line| {
        format!("[{}] {line}", ["INFO", "ERROR"][n / 3 % 2])
    }),
    ("times on their own lines", |n, line| {
        format!("2025-Mar-04 10:20:30.{n:06}\n{line}")
    }),
    ("no-break spaces", |_, line| line.replace(' ', "\u{a0}")),
    ("Markdown quote", |_, line| {
        if line.is_empty() {
            ">".to_owned()
        } else {
            format!("> {line}")
        }
    }),
    ("indentation", |_, line| format!("    {line}")),
    ("colour", |_, line| format!("\x1b[1;34m{line}\x1b[0m")),
    ("colour through gh", |_, line| {
        format!("^[[36;1m{line}^[[0m")
    }),
    ("JSON lines", |n, line| {
        json!({"at": n, "log": format!("{line}\n"), "stream": "stderr"}).to_string()
    }),
];

type Wrapping = (&'static str, fn(String) -> Vec<u8>);

/// What is done to the whole text.
const WRAPPINGS: [Wrapping; 9] = [
    ("nothing", String::into_bytes),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("no last line break", |text| {
        text.trim_end_matches('\n').into()
    }),
    ("UTF-16", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    }),
    ("big-endian UTF-16", |text| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect()
    }),
    ("gzip", |text| gzip(text.as_bytes())),
    ("zip", |text| zip(&[("0_build.txt", text.as_bytes())])),
    ("an issue", |text| {
        format!("### What happened?\n\nSee #12.\n\n```dockerfile\nFROM debian:12\nRUN make\n```\n\n```\n{text}```\n\nAny ideas?\n").into()
    }),
    ("a JSON string", |text| {
        json!({"status": "over", "output": text}).to_string().into()
    }),
];

fn decorated(log: &str, decorate: fn(usize, &str) -> String) -> String {
    log.split_terminator('\n')
        .enumerate()
        .map(|(n, line)| decorate(n, line) + "\n")
        .collect()
}

#[test]
fn lossless_changes_leave_the_log_the_same() {
    let mut misread = Vec::new();
    for name in FAILED.iter().chain(&PASSED) {
        let (log, clean) = (sample(name), outline(sample(name)));
        for (decoration, decorate) in DECORATIONS {
            for (wrapping, wrap) in WRAPPINGS {
                let found = outline(wrap(decorated(&log, decorate)));
                if found != clean {
                    misread.push(format!("{name} with {decoration} and {wrapping}:\n{found}"));
                }
            }
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn the_whole_report_is_the_same_after_random_lossless_changes() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in FAILED {
        let log = sample(name);
        let clean = crate::common::report(log.as_str());
        for _ in 0..4 {
            let (decoration, decorate) = random.choice(DECORATIONS).unwrap();
            let (wrapping, wrap) = random.choice(WRAPPINGS).unwrap();
            assert_eq!(
                crate::common::report(wrap(decorated(&log, decorate))),
                clean,
                "{name} with {decoration} and {wrapping}"
            );
        }
    }
}

/// The failures with their scripts' spaces collapsed, which is all that survives some damage.
fn causes(input: &str) -> Vec<String> {
    let outline = outline(input);
    outline
        .lines()
        .filter(|line| line.starts_with("  1x") || line.starts_with("  2x"))
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn lost_spaces_and_line_breaks_leave_the_failure_and_its_output() {
    for name in FAILED
        .into_iter()
        .filter(|name| !["rawjson", "old-buildkit", "kaniko"].contains(name))
    {
        let log = sample(name);
        let damaged = [
            decorated(&log, |_, line| words(line)),
            log.replace('\n', " "),
            words(&log),
            log.replace('\n', "\r"),
        ];
        for text in damaged {
            assert_eq!(causes(&text), causes(&log), "{name}: {text}");
            let has_trace = |text: &str| outline(text).contains("+ cp /out/b /opt/");
            // Only BuildKit marks where each line of output began.
            let recoverable = text.contains('\n') || !["legacy", "buildah"].contains(&name);
            assert!(
                has_trace(&text) == has_trace(&log) || !recoverable,
                "{name}: {text}"
            );
        }
    }
}

fn hard_wrapped(text: &str, width: usize) -> String {
    let rows = text.lines().flat_map(|line| line.as_bytes().chunks(width));
    rows.map(|row| String::from_utf8_lossy(row) + "\n")
        .collect()
}

/// As PowerShell and `fold -s` do it: the space stays at the end of the row.
fn word_wrapped(line: &str, width: usize) -> String {
    let mut text = String::new();
    for word in line.split_inclusive(' ') {
        if text.rsplit('\n').next().unwrap().len() + word.len() > width {
            text.push('\n');
        }
        text += word;
    }
    text
}

#[test]
fn padding_from_a_terminal_stays_out_of_the_snippet() {
    let snippet = |log: &str| read(log).builds.remove(0).failures.remove(0).snippet;
    let log = sample("plain");
    assert_eq!(
        snippet(&decorated(&log, |_, line| format!("{line:100}"))),
        snippet(&log)
    );
}

#[test]
fn an_error_wrapped_by_a_console_is_put_together() {
    for name in ["plain", "tty-pasted", "legacy", "buildah"] {
        let log = sample(name);
        let error = log.lines().last().unwrap();
        for width in 48..140 {
            assert_eq!(
                causes(&hard_wrapped(error, width)),
                causes(error),
                "{name} at {width}"
            );
            assert_eq!(
                causes(&hard_wrapped(&log, width)),
                causes(&log),
                "{name} at {width}"
            );
        }
        for width in 48..70 {
            assert_eq!(
                causes(&word_wrapped(error, width)),
                causes(error),
                "{name} by word at {width}"
            );
        }
    }
}

#[test]
fn a_wrap_inside_the_exit_code_keeps_all_its_digits() {
    let error = crate::common::error_line(&format!("/bin/sh -c {}", "x".repeat(98)), 127);
    assert_eq!(error.len(), 165);
    assert_eq!(causes(&hard_wrapped(&error, 82)), causes(&error));
}

#[test]
fn a_cut_log_never_passes_and_never_claims_lost_output() {
    for name in FAILED.iter().chain(&PASSED) {
        let log = sample(name);
        let whole = read(&log);
        let last_run = whole.builds[0]
            .steps
            .iter()
            .rfind(|step| step.name.instruction.starts_with("RUN"));
        let stride = log.len() / 700 + 1;
        for cut in (0..log.len()).step_by(stride) {
            for part in [&log.as_bytes()[..cut], &log.as_bytes()[cut..]] {
                for build in read(part).builds {
                    assert!(
                        build.outcome != Outcome::Passed || PASSED.contains(name),
                        "{name} at {cut}"
                    );
                    assert!(
                        build.outcome != Outcome::Failed || FAILED.contains(name),
                        "{name} at {cut}"
                    );
                    for step in build.steps.iter().filter(|step| {
                        step.output.coverage() == Coverage::Whole
                            && step.name.instruction.starts_with("RUN")
                    }) {
                        let original = whole.builds[0]
                            .steps
                            .iter()
                            .find(|original| original.name == step.name);
                        assert!(
                            original.is_none_or(|original| original.output.lines().count()
                                == step.output.lines().count()),
                            "{name} at {cut}"
                        );
                    }
                }
            }
            if let Some(build) = read(&log.as_bytes()[..cut])
                .builds
                .first()
                .filter(|build| build.outcome == Outcome::Passed)
            {
                assert!(
                    build
                        .steps
                        .iter()
                        .any(|step| Some(step.name.position)
                            == last_run.map(|run| run.name.position)),
                    "{name} at {cut}"
                );
            }
        }
    }
}

#[test]
fn a_cut_error_is_marked_and_keeps_its_start() {
    let script = "/bin/sh -c printf 'caf\u{e9}\\n' \"a\tb\"\nmake";
    let error = format!(
        "buildx failed with: ERROR: failed to solve: {}",
        crate::common::error_line(script, 2)
    );
    let (start, end) = (
        error.find("printf").unwrap(),
        error.rfind("\" did").unwrap(),
    );
    for cut in (start..=end).filter(|&cut| error.is_char_boundary(cut)) {
        let log = read(format!("{}\nPost job cleanup.\n", &error[..cut]));
        let LoggedError::Process(process) = &log.builds[0].failures[0].error else {
            panic!("at {cut}")
        };
        assert!(process.truncated, "at {cut}");
        assert!(
            matches!(&process.invocation, Invocation::Joined(bytes) if script.as_bytes().starts_with(bytes)),
            "at {cut}: {process:?}"
        );
    }
}

#[test]
fn the_fullest_copy_of_an_error_is_used() {
    let log = sample("plain");
    let error = log.lines().last().unwrap();
    let annotation = format!("##[error]buildx failed with: {}\n", &error[..110]);
    assert_eq!(outline(format!("{log}{annotation}")), outline(&log));
    assert_eq!(causes(&format!("{annotation}\n{error}\n")), causes(error));
}

#[test]
fn random_damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(4);
    let logs: Vec<_> = FAILED
        .iter()
        .chain(&PASSED)
        .map(|name| sample(name).into_bytes())
        .collect();
    let marks = [
        "\n",
        "\r",
        " ",
        "\"",
        "\\",
        "\x1b",
        "[",
        "é",
        "…",
        "#",
        "4294967295",
        "0",
        "------\n",
        ": ",
    ];
    for _ in 0..std::env::var("RUNBLAME_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())
    {
        let mut log = random.choice(&logs).unwrap().clone();
        for _ in 0..random.usize(1..12) {
            let start = random.usize(..=log.len());
            let end = (start + [0, 1, 8, 300][random.usize(..4)]).min(log.len());
            let other = random.choice(&logs).unwrap();
            let borrowed = &other[random.usize(..other.len())..];
            let insert = if random.bool() {
                random.choice(marks).unwrap().as_bytes()
            } else {
                &borrowed[..borrowed.len().min(random.usize(..400))]
            };
            log.splice(start..end, insert.iter().copied());
        }
        if random.u8(..8) == 0 {
            log.iter_mut()
                .filter(|byte| **byte == b'\n')
                .for_each(|byte| *byte = b' ');
        }
        for build in read(&log).builds {
            assert!(
                build
                    .failures
                    .iter()
                    .all(|failure| failure.step.is_none_or(|at| at < build.steps.len()))
            );
        }
    }
}

#[test]
fn an_error_that_lost_its_opening_still_names_its_command() {
    for paste in [
        "The command\n'/bin/sh -c make &&\necho 'done''\nreturned a non-zero code: 2",
        "```/bin/sh -c make && echo 'done' returned a non-zero code: 2```",
        "/bin/sh -c make && echo 'done'' returned a non-zero code: 2",
        "/bin/sh -c make && echo 'done'\" did not complete successfully: exit code: 2",
    ] {
        let failure = &crate::common::report(paste)["failures"][0];
        assert_eq!(failure["script"]["text"], "make && echo 'done'", "{paste}");
        assert_eq!(failure["exit_code"], 2, "{paste}");
    }
}

#[test]
fn a_trace_line_that_the_terminal_wrapped_is_joined() {
    let header = format!("{:<65}docker:default", "[+] Building 1.8s (5/5) FINISHED");
    // The second is wrapped at a space, which copying drops.
    for (length, rest, joined) in [(69, "b c", "b c"), (68, "b", " b")] {
        let start = "a".repeat(length);
        let error = crate::common::error_line("/bin/sh -c set -ex; cp $FILES; true", 1);
        let paste = format!(
            "{header}\n------\n > [2/2] RUN set -ex; cp $FILES; true:\n0.100 + cp {start}\n{rest}\n------\nERROR: failed to solve: {error}\n"
        );
        let candidate = &crate::common::report(paste)["failures"][0]["candidates"][0];
        assert_eq!(candidate["expanded"], format!("cp {start}{joined}"));
    }
}

#[test]
fn a_wrapped_line_is_joined_when_the_heading_has_scrolled_away() {
    let error = crate::common::error_line("/bin/sh -c make", 1);
    let output = |width: usize| {
        let rows = hard_wrapped(&format!("0.100 {}", "a".repeat(150)), width);
        let paste = format!(
            "{}\n0.200 end\n------\nERROR: failed to solve: {error}\n",
            rows.trim_end()
        );
        read(paste).builds.remove(0).steps.remove(0).output
    };
    assert_eq!(output(120).lines().next().unwrap().text, "a".repeat(150));
    assert!(!output(120).may_be_cut(0));
    // An unusual width cannot be told from a line that happens to be so long.
    assert_eq!(
        [0, 1, 2].map(|at| output(117).may_be_cut(at)),
        [true, false, false]
    );
}

#[test]
fn dots_that_shorten_a_script_are_dropped_with_what_follows() {
    let shortened = [
        ("set -eux; ...", "set -eux; "),
        ("a;...", "a;"),
        ("apk add git ... && b", "apk add git "),
        ("a && … && b", "a && "),
        ("a\n[...]\nb\n", "a\n"),
        (
            "echo a; apt-get install -y ... && b",
            "echo a; apt-get install -y ",
        ),
        ("a && apt-get inst...", "a && apt-get "),
        ("echo \"Now instal...", "echo \"Now "),
    ];
    let whole = [
        "go build ./...",
        "go vet ... && b",
        "echo wait...",
        "if a; then X=1 echo wait ...; fi",
        "a && echo wait ... && b",
        "a \"b; ...\"",
        "git diff main...",
        "curl host/a... && b",
        "a # and so on ...\nb",
        "python3 <<EOF\nclass A:\n    ...\nEOF",
    ];
    for (script, kept) in shortened
        .into_iter()
        .chain(whole.map(|script| (script, script)))
    {
        let log = read(crate::common::error_line(
            &format!("/bin/sh -c {script}"),
            1,
        ));
        let LoggedError::Process(process) = &log.builds[0].failures[0].error else {
            panic!("{script}")
        };
        let expected = Invocation::Joined(format!("/bin/sh -c {kept}").into());
        assert_eq!(
            (&process.invocation, process.truncated),
            (&expected, kept != script),
            "{script}"
        );
    }
}
