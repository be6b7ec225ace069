//! Follows a log line by line, and hands each line to the module for its format.

mod appended;
mod final_error;
mod gathered;
mod legacy;
mod open_error;
mod orphans;
mod plain;
mod prefix;
mod record;
mod screen;
mod snippet;
pub mod status;
mod summary;
mod tty;
mod unclaimed;

use super::Build;
use super::assemble::assemble_all;
use super::draft::{Draft, Shown};
use super::drafts::Drafts;
use super::findings::Findings;
use super::syntax::cue::{self, Cue};
use super::syntax::line::{self, BuilderLine, StepEvent};
use super::wire::HistoryRecord;
use appended::Appended;
use gathered::{Gathered, Taken};
use legacy::UnlabelledOutput;
use open_error::OpenError;
use plain::Plain;
use prefix::{Prefixed, is_time_stamp};
use snippet::SnippetRows;
use summary::Summary;

/// A longer line may be a whole log that has lost its line breaks.
const MAX_ORDINARY_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub struct LogReader {
    gathered: Gathered,
    plain: Plain,
    error: Option<OpenError>,
    block: Option<Block>,
    /// What belonged to nothing at the end of the last file.
    loose_lines: Vec<String>,
}

/// A run of lines that mean something only together.
#[derive(Debug)]
enum Block {
    Summary(Summary),
    Snippet(SnippetRows),
    Output(UnlabelledOutput),
    Appended(Appended),
}

impl LogReader {
    /// Takes the line if it is `#5 0.214 text` under another of that step, as most lines of a
    /// large log are.
    #[inline]
    pub fn take_more_output(&mut self, raw: &[u8]) -> bool {
        if let Some((number, step)) = self.plain.printing
            && raw.len() <= MAX_ORDINARY_BYTES
            && let Some(start) = self.gathered.prefix.measure(raw)
            && let Some((found, record)) = line::output(&raw[start..])
            && found == number
        {
            self.drafts().build.steps[step].digest.push_timed(record);
            return true;
        }
        false
    }

    /// Takes the line if it holds no word of a builder's, and so needs no decoding.
    pub fn take_ordinary(&mut self, raw: &[u8]) -> bool {
        let gathered = &mut self.gathered;
        let start = gathered.prefix.measure(raw);
        if start.unwrap_or(0) == 0 && is_time_stamp(raw) {
            return true;
        }
        self.plain.printing = None;
        if self.error.is_some() || gathered.findings.is_inside_record() {
            return false;
        }
        let text = &raw[start.unwrap_or(0)..];
        match &self.block {
            Some(Block::Output(output))
                if start.is_some() && cue::find(text).all(|(_, cue)| cue == Cue::Finding) =>
            {
                output.push(text, &mut gathered.drafts.build);
            }
            None if cue::find(text).next().is_none()
                && !gathered.drafts.build.legacy.awaits_image_id
                && !gathered.unclaimed.ends_with_header()
                && !appended::is_heading(text) =>
            {
                gathered.unclaimed.push(raw);
            }
            _ => return false,
        }
        true
    }

    /// Takes any line that has been unwrapped.
    pub fn line(&mut self, whole: &str) {
        self.plain.printing = None;
        let text = self.gathered.prefix.strip(whole);
        let line = Prefixed { whole, text };
        if self.error.as_mut().is_some_and(|error| error.extend(line)) {
            return;
        }
        self.close_error();
        if self.continue_block(line) {
            return;
        }
        let gathered = &mut self.gathered;
        let Some((start, found)) = line::locate(text).filter(|&(start, found)| {
            let before = &text[..start];
            let in_output = line::timed(before.trim_start()).is_some()
                && !matches!(found, BuilderLine::Numbered(..));
            !in_output && !gathered.unclaimed.is_dockerfile_line(before)
        }) else {
            gathered.findings.observe_if_cued(text);
            return gathered.unclaimed.push(whole.as_bytes());
        };
        let skipped = whole.len() - text.len();
        if start > 0 || skipped == 0 {
            gathered.prefix.learn(&whole[..skipped + start]);
        }
        self.dispatch(whole, skipped + start, found);
    }

    /// Takes a piece of a line that had lost its line breaks.
    pub fn flattened_line(&mut self, text: &str) {
        self.line(text);
        let build = &mut self.drafts().build;
        // Unlabelled output cannot be told from the instruction before it.
        if build.legacy.is_active()
            && let Some(step) = build.current_step()
            && step.digest.is_empty()
            && !step.name.instruction.is_empty()
        {
            step.shown = Shown::Nowhere;
        }
    }

    /// Gives the line to the open block, or opens one that no builder's line announces.
    fn continue_block(&mut self, line: Prefixed<'_>) -> bool {
        let gathered = &mut self.gathered;
        let taken = match &mut self.block {
            Some(Block::Summary(summary)) => summary.take(line, gathered),
            Some(Block::Snippet(rows)) => rows.take(line, &gathered.drafts.build),
            Some(Block::Output(output)) => output.take(line.text, &mut gathered.drafts),
            Some(Block::Appended(output)) => output.take(line.text, &mut gathered.drafts.build),
            None => {
                self.block = SnippetRows::under_header(line.text, gathered)
                    .map(Block::Snippet)
                    .or_else(|| Appended::open(line.text, gathered).map(Block::Appended));
                return self.block.is_some()
                    || legacy::take_image_id(line.text, &mut gathered.drafts.build);
            }
        };
        if taken != Taken::Yes {
            self.close_block();
        }
        taken != Taken::No
    }

