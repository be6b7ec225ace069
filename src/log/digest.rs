//! Keeps the start and the end of a step's output, and the telling trace lines and errors between them.
//!
//! Most lines of a large log are dropped again, so they are stored as they came and only the
//! survivors are decoded. A record is `<seconds> <text>\n`, where the seconds may be empty.

use std::collections::VecDeque;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memmem, memrchr};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::{Line, Output, cuts, terminal};
use crate::grammar::lists::causes::KEPT_FROM_THE_MIDDLE;

/// The bytes kept at each end, until memory runs short.
const MAX_ROOM: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 32 << 10;
const GAP: &str = "!\n";
/// Of each stretch that is dropped, the first errors are kept, each with a few lines.
const ERRORS_PER_STRETCH: usize = 6;
const LINES_PER_ERROR: usize = 4;
const MAX_ERROR_LINE_BYTES: usize = 2 << 10;

static ERROR_SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    // Only a leftmost search is vectorised, which makes it twenty times as fast.
    builder.match_kind(MatchKind::LeftmostFirst);
    builder
        .build(KEPT_FROM_THE_MIDDLE)
        .expect("a few short words")
});

#[derive(Debug)]
pub struct Digest {
    room: usize,
    head: Vec<u8>,
    rest: Option<Box<Rest>>,
}

/// What follows a full head.
#[derive(Debug, Default)]
struct Rest {
    middle: KeptMiddle,
    older: Vec<u8>,
    newer: Vec<u8>,
}

/// Whether BuildKit dropped output, and whether anything came after that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clipping {
    None,
    Resumed,
    ToTheEnd,
}

impl Default for Digest {
    fn default() -> Self {
        Self {
            room: MAX_ROOM,
            head: Vec::new(),
            rest: None,
        }
    }
}

impl Digest {
    /// Adds a line that starts with its time and a space.
    #[inline]
    pub fn push_timed(&mut self, record: &[u8]) {
        let buffer = self.buffer();
        cuts::push_shortened(buffer, record, MAX_LINE_BYTES);
        buffer.push(b'\n');
    }

    pub fn push(&mut self, seconds: &[u8], text: &[u8]) {
        if text.len() > MAX_LINE_BYTES {
            return self.push_timed(&[seconds, b" ", text].concat());
        }
        let buffer = self.buffer();
        buffer.extend_from_slice(seconds);
        buffer.push(b' ');
        buffer.extend_from_slice(text);
        buffer.push(b'\n');
    }

    /// Adds to the last line, or starts a new one if that is gone or too long.
    pub fn continue_line(&mut self, text: &[u8]) {
        let buffer = self.buffer();
        let last = buffer
            .strip_suffix(b"\n")
            .and_then(|kept| kept.rsplit_str("\n").next());
        if last.is_none_or(|last| last.len() + text.len() > MAX_LINE_BYTES) {
            return self.push(b"", text);
        }
        buffer.pop();
        buffer.truncate(buffer.trim_end_with(|c| c == '\r').len());
        buffer.extend_from_slice(text);
        buffer.push(b'\n');
    }

    pub fn push_gap(&mut self) {
        self.buffer().extend_from_slice(GAP.as_bytes());
    }

    pub fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    #[inline]
    fn buffer(&mut self) -> &mut Vec<u8> {
        if self.rest.is_none() && self.head.len() < self.room {
            return &mut self.head;
        }
        let rest = self.rest.get_or_insert_default();
        if rest.newer.len() >= self.room {
            rest.middle.sift(&rest.older, self.room);
            rest.older.clear();
            std::mem::swap(&mut rest.older, &mut rest.newer);
        }
        &mut rest.newer
    }

    pub fn is_large(&self) -> bool {
        self.rest.is_some()
    }

    /// The memory in use.
    pub fn size(&self) -> usize {
        let size = |rest: &Rest| {
            rest.older.capacity()
                + rest.newer.capacity()
                + rest.middle.size
                + rest.middle.error_bytes()
        };
        self.head.capacity() + self.rest.as_deref().map_or(0, size)
    }

    /// Keeps only about `room` bytes at each end from now on.
    pub fn shrink(&mut self, room: usize) {
        if room >= self.room {
            return;
        }
        let all = std::mem::take(self).into_records();
        let head_end = memrchr(b'\n', &all[..room.min(all.len())]).map_or(0, |end| end + 1);
        let from = all.len().saturating_sub(room);
        let tail_start = memchr(b'\n', &all[from..]).map_or(all.len(), |end| from + end + 1);
        let tail_start = tail_start.max(head_end);
        let mut middle = KeptMiddle::default();
        middle.sift(&all[head_end..tail_start], room);
        self.room = room;
        self.head = [&all[..head_end], &middle.into_records(), &all[tail_start..]].concat();
    }

    fn into_records(self) -> Vec<u8> {
        let Some(rest) = self.rest else {
            return self.head;
        };
        let middle = rest.middle.into_records();
        [self.head, middle, rest.older, rest.newer].concat()
    }

    /// The lines that were kept, as they came.
    pub fn raw_lines(&self) -> impl Iterator<Item = &[u8]> {
        let rest = self.rest.iter().flat_map(|rest| [&rest.older, &rest.newer]);
        std::iter::once(&self.head)
            .chain(rest)
            .flat_map(|part| part.split_str("\n"))
            .filter_map(|record| Some(&record[record.find_byte(b' ')? + 1..]))
    }

