//! Turns changes into evidence for blame: what was edited is a suspect, and so is what it feeds.

use super::change::ChangeKind;
use super::fact::Fact;
use super::ties::{Direction, Ties};
use crate::blame::Suspicion;
use crate::script::Script;
use crate::shell::syntax::{CommandId, Kind};

const EDITED: f64 = 0.5;
/// Shared among the commands that are new, since one of them at most is at fault.
const ADDED: f64 = 0.4;
const USES_VARIABLE: f64 = 0.4;
const INHERITS_VARIABLE: f64 = 0.05;
/// The share of a suspicion that goes to the command it is about, when that can hardly fail.
const KEPT_BY_RELAY: f64 = 0.02;
/// The share that goes to the commands that depend on any other.
const PASSED_ON: f64 = 0.5;
/// Among more changes than this, what each one feeds says nothing.
const MOST_FOLLOWED: usize = 30;
const WEAKEST: f64 = 0.005;

pub fn suspicions(facts: &[Fact], script: &Script, ties: &Ties) -> Vec<Suspicion> {
    let is_added = |fact: &Fact| {
        fact.kind == ChangeKind::Script && fact.before.is_none() && fact.context.is_none()
    };
    let telling = || {
        facts
            .iter()
            .filter(|fact| fact.floor >= 0.1 && !fact.varies)
    };
    let added: Vec<CommandId> = telling()
        .filter(|fact| is_added(fact))
        .flat_map(|fact| fact.sites.iter().copied())
        .collect();
    let (mut suspicions, mut sources) = (Vec::new(), Vec::new());
    for (index, fact) in telling().enumerate() {
        let (risk, reason) = match fact.kind {
            _ if is_added(fact) => (ADDED / added.len() as f64, "it is new since the good run"),
            ChangeKind::Script => (EDITED, "it was edited since the good run"),
            ChangeKind::Argument | ChangeKind::Environment if fact.is_indirect => {
                (INHERITS_VARIABLE, "its environment changed")
            }
            _ => (USES_VARIABLE, "it uses a variable that changed"),
        };
        let mut passed_on = PASSED_ON;
        for &id in fact
            .sites
            .iter()
            .filter(|id| is_added(fact) || !added.contains(id))
        {
            let is_relay = !is_added(fact) && only_relays(fact, script, ties, id);
            passed_on = if is_relay { 1.0 } else { passed_on };
            sources.push((id, passed_on * risk / EDITED));
            suspicions.push(Suspicion {
                command: id,
                risk: if is_relay { risk * KEPT_BY_RELAY } else { risk },
                program_changed: is_added(fact) || is_in_program(fact, script, id),
                reason: reason.to_owned(),
            });
        }
        if is_added(fact) || index >= MOST_FOLLOWED {
            continue;
        }
        // What a command made before it was edited or removed is now missing.
        let later = ties
            .ids()
            .filter(|&id| fact.from.is_none_or(|from| ties.can_precede(from, id)));
        let mut left = passed_on * risk;
        for id in later.filter(|id| !fact.sites.contains(id)) {
            let (tie, risk) = (fact.feeds(ties.footprint(id)), left);
            // The first command to need it is the one that fails.
            left *= 1.0 - tie.powi(3);
            suspicions.push(Suspicion {
                program_changed: fact
                    .products
                    .iter()
                    .any(|product| product.provides(&ties.footprint(id).program)),
                ..dependent(id, tie, risk)
            });
        }
    }
    let strongest = sources
        .iter()
        .map(|(_, share)| *share)
        .fold(f64::MIN_POSITIVE, f64::max);
    sources
        .iter_mut()
        .for_each(|(_, share)| *share /= strongest);
    for (id, tie) in ties.ids().zip(ties.spread(&sources, Direction::Downstream)) {
        if sources.iter().all(|(source, _)| *source != id) {
            suspicions.push(dependent(id, tie, strongest * EDITED));
        }
    }
    suspicions.retain(|suspicion| {
        suspicion.risk >= WEAKEST && !ties.footprint(suspicion.command).only_talks
    });
    suspicions.sort_by(|one, other| {
        one.command
            .cmp(&other.command)
            .then(other.risk.total_cmp(&one.risk))
    });
    suspicions.dedup_by_key(|suspicion| suspicion.command);
    suspicions
}

fn dependent(command: CommandId, tie: f64, risk: f64) -> Suspicion {
    Suspicion {
        command,
        // Weak ties are many, and most of them mean nothing.
        risk: risk * tie.powi(3),
        program_changed: false,
        reason: "it depends on something that changed since the good run".to_owned(),
    }
}

fn is_in_program(fact: &Fact, script: &Script, id: CommandId) -> bool {
    script.syntax[id].words.first().is_some_and(|word| {
        let program = script.slice(word.span);
        fact.texts().1.starts_with(program) || program.contains('$')
    })
}

/// The command takes whatever it is given, so a wrong value shows only in a later one.
fn only_relays(fact: &Fact, script: &Script, ties: &Ties, id: CommandId) -> bool {
    let command = &script.syntax[id];
    let has_flag = |letter| {
        let mut words = command.words.iter().filter_map(|word| word.literal());
        words.any(|word| word.starts_with('-') && word.contains(letter))
    };
    let is_in_redirection = || {
        let mut files = command.files().map(|file| script.slice(file.span));
        files.any(|file| fact.texts().1.contains(file) || file.contains('$'))
    };
    match command.program() {
        _ if matches!(command.kind, Kind::ForHeader | Kind::CaseHeader) || ties.is_call(id) => true,
        _ if is_in_program(fact, script, id) || is_in_redirection() => false,
        // A misspelt variable is empty, or fatal under `set -u`.
        _ if fact.kind == ChangeKind::Script && fact.texts().1.contains('$') => false,
        Some("echo" | "printf" | "export") => true,
        Some("cat" | "tee") => command.heredoc().is_some(),
        Some("mkdir") => has_flag('p'),
        Some("rm") => has_flag('f'),
        _ => command.kind == Kind::Simple && command.words.is_empty(),
    }
}
