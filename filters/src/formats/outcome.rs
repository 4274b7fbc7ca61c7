//! How the reading of a file, or of a part of one, ends.

use std::{error::Error, fmt};

use crate::programs::Program;

pub(super) type Outcome = Result<(), Stop>;

/// Why something was not read to its end.
pub(super) enum Stop {
    Encrypted,
    /// No filter reads this kind of file.
    Unsupported(String),
    /// The program that reads it is not installed.
    Lacks(&'static Program),
    /// Only OCR can read it, and none runs. The words say what it is.
    NeedsOcr(&'static str),
    Failed(String),
    /// Ends the whole file, not only the part.
    Limit(String),
}

impl Stop {
    pub fn cut_short() -> Self {
        Self::failed("it is cut short")
    }

    pub fn failed(reason: &str) -> Self {
        Self::Failed(reason.to_owned())
    }
}

impl<E: Error + 'static> From<E> for Stop {
    fn from(cause: E) -> Self {
        if (&cause as &dyn Error).is::<bytes::TryGetError>() {
            return Self::cut_short();
        }
        Self::Failed(cause.to_string())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encrypted => f.write_str("it needs a password"),
            Self::Unsupported(kind) => write!(f, "no filter reads {kind}"),
            Self::Lacks(program) => f.write_str(&program.lack()),
            Self::NeedsOcr(what) => write!(f, "it {what}, which needs OCR by Tesseract"),
            Self::Failed(reason) | Self::Limit(reason) => f.write_str(reason),
        }
    }
}
