//! Finds secrets in scripts and logs, and masks them.

use std::borrow::Cow;

use crate::report::Report;

#[derive(Debug, Default)]
pub struct Masker {}

impl Masker {
    pub fn learn(&mut self, _text: &str) {}

    pub fn learn_variable(&mut self, _name: &str, _value: &str) {}

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        Cow::Borrowed(text)
    }

    pub fn mask_report(&mut self, _report: &mut Report) {}
}

pub fn is_secret_name(name: &str) -> bool {
    name.to_ascii_lowercase().contains("password")
}
