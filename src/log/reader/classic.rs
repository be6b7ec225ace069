//! The legacy builder, buildah and kaniko. Their output has no label, so it belongs to the last step.

use bstr::ByteSlice;

use super::loose::is_elision;
use super::{Block, Reader};
use crate::dockerfile::StepName;
use crate::log::draft::{DraftStep, Shown};
use crate::log::syntax::classic::Classic;
use crate::log::syntax::cue::{self, Cue};
use crate::log::syntax::line::{self, Line};
use crate::log::syntax::{error, name};
use crate::log::{Invocation, Status};

#[derive(Debug, Default)]
pub struct State {
    /// The stage and number of the last step line.
    last: Option<(Option<u32>, u32)>,
    kaniko: bool,
    /// buildah ends a good build with the image's id alone on a line.
    pub awaits_image_id: bool,
    /// A step's output is being read again for what else it holds.
    rereading: bool,
}

impl State {
    pub fn is_active(&self) -> bool {
        self.last.is_some() || self.kaniko
    }
}

pub fn is_surely_output(raw: &[u8]) -> bool {
    cue::find(raw).all(|(_, cue)| cue == Cue::Finding)
}

impl Reader {
    pub(super) fn classic(&mut self, line: Classic<'_>) {
        match line {
            Classic::Step {
                stage,
                number,
                of,
                instruction,
            } => {
                let restarts = self.classic.last.map_or(!self.build.is_empty(), |last| {
                    (stage, number) <= last && !(stage.is_none() && of.is_none() && number > 1)
                });
                if restarts || self.build.is_over() {
                    self.next_build();
                }
                self.classic.last = Some((stage, number));
                let scope = stage
                    .map(|stage| format!("stage-{}", stage.saturating_sub(1)))
                    .into_iter()
                    .collect();
                self.begin_classic_step(StepName {
                    scope,
                    platform: None,
                    position: Some((number, of.unwrap_or(number))),
                    instruction: instruction.trim_end().to_owned(),
                });
            }
            Classic::Started if self.current.is_none() => {
                self.classic.last = Some((None, 0));
                self.block = Block::Output(self.add_step(
                    None,
                    DraftStep {
                        shown: Shown::FromStart,
                        ..DraftStep::default()
                    },
                ));
            }
            Classic::Started => {
                self.block = self
                    .current
                    .filter(|_| !self.classic.rereading)
                    .map_or(Block::None, Block::Output)
            }
            Classic::Cached => self.end_classic_step(Status::Cached),
            Classic::Removed => self.end_classic_step(Status::Running),
            Classic::Layer(id) => {
                if let Some(step) = self
                    .current
                    .map(|at| &mut self.build.steps[at])
                    .filter(|step| name::keyword(&step.name.instruction) == Some("FROM"))
                {
                    step.image_digest.get_or_insert_with(|| id.to_owned());
                }
                self.end_classic_step(Status::Done);
            }
            Classic::Commit => {
                self.end_classic_step(Status::Done);
                self.classic.awaits_image_id = self.classic.is_active();
            }
            Classic::Built => {
                self.end_classic_step(Status::Done);
                self.build.reached_end |= self.classic.is_active();
            }
            Classic::Kaniko(message) => self.kaniko(message),
        }
    }

    fn begin_classic_step(&mut self, name: StepName) {
        self.end_classic_step(Status::Done);
        let runs = name::is_run(&name.instruction);
        // Without line breaks, the output cannot be told from the instruction.
        let shown = if self.packing.flattened {
            Shown::Nowhere
        } else {
            Shown::FromStart
        };
        let at = self.add_step(None, DraftStep::named(name, shown));
        if runs && !self.classic.rereading {
            self.block = Block::Output(at);
        }
    }

    fn end_classic_step(&mut self, status: Status) {
        if let Some(step) = self
            .current
            .map(|at| &mut self.build.steps[at])
            .filter(|step| step.status == Status::Running && self.classic.is_active())
        {
            step.end(status);
        }
    }

