//! The formats that a CI system reads, and that a log's author must not be able to steer.

use std::path::Path;

use crate::built::PLAIN;
use clap::ValueEnum;
use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use runblame::render::{Format, Style, render, step_outputs, step_summary};
use runblame::report::Report;
use serde_json::Value;

const REPORT_SCHEMA: &str = "docs/report.schema.json";
const SARIF_SCHEMA: &str = "fixtures/schemas/sarif-2.1.0.json";
const VERBOSE: Style = Style {
    verbose: true,
    diff: true,
    ..PLAIN
};

fn usual() -> Report {
    crate::built::report(vec![crate::built::compile_error(), crate::built::guess()])
}

fn json(report: &Report, format: Format) -> Value {
    serde_json::from_str(&render(report, format, &PLAIN)).unwrap()
}

fn assert_valid(schema: &str, documents: &[Value]) {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(schema)).unwrap();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler
        .add_resource("urn:schema", serde_json::from_str(&text).unwrap())
        .unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    assert!(schemas.validate(&Value::from(1), index).is_err());
    for document in documents {
        schemas
            .validate(document, index)
            .unwrap_or_else(|error| panic!("{error:#}"));
    }
}

/// Reports filled with seeded mixtures of everything that means something to some reader.
fn hostile_reports(count: usize) -> impl Iterator<Item = Report> {
    const PIECES: &str = "`,``,```,~~~, , , ,\n,\n,\r,\t,\\,(,),[,],*,**,_,#,##,##[error],##vso[task],::,::error::,%0A,\
        <EVIL>,<!--,[EVIL](//a),![EVIL](a),@EVIL,#12,GH-12,www.EVIL.org,https://EVIL,EVIL@a.org,:EVIL:,$EVIL$,&amp;,\
        deadbeef,|,- ,1. ,> ,---,.,:,!,word,\x1b[2J,\u{202e},\u{85},\u{a0},\u{2028},準,\u{301},a-rather-long-stretch-of-text";
    let pieces: Vec<_> = PIECES.split(',').collect();
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).map(move |_| {
        let text: String = (0..random.usize(1..16))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        crate::built::filled_with(&text)
    })
}

fn commands(log: &str) -> Vec<&str> {
    log.split(['\n', '\r'])
        .filter(|line| line.trim_start().starts_with("::"))
        .collect()
}

#[test]
fn the_published_schema_is_current() {
    let schema = schemars::generate::SchemaSettings::default()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<Report>();
    let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(REPORT_SCHEMA);
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(&path, &current).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(
        published == current,
        "run `INSTA_UPDATE=always cargo test --test suite ci_formats::`"
    );
}

#[test]
fn json_and_sarif_follow_their_schemas() {
    let reports: Vec<_> = hostile_reports(20)
        .chain([usual(), crate::built::report(Vec::new())])
        .collect();
    for (format, schema) in [(Format::Json, REPORT_SCHEMA), (Format::Sarif, SARIF_SCHEMA)] {
        assert_valid(
            schema,
            &reports
                .iter()
                .map(|report| json(report, format))
                .collect::<Vec<_>>(),
        );
    }
}

#[test]
fn escapes_do_not_change_what_json_says() {
    for report in hostile_reports(50) {
        assert_eq!(
            json(&report, Format::Json),
            serde_json::to_value(&report).unwrap()
        );
    }
}

#[test]
fn markdown() {
    assert_snapshot!(render(&usual(), Format::Markdown, &PLAIN));
}

#[test]
fn github_annotates_outside_the_stopped_part() {
    let log = render(&usual(), Format::Github, &PLAIN);
    let token = log
        .lines()
        .next()
        .unwrap()
        .strip_prefix("::stop-commands::")
        .unwrap();
    let (stopped, annotations) = log.split_once(&format!("::{token}::\n")).unwrap();
    assert!(stopped.ends_with(&render(&usual(), Format::Text, &PLAIN)));
    assert!(token.len() == 32 && stopped.matches(token).count() == 1);
    assert_snapshot!(annotations);
}

#[test]
fn github_limits_are_kept() {
    let mut failure = crate::built::compile_error();
    failure.hints = vec!["準".repeat(300); 50];
    let report = crate::built::report(vec![failure; 100]);
    let log = render(&report, Format::Github, &PLAIN);
    let annotations = &commands(&log)[2..];
    assert_eq!(annotations.len(), 10);
    assert!(
        annotations
            .iter()
            .all(|line| line.encode_utf16().count() < 4096)
    );
    let summary = step_summary(&report, &VERBOSE);
    assert!(summary.len() < 1 << 20 && summary.ends_with("too long for this page.\n"));
}

