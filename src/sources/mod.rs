//! The edge: everything that reads the disk, runs a program or asks a server. What it finds reaches
//! the earlier layers as values.

pub mod baselines;
mod disk_files;
pub mod docker;
pub mod git;
pub mod github;
pub mod history;
mod patch;
pub mod project;
pub mod variables;
