//! What a line's wording says, whichever tool printed it.

use super::pattern::ByteSet;

/// Long lines are compiler commands and file lists, whose words mean nothing.
const MAX_BYTES_READ: usize = 400;

/// Whether a line reads like the report of a failure.
pub fn sounds_like_error(line: &str) -> bool {
    let line = line[..line.floor_char_boundary(MAX_BYTES_READ)].trim_start();
    let is_stack_frame = line.starts_with("at ")
        && line
            .trim_end_matches([')', ' ', '{'])
            .ends_with(|last: char| last.is_ascii_digit())
        && line.contains(':');
    if is_stack_frame || line.starts_with("E: ") || line.starts_with("** (") {
        return true;
    }
    let (mut previous, mut buffer) = ([0; 16], [0; 16]);
    let mut previous_length = 0;
    // Words inside paths, options and package names stay attached to them, and so match nothing.
    const ENDS_WORD: ByteSet = ByteSet::of(b" :,;()[]!\t");
    let words = line.as_bytes().split(|&byte| ENDS_WORD.has(byte));
    for (index, mut word) in words.filter(|word| !word.is_empty()).enumerate() {
        while let [rest @ .., b'.'] = word {
            word = rest;
        }
        if word.len() > 5
            && (word.ends_with(b"Error") || word.ends_with(b"Exception"))
            && !word.contains(&b'/')
        {
            return true;
        }
        let Some(lower) = buffer.get_mut(..word.len()) else {
            previous_length = 0;
            continue;
        };
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        match (&previous[..previous_length], &*lower) {
            (
                _,
                b"warn" | b"warning" | b"w" | b"note" | b"notice" | b"checking" | b"deprecation"
                | b"debconf",
            ) if index < 2 => return false,
            (b"0" | b"no" | b"without", b"error" | b"errors" | b"failed" | b"failures") => {}
            (
                _,
                b"error" | b"errors" | b"err" | b"fatal" | b"failed" | b"failure" | b"fail"
                | b"cannot" | b"can't" | b"couldn't" | b"unable" | b"denied" | b"invalid"
                | b"illegal" | b"unrecognized" | b"unrecognised" | b"unexpected" | b"unsupported"
                | b"exception" | b"traceback" | b"aborted" | b"aborting" | b"panic" | b"panicked"
                | b"refused" | b"killed" | b"segmentation" | b"undefined" | b"unterminated"
                | b"forbidden" | b"unauthorized" | b"mismatch",
            )
            | (
                b"not",
                b"found" | b"exist" | b"permitted" | b"supported" | b"recognized" | b"allowed"
                | b"match" | b"in",
            )
            | (b"could" | b"can", b"not")
            | (b"no", b"such" | b"space" | b"module")
            | (b"timed", b"out")
            | (b"already" | b"file", b"exists")
            | (
                b"unknown" | b"bad" | b"missing",
                b"option" | b"command" | b"flag" | b"argument" | b"user" | b"group" | b"operand"
                | b"address" | b"required",
            ) => return true,
            (_, b"usage") if index == 0 => return true,
            _ => {}
        }
        previous_length = word.len();
        std::mem::swap(&mut previous, &mut buffer);
    }
    false
}

/// The program in `program: message`.
pub fn speaker(line: &str) -> Option<&str> {
    let end = line
        .bytes()
        .take(80)
        .position(|byte| matches!(byte, b':' | b' '))?;
    let name = line[..end].rsplit('/').next()?.split('[').next()?;
    (line.as_bytes()[end] == b':' && !name.is_empty()).then_some(name)
}
