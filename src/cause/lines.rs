//! The part that each line plays in the output of any tool.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::model::CauseInput;
use crate::grammar::lists::causes as list;
use crate::text::template::{Pairs, Template, Values};
use crate::text::{sounds_like_error, tidy, words_within};

/// The rest of a line is a list of arguments or files.
const MAX_BYTES_READ: usize = 500;
/// Above this many last lines, only those that sound like errors are read, and those next to them.
const LAST_LINES: usize = 1500;
const MAX_ERRORS_ABOVE: usize = 300;
const LINES_AROUND_ERROR: usize = 3;
/// Between the pieces of one of apt's errors.
const MAX_LINES_BETWEEN: usize = 12;
/// Further back in the step, a failure that the script went on from is not this one's cause.
const EARLIER_LINES: usize = 60;

/// From what is least like a cause to what is most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Usage text, advice, totals, and whatever a good run printed too.
    Noise,
    Warning,
    /// One call of a stack trace.
    Frame,
    /// Source code that an error quotes, or the marks under it.
    Excerpt,
    /// Work going on, so any error above it may have been tolerated.
    Progress,
    Plain,
    /// A wrapper's report that what it ran has failed.
    Closing,
    /// Only a wrapper's prefix calls it an error.
    Marked,
    /// It has a word such as "failed" in it.
    Suspect,
    /// It has the form of an error message.
    Error,
}

pub struct Line<'a> {
    pub printed: Cow<'a, str>,
    /// Without the wrappers' prefixes, and with single spaces.
    pub text: String,
    /// After those prefixes.
    pub indent: usize,
    pub role: Role,
    /// The failing command printed it, not an earlier one.
    pub is_own: bool,
    /// How many lines just before it were not read.
    pub skipped: usize,
    pairs: Pairs,
}

impl Line<'_> {
    #[inline]
    pub fn captures<'a>(&'a self, template: &Template<'a>) -> Option<Values<'a>> {
        template.captures(&self.text, &self.pairs)
    }
}

/// The first to match decides.
static SHAPES: LazyLock<Vec<(Template, Role)>> = LazyLock::new(|| {
    let lists = [
        (list::FRAMES, Role::Frame),
        (list::EXCERPTS, Role::Excerpt),
        (list::NOISE, Role::Noise),
        (list::WARNINGS, Role::Warning),
        (list::CLOSINGS, Role::Closing),
        (list::PROGRESS, Role::Progress),
        (list::ERRORS, Role::Error),
    ];
    let shapes = |(list, role): (&'static [&str], Role)| {
        list.iter().map(move |shape| (Template::new(shape), role))
    };
    lists.into_iter().flat_map(shapes).collect()
});

static LABELS: LazyLock<Vec<Template>> =
    LazyLock::new(|| list::LABELS.iter().map(|it| Template::new(it)).collect());

/// The lines that are worth reading, none of them blank.
pub fn read<'a>(input: &CauseInput<'a>) -> Vec<Line<'a>> {
    let earlier = &input.earlier[input.earlier.len().saturating_sub(EARLIER_LINES)..];
    let mut printed = [earlier, input.own].concat();
    printed.extend(input.message.into_iter().flat_map(str::lines));
    let (mut lines, mut next) = (Vec::new(), 0);
    for at in worth_reading(&printed) {
        let mut line = Line::new(mended(&printed[..=at]));
        (line.is_own, line.skipped) = (at >= earlier.len(), at - next);
        if !line.text.is_empty() {
            lines.push(line);
        }
        next = at + 1;
    }
    extend_blocks(&mut lines);
    let can_be_cause = |line: &&mut Line| line.role >= Role::Marked;
    for line in lines.iter_mut().filter(can_be_cause) {
        if (input.is_in_good_run)(&line.printed) {
            line.role = Role::Noise;
        }
    }
    lines
}

fn worth_reading(printed: &[&str]) -> Vec<usize> {
    let last = printed.len().saturating_sub(LAST_LINES);
    let errors = (0..last).rev().filter(|&at| sounds_like_error(printed[at]));
    let around =
        |at: usize| at.saturating_sub(LINES_AROUND_ERROR)..last.min(at + LINES_AROUND_ERROR + 1);
    let mut kept = Vec::from_iter(errors.take(MAX_ERRORS_ABOVE).flat_map(around));
    kept.sort_unstable();
    kept.dedup();
    kept.extend(last..printed.len());
    kept
}

