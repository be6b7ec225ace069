//! `runblame history`.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::streams::{print, say};
use crate::compare::{ArgumentValue, GoodRun};
use crate::log::{Coverage, Step, StepStatus};
use crate::render::defuse;
use crate::sources::history::{Entry, History};
use crate::sources::project::Project;
use crate::text::{CI_MASK, count};

const MAX_TITLE_BYTES: usize = 60;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List this project's good runs, newest first
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Print a run's steps, output and Dockerfile
    Show {
        /// A run's id, or the start of one [default: the newest run]
        id: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Remove this project's good runs
    Clear,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Action {
    pub fn run(self) -> Result<ExitCode> {
        let history = of(&Project::here(false)?)?;
        let text = match self {
            Self::List { format } => list(&history, format)?,
            Self::Show { id, format } => show(&history, id.as_deref(), format)?,
            Self::Clear => clear(&history)?,
        };
        print(text)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn of(project: &Project) -> Result<History> {
    History::of_project(&project.root, say)
        .context("this account has no data folder; name one in RUNBLAME_HISTORY")
}

fn read<'a>(history: &History, all: &'a [Entry]) -> impl Iterator<Item = (&'a Entry, GoodRun)> {
    (all.iter()).filter_map(|entry| Some((entry, history.readable(entry, entry.read())?)))
}

fn list(history: &History, format: Format) -> Result<String> {
    let entries = history.entries()?;
    let found = read(history, &entries);
    if let Format::Json = format {
        let summaries: Value = found.map(|(entry, run)| summary(entry, &run)).collect();
        return Ok(format!("{summaries:#}\n"));
    }
    let rows: String = found.map(|(entry, run)| row(entry, &run) + "\n").collect();
    if rows.is_empty() {
        let folder = history.folder.display();
        say(format_args!(
            "no good runs in {folder}; `runblame run` and `--record` add them"
        ));
    }
    Ok(defuse(&rows).into_owned())
}

fn row(entry: &Entry, run: &GoodRun) -> String {
    let names = run.dockerfiles.iter().map(|file| file.source.name.as_str());
    let names = names.collect::<Vec<_>>().join(", ");
    let row = format!(
        "{}  {}  {:7.7}  {} of {} steps ran  {}",
        id(entry),
        entry.recorded_at.strftime("%F %R UTC"),
        run.revision.as_deref().unwrap_or("-"),
        steps_that_ran(run),
        run.steps.len(),
        &names[..names.floor_char_boundary(MAX_TITLE_BYTES)],
    );
    row.trim_end().to_owned()
}

fn summary(entry: &Entry, run: &GoodRun) -> Value {
    json!({
        "id": id(entry),
        "recorded_at": entry.recorded_at,
        "revision": run.revision,
        "step_count": run.steps.len(),
        "steps_that_ran": steps_that_ran(run),
        "path": entry.path.to_string_lossy(),
    })
}

fn show(history: &History, wanted: Option<&str>, format: Format) -> Result<String> {
    let mut entries = history.entries()?;
    entries.retain(|entry| id(entry).starts_with(wanted.unwrap_or_default()));
    let (entry, run) = match (wanted, entries.as_slice()) {
        (Some(wanted), []) => bail!("no run has the id {wanted}; see `runblame history list`"),
        (Some(wanted), [_, _, ..]) => bail!("several ids start with {wanted}; give more of one"),
        _ => read(history, &entries)
            .next()
            .with_context(|| format!("no run to show in {}", history.folder.display()))?,
    };
    Ok(match format {
        Format::Text => defuse(&as_text(entry, &run)?).into_owned(),
        Format::Json => format!("{:#}\n", as_json(entry, &run)),
    })
}

fn as_text(entry: &Entry, run: &GoodRun) -> Result<String> {
    const GAP: &str = "    [lines not kept]\n";
    let mut text = row(entry, run) + "\n";
    for (name, value) in arguments(run) {
        writeln!(text, "--build-arg {name}={value}")?;
    }
    text.push('\n');
    for step in &run.steps {
        let (index, count) = step.name.position.unwrap_or_default();
        let words = step.name.platform.iter().chain(&step.name.scope);
        let scope: String = words.map(|word| format!("{word} ")).collect();
        let note = if is_cached(step) { "  (cached)" } else { "" };
        let instruction = &step.name.instruction;
        writeln!(text, "[{scope}{index}/{count}] {instruction}{note}")?;
        for line in step.output.lines() {
            let gap = if line.after_gap { GAP } else { "" };
            writeln!(text, "{gap}    {}", line.text)?;
        }
        if step.output.coverage() == Coverage::Head {
            text.push_str(GAP);
        }
    }
    for source in run.dockerfiles.iter().map(|file| &file.source) {
        writeln!(text, "\n{}:", source.name)?;
        text.extend(source.text.lines().map(|line| format!("    {line}\n")));
    }
    Ok(text)
}

fn as_json(entry: &Entry, run: &GoodRun) -> Value {
    let steps = run.steps.iter().map(|step| {
        json!({
            "scope": step.name.scope,
            "platform": step.name.platform,
            "position": step.name.position,
            "instruction": step.name.instruction,
            "cached": is_cached(step),
            "seconds": step.seconds.map(|seconds| (f64::from(seconds) * 1e3).round() / 1e3),
            "image_digest": step.image_digest,
            "output": step.output.lines().map(|line| line.text).collect::<Value>(),
        })
    });
    let dockerfiles = run.dockerfiles.iter().map(|file| &file.source);
    let mut whole = summary(entry, run);
    whole["arguments"] = json!(run.arguments.as_ref().map(|_| arguments(run)));
    whole["steps"] = steps.collect();
    whole["dockerfiles"] = dockerfiles
        .map(|source| json!({ "name": source.name, "text": source.text }))
        .collect();
    whole
}

fn clear(history: &History) -> Result<String> {
    let folder = history.folder.display();
    let cleared = (history.clear()).with_context(|| format!("cannot clear {folder}"))?;
    let mut text = format!("removed {}\n", count(cleared.removed, "run"));
    for (kept, whose) in [
        (cleared.kept_newer, "that a newer runblame recorded"),
        (cleared.kept_for_other_projects, "of other projects"),
    ] {
        if kept > 0 {
            writeln!(text, "kept {} {whose}", count(kept, "run"))?;
        }
    }
    Ok(text)
}

fn arguments(run: &GoodRun) -> Vec<(&str, &str)> {
    let all = run.arguments.iter().flatten();
    let shown = all.map(|(name, value)| match value {
        ArgumentValue::Shown(value) => (name.as_str(), value.as_str()),
        ArgumentValue::Digest(_) => (name.as_str(), CI_MASK),
    });
    shown.collect()
}

fn id(entry: &Entry) -> String {
    format!("{:08x}", entry.id)
}

fn is_cached(step: &Step) -> bool {
    step.status == StepStatus::Cached
}

fn steps_that_ran(run: &GoodRun) -> usize {
    run.steps.iter().filter(|step| !is_cached(step)).count()
}
