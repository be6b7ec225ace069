//! End-to-end tests against a real Docker engine. They are skipped where there is none, unless
//! `RUNBLAME_REQUIRE_ENGINE=1`.
#![cfg(unix)]

mod confirm;
mod decisions;
mod files;
mod fix;
mod interrupts;
mod last;
mod plugin;
mod project;
mod run;
mod shell;
pub mod support;
