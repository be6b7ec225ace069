//! Shows what the reading stages make of an input, for tests that need more than the report holds.

use std::fmt::Write;

use runblame::internals::{Invocation, Log, LoggedError};

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(crate::common::fixture(&format!("formats/{name}/input.log"))).unwrap()
}

pub fn read(input: impl AsRef<[u8]>) -> Log {
    runblame::internals::read(input.as_ref()).unwrap()
}

/// Each build's outcome and failures, with the failed step's output and snippet.
pub fn outline(input: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for build in read(input).builds {
        writeln!(text, "{:?}", build.outcome).unwrap();
        for failure in &build.failures {
            let cause = match &failure.error {
                LoggedError::Other(trouble) => format!("{:?}: {}", trouble.kind, trouble.message),
                LoggedError::Process(process) => {
                    let invocation = match &process.invocation {
                        Invocation::Joined(bytes) => {
                            format!("{:?}", String::from_utf8_lossy(bytes))
                        }
                        other => format!("{other:?}"),
                    };
                    format!(
                        "{:?} from {invocation}{}",
                        process.exit,
                        if process.truncated { ", cut" } else { "" }
                    )
                }
            };
            writeln!(
                text,
                "  {}x {cause}{}",
                failure.occurrences,
                if failure.passed_later {
                    ", passed later"
                } else {
                    ""
                }
            )
            .unwrap();
            if let Some(step) = failure.step.map(|at| &build.steps[at]) {
                let name = &step.name;
                writeln!(
                    text,
                    "  step {:?} {:?} {:?} {:?}",
                    name.scope,
                    name.platform,
                    name.position,
                    step.output.coverage()
                )
                .unwrap();
                for line in step.output.lines() {
                    writeln!(
                        text,
                        "    {}{:?}",
                        if line.after_gap { "gap, " } else { "" },
                        line.text
                    )
                    .unwrap();
                }
            }
            if let Some(snippet) = &failure.snippet {
                let source = &snippet.source;
                writeln!(
                    text,
                    "  {}:{:?} from {} {:?}",
                    source.name, snippet.marked, source.first_line, source.text
                )
                .unwrap();
            }
        }
    }
    text
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        std::io::Write::write_all(&mut writer, bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
