//! Cuts a stream of text into lines.

use std::io::{ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Error;
use crate::log::Reader;

/// The buffer starts small, because most inputs are a few pasted lines.
const FIRST_BUFFER: usize = 8 << 10;
const USUAL_BUFFER: usize = 128 << 10;
/// A longer line is read as several.
const LONGEST_LINE: usize = 2 << 20;

pub fn read(source: impl Read, reader: &mut Reader) -> Result<(), Error> {
    let mut source = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let (mut buffer, mut held) = (vec![0; FIRST_BUFFER], 0);
    loop {
        let count = match source.read(&mut buffer[held..]) {
            Ok(0) => break,
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        let (mut start, filled) = (0, held + count);
        for end in memchr::memchr_iter(b'\n', &buffer[held..filled]) {
            reader.line(&buffer[start..held + end]);
            start = held + end + 1;
        }
        if filled - start >= LONGEST_LINE {
            reader.line(&buffer[start..filled]);
            start = filled;
        }
        if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
        held = filled - start;
        if filled == buffer.len() && (filled < USUAL_BUFFER || held > filled / 2) {
            buffer.resize(filled * 2, 0);
        }
        if !reader.make_room(count) {
            return Err(Error::TooManySteps);
        }
    }
    if held > 0 {
        reader.line(&buffer[..held]);
    }
    reader.end_file();
    Ok(())
}
