//! `runblame script`.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::streams::{nothing, print, say};
use super::{explain, read};
use crate::compare::Baselines;
use crate::log::Log;
use crate::render::defuse;
use crate::script::Extent;
use crate::sources::project;

const MISSING: &str = "the log does not hold this heredoc's text: pass --dockerfile";
const EXPANDED: &str = "the heredoc's name is not quoted, so an outer shell replaced each $variable before this script ran";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A build log or a pasted error
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    inputs: explain::Inputs,
    /// Print the script file that the failure is in, instead of the step's own script
    #[arg(long)]
    inner: bool,
    /// Which failed RUN step, when the input holds several [default: 1]
    #[arg(long, value_name = "N")]
    failure: Option<NonZeroUsize>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let context = self.inputs.context(false)?;
        let log = read::log(&self.file)?;
        let failures = log.failures();
        let runs = Vec::from_iter(failures.filter(|(_, it)| it.process().is_some()));
        let (wanted, count) = (self.failure.map_or(1, NonZeroUsize::get), runs.len());
        let run = runs.get(wanted - 1);
        let script = match run.and_then(|(build, failure)| context.script(build, failure)) {
            Some(script) if script.extent != Extent::Missing => script,
            Some(_) => return Ok(nothing(MISSING)),
            None if count == 0 => return Ok(nothing("no failed RUN step in this input")),
            None => bail!("--failure {wanted} is past the last failed RUN step, number {count}"),
        };
        if count > 1 && self.failure.is_none() {
            say(format_args!(
                "this is the first of {count} scripts; choose another with --failure N"
            ));
        }
        if self.inner {
            return print_inner(&context, &log, wanted);
        }
        if script.extent == Extent::Cut {
            say("the error is cut short, so the end of the script is missing");
        }
        if script.expanded && script.text().contains('$') {
            say(EXPANDED);
        }
        print_script(script.text(), script.bytes())
    }
}

/// `wanted` counts the failed `RUN` steps from 1.
fn print_inner(context: &project::Context, log: &Log, wanted: usize) -> Result<ExitCode> {
    let diagnoses = context.diagnose(log, &Baselines::new(Vec::new(), None));
    let mut runs = diagnoses.iter().filter(|it| it.failure.process().is_some());
    let Some((script, verdict)) = runs.nth(wanted - 1).and_then(|it| it.inside()) else {
        return Ok(nothing("the failure was not followed into a script file"));
    };
    let source = script.source_of(verdict.suspects[0].command);
    say(format_args!(
        "this is from {}",
        script.file_name(source).unwrap_or_default()
    ));
    print_script(script.text_of(source), script.text_of(source).as_bytes())
}

fn print_script(text: &str, bytes: &[u8]) -> Result<ExitCode> {
    let printed = if io::stdout().is_terminal() {
        print(defused(text))
    } else {
        print(bytes)
    };
    printed.context("cannot write the script")?;
    Ok(ExitCode::SUCCESS)
}

/// Whole lines, with every control character but the tab made visible.
fn defused(text: &str) -> String {
    let shown = |line: &str| Vec::from_iter(line.split('\t').map(defuse)).join("\t") + "\n";
    text.split_terminator('\n').map(shown).collect()
}
