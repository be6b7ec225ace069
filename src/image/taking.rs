//! Works out the [`Intake`] of some of a Dockerfile's instructions.

use super::contexts::{ContextFolder, ContextFolders};
use super::copies::{Filling, Supply, is_remote};
use super::intake::Intake;
use super::tree::Tree;
use crate::dockerfile::{Dockerfile, Instruction, Keyword, MountKind};
use crate::log::Contexts;
use crate::text::{path_within, resolved};

/// `None` when the tree cannot list its files.
pub fn intake(
    tree: &dyn Tree,
    contexts: &Contexts,
    dockerfile: &Dockerfile,
    arguments: &[(String, String)],
    instructions: &[usize],
) -> Option<Intake> {
    let (top, snapshot) = tree.snapshot()?;
    let from_top = |path: &String| path_within(top, path).map(|rest| resolved("/", rest));
    let mut transfers = Filling::of(dockerfile, arguments, instructions, |_| true).transfers;
    transfers.retain(|it| matches!(it.supply, Supply::Context | Supply::Named(_)));
    let contexts = ContextFolders::new(tree, contexts, &dockerfile.source.name, transfers.iter());
    let main = likeliest(contexts.of(&Supply::Context));
    let mut intake = Intake::default();
    intake.is_whole = !instructions
        .iter()
        .any(|&at| takes_unlisted(&dockerfile.instructions[at]));
    for transfer in &transfers {
        let context = match &transfer.supply {
            Supply::Context => main,
            named => contexts.of(named).first(),
        };
        if let Some(context) = context.filter(|_| !transfer.source.contains('$'))
            && let Some(folder) = from_top(&context.folder)
        {
            let rules_files = context.rules_files.iter().filter_map(from_top);
            intake.add(folder, &transfer.source, rules_files.collect());
        } else {
            intake.is_whole = false;
        }
    }
    Some(intake.with_rules(|path| snapshot.text(path)))
}

/// `COPY . .` fits any folder above the Dockerfile equally well.
fn likeliest<'a, 'b>(folders: &'b [ContextFolder<'a>]) -> Option<&'b ContextFolder<'a>> {
    let mut rivals = folders.iter().filter(|_| folders.len() > 1);
    rivals
        .find(|it| it.looks_like_context())
        .or(folders.first())
}

fn takes_unlisted(instruction: &Instruction) -> bool {
    match instruction.keyword {
        Keyword::Add => instruction.arguments.text.split_whitespace().any(is_remote),
        Keyword::Onbuild => true,
        _ => {
            (instruction.mounts()).any(|it| !matches!(it.kind, MountKind::Bind | MountKind::Tmpfs))
        }
    }
}
