//! The `--mount` flags of a `RUN`.

use super::parse::Instruction;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Mount {
    pub kind: MountKind,
    /// A stage, an image or a named context.
    pub from: Option<String>,
    pub source: Option<String>,
    pub target: Option<String>,
    /// The variable that a secret is put in.
    pub env: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MountKind {
    #[default]
    Bind,
    Cache,
    Tmpfs,
    /// `secret`, `ssh`, or a variable that can stand for either.
    MaybeSecret,
}

impl Mount {
    /// `None` for any other flag.
    pub fn parse(flag: &str) -> Option<Self> {
        let flag = flag.replace(['"', '\'', '\\'], "");
        let mut mount = Self::default();
        for option in flag.strip_prefix("--mount=")?.split(',') {
            let (key, value) = option.trim().split_once('=').unwrap_or((option, ""));
            match key.to_ascii_lowercase().as_str() {
                "type" => mount.kind = MountKind::named(value),
                "from" => mount.from = Some(value.to_owned()),
                "source" | "src" => mount.source = Some(value.to_owned()),
                "target" | "dst" | "destination" => mount.target = Some(value.to_owned()),
                "env" => mount.env = Some(value.to_owned()),
                _ => {}
            }
        }
        Some(mount)
    }

    pub fn may_lend_secret(&self) -> bool {
        self.kind == MountKind::MaybeSecret
    }
}

impl MountKind {
    fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "bind" => Self::Bind,
            "cache" => Self::Cache,
            "tmpfs" => Self::Tmpfs,
            _ => Self::MaybeSecret,
        }
    }
}

impl Instruction {
    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        self.flags.iter().filter_map(|flag| Mount::parse(flag))
    }

    /// The stages or images that it copies or mounts from.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.flags.iter().filter_map(|flag| source(flag))
    }
}

/// The `build` of `--from=build` or `--mount=type=bind,from=build`.
pub(super) fn source(flag: &str) -> Option<String> {
    let copied = flag.strip_prefix("--from=").map(str::to_owned);
    copied.or_else(|| Mount::parse(flag)?.from)
}
