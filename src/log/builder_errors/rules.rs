//! The wording of each kind of failure, with its usual fix.

use crate::log::FailureKind::{self, *};

/// Any of the phrases, in lower case, gives the kind and the hint. The first rule to match wins.
pub const RULES: &[(&[&str], FailureKind, &str)] = &[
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
        &[
            "failed to do request",
            "pinging container registry",
            "/v2/\": ",
            "/v2/: ",
        ],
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
