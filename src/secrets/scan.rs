//! One pass over a text's words, offering each to the rules. No rule returns a line break.

use super::bytes::{ByteRange, run_end};
use super::commands::Commands;
use super::private_keys::Blocks;
use super::{pairs, tokens, urls};

pub fn secrets(text: &[u8]) -> Vec<ByteRange> {
    let mut found = Vec::new();
    let mut commands = Commands::default();
    let mut blocks = Blocks::default();
    let mut at = 0;
    while let Some(word) = next_word(text, at) {
        commands.visit(text, &word, &mut found);
        blocks.visit(text, &word, &mut found);
        let secret = tokens::starting_at(text, word.start)
            .or_else(|| urls::credentials(text, &word))
            .or_else(|| urls::channel_token(text, &word))
            .or_else(|| pairs::value_after(text, &word));
        // Skipping what was found keeps the pass linear.
        at = secret
            .as_ref()
            .map_or(word.end, |secret| secret.end.max(word.end));
        found.extend(secret);
    }
    found
}

/// The next run of letters and digits. The `n` of a written `\n` is no part of it.
fn next_word(text: &[u8], from: usize) -> Option<ByteRange> {
    let mut start = from + text[from..].iter().position(u8::is_ascii_alphanumeric)?;
    let end = run_end(text, start, |byte| byte.is_ascii_alphanumeric());
    if end - start > 1 && text[..=start].ends_with(b"\\n") {
        start += 1;
    }
    Some(start..end)
}
