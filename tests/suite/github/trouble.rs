//! Each kind of trouble takes one line, and costs no more of the report than it must.

use super::server::{Answer, Listener, job_id};
use super::*;

fn rate_limit() -> Answer {
    let reset = jiff::Timestamp::now().as_second() + 12 * 60;
    Answer::refusal(403, "API rate limit exceeded")
        .header("x-ratelimit-remaining", 0)
        .header("x-ratelimit-reset", reset)
}

fn no_permission() -> Answer {
    Answer::refusal(403, "Resource not accessible by integration")
        .header("x-ratelimit-remaining", 999)
        .header("x-ratelimit-reset", 1)
}

#[test]
fn a_run_that_cannot_be_read() {
    let answers = [
        Answer::refusal(401, "Bad credentials"),
        no_permission(),
        Answer::refusal(404, "Not Found"),
        rate_limit(),
        Answer::refusal(429, "Too many requests").header("retry-after", 90),
        Answer::refusal(403, "You have exceeded a secondary rate limit"),
        Answer::new(502, "<html>"),
        Answer::new(200, "<html>"),
        Answer::new(302, ""),
    ];
    let lines = answers.map(|answer| {
        let scene = Scene::with([red(2, "main")]);
        scene.github.answer("/runs/2", answer);
        let done = scene.run(&["2"]);
        assert_eq!((done.status, done.stdout.as_str()), (2, ""));
        done.complaint().1.to_owned()
    });
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn endless_redirects_and_pages_end() {
    let scene = Scene::with([red(2, "main"), red(3, "main")]);
    let runs = format!(
        "{}/repos/{REPOSITORY}/actions/runs",
        scene.github.state().api
    );
    scene.github.answer(
        "/runs/2",
        Answer::new(302, "").header("location", format!("{runs}/2")),
    );
    let page =
        Answer::new(200, r#"{"jobs":[]}"#).header("link", format!("<{runs}/3/jobs>; rel=\"next\""));
    scene.github.answer("/runs/3/jobs", page);
    assert!(
        scene
            .run(&["2"])
            .complaint()
            .1
            .contains("too many redirects")
    );
    assert!(scene.run(&["3"]).complaint().1.contains("over 20 pages"));
}

#[test]
fn an_expired_log_costs_only_its_job() {
    let expired = |name| Job {
        log: None,
        ..failed(name)
    };
    let scene = Scene::with([
        green(1, "main"),
        run(
            2,
            "main",
            "bad.Dockerfile",
            vec![expired("a"), expired("b"), failed("image")],
        ),
        run(3, "main", "bad.Dockerfile", vec![expired("a")]),
    ]);
    let done = scene.run(&["2"]);
    done.assert_read(2);
    assert_eq!(
        done.complaint().1,
        "cannot read the log of jobs `a`, `b`: the log has expired or was deleted"
    );
    assert_eq!(scene.run(&["3"]).complaint().0, 2);
}

#[test]
fn the_explanation_survives_a_missing_good_run() {
    let good_log = format!("/jobs/{}/logs", job_id(1, 1, 0));
    let cases = [
        ("/workflows/", Answer::new(200, r#"{"workflow_runs":[]}"#)),
        ("/workflows/", Answer::new(500, "")),
        ("/runs/1/jobs", rate_limit()),
        (&good_log, Answer::refusal(410, "Gone")),
        ("/git/trees/", no_permission()),
        ("/contents/", no_permission()),
    ];
    let lines = cases.map(|(part, answer)| {
        let scene = Scene::with([green(1, "main"), red(2, "main")]);
        scene.github.answer(part, answer);
        let done = scene.run(&["2"]);
        done.assert_read(2);
        done.complaint().1.to_owned()
    });
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn nothing_more_is_asked_after_a_rate_limit() {
    let jobs = vec![failed("image"), failed("other")];
    let scene = Scene::with([green(1, "main"), run(2, "main", "bad.Dockerfile", jobs)]);
    scene.github.answer("/git/trees/", rate_limit());
    let done = scene.run(&["2"]);
    assert!(
        done.stdout.contains("in jobs `image`, `other`"),
        "{}",
        done.stdout
    );
    let requests = scene.github.requests(Listener::Api);
    assert!(requests.last().unwrap().url.contains("/git/trees/"));
}

#[test]
fn a_job_s_name_stays_text() {
    let name = "x\n::error::a \u{1b}[2J ##[error]b";
    let scene = Scene::with([run(2, "main", "bad.Dockerfile", vec![failed(name)])]);
    let done = scene.run(&["2"]);
    for line in done.stdout.lines().chain(done.stderr.lines()) {
        assert!(
            !line.trim_start().starts_with("::")
                && !line.contains("##[")
                && !line.contains('\u{1b}'),
            "{line}"
        );
    }
}