#[test]
fn step_outputs_name_the_first_failure() {
    assert_eq!(
        step_outputs(&usual()),
        "command=make -j\"$(nproc)\"\nfile=Dockerfile\nline=16\ncertainty=proven\n"
    );
    assert_eq!(
        step_outputs(&crate::built::report(Vec::new())),
        "command=\nfile=\nline=\ncertainty=\n"
    );
}

#[test]
fn code_quality_entries_stay_distinct_and_survive_a_move() {
    let mut report = usual();
    let entries = json(&report, Format::Gitlab);
    assert_ne!(entries[0]["fingerprint"], entries[1]["fingerprint"]);
    assert_snapshot!(render(&report, Format::Gitlab, &PLAIN));
    report.failures[0].location.as_mut().unwrap().line += 1;
    assert_eq!(
        json(&report, Format::Gitlab)[0]["fingerprint"],
        entries[0]["fingerprint"]
    );
}

#[test]
fn sarif_results() {
    let mut report = crate::built::report(vec![crate::built::compile_error()]);
    report.failures[0].location.as_mut().unwrap().file = "./my app/Dockerfile".into();
    assert_snapshot!(format!(
        "{:#}",
        json(&report, Format::Sarif)["runs"][0]["results"]
    ));
}

#[test]
fn log_text_never_becomes_a_command_or_an_escape() {
    for (index, report) in hostile_reports(200).enumerate() {
        let style = Style {
            width: 30 + index % 60,
            verbose: index % 2 == 0,
            ..VERBOSE
        };
        for &format in Format::value_variants() {
            let printed = render(&report, format, &style);
            // The stop and its end, four failures and a warning.
            assert_eq!(
                commands(&printed).len(),
                if format == Format::Github { 7 } else { 0 },
                "{printed}"
            );
            assert!(
                !printed.contains("##[") && !printed.contains("##vso["),
                "{printed}"
            );
            assert!(
                !printed.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'),
                "{printed}"
            );
        }
        assert_eq!(step_outputs(&report).split(['\n', '\r']).count(), 5);
    }
}

/// A CI system masks a secret that it knows only where it finds all of it.
#[test]
fn no_format_cuts_or_wraps_inside_a_word() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..150 {
        let length = random.usize(4..130);
        let secret = format!("Ж{}Я!", &"k/9+x-Z_=.".repeat(13)[..length]);
        let mut words = vec!["word"; random.usize(0..[20, 80, 400][round % 3])];
        for _ in 0..=words.len() / 8 {
            words.insert(random.usize(..=words.len()), &secret);
        }
        let mut report = crate::built::filled_with(&words.join(" "));
        report.failures[0].hints = vec![words.join(" "); 9];
        // A path is percent-encoded as a whole.
        report.failures.iter_mut().for_each(|it| it.location = None);
        report.warnings[0].location = None;
        let style = Style {
            width: random.usize(40..120),
            verbose: round % 4 == 0,
            ..VERBOSE
        };
        let formats = Format::value_variants().iter();
        let printed = formats.map(|&format| render(&report, format, &style));
        for printed in printed.chain([step_outputs(&report)]) {
            let masked = printed.replace(&secret, "***");
            assert!(masked != printed, "{printed}");
            assert!(!masked.contains(['Ж', 'Я']), "{masked}");
        }
    }
}

#[test]
fn log_text_never_becomes_markup_a_mention_or_a_link() {
    let tags = |markdown: &str| {
        let mut tags = Vec::new();
        let mut is_code = false;
        for event in Parser::new_ext(markdown, Options::all()) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Start(tag) => tags.push(tag.to_end()),
                Event::Text(text) => {
                    let live = ["EVIL", "@", "#", "GH-", "deadbeef", "&", "`"];
                    assert!(
                        is_code || !live.iter().any(|mark| text.contains(mark)),
                        "{text:?} in\n{markdown}"
                    );
                }
                Event::End(_) | Event::Code(_) | Event::HardBreak => {}
                other => panic!("{other:?} in\n{markdown}"),
            }
        }
        tags
    };
    for style in [PLAIN, VERBOSE] {
        let expected = tags(&step_summary(&crate::built::filled_with("word"), &style));
        for report in
            hostile_reports(500).filter(|report| !report.findings[0].message.trim().is_empty())
        {
            let markdown = step_summary(&report, &style);
            assert!(
                tags(&markdown) == expected,
                "another structure:\n{markdown}"
            );
        }
    }
}

#[test]
fn reports_on_real_builds_follow_the_schemas() {
    for (format, schema) in [("json", REPORT_SCHEMA), ("sarif", SARIF_SCHEMA)] {
        let reports = ["secrets-in-a-trace", "missing-copy-source", "passed"].map(|case| {
            let log = std::fs::read(crate::common::fixture(&format!("reports/{case}/input.log")))
                .unwrap();
            serde_json::from_str(&crate::common::Sandbox::new().text(&["--format", format], log))
                .unwrap()
        });
        assert_valid(schema, &reports);
    }
}
