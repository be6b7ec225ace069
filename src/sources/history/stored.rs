//! Format 1 of a recorded run. It is released: every later version must read it, so these types
//! are tied to no others, and their fields never change.
//!
//! A file is two lines of JSON, an [`Outline`] and its [`Details`], so that a search reads only the first.

use serde::{Deserialize, Serialize};

use crate::dockerfile::{Source, StepName};
use crate::log::{self, Coverage, Output, Status};

pub const VERSION: u32 = 1;

/// All that any version is sure to have on its first line.
#[derive(Deserialize)]
pub struct Header {
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    pub version: u32,
    pub revision: Option<String>,
    /// `None` when the log did not say.
    pub arguments: Option<Vec<(String, String)>>,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub scope: Vec<String>,
    pub platform: Option<String>,
    pub position: Option<(u32, u32)>,
    pub instruction: String,
    pub cached: bool,
    pub seconds: Option<f32>,
    pub image_digest: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Details {
    /// Several when the log fits more than one.
    pub dockerfiles: Vec<Dockerfile>,
    /// One for each step, or `None` where the log had none. A `None` line stands for missing lines.
    pub outputs: Vec<Option<Vec<Option<String>>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Dockerfile {
    pub name: String,
    pub text: String,
}

impl Step {
    pub fn restore(self, lines: Option<&[Option<String>]>) -> log::Step {
        log::Step {
            name: StepName {
                scope: self.scope,
                platform: self.platform,
                position: self.position,
                instruction: self.instruction,
            },
            status: if self.cached {
                Status::Cached
            } else {
                Status::Done
            },
            seconds: self.seconds,
            output: lines.map(restore_output).unwrap_or_default(),
            image_digest: self.image_digest,
        }
    }
}

impl Dockerfile {
    pub fn restore(self) -> Source {
        Source {
            name: self.name,
            first_line: 1,
            text: self.text,
        }
    }
}

fn restore_output(lines: &[Option<String>]) -> Output {
    let coverage = match lines.last() {
        Some(None) => Coverage::Head,
        _ => Coverage::Whole,
    };
    let lines = lines.iter().enumerate().filter_map(|(index, line)| {
        Some(log::Line {
            text: line.as_deref()?,
            seconds: None,
            after_gap: index > 0 && lines[index - 1].is_none(),
        })
    });
    Output::from_lines(coverage, lines)
}
