//! The grammar of single lines. `grammar/formats` describes each with a sample.

pub mod classic;
pub mod cue;
pub mod error;
pub mod line;
pub mod name;
pub mod quote;

type Parsed<'a, T> = nom::IResult<&'a str, T, ()>;
