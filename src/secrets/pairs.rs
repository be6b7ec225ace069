//! Values that follow a secret's name: in assignments, flags, headers, queries and settings files.

use bstr::ByteSlice;

use super::bytes::{
    ByteRange, LetterPairs, alphabetic_or, alphanumeric_or, ends_with_one_of, is_blank,
    is_line_break, is_one_of, is_quote, run_end, run_start, starts_with_one_of,
};
use super::names::{self, Secrecy};
use super::{structures, values};
use crate::grammar::lists::secrets::names::{HEADERS, QUERY_PARAMETERS, WORD_ENDINGS};
use crate::grammar::lists::secrets::values::{AUTHORIZATION_SCHEMES, CODE_STARTS};

/// A longer value is masked without being judged, so that no long stretch is read twice.
const MAX_JUDGED_BYTES: usize = 512;

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    /// `a=b`, `"a": b`, `<a>b`, `${a:-b}`.
    Binding,
    /// `a = b`, which is also how source code in an error message looks.
    SpacedEquals,
    /// `a: b`, which is also how an error message looks.
    Colon,
    Space,
}

/// The secret that follows the name whose last word is `word`.
pub fn value_after(text: &[u8], word: &ByteRange) -> Option<ByteRange> {
    let (joint, at) = joint(text, word.end)?;
    // Most words are followed by a space, so they are turned away by their last letters.
    static ENDS: LetterPairs = LetterPairs::NONE.and_ends(WORD_ENDINGS);
    let may_be_name =
        |word: &[u8]| ENDS.has(word.last_chunk()) && ends_with_one_of(word, WORD_ENDINGS);
    if joint == Joint::Space && !may_be_name(&text[word.clone()]) {
        return None;
    }
    let start = name_start(text, word.end);
    let pair = NamedValue {
        name: &text[start..word.end],
        before: &text[..start],
        joint,
    };
    let secrecy = pair.secrecy()?;
    if let Some(structure) = structures::read(text, at).filter(|_| joint != Joint::Space) {
        return (!structures::is_template(&text[structure.clone()])).then_some(structure);
    }
    let mut value = pair.read_value(text, at)?;
    if ends_with_one_of(pair.name, &["cookie"]) {
        while text[value.end..].starts_with(b"; ") {
            let Some(next) = values::read(text, value.end + 2, None) else {
                break;
            };
            value.end = next.end;
        }
    }
    let is_secret = value.len() > MAX_JUDGED_BYTES
        || secrecy.covers(&text[value.clone()]) && pair.is_setting(text, &value);
    is_secret.then_some(value)
}

fn name_start(text: &[u8], end: usize) -> usize {
    let start = run_start(text, end, alphanumeric_or(b"_-."));
    start + usize::from(text[..=start].ends_with(b"\\n") && start + 1 < end)
}

fn joint(text: &[u8], name_end: usize) -> Option<(Joint, usize)> {
    if !b" \t=:>\"'\\".contains(text.get(name_end)?) {
        return None;
    }
    let closed = run_end(text, name_end, |byte| b"\"'\\]".contains(&byte));
    let is_quoted = text[name_end..closed].iter().copied().any(is_quote);
    let at = run_end(text, closed, is_blank);
    let after = |length| run_end(text, at + length, is_blank);
    Some(match &text[at..] {
        [b'=', b'=', ..] | [b':', b':' | b'?' | b'+', ..] => return None,
        [b':', b'-' | b'=', ..] if at == name_end => (Joint::Binding, at + 2),
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => (Joint::SpacedEquals, after(2)),
        [b'=', ..] if at == closed => (Joint::Binding, at + 1),
        [b'=', ..] => (Joint::SpacedEquals, after(1)),
        [b':', ..] if is_quoted && matches!(text.get(after(1)), Some(b'"' | b'\'' | b'\\')) => {
            (Joint::Binding, after(1))
        }
        [b':', ..] => (Joint::Colon, after(1)),
        [b'>', ..] if text[..name_start(text, name_end)].ends_with(b"<") => {
            (Joint::Binding, at + 1)
        }
        rest if is_quoted && rest.starts_with(b"value=") => (Joint::Binding, at + "value=".len()),
        [b',', ..] if is_quoted => (Joint::Space, after(1)),
        _ if at > closed => (Joint::Space, at),
        _ => return None,
    })
}

struct NamedValue<'a> {
    name: &'a [u8],
    before: &'a [u8],
    joint: Joint,
}

