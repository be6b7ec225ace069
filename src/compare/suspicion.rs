//! Evidence for blame: what was edited is a suspect, and so is what it feeds.

use super::change::ChangeKind;
use super::dependencies::{Dependencies, Direction};
use super::difference::Difference;
use crate::blame::Suspicion;
use crate::grammar::lists::changes::programs::{COPY_HEREDOCS, LENIENT};
use crate::grammar::weights::changes::suspicion as risks;
use crate::script::Script;
use crate::shell::Builtin;
use crate::shell::syntax::{CommandId, Kind, Word};

/// Among more differences than this, what each one feeds says nothing.
const MAX_FOLLOWED: usize = 30;

/// It is in the text of a command, in the step or in a file that the step runs.
fn is_edit(it: &Difference) -> bool {
    it.kind == ChangeKind::Script
        || it.kind == ChangeKind::Instruction && !it.commands.is_empty()
        || it.file.as_ref().is_some_and(|file| !file.is_read)
}

fn is_addition(it: &Difference) -> bool {
    is_edit(it) && it.before.is_none() && it.context.is_none()
}

pub fn suspicions<'a>(
    inputs: impl Iterator<Item = &'a Difference> + Clone,
    script: &Script,
    dependencies: &Dependencies,
) -> Vec<Suspicion> {
    let telling = inputs.filter(|it| {
        it.base_score * it.weight >= risks::LEAST_BASE_SCORE && !it.varies && !it.is_stamp
    });
    let additions = telling.clone().filter(|input| is_addition(input));
    let added: Vec<&CommandId> = additions.flat_map(|input| &input.commands).collect();
    let (mut suspicions, mut sources) = (Vec::new(), Vec::new());
    for (index, input) in telling.enumerate() {
        let is_new = is_addition(input);
        let risk_of_added = risks::ADDED / added.len() as f64;
        let (risk, reason) = match input.kind {
            _ if is_new => (risk_of_added, "it is new since the good run"),
            _ if is_edit(input) => (risks::EDITED, "it was edited since the good run"),
            ChangeKind::File => (
                risks::READS_FILE * input.share,
                "it reads a file that changed",
            ),
            _ if input.is_indirect => (risks::INHERITS_VARIABLE, "its environment changed"),
            _ => (risks::USES_VARIABLE, "it uses a variable that changed"),
        };
        let mut passed_on = risks::PASSED_ON;
        for &id in (input.commands.iter()).filter(|id| is_new || !added.contains(id)) {
            let mut kept = 1.0;
            if !is_new && (dependencies.is_call(id) || only_relays(input, script, id)) {
                (kept, passed_on) = (risks::KEPT_BY_RELAY, 1.0);
            }
            sources.push((id, passed_on * risk / risks::EDITED));
            suspicions.push(Suspicion {
                command: id,
                risk: risk * kept,
                program_changed: is_new || is_in_program(input, script, id),
                reason: reason.to_owned(),
            });
        }
        if is_new || index >= MAX_FOLLOWED {
            continue;
        }
        // What a command made before it was edited or removed is now missing, and the first
        // command to need it is the one that fails.
        let mut left = passed_on * risk;
        let later = (dependencies.ids()).filter(|&id| input.can_reach(id, dependencies));
        for id in later.filter(|id| !input.commands.contains(id)) {
            let (user, mut products) = (&dependencies[id], input.products.iter());
            let share = input.feeds(user).powf(risks::TIE_EXPONENT);
            suspicions.push(Suspicion {
                program_changed: products.any(|product| product.provides(&user.program)),
                ..dependent(id, left * share)
            });
            left *= 1.0 - share;
        }
    }
    suspicions.extend(downstream(sources, dependencies));
    suspicions.retain(|it| it.risk >= risks::LEAST_RISK && !dependencies[it.command].only_talks);
    suspicions.sort_by(|a, b| a.command.cmp(&b.command).then(b.risk.total_cmp(&a.risk)));
    suspicions.dedup_by_key(|suspicion| suspicion.command);
    suspicions
}

/// `sources` are the changed commands, each with the share of an edit's risk that it passes on.
fn downstream(mut sources: Vec<(CommandId, f64)>, dependencies: &Dependencies) -> Vec<Suspicion> {
    let strongest = (sources.iter()).fold(f64::MIN_POSITIVE, |most, &(_, share)| most.max(share));
    (sources.iter_mut()).for_each(|(_, share)| *share /= strongest);
    let ties = dependencies.spread(&sources, Direction::Downstream);
    let risk = |tie: f64| strongest * risks::EDITED * tie.powf(risks::TIE_EXPONENT);
    (dependencies.ids().zip(ties))
        .filter(|(id, _)| sources.iter().all(|(source, _)| source != id))
        .map(|(id, tie)| dependent(id, risk(tie)))
        .collect()
}

fn dependent(command: CommandId, risk: f64) -> Suspicion {
    Suspicion {
        command,
        risk,
        program_changed: false,
        reason: "it depends on something that changed since the good run".to_owned(),
    }
}

fn is_in_program(input: &Difference, script: &Script, id: CommandId) -> bool {
    let program = (script.syntax[id].words.first()).map(|word| script.slice(word.span));
    program.is_some_and(|program| input.after().starts_with(program) || program.contains('$'))
}

/// The command takes whatever it is given, so a wrong value shows only in a later one.
fn only_relays(input: &Difference, script: &Script, id: CommandId) -> bool {
    let command = &script.syntax[id];
    let program = command.program().unwrap_or_default();
    let options = command.words.iter().filter_map(Word::literal);
    let mut letters = (options.filter(|it| it.starts_with('-'))).flat_map(str::chars);
    let mut files = command.files().map(|file| script.slice(file.span));
    match command.builtin() {
        _ if matches!(command.kind, Kind::ForHeader | Kind::CaseHeader) => true,
        _ if is_in_program(input, script, id) => false,
        _ if files.any(|file| input.after().contains(file) || file.contains('$')) => false,
        // A misspelt variable is empty, or fatal under `set -u`.
        _ if is_edit(input) && input.after().contains('$') => false,
        Some(builtin) => builtin.prints() || builtin == Builtin::Export,
        None if COPY_HEREDOCS.contains(&program) => command.heredoc().is_some(),
        None if command.words.is_empty() => command.kind == Kind::Simple,
        None => letters.any(|letter| LENIENT.contains(&&*format!("{program} -{letter}"))),
    }
}
