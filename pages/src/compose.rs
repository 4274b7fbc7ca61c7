//! What bundles, splits and rearranged versions share.

use casestore_core::{Error, Result};
use casestore_filters::pages::{Composition, Made, Placement, Task};

use crate::{Pages, renditions::Fetched};

pub(crate) const PDF: &str = "application/pdf";

impl Pages {
    pub(crate) async fn compose(
        &self,
        composition: Composition,
        files: &mut Fetched<'_>,
    ) -> Result<Made> {
        let made = self.perform(Task::Compose(composition), files).await?;
        made.map_err(|reason| Error::conflict(format!("the PDF cannot be made: {reason}")))
    }
}

/// A page, turned clockwise by so many degrees.
pub(crate) fn placement(page: u32, degrees: i32) -> Result<Placement> {
    if degrees % 90 != 0 {
        return Err(Error::invalid(format!(
            "rotate is {degrees}; use 0, 90, 180 or 270"
        )));
    }
    let mut placement = Placement::default();
    placement.page = page;
    placement.quarter_turns = (degrees / 90).rem_euclid(4) as u8;
    Ok(placement)
}

pub(crate) fn with_pdf_extension(name: &str) -> String {
    let name = name.trim();
    if name.is_empty() || name.to_ascii_lowercase().ends_with(".pdf") {
        return name.to_owned();
    }
    format!("{name}.pdf")
}
