//! Large input is digested in bounded memory, and bad input is refused with its reason.

use crate::common::{Sandbox, error_line, failed_step, fixture};
use crate::reading::{gzip, read, sample, zip};
use runblame::internals::{Coverage, Step};

fn size(step: &Step) -> usize {
    step.output.lines().map(|line| line.text.len()).sum()
}

#[test]
fn a_long_step_keeps_its_ends_and_the_traces_between() {
    let noise = format!("{}\n", "compiling a unit ".repeat(12)).repeat(12_000);
    let turns: String = (0..2000)
        .map(|turn| format!("+ test -n {turn}\n"))
        .collect();
    let output =
        format!("first\n{noise}{turns}+ make\n{turns}{noise}+ make check\n{noise}{noise}last");
    let step = read(failed_step("/bin/sh -c x", &output, 2))
        .builds
        .remove(0)
        .steps
        .remove(0);
    let lines: Vec<_> = step.output.lines().collect();
    let position = |text: &str| lines.iter().rposition(|line| line.text == text).unwrap();
    assert_eq!(step.output.coverage(), Coverage::Whole);
    assert!(size(&step) < 3 << 20);
    assert!(
        [
            "first",
            "+ test -n 0",
            "+ make",
            "+ test -n 1999",
            "+ make check",
            "last"
        ]
        .map(position)
        .is_sorted()
    );
    assert!(
        lines[position("+ make check")].after_gap && lines[position("+ make check") + 1].after_gap
    );
    assert!(!lines[position("+ test -n 1")].after_gap && !lines[position("last")].after_gap);
}

#[test]
fn many_steps_share_one_budget_and_keep_their_ends() {
    let mut log = String::new();
    for step in 1..=40 {
        let noise = format!("#{step} 1.000 {}\n", "x".repeat(500)).repeat(1500);
        log += &format!(
            "#{step} [{step}/40] RUN part {step}\n#{step} 0.100 first\n{noise}#{step} 2.000 last\n#{step} DONE 2.0s\n"
        );
    }
    let steps = read(log).builds.remove(0).steps;
    assert!(steps.iter().map(size).sum::<usize>() < 14 << 20);
    for step in &steps {
        assert_eq!(
            (
                step.output.lines().next().unwrap().text,
                step.output.lines().last().unwrap().text
            ),
            ("first", "last")
        );
        assert_eq!(
            step.output.lines().any(|line| line.after_gap),
            step.output.lines().count() < 1502
        );
    }
    assert_eq!(steps[39].output.lines().count(), 1502);
}

#[test]
fn a_huge_line_does_not_hide_what_follows() {
    let log = read(failed_step(
        "/bin/sh -c make",
        &format!("{}\nlast", "x".repeat(5 << 20)),
        2,
    ));
    assert_eq!(log.builds[0].failures.len(), 1);
    assert!(size(&log.builds[0].steps[0]) < 100_000);
    assert_eq!(
        log.builds[0].steps[0].output.lines().last().unwrap().text,
        "last"
    );
}

#[test]
fn twenty_thousand_failures_are_all_kept() {
    let log: String = (0..20_000)
        .map(|n| {
            format!(
                "ERROR: failed to solve: {}\n",
                error_line(&format!("/bin/sh -c make {n}"), 2)
            )
        })
        .collect();
    assert_eq!(
        read(log)
            .builds
            .iter()
            .map(|build| build.failures.len())
            .sum::<usize>(),
        20_000
    );
}

#[test]
fn input_may_arrive_a_byte_at_a_time() {
    struct Trickle<'a>(&'a [u8]);
    impl std::io::Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let length = buffer.len().min(1);
            self.0.read(&mut buffer[..length])
        }
    }
    let log = sample("plain");
    for input in [gzip(log.as_bytes()), log.clone().into()] {
        assert_eq!(
            format!("{:?}", runblame::internals::read(Trickle(&input)).unwrap()),
            format!("{:?}", read(&log))
        );
    }
}

#[test]
fn noise_is_not_recognised() {
    let mut random = fastrand::Rng::with_seed(8);
    let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..))
        .take(1 << 20)
        .collect();
    Sandbox::new()
        .runblame()
        .write_stdin(noise)
        .assert()
        .code(1);
}

#[test]
fn bad_archives_are_refused_with_the_reason() {
    let record = std::fs::read(fixture("formats/record/input.dockerbuild")).unwrap();
    let zipped = zip(&[("0_build.txt", sample("plain").as_bytes())]);
    let zeros = vec![0; 1 << 20];
    for (input, reason) in [
        (gzip(&zeros).repeat(2000), "grows over 250 times"),
        (gzip(&gzip(&zeros).repeat(2000)), "grows over 250 times"),
        (zip(&[("a.txt", &zeros.repeat(40))]), "grows over 250 times"),
        (
            (0..6).fold(b"a".to_vec(), |inner, _| gzip(&inner)),
            "nests over 4 deep",
        ),
        (
            record[..record.len() / 2].to_vec(),
            "gzip file is damaged or incomplete",
        ),
        (
            zipped[..zipped.len() / 2].to_vec(),
            "zip file is damaged or incomplete",
        ),
        (b"\x28\xb5\x2f\xfd....".to_vec(), "zstd"),
        (
            " > [1/2] RUN a:\n".repeat(200_000).into(),
            "pass one job's log at a time",
        ),
    ] {
        let done = Sandbox::new()
            .runblame()
            .write_stdin(input)
            .assert()
            .code(2);
        let message = String::from_utf8_lossy(&done.get_output().stderr);
        assert!(message.contains(reason), "{reason}: {message}");
    }
}

#[test]
fn a_long_line_is_cut_between_words_and_keeps_a_glued_trace() {
    let lines = |output: String| {
        let step = read(failed_step("/bin/sh -c x", &output, 1))
            .builds
            .remove(0)
            .steps
            .remove(0);
        Vec::from_iter(step.output.lines().map(|line| line.text.to_owned()))
    };
    for count in [10_000, 200_000] {
        let kept = lines("s3cr3t-t0ken-value ".repeat(count)).join(" ");
        let words = std::collections::BTreeSet::from_iter(kept.split_whitespace());
        assert_eq!(Vec::from_iter(words), ["s3cr3t-t0ken-value", "…"]);
    }
    assert_eq!(
        lines("1,2,3,".repeat(10_000) + "++ grep -q x"),
        ["… ++ grep -q x"]
    );
}

#[test]
fn a_flood_of_broken_errors_is_refused_and_never_joined() {
    for opening in ["process \"", "executor failed running ["] {
        let flood = |count| {
            String::from_iter((0..count).map(|n| format!("{opening}/bin/sh -c a {n:06}\n")))
        };
        assert_eq!(read(flood(5)).failures().count(), 5);
        let refusal = runblame::internals::read(flood(100_000).as_bytes()).unwrap_err();
        assert!(refusal.to_string().contains("too many steps or errors"));
    }
}
