//! What can go wrong, each in one line.

use crate::log::input;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("expected a run's id, or a URL such as https://github.com/OWNER/REPO/actions/runs/123")]
    NotARun,
    #[error("expected OWNER/REPO or HOST/OWNER/REPO")]
    NotARepository,
    #[error("GITHUB_API_URL is not an http or https URL")]
    BadApiUrl,
    #[error("no repository is known here; give the run's URL, or --repo OWNER/REPO")]
    NoRepository,
    #[error("no branch is checked out here; give a run's id or URL")]
    NoBranch,
    #[error("the branch `{0}` has no failed run")]
    NoFailedRun(String),
    #[error("cannot read the triggering run from GITHUB_EVENT_PATH: {0}")]
    BadEvent(String),
    #[error("no token for {0}; set GH_TOKEN, or run `gh auth login`")]
    NoToken(String),
    #[error(
        "no token for {0}; if it is your GitHub server, run `gh auth login --hostname {0}`, or set GITHUB_API_URL and GH_TOKEN"
    )]
    NoTokenForHost(String),
    #[error("{0} refused the token; it may have expired")]
    BadToken(String),
    #[error(
        "the token was refused ({0}); it needs the permissions `actions: read` and `contents: read`"
    )]
    Forbidden(String),
    #[error("the API's rate limit is used up; try again in {minutes} min")]
    RateLimited { minutes: u64 },
    #[error("it does not exist, or the token cannot see this repository")]
    NotFound,
    #[error("the job is still running, and GitHub serves its log only once it ends")]
    StillRunning,
    #[error("the log has expired or was deleted")]
    Expired,
    #[error("{host} answered with HTTP status {status}")]
    Status { host: String, status: u16 },
    #[error("no answer from {host} ({reason})")]
    Unreachable { host: String, reason: String },
    #[error("the answer is not what GitHub's API documents ({0})")]
    BadAnswer(String),
    #[error("{0}")]
    BadLog(String),
}

impl Error {
    /// Any further request to the API would end the same way.
    pub(super) fn is_lasting(&self) -> bool {
        matches!(
            self,
            Self::BadToken(_) | Self::RateLimited { .. } | Self::Unreachable { .. }
        )
    }

    pub(super) fn bad_answer(reason: impl ToString) -> Self {
        Self::BadAnswer(reason.to_string())
    }
}

impl From<input::Error> for Error {
    fn from(error: input::Error) -> Self {
        Self::BadLog(match error {
            input::Error::Io(error) => format!("the download broke off ({error})"),
            error => error.to_string(),
        })
    }
}
