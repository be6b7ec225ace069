//! Secrets that only the command around them gives away: `mysql -pX`, `echo X | chpasswd`.

use bstr::ByteSlice;

use super::arguments::Command;
use super::scan::{is_blank, is_line_break};
use super::{Span, values};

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
    HereString,
    /// `poetry config http-basic.name user X`.
    Config,
    /// `bundle config host user:X`.
    Bundle,
    /// Prints what the next command reads as a password.
    Echo,
}

/// The rule for a command, and its slot in [`Commands::read_until`].
fn rule(word: &[u8]) -> Option<(usize, Rule)> {
    Some(match word {
        b"curl" => (0, Rule::Curl),
        b"mysql" | b"mysqladmin" | b"mysqldump" | b"mariadb" | b"7z" | b"7za" | b"unrar" => {
            (1, Rule::JoinedFlag(b'p'))
        }
        b"sshpass" | b"twine" | b"mongo" | b"mongosh" | b"useradd" | b"usermod" => {
            (2, Rule::Flag(b"p"))
        }
        b"sqlcmd" | b"unzip" | b"zip" => (3, Rule::Flag(b"P")),
        b"ldapadd" | b"ldapmodify" | b"ldapsearch" => (4, Rule::Flag(b"w")),
        b"redis" => (5, Rule::Flag(b"a")),
        b"htpasswd" => (6, Rule::LastArgument),
        b"login" => (7, Rule::Login),
        b"chpasswd" | b"stdin" => (8, Rule::HereString),
        b"echo" | b"printf" => (9, Rule::Echo),
        b"nuget" => (10, Rule::Flag(b"pk")),
        b"keygen" => (11, Rule::Flag(b"NP")),
        b"config" => (12, Rule::Config),
        b"bundle" => (13, Rule::Bundle),
        _ => return None,
    })
}

#[derive(Default)]
pub struct Commands {
    /// Each rule reads each byte once, however often its command's name is repeated.
    read_until: [usize; 14],
}

impl Commands {
    pub fn visit(&mut self, text: &[u8], word: &Span, found: &mut Vec<Span>) {
        let Some((slot, rule)) = rule(&text[word.clone()]) else {
            return;
        };
        let name_end = word.end
            + if text[word.end..].starts_with(b"-cli") {
                "-cli".len()
            } else {
                0
            };
        let is_command = text
            .get(name_end)
            .is_some_and(|&byte| is_blank(byte) || byte == b'"');
        if word.start < self.read_until[slot] || !is_command {
            return;
        }
        let command = Command::read(text, name_end + usize::from(text[name_end] == b'"'));
        self.read_until[slot] = command.end;
        let secrets = match rule {
            Rule::Flag(letters) => letters
                .iter()
                .filter_map(|&letter| command.flag_value(letter, true))
                .collect(),
            Rule::Config => Vec::from_iter(command.configured_credential()),
            Rule::Bundle => Vec::from_iter(command.gem_source_password()),
            Rule::JoinedFlag(letter) => Vec::from_iter(command.flag_value(letter, false)),
            Rule::Curl => command.curl_passwords(),
            Rule::LastArgument => Vec::from_iter(command.batch_password()),
            Rule::Login => Vec::from_iter(
                command
                    .flag_value(b'p', true)
                    .or_else(|| command.lone_token()),
            ),
            Rule::HereString => {
                Vec::from_iter(command.here_string(&text[word.clone()] == b"chpasswd"))
            }
            Rule::Echo => command.piped_passwords(word.start),
        };
        found.extend(
            secrets
                .into_iter()
                .filter(|secret| !values::is_harmless(&text[secret.clone()])),
        );
    }
}

/// The last line of `text`, if it traces one side of a pipe that may carry a password.
pub fn half_of_a_pipe(text: &str) -> Option<&str> {
    let line = text.trim_end().rsplit('\n').next()?;
    let command = traced(line.as_bytes())?;
    (command.starts_with(b"echo ") || command.starts_with(b"printf ") || reader(command).is_some())
        .then_some(line)
}

fn traced(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"+")?
        .trim_start_with(|c| c == '+')
        .strip_prefix(b" ")
        .filter(|_| line.len() < 4096)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Password,
    UserAndPassword,
}

