//! Names the failures that no command can be blamed for, and says what usually fixes them.

use super::{FailureKind, Output, Trouble};
use FailureKind::*;

/// Any of the phrases, in lower case, gives the kind and the hint. The first rule to match wins.
const RULES: &[(&[&str], FailureKind, &str)] = &[
    (
        &["no space left on device", "disk quota exceeded"],
        OutOfDisk,
        "Free space on the builder with `docker builder prune`, or give it a larger disk.",
    ),
    (
        &["cannot allocate memory", "out of memory"],
        OutOfMemory,
        "Give the builder more memory, or build fewer stages at once.",
    ),
    (
        &["unterminated heredoc"],
        Syntax,
        "End the heredoc with its delimiter alone on a line, with no spaces around it.",
    ),
    (
        &["unknown instruction"],
        Syntax,
        "Check the keyword, and that the line above ends in `\\` if this one continues it.",
    ),
    (
        &["requires buildkit"],
        Syntax,
        "Build with BuildKit: install buildx and unset DOCKER_BUILDKIT=0.",
    ),
    (
        &["unknown flag"],
        Syntax,
        "Check the flag's spelling. A newer flag needs `# syntax=docker/dockerfile:1` on line 1.",
    ),
    (
        &["no build stage in current context"],
        Syntax,
        "Put a FROM line before this instruction. Only ARG may come earlier.",
    ),
    (
        &[
            "parse error",
            "failed to process \"",
            "syntax error",
            "file with no instructions",
            "must be a directory and end with",
            "invalid containerport",
        ],
        Syntax,
        "Correct the instruction on this line.",
    ),
    (
        &["circular dependency"],
        Stage,
        "A stage cannot copy from itself or from a stage that needs it. Check each `--from`.",
    ),
    (
        &["target stage", "failed to reach build target"],
        Stage,
        "Pass `--target` a name that follows `AS` in a FROM line.",
    ),
    (
        &["should not be blank"],
        Stage,
        "Declare the ARG before the first FROM, and give it a default or a `--build-arg`.",
    ),
    (
        &[
            "failed to parse stage name",
            "cannot copy from stage",
            "invalid from flag",
            "invalid name for build stage",
        ],
        Stage,
        "Check the name, and that each ARG in it is declared before the first FROM and has a value.",
    ),
    (
        &[
            "failed to read dockerfile",
            "dockerfile cannot be empty",
            "cannot locate specified dockerfile",
            "unable to evaluate symlinks in dockerfile",
            "error resolving dockerfile path",
        ],
        Dockerfile,
        "Check the path given to `-f`, which is relative to the working directory, and its case.",
    ),
    (
        &["unable to prepare context"],
        Dockerfile,
        "Check the context path, the last argument of the build command.",
    ),
    (
        &[
            "failed to push",
            "error pushing",
            "push access denied",
            "checking push permissions",
        ],
        Push,
        "Log in to the registry with an account that may write to this repository, and check the tag.",
    ),
    (
        &[
            "cache export is not supported",
            "cache export feature is currently not supported",
        ],
        Cache,
        "Use a builder that can export caches: `docker buildx create --use`.",
    ),
    (
        &[
            "error writing layer blob",
            "error writing manifest blob",
            "error writing config blob",
            "cache exporter",
            "cache importer",
            "failed to export cache",
        ],
        Cache,
        "Check access to the cache store, or add `ignore-error=true` to `--cache-to`.",
    ),
    (
        &[
            "no ssh key",
            "ssh forward key",
            "ssh agent",
            "ssh_auth_sock",
        ],
        Secret,
        "Start an SSH agent and pass `--ssh default`.",
    ),
    (
        &["toomanyrequests", "429 too many requests"],
        Image,
        "The registry limits pulls. Log in, use a mirror, or try later.",
    ),
    (
        &[
            "no match for platform",
            "no matching manifest",
            "no image found in manifest list",
            "no image found in image index",
        ],
        Image,
        "The image is not published for this platform. Choose another tag, or pass `--platform`.",
    ),
    (
        &[
            "pull access denied",
            "failed to authorize",
            "insufficient_scope",
            "requested access to the resource is denied",
            "authentication required",
            "error getting credentials",
        ],
        Image,
        "Check the image's name, and log in to its registry if it is private.",
    ),
    (
        &["failed to do request", "pinging container registry"],
        Image,
        "The registry could not be reached. Check its name, DNS, proxy and certificates.",
    ),
    (
        &["short-name"],
        Image,
        "Write the image's name in full, with its registry.",
    ),
    (
        &[
            "failed to resolve source metadata",
            "manifest unknown",
            "manifest for ",
            "load metadata for",
            "creating build container",
            "invalid reference format",
            "failed to load cache key",
            "retrieving image",
            "failed to resolve reference",
            "httpreadseeker",
            "schema 1",
            "schema1",
        ],
        Image,
        "Check that the image and its tag exist.",
    ),
    (
        &["resolving mountpoints", "error mounting", "invalid mount"],
        Mount,
        "Check the mount's source, and give its target as an absolute path.",
    ),
    (
        &["exec format error", "invalid elf image"],
        Start,
        "The image is for another CPU. Install QEMU emulation, or build for the machine's own platform.",
    ),
    (
        &[
            "unable to find user",
            "unable to find group",
            "no matching entries in",
        ],
        Start,
        "Create the user or group before the instruction that names it.",
    ),
    (
        &["is not allowed", "granting entitlement"],
        Start,
        "Grant the entitlement with `--allow`, on a builder that permits it.",
    ),
    (
        &[
            "failed to create endpoint",
            "network bridge not found",
            "slirp4netns",
            "netavark",
        ],
        Start,
        "The builder could not set up the network. Restart the daemon, or try `--network=host`.",
    ),
    (
        &[
            "executable file not found",
            "exec: \"",
            "exec user process caused",
        ],
        Start,
        "The image lacks this program or shell, or the loader that it needs.",
    ),
    (
        &[
            "oci runtime",
            "runc run failed",
            "failed to create shim",
            "starting container process",
            "starting command",
        ],
        Start,
        "The container runtime failed before the command ran. Check the daemon's log.",
    ),
    (
        &[
            "failed to calculate checksum",
            "failed to compute cache key",
            "copy failed",
            "add failed",
            "checking on sources under",
            "failed to get fileinfo",
            "no source files",
            "lstat ",
            "copier: stat",
        ],
        Copy,
        "Check that the path exists in the build context or source stage, and that .dockerignore does not exclude it.",
    ),
    (
        &[
            "cannot copy to non-directory",
            "cannot replace to directory",
            "error from sender",
        ],
        Copy,
        "Check the types and permissions of the files being copied, or exclude them in .dockerignore.",
    ),
    (
        &[
            "is not supported for the",
            "not supported for docker driver",
        ],
        Daemon,
        "Use a builder that supports it: `docker buildx create --use`.",
    ),
    (
        &["connect to the docker daemon", "docker daemon running"],
        Daemon,
        "Start Docker, and check that this user may use its socket.",
    ),
    (
        &[
            "failed to receive status",
            "error reading from server",
            "transport is closing",
            "connection error",
            "no active session",
            "frontend grpc server closed",
        ],
        Daemon,
        "The builder went away, often for lack of memory. Check its log and try again.",
    ),
];

