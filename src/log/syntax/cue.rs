//! Words that make a line worth a closer look. One search for all of them keeps other lines cheap.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    /// A builder's line may start here.
    Line,
    /// The bar of a snippet row, which starts at the number before it.
    Bar,
    /// A builder's error may start here.
    Error,
    /// Something that a CI system or a build tool says.
    Finding,
}

const CUES: [(Cue, &[&str]); 4] = [
    (
        Cue::Line,
        &[
            "#",
            "=> ",
            "> [",
            "> exporting",
            "> importing",
            "> resolve image",
            "------",
            "[+] Building",
            "Step ",
            "STEP ",
            "---> ",
            "--> ",
            "Removing intermediate",
            "Successfully built",
            "Successfully tagged",
            "COMMIT",
            "INFO[",
            "INFO\x1b",
            "{\"vertexes\"",
            "{\"logs\"",
            "{\"statuses\"",
            "WARNING: No output",
        ],
    ),
    (Cue::Bar, &["| >>>"]),
    (
        Cue::Error,
        &[
            "failed to ",
            "buildx failed",
            "buildx bake failed",
            "buildx call failed",
            "process \"",
            "process “",
            "process \\",
            "executor failed",
            "The command '",
            "building at STEP",
            "error building image",
            "did not complete",
            "returned a non-zero",
            "COPY failed",
            "ADD failed",
            "pull access denied",
            "manifest for ",
            "parse error",
            "OCI runtime",
            "creating build container",
            "Docker daemon",
            "unable to prepare context",
            "is not supported for",
            "toomanyrequests",
            "no matching manifest",
        ],
    ),
    (
        Cue::Finding,
        &[
            "exceeded the max",
            "longer than",
            "timed out",
            "Timeout has",
            "deadline exceeded",
            "cancel",
            "Cancel",
            "Aborted by",
            "he runner",
            "hosted runner",
            "system failure",
            "stopped hearing",
            "already exists on",
            "exit code",
            "exited with code",
            "\"ExitCode\"",
            "\"entrypoint\"",
            "\"arguments\"",
            "truncated due",
            "log exceeded",
            "Running phase",
            " action",
            "Build completed",
            "Build did NOT",
            "builder for",
        ],
    ),
];

static SEARCH: LazyLock<(AhoCorasick, Vec<Cue>)> = LazyLock::new(|| {
    let words = CUES.iter().flat_map(|(_, words)| *words);
    let search = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(words);
    (
        search.expect("the cues are few and short"),
        CUES.iter()
            .flat_map(|(cue, words)| words.iter().map(|_| *cue))
            .collect(),
    )
});

/// Each cue in the line, with its offset.
pub fn find(line: &[u8]) -> impl Iterator<Item = (usize, Cue)> {
    let (search, cues) = &*SEARCH;
    search
        .find_iter(line)
        .map(|found| (found.start(), cues[found.pattern().as_usize()]))
}
