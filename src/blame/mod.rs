//! The blame stage.
