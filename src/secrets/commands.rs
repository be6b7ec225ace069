//! Secrets that only the command around them gives away: `mysql -pX`, `echo X | chpasswd`.

use bstr::ByteSlice;

use self::Rule::{Argument, Curl, Echo, Flag};
use super::arguments::CommandLine;
use super::bytes::{ByteRange, LetterPairs, is_line_break, is_one_of, starts_with_one_of};
use super::values;
use crate::grammar::lists::secrets::commands as lists;
use crate::shell::xtrace::TraceLine;

const MAX_RECORD_BYTES: usize = 4096;

#[derive(Clone, Copy)]
enum Rule {
    /// `-p X` or `-pX`, for any of these letters.
    Flag(&'static [u8]),
    /// Finds the one argument that is secret.
    Argument(fn(&CommandLine) -> Option<ByteRange>),
    /// `-u user:X`.
    Curl,
    /// Prints what the next command reads as a password.
    Echo,
}

const RULES: [(&[&str], Rule); 15] = [
    // A lone `-p` prompts.
    (lists::JOINED_P, Argument(|it| it.joined_flag_value(b'p'))),
    (lists::SMALL_P, Flag(b"p")),
    (lists::CAPITAL_P, Flag(b"P")),
    (lists::SMALL_W, Flag(b"w")),
    (&["redis"], Flag(b"a")),
    (&["nuget"], Flag(b"pk")),
    (&["keygen"], Flag(b"NP")),
    (&["curl"], Curl),
    (&["htpasswd"], Argument(|it| it.batch_password())),
    (&["login"], Argument(|it| it.login_password())),
    (
        &["chpasswd"],
        Argument(|it| it.after_colon(it.here_string()?)),
    ),
    (&["stdin"], Argument(|it| it.value(it.here_string()?, 0))),
    (&["echo", "printf"], Echo),
    (&["config"], Argument(|it| it.configured_credential())),
    (&["bundle"], Argument(|it| it.gem_source_password())),
];

static STARTS: LetterPairs = {
    let (mut starts, mut rules) = (LetterPairs::NONE, RULES.as_slice());
    while let [(names, _), rest @ ..] = rules {
        (starts, rules) = (starts.and_starts(names), rest);
    }
    starts
};

#[derive(Default)]
pub struct Commands {
    /// Each rule reads each byte once, however often its command's name is repeated.
    read_until: [usize; RULES.len()],
}

impl Commands {
    pub fn visit(&mut self, text: &[u8], word: &ByteRange, found: &mut Vec<ByteRange>) {
        if !STARTS.has(text[word.start..].first_chunk()) {
            return;
        }
        let rest = &text[word.end..];
        let [b' ' | b'\t' | b'"', rest @ ..] = rest.strip_prefix(b"-cli").unwrap_or(rest) else {
            return;
        };
        let is_word = |name: &&str| name.as_bytes() == &text[word.clone()];
        let slot = RULES
            .iter()
            .position(|(names, _)| names.iter().any(is_word));
        let Some(slot) = slot.filter(|&slot| self.read_until[slot] <= word.start) else {
            return;
        };
        let command = CommandLine::read(text, text.len() - rest.len());
        self.read_until[slot] = command.end;
        let (_, rule) = RULES[slot];
        let flag = |&letter: &u8| command.flag_value(letter);
        let mut secrets = match rule {
            Flag(letters) => letters.iter().filter_map(flag).collect(),
            Argument(find) => Vec::from_iter(find(&command)),
            Curl => command.curl_passwords(),
            Echo => command.piped_passwords(word.start),
        };
        secrets.retain(|secret| !values::is_harmless(&text[secret.clone()]));
        found.extend(secrets);
    }
}

/// The last line of `text`, if it traces one side of a pipe that may carry a password.
pub fn half_of_a_pipe(text: &str) -> Option<&str> {
    let line = text.trim_end().rsplit('\n').next()?;
    let command = traced(line.as_bytes())?;
    let prints = starts_with_one_of(command, &["echo ", "printf "]);
    (prints || stdin_secret(command).is_some()).then_some(line)
}

fn traced(line: &[u8]) -> Option<&[u8]> {
    let line = str::from_utf8(line).ok();
    let line = line.filter(|line| line.len() < MAX_RECORD_BYTES)?;
    Some(TraceLine::parse(line)?.command.as_bytes())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum StdinSecret {
    Password,
    UserAndPassword,
}

/// What a command takes from its standard input, if that is a secret.
fn stdin_secret(command: &[u8]) -> Option<StdinSecret> {
    let mut previous: &[u8] = b"";
    command.fields().find_map(|word| {
        let name = word.rsplit_str("/").next()?;
        let word = name.trim_end_with(|c| "\"')".contains(c));
        match (std::mem::replace(&mut previous, word), word) {
            (_, b"chpasswd") => Some(StdinSecret::UserAndPassword),
            (b"sudo", b"-S") => Some(StdinSecret::Password),
            (b"" | b"sudo", _) if is_one_of(word, lists::PASSWORD_READERS) => {
                Some(StdinSecret::Password)
            }
            _ if is_one_of(word, lists::STDIN_FLAGS) => Some(StdinSecret::Password),
            _ => None,
        }
    })
}

impl CommandLine<'_> {
    fn curl_passwords(&self) -> Vec<ByteRange> {
        let password = |(index, argument)| {
            let word = self.word(argument);
            let takes_next = match word {
                b"--user" | b"--proxy-user" => true,
                [b'-', letters @ .., b'u' | b'U'] => letters.iter().all(u8::is_ascii_alphabetic),
                _ => false,
            };
            if !takes_next {
                let is_joined = word.starts_with(b"-u") || word.starts_with(b"--user=");
                return self.after_colon(argument).filter(|_| is_joined);
            }
            let credentials = self.arguments.get(index + 1)?;
            match self.word(credentials) {
                // `-u KEY:` is how an API takes a key as the user name.
                [key @ .., b':'] if values::looks_generated(key) => self.value(credentials, 0),
                _ => self.after_colon(credentials),
            }
        };
        let arguments = self.arguments.iter().enumerate();
        arguments.filter_map(password).collect()
    }

    /// `htpasswd -b file user X`.
    fn batch_password(&self) -> Option<ByteRange> {
        let is_operand = |argument: &&ByteRange| !self.word(argument).starts_with(b">");
        let words = self.arguments.iter().take_while(is_operand);
        let mut texts = words.clone().map(|argument| self.word(argument));
        let is_batch = texts.any(|word| word.starts_with(b"-") && word.contains(&b'b'));
        self.value(words.last().filter(|_| is_batch)?, 0)
    }

    /// `poetry config http-basic.name user X`.
    fn configured_credential(&self) -> Option<ByteRange> {
        let (value, keys) = self.arguments.split_last()?;
        let is_named = |kind: &&str| keys.iter().any(|key| self.word(key).contains_str(kind));
        lists::CREDENTIAL_SETTINGS.iter().copied().find(is_named)?;
        self.value(value, 0)
    }

    /// `bundle config host user:X`.
    fn gem_source_password(&self) -> Option<ByteRange> {
        let [verb, .., host, credentials] = &self.arguments[..] else {
            return None;
        };
        self.after_colon(credentials)
            .filter(|_| self.word(verb) == b"config" && self.word(host).contains(&b'.'))
    }

    /// `docker login -p X`, `cargo login X`.
    fn login_password(&self) -> Option<ByteRange> {
        self.flag_value(b'p').or_else(|| self.lone_token())
    }

    fn lone_token(&self) -> Option<ByteRange> {
        let [argument] = &self.arguments[..] else {
            return None;
        };
        let word = self.word(argument);
        self.value(argument, 0)
            .filter(|_| word.len() >= 20 && !word.contains(&b'.') && values::looks_generated(word))
    }

    /// The `X` of `<<< X`.
    fn here_string(&self) -> Option<&ByteRange> {
        let index = self.position(|word| word == b"<<<")?;
        self.arguments.get(index + 1)
    }

    fn piped_passwords(&self, start: usize) -> Vec<ByteRange> {
        let is_option = |word: &[u8]| matches!(word, [b'-', _] | [b'%', b's', ..]);
        let mut printed = Vec::from_iter(&self.arguments);
        printed.retain(|argument| !is_option(self.word(argument)));
        let stdin_secret = match self.text[self.end..] {
            [b'|', next, ..] if next != b'|' => {
                let next = Self::read(self.text, self.end + 1);
                next.arguments
                    .first()
                    .and_then(|first| stdin_secret(&self.text[first.start..next.end]))
            }
            _ if printed.len() == 1 => self.traced_neighbour(start),
            _ => None,
        };
        let password = |argument| match stdin_secret? {
            StdinSecret::Password => self.value(argument, 0),
            StdinSecret::UserAndPassword
                if printed.len() == 2 && !self.word(argument).contains(&b':') =>
            {
                self.value(argument, 0).filter(|_| argument == printed[1])
            }
            StdinSecret::UserAndPassword => self.after_colon(argument),
        };
        printed.iter().copied().filter_map(password).collect()
    }

    /// A trace shows the two sides of a pipe on lines of their own, in either order.
    fn traced_neighbour(&self, start: usize) -> Option<StdinSecret> {
        let before = self.text[..start]
            .strip_suffix(b"+ ")?
            .trim_end_with(|c| c == '+');
        if before.last().is_some_and(|&byte| !is_line_break(byte)) {
            return None;
        }
        let next = self.text[self.end..].lines().nth(1);
        let neighbours = next.into_iter().chain(before.lines().next_back());
        neighbours.filter_map(traced).find_map(stdin_secret)
    }
}
