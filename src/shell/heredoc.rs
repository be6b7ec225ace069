//! Where a heredoc ends, which BuildKit and the shells agree on.

pub fn ends_heredoc(line: &str, name: &str, strips_tabs: bool) -> bool {
    let line = line.trim_end_matches(['\r', '\n']);
    // A web page turns the tabs before the name into a space.
    let indented = || {
        line.strip_prefix(' ')
            .unwrap_or(line.trim_start_matches('\t'))
    };
    (if strips_tabs { indented() } else { line }) == name
}
