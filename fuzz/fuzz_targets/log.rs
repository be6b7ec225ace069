//! Any bytes as a log: `cargo fuzz run -s none log fuzz/corpus/log fixtures/formats fixtures/scripts`.
#![no_main]

mod pipeline;

libfuzzer_sys::fuzz_target!(|input: &[u8]| pipeline::explain(input, None));
