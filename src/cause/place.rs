//! The file and line that an error points at.

use std::sync::LazyLock;

use super::lines::{Line, Role, around};
use super::model::Place;
use crate::grammar::lists::causes::{LIBRARY_FILES, PLACES, PLACES_ALONE};
use crate::text::base_name;
use crate::text::template::{Pairs, Template, value};

const MAX_FRAMES: usize = 80;
/// Node puts the place, the source line and a caret above the error.
const HEADING_REACH: usize = 3;

static IN_ERRORS: LazyLock<Vec<Template>> = LazyLock::new(|| templates(PLACES));
static LIBRARIES: LazyLock<Vec<Template>> = LazyLock::new(|| templates(LIBRARY_FILES));
static ALONE: LazyLock<Vec<Template>> = LazyLock::new(|| templates(PLACES_ALONE));

fn templates(list: &[&'static str]) -> Vec<Template<'static>> {
    list.iter().map(|it| Template::new(it)).collect()
}

/// With the index of the line that names it. The project's own code comes before a library's.
pub fn of(lines: &[Line], at: usize) -> Option<(usize, Place)> {
    let places = all(lines, at);
    let own = places.iter().find(|(_, place)| !is_library(place));
    own.or(places.first()).cloned()
}

/// Innermost first: in the error itself, on a line of its own beside it, and in its stack trace.
pub fn all(lines: &[Line], at: usize) -> Vec<(usize, Place)> {
    let is_in_trace = |&it: &usize| matches!(lines[it].role, Role::Frame | Role::Excerpt);
    let above = (0..at).rev().take(MAX_FRAMES).take_while(is_in_trace);
    let below = (at + 1..lines.len())
        .take(MAX_FRAMES)
        .take_while(is_in_trace);
    let frames = above
        .chain(below)
        .filter(|&it| lines[it].role == Role::Frame);
    let beside = around(lines, at, HEADING_REACH).filter(|&it| it < at + 2);
    let named = |it: usize, templates| Some((it, named(&lines[it], templates)?));
    let mut places = Vec::from_iter(named(at, &IN_ERRORS));
    places.extend(beside.filter_map(|it| named(it, &ALONE)));
    // Node's own frames have no folder, and a long trace starts in libraries that say nothing.
    let tells = |(it, place): &(usize, Place)| {
        !lines[*it].text.starts_with("at ") || place.path.contains('/') && !is_library(place)
    };
    places.extend(frames.filter_map(|it| named(it, &IN_ERRORS)).filter(tells));
    places
}

fn named(line: &Line, templates: &[Template<'static>]) -> Option<Place> {
    templates.iter().find_map(|template| {
        let values = line.captures(template)?;
        let number = |name| value(&values, name)?.parse().ok();
        let path = value(&values, "path")?.trim_start_matches("file://");
        is_file_name(path).then_some(Place {
            path: path.to_owned(),
            line: number("line")?,
            column: number("column"),
        })
    })
}

/// Times, addresses and versions also have numbers after colons.
fn is_file_name(path: &str) -> bool {
    let name = base_name(path);
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    let is_typed = extension.is_some_and(|it| it.starts_with(char::is_alphabetic));
    (is_typed || name.ends_with("file") || path.starts_with('<')) && !path.contains("://")
}

pub fn is_library(place: &Place) -> bool {
    let pairs = Pairs::of(&place.path);
    LIBRARIES
        .iter()
        .any(|it| it.captures(&place.path, &pairs).is_some())
}
