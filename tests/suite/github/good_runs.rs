//! Which earlier run a failed job is compared with.

use super::server::Listener;
use super::*;

/// The runs whose logs were downloaded, after the failed one's.
fn good_logs(runs: impl IntoIterator<Item = Run>, failed: &str) -> Vec<u64> {
    let scene = Scene::with(runs);
    scene.report(failed);
    let run_of = |url: &str| url[1..url.find('?').unwrap()].parse::<u64>().unwrap() / 100_000;
    let downloads = scene.github.requests(Listener::Storage);
    downloads[1..]
        .iter()
        .map(|request| run_of(&request.url))
        .collect()
}

#[test]
fn the_annotation_names_the_dockerfile_s_path_without_a_checkout() {
    let scene = Scene::with([red(2, "main")]);
    let done = scene.run(&["2", "--format", "github"]);
    assert!(
        done.stdout
            .contains(&format!("\n::error file={DOCKERFILE},line=7,")),
        "{}",
        done.stdout
    );
}

#[test]
fn the_job_s_name_finds_its_dockerfile_among_many() {
    let mut many = run(2, "main", "bad.Dockerfile", vec![failed("build (web app)")]);
    let other = |index| (format!("s{index}/Dockerfile"), case("good.Dockerfile"));
    many.files.extend((0..30).map(other));
    let report = Scene::with([many]).report("2");
    assert_eq!(report["failures"][0]["location"]["file"], DOCKERFILE);
}

#[test]
fn the_newest_earlier_run_of_the_same_branch_comes_first() {
    let runs = [
        green(1, "topic"),
        green(2, "topic"),
        green(3, "main"),
        red(4, "topic"),
        green(5, "topic"),
    ];
    assert_eq!(good_logs(runs, "4"), [2]);
}

#[test]
fn a_red_run_can_hold_the_good_job() {
    let mixed = run(
        2,
        "main",
        "good.Dockerfile",
        vec![failed("lint"), passed("image")],
    );
    let other_job = run(3, "main", "good.Dockerfile", vec![passed("image (arm64)")]);
    assert_eq!(
        good_logs([green(1, "main"), mixed, other_job, red(4, "main")], "4"),
        [2]
    );
}

#[test]
fn then_the_base_branch_or_else_the_default_branch() {
    let earlier = [green(1, "release"), green(2, "main"), green(3, "other")];
    let request = Run {
        base: Some("release"),
        ..red(4, "topic")
    };
    assert_eq!(
        good_logs(earlier.iter().cloned().chain([request]), "4"),
        [1]
    );
    assert_eq!(
        good_logs(earlier.into_iter().chain([red(4, "topic")]), "4"),
        [2]
    );
}

#[test]
fn a_workflow_for_tags_takes_the_last_tag() {
    assert_eq!(
        good_logs([green(1, "v1"), green(2, "v2"), red(3, "v3")], "3"),
        [2]
    );
}

#[test]
fn a_fork_s_branch_of_the_same_name_is_another_branch() {
    let fork = |run| Run {
        source: "stranger/app",
        ..run
    };
    assert_eq!(
        good_logs(
            [green(1, "main"), fork(green(2, "main")), red(3, "main")],
            "3"
        ),
        [1]
    );
    assert_eq!(
        good_logs([green(1, "main"), fork(red(3, "main"))], "3"),
        [1]
    );
}

#[test]
fn a_run_that_took_the_step_from_its_cache_is_not_enough() {
    let cached = run(
        3,
        "main",
        "good.Dockerfile",
        vec![job("image", "success", &case("cached.log"))],
    );
    assert_eq!(
        good_logs(
            [green(1, "main"), green(2, "main"), cached, red(4, "main")],
            "4"
        ),
        [3, 2]
    );
}

#[test]
fn a_long_row_of_red_runs_is_passed_in_few_requests() {
    let scene = Scene::with(
        [green(1, "main")]
            .into_iter()
            .chain((2..=200).map(|id| red(id, "main"))),
    );
    let done = scene.run(&["200"]);
    assert_eq!(
        done.stderr,
        "runblame: reading CI, run 200 on main, c0de200\n"
    );
    assert_eq!(scene.github.requests(Listener::Storage).len(), 2);
    assert_eq!(scene.github.requests(Listener::Api).len(), 21);
}

#[test]
fn a_heredoc_s_change_is_found_though_no_good_log_holds_its_body() {
    let cached = run(
        1,
        "main",
        "good.Dockerfile",
        vec![job("image", "success", &case("cached.log"))],
    );
    let done = Scene::with([cached, red(2, "topic")]).run(&["2", "--diff"]);
    insta::assert_snapshot!(done.stderr + &done.stdout);
}

#[test]
fn each_job_is_compared_with_its_own_good_run() {
    let only = |id, name| run(id, "main", "good.Dockerfile", vec![passed(name)]);
    let both = run(
        3,
        "main",
        "bad.Dockerfile",
        vec![failed("new"), failed("old")],
    );
    let report = Scene::with([only(1, "old"), only(2, "other"), both]).report("3");
    let [new, old] = &report["failures"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    assert_eq!(
        (&new["notes"][0], &new["baseline"]),
        (&"in job `new`".into(), &Value::Null)
    );
    assert_eq!(old["baseline"]["label"], "run 1 on main, c0de001");
    assert_eq!(old["baseline"]["source"], "github");
}
