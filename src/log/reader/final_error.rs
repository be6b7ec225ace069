//! Adds the error that closes a build, which may be a copy of one that is already known.

use super::gathered::Gathered;
use super::orphans::{self, Author};
use crate::log::copies::{fuller, is_same};
use crate::log::draft::{Draft, FinalError, Mention, Shown};
use crate::log::syntax::error::BuildError;
use crate::log::{FailureKind, builder_errors};

const MAX_ERRORS_PER_BUILD: usize = 16;
const MAX_COPIES: usize = 9;

/// How one copy of a final error was introduced.
#[derive(Debug, Default)]
pub struct Lead {
    /// `ERROR: failed to solve: `
    pub words: String,
    /// No builder's prefix vouches for the error, so it may be from another `docker` command.
    pub doubtful: bool,
    /// Who wrote the lines above it.
    pub above: Author,
}

pub fn add(mut mention: Mention, lead: Lead, gathered: &mut Gathered) {
    if let BuildError::Message(message) = &mut mention.error
        && message.contains("lint violation found")
    {
        // The error names only the rules. Their lines are in the list of warnings above it.
        let above = gathered.unclaimed.take(&gathered.prefix);
        let listed = above
            .iter()
            .filter_map(|line| line.trim().strip_prefix("- "));
        message.extend(
            listed
                .filter(|it| it.contains("(line "))
                .flat_map(|it| ["\n", it]),
        );
    }
    gathered.findings.interrupted |= mention.error == BuildError::Cancelled;
    let drafts = &mut gathered.drafts;
    let mut known = drafts.build.final_errors.iter_mut();
    if let Some(known) = known.find(|known| is_same(&known.mention.error, &mention.error)) {
        if !known.leads.contains(&lead.words) && known.leads.len() < MAX_COPIES {
            known.mention = fuller(known.mention.clone(), mention);
            known.leads.push(lead.words);
            known.doubtful &= lead.doubtful;
            return;
        }
        drafts.next_build();
    } else if adds_nothing(&mention.error, &lead, &drafts.build) {
        return;
    } else if takes_no_more_errors(&drafts.build) {
        drafts.next_build();
    }
    if matches!(mention.error, BuildError::Process { .. }) && orphans::are_wanted(&drafts.build) {
        let lines = gathered.unclaimed.take(&gathered.prefix);
        orphans::adopt(&lines, lead.above, drafts);
    }
    drafts.charge_error(&mention.error);
    let build = &mut drafts.build;
    // With no label on its output, a step ends where the error begins.
    let unlabelled = build.legacy.is_active();
    if let Some(step) = build.current_step() {
        step.closed |= unlabelled || step.shown == Shown::FromMiddle;
    }
    build.final_errors.push(FinalError {
        mention,
        leads: vec![lead.words],
        step: build.current,
        snippet: build.snippets.len().checked_sub(1),
        doubtful: lead.doubtful,
    });
}

fn adds_nothing(error: &BuildError, lead: &Lead, build: &Draft) -> bool {
    let BuildError::Message(message) = error else {
        return lead.doubtful && build.has_final_error();
    };
    // The GitHub action repeats only the last line of an error.
    let is_echo =
        lead.words.contains("buildx") && builder_errors::kind(message) == FailureKind::Other;
    (build.has_final_error() && (lead.doubtful || is_echo))
        || (message.is_empty() && build.is_empty())
}

/// Without steps, errors share a build only while a snippet is left for the next one.
fn takes_no_more_errors(build: &Draft) -> bool {
    let claimed = build
        .final_errors
        .iter()
        .any(|error| error.snippet.is_some());
    build.final_errors.len() >= MAX_ERRORS_PER_BUILD
        || build.has_final_error()
            && build.steps.is_empty()
            && build.snippets.len() <= usize::from(claimed)
}
