//! Page numbers as people write them, such as `1-3, 7, 10-`.

use casestore_core::{Error, Result};
use casestore_filters::pages::Part;

/// The most pages in a bundle, or in a document that is rearranged.
pub(crate) const MAX_PAGES: usize = 10_000;

/// The pages of a file that has `count`, in the order given. An empty text means all.
pub(crate) fn parse(text: &str, count: usize, name: &str) -> Result<Vec<u32>> {
    let last = count as u32;
    let text = text.replace(['–', '—'], "-");
    let text = text.split('-').map(str::trim).collect::<Vec<_>>().join("-");
    if text.is_empty() || text.eq_ignore_ascii_case("all") {
        check_count(count)?;
        return Ok((1..=last).collect());
    }

    let unreadable = || {
        Error::invalid(format!(
            "the pages of {name} cannot be read from {text:?}; write them like 1-3, 7"
        ))
    };
    let number = |digits: &str| check(digits.parse().map_err(|_| unreadable())?, count, name);
    let mut pages = Vec::new();
    for range in text
        .split([',', ';', ' '])
        .filter(|range| !range.is_empty())
    {
        let (from, to) = match range.split_once('-') {
            Some((from, "")) => (number(from)?, last),
            Some((from, to)) => (number(from)?, number(to)?),
            None => (number(range)?, number(range)?),
        };
        if from <= to {
            pages.extend(from..=to);
        } else {
            pages.extend((to..=from).rev());
        }
        check_count(pages.len())?;
    }
    if pages.is_empty() {
        return Err(unreadable());
    }
    Ok(pages)
}

pub(crate) fn check(page: u32, count: usize, name: &str) -> Result<u32> {
    if (1..=count).contains(&(page as usize)) {
        return Ok(page);
    }
    Err(Error::invalid(format!(
        "{name} has no page {page}; its pages are 1 to {count}"
    )))
}

pub(crate) fn check_count(pages: usize) -> Result<()> {
    if pages <= MAX_PAGES {
        return Ok(());
    }
    Err(Error::too_large(format!(
        "that makes more than {MAX_PAGES} pages; make several documents"
    )))
}

pub(crate) fn of_part(part: &Part) -> String {
    let numbers: Vec<u32> = part.pages.iter().map(|placed| placed.page).collect();
    written(&numbers)
}

/// A text that [`parse`] reads as these pages.
pub(crate) fn written(pages: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(u32::to_string).collect(),
    };
    let runs = pages.chunk_by(|a, b| a + 1 == *b);
    runs.map(range).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_read_as_people_write_them() {
        for (text, expected) in [
            ("", "1-5"),
            ("All", "1-5"),
            ("1-2, 5", "1-2,5"),
            (" 4 – 5;1 ", "4-5,1"),
            ("3-", "3-5"),
            ("3-1", "3,2,1"),
            ("2 2", "2,2"),
        ] {
            assert_eq!(
                written(&parse(text, 5, "a.pdf").unwrap()),
                expected,
                "{text:?}"
            );
        }
    }

    #[test]
    fn pages_that_are_not_there_are_refused_by_name() {
        for (text, cause) in [
            ("0", "no page 0"),
            ("2-6", "no page 6"),
            ("-2", "cannot be read"),
            ("one", "cannot be read"),
            (",", "cannot be read"),
            ("1-2-3", "cannot be read"),
        ] {
            let message = parse(text, 5, "a.pdf").unwrap_err().to_string();
            assert!(
                message.contains(cause) && message.contains("a.pdf"),
                "{message}"
            );
        }
        assert!(parse(&"1-5,".repeat(MAX_PAGES), 5, "a.pdf").is_err());
    }
}
