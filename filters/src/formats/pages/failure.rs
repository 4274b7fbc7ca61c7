//! From the errors of readers and libraries to a [`Failure`].

use std::error::Error;

use crate::{formats::outcome::Stop, pages::Failure};

pub(super) type Result<T> = std::result::Result<T, Failure>;

pub(super) fn refused(reason: &str) -> Failure {
    Failure::Refused(reason.to_owned())
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Refused(stop.to_string())
    }
}

impl<E: Error> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Refused(cause.to_string())
    }
}
