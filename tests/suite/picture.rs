//! The README's picture is drawn from what its example prints.

use crate::common::{Sandbox, fixture};

const COLUMN: f64 = 8.4;
const ROW: usize = 19;

fn style(code: &str) -> String {
    let attribute = |code| match code {
        "1" => " font-weight=\"bold\"",
        "2" => " opacity=\".6\"",
        "31" => " fill=\"#ff7b72\"",
        "32" => " fill=\"#7ee787\"",
        "33" => " fill=\"#e3b341\"",
        "94" => " fill=\"#79c0ff\"",
        "0" | "" => "",
        other => panic!("no style for {other}"),
    };
    code.split(';').map(attribute).collect()
}

fn svg(coloured: &str) -> String {
    let (width, height) = (80.0 * COLUMN + 32.0, coloured.lines().count() * ROW + 28);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" fill=\"#e6edf3\" \
         font-family=\"ui-monospace,Menlo,Consolas,monospace\" font-size=\"14\">\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#0d1117\"/>\n"
    );
    for (row, line) in coloured.lines().enumerate() {
        svg += &format!(
            "<text x=\"16\" y=\"{}\" xml:space=\"preserve\">",
            28 + row * ROW
        );
        for piece in format!("m{line}").split("\x1b[") {
            let (code, text) = piece.split_once('m').unwrap();
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            svg.extend((!text.is_empty()).then(|| format!("<tspan{}>{text}</tspan>", style(code))));
        }
        svg += "</text>\n";
    }
    svg + "</svg>\n"
}

#[test]
fn the_readme_shows_what_its_example_prints() {
    let sandbox = Sandbox::new();
    for name in [
        "Dockerfile",
        "build.log",
        "good.txt",
        "ci/build.sh",
        "src/zlib.c",
        "src/zstd.c",
    ] {
        sandbox.write(name, std::fs::read(fixture("example").join(name)).unwrap());
    }
    let arguments = ["build.log", "--baseline", "good.txt", "--color", "always"];
    let done = sandbox
        .runblame()
        .env("COLUMNS", "80")
        .args(arguments)
        .unwrap();
    let (drawn, path) = (
        svg(&String::from_utf8_lossy(&done.stdout)),
        fixture("../docs/example.svg"),
    );
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(&path, &drawn).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        drawn,
        "run it with INSTA_UPDATE=always"
    );
}
