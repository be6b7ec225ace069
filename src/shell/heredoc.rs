//! Where a heredoc ends, which BuildKit and the shells agree on.

pub fn ends_heredoc(line: &str, name: &str, strips_tabs: bool) -> bool {
    let line = line.trim_end_matches(['\r', '\n']);
    // A web page turns the tabs before the name into a space.
    (if strips_tabs { line.trim_start() } else { line }) == name
}
