//! The languages whose words are stemmed.

use std::fmt;

use frostem::{Algorithm, Stemmer};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A set of languages, by their English names or ISO 639 codes. The default is English.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Languages(u64);

impl Languages {
    /// No word is stemmed.
    pub const NONE: Self = Self(0);

    fn with(self, language: Algorithm) -> Self {
        let place = Algorithm::all().iter().position(|known| *known == language);
        Self(place.map_or(self.0, |place| self.0 | 1 << place))
    }

    fn iter(self) -> impl Iterator<Item = Algorithm> {
        let places = self.0.trailing_zeros()..u64::BITS - self.0.leading_zeros();
        places
            .filter(move |place| self.0 >> place & 1 == 1)
            .filter_map(|place| Algorithm::all().get(place as usize).copied())
    }

    /// Calls `visit` with each stem of a lower-case word, other than the word itself.
    pub(in crate::query) fn stems(self, word: &str, mut visit: impl FnMut(&str)) {
        for language in self.iter() {
            let stem = Stemmer::new(language).stem(word);
            if stem != word && !stem.is_empty() {
                visit(&stem);
            }
        }
    }
}

impl Default for Languages {
    fn default() -> Self {
        Self::NONE.with(Algorithm::English)
    }
}

impl TryFrom<Vec<String>> for Languages {
    type Error = Error;

    fn try_from(names: Vec<String>) -> Result<Self> {
        let mut languages = Self::NONE;
        for name in names {
            let language = Algorithm::from_name(name.trim()).map_err(|_| {
                let known: Vec<_> = Algorithm::all().iter().map(|known| known.name()).collect();
                Error::misconfigured(format!(
                    "there is no stemmer for {name:?}; choose from {}",
                    known.join(", ")
                ))
            })?;
            languages = languages.with(language);
        }
        Ok(languages)
    }
}

impl From<Languages> for Vec<String> {
    fn from(languages: Languages) -> Self {
        let names = languages.iter().map(|language| language.name().to_owned());
        names.collect()
    }
}

impl fmt::Debug for Languages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
