//! The knowledge stage.
