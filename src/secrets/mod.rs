//! The secrets stage.
