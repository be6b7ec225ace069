//! Asks git about commits, files and remotes.

mod commit;
mod files;
mod program;
mod remote;

pub use commit::Commit;
pub use files::{CommitFiles, Worktree, commit_since, tree_entry};
pub use program::ask;
pub use remote::Remote;
