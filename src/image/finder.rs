//! Finds the script files that a step's commands call, and adds them to its script.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::assumed::{Fetches, namesake};
use super::calls::{CalledFile, Reader};
use super::file_kinds::may_hold_secrets;
use super::handling::Handling;
use super::layout::{Found, Image};
use super::tree::Tree;
use crate::dockerfile::{Keyword, substitute};
use crate::grammar::lists::project::USUAL_SEARCH_PATH;
use crate::script::{Call, Doubt, Entry, Origin, Provenance, Runner, Script, ScriptFile};
use crate::shell::syntax::{CommandId, Word};
use crate::shell::{Interpreter, invocation};
use crate::text::{Mapped, UNKNOWN, resolved};
use crate::tools::Knowledge;

const MAX_FILES: usize = 64;
const MAX_EARLIER_STEPS: usize = 50;

pub struct ScriptFinder<'a> {
    tree: &'a dyn Tree,
    /// Absent when the Dockerfile is not known.
    image: Option<Image<'a>>,
    /// Only what is built in, since a project's tool file has no say in a proof.
    knowledge: Knowledge,
    /// The log shows CRLF, so a file's own are not just the checkout's.
    keeps_crlf: bool,
    earlier: OnceCell<Vec<Script>>,
    /// Of the files that were found, but may not be shown.
    pub secret_texts: RefCell<BTreeSet<String>>,
}

/// A command that the script reaches, with its words filled in.
pub struct Reached {
    pub command: CommandId,
    pub call: Call,
    /// What it is redirected to or from.
    pub files: Vec<String>,
}

/// A file's text, before it is known to be a shell script.
struct Candidate {
    file: ScriptFile,
    text: String,
    origin: Option<Origin>,
}

impl<'a> ScriptFinder<'a> {
    pub fn new(tree: &'a dyn Tree, image: Option<Image<'a>>, keeps_crlf: bool) -> Self {
        Self {
            tree,
            image,
            knowledge: Knowledge::default(),
            keeps_crlf,
            earlier: OnceCell::new(),
            secret_texts: RefCell::default(),
        }
    }

    /// The script, with the folder and the `PATH` that it starts with.
    pub fn start(&self, script: &Script) -> Script {
        let mut script = script.clone();
        let usual = [("PATH".to_owned(), USUAL_SEARCH_PATH.join(":"))].into();
        let given = script.variables.get("PATH").map_or("$PATH", String::as_str);
        let search_path = substitute(given, &usual).replace('$', &UNKNOWN.to_string());
        let folder = self.image.as_ref().map_or("/", Image::working_folder);
        let folder = folder.replace('$', &UNKNOWN.to_string());
        script.variables.insert("PATH".into(), search_path);
        script.variables.insert("PWD".into(), folder);
        script.lookups = Some(Default::default());
        script
    }

    pub fn files_matching(&self, pattern: &str) -> Vec<String> {
        let found = |image: &Image| {
            let mut paths = image.matches(pattern);
            paths.retain(|path| image.find(path).is_some());
            paths
        };
        self.image.as_ref().map(found).unwrap_or_default()
    }

    /// The file that the last of these commands runs, as far as the Dockerfile and they show it.
    pub fn placed(&self, script: &mut Script, reached: &[Reached]) -> Option<Entry> {
        let (last, before) = reached.split_last()?;
        let called = CalledFile::of(&last.call, &self.knowledge)?;
        let mut paths = called.paths().into_iter();
        let mut found = paths.find_map(|path| self.file_at(path, script, before))?;
        match self.handling(&found, before) {
            Some(Handling::Replaces) => return None,
            Some(Handling::Rewrites) => found.file.doubt = Some(Doubt::Rewritten),
            None => {}
        }
        self.enter(script, called, found)
    }