/// What a command takes from its standard input, if that is a secret.
fn reader(command: &[u8]) -> Option<Reader> {
    let mut previous: &[u8] = b"";
    command.fields().find_map(|word| {
        let word = word
            .rsplit_str("/")
            .next()?
            .trim_end_with(|c| "\"')".contains(c));
        match (std::mem::replace(&mut previous, word), word) {
            (_, b"chpasswd") => Some(Reader::UserAndPassword),
            (b"" | b"sudo", b"passwd" | b"smbpasswd" | b"vncpasswd" | b"kinit")
            | (b"sudo", b"-S")
            | (_, b"--password-stdin" | b"--with-token" | b"--passphrase-fd") => {
                Some(Reader::Password)
            }
            _ => None,
        }
    })
}

impl Command<'_> {
    fn curl_passwords(&self) -> Vec<Span> {
        let password = |(index, argument)| {
            let word = self.word(argument);
            let takes_next = matches!(word, b"--user" | b"--proxy-user")
                || matches!(word, [b'-', letters @ .., b'u' | b'U'] if letters.iter().all(u8::is_ascii_alphabetic));
            if takes_next {
                let credentials = self.arguments.get(index + 1)?;
                // `-u KEY:` is how an API takes a key as the user name.
                let key = self
                    .word(credentials)
                    .strip_suffix(b":")
                    .filter(|key| values::looks_generated(key));
                key.map_or_else(
                    || self.after_colon(credentials),
                    |_| self.value(credentials, 0),
                )
            } else {
                self.after_colon(argument)
                    .filter(|_| word.starts_with(b"-u") || word.starts_with(b"--user="))
            }
        };
        self.arguments
            .iter()
            .enumerate()
            .filter_map(password)
            .collect()
    }

    fn batch_password(&self) -> Option<Span> {
        let words = self
            .arguments
            .iter()
            .take_while(|argument| !self.word(argument).starts_with(b">"));
        let is_batch = words.clone().any(
            |argument| matches!(self.word(argument), [b'-', rest @ ..] if rest.contains(&b'b')),
        );
        self.value(words.last().filter(|_| is_batch)?, 0)
    }

    fn configured_credential(&self) -> Option<Span> {
        let (value, keys) = self.arguments.split_last()?;
        let names_credential = |key| {
            ["http-basic.", "oauth.", "token.", "bearer."]
                .iter()
                .any(|kind| self.word(key).contains_str(kind))
        };
        self.value(value, 0)
            .filter(|_| keys.iter().any(names_credential))
    }

    fn gem_source_password(&self) -> Option<Span> {
        let [verb, .., host, credentials] = &self.arguments[..] else {
            return None;
        };
        self.after_colon(credentials)
            .filter(|_| self.word(verb) == b"config" && self.word(host).contains(&b'.'))
    }

    fn lone_token(&self) -> Option<Span> {
        let [argument] = &self.arguments[..] else {
            return None;
        };
        let word = self.word(argument);
        self.value(argument, 0)
            .filter(|_| word.len() >= 20 && !word.contains(&b'.') && values::looks_generated(word))
    }

    fn here_string(&self, has_user: bool) -> Option<Span> {
        let index = self
            .arguments
            .iter()
            .position(|argument| self.word(argument) == b"<<<")?;
        let argument = self.arguments.get(index + 1)?;
        if has_user {
            self.after_colon(argument)
        } else {
            self.value(argument, 0)
        }
    }

    fn piped_passwords(&self, start: usize) -> Vec<Span> {
        let printed: Vec<_> = self
            .arguments
            .iter()
            .filter(|argument| !matches!(self.word(argument), [b'-', _] | [b'%', b's', ..]))
            .collect();
        let reader = match self.text[self.end..] {
            [b'|', next, ..] if next != b'|' => {
                let next = Self::read(self.text, self.end + 1);
                next.arguments
                    .first()
                    .and_then(|first| reader(&self.text[first.start..next.end]))
            }
            _ if printed.len() == 1 => self.traced_neighbour(start),
            _ => None,
        };
        let password = |argument| match reader? {
            Reader::Password => self.value(argument, 0),
            Reader::UserAndPassword
                if printed.len() == 2 && !self.word(argument).contains(&b':') =>
            {
                self.value(argument, 0).filter(|_| argument == printed[1])
            }
            Reader::UserAndPassword => self.after_colon(argument),
        };
        printed.iter().copied().filter_map(password).collect()
    }

    /// A trace shows the two sides of a pipe on lines of their own, in either order.
    fn traced_neighbour(&self, start: usize) -> Option<Reader> {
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
            .find_map(reader)
    }
}
