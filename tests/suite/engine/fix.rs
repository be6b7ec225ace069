//! `runblame fix`: builds that are broken on purpose, with real apt, pip, npm and gcc.

use std::os::unix::fs::PermissionsExt;
use std::sync::Once;

use super::project::{BUILD, Done, Project, assert_has};
use super::support;
use crate::project::git;

/// Adds Python wheels, an npm package and two archives to the mirror that `.ci/engine` made.
const IMAGE: &str = "runblame-test:debian-mirror";
const MIRROR: &str = r#"FROM runblame-test:debian-tools
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/mirror/wheels npm_config_offline=true npm_config_update_notifier=false
RUN <<"EOF" python3
import os, zipfile
os.makedirs("/mirror/wheels")
for version in "1.0", "1.2":
    with zipfile.ZipFile(f"/mirror/wheels/widget-{version}-py3-none-any.whl", "w") as wheel:
        info = f"widget-{version}.dist-info/"
        wheel.writestr("widget.py", "")
        wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: widget\nVersion: {version}\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "RECORD", "")
zipfile.ZipFile("/mirror/a.zip", "w").writestr("a", "a")
import tarfile
with tarfile.open("/mirror/a.tar.xz", "w:xz") as archive: archive.add("/etc/hostname")
with tarfile.open("/mirror/a.tar.bz2", "w:bz2") as archive: archive.add("/etc/hostname")
EOF
RUN mkdir /package && echo '{"name":"gadget","version":"1.0.0"}' >/package/package.json && tar czf /mirror/gadget.tgz -C / package
"#;

const UPDATE: &str = "RUN apt-get update";
const PACKAGE: &str = r#"{"name":"a","version":"1.0.0","scripts":{"build":"./build.sh"}}"#;
const LOCK: &str = r#"{"name":"a","version":"1.0.0","lockfileVersion":3,"packages":{"":{"name":"a","version":"1.0.0"}}}"#;

/// A file whose name ends in `*` is executable.
fn broken(instructions: &str, files: &[(&str, &str)]) -> Option<Project> {
    static BUILT: Once = Once::new();
    let project = Project::new("")?;
    BUILT.call_once(|| {
        project.sandbox.write("Dockerfile", MIRROR);
        let done = project.docker(&format!("docker build --network=host -t {IMAGE} ."));
        assert_eq!(done.code, Some(0), "{}", done.stderr);
    });
    project.sandbox.write(
        "Dockerfile",
        support::dockerfile(instructions).replace(support::BASE_IMAGE, IMAGE),
    );
    for (name, text) in files {
        let path = project.sandbox.write(name.trim_end_matches('*'), text);
        let mode = if name.ends_with('*') { 0o755 } else { 0o644 };
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }
    Some(project)
}

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.sandbox.project().join(name)).unwrap()
}

fn fix(project: &Project, options: &str) -> Done {
    project.runblame(&format!("fix {options}-- {BUILD}"))
}

/// The patch holds `added`, `git apply` takes it, and the whole build then passes.
#[track_caller]
fn mends(instructions: &str, files: &[(&str, &str)], added: &str) {
    let Some(project) = broken(instructions, files) else {
        return;
    };
    let done = fix(&project, "");
    assert_eq!(done.code, Some(0), "{}\n{}", done.stdout, done.stderr);
    assert!(
        done.stdout
            .lines()
            .any(|line| line.starts_with('+') && line.contains(added)),
        "{}",
        done.stdout
    );
    project.sandbox.write("../patch", done.stdout);
    git(&project.sandbox, &["apply", "../patch"]);
    let built = project.docker(BUILD);
    assert_eq!(built.code, Some(0), "{}", built.stderr);
}

macro_rules! mended {
    ($($name:ident: $instructions:expr, $files:expr => $added:expr;)*) => {$(
        #[test]
        fn $name() {
            mends(&$instructions, &$files, $added);
        }
    )*};
}

fn compile(header: &str) -> String {
    format!("echo '#include <{header}>' | gcc -E - >/dev/null")
}

