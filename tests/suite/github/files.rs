//! Script files and file changes, fetched at each run's commit.

use super::server::Run;
use super::{Scene, job};
use crate::project::Project;

#[test]
fn the_script_and_its_edit_come_from_the_commits_and_not_from_the_disk() {
    let dockerfile = "FROM base\nCOPY ci /ci\nRUN /ci/setup.sh\n";
    let script = |folder: &str| format!("#!/bin/sh\nset -ex\nmkdir -p {folder}\ncp a /opt/app/\n");
    let logs = Project::new(dockerfile, &[]);
    let run = |id, conclusion, log: String, folder| Run {
        id,
        branch: "main",
        source: super::REPOSITORY,
        base: None,
        attempts: vec![vec![job("image", conclusion, &log)]],
        files: vec![
            ("Dockerfile".into(), dockerfile.into()),
            ("ci/setup.sh".into(), script(folder)),
        ],
    };
    let output = "+ mkdir -p /opt/ap\n+ cp a /opt/app/\ncp: cannot create regular file '/opt/app/': Not a directory";
    let scene = Scene::with([
        run(1, "success", logs.passed_log(""), "/opt/app"),
        run(2, "failure", logs.failed_log(output, 1), "/opt/ap"),
    ]);
    scene
        .sandbox
        .write("ci/setup.sh", "#!/bin/sh\nsomething else\n");
    let failure = &scene.report(&scene.url("2"))["failures"][0];
    let (frame, change) = (&failure["inside"][0], &failure["changes"][0]);
    assert_eq!(
        (&frame["file"], &frame["line"], &frame["certainty"]),
        (&"ci/setup.sh".into(), &4.into(), &"proven".into())
    );
    assert_eq!(
        (&change["subject"], &change["before"], &change["after"]),
        (&"ci/setup.sh".into(), &"/opt/app".into(), &"/opt/ap".into())
    );
}
