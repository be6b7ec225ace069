//! The github stage.