/// The last of these lines. apt writes `E`, `: ` and its message apart, and stdout can come between.
fn mended<'a>(lines: &[&'a str]) -> Cow<'a, str> {
    let mut back = lines.iter().rev();
    let text = back.next().map_or("", |it| it.trim_end_matches(' '));
    let has_stray_e = |line: &&str| {
        let rest = line
            .strip_prefix('E')
            .filter(|it| it.starts_with(char::is_uppercase));
        line.ends_with('E') || rest.is_some()
    };
    let is_bare = list::APT_ERRORS.iter().any(|it| text.starts_with(it)) && !text.contains(": ");
    match text.split_once("...E: ") {
        Some((_, error)) => format!("E: {error}").into(),
        None if is_bare
            && back
                .clone()
                .take(MAX_LINES_BETWEEN)
                .any(|it| it.contains("E: ") || it.starts_with(": ")) =>
        {
            format!("E: {text}").into()
        }
        None if text.starts_with(": ") && back.take(MAX_LINES_BETWEEN).any(has_stray_e) => {
            format!("E{text}").into()
        }
        None => text.into(),
    }
}

impl<'a> Line<'a> {
    fn new(printed: Cow<'a, str>) -> Self {
        let whole = words_within(&printed, MAX_BYTES_READ);
        let inner = unwrapped(whole);
        let text = tidy(inner).into_owned();
        let pairs = Pairs::of(&text);
        let mut shapes = SHAPES.iter();
        let role = match shapes.find(|(shape, _)| shape.captures(&text, &pairs).is_some()) {
            Some(&(_, role)) => role,
            None if sounds_like_error(&text) => Role::Suspect,
            None if sounds_like_error(&whole[..whole.len() - inner.len()]) => Role::Marked,
            None => Role::Plain,
        };
        Self {
            indent: inner.len() - inner.trim_start().len(),
            printed,
            text,
            role,
            is_own: true,
            skipped: 0,
            pairs,
        }
    }
}

/// Takes off what wrappers put before each line of the tool that they run.
fn unwrapped(mut line: &str) -> &str {
    let pairs = Pairs::of(line);
    let labelled = LABELS.iter().find_map(|it| it.captures(line, &pairs));
    if let Some(&(_, rest)) = labelled.as_ref().and_then(|values| values.first()) {
        line = &line[line.rfind(rest).unwrap_or(0)..];
    }
    loop {
        let mut rests = (list::PREFIXES.iter()).filter_map(|it| line.trim_start().strip_prefix(it));
        match rests.find(|rest| rest.is_empty() || rest.starts_with([' ', '\t'])) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// Gives a block's role to the lines that belong to it: a warning's indented text, the source line
/// under a Python frame, and a help page.
fn extend_blocks(lines: &mut [Line]) {
    let mut block = None;
    for line in lines {
        let is_loose = matches!(line.role, Role::Plain | Role::Marked | Role::Suspect);
        match block {
            Some((Role::Frame, indent)) if line.indent > indent => {
                (line.role, block) = (Role::Excerpt, None);
            }
            Some((Role::Warning, indent)) if is_loose && line.indent > indent => {
                line.role = Role::Warning;
            }
            Some((Role::Noise, indent)) if is_loose || line.role == Role::Noise => {
                // The complaint often follows the page, at its margin.
                if line.indent > indent
                    || line.role == Role::Marked
                    || line.text.starts_with(['-', '['])
                {
                    line.role = Role::Noise;
                }
            }
            _ if list::HELP_PAGES.iter().any(|it| line.text.starts_with(it)) => {
                (line.role, block) = (Role::Noise, Some((Role::Noise, line.indent)));
            }
            _ if line.role == Role::Warning || line.text.starts_with("File \"") => {
                block = Some((line.role, line.indent));
            }
            _ => block = None,
        }
    }
}

/// The lines within `reach` of this one, nearest first, and above before below.
pub fn around(lines: &[Line], at: usize, reach: usize) -> impl Iterator<Item = usize> + use<> {
    let count = lines.len();
    let both = move |step| {
        [
            at.checked_sub(step),
            Some(at + step).filter(|&it| it < count),
        ]
    };
    (1..=reach).flat_map(both).flatten()
}
