//! Reads what programs printed: whose words a line is in, and how well it fits each command.

pub mod classify;
pub mod groups;
pub mod names;
