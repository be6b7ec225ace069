//! `runblame last`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::plugin;
use crate::cli::explain;
use crate::cli::streams::{nothing, say};
use crate::log::{Build, Log, Outcome};
use crate::sources::docker::{
    BuildCommand, BuildRecord, Builder, RecordStatus, add_image_ids, is_probed,
};
use crate::sources::project::Project;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// A build's id in `docker buildx history ls`, or ^N for the Nth before the newest
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// The builder to ask [default: the current one and the default one]
    #[arg(long, value_name = "NAME")]
    builder: Option<String>,
    /// Report on all the builds started after this time, in RFC 3339 or Unix seconds
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "reference")]
    started_after: Option<Timestamp>,
    /// Report on the newest build however it ended, and keep it as a good run if it passed
    #[arg(long, help_heading = "Good runs")]
    record: bool,
    /// Look only at this command's builder, and at builds of its context
    #[arg(last = true, value_name = "BUILD COMMAND")]
    words: Vec<OsString>,
    #[command(flatten)]
    options: explain::Options,
}

type Chosen<'a> = (&'a Builder<'a>, Vec<&'a BuildRecord>, Log);

fn time(text: &str) -> Result<Timestamp, jiff::Error> {
    match text.parse() {
        Ok(seconds) => Timestamp::from_second(seconds),
        Err(_) => text.parse(),
    }
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut context = self.options.context()?;
        let builders = self.open(&context.project)?;
        let Some((builder, records, mut log)) = self.choose(&builders)? else {
            return Ok(nothing(match self.started_after {
                Some(time) => format!("the builder has no finished build started after {time}"),
                None if self.record => "the builder remembers no finished build".to_owned(),
                None => "the builder remembers no failed build".to_owned(),
            }));
        };
        if self.record && self.reference.is_none() {
            add_image_ids(&mut log, &builder.client);
        }
        let started = records.iter().map(|record| record.created_at).max();
        let stopped = |record: &&BuildRecord| record.status == RecordStatus::Stopped;
        let failed: Vec<&BuildRecord> = records.into_iter().filter(stopped).collect();
        let good_runs = builder.good_runs(&failed);
        context.project.built_at = started;
        let report = self.options.report(&context, &log, good_runs)?;
        self.options.output.print(&report)?;
        if self.record && (log.builds.iter()).any(|build| build.outcome == Outcome::Passed) {
            self.options.baselines.record(&context, &log)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn open<'p>(&self, project: &'p Project) -> Result<Vec<Builder<'p>>> {
        let words = plugin::with_global_flags(self.words.clone());
        let command = (!words.is_empty()).then(|| BuildCommand::parse(words));
        let named = command.as_ref().map(|command| command.client.clone());
        let mut client = named.unwrap_or_else(plugin::client);
        let in_reference = || Some(self.reference.as_ref()?.split_once('/')?.0.to_owned());
        client.builder = (self.builder.clone().or_else(in_reference)).or(client.builder);
        let Some(command) = command else {
            return Ok(Builder::open_with_default(client, project)?);
        };
        let mut builder = Builder::open(client, project)?;
        builder.keep_builds_of(&command.targets()?);
        Ok(vec![builder])
    }

    fn choose<'a>(&self, builders: &'a [Builder]) -> Result<Option<Chosen<'a>>> {
        if self.reference.is_none() && self.started_after.is_none() && !self.record {
            let Some((builder, record, log)) = Builder::last_failure(builders, true)? else {
                return Ok(None);
            };
            if let Some(folder) = builder.context(record).filter(|_| !builder.is_own(record)) {
                let time = record.created_at.strftime("%F %R UTC");
                say(format_args!(
                    "this project has no failed build, so this is one of {}, from {time}",
                    folder.display()
                ));
            }
            return Ok(Some((builder, vec![record], log)));
        }
        let asked = if self.reference.is_some() {
            &builders[..1]
        } else {
            builders
        };
        let mut found = Vec::new();
        for builder in asked {
            found.extend(
                self.choose_in(builder)?
                    .map(|(records, log)| (builder, records, log)),
            );
        }
        Ok(found.into_iter().max_by_key(|(_, records, log)| {
            let has_failure = self.started_after.is_some() && log.failures().next().is_some();
            (has_failure, records.iter().map(|it| it.created_at).max())
        }))
    }

    fn choose_in<'a>(&self, builder: &'a Builder) -> Result<Option<(Vec<&'a BuildRecord>, Log)>> {
        let read =
            |records: &[&BuildRecord]| builder.read(records.iter().map(|record| record.id()));
        let is_over = |record: &&BuildRecord| record.status != RecordStatus::Running;
        let mut all = builder.records.iter();
        let mut records: Vec<&BuildRecord> = if let Some(reference) = &self.reference {
            let Some(record) = named(builder, reference)? else {
                // The list holds only the newest fifty.
                let log = builder.read(reference.rsplit('/').next())?;
                return Ok(Some((Vec::new(), log)));
            };
            vec![record]
        } else if let Some(time) = self.started_after {
            Vec::from_iter(all.filter(|record| record.created_at >= time))
        } else {
            let newest = all.find(is_over);
            newest.map_or_else(Vec::new, |newest| builder.with_siblings(newest))
        };
        records.retain(is_over);
        if records.is_empty() {
            return Ok(None);
        }
        let mut log = read(&records)?;
        let is_wanted = |build: &Build| self.reference.is_some() || !is_probed(build);
        log.builds.retain(is_wanted);
        Ok(Some((records, log)))
    }
}

fn named<'a>(builder: &'a Builder, reference: &str) -> Result<Option<&'a BuildRecord>> {
    let record = match reference.strip_prefix('^') {
        Some(back) => {
            let back = back.parse::<usize>().ok();
            let record = back.and_then(|back| builder.records.get(back));
            Some(record.with_context(|| format!("the builder has no build {reference}"))?)
        }
        None => {
            let id = reference.rsplit('/').next();
            (builder.records.iter()).find(|record| Some(record.id()) == id)
        }
    };
    let is_running = record.is_some_and(|record| record.status == RecordStatus::Running);
    anyhow::ensure!(!is_running, "build {reference} is still running");
    Ok(record)
}
