//! Fetches the failed jobs of a GitHub Actions run, and their last good runs.
//!
//! `address` says which run is meant and `server` who may be sent a token. `client` speaks HTTP and
//! `api` GitHub's REST API. `good_runs` and `dockerfiles` search with it, `fetch` puts their finds
//! together, and `merge` makes one report of the jobs' reports.

mod address;
mod api;
mod client;
mod commit_files;
mod dockerfiles;
mod environment;
mod error;
mod fetch;
mod gaps;
mod good_runs;
mod merge;
mod server;

pub use address::{Repository, RunAddress};
pub use client::Api;
pub use commit_files::CommitFiles;
pub use environment::{choose_run, current_repository};
pub use error::Error;
pub use fetch::{failed_jobs, fetch};
pub use merge::merge;
