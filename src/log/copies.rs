//! One error is printed up to three times, and any copy may be cut or wrapped.

use super::draft::Mention;
use super::likeness::Gist;
use super::syntax::error::Error;

/// Whether these are copies of one error.
pub fn is_same(a: &Error, b: &Error) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Error::Message(a), Error::Message(b)) => {
            let (a, b) = (Gist::of(a), Gist::of(b));
            a.is_within(&b) || b.is_within(&a)
        }
        (Error::Message(_) | Error::Cancelled, _) | (_, Error::Message(_) | Error::Cancelled) => {
            false
        }
        _ => match (
            a.invocation().map(Gist::of_invocation),
            b.invocation().map(Gist::of_invocation),
        ) {
            (Some(x), Some(y)) => {
                x == y || (is_truncated(a) && x.begins(&y)) || (is_truncated(b) && y.begins(&x))
            }
            _ => true,
        },
    }
}

fn is_truncated(error: &Error) -> bool {
    matches!(
        error,
        Error::Process {
            truncated: true,
            ..
        }
    )
}

/// The better of two copies, or the earlier of two equal ones.
pub fn fuller(earlier: Mention, later: Mention) -> Mention {
    let rank = |mention: &Mention| match &mention.error {
        Error::Message(message) => (false, false, false, false, message.len()),
        error => {
            let length = error
                .invocation()
                .filter(|_| is_truncated(error))
                .map_or(0, |invocation| Gist::of_invocation(invocation).len());
            (
                error.invocation().is_some(),
                !is_truncated(error),
                error.is_complete(),
                mention.exact,
                length,
            )
        }
    };
    let (mut best, other) = if rank(&later) > rank(&earlier) {
        (later, earlier)
    } else {
        (earlier, later)
    };
    if let (Error::Process { exit, .. }, Error::Process { exit: known, .. }) =
        (&mut best.error, other.error)
    {
        *exit = exit.or(known);
    }
    best
}
