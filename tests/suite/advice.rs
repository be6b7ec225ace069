//! Hints and edits.

use serde_json::Value;

use crate::common::{failed_step, report};
use crate::project::Project;

/// The cause, the hint and the diff that a reader sees.
fn advice(dockerfile: &str, files: &[(&str, &str)], output: &str, exit_code: i32) -> String {
    let failure = Project::new(&format!("{dockerfile}\n"), files).failure(output, exit_code);
    let mut shown = format!(
        "{dockerfile}\n  ! {}\n  ? {}\n",
        failure["cause"]["summary"].as_str().unwrap_or("-"),
        failure["hints"][0].as_str().unwrap_or("-")
    );
    for edit in failure["edits"].as_array().unwrap() {
        shown += &format!("  @ {}:{}\n", edit["file"].as_str().unwrap(), edit["line"]);
        for (sign, key) in [('-', "old"), ('+', "new")] {
            shown.extend(
                edit[key]
                    .as_str()
                    .unwrap()
                    .lines()
                    .map(|line| format!("  {sign} {line}\n")),
            );
        }
    }
    shown + "\n"
}

fn all(cases: &[(&str, &str, i32)]) -> String {
    cases
        .iter()
        .map(|(dockerfile, output, code)| advice(dockerfile, &[], output, *code))
        .collect()
}

const NO_HEADER: &str = "a.c:1:10: fatal error: zstd.h: No such file or directory";
const NO_GIT: &str = "/bin/sh: 1: git: not found";

#[test]
fn no_edit_rests_on_a_guess_or_breaks_a_line() {
    let pins = "  a-2.0-r0:\n    breaks: world[a=1.0-r0]\n  a-doc-2.0-r0:\n    breaks: world[a-doc=1.0-r0]";
    let old_ruby = "widget requires Ruby version >= 2.3.0.";
    insta::assert_snapshot!(all(&[
        (
            "FROM alpine\nRUN apk add \\\n  # for the build\n  gcc \\\n && true\nRUN make",
            NO_HEADER,
            2
        ),
        ("FROM alpine\nRUN apk add a=1.0-r0 a-doc=1.0-r0", pins, 2),
        ("FROM ruby:2.1.6-slim\nRUN gem install widget", old_ruby, 1),
        ("FROM acme/ruby:2.2\nRUN gem install widget", old_ruby, 1),
        (
            "FROM ubuntu:23.04\nRUN apt-get install -y git",
            "E: Unable to locate package git",
            100
        ),
        (
            "FROM debian\nRUN apt-get upgrade -y && apt-get clean",
            " end of file on stdin at conffile prompt",
            100
        ),
    ]));
}

#[test]
fn no_edit_does_harm_further_on() {
    let copy = "FROM a\nCOPY . .\nRUN load app.json";
    let lacks = "load: app.json: No such file or directory";
    let key =
        "{\"private_key\": \"-----BEGIN PRIVATE KEY-----\\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\"}";
    let ignoring = |text, rules| {
        advice(
            copy,
            &[("app.json", text), (".dockerignore", rules)],
            lacks,
            1,
        )
    };
    let sdk = "error NETSDK1045: The current .NET SDK does not support targeting .NET 9.0.  Either target .NET 8.0 or lower, or use a version of the .NET SDK that supports .NET 9.0.";
    let denied =
        "E: Could not open lock file /var/lib/dpkg/lock-frontend - open (13: Permission denied)";
    insta::assert_snapshot!([
        ignoring(key, "*.json"),
        ignoring("{}", "# Credentials\n*.json"),
        ignoring("{}", "app.json"),
        all(&[
            ("FROM example.org/dotnet/aspnet:8.0\nFROM example.org/dotnet/sdk:8.0\nRUN dotnet build", sdk, 1),
            ("FROM debian:buster\nFROM rust:1.75-buster\nRUN cargo build", "feature `edition2024` is required", 101),
            ("FROM debian\nUSER app\nRUN apt-get install -y jq && mkdir cache", denied, 100),
        ])
    ].concat());
}