impl NamedValue<'_> {
    fn secrecy(&self) -> Option<Secrecy> {
        match self.before.last() {
            Some(b'?' | b'&') if is_one_of(self.name, QUERY_PARAMETERS) => Some(Secrecy::Certain),
            Some(b'$') => None,
            // A test runner's verdict.
            _ if self.name == b"PASS" && self.joint == Joint::Colon => None,
            Some(b'/') if self.joint != Joint::Binding => None,
            _ if self.is_sql_password() => Some(Secrecy::Certain),
            _ => names::secrecy(self.name),
        }
    }

    fn is_sql_password(&self) -> bool {
        self.name.eq_ignore_ascii_case(b"by") && is_one_of(self.word_before(0), &["identified"])
    }

    /// `mysqladmin -u root password X`, and debconf's `mysql-server/root_password password X`.
    fn is_database_password(&self) -> bool {
        self.word_before(0).contains_str("/") && self.word_before(0).contains_str("pass")
            || (0..4).any(|skipped| self.word_before(skipped) == b"mysqladmin")
    }

    fn word_before(&self, skipped: usize) -> &[u8] {
        let line =
            &self.before[run_start(self.before, self.before.len(), |byte| !is_line_break(byte))..];
        let parts = line.rsplit(|&byte| is_blank(byte));
        let mut words = parts.filter(|word| !word.is_empty());
        words.nth(skipped).unwrap_or_default()
    }

    fn read_value(&self, text: &[u8], at: usize) -> Option<ByteRange> {
        let enclosing = self.opening_quote().filter(|quote| {
            self.joint == Joint::Binding && !text[self.before.len()..at].contains(quote)
        });
        let quote = usize::from(text.get(at).copied().is_some_and(is_quote));
        let first_word = run_end(text, at + quote, alphabetic_or(b"-"));
        let scheme = text[at..first_word].trim_start_with(|c| c == '"' || c == '\'');
        if text.get(first_word) == Some(&b' ') && is_one_of(scheme, AUTHORIZATION_SCHEMES) {
            return values::read(text, first_word + 1, None);
        }
        values::read(text, at, enclosing)
    }

    /// Tells a setting from a message or source code that only mentions the name.
    fn is_setting(&self, text: &[u8], span: &ByteRange) -> bool {
        let value = &text[span.clone()];
        let is_quoted = is_quote(text[span.start - 1]);
        let after = &text[run_end(text, span.end, is_blank)..];
        // In `passwd: user 'app' does not exist`, the quote opens a word and closes nothing.
        let opens_quote = matches!(text[span.end..], [b' ', quote, next, ..]
            if is_quote(quote) && !next.is_ascii_whitespace());
        let ends_line = !opens_quote
            && after
                .first()
                .is_none_or(|byte| b"\n\r#\"'\\>".contains(byte));
        let is_plain_word = value.iter().copied().all(alphabetic_or(b"_-."));
        match self.joint {
            Joint::Binding if is_quoted => true,
            Joint::Binding => {
                !(is_call(value)
                    || is_plain_word && matches!(after, [b',' | b')', ..]) && self.is_lower_case())
            }
            Joint::SpacedEquals => {
                is_quoted || (ends_line || values::looks_generated(value)) && !is_call(value)
            }
            Joint::Colon => {
                let is_spaced = is_quoted || is_blank(text[span.start - 1]);
                self.is_header()
                    || values::looks_generated(value)
                    || is_spaced
                        && ends_line
                        && (self.starts_line() || !is_plain_word && value.len() >= 6)
            }
            Joint::Space if value.starts_with(b"-") || value.starts_with(b">") => false,
            Joint::Space if self.name.starts_with(b"-") => true,
            Joint::Space => {
                let is_password = is_one_of(self.name, &["password", "requirepass"]);
                let sets =
                    |skipped| is_one_of(self.word_before(skipped), &["env", "set", "config"]);
                is_password
                    && (is_quoted
                        || self.starts_line() && ends_line
                        || self.word_before(1) == b"login"
                        || self.is_database_password())
                    || self.is_sql_password()
                    || sets(0)
                    || self.before.ends_with(b":") && sets(1)
                    || self.stands_alone()
                        && value.len() >= 16
                        && values::looks_generated(value)
                        && names::secrecy(self.name) == Some(Secrecy::Certain)
                    || is_one_of(self.name, &["bearer"])
            }
        }
    }

    fn opening_quote(&self) -> Option<u8> {
        self.before.last().copied().filter(|&byte| is_quote(byte))
    }

    fn is_lower_case(&self) -> bool {
        !self.name.starts_with(b"-") && !self.name.iter().any(u8::is_ascii_uppercase)
    }

    /// Not a package in a list, such as `base-passwd`.
    fn stands_alone(&self) -> bool {
        !self.name.contains(&b'-') && !is_one_of(self.name, &["passwd"])
    }

    fn is_header(&self) -> bool {
        let flag = self.word_before(usize::from(self.opening_quote().is_some()));
        let is_flag = |word: &[u8]| word == b"-H" || word.starts_with(b"--header");
        is_one_of(self.name, HEADERS) && self.name[0].is_ascii_uppercase()
            || is_flag(flag)
            || is_flag(self.word_before(0))
    }

    fn starts_line(&self) -> bool {
        let is_indent = |byte| b" \t-+".contains(&byte);
        let before = &self.before[..run_start(self.before, self.before.len(), is_indent)];
        matches!(before, [] | [.., b'\n' | b'"' | b'\''] | [.., b'\\', b'n'])
    }
}

/// `get_token()`, `os.environ["TOKEN"]`, `self.token`.
fn is_call(value: &[u8]) -> bool {
    let name = run_end(value, 0, alphabetic_or(b"_."));
    let inside = value.get(name + 1);
    let is_closed = inside.is_none_or(|&byte| is_quote(byte) || byte.is_ascii_lowercase());
    value[0].is_ascii_lowercase() && matches!(value.get(name), Some(b'(' | b'[')) && is_closed
        || starts_with_one_of(value, CODE_STARTS)
}
