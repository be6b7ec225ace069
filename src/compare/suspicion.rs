//! Turns changes into evidence for blame: what was edited is a suspect, and so is what it feeds.

use super::fact::Fact;
use super::ties::{Direction, Ties};
use crate::blame::Suspicion;
use crate::report::ChangeKind;
use crate::script::Script;
use crate::script::syntax::{CommandId, Kind};

const EDITED: f64 = 0.5;
const ADDED: f64 = 0.25;
const USES_VARIABLE: f64 = 0.3;
/// The share of a suspicion that passes to a command that depends on the suspect.
const PASSED_ON: f64 = 0.5;
const WEAKEST: f64 = 0.01;
const DEPENDS: &str = "it depends on something that changed since the good run";

pub fn suspicions(facts: &[Fact], script: &Script, ties: &Ties) -> Vec<Suspicion> {
    let (mut suspicions, mut sources) = (Vec::new(), Vec::new());
    let mut suspect = |command, risk, program_changed, reason: &str| {
        suspicions.push(Suspicion {
            command,
            risk,
            program_changed,
            reason: reason.to_owned(),
        });
    };
    for fact in facts.iter().filter(|fact| fact.floor >= 0.1) {
        let is_added = fact.before.is_none() && fact.context.is_none();
        let (risk, reason) = match fact.kind {
            ChangeKind::Script if is_added => (ADDED, "it is new since the good run"),
            ChangeKind::Script => (EDITED, "it was edited since the good run"),
            _ if fact.remark.is_some() => (USES_VARIABLE / 10.0, "its environment changed"),
            _ => (USES_VARIABLE, "it uses a variable that changed"),
        };
        for &id in &fact.sites {
            let program = script.syntax[id]
                .words
                .first()
                .map(|word| script.slice(word.span.clone()));
            let is_in_program =
                |program: &str| fact.texts().1.starts_with(program) || program.contains('$');
            suspect(
                id,
                risk,
                is_added || program.is_some_and(is_in_program),
                reason,
            );
            sources.push((id, if is_added { 0.4 } else { 1.0 } * risk / EDITED));
        }
        // What a command made before its edit or removal is now missing.
        let later = ties
            .ids()
            .filter(|&id| fact.from.is_none_or(|from| ties.can_precede(from, id)));
        for id in later.filter(|id| !is_added && !fact.sites.contains(id)) {
            let ties = fact
                .products
                .iter()
                .map(|product| product.feeds(ties.footprint(id)));
            let tie = ties.fold(0.0, f64::max);
            suspect(id, strength(tie) * EDITED * PASSED_ON, tie > 0.6, DEPENDS);
        }
    }
    let only_hands_over = |id: CommandId| {
        let command = &script.syntax[id];
        command.kind != Kind::Simple || command.words.is_empty() || ties.is_call(id)
    };
    let share = if sources.iter().all(|&(id, _)| only_hands_over(id)) {
        1.0
    } else {
        PASSED_ON
    };
    for (id, tie) in ties.ids().zip(ties.spread(&sources, Direction::Downstream)) {
        if sources.iter().all(|(source, _)| *source != id) {
            suspect(id, strength(tie) * EDITED * share, false, DEPENDS);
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

/// Weak ties are many, and most of them mean nothing.
fn strength(tie: f64) -> f64 {
    tie.powi(3)
}
