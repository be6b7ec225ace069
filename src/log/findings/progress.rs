//! The progress that Nix and Bazel print, which says where a log stopped.

use super::shortened;

/// How far a build tool had come.
#[derive(Debug, Default)]
pub struct Progress {
    pub nix_phase: Option<String>,
    pub bazel_actions: Option<(String, String)>,
    pub slowest: Option<(u32, String)>,
}

impl Progress {
    pub fn observe(&mut self, line: &str) {
        if let Some((_, phase)) = line.rsplit_once("Running phase: ") {
            self.nix_phase = phase.split_whitespace().next().map(shortened);
        }
        for (at, _) in line.match_indices(" / ") {
            self.read_bazel(&line[..at], &line[at + 3..]);
        }
        if [
            "Build completed",
            "Build did NOT complete",
            "error: builder for",
        ]
        .iter()
        .any(|end| line.contains(end))
        {
            *self = Self::default();
        }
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
        let seconds = time.split_once('s')?.0.parse().ok()?;
        self.bazel_actions = Some((
            shortened(&before[opening.len()..]),
            shortened(&after[..after.len() - closing.len()]),
        ));
        if !action.contains(" / ")
            && self
                .slowest
                .as_ref()
                .is_none_or(|(longest, _)| seconds > *longest)
        {
            self.slowest = Some((seconds, action.to_owned()));
        }
        Some(())
    }
}