    /// The same, going by its name.
    pub fn assumed(&self, script: &mut Script, reached: &[Reached]) -> Option<Entry> {
        let called = CalledFile::of(&reached.last()?.call, &self.knowledge)?;
        let mut paths = called.paths().into_iter();
        if paths.any(|path| self.file_at(path, script, reached).is_some()) {
            return None;
        }
        let fetches = || self.fetches(reached);
        let in_tree = namesake(&called, self.tree, fetches, &self.knowledge)?;
        // Its neighbours are then found by the rest of this path.
        let mut found = self.project_file(format!("{UNKNOWN}{in_tree}"), &in_tree, true)?;
        let is_lent = |image: &Image| called.paths().iter().any(|it| image.may_be_lent(it));
        found.file.doubt = self
            .image
            .as_ref()
            .is_some_and(is_lent)
            .then_some(Doubt::Context);
        self.enter(script, called, found)
    }

    /// The most that commands did to a file between its `COPY` and its call.
    fn handling(&self, found: &Candidate, before: &[Reached]) -> Option<Handling> {
        let path = (found.file.provenance != Provenance::Written).then_some(&found.file.path)?;
        let image = self.image.as_ref()?;
        let copied_at = image.find(path).map(|(_, instruction)| instruction);
        let later = (self.earlier_scripts().iter())
            .filter(|it| it.origin().map(|it| it.instruction) > copied_at);
        let by_steps = later
            .flat_map(|it| &it.syntax.commands)
            .filter_map(|command| {
                let words = Vec::from_iter(command.words.iter().map(Word::outline));
                let files = Vec::from_iter(command.files().map(Word::outline));
                Handling::of(&words, &files, image.working_folder(), path)
            });
        let by_own = (before.iter())
            .filter_map(|it| Handling::of(&it.call.words, &it.files, &it.call.folder, path));
        by_steps.chain(by_own).max()
    }

    fn enter(&self, script: &mut Script, called: CalledFile, found: Candidate) -> Option<Entry> {
        if (found.file.provenance.project_file()).is_some_and(may_hold_secrets) {
            self.secret_texts.borrow_mut().insert(found.text);
            return None;
        }
        let runner = match called.reader {
            _ if found.text.contains('\0') => return None,
            Reader::Caller => Runner::Caller,
            Reader::Shell(shell) => Runner::Child(Rc::new(shell)),
            Reader::System if !found.text.starts_with("#!") => Runner::CallersKind,
            Reader::System => match invocation::from_shebang(&found.text) {
                Interpreter::Shell(shell) => Runner::Child(Rc::new(shell)),
                _ => return None,
            },
        };
        let mut files = script.files();
        let known =
            files.find(|&(id, it)| it.path == found.file.path && script.text_of(id) == found.text);
        drop(files);
        let source = match known.map(|(source, _)| source) {
            Some(source) => source,
            None if script.files().count() >= MAX_FILES => return None,
            None => script.add_file(found.file, found.text, found.origin),
        };
        Some(Entry {
            source,
            runner,
            arguments: called.arguments.to_vec(),
        })
    }

    /// Whatever was put at a path last.
    fn file_at(&self, path: String, script: &Script, before: &[Reached]) -> Option<Candidate> {
        let writes_it = |it: &&Reached| {
            let mut targets = it.files.iter().chain(it.call.words.iter().skip(1));
            script.syntax[it.command].document.is_some()
                && targets.any(|file| resolved(&it.call.folder, file) == path)
        };
        if let Some(writer) = before.iter().rfind(writes_it) {
            return written(script, writer.command, path);
        }
        let image = self.image.as_ref()?;
        let copied = image.find(&path);
        let copied_at = copied.as_ref().map(|&(_, instruction)| instruction);
        let later = self.earlier_scripts().iter().rev();
        let mut later = later.take_while(|it| it.origin().map(|it| it.instruction) > copied_at);
        let by_earlier_step = later.find_map(|earlier| {
            let (writer, _) = earlier.syntax.iter().find(|(_, command)| {
                let mut targets = command.all_words().filter_map(Word::literal);
                command.document.is_some()
                    && targets.any(|file| resolved(image.working_folder(), file) == path)
            })?;
            written(earlier, writer, path.clone())
        });
        let found = by_earlier_step.or_else(|| match copied?.0 {
            Found::File {
                path: in_tree,
                has_rival,
            } => self.project_file(path, &in_tree, has_rival),
            Found::Heredoc { instruction, index } => Some(inline(image, instruction, index, path)),
        });
        found.map(|mut found| {
            found.file.is_mounted = copied_at == Some(image.instruction);
            found
        })
    }

