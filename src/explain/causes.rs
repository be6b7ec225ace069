//! Gathers what the cause and the advice are worked out from.

use super::context::{Context, ProjectFiles};
use super::diagnosis::Diagnosis;
use crate::advice::{self, Situation, Unnoticed};
use crate::blame::{Certainty, Verdict};
use crate::cause::{self, CauseInput, Explanation, Fact};
use crate::compare::Comparison;
use crate::dockerfile::Keyword;
use crate::grammar::lists::causes::{INDEX_UPDATES, SIGNS_OF_SCRIPTS};
use crate::log::Exit;
use crate::report::{Failure, Warning};
use crate::script::Script;
use crate::shell::Dialect;
use crate::shell::syntax::{Node, Word};
use crate::shell::xtrace::TraceLine;

impl<Files: ProjectFiles> Context<Files> {
    pub(super) fn cause(&self, diagnosis: &Diagnosis, failure: &Failure) -> Explanation {
        // Short of a proof, a command that seems to have printed nothing may have had its lines mixed up.
        let verdict = diagnosis.deepest().filter(|it| match it.certainty {
            Certainty::Proven => true,
            Certainty::Likely => !it.output.is_empty() || it.suspects[0].fails_silently,
            Certainty::Guess => false,
        });
        let message = failure.message.as_deref();
        let (earlier, own) = split_output(diagnosis, verdict, message);
        let good_lines = diagnosis.comparison.as_ref().map(Comparison::good_lines);
        let place = diagnosis.instruction();
        cause::find(&CauseInput {
            own: &own,
            earlier: &earlier,
            message,
            failure: failure.kind,
            exit: (diagnosis.failure.process()).map_or(Exit::Unknown, |process| process.exit),
            command: verdict.map(|verdict| &*verdict.suspects[0].name),
            base_images: &diagnosis.base_images(),
            unprivileged_user: (place.as_ref())
                .and_then(|it| it.dockerfile.unprivileged_user(it.index))
                .map(|(_, user)| user),
            is_so: &|fact| {
                diagnosis
                    .linked()
                    .is_some_and(|script| is_so(fact, script, diagnosis.deepest()))
            },
            is_in_good_run: &|line| good_lines.as_ref().is_some_and(|has| has(line)),
            knowledge: &self.knowledge,
        })
    }

    /// Fills in the cause, the hints and the edits. `unnoticed` are the failures in steps that passed.
    pub(super) fn advise(
        &self,
        diagnosis: &Diagnosis,
        explanation: Explanation,
        unnoticed: &[Warning],
        failure: &mut Failure,
    ) {
        let (place, contexts) = (diagnosis.instruction(), self.contexts_of(diagnosis.build));
        let lineage = (place.iter()).flat_map(|it| it.dockerfile.ancestry(it.index));
        let lines = Vec::from_iter(lineage.map(|it| it.lines.clone()));
        let is_below = |it: &&Warning| match &it.location {
            Some(at) if lines.len() > 1 => lines.iter().any(|lines| lines.contains(&at.line)),
            _ => failure
                .step
                .as_ref()
                .is_some_and(|own| stage_of(&own.label) == stage_of(&it.step.label)),
        };
        let unnoticed = unnoticed.iter().rfind(is_below).map(|it| Unnoticed {
            command: &it.failure.command,
            line: it.location.as_ref().map(|it| it.line),
        });
        let lines = diagnosis
            .step()
            .into_iter()
            .flat_map(|it| it.output.lines());
        let advice = advice::give(&Situation {
            explanation,
            output: &Vec::from_iter(lines.map(|line| line.text)),
            instruction: place.as_ref().map(|it| (&it.dockerfile, it.index)),
            arguments: &diagnosis.build.arguments,
            script: diagnosis.linked(),
            verdict: diagnosis.deepest(),
            base_images: &diagnosis.base_images(),
            tree: self.project.tree(),
            contexts: &contexts,
            knowledge: &self.knowledge,
            changes: &failure.changes,
            shown: &failure
                .instruction
                .iter()
                .map(|it| it.text.as_str())
                .collect::<Vec<_>>(),
            unnoticed,
        });
        (failure.cause, failure.hints, failure.edits) = (advice.cause, advice.hints, advice.edits);
    }
}

/// `build`, in `build 3/5`.
fn stage_of(label: &str) -> &str {
    label.rsplit_once(' ').map_or("", |(stage, _)| stage)
}

fn is_so(fact: Fact, script: &Script, verdict: Option<&Verdict>) -> bool {
    let mut words = script
        .syntax
        .commands
        .iter()
        .flat_map(|it| &it.words)
        .filter_map(Word::literal);
    match fact {
        Fact::Crlf => script.texts().any(|text| text.contains("\r\n")),
        Fact::NeverUpdated => never_updates_index(script),
        Fact::BashSyntax => {
            let shell = verdict.and_then(|it| it.shell.as_ref()).or(script.shell());
            shell.is_some_and(|it| it.dialect == Dialect::Posix) && script.has_bash_syntax()
        }
        Fact::ScriptEaten => verdict.is_some_and(|it| it.script_was_eaten),
        Fact::RunsTimeout => words.any(|word| word == "timeout"),
        Fact::HasPipeline => {
            has_pipeline(&script.syntax.root)
                || script.files().any(|(it, _)| has_pipeline(script.root(it)))
        }
        _ => false,
    }
}

fn has_pipeline(node: &Node) -> bool {
    matches!(node, Node::Pipeline(_)) || node.children().any(has_pipeline)
}

/// The whole stage is known, and nothing in it fetches package lists.
fn never_updates_index(script: &Script) -> bool {
    let ancestry = script
        .origin()
        .map_or(Vec::new(), |it| it.dockerfile.ancestry(it.instruction));
    let has_any = |words: &[&str], text: &str| words.iter().any(|word| text.contains(word));
    let may_update = |text: &str| has_any(INDEX_UPDATES, text) || has_any(SIGNS_OF_SCRIPTS, text);
    ancestry.iter().any(|it| it.base_image().is_some())
        && match script.has_files() {
            true => !script.texts().any(|it| has_any(INDEX_UPDATES, it)),
            false => !may_update(script.text()),
        }
        && !(ancestry.iter().filter(|it| it.keyword == Keyword::Run))
            .any(|it| may_update(&it.whole_text()))
}

/// What the step printed before the failing command, and what that command printed.
fn split_output<'a>(
    diagnosis: &Diagnosis<'a>,
    verdict: Option<&'a Verdict>,
    message: Option<&str>,
) -> (Vec<&'a str>, Vec<&'a str>) {
    let lines = diagnosis
        .step()
        .into_iter()
        .flat_map(|it| it.output.lines());
    let is_said = |text: &&str| {
        let text = text.trim_end();
        !text.is_empty() && Some(text) != message && TraceLine::parse(text).is_none()
    };
    let mut all = Vec::from_iter(lines.map(|line| line.text).filter(is_said));
    let Some(verdict) = verdict else {
        return (Vec::new(), all);
    };
    let own = Vec::from_iter(verdict.output.iter().map(String::as_str).filter(is_said));
    all.truncate(all.len().saturating_sub(own.len()));
    (all, own)
}
