//! One error is printed up to three times, and any copy may be cut or wrapped.

use super::draft::Mention;
use super::squeezed::Squeezed;
use super::syntax::error::BuildError;

/// Whether these are copies of one error.
pub fn is_same(a: &BuildError, b: &BuildError) -> bool {
    match (a, b) {
        _ if a == b => true,
        (BuildError::Message(a), BuildError::Message(b)) => {
            let (a, b) = (Squeezed::of(a), Squeezed::of(b));
            a.is_within(&b) || b.is_within(&a)
        }
        (BuildError::Message(_) | BuildError::Cancelled, _)
        | (_, BuildError::Message(_) | BuildError::Cancelled) => false,
        _ => a.invocation().zip(b.invocation()).is_none_or(|(x, y)| {
            let (x, y) = (Squeezed::of_invocation(x), Squeezed::of_invocation(y));
            x == y || (a.is_truncated() && x.begins(&y)) || (b.is_truncated() && y.begins(&x))
        }),
    }
}

/// The better of two copies, or the first of two equal ones.
pub fn fuller(mut best: Mention, mut other: Mention) -> Mention {
    if Fullness::of(&other) > Fullness::of(&best) {
        std::mem::swap(&mut best, &mut other);
    }
    if let (BuildError::Process { exit, .. }, BuildError::Process { exit: known, .. }) =
        (&mut best.error, other.error)
    {
        *exit = exit.or(known);
    }
    best
}

/// The earlier fields count for more.
#[derive(Default, PartialEq, PartialOrd)]
struct Fullness {
    names_command: bool,
    has_whole_script: bool,
    has_exit: bool,
    is_exact: bool,
    length: usize,
}

impl Fullness {
    fn of(Mention { error, exact }: &Mention) -> Self {
        if let BuildError::Message(message) = error {
            return Self {
                length: message.len(),
                ..Self::default()
            };
        }
        let cut = error.invocation().filter(|_| error.is_truncated());
        Self {
            names_command: error.invocation().is_some(),
            has_whole_script: !error.is_truncated(),
            has_exit: error.is_complete(),
            is_exact: *exact,
            length: cut.map_or(0, |cut| Squeezed::of_invocation(cut).len()),
        }
    }
}
