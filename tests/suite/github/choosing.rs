//! Which run and which jobs are explained.

use serde_json::json;

use super::server::{Answer, Listener, job_id};
use super::*;

fn notes(report: &Value) -> Vec<&str> {
    let failures = report["failures"].as_array().unwrap().iter();
    failures
        .map(|failure| failure["notes"][0].as_str().unwrap())
        .collect()
}

#[test]
fn a_run_is_named_by_its_id_or_any_url_of_it() {
    let scene = Scene::with([red(2, "main"), red(3, "main")]);
    scene.run(&["2"]).assert_read(2);
    let elsewhere = [("GITHUB_REPOSITORY", "other/thing")];
    scene
        .run_with(&["2", "--repo", REPOSITORY], &elsewhere)
        .assert_read(2);
    for rest in ["2", "2/", "2?pr=5", "2#summary-1", "2/workflow"] {
        scene
            .run_with(&[&scene.url(rest)], &elsewhere)
            .assert_read(2);
    }
}

#[test]
fn what_names_no_run_is_refused_before_any_request() {
    let scene = Scene::with([]);
    for arguments in [
        &["main"][..],
        &["https://example.org/team/app/pull/5"],
        &["https://example.org/team/../actions/runs/2"],
        &["2", "--repo", "team/app?x="],
    ] {
        let done = scene.run(arguments);
        assert!(
            done.status == 2 && done.stderr.contains("expected "),
            "{}",
            done.stderr
        );
    }
    let done = scene.run_with(&["2"], &[("GITHUB_REPOSITORY", "")]);
    assert_eq!(
        done.complaint(),
        (
            2,
            "no repository is known here; give the run's URL, or --repo OWNER/REPO"
        )
    );
    assert!(scene.github.state().requests.is_empty());
}

#[test]
fn urls_name_an_attempt_or_a_job() {
    let mut rerun = red(2, "main");
    rerun.attempts = vec![vec![failed("first")], vec![failed("a"), failed("b")]];
    let scene = Scene::with([rerun]);
    assert_eq!(notes(&scene.report("2")), ["in jobs `a`, `b`"]);
    assert_eq!(
        notes(&scene.report(&scene.url("2/attempts/1"))),
        ["in job `first`"]
    );
    let job = scene.url(&format!("2/job/{}#step:4:12", job_id(2, 2, 1)));
    assert_eq!(notes(&scene.report(&job)), ["in job `b`"]);
}

#[test]
fn the_default_is_the_newest_failed_run_of_the_branch_and_not_a_stranger_s() {
    let stranger = Run {
        source: "stranger/app",
        ..red(6, "fix/a#1")
    };
    for remote in [
        "git@example.org:team/app.git",
        "https://user:secret@example.org/team/app/",
        "ssh://git@example.org:2222/team/app",
    ] {
        let scene = Scene::with([
            red(2, "fix/a#1"),
            red(3, "fix/a#1"),
            green(4, "fix/a#1"),
            red(5, "main"),
            stranger.clone(),
        ]);
        scene.clone_of(remote, "fix/a#1");
        scene
            .run_with(&[], &[("GITHUB_REPOSITORY", "")])
            .assert_read(3);
    }
}

#[test]
fn a_clone_of_a_fork_finds_its_runs_upstream() {
    let scene = Scene::with([Run {
        source: "me/app",
        ..red(2, "topic")
    }]);
    scene.clone_of("git@example.org:me/app.git", "topic");
    scene.run(&["-R", REPOSITORY]).assert_read(2);
}

#[test]
fn a_workflow_run_job_explains_the_attempt_that_triggered_it() {
    let mut rerun = red(2, "topic");
    rerun.attempts.push(vec![passed("image")]);
    let scene = Scene::with([rerun, red(3, "main")]);
    let event = json!({ "workflow_run": { "id": 2, "run_attempt": 1 } });
    let event = scene.sandbox.write("event.json", event.to_string());
    let variables = [
        ("GITHUB_EVENT_NAME", "workflow_run"),
        ("GITHUB_EVENT_PATH", event.to_str().unwrap()),
        ("GITHUB_REF_NAME", "main"),
    ];
    scene.run_with(&[], &variables).assert_read(2);
}

