//! Cuts a stream of text into lines.

use std::io::{ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::Error;
use crate::log::cuts;
use crate::log::reader::LogReader;
use crate::log::unwrap::Chain;

/// The buffer starts small, because most inputs are a few pasted lines.
const FIRST_BUFFER: usize = 8 << 10;
const USUAL_BUFFER: usize = 128 << 10;
/// A longer line is read as several.
const MAX_LINE_BYTES: usize = 2 << 20;

pub fn read(source: impl Read, reader: &mut LogReader) -> Result<(), Error> {
    let mut source = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let (mut buffer, mut held) = (vec![0; FIRST_BUFFER], 0);
    let mut chain = Chain::default();
    loop {
        let count = match source.read(&mut buffer[held..]) {
            Ok(0) => break,
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        let (mut start, filled) = (0, held + count);
        for end in memchr::memchr_iter(b'\n', &buffer[held..filled]) {
            chain.line(&buffer[start..held + end], reader);
            start = held + end + 1;
        }
        if filled - start >= MAX_LINE_BYTES {
            let end = start + cuts::split_point(&buffer[start..filled]);
            chain.line(&buffer[start..end], reader);
            start = end;
        }
        if start > 0 {
            buffer.copy_within(start..filled, 0);
        }
        held = filled - start;
        if filled == buffer.len() && (filled < USUAL_BUFFER || held > filled / 2) {
            buffer.resize(filled * 2, 0);
        }
        if !reader.drafts().make_room(count) {
            return Err(Error::TooManySteps);
        }
    }
    if held > 0 {
        chain.line(&buffer[..held], reader);
    }
    chain.end_file(reader);
    Ok(())
}
