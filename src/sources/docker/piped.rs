//! What a build command reads on its standard input.

use std::io::{self, Read};

use super::command::BuildCommand;

/// More than any Dockerfile, bake file or Compose file. What is longer is a context.
const MAX_DEFINITION_BYTES: u64 = 4 << 20;

/// The start of standard input, when the build reads its definition or its context there.
#[derive(Debug, Default)]
pub struct Piped(pub(super) Option<Vec<u8>>);

impl Piped {
    pub fn read(command: &BuildCommand) -> io::Result<Self> {
        if !command.reads_stdin() {
            return Ok(Self(None));
        }
        let mut start = Vec::new();
        io::stdin()
            .take(MAX_DEFINITION_BYTES)
            .read_to_end(&mut start)?;
        Ok(Self(Some(start)))
    }

    pub(super) fn is_whole(&self) -> bool {
        self.bytes().len() < MAX_DEFINITION_BYTES as usize
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }

    /// `None` for an archive.
    pub(super) fn text(&self) -> Option<String> {
        let is_text = self.is_whole() && !self.bytes().contains(&0);
        is_text.then(|| String::from_utf8_lossy(self.bytes()).into_owned())
    }
}
