//! Secrets that only the command around them gives away: `mysql -pX`, `echo X | chpasswd`.

use bstr::ByteSlice;

use super::arguments::CommandLine;
use super::bytes::{ByteRange, is_line_break, is_one_of};
use super::values;
use crate::grammar::lists::secrets::commands as lists;
use crate::shell::xtrace::TraceLine;

const MAX_RECORD_BYTES: usize = 4096;

#[derive(Clone, Copy)]
enum Rule {
    /// `-p X` or `-pX`, for any of these letters.
    Flag(&'static [u8]),
    /// Only `-pX`: a lone `-p` prompts.
    JoinedFlag(u8),
    /// `-u user:X`.
    Curl,
    /// `htpasswd -b file user X`.
    LastArgument,
    /// `cargo login X`, `docker login -p X`.
    Login,
    /// `chpasswd <<< user:X`.
    HereString(StdinSecret),
    /// `poetry config http-basic.name user X`.
    Config,
    /// `bundle config host user:X`.
    Bundle,
    /// Prints what the next command reads as a password.
    Echo,
}

const RULES: [(&[&str], Rule); 15] = [
    (lists::JOINED_P, Rule::JoinedFlag(b'p')),
    (lists::SMALL_P, Rule::Flag(b"p")),
    (lists::CAPITAL_P, Rule::Flag(b"P")),
    (lists::SMALL_W, Rule::Flag(b"w")),
    (&["redis"], Rule::Flag(b"a")),
    (&["nuget"], Rule::Flag(b"pk")),
    (&["keygen"], Rule::Flag(b"NP")),
    (&["curl"], Rule::Curl),
    (&["htpasswd"], Rule::LastArgument),
    (&["login"], Rule::Login),
    (
        &["chpasswd"],
        Rule::HereString(StdinSecret::UserAndPassword),
    ),
    (&["stdin"], Rule::HereString(StdinSecret::Password)),
    (&["echo", "printf"], Rule::Echo),
    (&["config"], Rule::Config),
    (&["bundle"], Rule::Bundle),
];

#[derive(Default)]
pub struct Commands {
    /// Each rule reads each byte once, however often its command's name is repeated.
    read_until: [usize; RULES.len()],
}

impl Commands {
    pub fn visit(&mut self, text: &[u8], word: &ByteRange, found: &mut Vec<ByteRange>) {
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
        let mut secrets = Vec::new();
        match rule {
            Rule::Flag(letters) => secrets.extend(letters.iter().filter_map(flag)),
            Rule::JoinedFlag(letter) => secrets.extend(command.joined_flag_value(letter)),
            Rule::Config => secrets.extend(command.configured_credential()),
            Rule::Bundle => secrets.extend(command.gem_source_password()),
            Rule::Curl => secrets.extend(command.curl_passwords()),
            Rule::LastArgument => secrets.extend(command.batch_password()),
            Rule::Login => secrets.extend(flag(&b'p').or_else(|| command.lone_token())),
            Rule::HereString(input) => secrets.extend(command.here_string(input)),
            Rule::Echo => secrets.extend(command.piped_passwords(word.start)),
        }
        secrets.retain(|secret| !values::is_harmless(&text[secret.clone()]));
        found.extend(secrets);
    }
}

/// The last line of `text`, if it traces one side of a pipe that may carry a password.
pub fn half_of_a_pipe(text: &str) -> Option<&str> {
    let line = text.trim_end().rsplit('\n').next()?;
    let command = traced(line.as_bytes())?;
    (command.starts_with(b"echo ")
        || command.starts_with(b"printf ")
        || stdin_secret(command).is_some())
    .then_some(line)
}

fn traced(line: &[u8]) -> Option<&[u8]> {
    let line = str::from_utf8(line)
        .ok()
        .filter(|line| line.len() < MAX_RECORD_BYTES)?;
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
        let word = word
            .rsplit_str("/")
            .next()?
            .trim_end_with(|c| "\"')".contains(c));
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

    fn batch_password(&self) -> Option<ByteRange> {
        let words = self
            .arguments
            .iter()
            .take_while(|argument| !self.word(argument).starts_with(b">"));
        let is_batch = words.clone().any(
            |argument| matches!(self.word(argument), [b'-', rest @ ..] if rest.contains(&b'b')),
        );
        self.value(words.last().filter(|_| is_batch)?, 0)
    }

    fn configured_credential(&self) -> Option<ByteRange> {
        let (value, keys) = self.arguments.split_last()?;
        let is_named = |kind| keys.iter().any(|key| self.word(key).contains_str(kind));
        lists::CREDENTIAL_SETTINGS
            .iter()
            .any(is_named)
            .then_some(())?;
        self.value(value, 0)
    }

    fn gem_source_password(&self) -> Option<ByteRange> {
        let [verb, .., host, credentials] = &self.arguments[..] else {
            return None;
        };
        self.after_colon(credentials)
            .filter(|_| self.word(verb) == b"config" && self.word(host).contains(&b'.'))
    }

    fn lone_token(&self) -> Option<ByteRange> {
        let [argument] = &self.arguments[..] else {
            return None;
        };
        let word = self.word(argument);
        self.value(argument, 0)
            .filter(|_| word.len() >= 20 && !word.contains(&b'.') && values::looks_generated(word))
    }

    fn here_string(&self, input: StdinSecret) -> Option<ByteRange> {
        let argument = self
            .arguments
            .get(self.position(|word| word == b"<<<")? + 1)?;
        match input {
            StdinSecret::UserAndPassword => self.after_colon(argument),
            StdinSecret::Password => self.value(argument, 0),
        }
    }

    fn piped_passwords(&self, start: usize) -> Vec<ByteRange> {
        let printed: Vec<_> = self
            .arguments
            .iter()
            .filter(|argument| !matches!(self.word(argument), [b'-', _] | [b'%', b's', ..]))
            .collect();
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
        let neighbours = [
            self.text[self.end..].lines().nth(1),
            before.lines().next_back(),
        ];
        neighbours
            .into_iter()
            .flatten()
            .filter_map(traced)
            .find_map(stdin_secret)
    }
}
