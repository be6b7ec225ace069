//! Gathers what the cause stage is given.

use super::diagnosis::Diagnosis;
use crate::report::Failure;
use crate::tools::Knowledge;

/// Fills in the failure's cause and the lines that it quotes.
pub fn explain(_diagnosis: &Diagnosis, _knowledge: &Knowledge, _failure: &mut Failure) {}
