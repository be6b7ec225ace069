//! What `COPY`, `ADD` and bind mounts put where.

use crate::dockerfile::{Dockerfile, Instruction, Keyword, MountKind, quoted_words, substitute};
use crate::text::resolved;

/// Filling in an instruction's variables takes time in proportion to the Dockerfile.
const MAX_WITH_VARIABLES: usize = 200;

/// One source of a `COPY` or `ADD`, or one bind mount.
#[derive(Debug)]
pub struct Transfer {
    pub supply: Supply,
    /// A path or a pattern within the supply, from its root.
    pub source: String,
    pub target: String,
    /// With `--parents`: the start of the source that the target stands for.
    pub parents_from: Option<String>,
    pub instruction: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Supply {
    Context,
    /// A named context, or an image.
    Named(String),
    /// The stage that ends with this instruction.
    Stage(usize),
    /// One of the instruction's own, by its index.
    Heredoc(usize),
}

/// The transfers that a container is made of, in order, and its working directory.
#[derive(Debug)]
pub struct Filling {
    pub transfers: Vec<Transfer>,
    pub folder: String,
}

impl Filling {
    /// As it is after an instruction or, `with_mounts`, while that runs.
    pub fn at(
        dockerfile: &Dockerfile,
        arguments: &[(String, String)],
        last: usize,
        with_mounts: bool,
    ) -> Self {
        let mut indices = dockerfile.with_arguments(arguments).ancestry(last);
        indices.push(last);
        Self::of(dockerfile, arguments, &indices, |index| {
            with_mounts && index == last
        })
    }

    /// Of these instructions, with the mounts of those that `mounts` picks.
    pub fn of(
        dockerfile: &Dockerfile,
        arguments: &[(String, String)],
        indices: &[usize],
        mounts: impl Fn(usize) -> bool,
    ) -> Self {
        let configured = dockerfile.with_arguments(arguments);
        // The base image can have another, but then `COPY` and `RUN` agree on that one.
        let (mut folder, mut transfers) = ("/".to_owned(), Vec::new());
        let mut evaluations = 0..MAX_WITH_VARIABLES;
        for &index in indices {
            let instruction = &dockerfile.instructions[index];
            let mut variables = None;
            let mut filled = |text: &str| match text.contains('$') {
                true if variables.is_some() || evaluations.next().is_some() => {
                    let all = || dockerfile.variables_at(index, arguments);
                    substitute(text, variables.get_or_insert_with(all))
                }
                _ => text.to_owned(),
            };
            let supply = |from: Option<String>| match from {
                Some(name) => (configured.end_of_stage(&name, instruction))
                    .map_or(Supply::Named(name), Supply::Stage),
                None => Supply::Context,
            };
            let transfer = |supply, source: &str, target: &str| Transfer {
                supply,
                source: resolved("/", source),
                target: resolved(&folder, target),
                parents_from: None,
                instruction: index,
            };
            match instruction.keyword {
                Keyword::Workdir => {
                    folder = resolved(&folder, &filled(&unquoted(&instruction.arguments.text)));
                }
                Keyword::Copy | Keyword::Add => {
                    let from = supply(instruction.sources().next().map(|name| filled(&name)));
                    let mut paths = Vec::from_iter(paths(instruction).iter().map(|it| filled(it)));
                    let target = paths.pop().unwrap_or_default();
                    let has_parents = instruction.flags.iter().any(|flag| flag == "--parents");
                    let heredocs = instruction.heredocs.iter().enumerate();
                    let heredocs =
                        heredocs.map(|(at, it)| transfer(Supply::Heredoc(at), &it.name, &target));
                    transfers.extend(heredocs);
                    for path in paths
                        .iter()
                        .filter(|it| !it.starts_with("<<") && !is_remote(it))
                    {
                        let pivot = path.split_once("/./").map_or("", |(start, _)| start);
                        transfers.push(Transfer {
                            parents_from: has_parents.then(|| resolved("/", pivot)),
                            ..transfer(from.clone(), path, &target)
                        });
                    }
                }
                Keyword::Run if mounts(index) => {
                    for mount in instruction.mounts().filter(|it| it.kind == MountKind::Bind) {
                        let from = supply(mount.from.map(|name| filled(&name)));
                        let [source, target] = [mount.source, mount.target]
                            .map(|path| filled(&path.unwrap_or_default()));
                        transfers.push(transfer(from, &source, &target));
                    }
                }
                _ => {}
            }
        }
        Self { transfers, folder }
    }
}

fn paths(instruction: &Instruction) -> Vec<String> {
    let text = &instruction.arguments.text;
    let words = || {
        quoted_words(text)
            .map(|word| unquoted(&text[word]))
            .collect()
    };
    instruction.json_arguments().unwrap_or_else(words)
}

fn unquoted(word: &str) -> String {
    word.replace(['"', '\''], "")
}

pub fn is_remote(source: &str) -> bool {
    source.contains("://") || source.starts_with("git@")
}
