//! What the name of a variable, flag, header or field says about its value.

use super::scan::{ends_with_one_of, is_one_of};
use super::{structures, values};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    /// `PASSWORD`: whatever it holds is secret.
    Certain,
    /// `FOO_KEY`: secret if the value looks generated, or is a structure.
    Possible,
}

impl Secrecy {
    pub fn covers(self, value: &[u8]) -> bool {
        !values::is_harmless(value)
            && (self == Self::Certain
                || structures::opens(value)
                || values::looks_generated(value) && !values::is_key_fingerprint(value))
    }
}

/// These count anywhere in a name, also as the end of a word: `PGPASSWORD`, `TOKEN_FOR_CI`.
const SECRET_ENDINGS: &str = "password passwd passphrase secret token apikey authkey accesskey \
    secretkey privatekey credential credentials licensekey activationkey";
/// These count only at the end of a name.
const SECRET_LAST_ENDINGS: &str = "pass pwd pw passin passout passcode creds authorization cookie";
const LOOKALIKES: &str = "bypass compass surpass askpass getpass multipass lowpass highpass oldpwd";
const POSSIBLE_LAST_WORDS: &str = "key auth oauth pat jwt bearer salt session sessionid";
const SECRET_KEYS: &str = "api access secret private priv auth master encryption license licence \
    deploy account app client subscription ssh activation";
const PUBLIC_KEYS: &str = "gpg pgp public pub apt rpm repo host cache sort primary foreign \
    partition recv idempotency";
/// A name that ends so describes a secret and does not hold one.
const DESCRIPTIONS: &str = "file files path dir directory folder url uri endpoint host server port \
    name names id ids user username email version ver release tag rev commit sha sha1 sha256 \
    sha512 md5 checksum digest fingerprint length len size count limit ttl timeout expiry \
    expiration lifetime days type mode method format stdin fd env var helper store provider \
    backend command cmd prompt policy required enabled disabled authentication encryption arn \
    header field prefix error exception amd64 arm64 dev0";
/// A last word that only says how the value is written: `DOCKER_AUTH_CONFIG`.
const FORMS: &str = "json config base64 b64";
/// A flag that starts so is a switch: `adduser --disabled-password app`.
const SWITCHES: &str = "no disable disabled enable with without ask skip allow use require show \
    empty generate has";

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    secrecy(name.as_bytes()).is_some_and(|secrecy| secrecy.covers(value.as_bytes()))
}

pub fn secrecy(name: &[u8]) -> Option<Secrecy> {
    // Bundler names a gem server's credentials after its host: `BUNDLE_GEMS__EXAMPLE__ORG`.
    if name.starts_with(b"BUNDLE_") && ends_with_one_of(name, "__com __org __io __net __dev") {
        return Some(Secrecy::Certain);
    }
    if !has_secret_stem(name) || name == b"PWD" {
        return None;
    }
    let mut words = words(name);
    words.retain(|word| !word.iter().all(u8::is_ascii_digit));
    words.pop_if(|word| is_one_of(word, FORMS));
    let (&last, rest) = words.split_last()?;
    if is_one_of(last, DESCRIPTIONS) || name.starts_with(b"-") && is_one_of(words[0], SWITCHES) {
        return None;
    }
    let is_key = |kinds| is_one_of(last, "key") && rest.iter().any(|word| is_one_of(word, kinds));
    let secret_word = |word: &&[u8]| ends_with_one_of(without_digits(word), SECRET_ENDINGS);
    if words.iter().any(secret_word)
        || ends_with_one_of(without_digits(last), SECRET_LAST_ENDINGS)
            && !is_one_of(last, LOOKALIKES)
        || is_key(SECRET_KEYS)
        || name.ends_with(b"_auth")
    {
        Some(Secrecy::Certain)
    } else {
        (is_one_of(last, POSSIBLE_LAST_WORDS) && !is_key(PUBLIC_KEYS)).then_some(Secrecy::Possible)
    }
}

/// Turns away nearly every name before any list is read. Each word above holds one of these.
fn has_secret_stem(name: &[u8]) -> bool {
    name.windows(2).enumerate().any(|(at, pair)| {
        let third = name.get(at + 2).map_or(0, |byte| byte | 0x20);
        matches!(
            &[pair[0] | 0x20, pair[1] | 0x20, third],
            b"pas"
                | b"sec"
                | b"tok"
                | b"key"
                | b"cre"
                | b"aut"
                | b"coo"
                | b"pat"
                | b"jwt"
                | b"bea"
                | b"sal"
                | b"ses"
                | [b'p', b'w', _]
        )
    })
}

/// Splits at punctuation and at the humps of `camelCase`.
fn words(name: &[u8]) -> Vec<&[u8]> {
    name.split(|byte| !byte.is_ascii_alphanumeric())
        .flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
        .collect()
}

fn without_digits(word: &[u8]) -> &[u8] {
    &word[..word.len()
        - word
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_digit())
            .count()]
}
