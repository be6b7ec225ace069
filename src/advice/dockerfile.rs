//! Puts whole instructions into the Dockerfile.

use super::edit::Splice;
use super::situation::Situation;
use crate::dockerfile::{Dockerfile, Keyword};

/// Above an instruction and the comment that belongs to it.
pub fn before(dockerfile: &Dockerfile, index: usize, lines: &str) -> Splice {
    let above = &dockerfile.source.text[..dockerfile.instructions[index].span.start];
    let comment = above
        .split_inclusive('\n')
        .rev()
        .take_while(|it| it.trim_start().starts_with('#'));
    let at = above.len() - comment.map(str::len).sum::<usize>();
    Splice::insert(&dockerfile.source, at, format!("{lines}\n"))
}

pub fn after(dockerfile: &Dockerfile, index: usize, lines: &str) -> Splice {
    let through = &dockerfile.source.text[..dockerfile.instructions[index].span.end];
    let at = through.trim_end_matches(['\r', '\n']).len();
    Splice::insert(&dockerfile.source, at, format!("\n{lines}"))
}

/// A step that runs as root before the failed one. It goes above the `COPY`s just before that, so
/// that an edit to the project does not run it again.
pub fn run_as_root(situation: &Situation, command: &str) -> Option<Splice> {
    let (dockerfile, mut index) = situation.whole()?;
    for (at, instruction) in situation.ancestry().into_iter().rev() {
        let is_project_files = matches!(instruction.keyword, Keyword::Copy | Keyword::Workdir)
            && !instruction.arguments.text.contains("/etc");
        let is_unprivileged = dockerfile.unprivileged_user(index).is_some();
        if instruction.keyword == Keyword::From || !is_project_files && !is_unprivileged {
            break;
        }
        index = at;
    }
    Some(match dockerfile.unprivileged_user(index) {
        Some((_, user)) => before(
            dockerfile,
            index,
            &format!("USER root\nRUN {command}\nUSER {user}"),
        ),
        None => before(dockerfile, index, &format!("RUN {command}")),
    })
}
