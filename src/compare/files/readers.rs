//! Finds the commands that read a file: by naming it, through another file, or by their tool's convention.

use std::cell::OnceCell;

use super::today::Today;
use crate::compare::mentions::holds_term;
use crate::dockerfile::substitute;
use crate::grammar::weights::changes::read;
use crate::image::FileKind;
use crate::script::Script;
use crate::shell::Builtin;
use crate::shell::syntax::{Command, CommandId, Word};
use crate::text::{Glob, Pattern, base_name, folder_of};
use crate::tools::{Knowledge, Profile};

const MAX_EARLIER_STEPS: usize = 30;
const MAX_COMMANDS: usize = 1000;
/// Files that name others are sought among this many, and so many of them are read.
const MAX_SEARCHED: usize = 500;
const MAX_INCLUDERS: usize = 12;

pub struct Readers<'a, 'b> {
    today: &'a Today<'b>,
    all: Vec<Reader>,
    /// The last names of the folders that the failed step enters.
    entered: Vec<&'b str>,
    /// The files that commands read and that can name others, with their texts.
    includers: OnceCell<Vec<(Reading, String, String)>>,
}

struct Reader {
    who: Who,
    /// Each word's last name, and the one before it.
    names: Vec<(Glob, Option<String>)>,
    profile: Profile,
}

#[derive(Clone, Copy)]
enum Who {
    InFailedStep(CommandId),
    /// The step on this line of the Dockerfile.
    Earlier(u32),
}

/// The strongest way in which a file is read.
#[derive(Clone, Default)]
pub struct Reading {
    pub commands: Vec<CommandId>,
    pub share: f64,
    /// The line of the last step before the failed one that names it or is known to read it.
    pub earlier_line: Option<u32>,
}

impl<'a, 'b> Readers<'a, 'b> {
    pub fn new(today: &'a Today<'b>) -> Self {
        let (knowledge, mut all) = (today.failed.knowledge, Vec::new());
        if let Some(script) = today.failed.linked {
            let commands = script.syntax.iter().take(MAX_COMMANDS);
            all.extend(
                commands.map(|(id, it)| Reader::new(Who::InFailedStep(id), script, it, knowledge)),
            );
        }
        let steps = today
            .view
            .lineage()
            .into_iter()
            .flatten()
            .rev()
            .filter_map(|at| {
                let script = Script::from_instruction(
                    &at.dockerfile,
                    at.index,
                    &today.failed.build.arguments,
                )?;
                Some((Who::Earlier(*at.lines.start()), script))
            });
        for (who, script) in steps.take(MAX_EARLIER_STEPS) {
            let commands = script
                .syntax
                .commands
                .iter()
                .take(MAX_COMMANDS / MAX_EARLIER_STEPS);
            all.extend(commands.map(|it| Reader::new(who, &script, it, knowledge)));
        }
        let includers = OnceCell::new();
        let commands = today
            .failed
            .linked
            .into_iter()
            .flat_map(|it| &it.syntax.commands);
        let entered = commands
            .filter(|it| it.is(Builtin::Cd))
            .filter_map(|it| it.words.get(1)?.literal());
        Self {
            entered: entered
                .map(|it| base_name(it.trim_end_matches('/')))
                .collect(),
            today,
            all,
            includers,
        }
    }

    pub fn of(&self, path: &str) -> Reading {
        let mut reading = self.direct(path);
        if reading.share < read::INCLUDED {
            let includers = self.includers.get_or_init(|| self.find_includers()).iter();
            for (outer, ..) in includers.filter(|(_, own, text)| own != path && names(text, path)) {
                reading.earlier_line = reading.earlier_line.or(outer.earlier_line);
                (outer.commands.iter()).for_each(|&id| reading.add(id, read::INCLUDED));
            }
        }
        reading
    }

    fn direct(&self, path: &str) -> Reading {
        let (mut reading, folder) = (Reading::default(), base_name(folder_of(path)));
        // After `cd web`, npm does not read `api/package.json`.
        let is_elsewhere =
            !folder.is_empty() && !self.entered.is_empty() && !self.entered.contains(&folder);
        for reader in &self.all {
            match (reader.who, reader.share(path)) {
                (_, None) => {}
                (Who::InFailedStep(id), Some(read::BY_CONVENTION)) if is_elsewhere => {
                    reading.add(id, read::IN_FOLDER)
                }
                (Who::InFailedStep(id), Some(share)) => reading.add(id, share),
                (Who::Earlier(line), Some(share)) if share >= read::BY_CONVENTION => {
                    reading.earlier_line.get_or_insert(line);
                }
                (Who::Earlier(_), Some(_)) => {}
            }
        }
        reading
    }

