//! A token reaches only the server that it is meant for.

use super::server::{Answer, Listener};
use super::*;

const STRANGE_URL: &str = "https://github.com.example.org/team/app/actions/runs/2";

/// Like the real `gh`, it prefers a variable to what it has stored.
#[cfg(unix)]
fn install_gh(scene: &Scene, host: &str) {
    use std::os::unix::fs::PermissionsExt;
    let script = format!(
        "#!/bin/sh\n\
         given=$GH_TOKEN$GITHUB_TOKEN$GH_ENTERPRISE_TOKEN$GITHUB_ENTERPRISE_TOKEN\n\
         [ -n \"$given\" ] && echo \"$given\" && exit\n\
         [ \"$*\" = 'auth token --hostname {host}' ] && echo {TOKEN}\n"
    );
    let path = scene.sandbox.write("bin/gh", script);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_token_does_not_follow_a_log_to_its_storage() {
    let scene = Scene::with([green(1, "main"), red(2, "main")]);
    scene.run(&["2"]).assert_read(2);
    let downloads = scene.github.requests(Listener::Storage);
    assert_eq!(downloads.len(), 2);
    assert!(
        downloads
            .iter()
            .all(|request| request.authorization.is_none())
    );
}

#[test]
fn a_next_page_on_another_server_is_not_fetched() {
    let scene = Scene::with([red(2, "main")]);
    let link = format!("<{}/more>; rel=\"next\"", scene.github.state().storage);
    scene.github.answer(
        "/jobs?",
        Answer::new(200, r#"{"jobs":[]}"#).header("link", link),
    );
    assert!(
        scene
            .run(&["2"])
            .complaint()
            .1
            .contains("its next page is on another server")
    );
    assert!(scene.github.requests(Listener::Storage).is_empty());
}

#[test]
fn gh_token_comes_before_github_token() {
    let scene = Scene::with([red(2, "main")]);
    scene
        .run_with(&["2"], &[("GITHUB_TOKEN", "wrong")])
        .assert_read(2);
    scene
        .run_with(&["2"], &[("GH_TOKEN", " "), ("GITHUB_TOKEN", TOKEN)])
        .assert_read(2);
}

#[cfg(unix)]
#[test]
fn gh_is_asked_when_no_variable_holds_a_token() {
    let scene = Scene::with([red(2, "main")]);
    let host = scene.github.state().api.replace("http://", "");
    install_gh(&scene, "example.org");
    let message = format!("no token for {host}; set GH_TOKEN, or run `gh auth login`");
    assert_eq!(
        scene.run_with(&["2"], &[("GH_TOKEN", "")]).complaint(),
        (2, message.as_str())
    );
    install_gh(&scene, &host);
    scene.run_with(&["2"], &[("GH_TOKEN", "")]).assert_read(2);
}

#[cfg(unix)]
#[test]
fn a_strange_host_is_sent_nothing() {
    let scene = Scene::with([red(2, "main")]);
    install_gh(&scene, "example.org");
    let storage = format!("{}/team/app/actions/runs/2", scene.github.state().storage);
    for url in [STRANGE_URL, &storage] {
        let done = scene.run_with(&[url], &[("GH_ENTERPRISE_TOKEN", "another")]);
        assert!(
            done.complaint().1.starts_with("no token for "),
            "{}",
            done.stderr
        );
    }
    assert!(scene.github.state().requests.is_empty());
}

#[cfg(unix)]
#[test]
fn each_kind_of_host_has_its_api() {
    for (host, api) in [
        ("github.com", "api.github.com:443"),
        ("team.ghe.com", "api.team.ghe.com:443"),
        ("git.example.org", "git.example.org:443"),
    ] {
        let scene = Scene::with([]);
        install_gh(&scene, host);
        let done = scene.run(&[&format!("http://{host}/team/app/actions/runs/2")]);
        assert!(
            done.complaint().1.contains("no answer from "),
            "{}",
            done.stderr
        );
        let requests = &scene.github.state().requests;
        let asked = Vec::from_iter(
            requests
                .iter()
                .map(|request| (request.to, request.url.as_str(), &request.authorization)),
        );
        assert_eq!(asked, [(Listener::Proxy, api, &None)]);
    }
}
