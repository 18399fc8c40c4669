//! The error at the bottom of a library's chain, which is the one that says what happened.

use std::error::Error;

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    innermost(error).to_string()
}

pub(crate) fn innermost<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
