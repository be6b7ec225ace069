//! Reports built directly, for shapes that no short log produces.

use runblame::render::Style;
use runblame::report::*;

pub const PLAIN: Style = Style {
    color: false,
    width: 80,
    verbose: false,
    diff: false,
};

pub fn report(failures: Vec<Failure>) -> Report {
    Report {
        version: VERSION,
        outcome: Some(Outcome::Failed),
        failures,
        warnings: Vec::new(),
        findings: Vec::new(),
    }
}

/// A heredoc from Dockerfile line 11, in which the trace proves that `command` failed.
pub fn failure(script: &str, command: &str) -> Failure {
    let culprit = candidate(script, command, 1.0);
    let mut offset = 0;
    let rows = script.lines().zip(1..).map(|(text, line): (_, u32)| {
        let state = match line.cmp(&culprit.line) {
            _ if text.is_empty() => None,
            std::cmp::Ordering::Less => Some(RowState::Ran),
            std::cmp::Ordering::Equal => Some(RowState::Failed),
            std::cmp::Ordering::Greater => Some(RowState::NeverRan),
        };
        offset += text.len() + 1;
        Row {
            offset: offset - text.len() - 1,
            length: text.len(),
            line,
            dockerfile_line: Some(line + 10),
            state,
        }
    });
    Failure {
        can_be_probed: true,
        kind: FailureKind::Run,
        message: None,
        exit_code: Some(2),
        occurrences: 1,
        passed_later: false,
        probed: false,
        certainty: Some(Certainty::Proven),
        basis: Some(Basis::Trace),
        step: Some(Step {
            label: "build 3/5".into(),
            platform: Some("linux/arm64".into()),
        }),
        location: Some(Location {
            file: "Dockerfile".into(),
            line: culprit.line + 10,
            column: 1,
        }),
        instruction: Vec::new(),
        script: Some(Script {
            text: script.into(),
            interpreter: Some("bash -ex".into()),
            traces: false,
            complete: true,
            rows: rows.collect(),
        }),
        candidates: vec![culprit],
        inside: Vec::new(),
        cause: None,
        output: Vec::new(),
        earlier_failures: Vec::new(),
        hints: Vec::new(),
        edits: Vec::new(),
        notes: Vec::new(),
        baseline: None,
        changes: Vec::new(),
    }
}

pub fn candidate(script: &str, command: &str, probability: f64) -> Candidate {
    let offset = script.find(command).unwrap();
    let line = script[..offset].matches('\n').count() as u32 + 1;
    Candidate {
        command: command.into(),
        offset,
        line,
        dockerfile_line: Some(line + 10),
        dockerfile_column: Some(1),
        probability,
        evidence: Vec::new(),
        name: command.split(' ').next().unwrap().into(),
        expanded: None,
        seconds: None,
        loop_turn: None,
        call_chain: Vec::new(),
        handled: false,
        inner_line: None,
        file: None,
        last_traced: None,
    }
}

pub fn baseline() -> Baseline {
    Baseline {
        source: BaselineSource::History,
        label: "2 days ago, 3f2a91c".into(),
        known_good: true,
        own_side: Default::default(),
        script_diff: None,
    }
}

/// An empty string stands for an absent value. A change with no connection is unrelated.
pub fn change(kind: ChangeKind, [subject, before, after, connection]: [&str; 4]) -> Change {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    Change {
        kind,
        subject: given(subject),
        before: given(before),
        after: given(after),
        connection: given(connection),
        related: !connection.is_empty(),
        dockerfile_line: None,
        context: None,
        line: None,
        event: None,
        commit: None,
    }
}

const BUILD: &str = "curl -fsSLo libfoo.tar.gz \"https://example.org/libfoo-$FOO_VERSION.tar.gz\"
mkdir -p /src
cd /src
tar -xzf ../libfoo.tar.gz --strip-components=1
./configure --prefix=/usr/local
make -j\"$(nproc)\"
make install
ldconfig
cd /
rm -rf /src
";