#[test]
fn nothing_to_explain_is_said() {
    let mut running = green(3, "main");
    running.attempts[0][0].conclusion = None;
    let scene = Scene::with([green(2, "main"), running]);
    scene.clone_of("git@example.org:team/app.git", "main");
    assert_eq!(
        scene.run(&[]).complaint(),
        (1, "the branch `main` has no failed run")
    );
    assert_eq!(
        scene.run(&["2"]).complaint(),
        (0, "no job has failed in CI, run 2 on main, c0de002")
    );
    assert_eq!(scene.run(&["3"]).complaint().0, 1);
    let done = scene.run(&[&scene.url(&format!("3/job/{}", job_id(3, 1, 0)))]);
    assert!(done.complaint().1.contains("still running"));
}

#[test]
fn jobs_are_found_on_every_page() {
    let mut jobs = vec![passed("other"); 230];
    jobs.push(failed("last"));
    let scene = Scene::with([run(2, "main", "bad.Dockerfile", jobs)]);
    assert_eq!(notes(&scene.report("2")), ["in job `last`"]);
}

#[test]
fn cancelled_jobs_count_only_when_none_failed() {
    let cancelled = job("slow", "cancelled", "##[error]The operation was canceled.");
    let scene = Scene::with([
        run(
            2,
            "main",
            "bad.Dockerfile",
            vec![failed("image"), cancelled.clone()],
        ),
        run(
            3,
            "main",
            "bad.Dockerfile",
            vec![passed("image"), cancelled],
        ),
    ]);
    scene.report("2");
    assert_eq!(scene.github.requests(Listener::Storage).len(), 1);
    let finding = &scene.report("3")["findings"][0];
    assert_eq!(finding["kind"], "cancelled");
    assert!(
        finding["message"]
            .as_str()
            .unwrap()
            .starts_with("In job `slow`: ")
    );
}

#[test]
fn a_large_matrix_is_told_once_and_read_up_to_the_limit() {
    let jobs = (0..45).map(|leg| failed(&format!("image ({leg})")));
    let scene = Scene::with([run(2, "main", "bad.Dockerfile", jobs.collect())]);
    let done = scene.run(&["2"]);
    assert_eq!(done.stdout.matches("`cp` failed").count(), 1);
    assert!(
        done.stdout
            .contains("in jobs `image (0)`, `image (1)`, `image (2)` and 37 more")
    );
    assert!(
        done.stderr
            .contains("only the first 40 of 45 jobs were read")
    );
}

#[test]
fn a_renamed_repository_is_followed() {
    let scene = Scene::with([red(2, "main")]);
    let api = scene.github.state().api.clone();
    let log = format!("actions/jobs/{}/logs", job_id(2, 1, 0));
    for path in ["actions/runs/2/jobs", "actions/runs/2", &log] {
        let moved = Answer::refusal(301, "Moved Permanently")
            .header("location", format!("{api}/repos/{REPOSITORY}/{path}"));
        scene.github.answer(&format!("team/old/{path}"), moved);
    }
    scene.run(&["2", "--repo", "team/old"]).assert_read(2);
}

#[test]
fn a_job_s_name_is_masked_like_its_log() {
    let (shaped, learned) = (format!("ghp_{}", "a1B2".repeat(9)), "Zq8vK2mPx7Lw");
    let name = format!("image ({shaped}, {learned})");
    let log = case("bad.log").replace("cp: ", &format!("--password {learned} cp: "));
    let jobs = vec![job(&name, "failure", &log)];
    let done = Scene::with([run(2, "main", "bad.Dockerfile", jobs)]).run(&["2"]);
    for said in [done.stdout, done.stderr] {
        assert!(
            said.contains("job `image (*") || said.contains("job `image (ghp_*"),
            "{said}"
        );
        assert!(!said.contains(&shaped) && !said.contains(learned), "{said}");
    }
}