fn rule(message: &str) -> Option<(FailureKind, &'static str)> {
    let message = message[..message.floor_char_boundary(4096)].to_ascii_lowercase();
    if message.contains("secret ")
        && (message.contains(": not found") || message.contains("required"))
        && !message.contains("checksum")
    {
        return Some((
            Secret,
            "Pass the secret with `--secret id=NAME,src=FILE` or `--secret id=NAME,env=VARIABLE`.",
        ));
    }
    RULES
        .iter()
        .find(|(phrases, ..)| phrases.iter().any(|phrase| message.contains(phrase)))
        .map(|&(_, kind, hint)| (kind, hint))
}

pub fn kind(message: &str) -> FailureKind {
    rule(message).map_or(Other, |(kind, _)| kind)
}

/// Whether words with no builder's prefix are still surely Docker's. `before` precedes them.
pub fn is_unmistakable(before: &str, text: &str) -> bool {
    let before = before.trim_end();
    if text.starts_with("parse error") {
        return before.ends_with("ockerfile");
    }
    if text.starts_with("Docker daemon") {
        return before.ends_with("connect to the");
    }
    let starts = [
        "failed to compute cache key",
        "failed to calculate checksum",
        "failed to read dockerfile",
        "failed to resolve source metadata",
        "failed to receive status",
        "failed to authorize",
        "failed to load cache key",
        "failed to register layer",
    ];
    (!text.starts_with("failed to ") || starts.iter().any(|start| text.starts_with(start)))
        && (!text.starts_with("manifest for") || text.contains("not found"))
        && kind(text) != Other
}

/// `instruction` is that of the failed step, which settles what the words leave open.
pub fn describe(message: &str, instruction: &str, fallback: FailureKind) -> Trouble {
    let by_step = || match super::syntax::name::keyword(instruction) {
        Some("FROM") => rule("load metadata for"),
        Some("COPY" | "ADD")
            if message.contains("not found") || message.contains("no such file") =>
        {
            rule("copy failed")
        }
        Some("COPY" | "ADD") => Some((
            Copy,
            "Check the source and the destination of this instruction.",
        )),
        _ if instruction.starts_with("load metadata")
            || instruction.starts_with("resolve image") =>
        {
            rule("load metadata for")
        }
        _ if instruction.starts_with("exporting")
            && instruction.to_lowercase().contains("cache") =>
        {
            rule("cache exporter")
        }
        _ if message.contains(": not found") && message.contains("docker.io/") => {
            rule("load metadata for")
        }
        _ => None,
    };
    let found = match rule(message).or_else(by_step) {
        Some((Copy, _)) if instruction.contains("--mount") => Some((
            Mount,
            "Check that the mount's source exists in the build context or source stage.",
        )),
        found => found,
    };
    Trouble {
        kind: found.map_or(fallback, |(kind, _)| kind),
        message: message.to_owned(),
        line: named_line(message),
        hint: found.map(|(_, hint)| hint.to_owned()),
    }
}

fn named_line(message: &str) -> Option<u32> {
    let (_, rest) = message.split_once("parse error")?.1.split_once("line ")?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The runtime's complaint, if that is all the step printed: then no shell ever ran.
pub fn never_started(output: &Output) -> Option<Trouble> {
    let lines: Vec<_> = output
        .lines()
        .map(|line| line.text.trim())
        .filter(|text| !text.is_empty())
        .take(5)
        .collect();
    let first = *lines.first().filter(|_| lines.len() < 5)?;
    let from_runtime = [
        "runc run failed",
        "standard_init_linux.go",
        "container_linux.go",
        "error running container",
        "exec container process",
        ".buildkit_qemu_emulator: ",
    ]
    .iter()
    .any(|start| first.starts_with(start))
        || first.starts_with("exec /")
            && [
                ": exec format error",
                ": no such file or directory",
                ": permission denied",
                ": operation not permitted",
            ]
            .iter()
            .any(|end| first.ends_with(end));
    from_runtime.then(|| describe(first, "", Start))
}