mended! {
    a_command_with_no_install: "RUN jq --version", [] => "--no-install-recommends jq";
    a_command_with_an_install: format!("{UPDATE} && apt-get install -y tree\nRUN make --version"), [] => "tree make";
    a_command_in_a_list_of_lines: format!("{UPDATE} && apt-get install -y \\\n    tree \\\n && unzip -l /mirror/a.zip"), [] => "    unzip \\";
    a_command_under_another_user: "USER nobody\nRUN tree /mirror", [] => "--no-install-recommends tree";
    a_command_that_tar_runs: "RUN tar tf /mirror/a.tar.xz", [] => "xz-utils";
    a_command_in_a_script: "COPY s.sh /\nRUN /s.sh", [("s.sh*", "#!/bin/bash\nset -e\napt-get update\napt-get install -y tree\njq --version\n")] => "tree jq";
    a_header: format!("RUN {}", compile("zstd.h")), [] => "libzstd-dev";
    a_library_for_the_linker: "RUN echo 'int main(){}' | gcc -x c - -lyaml", [] => "libyaml-dev";
    a_module_of_pkg_config: format!("{UPDATE} && apt-get install -y pkg-config\nRUN pkg-config --cflags zlib"), [] => "zlib1g-dev";
    a_shared_library: "RUN python3 -c 'import ctypes; ctypes.CDLL(\"libmagic.so.1\")'", [] => "libmagic1";
    a_part_of_python: "RUN python3 -m venv /venv", [] => "python3-venv";
    no_update: "RUN apt-get install -y tree", [] => "apt-get update && apt-get install";
    lists_that_were_removed: format!("{UPDATE} && rm -rf /var/lib/apt/lists/*\nRUN set -e; apt-get install -y tree"), [] => "apt-get update; apt-get install";
    no_yes: format!("{UPDATE} && apt-get install jq"), [] => "install -y jq";
    a_pin_of_apt: format!("{UPDATE} && apt-get install -y tree=1.0-1"), [] => "-y tree";
    a_renamed_package: format!("{UPDATE} && apt-get install -y libreadline-gplv2-dev"), [] => "libreadline-dev";
    apt_as_another_user: format!("USER nobody\n{UPDATE}"), [] => "USER root";
    pep_668: "RUN pip install widget", [] => "--break-system-packages";
    a_pin_of_pip: "RUN pip install --target /t widget==1.1", [] => "widget==1.2";
    a_pin_in_requirements: "COPY requirements.txt /\nRUN pip install --target /t -r requirements.txt", [("requirements.txt", "# app\nwidget==1.1\n")] => "widget==1.2";
    an_option_that_pip_dropped: "RUN pip install --process-dependency-links --target /t widget", [] => "pip install --target";
    requirements_before_their_copy: "WORKDIR /app\nRUN pip install --target /t -r requirements.txt\nCOPY . .", [("requirements.txt", "widget\n")] => "COPY requirements.txt ./";
    requirements_that_are_ignored: "WORKDIR /app\nCOPY . .\nRUN pip install --target /t -r requirements.txt", [("requirements.txt", "widget\n"), (".dockerignore", "*.txt\n")] => "!requirements.txt";
    a_lock_file_that_is_not_copied: "WORKDIR /app\nCOPY package.json .\nRUN npm ci", [("package.json", PACKAGE), ("package-lock.json", LOCK)] => "COPY package-lock.json ./";
    npm_before_its_manifest: "WORKDIR /app\nRUN npm install\nCOPY . .", [("package.json", PACKAGE)] => "COPY package.json ./";
    npm_as_another_user: "ENV HOME=/tmp\nUSER nobody\nRUN npm install -g /mirror/gadget.tgz", [] => "USER root";
    a_copy_of_an_ignored_file: "COPY dist /dist", [("dist/a", ""), (".dockerignore", "dist\n")] => "!dist";
    a_missing_run_bit: "COPY s.sh /\nRUN /s.sh", [("s.sh", "#!/bin/sh\n")] => "chmod +x /s.sh";
    a_missing_run_bit_in_a_mount: "RUN --mount=type=bind,target=/m /m/s.sh", [("s.sh", "#!/bin/sh\n")] => "/bin/sh /m/s.sh";
    crlf_in_a_script: "COPY s.sh /\nRUN /s.sh", [("s.sh*", "#!/bin/sh\r\ntrue\r\n")] => "#!/bin/sh";
    bash_in_a_step: "RUN source /dev/null", [] => "SHELL [\"/bin/bash\"";
    bash_in_a_script: "COPY s.sh /\nRUN /s.sh", [("s.sh*", "#!/bin/sh\nlist=(a b)\n")] => "#!/bin/bash";
    bash_in_a_script_that_sh_is_given: "COPY s.sh /\nRUN sh /s.sh", [("s.sh", "#!/bin/bash\nset -e\npushd /\n")] => "RUN bash /s.sh";
    mkdir_without_parents: "RUN mkdir /a/b/c", [] => "mkdir -p";
    mkdir_of_what_is_there: "RUN mkdir /opt && ls /opt", [] => "mkdir -p";
    a_redirection_into_no_folder: "RUN echo a >/etc/app/conf", [] => "mkdir -p /etc/app &&";
    an_argument_of_another_stage: format!("ARG TO=/x\nFROM {IMAGE}\nRUN mkdir \"$TO\""), [] => "ARG TO=/x";
    a_question_of_unzip: format!("{UPDATE} && apt-get install -y unzip\nRUN touch a && unzip /mirror/a.zip"), [] => "unzip -o";
    three_faults_in_a_row: format!("RUN mkdir /a/b && tar tf /mirror/a.tar.bz2 && {}", compile("zlib.h")), [] => "bzip2 zlib1g-dev";
}

