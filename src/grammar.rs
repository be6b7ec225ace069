//! The data in the `grammar/` folder, as `build.rs` compiled it.

include!(concat!(env!("OUT_DIR"), "/grammar.rs"));