    /// `pip install -r dev.txt` reads `base.txt` if `dev.txt` says `-r base.txt`.
    fn find_includers(&self) -> Vec<(Reading, String, String)> {
        let (Some(taken), mut found) = (self.today.taken(), Vec::new()) else {
            return Vec::new();
        };
        let mut waiting = taken.listing.shallowest(MAX_SEARCHED);
        let scripts = self.today.scripts();
        waiting.retain(|path| match FileKind::of(path, false) {
            Some(FileKind::Manifest(format)) => !format.is_lock,
            // Its commands are readers themselves.
            Some(FileKind::Script) => !scripts.contains(&&*self.today.name_of(path)),
            kind => kind.is_some(),
        });
        let mut read = Vec::from_iter(waiting.iter().map(|&path| (self.direct(path), path)));
        read.retain(|(it, _)| it.share >= read::BY_CONVENTION || it.earlier_line.is_some());
        waiting.retain(|path| read.iter().all(|(_, own)| own != path));
        for at in 0..MAX_INCLUDERS {
            let Some((reading, path)) = read.get(at).cloned() else {
                break;
            };
            let text = taken.snapshot.text(path).unwrap_or_default();
            let included = waiting.extract_if(.., |other| names(&text, other));
            read.extend(included.map(|other| (reading.clone(), other)));
            found.push((reading, path.to_owned(), text));
        }
        found
    }
}

fn names(text: &str, path: &str) -> bool {
    base_name(path).contains('.') && holds_term(text, base_name(path))
}

impl Reading {
    fn add(&mut self, id: CommandId, share: f64) {
        if share > self.share {
            (self.share, self.commands) = (share, Vec::new());
        }
        self.commands.extend((share == self.share).then_some(id));
    }
}

impl Reader {
    fn new(who: Who, script: &Script, command: &Command, knowledge: &Knowledge) -> Self {
        let words = Vec::from_iter(command.words.iter().map(Word::outline));
        let profile = knowledge.profile(&words, "");
        let is_message = command.builtin().is_some_and(|it| it.prints());
        let operands = command.all_words().filter(|_| !is_message);
        let names = operands.filter_map(|word| {
            let text =
                substitute(script.slice(word.span), &script.variables).replace(['"', '\''], "");
            let path = text.rsplit('=').next()?.trim_end_matches(['/', '*', '.']);
            let folder = Some(base_name(folder_of(path)))
                .filter(|it| !it.contains(['.', '$', '*', ')']) && !it.is_empty());
            let is_verb = profile.tool.is_some() && profile.name.split(' ').any(|it| it == path);
            (!path.is_empty() && !is_verb)
                .then(|| (Glob::new(base_name(path)), folder.map(str::to_owned)))
        });
        Self {
            who,
            names: names.collect(),
            profile,
        }
    }

    fn share(&self, path: &str) -> Option<f64> {
        let (name, folders) = (base_name(path), folder_of(path));
        let fits = |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(name));
        let own = || self.profile.patterns.iter().map(|it| it.entry());
        // `COPY` can put a file in another folder, but hardly in one that is the other's neighbour.
        let is_named = |(own, folder): &(Glob, Option<String>)| {
            own.fits(name)
                && folder
                    .as_ref()
                    .is_none_or(|it| folders.matches('/').count() < 2 || it == base_name(folders))
        };
        let is_folder = |(own, _): &(Glob, _)| matches!(own, Glob::Name(own) if folders.split('/').any(|it| it == own));
        if self.names.iter().any(is_named) {
            Some(read::NAMED)
        } else if own().any(|tool| fits(&tool.reads)) {
            Some(read::BY_CONVENTION)
        } else if own()
            .chain(self.profile.children.iter().map(|it| &**it))
            .any(|it| fits(&it.builds) || fits(&it.reads))
        {
            Some(read::BUILT)
        } else {
            self.names.iter().any(is_folder).then_some(read::IN_FOLDER)
        }
    }
}
