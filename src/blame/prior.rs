//! How likely each command is to fail, and with which exit code, before any output is read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Case;
use super::actor::Actor;
use super::graph::{Code, Excuse, Purpose};
use crate::shell::syntax::Kind;
use crate::tools::Role;

/// The chance that a condition is false, or that the left of `||` fails.
const QUESTION_RISK: f64 = 0.4;
/// The chance that a script reaches an `exit` that no failure leads to.
const GIVES_UP: f64 = 0.03;

/// The chance that a check fails which the author thought worth an `|| exit`.
const GUARD_FAILS: f64 = 0.15;

/// Adjusts the risks for what else the script does, and for what has changed in it.
pub fn weigh_in_context(actors: &mut [Actor], case: &Case) {
    let mut seen_calls = FxHashSet::default();
    let mut seen_words: FxHashSet<String> = FxHashSet::default();
    let mut seen_files: FxHashSet<String> = FxHashSet::default();
    let mut downloads = FxHashMap::default();
    let mut unchecked: Option<(f64, Vec<String>)> = None;
    for actor in actors
        .iter_mut()
        .filter(|actor| matches!(actor.purpose, Purpose::Run | Purpose::Launch))
    {
        let profile = &mut actor.profile;
        let is_certain = actor.place.branches == 0 && !actor.place.decides_branch;
        if actor
            .words
            .files
            .iter()
            .all(|file| seen_files.contains(file))
        {
            actor.redirect_risk *= 0.02;
        }
        // Much of what breaks a tool, such as a dead mirror, would have broken its first call.
        if seen_calls.contains(&profile.name) && profile.risk > 0.03 {
            profile.risk *= 0.6;
        }
        if profile
            .programs
            .iter()
            .all(|program| seen_words.contains(program))
        {
            profile.missing *= if seen_calls.contains(&profile.name) {
                0.01
            } else {
                0.2
            };
        }
        if profile.role == Some(Role::Install) {
            // Each package is one more thing that can be gone, though they tend to go together.
            let packages = actor
                .words
                .words
                .iter()
                .skip(profile.program_at + 2)
                .filter(|word| !word.starts_with('-'))
                .count();
            profile.risk =
                (profile.risk * (packages.clamp(2, 30) as f64 / 2.0).powf(0.15)).min(0.9);
        }
        if profile.role == Some(Role::ReadDownload) {
            let piped = actor
                .place
                .upstream
                .and_then(|upstream| downloads.get(&upstream));
            let saved = unchecked.take().filter(|(_, words)| {
                actor.words.words.iter().skip(1).any(|word| {
                    words.iter().any(|saved| {
                        !word.starts_with('-') && saved.ends_with(word.trim_start_matches("./"))
                    })
                })
            });
            if let Some(&risk) = piped {
                profile.risk += risk;
                profile.reasons.push(
                    "it reads a download from a pipe, so a failed download shows up here"
                        .to_owned(),
                );
            } else if let Some((risk, _)) = saved {
                profile.risk += risk;
                profile.reasons.push(
                    "it reads a download that is saved even if it is an error page".to_owned(),
                );
            }
        }
        if matches!(profile.role, Some(Role::Download | Role::UncheckedDownload)) {
            downloads.insert(actor.command, profile.risk.max(0.1));
        }
        if profile.role == Some(Role::UncheckedDownload) {
            unchecked = Some((
                0.1,
                actor
                    .words
                    .words
                    .iter()
                    .chain(&actor.words.files)
                    .cloned()
                    .collect(),
            ));
        }
        if is_certain {
            seen_calls.insert(profile.name.clone());
            seen_files.extend(actor.words.files.iter().cloned());
            seen_words.extend(profile.programs.iter().cloned());
            if profile.role == Some(Role::Install) {
                seen_words.extend(actor.words.words.iter().cloned());
            }
        }
    }
    for actor in actors {
        let command = &case.script.syntax[actor.command];
        if command.kind == Kind::Unparsed {
            actor.profile.exit_codes = vec![(2, 0.6)];
            actor.profile.risk = 0.5;
        }
        if let Some(suspicion) = case
            .suspicions
            .iter()
            .find(|suspicion| suspicion.command == actor.command)
        {
            let raise = |risk: f64, share: f64| {
                if risk > 0.0 {
                    risk + (1.0 - risk) * suspicion.risk * share
                } else {
                    0.0
                }
            };
            actor.profile.risk = raise(actor.profile.risk, 1.0);
            actor.redirect_risk = raise(actor.redirect_risk, 0.5);
            if actor.purpose == Purpose::Run {
                actor.profile.missing = raise(
                    actor.profile.missing.max(1e-9),
                    if suspicion.program_changed { 1.0 } else { 0.01 },
                );
            }
        }
    }
}

