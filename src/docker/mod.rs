//! The docker stage.
