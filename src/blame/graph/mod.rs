//! Every way in which a script can run and end, found by running it with each command free to
//! succeed or fail.

mod branches;
mod build;
mod builtin;
mod command;
mod expand;
mod files;
mod handlers;
mod loops;
mod model;
mod saved;
mod sites;
mod state;
mod subshell;

pub use build::{build, flat};
pub use model::{
    Completion, Destination, Edge, Ending, Exemption, Expansion, Graph, Purpose, Sink, Site,
    SiteId, StatusCode, Traced, Way,
};
