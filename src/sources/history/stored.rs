//! A recorded run as it is on disk: two lines of JSON, an [`Outline`] and its [`Details`], so that
//! a search reads only the first.
//!
//! Every later release must read these formats, so a field is never changed or removed. A field
//! with a default can be added without a new version, since readers skip those they do not know.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::files::StoredFiles;
use crate::compare::{ArgumentValue, BaselineSource, GoodRun, ValueDigest};
use crate::dockerfile::{Dockerfile, Source, StepName};
use crate::log::{Coverage, Line, Output, Step, StepStatus};
use crate::secrets::Disclosed;
use crate::text::CI_MASK;

pub const VERSION: u32 = 2;
/// For the digests that stand in for format 1's values. They are never written.
const FORMAT_1_SALT: &str = "00000000000000000000000000000000";

/// All that any version is sure to have on its first line.
#[derive(Deserialize)]
pub struct Header {
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    pub version: u32,
    pub revision: Option<String>,
    /// For the next run to take over. Not in format 1.
    pub salt: Option<String>,
    /// `None` when the log did not say.
    pub arguments: Option<Vec<(String, StoredValue)>>,
    /// Not in format 1.
    #[serde(default)]
    pub dockerfile_names: Vec<String>,
    pub steps: Vec<StoredStep>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredValue {
    Shown(String),
    /// Not in format 1.
    Digest {
        digest: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct StoredStep {
    pub scope: Vec<String>,
    pub platform: Option<String>,
    pub position: Option<(u32, u32)>,
    pub instruction: String,
    pub cached: bool,
    pub seconds: Option<f32>,
    pub image_digest: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Details {
    /// Several when the log fits more than one.
    pub dockerfiles: Vec<StoredDockerfile>,
    /// One for each step, or `None` where the log had none. A `None` line stands for missing lines.
    pub outputs: Vec<Option<Vec<Option<String>>>>,
    /// Not in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<StoredFiles>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredDockerfile {
    pub name: String,
    pub text: String,
}

impl Outline {
    pub fn restore(self, details: Details, label: String) -> GoodRun {
        let mut outputs = details.outputs.into_iter();
        let restore_step = |step: StoredStep| step.restore(outputs.next().flatten());
        let steps = Vec::from_iter(self.steps.into_iter().map(restore_step));
        let whole = (details.dockerfiles.into_iter()).map(|file| (file.name, file.text));
        let unread = self.dockerfile_names.into_iter().skip(whole.len());
        let sources = whole.chain(unread.map(|name| (name, String::new())));
        let dockerfiles = Vec::from_iter(
            sources.map(|(name, text)| Rc::new(Dockerfile::parse(Source::whole(name, text)))),
        );
        let disclosed = Disclosed::of(&steps, &dockerfiles);
        let restore_value = |(name, value): (String, StoredValue)| {
            let value = match value {
                StoredValue::Digest { digest } => ArgumentValue::Digest(ValueDigest(digest)),
                // Format 1 kept every value that did not look like a secret, and masked the rest.
                StoredValue::Shown(value)
                    if self.version > 1 || disclosed.allows(&name, &value) =>
                {
                    ArgumentValue::Shown(value)
                }
                StoredValue::Shown(value) if value.contains(CI_MASK) => {
                    ArgumentValue::Shown(CI_MASK.to_owned())
                }
                StoredValue::Shown(value) => {
                    ArgumentValue::Digest(ValueDigest::of(FORMAT_1_SALT, &name, &value))
                }
            };
            (name, value)
        };
        GoodRun {
            source: BaselineSource::History,
            label,
            known_good: true,
            revision: self.revision,
            arguments: (self.arguments).map(|all| all.into_iter().map(restore_value).collect()),
            steps,
            dockerfiles,
            files: details.files.map(|files| Rc::new(files) as _),
        }
    }
}

impl StoredStep {
    fn restore(self, lines: Option<Vec<Option<String>>>) -> Step {
        Step {
            name: StepName {
                scope: self.scope,
                platform: self.platform,
                position: self.position,
                instruction: self.instruction,
            },
            status: match self.cached {
                true => StepStatus::Cached,
                false => StepStatus::Done,
            },
            seconds: self.seconds,
            output: lines.as_deref().map(restore_output).unwrap_or_default(),
            image_digest: self.image_digest,
            is_unseen: false,
        }
    }
}

fn restore_output(lines: &[Option<String>]) -> Output {
    let coverage = match lines.last() {
        Some(None) => Coverage::Head,
        _ => Coverage::Whole,
    };
    let lines = lines.iter().enumerate().filter_map(|(index, line)| {
        Some(Line {
            text: line.as_deref()?,
            seconds: None,
            after_gap: index > 0 && lines[index - 1].is_none(),
        })
    });
    Output::from_lines(coverage, lines)
}
