//! Drives the user's own `docker` client.
//!
//! A [`BuildCommand`] is the user's command line, and resolves to the targets that it builds.
//! [`watch()`] runs it as it is, and [`Builder`] reads what the builder remembers of earlier builds.
//! A [`Rebuilder`] builds a target again, with probes in one step and nothing exported.

mod bake;
mod builder;
mod client;
mod command;
mod compose;
mod error;
mod flags;
mod inputs;
mod local_images;
mod local_state;
mod mirror;
mod rebuild;
mod remembered;
mod repair;
mod reproduce;
mod shell;
mod target;
mod watch;

pub use builder::{BuildRecord, Builder, RecordStatus};
pub use client::Client;
pub use command::{BuildCommand, BuildTool};
pub use error::Error;
pub use inputs::Inputs;
pub use local_images::add_image_ids;
pub use rebuild::{Rebuilder, is_probed};
pub use repair::Ending;
pub use reproduce::FailingTarget;
pub use watch::{Watched, signals, watch};
