//! How likely each command is to fail, and with which exit code, before any output is read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::command_model::CommandModel;
use super::features::{Circumstances, Features, adds_repository};
use super::graph::{Purpose, StatusCode};
use super::input::{BlameInput, Suspicion};
use crate::grammar::weights::blame::{exit_code, risk, usual_code};
use crate::log::Exit;
use crate::shell::syntax::{CommandId, Kind};
use crate::tools::Role;

const MAX_BRANCHES_COUNTED: u8 = 3;

/// Adjusts the risks for what else the script does, and for what has changed in it.
pub fn weigh_in_context(models: &mut [CommandModel], input: &BlameInput) {
    let (mut done, mut downloads) = (AlreadyDone::default(), Downloads::default());
    let mut around = Circumstances {
        exit_code: input.exit.and_then(Exit::code),
        knows_base_image: !input.base_images.is_empty(),
        ..Circumstances::default()
    };
    for model in models {
        if model.starts_program() {
            let words = &model.words;
            around.has_program = done.has_program(model);
            model.features = Features::of(&words.words, &model.profile, around);
            if model.profile.reasons.is_empty() {
                model
                    .profile
                    .reasons
                    .extend(model.features.reason().map(str::to_owned));
            }
            around.follows_new_repository |=
                adds_repository(&words.words) || adds_repository(&words.files);
            done.discount(model);
            downloads.follow(model);
            done.add(model);
        }
        if input.script.syntax[model.command].kind == Kind::Unparsed {
            model.profile.exit_codes = vec![(2, risk::UNPARSED_EXITS_2)];
            model.profile.risk = risk::UNPARSED;
        }
        let mut suspicions = input.suspicions.iter();
        match suspicions.find(|suspicion| suspicion.command == model.command) {
            Some(suspicion) => model.suspect(suspicion),
            None if input.has_telling_change() => model.profile.risk *= risk::BESIDE_CHANGE,
            None => {}
        }
    }
}

/// What has surely worked by this point of the script.
#[derive(Default)]
struct AlreadyDone {
    calls: FxHashSet<String>,
    /// Programs that ran, and packages that were installed.
    programs: FxHashSet<String>,
    files: FxHashSet<String>,
}

impl AlreadyDone {
    fn has_program(&self, model: &CommandModel) -> bool {
        (model.profile.programs.iter()).all(|name| self.programs.contains(name))
    }

    fn discount(&self, model: &mut CommandModel) {
        let has_program = self.has_program(model);
        let profile = &mut model.profile;
        let was_called = self.calls.contains(&profile.name);
        if model
            .words
            .files
            .iter()
            .all(|file| self.files.contains(file))
        {
            model.redirect_risk *= risk::REDIRECT_AGAIN;
        }
        if was_called && profile.risk > risk::CALLED_AGAIN_ABOVE {
            profile.risk *= risk::CALLED_AGAIN;
        }
        if has_program {
            profile.missing *= match was_called {
                true => risk::MISSING_AFTER_CALL,
                false => risk::MISSING_AFTER_INSTALL,
            };
        }
    }

    fn add(&mut self, model: &CommandModel) {
        if model.setting.branches > 0 || model.setting.decides_branch {
            return;
        }
        self.calls.insert(model.profile.name.clone());
        self.files.extend(model.words.files.iter().cloned());
        self.programs.extend(model.profile.programs.iter().cloned());
        if model.profile.role == Some(Role::Install) {
            self.programs.extend(model.words.words.iter().cloned());
        }
    }
}

/// Downloads whose failure shows only in the command that reads them, as in `curl URL | tar x`.
#[derive(Default)]
struct Downloads {
    risks: FxHashMap<CommandId, f64>,
    /// The words of the last one that saves an error page as if it were the file.
    unchecked: Vec<String>,
}

impl Downloads {
    fn follow(&mut self, model: &mut CommandModel) {
        let (words, profile) = (&model.words, &mut model.profile);
        if matches!(profile.role, Some(Role::Download | Role::UncheckedDownload)) {
            let risk = profile.risk.max(risk::BAD_DOWNLOAD);
            self.risks.insert(model.command, risk);
        }
        if profile.role == Some(Role::UncheckedDownload) {
            self.unchecked = [&words.words[..], &words.files].concat();
        }
        if profile.role != Some(Role::ReadDownload) {
            return;
        }
        let saved = std::mem::take(&mut self.unchecked);
        let is_saved = |word: &String| {
            let file = word.trim_start_matches("./");
            !word.starts_with('-') && saved.iter().any(|saved| saved.ends_with(file))
        };
        let (risk, reason) = match model.setting.upstream.and_then(|id| self.risks.get(&id)) {
            Some(&risk) if profile.is_script => (
                risk,
                "it runs a download, which can change or be an error page",
            ),
            Some(&risk) => (
                risk,
                "it reads a download from a pipe, so a failed download shows up here",
            ),
            None if words.words.iter().skip(1).any(is_saved) => (
                risk::BAD_DOWNLOAD,
                "it reads a download that is saved even if it is an error page",
            ),
            None => return,
        };
        profile.risk += risk;
        profile.reasons.push(reason.to_owned());
    }
}

impl CommandModel {
    fn starts_program(&self) -> bool {
        matches!(self.purpose, Purpose::Run | Purpose::Launch)
    }

