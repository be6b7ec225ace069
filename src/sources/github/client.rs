//! HTTP with a token that only the API's own origin ever sees.

use std::cell::{OnceCell, RefCell};
use std::io::BufReader;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Response, Uri};
use ureq::tls::TlsConfig;
use ureq::{Agent, Body};

use super::address::Repository;
use super::error::Error;
use super::server::Server;

const MAX_SILENCE: Duration = Duration::from_secs(30);
const MAX_DOWNLOAD_TIME: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 5;
/// GitHub cuts its largest answer, a repository's tree, at 7 MB.
const MAX_JSON_BYTES: u64 = 32 << 20;
pub const JSON: &str = "application/vnd.github+json";

/// One repository on one server. Paths start below the repository's own.
pub struct Api {
    agent: Agent,
    server: Server,
    repository: Repository,
    /// GitHub may ban a client that goes on asking past a rate limit.
    stopped_by: OnceCell<Error>,
    /// By commit.
    pub(super) trees: Answers<Rc<GitTree>>,
    /// By request.
    pub(super) files: Answers<Option<String>>,
}

type Answers<T> = RefCell<FxHashMap<String, Result<T, Error>>>;

#[derive(Deserialize)]
pub(super) struct GitTree {
    tree: Vec<TreeEntry>,
    #[serde(default)]
    pub truncated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TreeEntry {
    pub path: String,
    pub mode: String,
    pub sha: String,
    r#type: String,
}

impl GitTree {
    pub fn files(&self) -> impl Iterator<Item = &TreeEntry> {
        self.tree.iter().filter(|entry| entry.r#type != "tree")
    }
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Api {
    /// Finds the token, and sends nothing yet.
    pub fn of(repository: Repository) -> Result<Self, Error> {
        let server = Server::at(repository.host.as_deref())?;
        #[expect(deprecated, reason = "the other provider is a long C build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let agent = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("runblame/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .https_only(server.api.starts_with("https:"))
            .max_redirects(0)
            .timeout_resolve(Some(MAX_SILENCE))
            .timeout_connect(Some(MAX_SILENCE))
            .timeout_per_read(Some(MAX_SILENCE))
            .timeout_global(Some(MAX_DOWNLOAD_TIME))
            .build()
            .new_agent();
        Ok(Self {
            agent,
            server,
            repository,
            stopped_by: OnceCell::new(),
            trees: Answers::default(),
            files: Answers::default(),
        })
    }

    pub fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        parse(self.get(&self.url(path), JSON)?)
    }

    pub fn pages<T: DeserializeOwned>(&self, path: &str, most: usize) -> Result<Vec<T>, Error> {
        let (mut pages, mut next) = (Vec::new(), Some(self.url(path)));
        while let Some(url) = next {
            if pages.len() == most {
                return Err(Error::bad_answer(format!("over {most} pages")));
            }
            if !self.is_api(&url) {
                return Err(Error::bad_answer("its next page is on another server"));
            }
            let response = self.get(&url, JSON)?;
            next = header(&response, "link").and_then(next_page);
            pages.push(parse(response)?);
        }
        Ok(pages)
    }

    pub fn download(&self, path: &str, media_type: &str) -> Result<Body, Error> {
        Ok(self.get(&self.url(path), media_type)?.into_body())
    }

    fn url(&self, path: &str) -> String {
        format!("{}/repos/{}{path}", self.server.api, self.repository)
    }

    fn is_api(&self, url: &str) -> bool {
        url.starts_with(&format!("{}/", self.server.api))
    }

    /// Follows redirects itself, because a renamed repository's needs the token and a log's must
    /// not get it.
    fn get(&self, url: &str, media_type: &str) -> Result<Response<Body>, Error> {
        if let Some(error) = self.stopped_by.get() {
            return Err(error.clone());
        }
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, media_type).inspect_err(|error| {
                if error.is_lasting() && self.is_api(&url) {
                    self.stopped_by.get_or_init(|| error.clone());
                }
            })?;
            if response.status().is_success() {
                return Ok(response);
            }
            let location = header(&response, "location").map(str::to_owned);
            url = location.ok_or_else(|| Error::bad_answer("a redirect to nowhere"))?;
        }
        Err(Error::bad_answer("too many redirects"))
    }

    fn send(&self, url: &str, media_type: &str) -> Result<Response<Body>, Error> {
        // A log's address is signed, so messages name only its host.
        let uri: Uri = url.parse().map_err(Error::bad_answer)?;
        let host = uri.host().unwrap_or_default().to_owned();
        let mut request = self.agent.get(uri);
        if self.is_api(url) {
            request = request
                .header("accept", media_type)
                .header("authorization", format!("Bearer {}", self.server.token));
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::RequireHttpsOnly(_) => Error::bad_answer("a redirect away from HTTPS"),
            error => Error::Unreachable {
                host: host.clone(),
                reason: error.to_string(),
            },
        })?;
        match response.status().as_u16() {
            200..=399 => Ok(response),
            401 if self.is_api(url) => Err(Error::BadToken(host)),
            403 | 429 if self.is_api(url) => Err(refusal(response)),
            404 => Err(Error::NotFound),
            410 => Err(Error::Expired),
            status => Err(Error::Status { host, status }),
        }
    }
}

/// A rate limit and a missing permission share a status.
fn refusal(response: Response<Body>) -> Error {
    let number = |name| header(&response, name)?.parse::<i64>().ok();
    let until_reset = number("x-ratelimit-reset")
        .filter(|_| number("x-ratelimit-remaining") == Some(0))
        .map(|reset| reset.saturating_sub(Timestamp::now().as_second()));
    let wait = number("retry-after").or(until_reset);
    let is_too_many = response.status() == 429;
    let message = parse(response).map_or("HTTP status 403".into(), |Refusal { message }| message);
    if wait.is_some() || is_too_many || message.contains("rate limit") {
        let minutes = wait.unwrap_or(0).max(1).unsigned_abs().div_ceil(60);
        Error::RateLimited { minutes }
    } else {
        Error::Forbidden(message.replace('\n', " "))
    }
}

fn parse<T: DeserializeOwned>(response: Response<Body>) -> Result<T, Error> {
    let body = response.into_body().into_with_config();
    let reader = BufReader::new(body.limit(MAX_JSON_BYTES).reader());
    serde_json::from_reader(reader).map_err(Error::bad_answer)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn next_page(links: &str) -> Option<String> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, rest)| rest.contains("rel=\"next\""))?;
    Some(url.to_owned())
}
