//! A command with its words filled in, and what to expect of it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::echo::printed_lines;
use super::features::Features;
use super::graph::{Exemption, Expansion, Graph, Purpose, Sink, Site, SiteId};
use super::input::BlameInput;
use crate::grammar::weights::blame::risk;
use crate::shell::is_shell;
use crate::shell::syntax::{CommandId, Kind};
use crate::text::{Pattern, UNKNOWN};
use crate::tools::{Profile, Talks};

pub struct CommandModel {
    pub command: CommandId,
    pub purpose: Purpose,
    pub words: Rc<Expansion>,
    pub setting: Setting,
    pub profile: Profile,
    /// The lines that `echo` or `printf` is given to print.
    pub prints: Vec<Pattern>,
    /// The chance that a file it is redirected to or from cannot be opened.
    pub redirect_risk: f64,
    /// What real failures say of such a call, beyond its tool's entry.
    pub features: Features,
}

/// The part of a site's surroundings that bears on the odds. Calls that agree in it share a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Setting {
    pub stdout: Sink,
    pub stderr_hidden: bool,
    pub pipeline: Option<usize>,
    pub upstream: Option<CommandId>,
    pub feeds_pipe: bool,
    pub in_trap: bool,
    pub branches: u8,
    pub decides_branch: bool,
}

pub struct CommandModels {
    /// In the order in which they can first run.
    pub all: Vec<CommandModel>,
    of_site: Vec<usize>,
}

impl CommandModels {
    pub fn new(graph: &Graph, input: &BlameInput) -> Self {
        let images = input.base_images.iter().map(String::as_str);
        let context =
            Vec::from_iter(images.chain(input.script.texts().flat_map(str::lines))).join("\n");
        let (mut all, mut known) = (Vec::new(), FxHashMap::default());
        let of_site = graph.sites.iter().map(|site| {
            let key = (site.command, site.purpose, &site.words, Setting::of(site));
            *known.entry(key).or_insert_with(|| {
                all.push(CommandModel::new(site, input, &context));
                all.len() - 1
            })
        });
        let of_site = of_site.collect();
        Self { all, of_site }
    }

    pub fn index(&self, site: SiteId) -> usize {
        self.of_site[site as usize]
    }

    pub fn at(&self, site: SiteId) -> &CommandModel {
        &self.all[self.index(site)]
    }
}

impl Setting {
    fn of(Site { around, .. }: &Site) -> Self {
        Self {
            stdout: around.stdout,
            stderr_hidden: around.stderr_hidden,
            pipeline: around.pipeline,
            upstream: around.upstream,
            feeds_pipe: around.exemption == Some(Exemption::Pipe),
            in_trap: around.in_trap,
            branches: around.branches,
            decides_branch: around.decides_branch,
        }
    }
}

impl CommandModel {
    /// Whether one of its arguments can hold this text, once the shell or `xargs` has filled them in.
    pub fn may_be_given(&self, text: &str) -> bool {
        let (mut words, text) = (self.words.words.iter(), text.to_lowercase());
        words.any(|word| word.contains([UNKNOWN, '*', '{']) || word.to_lowercase().contains(&text))
            || self.profile.programs.iter().any(|name| name == "xargs")
    }

    fn new(site: &Site, input: &BlameInput, context: &str) -> Self {
        let command = &input.script.syntax[site.command];
        let like = |program: &str| input.knowledge.profile(&[program.to_owned()], context);
        let mut profile = match (site.purpose, command.kind) {
            (Purpose::Run, Kind::Test | Kind::Arithmetic) => like("test"),
            (Purpose::Run | Purpose::Launch, _) => {
                input.knowledge.profile(&site.words.words, context)
            }
            _ => like("true"),
        };
        profile.is_script |= profile.programs.last().is_some_and(|it| is_shell(it));
        let (runs, launches) = (
            site.purpose == Purpose::Run,
            site.purpose == Purpose::Launch,
        );
        if !runs {
            (profile.talks, profile.runs_anything) = (Talks::Never, false);
            profile.patterns.clear();
            profile.risk = if launches { risk::LAUNCH } else { 0.0 };
        }
        if launches && command.inner.is_none() {
            profile.missing = risk::LAUNCH;
        }
        if !launches && (!runs || command.kind != Kind::Simple || profile.name.is_empty()) {
            profile.name = input.script.command_name(site.command).to_owned();
            profile.programs.retain(|_| runs);
        }
        Self {
            command: site.command,
            purpose: site.purpose,
            words: Rc::clone(&site.words),
            setting: Setting::of(site),
            profile,
            prints: printed_lines(site, command),
            redirect_risk: redirect_risk(&site.words.files),
            features: Features::default(),
        }
    }

    /// A call that succeeds leaves nothing in the log.
    pub fn is_quiet(&self) -> bool {
        let mut blocks = self.profile.patterns.iter();
        let only_stdout =
            blocks.all(|block| block.entry().progress.is_empty()) && !self.profile.runs_anything;
        self.profile.talks == Talks::Never
            || self.setting.stdout == Sink::Hidden && (only_stdout || self.setting.stderr_hidden)
    }

    /// It runs no other program, as far as is known.
    pub fn is_small(&self) -> bool {
        self.profile.children.is_empty() && !self.profile.runs_anything
    }

    /// It is there to be asked a question, and "no" is an ordinary answer.
    pub fn is_question(&self) -> bool {
        self.purpose == Purpose::Run && self.setting.decides_branch
    }
}

fn redirect_risk(files: &[String]) -> f64 {
    let real = files.iter().filter(|file| !file.starts_with("/dev/"));
    let risks = real.map(|file| match file.rsplit_once('/') {
        Some((folder, _)) if folder != "/tmp" => risk::REDIRECT_TO_FOLDER,
        _ => risk::REDIRECT,
    });
    risks.fold(0.0, f64::max)
}