    fn kaniko(&mut self, message: &str) {
        let arguments = |start: &str| message.strip_prefix(start)?.strip_suffix(']');
        if name::keyword(message).is_some_and(|keyword| message.starts_with(keyword)) {
            if self.build.is_over() {
                self.next_build();
            }
            self.classic.kaniko = true;
            self.begin_classic_step(name::step_name(message));
        } else if let Some(joined) = arguments("Running: [")
            .or(arguments("args: ["))
            .or(arguments("Args: ["))
        {
            self.classic.kaniko = true;
            let running = self
                .current
                .filter(|&at| self.build.steps[at].status == Status::Running);
            let at = running.unwrap_or_else(|| {
                self.add_step(
                    None,
                    DraftStep {
                        shown: Shown::FromStart,
                        ..DraftStep::default()
                    },
                )
            });
            if message.starts_with("Running") {
                self.build.steps[at].invocation = Some(Invocation::Joined(joined.into()));
            }
            self.block = Block::Output(at);
        } else if message.starts_with("Found cached layer") {
            self.end_classic_step(Status::Cached);
        } else if message.starts_with("Pushed ") && !message.contains("cache")
            || message.starts_with("Skipping push to container registry")
        {
            self.classic(Classic::Built);
        } else if self.classic.kaniko && !message.starts_with("Taking snapshot") {
            self.block = self
                .current
                .filter(|&at| {
                    name::is_run(&self.build.steps[at].name.instruction)
                        && !self.build.steps[at].closed
                })
                .map_or(Block::None, Block::Output);
        }
    }

    pub(super) fn image_id(&mut self, text: &str) -> bool {
        let id = text.trim();
        let found = self.classic.awaits_image_id
            && id.len() == 64
            && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.build.reached_end |= found;
        found
    }

    /// Only this builder's next line ends the output. Anything else is something that the step printed.
    pub(super) fn continue_output(&mut self, step: usize, text: &str) -> bool {
        let ends = line::locate(text).filter(|(start, line)| match *line {
            Line::Classic(Classic::Kaniko(_)) => self.classic.kaniko,
            Line::Classic(Classic::Step { stage, number, .. }) => {
                number == 1 || self.classic.last.is_some_and(|last| (stage, number) > last)
            }
            Line::Classic(Classic::Commit | Classic::Built) => {
                *start == 0
                    && self.build.steps[step]
                        .name
                        .position
                        .is_some_and(|(number, of)| number == of)
            }
            Line::Classic(_) => !self.classic.kaniko,
            Line::Error(error) => ["The command '", "building at STEP", "error building"]
                .iter()
                .any(|start| error.starts_with(start) || error::inner(error).starts_with(start)),
            _ => false,
        });
        let digest = &mut self.build.steps[step].digest;
        match ends {
            Some((start, line)) => {
                self.block = Block::None;
                // Output that lacks its last line break runs into the builder's next line.
                let glued = &text[..start];
                if glued.trim().is_empty()
                    || !matches!(line, Line::Classic(Classic::Removed | Classic::Layer(_)))
                {
                    return false;
                }
                digest.push(b"", glued.trim_end().as_bytes());
                self.dispatch(text, start, line);
            }
            None => self.output_of(step, text.as_bytes()),
        }
        true
    }

    pub(super) fn output_of(&mut self, step: usize, text: &[u8]) {
        let digest = &mut self.build.steps[step].digest;
        if text.len() < 48
            && matches!(text, [b'.' | b'[' | b'(' | b'<' | 0xe2, ..])
            && is_elision(&text.to_str_lossy())
        {
            digest.push_gap();
        } else {
            digest.push(b"", text);
        }
    }

    /// The step never ended, so the log was cut, and what seemed to be output may be other text.
    pub(super) fn reread_output(&mut self, step: usize) {
        if self.classic.rereading {
            return;
        }
        let lines: Vec<_> = self.build.steps[step]
            .digest
            .raw_lines()
            .filter(|line| {
                cue::find(line).next().is_some() || !self.build.steps[step].digest.is_large()
            })
            .map(<[u8]>::to_vec)
            .collect();
        for line in lines {
            self.classic.rereading = true;
            self.line(&line);
        }
    }
}
