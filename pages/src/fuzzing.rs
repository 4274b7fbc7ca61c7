//! What the fuzz targets reach of this crate's private parsers.

use crate::ranges;

/// The text as pages of a file. It panics if it finds a fault.
pub fn ranges(text: &str) {
    const COUNT: u32 = 120;
    let parse = |text: &str| ranges::parse(text, COUNT as usize, "a.pdf");
    if let Ok(pages) = parse(text) {
        assert!(pages.len() <= ranges::MAX_PAGES);
        assert!(pages.iter().all(|page| (1..=COUNT).contains(page)));
        assert_eq!(parse(&ranges::written(&pages)).unwrap(), pages);
    }
}
