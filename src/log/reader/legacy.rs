//! The legacy builder, buildah and kaniko. Their unlabelled output belongs to the last step.

use bstr::ByteSlice;

use super::gathered::Taken;
use crate::dockerfile::{Keyword, StepName};
use crate::grammar::lists::log::UNLABELLED_OUTPUT_ENDS;
use crate::log::draft::{Draft, DraftStep, Shown};
use crate::log::drafts::Drafts;
use crate::log::syntax::legacy::{Legacy, StepLine};
use crate::log::syntax::line::{self, BuilderLine};
use crate::log::syntax::paste::is_elision;
use crate::log::syntax::{cue, error, name, starts_with_any};
use crate::log::{Invocation, StepStatus};

/// The lines under a step.
#[derive(Debug, Clone, Copy)]
pub struct UnlabelledOutput {
    step: usize,
}

/// Gives the output that follows this line, if any does.
pub fn read(line: Legacy<'_>, drafts: &mut Drafts) -> Option<UnlabelledOutput> {
    let build = &mut drafts.build;
    match line {
        Legacy::Step(step) => return read_step(step, drafts),
        Legacy::Kaniko(message) => return read_kaniko(message, drafts),
        Legacy::Started => {
            if build.current.is_none() {
                build.legacy.last_step = Some((None, 0));
                drafts.add_step(None, DraftStep::nameless(Shown::FromStart));
            }
            return drafts.build.current.map(|step| UnlabelledOutput { step });
        }
        Legacy::Cached => end_step(StepStatus::Cached, build),
        Legacy::Removed => end_step(StepStatus::Running, build),
        Legacy::Layer(id) => {
            if let Some(step) = build.current_step()
                && Keyword::starting(&step.name.instruction) == Keyword::From
            {
                step.image_digest.get_or_insert_with(|| id.to_owned());
            }
            end_step(StepStatus::Done, build);
        }
        Legacy::Commit => {
            end_step(StepStatus::Done, build);
            build.legacy.awaits_image_id = build.legacy.is_active();
        }
        Legacy::Built => {
            end_step(StepStatus::Done, build);
            build.reached_end |= build.legacy.is_active();
        }
    }
    None
}

fn read_step(line: StepLine<'_>, drafts: &mut Drafts) -> Option<UnlabelledOutput> {
    let (stage, number, of) = (line.stage, line.number, line.of);
    let counts_on = stage.is_none() && of.is_none() && number > 1;
    let restarts = match drafts.build.legacy.last_step {
        Some(last) => (stage, number) <= last && !counts_on,
        None => !drafts.build.is_empty(),
    };
    // Platforms are built in turn, and the errors come after the last.
    let last = drafts
        .build
        .current_step()
        .filter(|it| it.name.platform.is_some() && line.platform.is_some());
    let left = last.filter(|it| it.name.platform.as_deref() != line.platform);
    let is_next_platform = left.is_some();
    if let Some(step) = left.filter(|it| it.status == StepStatus::Running) {
        step.end(StepStatus::Failed);
    }
    if restarts && !is_next_platform || drafts.build.is_over() {
        drafts.next_build();
    }
    drafts.build.recorded.is_buildah = line.is_buildah;
    drafts.build.legacy.last_step = Some((stage, number));
    let name = StepName {
        scope: Vec::from_iter(stage.map(|stage| format!("stage-{}", stage.saturating_sub(1)))),
        platform: line.platform.map(str::to_owned),
        position: Some((number, of.unwrap_or(number))),
        instruction: line.instruction.trim_end().to_owned(),
    };
    begin_step(name, drafts)
}

fn begin_step(name: StepName, drafts: &mut Drafts) -> Option<UnlabelledOutput> {
    end_step(StepStatus::Done, &mut drafts.build);
    let runs = name::is_run(&name.instruction);
    let at = drafts.add_step(None, DraftStep::named(name, Shown::FromStart));
    runs.then_some(UnlabelledOutput { step: at })
}

fn end_step(status: StepStatus, build: &mut Draft) {
    if build.legacy.is_active()
        && let Some(step) = build.current_step()
        && step.status == StepStatus::Running
    {
        step.end(status);
    }
}