#[test]
fn common_slips_are_named() {
    let sources = [("src/App.tsx", ""), ("src/parts/Header.tsx", "")];
    let unresolved = "Could not resolve \"./parts/header\" from \"src/App.tsx\"";
    let script = [("s.sh", "#!/bin/sh -e\napt-get install -y jq\n")];
    let stray =
        "EBuilding dependency tree...\nReading state information...\n: Unable to locate package jq";
    insta::assert_snapshot!(
        [
            advice(
                "FROM node\nCOPY . .\nRUN vite build",
                &sources,
                unresolved,
                1
            ),
            advice("FROM debian\nCOPY s.sh /\nRUN /s.sh", &script, stray, 100),
            advice(
                "FROM debian\nCOPY s.sh /bin/\nRUN s.sh",
                &script,
                "/bin/sh: 1: s.sh: Permission denied",
                127
            ),
            all(&[
                (
                    "FROM debian\nRUN sudo make && sudo make install",
                    "/bin/sh: 1: sudo: not found",
                    127
                ),
                (
                    "FROM alpine\nRUN apt-get update",
                    "/bin/sh: apt-get: not found",
                    127
                ),
                (
                    "FROM debian\nRUN cd /app\nRUN cat list",
                    "cat: list: No such file or directory",
                    1
                ),
                (
                    "FROM example.org/ubi9/nodejs-20-minimal\nRUN git log",
                    NO_GIT,
                    127
                ),
            ])
        ]
        .concat()
    );
}

#[test]
fn what_is_missing_is_installed_in_the_file_s_own_style() {
    insta::assert_snapshot!(all(&[
        (
            "FROM debian:12\nRUN apt-get update && apt-get install -y gcc && rm -rf /var/lib/apt/lists/*\nRUN make",
            NO_HEADER,
            2
        ),
        (
            "FROM debian:12\nRUN apt-get update \\\n && apt-get install -y \\\n      gcc \\\n      make \\\n && make",
            NO_HEADER,
            2
        ),
        (
            "FROM alpine:3.22\nRUN apk add --no-cache gcc\nRUN make",
            NO_HEADER,
            2
        ),
        ("FROM rockylinux:9\n# build\nRUN make", NO_HEADER, 2),
        (
            "FROM python:3.13-slim\nWORKDIR /app\nCOPY . .\nUSER app\nRUN git describe",
            NO_GIT,
            127
        ),
        (
            "FROM debian:12 AS a\nRUN apt-get install -y curl\nFROM alpine\nRUN git describe",
            NO_GIT,
            127
        ),
        (
            "FROM alpine\nRUN apk add --virtual .build gcc && apk del .build\nRUN git describe",
            NO_GIT,
            127
        ),
        (
            "FROM debian:12\nRUN git describe && apt-get install -y curl",
            NO_GIT,
            127
        ),
        ("FROM vendor/image\nRUN make", NO_HEADER, 2),
        (
            "FROM debian:12\nRUN apt-get install -y git\nRUN git describe",
            NO_GIT,
            127
        ),
        (
            "FROM python:3.13\nRUN make",
            "a.c:1:10: fatal error: Python.h: No such file or directory",
            2
        ),
        (
            "FROM debian:12\nRUN sh /tmp/rustup.sh -y\nRUN cargo build",
            "/bin/sh: 1: cargo: not found",
            127
        ),
        (
            "FROM debian:12\nRUN frobnicate",
            "/bin/sh: 1: frobnicate: not found",
            127
        ),
        (
            "FROM node:22-alpine\nRUN npm ci",
            "gyp ERR! stack Error: Could not find any Python installation to use",
            1
        ),
        (
            "FROM ubuntu:24.04\nRUN ./configure",
            "No package 'libxml-2.0' found",
            1
        ),
    ]));
}

