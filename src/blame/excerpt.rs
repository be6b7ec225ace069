//! Picks the few output lines that explain a failure.

use super::graph::{Purpose, SiteId};
use super::inference::Inference;
use super::reading::Tone;
use super::search::Visit;
use super::subject::FromShell;

const MAX_LINES: usize = 5;
/// A cause can be far above the end of a parallel build, but not further than this.
const LOOK_BACK: usize = 400;

/// Lines that only say that something failed, or where to read more.
const FILLER: &[&str] = &[
    "log of this run",
    "debug.log",
    "ERR! argv",
    "ERR! path",
    "ERR! errno",
    "ERR! syscall",
    "originates from a subprocess",
    "See above",
    "See output",
    "See also",
    "hint: See",
    "For more information",
    "More details",
    "Traceback (most recent call last)",
    "During handling of the above",
    "The above exception",
    "exiting now",
    "Child returned status",
    "Waiting for unfinished jobs",
    "Re-run ",
    "full stack trace",
    "report this",
    "Exiting with failure status",
    "Errors were encountered while",
];

impl Inference<'_> {
    /// The lines that a command printed in this run, without trace records.
    pub(super) fn output_of(&self, site: SiteId, run: &[Visit]) -> Vec<usize> {
        let (subject, passages) = (self.subject, &self.odds.passages);
        let at = self.last_visit(run, subject.site(site).command);
        // An `exit` is explained by the `echo` before it.
        let explains = |visit: &&Visit| {
            subject.actor(site).purpose == Purpose::Internal
                && !subject.actor(visit.site).prints.is_empty()
        };
        let first = at.map(|at| {
            run[..at]
                .iter()
                .rev()
                .take_while(explains)
                .last()
                .unwrap_or(&run[at])
        });
        let start = match first.map_or(0, Visit::since) {
            0 => 0,
            since => passages
                .get(since)
                .map_or(subject.lines.len(), |passage| passage.item.lines.start),
        };
        let is_from_trap = |line: usize| {
            let passage =
                passages.get(passages.partition_point(|passage| passage.item.lines.end <= line));
            passage.is_some_and(|passage| {
                passage.item.lines.contains(&line) && passage.item.is_from_trap
            })
        };
        let is_own = |&line: &usize| {
            !subject.lines[line].text.trim().is_empty()
                && !matches!(subject.shell_wrote(line), Some(FromShell::Record(_)))
                && !is_from_trap(line)
        };
        (start..subject.lines.len()).filter(is_own).collect()
    }

    pub(super) fn excerpt(&self, site: SiteId, output: &[usize]) -> Vec<String> {
        let (subject, actor) = (self.subject, self.subject.actor_index(site));
        let recent = &output[output.len().saturating_sub(LOOK_BACK)..];
        let text = |line: usize| subject.lines[line].text;
        let mut errors: Vec<(usize, u8)> = Vec::new();
        for (at, &line) in recent.iter().enumerate() {
            let reading = self.odds.reader.read(text(line));
            let tone = reading.claim(actor).map(|claim| claim.1);
            let is_error = tone >= Some(Tone::Complaint) && tone != Some(Tone::Done)
                || reading.is_error && tone != Some(Tone::Progress)
                || subject.shell_wrote(line).is_some();
            let is_repeat = errors
                .iter()
                .any(|&(earlier, _)| text(recent[earlier]) == text(line));
            if is_error
                && !is_repeat
                && !text(line).trim_start().starts_with("at ")
                && !FILLER.iter().any(|filler| text(line).contains(filler))
            {
                errors.push((
                    at,
                    detail(
                        text(line),
                        tone == Some(Tone::Fatal),
                        !reading.names.is_empty(),
                    ),
                ));
            }
        }
        // The first of the most telling lines is usually the cause, and the last line the verdict.
        let last = errors.last().map(|error| error.0);
        errors.sort_by_key(|&(at, detail)| (std::cmp::Reverse(detail), at));
        let best = errors.first().map_or(0, |error| error.1);
        let mut picked: Vec<usize> = errors
            .iter()
            .filter(|error| error.1 + 1 >= best)
            .take(3)
            .map(|error| error.0)
            .chain(last)
            .collect();
        let introduces =
            |&&at: &&usize| text(recent[at]).trim_end().ends_with(':') && at + 1 < recent.len();
        picked.extend(
            picked
                .iter()
                .filter(introduces)
                .map(|at| at + 1)
                .collect::<Vec<_>>(),
        );
        if picked.is_empty() {
            picked.extend(recent.len().saturating_sub(3)..recent.len());
        }
        picked.sort_unstable();
        picked.dedup();
        picked
            .into_iter()
            .take(MAX_LINES)
            .map(|at| self.mended(recent[at]))
            .collect()
    }

    /// apt writes the `E` of `E: ...` by itself, and the other stream can leave it on an earlier line.
    fn mended(&self, line: usize) -> String {
        let (before, text) = (
            &self.subject.lines[line.saturating_sub(3)..line],
            self.subject.lines[line].text.trim_end_matches(' '),
        );
        match text.split_once("...E: ") {
            Some((_, error)) => format!("E: {error}"),
            None if text.starts_with(": ")
                && before.iter().any(|line| line.text.ends_with('E')) =>
            {
                format!("E{text}")
            }
            None => text.to_owned(),
        }
    }
}

/// How much an error line tells.
fn detail(line: &str, is_tools_own: bool, names_argument: bool) -> u8 {
    let is_diagnostic = [
        ": error",
        "fatal error",
        "Error: ",
        "Exception: ",
        "error: ",
        "ERROR",
        "fatal: ",
        "E: ",
        "undefined reference",
        "not found",
        "No such file",
    ]
    .iter()
    .any(|sign| line.contains(sign));
    let is_summary = [
        "exit status",
        "exit code",
        "] Error ",
        "subprocess-exited",
        "returned 1 exit",
        "error code",
    ]
    .iter()
    .any(|sign| line.contains(sign));
    if is_summary {
        0
    } else {
        1 + u8::from(is_diagnostic) * 2 + u8::from(is_tools_own) + u8::from(names_argument)
    }
}
