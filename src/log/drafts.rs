//! The builds read so far, in bounded memory however many steps they have.

use super::StepStatus;
use super::draft::{Draft, DraftStep};
use super::syntax::error::BuildError;

/// For the output of all steps together.
const MAX_OUTPUT_BYTES: usize = 12 << 20;
/// For step names and Dockerfiles, which cannot be dropped.
const MAX_STRUCTURE_BYTES: usize = 96 << 20;
const MAX_ERROR_BYTES: usize = 32 << 20;
/// About what a step or a build costs apart from its text. An error may need a build of its own.
const ITEM_BYTES: usize = 600;
const CHECK_EVERY_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Drafts {
    pub closed: Vec<Draft>,
    /// The one being read.
    pub build: Draft,
    structure_bytes: usize,
    error_bytes: usize,
    unchecked_bytes: usize,
}

impl Drafts {
    /// Adds a step, which becomes the current one, and gives its index.
    pub fn add_step(&mut self, key: Option<String>, step: DraftStep) -> usize {
        let at = self.build.steps.len();
        self.charge(step.name.instruction.len());
        self.build.steps.push(step);
        self.build.keys.extend(key.map(|key| (key, at)));
        self.build.current = Some(at);
        at
    }

    pub fn next_build(&mut self) {
        let mut build = std::mem::take(&mut self.build);
        self.build.crlf = build.crlf;
        if !build.is_empty() {
            self.charge(0);
            build.final_errors.shrink_to_fit();
            self.closed.push(build);
        }
    }

    pub fn charge(&mut self, text_bytes: usize) {
        self.structure_bytes += ITEM_BYTES + text_bytes;
    }

    pub fn charge_error(&mut self, error: &BuildError) {
        self.error_bytes += 2 * ITEM_BYTES + error.text_bytes();
    }

    /// Makes room after `bytes` more of input. Returns false if the log holds too much to go on.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        self.unchecked_bytes += bytes;
        // A check visits every step, so it is made less often when there are many.
        if self.unchecked_bytes >= CHECK_EVERY_BYTES + self.structure_bytes / 8 {
            self.unchecked_bytes = 0;
            self.shrink_output();
        }
        self.structure_bytes <= MAX_STRUCTURE_BYTES && self.error_bytes <= MAX_ERROR_BYTES
    }

    /// Takes from the oldest passed steps first, and from failed or running ones last.
    fn shrink_output(&mut self) {
        let builds = self.closed.iter_mut().chain([&mut self.build]);
        let mut steps = Vec::from_iter(builds.flat_map(|build| &mut build.steps));
        let mut total: usize = steps.iter().map(|step| step.digest.size()).sum();
        for (room, passed_only) in [
            (32 << 10, true),
            (2 << 10, true),
            (128 << 10, false),
            (8 << 10, false),
            (128, true),
            (512, false),
        ] {
            for step in &mut steps {
                if total <= MAX_OUTPUT_BYTES {
                    return;
                }
                let may_be_culprit =
                    matches!(step.status, StepStatus::Running | StepStatus::Failed);
                if step.digest.size() > 2 * room && !(passed_only && may_be_culprit) {
                    total -= step.digest.size();
                    step.digest.shrink(room);
                    total += step.digest.size();
                }
            }
        }
    }
}
