//! Follows a log line by line. Each submodule adds the handling of one family of lines.

mod budget;
mod classic;
mod flattened;
mod loose;
mod packed;
mod pieces;
mod plain;
mod record;
mod snippet;
mod status;
mod summary;
mod tty;
mod verdict;

use bstr::ByteSlice;

use super::draft::{Draft, DraftStep};
use super::findings::Findings;
use super::prefix::{Prefix, is_time_stamp};
use super::syntax::cue::{self, Cue};
use super::syntax::line::{self, Line};
use super::syntax::name;
use super::{Log, assemble, repeats, terminal};

pub use record::Ending;
pub use status::{Chunk, Vertex, from_base64};

/// A longer line may be a whole log that has lost its line breaks.
const LONGEST_ORDINARY_LINE: usize = 1024;

#[derive(Debug, Default)]
pub struct Reader {
    closed: Vec<Draft>,
    build: Draft,
    findings: Findings,
    prefix: Prefix,
    /// The step number whose output lines can be stored unexamined, and its index.
    streaming: Option<(u32, usize)>,
    /// The step that the log spoke of last.
    current: Option<usize>,
    block: Block,
    loose: loose::Loose,
    error: Option<verdict::Unfinished>,
    plain: plain::State,
    classic: classic::State,
    streams: status::Streams,
    packing: packed::State,
    pieces: pieces::State,
    budget: budget::Budget,
    /// The text holds a Dockerfile, so `#` lines may be its comments.
    saw_dockerfile: bool,
}

/// A run of lines that mean something only together.
#[derive(Debug, Default)]
enum Block {
    #[default]
    None,
    Summary(summary::Summary),
    Snippet(snippet::Rows),
    /// The unlabelled output of this step.
    Output(usize),
}

impl Reader {
    /// Takes one line, without its `\n`.
    #[inline]
    pub fn line(&mut self, raw: &[u8]) {
        if let Some((number, step)) = self.streaming
            && raw.len() <= LONGEST_ORDINARY_LINE
            && let Some(start) = self.prefix.measure(raw)
            && let Some((found, record)) = line::output(&raw[start..])
            && found == number
        {
            return self.build.steps[step].digest.push_timed(record);
        }
        self.other_line(raw);
    }

    fn other_line(&mut self, raw: &[u8]) {
        if self.hold_piece(raw) {
            return;
        }
        let start = self.prefix.measure(raw);
        if start.unwrap_or(0) == 0 && is_time_stamp(raw) {
            return;
        }
        self.streaming = None;
        if !self.packing.expects_string()
            && self.error.is_none()
            && !self.findings.is_inside_record()
        {
            let text = &raw[start.unwrap_or(0)..];
            match self.block {
                Block::Output(step) if start.is_some() && classic::is_surely_output(text) => {
                    return self.output_of(step, text);
                }
                Block::None
                    if cue::find(text).next().is_none()
                        && !self.classic.awaits_image_id
                        && !self.loose.ends_with_header() =>
                {
                    return self.loose_line(raw);
                }
                _ => {}
            }
        }
        let text = raw.to_str_lossy();
        self.unpack(terminal::plain(&text).trim_start_matches('\u{feff}'));
    }

    /// Takes a line that is free of escape codes and packing.
    fn text_line(&mut self, whole: &str) {
        let text = self.prefix.strip(whole);
        if self.continue_error(whole, text) || self.continue_block(whole, text) {
            return;
        }
        let skipped = whole.len() - text.len();
        let Some((start, line)) =
            line::locate(text).filter(|(start, line)| self.is_believable(&text[..*start], line))
        else {
            if self.findings.is_inside_record()
                || cue::find(text.as_bytes()).any(|(_, cue)| cue == Cue::Finding)
            {
                self.findings.observe(text);
            }
            return self.loose_line(whole.as_bytes());
        };
        if start > 0 || skipped == 0 {
            self.prefix.learn(&whole[..skipped + start]);
        }
        self.dispatch(whole, skipped + start, line);
    }

    fn is_believable(&self, before: &str, line: &Line<'_>) -> bool {
        let in_output =
            line::timed(before.trim_start()).is_some() && !matches!(line, Line::Numbered(..));
        !in_output && !self.is_dockerfile_line(before)
    }

