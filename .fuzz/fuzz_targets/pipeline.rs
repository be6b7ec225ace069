//! Takes an input through every stage.

use runblame::Options;
use runblame::render::{Format, Style, render};

pub fn explain(input: &[u8], dockerfile: Option<&str>) {
    let options = Options {
        dockerfile,
        good_log: None,
    };
    let Ok(report) = runblame::explain(input, &options) else {
        return;
    };
    let style = Style {
        color: false,
        width: 80,
        verbose: input.len() % 2 == 0,
        diff: true,
    };
    for format in [Format::Text, Format::Github, Format::Markdown] {
        assert!(!render(&report, format, &style).contains('\x1b'));
    }
}
