//! The terminal display, pasted once or captured with every redraw.

use super::Reader;
use crate::log::Status;
use crate::log::draft::{DraftStep, Frame, Shown};
use crate::log::syntax::line::Tty;
use crate::log::syntax::name;

impl Reader {
    pub(super) fn tty(&mut self, row: Tty<'_>) {
        match row {
            Tty::Header { finished, width } => {
                if self.build.has_verdict()
                    || self
                        .build
                        .tty
                        .map_or(!self.build.steps.is_empty(), |frame| frame.finished)
                {
                    self.next_build();
                }
                self.build.tty = Some(Frame { finished, width });
            }
            Tty::Step {
                status,
                name,
                seconds,
            } => self.tty_step(status, name, seconds),
            Tty::Detail(text) => {
                let Some(step) = self.current.map(|at| &mut self.build.steps[at]) else {
                    return;
                };
                if step.image_digest.is_none() && text.starts_with("resolve ") {
                    step.image_digest = name::digest(text).map(str::to_owned);
                }
            }
        }
    }

    fn tty_step(&mut self, status: Status, text: &str, seconds: Option<f32>) {
        if self.build.has_verdict() {
            self.next_build();
        }
        let name = name::step_name(text);
        // A status word shifts the point where the row cuts the name, so only its start identifies it.
        let key = match name.position {
            Some(_) => text.split_inclusive(']').next().unwrap_or(text),
            None => &text[..text.floor_char_boundary(60)],
        };
        let at = match self.build.keys.get(key) {
            Some(&at) => at,
            None => self.add_step(
                Some(key.to_owned()),
                DraftStep {
                    name_cut: true,
                    ..DraftStep::named(name, Shown::Nowhere)
                },
            ),
        };
        self.current = Some(at);
        let step = &mut self.build.steps[at];
        (step.status, step.seconds) = (status, seconds);
        // `FINISHED` is printed after a failure too, but only a good build gets as far as its export.
        self.build.reached_end |= step.is_export()
            && seconds.is_some()
            && self.build.tty.is_some_and(|frame| frame.finished);
    }
}