    /// Decodes what was kept. `line_end` is what the log itself puts before each `\n`.
    pub fn into_output(self, line_end: Option<char>) -> (Output, Clipping) {
        let records = self.into_records();
        let records = records.to_str_lossy();
        let (mut output, mut clipping, mut after_gap) = (Output::default(), Clipping::None, false);
        output.reserve(records.len());
        let (mut start, mut time, mut seconds) = (0, "", None);
        for end in memchr_iter(b'\n', records.as_bytes()) {
            let record = &records[std::mem::replace(&mut start, end + 1)..end];
            let Some(space) = record.bytes().position(|byte| byte == b' ') else {
                after_gap = true;
                continue;
            };
            if record[..space] != *time {
                time = &record[..space];
                seconds = time.parse().ok();
            }
            let text = &record[space + 1..];
            let text = line_end
                .and_then(|end| text.strip_suffix(end))
                .unwrap_or(text);
            terminal::shown_lines(text, |text| {
                if text.starts_with("[output clipped, log limit ") {
                    (clipping, after_gap) = (Clipping::ToTheEnd, true);
                    return;
                }
                if clipping == Clipping::ToTheEnd {
                    clipping = Clipping::Resumed;
                }
                output.push(Line {
                    text,
                    seconds,
                    after_gap: std::mem::take(&mut after_gap),
                });
            });
        }
        (output, clipping)
    }
}

/// The records worth keeping from the dropped middle, each with its offset there.
#[derive(Debug, Default)]
struct KeptMiddle {
    dropped: usize,
    size: usize,
    seen: FxHashSet<u64>,
    firsts: Vec<(usize, Box<[u8]>)>,
    latest: VecDeque<(usize, Box<[u8]>)>,
    errors: VecDeque<(usize, Box<[u8]>)>,
}

impl KeptMiddle {
    #[cold]
    fn sift(&mut self, records: &[u8], room: usize) {
        let quota = (room / 2048).min(256);
        let mut latest = VecDeque::with_capacity(quota + 1);
        let mut done = 0;
        for plus in memmem::find_iter(records, b"+ ") {
            let Some(start) = (plus >= done).then(|| trace_start(records, plus)).flatten() else {
                continue;
            };
            done = memchr(b'\n', &records[plus..]).map_or(records.len(), |end| plus + end + 1);
            let command = &records[plus + 2..done];
            let word = &command[..command.find_byteset(" =").unwrap_or(command.len())];
            // Half of the quota is held back for commands that have not run before.
            let new_word = self.firsts.len() < 2 * quota && self.seen.insert(xxh3_64(word));
            let new_line = self.firsts.len() < quota && self.seen.insert(xxh3_64(command));
            if (new_word || new_line) && self.size + done - start < room / 2 {
                self.size += done - start;
                self.firsts
                    .push((self.dropped + start, records[start..done].into()));
            } else if done - start <= 1024 {
                latest.push_back(start..done);
                if latest.len() > quota {
                    latest.pop_front();
                }
            }
            if self.seen.len() > 8 * quota {
                self.seen.clear();
            }
        }
        for range in latest {
            let offset = self.dropped + range.start;
            self.latest.push_back((offset, records[range].into()));
        }
        self.latest.drain(..self.latest.len().saturating_sub(quota));
        self.sift_errors(records, room);
        self.dropped += records.len();
    }

    /// A parallel build can print any amount after the error that stops it.
    fn sift_errors(&mut self, records: &[u8], room: usize) {
        let mut start = 0;
        for _ in 0..ERRORS_PER_STRETCH {
            let Some(sign) = ERROR_SIGNS.find(&records[start..]) else {
                break;
            };
            start = memrchr(b'\n', &records[..start + sign.start()]).map_or(0, |end| end + 1);
            for record in records[start..]
                .lines_with_terminator()
                .take(LINES_PER_ERROR)
            {
                if record.len() <= MAX_ERROR_LINE_BYTES {
                    self.errors.push_back((self.dropped + start, record.into()));
                }
                start += record.len();
            }
        }
        while self.error_bytes() > room / 16 {
            self.errors.pop_front();
        }
    }

    fn error_bytes(&self) -> usize {
        self.errors.iter().map(|(_, record)| record.len()).sum()
    }

    fn into_records(mut self) -> Vec<u8> {
        self.firsts
            .extend(self.latest.into_iter().chain(self.errors));
        self.firsts.sort_unstable_by_key(|(offset, _)| *offset);
        self.firsts.dedup_by_key(|(offset, _)| *offset);
        self.firsts.push((self.dropped, Box::default()));
        let (mut records, mut end) = (Vec::new(), 0);
        for (offset, record) in self.firsts {
            if offset > end {
                records.extend_from_slice(GAP.as_bytes());
            }
            records.extend_from_slice(&record);
            end = offset + record.len();
        }
        records
    }
}

/// The start of the record, if the `+ ` at `plus` opens its text. Only a time, more `+` signs and
/// the legacy builder's colour codes may come before it.
fn trace_start(records: &[u8], plus: usize) -> Option<usize> {
    let is_lead =
        |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b' ' | b'+' | 0x1b | b'[' | b'm');
    let lead = records[..plus].iter().rev().take(40).take_while(is_lead);
    let start = plus - lead.count();
    (start == 0 || records[start - 1] == b'\n').then_some(start)
}
