//! Finds the command that failed inside a Docker `RUN` step.
//!
//! Values flow one way: [`input`] → [`log`] → [`script`] → [`blame`] → [`compare`] → [`report`] →
//! [`render`]. [`history`], [`docker`] and [`github`] sit at the edge and supply values.

pub mod blame;
pub mod compare;
pub mod docker;
pub mod explain;
pub mod github;
pub mod history;
pub mod input;
pub mod knowledge;
pub mod log;
pub mod pattern;
pub mod project;
pub mod render;
pub mod report;
pub mod script;
pub mod secrets;