#[test]
fn installs_are_mended() {
    let get = "Get:1 http://example.org/debian InRelease\n";
    insta::assert_snapshot!(all(&[
        (
            "FROM debian:12\nRUN set -e; sudo apt-get install -y git",
            "E: Unable to locate package git",
            100
        ),
        (
            "FROM debian:12\nRUN apt-get update && rm -rf /var/lib/apt/lists/*\nRUN <<EOF\nset -e\n  apt-get install -y git\nEOF",
            "E: Unable to locate package git",
            100
        ),
        (
            "FROM debian:12\nRUN apt-get update && apt-get install -y netcat python-pip python3-pip",
            &format!(
                "{get}E: Package 'netcat' has no installation candidate\nE: Package 'python-pip' has no installation candidate"
            ),
            100
        ),
        (
            "FROM debian:12\nRUN apt-get update && apt-get install -y wdiget",
            &format!(
                "{get}However the following packages replace it:\n  widget\nE: Package 'wdiget' has no installation candidate"
            ),
            100
        ),
        (
            "FROM debian:12\nRUN apt-get update && apt-get install curl=7.1-1",
            &format!("{get}E: Version '7.1-1' for 'curl' was not found"),
            100
        ),
        (
            "FROM alpine\nRUN apk add curl=7.1-r0",
            "ERROR: unable to select packages:\n  curl-8.9.1-r2:\n    breaks: world[curl=7.1-r0]",
            1
        ),
        (
            "FROM python\nRUN pip install 'widget==1.1'",
            "ERROR: Could not find a version that satisfies the requirement widget==1.1 (from versions: 1.0, 1.2rc1, 1.2, 2.0)",
            1
        ),
        (
            "FROM fedora\nRUN dnf install git",
            "Is this ok [y/N]: Operation aborted.",
            1
        ),
        (
            "FROM debian:12\nRUN pip3 install a && python3 -m pip install b",
            "error: externally-managed-environment",
            1
        ),
        (
            "FROM debian:12\nRUN gpg --keyserver ha.pool.sks-keyservers.net --recv-keys AB12",
            "gpg: keyserver receive failed: No name",
            2
        ),
        (
            "FROM ruby\nRUN gem install rake --no-ri --no-rdoc",
            "ERROR:  While executing gem ... (OptionParser::InvalidOption)\n    invalid option: --no-ri",
            1
        ),
        (
            "FROM node:16\nRUN npm install -g npm@latest",
            "npm ERR! engine Not compatible with your version of node/npm: npm@11.0.0\nnpm ERR! notsup Actual:   {\"npm\":\"8.19.4\",\"node\":\"v16.20.2\"}",
            1
        ),
        (
            "FROM debian:12\nRUN curl -s https://example.org/a.tgz | tar xz",
            "gzip: stdin: not in gzip format",
            2
        ),
    ]));
}

#[test]
fn an_image_moves_to_the_nearest_tag_that_will_do() {
    let gone = |release| {
        format!(
            "E: The repository 'http://example.org/debian {release} Release' does not have a Release file."
        )
    };
    let engine = |range| {
        format!(
            "error next@14.0.0: The engine \"node\" is incompatible with this module. Expected version \"{range}\". Got \"16.20.2\""
        )
    };
    insta::assert_snapshot!(all(&[
        (
            "FROM debian:9-slim\nRUN apt-get update",
            &gone("stretch"),
            100
        ),
        (
            "FROM python:3.8.2-slim-buster\nRUN apt-get update",
            &gone("buster"),
            100
        ),
        (
            "FROM node:18-buster-slim\nRUN apt-get update",
            &gone("buster"),
            100
        ),
        (
            "FROM node:8\nCOPY . .\nRUN apt-get update",
            &gone("stretch"),
            100
        ),
        ("FROM node:6\nRUN apt-get update", &gone("jessie"), 100),
        (
            "FROM node:16-alpine3.14 AS a\nFROM node:16-alpine3.14\nRUN yarn",
            &engine("^18.17 || >=20"),
            1
        ),
        (
            "ARG NODE=16\nFROM node:${NODE}-bullseye\nRUN yarn",
            &engine(">= 12 < 15"),
            1
        ),
        ("FROM node:16@sha256:aa\nRUN yarn", &engine(">=18"), 1),
        ("FROM debian:12\nRUN yarn", &engine(">=18"), 1),
        (
            "FROM golang:1.22-bookworm\nRUN go build",
            "go: go.mod requires go >= 1.24 (running go 1.22.5; GOTOOLCHAIN=local)",
            1
        ),
        (
            "FROM python:3-slim\nRUN pip install a",
            "ModuleNotFoundError: No module named 'distutils'",
            1
        ),
        (
            "FROM maven:3.9-eclipse-temurin-17\nRUN mvn package",
            "[ERROR] Fatal error compiling: error: release version 21 not supported",
            1
        ),
    ]));
}

