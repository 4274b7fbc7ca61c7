//! The one error type, and its kinds.

use std::{fmt, io};

/// A result whose error is an [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, grouped by what the caller does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Correct the request.
    Invalid,
    /// Send less.
    TooLarge,
    /// Sign in.
    Unauthenticated,
    /// Ask for a higher role.
    Forbidden,
    /// It does not exist, or the caller may not see it.
    NotFound,
    /// The present state rules it out.
    Conflict,
    /// The revision that the caller named is no longer the current one.
    Stale,
    /// Change the configuration.
    Misconfigured,
    /// Try again later. A write that fails this way may have been applied.
    Unavailable,
    /// Free some disk space.
    Full,
    /// Stored data is not what was written; repair or restore it.
    Damaged,
    /// Anything else. A write that fails this way may have been applied.
    Internal,
}

/// A kind, and a message for people that holds the whole chain of causes.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// A hold or retention forbids what was asked.
    pub(crate) is_protection: bool,
}

impl Error {
    /// An error of any kind. The message should say what to do next.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            is_protection: false,
        }
    }

    /// An [`ErrorKind::Invalid`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// An [`ErrorKind::TooLarge`] error.
    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }

    /// An [`ErrorKind::NotFound`] error.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// An [`ErrorKind::Conflict`] error.
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn protected(message: impl Into<String>) -> Self {
        Self {
            is_protection: true,
            ..Self::conflict(message)
        }
    }

    /// An [`ErrorKind::Misconfigured`] error.
    pub fn misconfigured(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Misconfigured, message)
    }

    /// An [`ErrorKind::Unavailable`] error.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// An [`ErrorKind::Damaged`] error.
    pub fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    /// An [`ErrorKind::Internal`] error.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// A failed file operation. `action` says what was tried, as in "cannot write x".
    pub fn io(action: impl fmt::Display, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::new(
                ErrorKind::Full,
                format!("{action}: the disk is full; free some space and try again"),
            ),
            _ => Self::internal(action.to_string()).caused_by(cause),
        }
    }

    /// Appends another library's error, and that error's own causes.
    #[must_use]
    pub fn caused_by(mut self, cause: &(dyn std::error::Error + 'static)) -> Self {
        for link in std::iter::successors(Some(cause), |link| link.source()) {
            let text = link.to_string();
            if !self.message.contains(&text) {
                self.message = format!("{}: {text}", self.message);
            }
        }
        self
    }

    /// What to match on. The message is for people, and may change.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<tokio::task::JoinError> for Error {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::internal("a background task stopped").caused_by(&cause)
    }
}
