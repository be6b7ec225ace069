//! Any bytes as a log.
#![no_main]

mod pipeline;

libfuzzer_sys::fuzz_target!(|input: &[u8]| pipeline::explain(input, None));
