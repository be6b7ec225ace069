//! BuildKit's status updates, as `--progress=rawjson` prints them and build records store them.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bstr::ByteSlice;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer};

use super::Reader;
use crate::log::Status;
use crate::log::digest::Digest;
use crate::log::draft::{DraftStep, Mention, Shown};
use crate::log::syntax::error::{self, Error};
use crate::log::syntax::name;

const LONGEST_UNFINISHED_LINE: usize = 64 << 10;

/// A step's state. It is sent again on every change.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Vertex {
    pub digest: String,
    pub name: String,
    pub cached: bool,
    pub started: Option<Timestamp>,
    pub completed: Option<Timestamp>,
    pub error: String,
}

/// Bytes as a step wrote them, cut anywhere.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Chunk {
    pub vertex: String,
    /// 1 is stdout and 2 is stderr.
    pub stream: i64,
    #[serde(deserialize_with = "from_base64")]
    pub data: Vec<u8>,
    pub timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    vertexes: Vec<Vertex>,
    logs: Vec<Chunk>,
}

/// How Go writes bytes in JSON.
pub fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD
        .decode(String::deserialize(deserializer)?)
        .map_err(serde::de::Error::custom)
}

/// The steps that are running, by index.
pub type Streams = FxHashMap<usize, Running>;

#[derive(Debug, Default)]
pub struct Running {
    started: Option<Timestamp>,
    /// The unfinished lines of stdout and stderr, each after its time and a space.
    unfinished: [Vec<u8>; 2],
}

impl Running {
    fn flush(self, digest: &mut Digest) {
        self.unfinished
            .iter()
            .filter(|record| !record.is_empty())
            .for_each(|record| digest.push_timed(record));
    }
}

impl Reader {
    pub(super) fn json(&mut self, json: &str) {
        let Some(Ok(update)) = serde_json::Deserializer::from_str(json)
            .into_iter::<Update>()
            .next()
        else {
            // A broken line may have held output of any step that is running.
            if json.starts_with("{\"logs") {
                self.streams
                    .keys()
                    .take(64)
                    .for_each(|&at| self.build.steps[at].digest.push_gap());
            }
            return;
        };
        self.status(update.vertexes, update.logs);
    }

    /// One update may hold a step's start, its output and its end.
    pub fn status(&mut self, mut vertexes: Vec<Vertex>, chunks: Vec<Chunk>) {
        vertexes.retain(|vertex| vertex.started.is_some() || vertex.completed.is_some());
        vertexes.iter().for_each(|vertex| self.begin_vertex(vertex));
        chunks.into_iter().for_each(|chunk| self.chunk(chunk));
        vertexes
            .into_iter()
            .for_each(|vertex| self.end_vertex(vertex));
    }

    fn begin_vertex(&mut self, vertex: &Vertex) {
        let opens_build = [
            "load build definition",
            "load .dockerignore",
            "load local bake",
        ]
        .iter()
        .any(|start| vertex.name.contains(start));
        if self.build.has_verdict() || (self.build.reached_end && opens_build) {
            self.next_build();
        }
        self.build.seen_from_start |= opens_build;
        let at = self
            .build
            .keys
            .get(&vertex.digest)
            .copied()
            .unwrap_or_else(|| {
                let shown = if self.build.seen_from_start || vertex.completed.is_none() {
                    Shown::FromStart
                } else {
                    Shown::FromMiddle
                };
                self.add_step(
                    Some(vertex.digest.clone()),
                    DraftStep::named(name::step_name(&vertex.name), shown),
                )
            });
        let step = &mut self.build.steps[at];
        if step.name.instruction.is_empty() {
            step.name = name::step_name(&vertex.name);
        }
        self.build.reached_end &= step.name.position.is_none() || vertex.completed.is_some();
        self.streams.entry(at).or_default().started = vertex.started;
    }

    fn end_vertex(&mut self, vertex: Vertex) {
        let (Some(completed), Some(&at)) = (vertex.completed, self.build.keys.get(&vertex.digest))
        else {
            return;
        };
        let step = &mut self.build.steps[at];
        if let Some(running) = self.streams.remove(&at) {
            running.flush(&mut step.digest);
        }
        step.seconds = vertex
            .started
            .map(|started| completed.duration_since(started).as_secs_f32());
        match Some(&vertex.error)
            .filter(|text| !text.is_empty())
            .map(|text| error::parse(text))
        {
            Some(Error::Cancelled) => step.end(Status::Cancelled),
            Some(error) => {
                step.end(Status::Failed);
                step.error = Some(Mention { error, exact: true });
                self.budget.charge(vertex.error.len());
            }
            None if step.status == Status::Failed => {}
            None => step.end(if vertex.cached {
                Status::Cached
            } else {
                Status::Done
            }),
        }
        self.build.reached_end |= step.status == Status::Done && step.is_export();
    }

    /// Each stream is split into lines apart from the other.
    fn chunk(&mut self, chunk: Chunk) {
        let at = match self.build.keys.get(&chunk.vertex) {
            Some(&at) => at,
            None if chunk.data.is_empty() => return,
            None => self.add_step(
                Some(chunk.vertex),
                DraftStep {
                    shown: Shown::FromMiddle,
                    ..DraftStep::default()
                },
            ),
        };
        let running = self.streams.entry(at).or_default();
        let mut seconds = Vec::with_capacity(16);
        if let Some((time, started)) = chunk.timestamp.zip(running.started) {
            let millis = time.duration_since(started).as_millis().max(0) as u64;
            let _ = write!(seconds, "{}.{:03}", millis / 1000, millis % 1000);
        }
        let (unfinished, digest) = (
            &mut running.unfinished[usize::from(chunk.stream == 2)],
            &mut self.build.steps[at].digest,
        );
        for piece in chunk.data.lines_with_terminator() {
            let line = piece.strip_suffix(b"\n");
            if let Some(line) = line.filter(|_| unfinished.is_empty()) {
                digest.push(&seconds, line);
                continue;
            }
            if unfinished.is_empty() {
                unfinished.extend(seconds.iter().chain(b" "));
            }
            unfinished.extend_from_slice(line.unwrap_or(piece));
            if line.is_some() || unfinished.len() > LONGEST_UNFINISHED_LINE {
                digest.push_timed(unfinished);
                unfinished.clear();
            }
        }
    }

    pub(super) fn flush_streams(&mut self) {
        for (at, running) in self.streams.drain() {
            running.flush(&mut self.build.steps[at].digest);
        }
    }
}
