//! The commands that drive the user's `docker` client.

pub mod fix;
pub mod last;
pub mod plugin;
pub mod rebuild;
pub mod run;
pub mod wrapped;