/// A usual proven failure with a changed build argument.
pub fn compile_error() -> Failure {
    let mut failure = failure(BUILD, "make -j\"$(nproc)\"");
    failure.candidates[0].expanded = Some("make -j2".into());
    failure.candidates[0].seconds = Some(41.2);
    failure.output = vec!["foo.c:1:10: fatal error: zstd.h: No such file or directory".into()];
    let diff = "@@ -4,3 +4,3 @@\n tar -xzf ../libfoo.tar.gz --strip-components=1\n-./configure --prefix=/usr\n+./configure --prefix=/usr/local\n make -j\"$(nproc)\"\n";
    failure.baseline = Some(Baseline {
        script_diff: Some(diff.into()),
        ..baseline()
    });
    failure.changes = vec![
        change(
            ChangeKind::Argument,
            ["FOO_VERSION", "1.2.3", "1.3.0", "used on line 11"],
        ),
        change(
            ChangeKind::Script,
            [
                "./configure",
                "--prefix=/usr",
                "--prefix=/usr/local",
                "feeds the failing command",
            ],
        ),
        change(ChangeKind::Version, ["tzdata", "2025a-1", "2025b-1", ""]),
    ];
    failure
}

/// The same script with no trace and no output.
pub fn guess() -> Failure {
    let mut failure = failure(BUILD, "make -j\"$(nproc)\"");
    (failure.certainty, failure.basis) = (Some(Certainty::Guess), Some(Basis::Script));
    failure
        .script
        .iter_mut()
        .flat_map(|script| &mut script.rows)
        .for_each(|row| row.state = None);
    failure.candidates = [
        (
            "make -j\"$(nproc)\"",
            0.61,
            "2 is one of `make`'s exit codes",
        ),
        (
            "tar -xzf ../libfoo.tar.gz --strip-components=1",
            0.27,
            "2 is one of `tar`'s exit codes",
        ),
        ("make install", 0.11, "2 is one of `make`'s exit codes"),
        ("ldconfig", 0.002, "but `ldconfig` hardly ever exits with 2"),
    ]
    .map(|(command, probability, reason)| Candidate {
        evidence: vec![reason.into()],
        ..candidate(BUILD, command, probability)
    })
    .into();
    failure
}

/// A report with `text` in every string that a log can reach.
pub fn filled_with(text: &str) -> Report {
    let owned = || text.to_owned();
    let command = format!("run {text}");
    let script = format!("{text}\n{command}\n{text}\n");
    let mut failure = failure(&script, &command);
    let culprit = Candidate {
        name: owned(),
        evidence: vec![owned()],
        expanded: Some(owned()),
        call_chain: vec![Call {
            command: owned(),
            line: 1,
            dockerfile_line: None,
        }],
        ..candidate(&script, &command, 0.5)
    };
    let step = Step {
        label: owned(),
        platform: Some(owned()),
    };
    let location = Some(Location {
        file: owned(),
        line: 3,
        column: 1,
    });
    let earlier = EarlierFailure {
        command: owned(),
        file: None,
        line: 1,
        dockerfile_line: None,
        reason: owned(),
        output: Some(owned()),
    };
    failure.script.as_mut().unwrap().interpreter = Some(owned());
    let failure = Failure {
        certainty: Some(Certainty::Likely),
        step: Some(step.clone()),
        location: location.clone(),
        candidates: vec![culprit; 2],
        output: vec![owned()],
        earlier_failures: vec![earlier.clone()],
        hints: vec![owned()],
        notes: vec![owned()],
        baseline: Some(Baseline {
            label: owned(),
            script_diff: Some(owned()),
            ..baseline()
        }),
        changes: vec![Change {
            context: Some(owned()),
            ..change(ChangeKind::Script, [text; 4])
        }],
        ..failure
    };
    let trouble = Failure {
        kind: FailureKind::Copy,
        message: Some(owned()),
        instruction: vec![SourceLine {
            line: 3,
            text: owned(),
        }],
        script: None,
        candidates: Vec::new(),
        ..failure.clone()
    };
    Report {
        warnings: vec![Warning {
            step,
            location,
            failure: earlier,
        }],
        findings: vec![Finding {
            kind: FindingKind::Timeout,
            count: 2,
            message: owned(),
            hint: Some(owned()),
        }],
        ..report(vec![failure.clone(), trouble, failure.clone(), failure])
    }
}