#[test]
fn the_way_that_a_step_runs_is_mended() {
    insta::assert_snapshot!(all(&[
        (
            "FROM debian:12\nRUN source /env && make",
            "/bin/sh: 1: source: not found",
            127
        ),
        (
            "FROM debian:12\nUSER app\nRUN apt-get update",
            "E: List directory /var/lib/apt/lists/partial is missing. - Acquire (13: Permission denied)",
            100
        ),
        (
            "ARG VERSION=1\nFROM debian:12\nRUN curl -fO https://example.org/$VERSION/a",
            "curl: (22) The requested URL returned error: 404",
            22
        ),
        (
            "FROM debian:12\nRUN mkdir /a/b",
            "mkdir: cannot create directory '/a/b': No such file or directory",
            1
        ),
        (
            "FROM debian:12\nRUN true && touch /a/b",
            "touch: cannot touch '/a/b': No such file or directory",
            1
        ),
    ]));
}

#[test]
fn the_project_s_files_say_why_one_is_missing() {
    let no_list =
        "ERROR: Could not open requirements file: [Errno 2] No such file or directory: 'deps.txt'";
    let pip = "FROM python\nWORKDIR /app\nCOPY . .\nRUN pip install -r deps.txt";
    let script = |text| [("s.sh", text)];
    let (call, not_found) = (
        "FROM alpine\nCOPY s.sh /\nRUN /s.sh",
        "/bin/sh: /s.sh: not found",
    );
    insta::assert_snapshot!(
        [
            advice(
                pip,
                &[("deps.txt", ""), (".dockerignore", "*.md\n*.txt\n")],
                no_list,
                1
            ),
            advice(
                &pip.replace("COPY . .\n", ""),
                &[("deps.txt", "")],
                no_list,
                1
            ),
            advice(pip, &[], no_list, 1),
            advice(
                "FROM a\nCOPY . .\nRUN cat .env",
                &[(".env", ""), (".dockerignore", ".env")],
                "cat: .env: No such file or directory",
                1
            ),
            advice(call, &script("#!/bin/sh\r\ntrue\r\n"), not_found, 127),
            advice(call, &script("#!/bin/bash\ntrue\n"), not_found, 127),
            advice(
                call,
                &script("#!/bin/sh\ntrue\n"),
                "/bin/sh: /s.sh: Permission denied",
                126
            ),
            advice(
                "FROM debian\nCOPY s.sh /\nRUN /s.sh",
                &script("#!/bin/sh -e\npushd /\n"),
                "/s.sh: 2: pushd: not found",
                127
            ),
            advice(
                "FROM debian\nCOPY s.sh /\nRUN /s.sh",
                &script("#!/bin/sh -e\napt-get update\napt-get install -y gcc\nmake\n"),
                NO_HEADER,
                2
            ),
        ]
        .concat()
    );
}

#[test]
fn the_error_s_place_is_led_back_to_the_project_and_annotated() {
    let project = Project::new(
        "FROM node\nWORKDIR /app\nCOPY web/ ./\nRUN npx tsc\n",
        &[("web/src/app.ts", "a\nb\nc\n")],
    );
    let output = "src/app.ts(2,7): error TS2322: Type 'string' is not assignable to type 'number'.";
    assert_eq!(
        project.failure(output, 2)["cause"]["location"],
        serde_json::json!({ "file": "web/src/app.ts", "line": 2, "column": 7 })
    );
    assert!(
        project
            .text(&["--format", "github"], output, 2)
            .contains("::error file=web/src/app.ts,line=2,col=7,")
    );

    let project = Project::new(
        "FROM python\nCOPY requirements.txt /r/\nRUN pip install -r /r/requirements.txt\n",
        &[("requirements.txt", "a\n# widget\nWidget==9\n")],
    );
    let failure = project.failure("ERROR: No matching distribution found for widget==9", 1);
    assert_eq!(failure["cause"]["location"]["line"], 3);
}

