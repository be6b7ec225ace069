//! Which API to ask, and the token that is meant for it.
//!
//! The token in the environment belongs to one server: `GITHUB_API_URL`, or else github.com. Any
//! other host, which a pasted URL can name, gets only what `gh` has stored for that very host.

use std::process::{Command, Stdio};

use ureq::http::Uri;

use super::error::Error;
use crate::sources::variables::{trimmed, variable};

const GITHUB: &str = "github.com";
const TOKEN_VARIABLES: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
/// `gh` hands these out for any host that it is asked about.
const ENTERPRISE_TOKEN_VARIABLES: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

pub struct Server {
    /// With no slash at its end.
    pub api: String,
    pub token: String,
}

impl Server {
    pub fn at(host: Option<&str>) -> Result<Self, Error> {
        let api = variable("GITHUB_API_URL").unwrap_or_else(|| api_of(GITHUB));
        let home = web_host(&api).ok_or(Error::BadApiUrl)?;
        let is_home = |host: &&str| *host == home || home.split(':').next() == Some(host);
        if let Some(host) = host.map(without_alias).filter(|host| !is_home(host)) {
            let token = stored_token(host).ok_or_else(|| Error::NoTokenForHost(host.to_owned()))?;
            let api = api_of(host);
            return Ok(Self { api, token });
        }
        let given = TOKEN_VARIABLES.into_iter().find_map(variable);
        let token = given.or_else(|| stored_token(&home));
        Ok(Self {
            api: api.trim_end_matches('/').to_owned(),
            token: token.ok_or(Error::NoToken(home))?,
        })
    }
}

fn without_alias(host: &str) -> &str {
    match host {
        "www.github.com" | "ssh.github.com" => GITHUB,
        host => host,
    }
}

/// GitHub's own servers have a host for the API, and Enterprise Server has a path.
fn api_of(host: &str) -> String {
    if host == GITHUB || host.ends_with(".ghe.com") {
        format!("https://api.{host}")
    } else {
        format!("https://{host}/api/v3")
    }
}

fn web_host(api: &str) -> Option<String> {
    let uri: Uri = api.parse().ok()?;
    let host = uri.authority()?.as_str().to_ascii_lowercase();
    matches!(uri.scheme_str()?, "http" | "https")
        .then(|| host.strip_prefix("api.").unwrap_or(&host).to_owned())
}

fn stored_token(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    for name in [TOKEN_VARIABLES, ENTERPRISE_TOKEN_VARIABLES].concat() {
        gh.env_remove(name);
    }
    gh.args(["auth", "token", "--hostname", host]);
    let done = gh.stdin(Stdio::null()).output().ok()?;
    trimmed(&String::from_utf8(done.stdout).ok()?).filter(|_| done.status.success())
}
