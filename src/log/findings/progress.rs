//! The progress that Nix and Bazel print, which says where a log stopped.

use crate::grammar::lists::log::findings::TOOL_ENDS;
use crate::log::cuts::shortened;

/// How far a build tool had come.
#[derive(Debug, Default)]
pub struct ToolProgress {
    nix_place: Option<String>,
    bazel_place: Option<String>,
    pub slowest: Option<(u32, String)>,
}

impl ToolProgress {
    pub fn observe(&mut self, line: &str) {
        if let Some((_, phase)) = line.rsplit_once("Running phase: ") {
            let phase = phase.split_whitespace().next().map(shortened);
            self.nix_place = phase.map(|phase| format!("in Nix's `{phase}`"));
        }
        for (at, _) in line.match_indices(" / ") {
            self.read_bazel(&line[..at], &line[at + 3..]);
        }
        if TOOL_ENDS.iter().any(|end| line.contains(end)) {
            *self = Self::default();
        }
    }

    pub fn places(&self) -> impl Iterator<Item = String> {
        self.nix_place.iter().chain(&self.bazel_place).cloned()
    }

    /// Reads `[12 / 40] Compiling a.cc; 61s local`, split at its slash.
    fn read_bazel(&mut self, before: &str, after: &str) -> Option<()> {
        let is_count = |c: char| c.is_ascii_digit() || c == ',';
        let opening = before.trim_end_matches(is_count);
        let closing = after.trim_start_matches(is_count);
        let action = closing
            .strip_prefix("] ")
            .filter(|_| opening.ends_with('[') && opening.len() < before.len())?;
        let (action, time) = action[..action.floor_char_boundary(400)].split_once("; ")?;
        let seconds = time[..time.find('s')?].parse().ok()?;
        let done = shortened(&before[opening.len()..]);
        let all = shortened(&after[..after.len() - closing.len()]);
        self.bazel_place = Some(format!("with Bazel at {done} of {all} actions"));
        let longest = self.slowest.as_ref().map(|&(longest, _)| longest);
        if !action.contains(" / ") && Some(seconds) > longest {
            self.slowest = Some((seconds, action.to_owned()));
        }
        Some(())
    }
}
