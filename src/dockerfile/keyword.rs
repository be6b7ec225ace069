//! The word that an instruction starts with.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Keyword {
    Add,
    Arg,
    Cmd,
    Copy,
    Entrypoint,
    Env,
    Expose,
    From,
    Healthcheck,
    Label,
    Maintainer,
    Onbuild,
    Run,
    Shell,
    Stopsignal,
    User,
    Volume,
    Workdir,
    Unknown,
}

const NAMES: [(Keyword, &str); 18] = [
    (Keyword::Add, "ADD"),
    (Keyword::Arg, "ARG"),
    (Keyword::Cmd, "CMD"),
    (Keyword::Copy, "COPY"),
    (Keyword::Entrypoint, "ENTRYPOINT"),
    (Keyword::Env, "ENV"),
    (Keyword::Expose, "EXPOSE"),
    (Keyword::From, "FROM"),
    (Keyword::Healthcheck, "HEALTHCHECK"),
    (Keyword::Label, "LABEL"),
    (Keyword::Maintainer, "MAINTAINER"),
    (Keyword::Onbuild, "ONBUILD"),
    (Keyword::Run, "RUN"),
    (Keyword::Shell, "SHELL"),
    (Keyword::Stopsignal, "STOPSIGNAL"),
    (Keyword::User, "USER"),
    (Keyword::Volume, "VOLUME"),
    (Keyword::Workdir, "WORKDIR"),
];

impl Keyword {
    pub fn named(word: &str) -> Self {
        let known = NAMES
            .iter()
            .find(|(_, name)| name.eq_ignore_ascii_case(word));
        known.map_or(Self::Unknown, |&(keyword, _)| keyword)
    }

    /// That of `RUN make`.
    pub fn starting(instruction: &str) -> Self {
        Self::named(
            instruction
                .split_ascii_whitespace()
                .next()
                .unwrap_or_default(),
        )
    }

    pub fn writes_files(self) -> bool {
        matches!(self, Self::Run | Self::Copy | Self::Add)
    }

    /// BuildKit counts it among the steps that follow a `FROM`.
    pub fn is_numbered(self) -> bool {
        self.writes_files() || self == Self::Workdir
    }

    /// It describes the image, and does nothing while that is built.
    pub fn only_describes(self) -> bool {
        use Keyword::*;
        matches!(
            self,
            Label | Maintainer | Expose | Cmd | Entrypoint | Healthcheck | Stopsignal | Volume
        )
    }

    pub fn as_str(self) -> &'static str {
        let known = NAMES.iter().find(|&&(keyword, _)| keyword == self);
        known.map_or("", |(_, name)| name)
    }
}
