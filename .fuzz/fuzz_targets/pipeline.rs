//! Takes an input through every stage.

use std::rc::Rc;

use runblame::compare::Baselines;
use runblame::explain::Context;
use runblame::knowledge::Knowledge;
use runblame::log::Source;
use runblame::project::Project;
use runblame::render::{Format, Style, render};
use runblame::script::Dockerfile;

pub fn explain(input: &[u8], dockerfile: Option<String>) {
    let Ok(log) = runblame::input::read(input) else {
        return;
    };
    let dockerfile = dockerfile.map(|text| {
        Rc::new(Dockerfile::parse(Source {
            name: "Dockerfile".to_owned(),
            first_line: 1,
            text,
        }))
    });
    let context = Context {
        knowledge: Knowledge::default(),
        project: Project::at("/nonexistent".into(), false),
        dockerfile,
    };
    let report = context.report(&log, &context.diagnose(&log, &Baselines::default()));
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
