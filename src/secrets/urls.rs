//! Credentials before the host of a URL.

use bstr::ByteSlice;

use super::{Span, values};

/// Passwords that say the user name is the token.
const PLACEHOLDERS: [&[u8]; 3] = [b"", b"x-oauth-basic", b"x"];

pub fn credentials(text: &[u8], scheme: &Span) -> Option<Span> {
    let start = scheme.end
        + match &text[scheme.end..] {
            [b':', b'/', b'/', ..] => "://".len(),
            // `https_proxy` may leave out the scheme.
            [b'=', ..] if text[scheme.clone()].eq_ignore_ascii_case(b"proxy") => "=".len(),
            _ => return None,
        };
    let url = &text[start..];
    let ends = |at: usize| {
        url[at].is_ascii_whitespace()
            || url[at] == b'"'
            || url[at..].starts_with(b"://")
            || url[at..]
                .get(..6)
                .is_some_and(|next| next.eq_ignore_ascii_case(b"proxy="))
    };
    let url = &url[..(0..url.len()).find(|&at| ends(at)).unwrap_or(url.len())];
    let userinfo = &url[..userinfo_length(url)?];
    let (user, password) = userinfo.split_once_str(":").unwrap_or((userinfo, b""));
    if PLACEHOLDERS.contains(&password) {
        let is_token = user.len() >= 20 || user.len() >= 12 && values::looks_generated(user);
        return (is_token && !user.contains(&b'$')).then_some(start..start + user.len());
    }
    let is_secret = !values::is_reference(password.trim_start_with(|c| c == '\''));
    is_secret.then_some(start + user.len() + 1..start + userinfo.len())
}

fn userinfo_length(url: &[u8]) -> Option<usize> {
    let authority = url.split_str("/").next()?;
    let usual = authority.rfind_byte(b'@');
    let host = &authority[usual.map_or(0, |at| at + 1)..];
    // With no plausible host and port before the first `/`, that `/` is part of a password.
    let is_cut = match usual {
        Some(_) => authority.contains(&b':') && host.find_byteset(".:$").is_none(),
        None => {
            !host.starts_with(b"[")
                && host
                    .split_once_str(":")
                    .is_some_and(|(_, port)| !port.iter().all(u8::is_ascii_digit))
        }
    };
    let later = url[authority.len()..]
        .find_byte(b'@')
        .map(|at| authority.len() + at);
    let length = later
        .filter(|&at| is_cut && url[at - 1] != b'/')
        .or(usual)?;
    (!url[length..].starts_with(b"@sha256:")).then_some(length)
}