    /// The builder's line starts at `start` in `whole`.
    fn dispatch(&mut self, whole: &str, start: usize, line: BuilderLine<'_>) {
        let gathered = &mut self.gathered;
        match line {
            BuilderLine::Numbered(number, entry) => {
                self.error = self.plain.read(number, entry, whole, gathered);
            }
            BuilderLine::Tty(row) => tty::read(row, &mut gathered.drafts),
            BuilderLine::Json(json) => status::read_json(json, &mut gathered.drafts),
            BuilderLine::SummaryRule => summary::read_rule(gathered),
            BuilderLine::SummaryHeader(name) => {
                self.block = Some(Block::Summary(Summary::open(name, &mut gathered.drafts)));
            }
            BuilderLine::SnippetRule => {
                return self.block = Some(Block::Snippet(SnippetRows::at_rule(whole, gathered)));
            }
            BuilderLine::SnippetRow(row) => {
                return self.block = Some(Block::Snippet(SnippetRows::at_row(row, gathered)));
            }
            BuilderLine::NoOutput => {
                let build = &mut gathered.drafts.build;
                build.reached_end |= build.steps.iter().any(|step| step.name.position.is_some());
            }
            BuilderLine::Legacy(line) => {
                gathered.drafts.build.recorded.ignores_shell |= gathered
                    .unclaimed
                    .mentions("SHELL is not supported for OCI");
                self.block = legacy::read(line, &mut gathered.drafts).map(Block::Output);
            }
            BuilderLine::Error(error) => {
                self.error = Some(OpenError::of_build(whole, start, error, gathered));
            }
        }
        if shows_line_ending(whole, line, &gathered.drafts.build) {
            gathered.drafts.build.crlf = whole.ends_with('\r');
        }
        if !matches!(line, BuilderLine::Error(_)) {
            gathered.unclaimed.clear();
        }
    }

    fn close_error(&mut self) {
        if let Some(error) = self.error.take() {
            error.close(&mut self.gathered);
        }
    }

    fn close_block(&mut self) {
        if let Some(Block::Snippet(rows)) = self.block.take() {
            rows.close(&mut self.gathered);
        }
    }

    /// If unlabelled output never ended, the log was cut, and what seemed to be output may be other
    /// text. Gives the lines that are worth reading again.
    pub fn take_unended_output(&mut self) -> Vec<Vec<u8>> {
        self.close_error();
        let output = self.end_unlabelled_output();
        output.map_or_else(Vec::new, |output| output.lines_to_reread(self.build()))
    }

    pub fn end_unlabelled_output(&mut self) -> Option<UnlabelledOutput> {
        let Some(Block::Output(output)) = self.block else {
            return None;
        };
        self.block = None;
        Some(output)
    }

    /// Ends one file of an archive, so that the next starts afresh.
    pub fn end_file(&mut self) {
        self.close_error();
        self.close_block();
        self.gathered.drafts.next_build();
        let loose = self.gathered.unclaimed.take(&self.gathered.prefix);
        if !loose.is_empty() {
            self.loose_lines = loose;
        }
        (self.gathered.prefix, self.plain) = Default::default();
    }

    pub fn finish(mut self) -> (Vec<Build>, Findings, Vec<String>) {
        self.end_file();
        let builds = assemble_all(self.gathered.drafts.closed);
        let loose = if builds.is_empty() {
            self.loose_lines
        } else {
            Vec::new()
        };
        (builds, self.gathered.findings, loose)
    }

    pub fn end_record(&mut self, history: HistoryRecord, provenance: &serde_json::Value) {
        record::close_build(history, provenance, &mut self.gathered);
    }

    pub fn drafts(&mut self) -> &mut Drafts {
        &mut self.gathered.drafts
    }

    pub fn build(&self) -> &Draft {
        &self.gathered.drafts.build
    }

    /// Whether the line is output or source text, whose quotes and backslashes are its own.
    pub fn is_verbatim(&self, whole: &str) -> bool {
        let text = self.gathered.prefix.strip(whole).trim_start();
        line::output(text.as_bytes()).is_some()
            || line::timed(text).is_some()
            || line::row(text).is_some()
            || self.gathered.unclaimed.is_dockerfile_line(text)
            // In an error that lost its opening, a quote closes the script.
            || text.trim_start_matches('`').starts_with("/bin/")
    }

    /// Whether the next line is likely to be more of a step's output or of a script.
    pub fn is_inside_text(&self) -> bool {
        matches!(self.block, Some(Block::Output(_)))
            || matches!(&self.error, Some(error) if !error.text.is_complete())
    }
}

/// Output and unescaped scripts may end in a `\r` of their own, so they tell how the log ends its
/// lines only when nothing else has.
fn shows_line_ending(whole: &str, line: BuilderLine<'_>, build: &Draft) -> bool {
    let is_verbatim = matches!(
        line,
        BuilderLine::Numbered(_, StepEvent::Output(_) | StepEvent::Error(_))
            | BuilderLine::Error(_)
    );
    let mut first_steps = build.steps.iter().take(2);
    !is_verbatim
        || first_steps.all(|step| step.name.instruction.is_empty() && !step.closed)
            && !whole.contains("executor failed")
}
