//! The version numbers that an import brings from another system.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Another system's version number, such as `3`, `2.10` or `v1.0.4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct VersionLabel(u32, u16, u16);

impl VersionLabel {
    /// Bytes that sort as the labels do.
    pub(crate) fn sort_key(self) -> Vec<u8> {
        [
            &self.0.to_be_bytes()[..],
            &self.1.to_be_bytes(),
            &self.2.to_be_bytes(),
        ]
        .concat()
    }
}

impl FromStr for VersionLabel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text
            .trim()
            .trim_start_matches(['v', 'V'])
            .splitn(3, ['.', ',']);
        let mut next = || parts.next().unwrap_or("0");
        match (next().parse(), next().parse(), next().parse()) {
            (Ok(major), Ok(minor), Ok(patch)) => Ok(Self(major, minor, patch)),
            _ => Err(Error::invalid(format!(
                "{text:?} is not a version number; write it like 3 or 2.1"
            ))),
        }
    }
}

impl TryFrom<String> for VersionLabel {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<VersionLabel> for String {
    fn from(label: VersionLabel) -> Self {
        label.to_string()
    }
}

impl fmt::Display for VersionLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(major, 0, 0) => write!(f, "{major}"),
            Self(major, minor, 0) => write!(f, "{major}.{minor}"),
            Self(major, minor, patch) => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}
