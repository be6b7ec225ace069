//! Plain text, whatever it came from: patterns, positions, and the sound of an error.

mod error_lines;
mod mapped;
mod path;
mod pattern;
pub mod template;
mod words;

pub use error_lines::{sounds_like_error, speaker};
pub use mapped::{CI_MASK, Mapped};
pub use path::{
    Glob, base_name, fits_glob, folder_of, is_glob, path_within, resolved, short_image, unversioned,
};
pub use pattern::{ByteSet, Pattern, UNKNOWN, tidy};
pub use words::{SPACES, count, end_of_words, words_within};
