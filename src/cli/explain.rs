//! `runblame [FILE...]`, and the options that every command with a report shares.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context as _, Result};

use super::{NOTHING_RECOGNISED, baselines, output, read, say};
use crate::compare::GoodBuild;
use crate::explain::Context;
use crate::log::Log;
use crate::report::Report;
use crate::sources::project::Project;
use crate::tools::Knowledge;

const PROJECT_TOOLS: &str = ".runblame.toml";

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

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The Dockerfile that was built [default: the one under the working directory that holds the script]
    #[arg(long, value_name = "PATH")]
    pub dockerfile: Option<PathBuf>,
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
        let context = self.options.context()?;
        let log = read::logs(&self.files)?;
        if log.builds.is_empty() && log.findings.is_empty() {
            say(
                "no build log or error in this input; give the output of `docker build` with its stderr (2>&1), or the line with \"did not complete successfully\"",
            );
            return Ok(ExitCode::from(NOTHING_RECOGNISED));
        }
        let report = self.options.report(&context, &log, Vec::new())?;
        self.options.output.print(&report)?;
        if self.record {
            self.options.baselines.record(&context, &log)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Options {
    pub fn context(&self) -> Result<Context> {
        let mut context = context(
            self.dockerfile.as_deref(),
            self.output.names_files_from_root(),
        )?;
        let nearby = || {
            [
                PathBuf::from(PROJECT_TOOLS),
                context.project.root.join(PROJECT_TOOLS),
            ]
            .into_iter()
            .find(|path| path.is_file())
        };
        if let Some(path) = self.tools.clone().or_else(nearby) {
            let read = || anyhow::Ok(Knowledge::with_project(&fs::read_to_string(&path)?)?);
            context.knowledge =
                read().with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(context)
    }

    /// `good_builds` are baselines that the calling command has found, newest first.
    pub fn report(
        &self,
        context: &Context,
        log: &Log,
        good_builds: Vec<GoodBuild>,
    ) -> Result<Report> {
        let baselines = self.baselines.load(context, good_builds)?;
        Ok(context.report(log, &context.diagnose(log, &baselines)))
    }
}

pub fn context(dockerfile: Option<&Path>, names_from_root: bool) -> Result<Context> {
    let project = Project::at(
        env::current_dir().context("cannot find the working directory")?,
        names_from_root,
    );
    let dockerfile = dockerfile
        .map(|path| {
            project
                .read_dockerfile(path)
                .with_context(|| format!("cannot read {}", path.display()))
        })
        .transpose()?;
    Ok(Context {
        knowledge: Knowledge::default(),
        project,
        dockerfile,
    })
}
