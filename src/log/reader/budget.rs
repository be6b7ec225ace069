//! Keeps the memory of a whole log bounded, however many steps it has.

use super::Reader;
use crate::log::Status;
use crate::log::draft::DraftStep;

/// For the output of all steps together.
const OUTPUT_BYTES: usize = 12 << 20;
/// For names, errors and snippets, which cannot be dropped.
const STRUCTURE_BYTES: usize = 96 << 20;
/// About what a step or an error costs apart from its text.
const ITEM_BYTES: usize = 600;
const CHECK_EVERY_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Budget {
    structure: usize,
    unchecked: usize,
}

impl Budget {
    pub fn charge(&mut self, text_bytes: usize) {
        self.structure += ITEM_BYTES + text_bytes;
    }
}

impl Reader {
    /// Makes room after `bytes` more of input. Returns false if the log holds too much to go on.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        self.budget.unchecked += bytes;
        // A check visits every step, so it is made less often when there are many.
        if self.budget.unchecked >= CHECK_EVERY_BYTES + self.budget.structure / 8 {
            self.budget.unchecked = 0;
            self.shrink_output();
        }
        self.budget.structure <= STRUCTURE_BYTES
    }

    /// Takes from the oldest passed steps first, and from failed or running ones last.
    fn shrink_output(&mut self) {
        let mut steps: Vec<&mut DraftStep> = self
            .closed
            .iter_mut()
            .chain([&mut self.build])
            .flat_map(|build| &mut build.steps)
            .collect();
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
                if total <= OUTPUT_BYTES {
                    return;
                }
                if step.digest.size() > 2 * room
                    && !(passed_only && matches!(step.status, Status::Running | Status::Failed))
                {
                    total -= step.digest.size();
                    step.digest.shrink(room);
                    total += step.digest.size();
                }
            }
        }
    }
}