    fn project_file(&self, path: String, in_tree: &str, is_assumed: bool) -> Option<Candidate> {
        let source = self.tree.read(in_tree)?;
        Some(Candidate {
            file: ScriptFile {
                path,
                provenance: match is_assumed {
                    true => Provenance::Assumed(source.name),
                    false => Provenance::Project(source.name),
                },
                expanded: false,
                is_mounted: false,
                doubt: is_assumed.then_some(Doubt::Context),
            },
            text: match self.keeps_crlf {
                true => source.text,
                false => source.text.replace("\r\n", "\n"),
            },
            origin: None,
        })
    }

    /// The steps before this one that may have written or fetched a script.
    fn earlier_scripts(&self) -> &[Script] {
        self.earlier.get_or_init(|| {
            let Some(Image {
                dockerfile,
                arguments,
                instruction,
                ..
            }) = &self.image
            else {
                return Vec::new();
            };
            let mut ancestry = dockerfile.with_arguments(arguments).ancestry(*instruction);
            ancestry.retain(|&at| dockerfile.instructions[at].keyword == Keyword::Run);
            let recent = &ancestry[ancestry.len().saturating_sub(MAX_EARLIER_STEPS)..];
            let script = |&at: &usize| Script::from_instruction(dockerfile, at, arguments);
            recent.iter().filter_map(script).collect()
        })
    }

    fn fetches(&self, reached: &[Reached]) -> Fetches {
        let mut fetches = Fetches::default();
        for Reached { call, files, .. } in reached {
            fetches.add_command(&call.words, files, &self.knowledge);
        }
        for command in self
            .earlier_scripts()
            .iter()
            .flat_map(|it| &it.syntax.commands)
        {
            let words = Vec::from_iter(command.words.iter().map(Word::outline));
            let files = Vec::from_iter(command.files().map(Word::outline));
            fetches.add_command(&words, &files, &self.knowledge);
        }
        let ancestry = self
            .image
            .iter()
            .flat_map(|it| it.dockerfile.ancestry(it.instruction));
        for add in ancestry.filter(|it| it.keyword == Keyword::Add) {
            fetches.add_words(add.arguments.text.split_whitespace());
        }
        fetches
    }
}

fn written(script: &Script, writer: CommandId, path: String) -> Option<Candidate> {
    let document = script.syntax[writer].document.as_ref()?;
    let origin = script.origin_of(script.source_of(writer));
    Some(Candidate {
        file: ScriptFile {
            path,
            provenance: Provenance::Written,
            expanded: document.expanded,
            is_mounted: false,
            doubt: None,
        },
        text: document.text.text.clone(),
        origin: origin.map(|origin| Origin {
            text: document.text.clone().through(&origin.text),
            ..origin.clone()
        }),
    })
}

fn inline(image: &Image, instruction: usize, index: usize, path: String) -> Candidate {
    let heredoc = &image.dockerfile.instructions[instruction].heredocs[index];
    let mut text: Mapped = heredoc.body.clone();
    if heredoc.strips_tabs {
        text = text.without_leading_tabs();
    }
    if heredoc.expands {
        text = text.unescaped(|character| matches!(character, '$' | '\\'));
    }
    Candidate {
        file: ScriptFile {
            path,
            provenance: Provenance::Inline,
            expanded: heredoc.expands,
            is_mounted: false,
            doubt: None,
        },
        text: text.text.clone(),
        origin: Some(Origin {
            dockerfile: Rc::clone(&image.dockerfile),
            instruction,
            text,
        }),
    }
}
