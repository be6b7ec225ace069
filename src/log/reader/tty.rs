//! The terminal display, pasted once or captured with every redraw.

use crate::log::StepStatus;
use crate::log::draft::{DraftStep, Shown, TtyFrame};
use crate::log::drafts::Drafts;
use crate::log::syntax::line::Tty;
use crate::log::syntax::name;

pub fn read(row: Tty<'_>, drafts: &mut Drafts) {
    let build = &mut drafts.build;
    match row {
        Tty::Header { finished, width } => {
            let follows_other = build
                .tty
                .map_or(!build.steps.is_empty(), |last| last.finished);
            if build.has_final_error() || follows_other {
                drafts.next_build();
            }
            drafts.build.tty = Some(TtyFrame { finished, width });
        }
        Tty::Step {
            status,
            name,
            seconds,
        } => read_step(status, name, seconds, drafts),
        Tty::Detail(text) => {
            if let Some(step) = build.current_step() {
                step.note_detail(text);
            }
        }
    }
}

fn read_step(status: StepStatus, text: &str, seconds: Option<f32>, drafts: &mut Drafts) {
    if drafts.build.has_final_error() {
        drafts.next_build();
    }
    let name = name::step_name(text);
    // A status word shifts the point where the row cuts the name, so only its start identifies it.
    let key = match name.position {
        Some(_) => text.split_inclusive(']').next().unwrap_or(text),
        None => &text[..text.floor_char_boundary(60)],
    };
    let at = drafts.build.keys.get(key).copied().unwrap_or_else(|| {
        let mut step = DraftStep::named(name, Shown::Nowhere);
        step.name_cut = true;
        drafts.add_step(Some(key.to_owned()), step)
    });
    let build = &mut drafts.build;
    build.current = Some(at);
    let step = &mut build.steps[at];
    (step.status, step.seconds) = (status, seconds);
    // `FINISHED` is printed after a failure too, but only a good build gets as far as its export.
    build.reached_end |=
        step.is_export() && seconds.is_some() && build.tty.is_some_and(|frame| frame.finished);
}
