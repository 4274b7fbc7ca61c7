//! Case IDs, and the normalised form by which they are compared.

use std::{fmt, str::FromStr};

use icu_casemap::CaseMapper;
use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointMapData, props::GeneralCategory};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, limits};

/// A case ID as someone spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, example = "CLM-2024-0001")]
pub struct CaseId(String);

impl CaseId {
    /// The ID as it was spelled, without surrounding white space.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for CaseId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        limits::check_line("the case ID", text, limits::CASE_ID_BYTES)?;
        if matches!(text, "." | "..") {
            return Err(Error::invalid(format!(
                "{text:?} cannot be a case ID, because no URL can hold it; choose another"
            )));
        }
        // A later Unicode version could fold or compose these differently, and so move the case.
        let categories = CodePointMapData::<GeneralCategory>::new();
        for c in text.chars() {
            if categories.get(c) == GeneralCategory::Unassigned {
                return Err(Error::invalid(format!(
                    "the case ID holds the unassigned character U+{:04X}; remove it",
                    u32::from(c)
                )));
            }
        }
        Ok(Self(text.to_owned()))
    }
}

impl TryFrom<String> for CaseId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The form of a case ID that keys hold: equal for all spellings of one case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CaseKey(String);

impl CaseKey {
    /// Rebuilds a key from the result of [`CaseKey::as_str`], without normalising it again.
    pub fn from_stored(key: String) -> Self {
        Self(key)
    }

    /// The normalised ID, as it is stored.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether letter case tells two cases apart. It is fixed when a repository is created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CaseIds {
    /// `CLM-1` and `clm-1` are the same case.
    #[default]
    IgnoreCase,
    /// `CLM-1` and `clm-1` are different cases. IDs are still normalised to NFC.
    Exact,
}

impl CaseIds {
    /// The key that all spellings of `case` share in this mode.
    pub fn key(self, case: &CaseId) -> CaseKey {
        CaseKey(self.normalize(case.as_str()))
    }

    pub(crate) fn normalize(self, text: &str) -> String {
        match self {
            Self::IgnoreCase => fold_case(text),
            Self::Exact => ComposingNormalizerBorrowed::new_nfc()
                .normalize(text)
                .into_owned(),
        }
    }
}

impl fmt::Display for CaseIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IgnoreCase => "ignore-case",
            Self::Exact => "exact",
        })
    }
}

/// NFC(simple case fold(NFC(text))).
pub(crate) fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let nfc = ComposingNormalizerBorrowed::new_nfc();
    let mapper = CaseMapper::new();
    nfc.normalize_iter(
        nfc.normalize_iter(text.chars())
            .map(|c| mapper.simple_fold(c)),
    )
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(mode: CaseIds, text: &str) -> String {
        mode.key(&text.parse().unwrap()).0
    }

    #[test]
    fn spellings_of_one_case_share_a_key() {
        assert_eq!(key(CaseIds::IgnoreCase, " MÜLLER "), "müller");
        assert_eq!(key(CaseIds::IgnoreCase, "Mu\u{308}ller"), "müller");
        assert_eq!(
            key(CaseIds::IgnoreCase, "ΟΔΟΣ"),
            key(CaseIds::IgnoreCase, "οδος")
        );
        assert_ne!(
            key(CaseIds::IgnoreCase, "Maße"),
            key(CaseIds::IgnoreCase, "Masse")
        );
    }

    #[test]
    fn exact_ids_keep_letter_case_but_not_unicode_form() {
        assert_eq!(key(CaseIds::Exact, "Mu\u{308}ller"), "Müller");
    }

    #[test]
    fn unusable_ids_are_refused_with_their_cause() {
        let long = "x".repeat(257);
        for (text, cause) in [
            ("  ", "empty"),
            (&long, "256"),
            ("a\nb", "U+000A"),
            ("..", "URL"),
            ("a\u{378}", "unassigned"),
        ] {
            let error = text.parse::<CaseId>().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!("x".repeat(256).parse::<CaseId>().is_ok());
    }
}
