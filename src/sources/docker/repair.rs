//! Tries a failure's edits on a real build, and then those of any failure that follows.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use tempfile::TempDir;

use super::mirror::mirror;
use super::rebuild::{Rebuild, Rebuilder, Substitutes};
use super::reproduce::FailingTarget;
use super::target::{BuildTarget, DockerfileLocation};
use crate::compare::Baselines;
use crate::dockerfile::Dockerfile;
use crate::image::IgnoreRules;
use crate::log::Log;
use crate::probes::Recipe;
use crate::report::{Edit, Report};
use crate::sources::patch::Patch;
use crate::sources::project::{Context, Project};

const MAX_ROUNDS: usize = 5;

pub struct Repair {
    pub patch: Patch,
    pub ending: Ending,
}

/// Each report is on the build with the whole patch.
pub enum Ending {
    Passed,
    NoEdit(Report),
    OutOfRounds(Report),
}

impl Rebuilder {
    /// `None` when the build passes as it is. `announce` is told of each build before it starts.
    pub fn repair(
        &self,
        mut context: Context,
        explain: impl Fn(&Context, &Log) -> Result<Report>,
        announce: impl Fn(String),
    ) -> Result<Option<Repair>> {
        announce("building, to find the step that fails".to_owned());
        let Some(mut failing) = self.as_written(&context.project)? else {
            return Ok(None);
        };
        let (mut patch, mut tried) = (Patch::default(), Vec::new());
        let mut last_line = None;
        let ending = loop {
            let source = failing.log.builds[0]
                .dockerfile
                .clone()
                .context("the Dockerfile cannot be read")?;
            context.dockerfile = Some(Rc::new(Dockerfile::parse(source.clone())));
            last_line = last_line.or_else(|| last_line_of_failure(&context, &failing.log));
            let report = explain(&context, &failing.log)?;
            let Some(failure) = report
                .failures
                .first()
                .filter(|it| !it.edits.is_empty() && !tried.contains(&it.hints))
            else {
                break Ending::NoEdit(report);
            };
            if tried.len() == MAX_ROUNDS {
                break Ending::OutOfRounds(report);
            }
            announce(format!("trying this: {}", failure.hints.join("; ")));
            tried.push(failure.hints.clone());
            patch.add(&failure.edits, &mut context.project)?;
            last_line = last_line.map(|line| moved(line, &failure.edits, &source.name));
            match self.try_patch(&failing, &context.project, &patch, last_line)? {
                Some(log) => failing.log = log,
                None => break Ending::Passed,
            }
        };
        Ok(Some(Repair { patch, ending }))
    }

    /// Builds up to `last_line`. Returns the log if that fails.
    fn try_patch(
        &self,
        failing: &FailingTarget,
        project: &Project,
        patch: &Patch,
        last_line: Option<u32>,
    ) -> Result<Option<Log>> {
        let (target, folder) = (failing.target, TempDir::with_prefix("runblame-")?);
        let source = target
            .source(project)?
            .context("the Dockerfile cannot be read")?;
        let mut log = self.build(&Rebuild {
            target,
            recipe: &Recipe::plain(source.lines(1..=last_line.unwrap_or(u32::MAX)).text),
            is_probed: last_line.is_some(),
            platforms: failing.platforms(),
            image: None,
            substitutes: substitutes(target, project, patch, folder.path())?,
        })?;
        log.builds.retain(|build| !build.failures.is_empty());
        log.builds.truncate(1);
        let (Some(build), first) = (log.builds.first_mut(), &failing.log.builds[0]) else {
            return Ok(None);
        };
        (build.dockerfile, build.arguments, build.contexts) = (
            Some(source),
            first.arguments.clone(),
            first.contexts.clone(),
        );
        Ok(Some(log))
    }
}

fn last_line_of_failure(context: &Context, log: &Log) -> Option<u32> {
    let place = context
        .diagnose(log, &Baselines::default())
        .first()?
        .instruction()?;
    Some(*place.lines.end())
}

/// Where a line of the named file is after the edits.
fn moved(line: u32, edits: &[Edit], file: &str) -> u32 {
    let above = edits.iter().filter(|it| it.file == file && it.line <= line);
    above.fold(line, |line, it| {
        line + it.new_lines().count() as u32 - it.old_lines().count() as u32
    })
}

/// The ignore rules as edited, and a copy of each context in which another file is.
fn substitutes(
    target: &BuildTarget,
    project: &Project,
    patch: &Patch,
    folder: &Path,
) -> Result<Substitutes> {
    let DockerfileLocation::Local(dockerfile) = &target.file else {
        return Ok(Substitutes::default());
    };
    let rules_in = |context: &Path| project.read_source(&context.join(".dockerignore")).ok();
    let own_rules = project
        .read_source(&dockerfile.with_added_extension("dockerignore"))
        .ok();
    let contexts = target.contexts(project);
    let rules = own_rules
        .or_else(|| rules_in(contexts.main.as_ref()?.as_ref()))
        .map(|it| it.text);
    let dockerfile = dockerfile.canonicalize()?;
    let is_content =
        |path: &&Path| *path != dockerfile && !path.to_string_lossy().ends_with(".dockerignore");
    let edited = Vec::from_iter(patch.texts().map(|(path, _)| path).filter(is_content));
    let main = contexts.main.iter().map(|path| (None, path, rules.clone()));
    let named = (contexts.named.iter()).map(|(name, path)| {
        (
            Some(name.clone()),
            path,
            rules_in(path.as_ref()).map(|it| it.text),
        )
    });
    let mut copies = Vec::new();
    for (name, context, rules) in main
        .chain(named)
        .filter(|(_, context, _)| edited.iter().any(|it| it.starts_with(context)))
    {
        let copy = folder.join(copies.len().to_string());
        mirror(
            context.as_ref(),
            &copy,
            &IgnoreRules::parse(&rules.unwrap_or_default()),
            patch,
        )
        .context("cannot copy the build context")?;
        copies.push((name, copy));
    }
    Ok(Substitutes {
        rules,
        contexts: copies,
    })
}