impl Actor {
    /// The chance that it fails in any way.
    pub fn risk(&self) -> f64 {
        let missing = if matches!(self.purpose, Purpose::Run | Purpose::Launch) {
            self.profile.missing
        } else {
            0.0
        };
        (self.profile.risk + missing + self.redirect_risk).clamp(1e-7, 0.95)
    }

    /// The weights of success and of failure.
    pub fn outcomes(&self) -> (f64, f64) {
        if self.is_question() {
            (1.0, self.risk().max(QUESTION_RISK))
        } else {
            (1.0 - 0.8 * self.risk().min(0.6), self.risk())
        }
    }

    /// How well a run that ends with this culprit fits the exit code.
    pub fn ending_weight(&self, code: Code, actual: Option<i32>) -> f64 {
        let fit = match (code, actual) {
            (_, None) => 1.0,
            (Code::Fixed(fixed), Some(actual)) => {
                if fixed == actual {
                    1.0
                } else {
                    1e-5
                }
            }
            (Code::Any, Some(actual)) => usual_share(actual),
            (Code::Own, Some(actual)) => self.code_share(actual),
        };
        let reach = match code {
            Code::Fixed(_) | Code::Any
                if self.purpose == Purpose::Internal && self.redirect_risk == 0.0 =>
            {
                GIVES_UP
            }
            // A failure that ends the script is not the ordinary kind of "no".
            _ if self.is_question() => {
                self.risk().max(GUARD_FAILS.min(self.risk() * 30.0)) / self.outcomes().1
            }
            _ => 1.0,
        };
        fit * reach * 0.7_f64.powi(self.place.branches.min(3).into())
    }

    /// The share of its failures that end with this code.
    pub fn code_share(&self, code: i32) -> f64 {
        let profile = &self.profile;
        if self.purpose == Purpose::Internal {
            return usual_share(code).max(if code == 2 { 0.4 } else { 0.0 });
        }
        let listed: f64 = profile
            .exit_codes
            .iter()
            .filter(|&&(listed, _)| listed == code)
            .map(|(_, share)| share)
            .sum();
        let rest = (1.0
            - profile
                .exit_codes
                .iter()
                .map(|(_, share)| share)
                .sum::<f64>())
        .max(0.003);
        let is_heavy = profile.runs_anything || !profile.children.is_empty();
        let by_path = self
            .words
            .words
            .get(profile.program_at)
            .is_some_and(|program| program.contains('/'));
        let (own, outright) = match code {
            127 => (
                if profile.runs_anything {
                    0.06
                } else if is_heavy {
                    0.005
                } else {
                    1e-5
                },
                profile.missing,
            ),
            126 => (
                if profile.runs_anything { 0.01 } else { 1e-5 },
                profile.missing * if by_path { 0.6 } else { 0.01 },
            ),
            141 => (
                if self.place.excuse == Some(Excuse::Pipe) {
                    0.2
                } else {
                    1e-4
                },
                0.0,
            ),
            129..=159 if listed == 0.0 => (if is_heavy { 0.02 } else { 0.001 }, 0.0),
            1 | 2 => (listed + rest * usual_share(code), self.redirect_risk / 2.0),
            _ => (listed + rest * usual_share(code), 0.0),
        };
        ((profile.risk * own + outright) / self.risk()).min(1.0)
    }
}

/// How programs in general spread their failures over exit codes.
fn usual_share(code: i32) -> f64 {
    match code {
        1 => 0.65,
        2 => 0.12,
        255 => 0.03,
        100 | 127 | 128 => 0.02,
        3..=10 => 0.008,
        _ => 0.003,
    }
}