#[test]
fn a_failure_that_an_earlier_step_swallowed_is_mended_first() {
    let project = Project::new(
        "FROM debian\nRUN curl -fsS https://example.org/i.sh | sh\nRUN jq --version\n",
        &[],
    );
    let log = project
        .failed_log("/bin/sh: 1: jq: not found", 127)
        .replace(
            "#1 DONE",
            "#1 0.1 curl: (22) The requested URL returned error: 404\n#1 DONE",
        );
    let report = project.sandbox.json(&[], log);
    assert_eq!(report["warnings"][0]["location"]["line"], 2);
    assert!(
        report["failures"][0]["hints"][0]
            .as_str()
            .unwrap()
            .starts_with("mend `curl` on line 2 first")
    );
    assert_eq!(report["failures"][0]["edits"], Value::Array(Vec::new()));
}

#[test]
fn what_drifted_is_pinned_to_the_good_run_s_version() {
    let project = Project::new("FROM python\nRUN pip install tablekit && render\n", &[]);
    project.write(&[(
        "good.log",
        &project.passed_log("Successfully installed tablekit-1.9.0"),
    )]);
    let failure = project.failure_with(
        &["--baseline", "good.log"],
        "Successfully installed tablekit-2.0.0\nerror: tablekit has no rows",
        1,
    );
    assert_eq!(
        failure["edits"][0]["new"],
        "RUN pip install tablekit==1.9.0 && render"
    );
}

#[test]
fn an_edit_is_a_diff_for_people_and_a_fix_in_sarif() {
    let project = Project::new(
        "FROM debian:12\nRUN apt-get update && apt-get install -y gcc\nRUN make\n",
        &[],
    );
    let drawn =
        ["text", "markdown"].map(|format| project.text(&["--format", format], NO_HEADER, 2));
    insta::assert_snapshot!(drawn.join("\n"));
    let sarif: Value =
        serde_json::from_str(&project.text(&["--format", "sarif"], NO_HEADER, 2)).unwrap();
    let replacement =
        &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(
        replacement["deletedRegion"],
        serde_json::json!({ "startLine": 2, "startColumn": 1, "endLine": 3, "endColumn": 1 })
    );
    assert_eq!(
        replacement["insertedContent"]["text"],
        "RUN apt-get update && apt-get install -y gcc libzstd-dev\n"
    );
}

#[test]
fn no_edit_or_cause_repeats_a_secret() {
    let project = Project::new(
        "FROM debian\nRUN API_TOKEN=kq83Lm20xZ apt-get install git\n",
        &[],
    );
    let failure = project.failure("Do you want to continue? [Y/n] Abort.", 1);
    assert_eq!(
        (&failure["hints"][0], &failure["edits"]),
        (&"pass `-y` to `apt-get`".into(), &Value::Array(Vec::new()))
    );
    let failure = report(failed_step(
        "/bin/sh -c build",
        "error: unknown option --password=hunter2x",
        1,
    ));
    assert!(!failure.to_string().contains("hunter2x"), "{failure:#}");
}

#[test]
fn a_project_s_own_hint_comes_first() {
    let tools = "[[tool]]\nid = 'ship'\nprograms = ['ship']\n[[tool.hint]]\noutput = ['*no token*']\ntext = 'ask for a token'\n";
    let project = Project::new("FROM a\nRUN ship\n", &[(".runblame.toml", tools)]);
    assert_eq!(
        project.failure("ship: no token: 401 Unauthorized", 1)["hints"][0],
        "ask for a token"
    );
}
