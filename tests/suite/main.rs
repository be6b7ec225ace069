//! Every test, linked as one binary. `cargo test --test suite blame::` runs one file.

mod action;
mod blame;
mod built;
mod ci_formats;
mod cli;
mod common;
mod compare;
mod damage;
mod engine;
mod findings;
mod formats;
mod github;
mod grammar;
mod history;
mod hostile;
mod layers;
mod limits;
mod no_docker;
mod probes;
mod reading;
mod scripts;
mod secrets;
mod shells;
mod since;
mod text_report;
mod troubles;
