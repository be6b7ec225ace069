//! Credentials in a URL.

use bstr::ByteSlice;

use super::bytes::{ByteRange, alphanumeric_or, run_end, run_start};
use super::values;

/// Passwords that say the user name is the token.
const PLACEHOLDERS: [&[u8]; 3] = [b"", b"x-oauth-basic", b"x"];

pub fn credentials(text: &[u8], scheme: &ByteRange) -> Option<ByteRange> {
    let start = scheme.end
        + match &text[scheme.end..] {
            [b':', b'/', b'/', ..] => "://".len(),
            // `https_proxy` may leave out the scheme.
            [b'=', ..] if text[scheme.clone()].eq_ignore_ascii_case(b"proxy") => "=".len(),
            _ => return None,
        };
    let url = &text[start..];
    let ends = |at: usize| {
        let (rest, next) = (&url[at..], url.get(at..at + "proxy=".len()));
        rest[0].is_ascii_whitespace()
            || matches!(rest, [b'"', ..] | [b':', b'/', b'/', ..])
            || next.is_some_and(|next| next.eq_ignore_ascii_case(b"proxy="))
    };
    let url = &url[..(0..url.len()).find(|&at| ends(at)).unwrap_or(url.len())];
    let userinfo = &url[..userinfo_length(url)?];
    let (user, password) = userinfo.split_once_str(":").unwrap_or((userinfo, b""));
    if PLACEHOLDERS.contains(&password) {
        let is_token = user.len() >= 20 || values::looks_generated(user);
        return (is_token && !user.contains(&b'$')).then_some(start..start + user.len());
    }
    let is_secret = !values::is_reference(password.trim_start_with(|c| c == '\''));
    is_secret.then_some(start + user.len() + 1..start + userinfo.len())
}

/// conda's `https://host/t/TOKEN/channel`. Forums put a topic's title in the same place.
pub fn channel_token(text: &[u8], word: &ByteRange) -> Option<ByteRange> {
    let path = text.get(word.start.checked_sub(1)?..)?;
    path.starts_with(b"/t/").then_some(())?;
    let start = word.end + 1;
    let end = run_end(text, start, alphanumeric_or(b"-_"));
    let url = &text[run_start(text, start, |byte| !byte.is_ascii_whitespace())..start];
    let token = &text[start..end];
    let is_token = url.contains_str("conda") && token.len() >= 8
        || token.len() >= 20 && values::looks_generated(token);
    (is_token && url.contains_str("://")).then_some(start..end)
}

/// People leave `/` and `@` unescaped in passwords, so the host is the first thing that could be one.
fn userinfo_length(url: &[u8]) -> Option<usize> {
    let authority = url.split_str("/").next()?;
    let usual = authority.rfind_byte(b'@');
    let host = &authority[usual.map_or(0, |at| at + 1)..];
    let is_cut = has_bad_port(host)
        || usual.is_some() && authority.contains(&b':') && host.find_byteset(".:$").is_none();
    // Each later `@`, with what would then be the host, and whether a path follows that.
    let mut later = url[authority.len()..].find_iter("@").filter_map(|at| {
        let at = authority.len() + at;
        let end = run_end(url, at + 1, |byte| !b"/@".contains(&byte));
        (url.get(end) != Some(&b'@')).then(|| (at, &url[at + 1..end], end < url.len()))
    });
    let plain = later.clone().find(|&(at, host, has_path)| {
        is_domain(host)
            && (is_cut
                || url[at - 1] != b'/'
                    && authority.contains(&b':')
                    && (has_path || usual.is_some()))
    });
    let cut = plain.or_else(|| later.find(|&(at, ..)| is_cut && url[at - 1] != b'/'));
    let length = cut.map(|(at, ..)| at).or(usual)?;
    (!url[length..].starts_with(b"@sha256:")).then_some(length)
}

fn has_bad_port(host: &[u8]) -> bool {
    let port = host.split_once_str(":").map(|(_, port)| port);
    !host.starts_with(b"[")
        && port.is_some_and(|port| !port.starts_with(b"$") && !port.iter().all(u8::is_ascii_digit))
}

/// `example.org`, and not the `v1.2` or `2x.png` that follows an `@` in a path.
fn is_domain(host: &[u8]) -> bool {
    let name = &host[..run_end(host, 0, alphanumeric_or(b".-"))];
    name.first().is_some_and(u8::is_ascii_alphabetic)
        && name
            .rsplit_once_str(".")
            .is_some_and(|(_, last)| last.len() >= 2 && last.iter().all(u8::is_ascii_alphabetic))
}
