//! A GitHub on loopback, written from its REST documentation.
//!
//! It has three listeners: the API, the storage that logs redirect to, and a proxy that refuses
//! everything. The binary is told to use that proxy for any other host, so no test can reach one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

pub const REPOSITORY: &str = "team/app";
pub const TOKEN: &str = "token-for-the-api";

#[derive(Clone)]
pub struct Run {
    pub id: u64,
    pub branch: &'static str,
    pub source: &'static str,
    pub base: Option<&'static str>,
    /// The jobs of each attempt.
    pub attempts: Vec<Vec<Job>>,
    pub files: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub conclusion: Option<&'static str>,
    /// `None` once it has expired.
    pub log: Option<String>,
}

#[derive(Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listener {
    Api,
    Storage,
    Proxy,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub to: Listener,
    pub url: String,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub api: String,
    pub storage: String,
    pub proxy: String,
    pub requests: Vec<Request>,
    /// An API request whose URL holds the text gets the answer.
    pub overrides: Vec<(String, Answer)>,
    runs: Vec<Run>,
}

pub struct Github {
    state: Arc<Mutex<State>>,
    servers: Vec<Arc<Server>>,
}

impl Answer {
    pub fn new(status: u16, body: impl ToString) -> Self {
        let (headers, body) = (Vec::new(), body.to_string());
        Self {
            status,
            headers,
            body,
        }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::new(status, json!({ "message": message }))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl Github {
    pub fn with(runs: Vec<Run>) -> Self {
        let state = Arc::new(Mutex::new(State {
            runs,
            ..State::default()
        }));
        let servers = [Listener::Api, Listener::Storage, Listener::Proxy].map(|listener| {
            let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
            let (serving, state) = (Arc::clone(&server), Arc::clone(&state));
            thread::spawn(move || serve(&serving, listener, &state));
            server
        });
        let github = Self {
            state,
            servers: servers.to_vec(),
        };
        let mut state = github.state();
        [state.api, state.storage, state.proxy] =
            servers.map(|server| format!("http://{}", server.server_addr()));
        drop(state);
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn answer(&self, url_part: &str, answer: Answer) {
        self.state().overrides.push((url_part.to_owned(), answer));
    }

    pub fn requests(&self, to: Listener) -> Vec<Request> {
        let mut requests = self.state().requests.clone();
        requests.retain(|request| request.to == to);
        requests
    }
}

impl Drop for Github {
    fn drop(&mut self) {
        self.servers.iter().for_each(|server| server.unblock());
    }
}

fn serve(server: &Server, to: Listener, state: &Mutex<State>) {
    for incoming in server.incoming_requests() {
        let header = |name| {
            let found = incoming
                .headers()
                .iter()
                .find(|header| header.field.equiv(name));
            found.map(|header| header.value.to_string())
        };
        let request = Request {
            to,
            url: incoming.url().to_owned(),
            authorization: header("authorization"),
        };
        let wants_raw = header("accept").is_some_and(|types| types.contains(".raw"));
        let mut state = state.lock().unwrap();
        let answer = state.respond(&request, wants_raw);
        let answer = answer.unwrap_or_else(|| Answer::refusal(404, "Not Found"));
        state.requests.push(request);
        drop(state);
        let mut response = Response::from_string(answer.body).with_status_code(answer.status);
        for (name, value) in answer.headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        let _ = incoming.respond(response);
    }
}

/// A job's id spells its run, its attempt and its place: 12_01_003.
pub fn job_id(run: u64, attempt: usize, index: usize) -> u64 {
    run * 100_000 + (attempt * 1000 + index) as u64
}

impl Run {
    fn commit(&self) -> String {
        format!("c0de{:03}{:033}", self.id, 0)
    }

    fn created_at(&self) -> String {
        format!("2025-03-01T{:02}:{:02}:00Z", self.id / 60, self.id % 60)
    }

    fn conclusion(&self) -> Option<&'static str> {
        let jobs = self.attempts.last()?.iter();
        let ends: Vec<_> = jobs.map(|job| job.conclusion).collect::<Option<_>>()?;
        let worst = ["failure", "cancelled"]
            .into_iter()
            .find(|end| ends.contains(end));
        worst.or(Some("success"))
    }

    fn json(&self) -> Value {
        json!({
            "id": self.id, "name": "CI", "run_number": self.id, "workflow_id": 7,
            "created_at": self.created_at(), "conclusion": self.conclusion(),
            "head_branch": self.branch, "head_sha": self.commit(),
            "repository": { "full_name": REPOSITORY },
            "head_repository": { "full_name": self.source },
            "pull_requests": Vec::from_iter(self.base.map(|base| json!({ "base": { "ref": base } }))),
        })
    }
}

impl State {
    fn respond(&self, request: &Request, wants_raw: bool) -> Option<Answer> {
        let url = decoded(&request.url);
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        match request.to {
            Listener::Proxy => return Some(Answer::new(403, "")),
            Listener::Storage => {
                return Some(Answer::new(200, self.job(&path[1..])?.log.as_ref()?));
            }
            Listener::Api => {}
        }
        if request.authorization != Some(format!("Bearer {TOKEN}")) {
            return Some(Answer::refusal(401, "Bad credentials"));
        }
        if let Some((_, answer)) = self.overrides.iter().find(|(part, _)| url.contains(part)) {
            return Some(answer.clone());
        }
        let query: HashMap<_, _> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .collect();
        let run = |id: &str| self.runs.iter().find(|run| run.id.to_string() == id);
        let at = |commit: &str| self.runs.iter().find(|run| run.commit() == commit);
        let ok = |body: Value| Some(Answer::new(200, body));
        let parts = Vec::from_iter(path.strip_prefix("/repos/team/app")?.split('/').skip(1));
        match parts[..] {
            [] => ok(json!({ "default_branch": "main" })),
            ["actions", "runs"] | ["actions", "workflows", "7", "runs"] => {
                let wanted = |run: &&Run| {
                    query
                        .get("branch")
                        .is_none_or(|branch| *branch == run.branch)
                        && query
                            .get("status")
                            .is_none_or(|end| run.conclusion() == Some(end))
                        && query
                            .get("created")
                            .is_none_or(|limit| *run.created_at() <= limit[2..])
                };
                let runs = self.runs.iter().rev().filter(wanted).map(Run::json);
                Some(self.page(path, &query, "workflow_runs", runs.collect()))
            }
            ["actions", "runs", id] | ["actions", "runs", id, "attempts", _] => ok(run(id)?.json()),
            ["actions", "runs", id, ref attempt @ .., "jobs"] => {
                let run = run(id)?;
                let attempt = attempt
                    .last()
                    .map_or(run.attempts.len(), |n| n.parse().unwrap());
                let ids = (0..run.attempts.get(attempt - 1)?.len())
                    .map(|index| job_id(run.id, attempt, index));
                let jobs = ids.filter_map(|id| self.job_json(&id.to_string()));
                Some(self.page(path, &query, "jobs", jobs.collect()))
            }
            ["actions", "jobs", id] => ok(self.job_json(id)?),
            ["actions", "jobs", id, "logs"] => Some(match self.job(id)?.log {
                Some(_) => Answer::new(302, "")
                    .header("location", format!("{}/{id}?sig=signed", self.storage)),
                None => Answer::refusal(410, "Gone"),
            }),
            ["git", "trees", commit] => {
                let files = at(commit)?.files.iter();
                let entries = files.map(|(path, text)| json!({ "path": path, "type": "blob", "mode": "100644", "sha": format!("{:040x}", xxhash_rust::xxh3::xxh3_128(text.as_bytes()) ).chars().rev().collect::<String>() }));
                ok(json!({ "tree": Vec::from_iter(entries), "truncated": false }))
            }
            ["contents", ref name @ ..] if wants_raw => {
                let mut files = at(query.get("ref")?)?.files.iter();
                Some(Answer::new(
                    200,
                    &files.find(|(path, _)| *path == name.join("/"))?.1,
                ))
            }
            _ => None,
        }
    }

    fn job(&self, id: &str) -> Option<&Job> {
        let id: usize = id.parse().ok()?;
        let run = self
            .runs
            .iter()
            .find(|run| run.id as usize == id / 100_000)?;
        run.attempts
            .get((id / 1000 % 100).checked_sub(1)?)?
            .get(id % 1000)
    }

    fn job_json(&self, id: &str) -> Option<Value> {
        let Job {
            name, conclusion, ..
        } = self.job(id)?;
        Some(json!({ "id": id.parse::<u64>().ok()?, "name": name, "conclusion": conclusion }))
    }

    fn page(
        &self,
        path: &str,
        query: &HashMap<&str, &str>,
        key: &str,
        items: Vec<Value>,
    ) -> Answer {
        let number = |name, usual: usize| query.get(name).map_or(usual, |n| n.parse().unwrap());
        let (size, page) = (number("per_page", 30).min(100), number("page", 1));
        let shown = items.chunks(size).nth(page - 1).unwrap_or_default();
        let answer = Answer::new(200, json!({ "total_count": items.len(), key: shown }));
        let link = |page, relation| {
            format!(
                "<{}{path}?per_page={size}&page={page}>; rel=\"{relation}\"",
                self.api
            )
        };
        let previous = (page > 1).then(|| link(page - 1, "prev"));
        let next = (page * size < items.len()).then(|| link(page + 1, "next"));
        answer.header(
            "link",
            Vec::from_iter(previous.into_iter().chain(next)).join(", "),
        )
    }
}

fn decoded(url: &str) -> String {
    let mut pieces = url.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}
