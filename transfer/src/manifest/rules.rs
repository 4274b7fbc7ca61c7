//! Groups, holds and a case's status, as people write them in a cell.

use casestore_core::{CaseStatus, Error, ImportedHold, Result};

use super::{headings::Headings, known::Known, literals::is_nothing, row::Row};

const SEPARATORS: [char; 4] = [';', '|', '\n', '\r'];

/// With the words that a German or a French spreadsheet saves a boolean as.
const YES: [&str; 12] = [
    "yes", "y", "true", "t", "1", "x", "hold", "on hold", "wahr", "ja", "vrai", "oui",
];
const NO: [&str; 10] = [
    "no", "n", "false", "f", "0", "no hold", "falsch", "nein", "faux", "non",
];

const SPREADSHEET_ERRORS: [&str; 5] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NV"];

/// For a hold of which a row says only that it is there.
const UNSTATED_REASON: &str = "On hold in the system that it came from";

fn is_among(words: &[&str], text: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn items<'a>(parts: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    parts
        .into_iter()
        .map(str::trim)
        .filter(|item| !item.is_empty() && !is_nothing(item))
}

pub(crate) fn groups_in(headings: &Headings, row: &Row) -> Result<Vec<String>> {
    match (
        headings.list(row, Known::Groups),
        headings.text(row, Known::Groups),
    ) {
        (Some(list), _) => Ok(items(list).map(str::to_owned).collect()),
        (None, Some(text)) => groups(text),
        (None, None) => Ok(Vec::new()),
    }
}

/// A lookup that failed says nothing of the rule.
fn check_no_spreadsheet_error(text: &str) -> Result<()> {
    if is_among(&SPREADSHEET_ERRORS, text) {
        return Err(Error::invalid(format!(
            "a cell holds the spreadsheet error {text}; correct it"
        )));
    }
    Ok(())
}

fn groups(text: &str) -> Result<Vec<String>> {
    check_no_spreadsheet_error(text)?;
    if text.starts_with('[') {
        return serde_json::from_str(text).map_err(|_| {
            Error::invalid("write the groups like medical;legal or [\"medical\", \"legal\"]")
        });
    }
    let mut groups = Vec::new();
    for part in items(text.split(SEPARATORS)) {
        // The commas of a directory's name, such as CN=Legal,OU=Staff, are part of it.
        let separators: &[char] = if part.contains('=') { &[] } else { &[','] };
        groups.extend(items(part.split(separators)).map(str::to_owned));
    }
    Ok(groups)
}

pub(crate) fn holds_in(headings: &Headings, row: &Row) -> Result<Vec<ImportedHold>> {
    match (
        headings.list(row, Known::Hold),
        headings.text(row, Known::Hold),
    ) {
        (Some(list), _) => Ok(items(list).filter_map(hold).collect()),
        (None, Some(text)) => holds(text),
        (None, None) => Ok(Vec::new()),
    }
}

/// A comma does not separate holds, since a matter may be called `Smith, Inc. v Jones`.
fn holds(text: &str) -> Result<Vec<ImportedHold>> {
    check_no_spreadsheet_error(text)?;
    if let Ok(reasons) = serde_json::from_str::<Vec<String>>(text) {
        return Ok(items(reasons.iter().map(String::as_str))
            .filter_map(hold)
            .collect());
    }
    if text.starts_with("[{") {
        return serde_json::from_str(text)
            .map_err(|cause| Error::invalid("the holds cannot be read").caused_by(&cause));
    }
    Ok(items(text.split(SEPARATORS)).filter_map(hold).collect())
}

fn hold(text: &str) -> Option<ImportedHold> {
    let mut hold = ImportedHold::default();
    hold.reason = if is_among(&YES, text) {
        UNSTATED_REASON
    } else {
        text
    }
    .to_owned();
    (!is_among(&NO, text)).then_some(hold)
}

pub(crate) fn status_in(headings: &Headings, row: &Row) -> Result<Option<CaseStatus>> {
    let Some(text) = headings.stated(row, Known::Status) else {
        return Ok(None);
    };
    if is_among(
        &["open", "opened", "reopened", "re-opened", "active", "o"],
        text,
    ) {
        return Ok(Some(CaseStatus::Open));
    }
    if is_among(&["closed", "close", "inactive", "c"], text) {
        return Ok(Some(CaseStatus::Closed));
    }
    Err(Error::invalid(format!(
        "the status {text:?} is neither open nor closed; correct it, or keep the column as an attribute with --column stage=status"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_people_write_them() {
        for text in [
            "medical;legal",
            " medical ; legal; ",
            "medical, legal",
            "medical|legal",
            "medical\r\nlegal",
            r#"["medical","legal"]"#,
        ] {
            assert_eq!(groups(text).unwrap(), ["medical", "legal"], "{text}");
        }
        assert_eq!(
            groups("CN=Legal,OU=Staff; NA").unwrap(),
            ["CN=Legal,OU=Staff", "NA"]
        );
        assert_eq!(groups("n/a").unwrap(), [""; 0]);
        assert!(groups("[legal]").is_err());
        assert!(groups("#N/A").is_err() && holds("#REF!").is_err());

        let reasons = |text| -> Vec<_> {
            holds(text)
                .unwrap()
                .into_iter()
                .map(|hold| hold.reason)
                .collect()
        };
        assert_eq!(
            reasons("Smith, Inc. v Jones; Audit"),
            ["Smith, Inc. v Jones", "Audit"]
        );
        assert_eq!(reasons("[2019] UKSC 4"), ["[2019] UKSC 4"]);
        assert_eq!(reasons("TRUE"), [UNSTATED_REASON]);
        for text in ["No", "FALSE", "FALSCH", "0", "-", "none", "[]"] {
            assert_eq!(reasons(text), [""; 0], "{text}");
        }
    }
}