    /// Whether a line that starts this way is an instruction or a comment, which may say anything.
    fn is_dockerfile_line(&self, start: &str) -> bool {
        let start = start.trim_start();
        name::keyword(start).is_some_and(|keyword| {
            start.starts_with(keyword) && !start[keyword.len()..].starts_with(" failed")
        }) || (self.saw_dockerfile
            && (start.starts_with("# ") || (!start.is_empty() && self.loose.is_continued())))
    }

    /// Gives the line to the open block. Returns false if it is not part of one.
    fn continue_block(&mut self, whole: &str, text: &str) -> bool {
        match self.block {
            Block::None => self.begin_snippet(text) || self.image_id(text),
            Block::Summary(_) => self.continue_summary(whole, text),
            Block::Snippet(_) => self.continue_snippet(whole, text),
            Block::Output(step) => self.continue_output(step, text),
        }
    }

    fn close_block(&mut self) {
        match std::mem::take(&mut self.block) {
            Block::Snippet(rows) => self.close_snippet(rows),
            Block::Output(step) => self.reread_output(step),
            Block::None | Block::Summary(_) => {}
        }
    }

    fn dispatch(&mut self, whole: &str, start: usize, line: Line<'_>) {
        match line {
            Line::Numbered(number, entry) => self.numbered(number, entry, whole),
            Line::Tty(row) => self.tty(row),
            Line::Json(json) => self.json(json),
            Line::SummaryRule => self.summary_rule(),
            Line::SummaryHeader(name) => self.begin_summary(name),
            Line::SnippetRule => return self.snippet_rule(whole),
            Line::SnippetRow(row) => return self.open_snippet(Some(row)),
            Line::NoOutput => {
                self.build.reached_end |= self
                    .build
                    .steps
                    .iter()
                    .any(|step| step.name.position.is_some())
            }
            Line::Classic(line) => self.classic(line),
            Line::Error(error) => self.begin_verdict(whole, start, error),
        }
        // Output and unescaped scripts may end in a `\r` of their own.
        let verbatim = matches!(
            line,
            Line::Numbered(_, line::Entry::Output(_) | line::Entry::Error(_)) | Line::Error(_)
        );
        if !verbatim
            || self
                .build
                .steps
                .iter()
                .take(2)
                .all(|step| step.name.instruction.is_empty() && !step.closed)
                && !whole.contains("executor failed")
        {
            self.build.crlf = whole.ends_with('\r');
        }
        if !matches!(line, Line::Error(_)) {
            self.loose.clear();
        }
    }

    fn add_step(&mut self, key: Option<String>, step: DraftStep) -> usize {
        let at = self.build.steps.len();
        self.budget.charge(step.name.instruction.len());
        self.build.steps.push(step);
        self.build.keys.extend(key.map(|key| (key, at)));
        self.current = Some(at);
        at
    }

    fn next_build(&mut self) {
        self.flush_streams();
        let crlf = self.build.crlf;
        let build = std::mem::replace(
            &mut self.build,
            Draft {
                crlf,
                ..Draft::default()
            },
        );
        if !build.is_empty() {
            self.budget.charge(0);
            self.closed.push(build);
        }
        (self.current, self.streaming, self.plain, self.classic) = Default::default();
    }

    /// Ends one file of an archive, so that the next starts afresh.
    pub fn end_file(&mut self) {
        self.release_piece();
        while self.error.is_some() || !matches!(self.block, Block::None) {
            self.finish_error();
            self.close_block();
        }
        self.next_build();
        self.loose.clear();
        (self.prefix, self.packing, self.pieces) = Default::default();
    }

    pub fn finish(mut self) -> Log {
        self.end_file();
        let last_with_steps = self
            .closed
            .iter()
            .rposition(|draft| !draft.steps.is_empty());
        let assembled = self
            .closed
            .into_iter()
            .enumerate()
            .map(|(at, draft)| assemble::assemble(draft, Some(at) < last_with_steps));
        let mut builds: Vec<_> = assembled
            .filter(|build| !build.steps.is_empty() || !build.failures.is_empty())
            .collect();
        repeats::fold(&mut builds);
        Log {
            findings: self.findings.finish(&builds),
            builds,
        }
    }
}
