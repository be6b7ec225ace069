//! `runblame [FILE...]`, and the options that every command with a report shares.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};

use super::read::{self, cannot_read};
use super::streams::{nothing, say};
use super::{baselines, output};
use crate::compare::GoodRun;
use crate::log::Log;
use crate::report::Report;
use crate::secrets::Masker;
use crate::sources::project::{Context, Project};
use crate::tools::Knowledge;

const PROJECT_TOOLS: &str = ".runblame.toml";
const NO_LOG: &str = "no build log or error in this input; give the output of `docker build` with its stderr (2>&1), or the line with \"did not complete successfully\"";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Build logs, pasted errors, zips of logs or .dockerbuild records [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep this log as a good run if the build passed
    #[arg(long, conflicts_with = "no_history", help_heading = "Good runs")]
    record: bool,
    #[command(flatten)]
    options: Options,
}

// What was built. A doc comment here would become the help text of every command.
#[derive(clap::Args)]
#[group(skip)]
pub struct Inputs {
    /// The Dockerfile that was built [default: the one under the working directory that holds the script]
    #[arg(long, value_name = "PATH")]
    dockerfile: Option<PathBuf>,
    /// The build context, or NAME=DIR for a named one (repeatable) [default: the Dockerfile's folder or one above]
    #[arg(long, value_name = "DIR")]
    context: Vec<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// A file that describes your own tools [default: .runblame.toml]
    #[arg(long, value_name = "PATH")]
    tools: Option<PathBuf>,
    #[command(flatten)]
    pub output: output::Options,
    #[command(flatten)]
    pub baselines: baselines::Options,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut context = self.options.context()?;
        let log = read::logs(&self.files)?;
        let report = self.options.report(&context, &log, Vec::new())?;
        if report.outcome.is_none() && report.findings.is_empty() {
            return Ok(nothing(NO_LOG));
        }
        self.options.output.print(&report)?;
        if self.record {
            let written = |path: &PathBuf| {
                path.metadata()
                    .ok()
                    .filter(Metadata::is_file)?
                    .modified()
                    .ok()
            };
            let last = self.files.iter().filter_map(written).max();
            context.project.built_at = last.and_then(|time| time.try_into().ok());
            self.options.baselines.record(&context, &log)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Options {
    pub fn context(&self) -> Result<Context> {
        let from_root = self.output.names_files_from_root();
        let mut context = self.inputs.context(from_root)?;
        if let Some(path) = &self.tools {
            let source = context.project.read_source(path);
            let text = source.with_context(|| cannot_read(path))?.text;
            context.knowledge =
                Knowledge::with_project(&text).with_context(|| cannot_read(path))?;
        } else if let Some(knowledge) = project_tools(&context.project)? {
            context.knowledge = knowledge;
        }
        Ok(context)
    }

    /// `good_runs` are baselines that the calling command has found, newest first.
    pub fn report(&self, context: &Context, log: &Log, good_runs: Vec<GoodRun>) -> Result<Report> {
        let baselines = self.baselines.load(context, good_runs)?;
        Ok(context.report(log, &context.diagnose(log, &baselines)))
    }
}

impl Inputs {
    pub fn context(&self, names_from_root: bool) -> Result<Context> {
        let project = Project::here(names_from_root)?;
        let read = |path| project.read_source(path).with_context(|| cannot_read(path));
        let named = self.dockerfile.as_deref().map(read).transpose()?;
        let mut context = Context::new(project, named);
        for given in &self.context {
            let named = given.split_once('=').filter(|_| !Path::new(given).is_dir());
            let folder = Path::new(named.map_or(given.as_str(), |(_, folder)| folder));
            let path = context.project.open_context(folder);
            let path = path.with_context(|| cannot_read(folder))?;
            match named {
                Some((name, _)) => context.contexts.named.push((name.to_owned(), path)),
                None => context.contexts.main = Some(path),
            }
        }
        Ok(context)
    }
}

/// Nobody asked for this file, and it can be a link to a secret, so an error leaves the line out.
fn project_tools(project: &Project) -> Result<Option<Knowledge>> {
    let places = [PROJECT_TOOLS.into(), project.root.join(PROJECT_TOOLS)];
    let Some(path) = places.iter().find(|path| path.is_file()) else {
        return Ok(None);
    };
    let name = path.display();
    let Some(real) = project.own_file(path) else {
        say(format!(
            "{name} is not read, as it leads out of the project"
        ));
        return Ok(None);
    };
    let read = || {
        let text = project.read_source(&real)?.text;
        Knowledge::with_project(&text).map_err(|error| {
            let mut masker = Masker::default();
            masker.learn(&text);
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|before| format!("line {}: ", before.split('\n').count()));
            anyhow::Error::msg(line.unwrap_or_default() + &masker.mask(error.message()))
        })
    };
    read().map(Some).with_context(|| cannot_read(path))
}
