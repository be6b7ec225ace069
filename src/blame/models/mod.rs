//! The scorers that the search runs under. Each reads other evidence over the same graph.

pub mod odds;
pub mod probes;
pub mod proof;
mod shell_lines;
