//! Seeded build logs of any size and shape. In each, the failing command is [`CULPRIT`].

use std::io::{self, Write};

use base64::Engine;
use fastrand::Rng;
use serde_json::json;

pub const CULPRIT: &str = "cp /out/app.bin /opt/";
const BODY: &str = "apt-get update\napt-get install -y gcc make\npip install -r requirements.txt\nfor f in $(cat list); do\n  test -n \"$f\"\ndone\nmake all\ncp /out/app.bin /opt/\nrm -rf /out\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Many interleaved steps, of which the last fails.
    Steps,
    /// All the output is the failing step's.
    OneStep,
    /// Nearly every line is a trace record.
    Loop,
    Untraced,
}

#[derive(Clone, Copy)]
pub struct Build {
    pub shape: Shape,
    pub bytes: usize,
    pub passes: bool,
    pub seed: u64,
}

/// What a build prints, before it is given a format.
enum Event<'a> {
    Start(usize, &'a str),
    Line(usize, &'a str),
    End(usize, Option<&'a str>),
}

impl Build {
    fn instruction(&self) -> &'static str {
        if self.shape == Shape::Untraced {
            "<<\"EOF\" bash -e"
        } else {
            "<<\"EOF\" bash -ex"
        }
    }

    pub fn dockerfile(&self) -> String {
        format!(
            "FROM debian:12 AS build\nRUN {}\n{BODY}EOF\n",
            self.instruction()
        )
    }

    pub fn error(&self) -> String {
        format!(
            "process {} did not complete successfully: exit code: 1",
            json!(format!("/bin/sh -c {}\n{BODY}EOF", self.instruction()))
        )
    }

    fn events(&self, mut emit: impl FnMut(Event) -> io::Result<()>) -> io::Result<()> {
        let mut rng = Rng::with_seed(self.seed);
        let pool: Vec<String> = (0..5000)
            .map(|index| line(index / 1000, &mut rng))
            .collect();
        let lines = self.bytes / 78;
        let mut in_own_step = lines;
        if self.shape == Shape::Steps {
            for chunk in 0..lines / 200 {
                let step = 5 + chunk / 200 * 2 + chunk % 2;
                emit(Event::Start(
                    step,
                    &format!("[stage-{step} 2/2] RUN make part-{step}"),
                ))?;
                pool[rng.usize(..4800)..][..200]
                    .iter()
                    .try_for_each(|line| emit(Event::Line(step, line)))?;
                if chunk % 200 >= 198 || chunk + 2 >= lines / 200 {
                    emit(Event::End(step, None))?;
                }
            }
            in_own_step = 20;
        }
        emit(Event::Start(
            4,
            &format!("[build 2/2] RUN {}", self.instruction()),
        ))?;
        let mut say = |text: &str| {
            if self.shape == Shape::Untraced && text.starts_with('+') {
                Ok(())
            } else {
                emit(Event::Line(4, text))
            }
        };
        let (turns, printed) = if self.shape == Shape::Loop {
            (lines, 20)
        } else {
            (1, in_own_step)
        };
        let phases = [
            ("+ apt-get install -y gcc make", 0..2000, printed / 4),
            ("+ pip install -r requirements.txt", 2000..3000, printed / 4),
            ("+ make all", 3000..5000, printed / 2),
        ];
        say("+ apt-get update")?;
        say("Hit:1 http://mirror.example.org/debian bookworm InRelease")?;
        for (record, range, count) in phases {
            if record == "+ make all" {
                say("++ cat list")?;
                (0..turns).try_for_each(|turn| {
                    say("+ for f in $(cat list)")
                        .and_then(|()| say(&format!("+ test -n src/{turn}.c")))
                })?;
            }
            say(record)?;
            (0..count)
                .try_for_each(|index| say(&pool[range.start + index * range.len() / count]))?;
        }
        say(&format!("+ {CULPRIT}"))?;
        say(if self.passes {
            "+ rm -rf /out"
        } else {
            "cp: cannot stat '/out/app.bin': No such file or directory"
        })?;
        emit(Event::End(
            4,
            (!self.passes).then(|| self.error()).as_deref(),
        ))?;
        if self.passes {
            emit(Event::Start(3, "exporting to image"))?;
            emit(Event::End(3, None))?;
        }
        Ok(())
    }

    /// Plain progress, with `prefix` before every line.
    pub fn plain(&self, prefix: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{prefix}#0 building with \"default\" instance using docker driver"
        )?;
        let mut count = 0_u64;
        self.events(|event| match event {
            Event::Start(step, name) => writeln!(out, "{prefix}\n{prefix}#{step} {name}"),
            Event::Line(step, text) => {
                count += 1;
                writeln!(
                    out,
                    "{prefix}#{step} {}.{} {text}",
                    100 + count / 1000,
                    count / 100 % 10
                )
            }
            Event::End(step, None) => writeln!(out, "{prefix}#{step} DONE 1.0s"),
            Event::End(step, Some(error)) => writeln!(
                out,
                "{prefix}#{step} ERROR: {error}\n{prefix}ERROR: failed to solve: {error}"
            ),
        })
    }

    pub fn rawjson(&self, out: &mut dyn Write) -> io::Result<()> {
        const TIME: &str = "2025-03-04T10:20:30.123456789Z";
        let (digest, mut names) = (
            |step: usize| format!("sha256:{step:064x}"),
            std::collections::HashMap::new(),
        );
        self.events(|event| match event {
            Event::Start(step, name) => {
                names.insert(step, name.to_owned());
                writeln!(out, "{}", json!({ "vertexes": [{ "digest": digest(step), "name": name, "started": TIME }] }))
            }
            Event::Line(step, text) => {
                let data = base64::engine::general_purpose::STANDARD.encode(format!("{text}\n"));
                writeln!(out, r#"{{"logs":[{{"vertex":"{}","stream":2,"data":"{data}","timestamp":"{TIME}"}}]}}"#, digest(step))
            }
            Event::End(step, error) => {
                writeln!(out, "{}", json!({ "vertexes": [{ "digest": digest(step), "name": names[&step], "started": TIME, "completed": TIME, "error": error.unwrap_or_default() }] }))?;
                error.map_or(Ok(()), |error| writeln!(out, "ERROR: failed to solve: {error}"))
            }
        })
    }
}

/// A line of apt's, pip's or make's, by phase.
fn line(phase: usize, rng: &mut Rng) -> String {
    let name: String = (0..rng.usize(5..14)).map(|_| rng.lowercase()).collect();
    let (version, size) = (
        format!("{}.{}.{}", rng.u8(..9), rng.u8(..30), rng.u8(..9)),
        rng.u16(..9999),
    );
    match (phase, rng.u8(..3)) {
        (0, _) => format!(
            "Get:{size} http://mirror.example.org/debian bookworm/main amd64 lib{name} amd64 {version}-1 [{size} kB]"
        ),
        (1, 0) => format!("Unpacking lib{name}:amd64 ({version}-1) ..."),
        (1, _) => format!("Setting up lib{name}:amd64 ({version}-1) ..."),
        (2, 0) => format!("Collecting {name}>={version} (from -r requirements.txt (line 3))"),
        (2, _) => format!("  Downloading {name}-{version}-py3-none-any.whl ({size} kB)"),
        (_, 0) => {
            format!("src/{name}.c:{size}:7: warning: unused variable '{name}' [-Wunused-variable]")
        }
        _ => format!("gcc -O2 -Wall -Iinclude -c src/{name}.c -o build/{name}.o"),
    }
}