    fn suspect(&mut self, suspicion: &Suspicion) {
        self.features = Features::default();
        let raised = |risk: f64, share: f64| risk + (1.0 - risk) * suspicion.risk * share;
        if self.profile.risk > 0.0 {
            self.profile.risk = raised(self.profile.risk, 1.0);
        }
        if self.redirect_risk > 0.0 {
            self.redirect_risk = raised(self.redirect_risk, risk::CHANGE_TO_REDIRECT);
        }
        if self.purpose == Purpose::Run {
            let share = match suspicion.program_changed {
                true => 1.0,
                false => risk::CHANGE_TO_MISSING,
            };
            self.profile.missing = raised(self.profile.missing, share);
        }
    }

    /// The chance that it fails in any way.
    pub fn risk(&self) -> f64 {
        let missing = if self.starts_program() {
            self.profile.missing
        } else {
            0.0
        };
        (self.profile.risk + missing + self.redirect_risk).clamp(risk::LEAST, risk::MOST)
    }

    pub fn success_weight(&self) -> f64 {
        match self.is_question() {
            true => 1.0,
            false => 1.0 - risk::AGAINST_SUCCESS * self.risk().min(risk::MOST_AGAINST_SUCCESS),
        }
    }

    pub fn failure_weight(&self) -> f64 {
        match self.is_question() {
            true => self.risk().max(risk::QUESTION),
            false => self.risk(),
        }
    }

    /// How well a run that ends with this culprit fits the exit code.
    pub fn ending_weight(&self, code: StatusCode, actual: Option<i32>) -> f64 {
        let fit = match (code, actual) {
            (_, None) => 1.0,
            (StatusCode::Fixed(fixed), Some(actual)) if fixed == actual => 1.0,
            (StatusCode::Fixed(_), _) => exit_code::CONTRADICTED,
            (StatusCode::Any, Some(actual)) => usual_share(actual),
            (StatusCode::Own, Some(actual)) => self.code_share(actual),
        };
        let only_exits = self.purpose == Purpose::Internal && self.redirect_risk == 0.0;
        let reach = if only_exits && code != StatusCode::Own {
            risk::GIVES_UP
        } else if self.is_question() {
            // In `test -f a || exit 1`, "no" is rarer than in an `if`.
            let guarded = risk::GUARDED.min(self.risk() * risk::GUARDED_TIMES);
            self.risk().max(guarded) / self.failure_weight()
        } else {
            1.0
        };
        let branches = self.setting.branches.min(MAX_BRANCHES_COUNTED);
        self.features.factor() * fit * reach * risk::IN_BRANCH.powi(branches.into())
    }

    /// The share of its failures that end with this code.
    pub fn code_share(&self, code: i32) -> f64 {
        if !self.starts_program() {
            let by_shell = if code == 2 {
                exit_code::SHELL_ERROR
            } else {
                0.0
            };
            return usual_share(code).max(by_shell);
        }
        let started = self.profile.risk * self.share_once_started(code);
        ((started + self.chance_of_not_starting(code)) / self.risk()).min(1.0)
    }

    fn share_once_started(&self, code: i32) -> f64 {
        let codes = self.profile.exit_codes.iter();
        let shares = codes.clone().filter(|&&(listed, _)| listed == code);
        let listed: f64 = shares.map(|(_, share)| share).sum();
        let unlisted = 1.0 - codes.map(|(_, share)| share).sum::<f64>();
        match code {
            127 if self.profile.runs_anything => exit_code::NOT_FOUND_IN_SCRIPT,
            127 if !self.is_small() => exit_code::NOT_FOUND_IN_TOOL,
            126 if self.profile.runs_anything => exit_code::NOT_RUNNABLE_IN_SCRIPT,
            126 | 127 => exit_code::NEVER_STARTS_OTHERS,
            141 if self.setting.feeds_pipe => exit_code::BROKEN_PIPE,
            141 => exit_code::BROKEN_PIPE_ELSEWHERE,
            132 | 134 | 136 | 139 if self.profile.tool.is_none() => exit_code::CRASH_IN_UNKNOWN,
            129..=159 if listed == 0.0 && self.is_small() => exit_code::SIGNAL,
            129..=159 if listed == 0.0 => exit_code::SIGNAL_WHEN_HEAVY,
            _ => listed + unlisted.max(exit_code::UNLISTED) * usual_share(code),
        }
    }

    /// The chance that the shell cannot start it, and says so with this code.
    fn chance_of_not_starting(&self, code: i32) -> f64 {
        let program = self.words.words.get(self.profile.program_at);
        let by_path = program.is_some_and(|program| program.contains('/'));
        match code {
            127 => self.profile.missing,
            126 if by_path => self.profile.missing * exit_code::NOT_RUNNABLE_BY_PATH,
            126 => self.profile.missing * exit_code::NOT_RUNNABLE,
            1 | 2 => self.redirect_risk * exit_code::REDIRECT,
            _ => 0.0,
        }
    }
}

fn usual_share(code: i32) -> f64 {
    match code {
        1 => usual_code::ONE,
        2 => usual_code::TWO,
        255 => usual_code::MINUS_ONE,
        100 | 127 | 128 => usual_code::WELL_KNOWN,
        3..=10 => usual_code::SMALL,
        _ => usual_code::OTHER,
    }
}