fn read_kaniko(message: &str, drafts: &mut Drafts) -> Option<UnlabelledOutput> {
    let build = &mut drafts.build;
    let arguments = |start: &str| message.strip_prefix(start)?.strip_suffix(']');
    let running = arguments("Running: [");
    let listed = arguments("args: [").or(arguments("Args: ["));
    if name::after_keyword(message).is_some() {
        if build.is_over() {
            drafts.next_build();
        }
        drafts.build.legacy.is_kaniko = true;
        begin_step(name::step_name(message), drafts)
    } else if running.is_some() || listed.is_some() {
        build.legacy.is_kaniko = true;
        let current = build
            .current
            .filter(|&at| build.steps[at].status == StepStatus::Running);
        let at =
            current.unwrap_or_else(|| drafts.add_step(None, DraftStep::nameless(Shown::FromStart)));
        if let Some(joined) = running {
            drafts.build.steps[at].invocation = Some(Invocation::Joined(joined.into()));
        }
        Some(UnlabelledOutput { step: at })
    } else if message.starts_with("Found cached layer") {
        read(Legacy::Cached, drafts)
    } else if message.starts_with("Pushed ") && !message.contains("cache")
        || message.starts_with("Skipping push to container registry")
    {
        read(Legacy::Built, drafts)
    } else {
        let at = build.current?;
        let is_open = name::is_run(&build.steps[at].name.instruction) && !build.steps[at].closed;
        (is_open && build.legacy.is_kaniko && !message.starts_with("Taking snapshot"))
            .then_some(UnlabelledOutput { step: at })
    }
}

pub fn take_image_id(text: &str, build: &mut Draft) -> bool {
    let id = text.trim();
    let found = build.legacy.awaits_image_id
        && id.len() == 64
        && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    build.reached_end |= found;
    found
}

impl UnlabelledOutput {
    pub fn take(self, text: &str, drafts: &mut Drafts) -> Taken {
        let found = line::locate(text);
        let Some((start, end)) =
            found.filter(|&(at, line)| self.is_ended_by(line, at, &drafts.build))
        else {
            self.push(text.as_bytes(), &mut drafts.build);
            return Taken::Yes;
        };
        // Output that lacks its last line break runs into the builder's next line.
        let glued = text[..start].trim_end();
        match end {
            BuilderLine::Legacy(end @ (Legacy::Removed | Legacy::Layer(_)))
                if !glued.is_empty() =>
            {
                self.push(glued.as_bytes(), &mut drafts.build);
                read(end, drafts);
                Taken::AsLast
            }
            BuilderLine::Error(_) => {
                let glued = text
                    .split_once("Error: building at STEP")
                    .map(|(glued, _)| glued);
                if let Some(glued) = glued.filter(|it| it.ends_with(char::is_alphanumeric)) {
                    self.push(glued.as_bytes(), &mut drafts.build);
                }
                Taken::No
            }
            _ => Taken::No,
        }
    }

    /// Only this builder's next line ends the output. Anything else is the step's own.
    fn is_ended_by(self, line: BuilderLine<'_>, start: usize, build: &Draft) -> bool {
        match line {
            BuilderLine::Legacy(Legacy::Kaniko(_)) => build.legacy.is_kaniko,
            BuilderLine::Legacy(Legacy::Step(next)) => {
                let follows = |last| (next.stage, next.number) > last;
                next.number == 1 || build.legacy.last_step.is_some_and(follows)
            }
            BuilderLine::Legacy(Legacy::Commit | Legacy::Built) => {
                let position = build.steps[self.step].name.position;
                start == 0 && position.is_some_and(|(number, of)| number == of)
            }
            BuilderLine::Legacy(_) => !build.legacy.is_kaniko,
            BuilderLine::Error(error) => [error, error::inner(error)]
                .iter()
                .any(|text| starts_with_any(text, UNLABELLED_OUTPUT_ENDS)),
            _ => false,
        }
    }

    pub fn push(self, text: &[u8], build: &mut Draft) {
        let digest = &mut build.steps[self.step].digest;
        let may_be_elision =
            text.len() < 48 && matches!(text, [b'.' | b'[' | b'(' | b'<' | 0xe2, ..]);
        if may_be_elision && is_elision(&text.to_str_lossy()) {
            digest.push_gap();
        } else {
            digest.push(b"", text);
        }
    }

    pub fn lines_to_reread(self, build: &Draft) -> Vec<Vec<u8>> {
        let digest = &build.steps[self.step].digest;
        let is_wanted = |line: &&[u8]| !digest.is_large() || cue::find(line).next().is_some();
        digest
            .raw_lines()
            .filter(is_wanted)
            .map(<[u8]>::to_vec)
            .collect()
    }
}