#[test]
fn write_applies_only_a_patch_that_passed() {
    let Some(project) = broken("RUN mkdir /a/b && false", &[]) else {
        return;
    };
    let before = read(&project, "Dockerfile");
    let done = fix(&project, "--write ");
    assert_eq!(
        (done.code, read(&project, "Dockerfile")),
        (Some(1), before.clone())
    );
    assert_has(&done.stdout, "+RUN mkdir -p /a/b");
    assert_has(&done.stderr, "still fails");

    // Only the failed step has to pass, and the file keeps its line ends.
    let before = before
        .replace(" && false", "\nRUN false")
        .replace('\n', "\r\n");
    project.sandbox.write("Dockerfile", &before);
    assert_eq!(fix(&project, "--write ").code, Some(0));
    assert_eq!(
        read(&project, "Dockerfile"),
        before.replace("mkdir", "mkdir -p")
    );
}

#[test]
fn write_refuses_a_file_that_changed_meanwhile() {
    let Some(project) = broken("RUN mkdir /a/b && sleep 2", &[]) else {
        return;
    };
    let mut command = project.sandbox.process();
    let command = command
        .args(format!("fix --write -- {BUILD}").split(' '))
        .stderr(std::process::Stdio::piped());
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()))
        .map(Result::unwrap);
    lines.find(|line| line.contains("RUN mkdir -p")).unwrap();
    project.sandbox.write("Dockerfile", "edited");
    assert_has(&String::from_iter(lines), "has changed since it was read");
    assert_eq!(
        (child.wait().unwrap().code(), read(&project, "Dockerfile")),
        (Some(2), "edited".into())
    );
}

#[test]
fn nothing_is_tagged_and_compose_works_too() {
    let Some(project) = broken(
        "COPY s.sh /\nRUN /s.sh",
        &[("s.sh*", "#!/bin/sh\nmkdir /a/b\n")],
    ) else {
        return;
    };
    let tag = format!("runblame-test:{}", support::unique());
    assert_eq!(
        project.runblame(&format!("fix -- {BUILD} -t {tag}")).code,
        Some(0)
    );
    assert_ne!(
        project.docker(&format!("docker image inspect {tag}")).code,
        Some(0)
    );
    project.add_compose_file("");
    let done = project.runblame("fix --write -- docker compose build");
    assert_eq!(
        (done.code, read(&project, "s.sh")),
        (Some(0), "#!/bin/sh\nmkdir -p /a/b\n".into()),
        "{}",
        done.stderr
    );
}
