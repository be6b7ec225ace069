//! Gathers what the cause stage is given.

use super::diagnosis::Diagnosis;
use crate::blame::{Certainty, Verdict};
use crate::cause::{self, CauseInput};
use crate::compare::Comparison;
use crate::dockerfile::{Instruction, Keyword};
use crate::grammar::lists::causes::INDEX_UPDATES;
use crate::log::Exit;
use crate::report::Failure;
use crate::script::Script;
use crate::shell::xtrace::TraceLine;
use crate::tools::Knowledge;

/// Fills in the failure's cause and the lines that it quotes.
pub fn explain(diagnosis: &Diagnosis, knowledge: &Knowledge, failure: &mut Failure) {
    if diagnosis.is_past_limit {
        return;
    }
    let (script, message) = (diagnosis.script.as_ref(), failure.message.as_deref());
    let verdict = diagnosis.deepest();
    // Short of a proof, a command that seems to have printed nothing may have had its lines mixed up.
    let verdict = verdict.filter(|it| match it.certainty {
        Certainty::Proven => true,
        Certainty::Likely => !it.output.is_empty(),
        Certainty::Guess => false,
    });
    let (earlier, own) = split_output(diagnosis, verdict, message);
    let origin = script.and_then(Script::origin);
    let ancestry = origin.map_or(Vec::new(), |it| it.dockerfile.ancestry(it.instruction));
    let good_lines = diagnosis.comparison.as_ref().map(Comparison::good_lines);
    let explanation = cause::find(&CauseInput {
        own: &own,
        earlier: &earlier,
        message,
        exit: (diagnosis.failure.process()).map_or(Exit::Unknown, |process| process.exit),
        command: verdict.map(|verdict| &*verdict.suspects[0].name),
        base_images: &diagnosis.base_images(),
        unprivileged_user: unprivileged_user(&ancestry),
        script_has_crlf: script.is_some_and(|script| script.text().contains("\r\n")),
        never_updates_index: script.is_some_and(|it| never_updates_index(it, &ancestry)),
        is_in_good_run: &|line| good_lines.as_ref().is_some_and(|has| has(line)),
        knowledge,
    });
    // The builder's message is shown by itself.
    let is_output = |line: &String| message.is_none_or(|it| !it.lines().any(|own| own == line));
    failure.output = explanation.quoted.into_iter().filter(is_output).collect();
    failure.cause = explanation.cause;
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

fn unprivileged_user<'a>(ancestry: &[&'a Instruction]) -> Option<&'a str> {
    let last = ancestry.iter().rfind(|it| it.keyword == Keyword::User)?;
    let user = last.arguments.text.trim().split(':').next()?;
    (!["root", "0"].contains(&user) && !user.contains('$')).then_some(user)
}

fn never_updates_index(script: &Script, ancestry: &[&Instruction]) -> bool {
    let updates = |text: &str| INDEX_UPDATES.iter().any(|word| text.contains(word));
    ancestry.iter().any(|it| it.keyword == Keyword::From)
        && !updates(script.text())
        && !ancestry.iter().any(|it| updates(&it.whole_text()))
}
