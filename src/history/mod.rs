//! The history stage.
