//! Recognises a manifest's format, and hands it to the reader for that.

use std::io::Read;

use casestore_core::Result;

use super::{
    delimited,
    file::{Manifest, open, unreadable},
    headings::{EachRow, Headings},
    json_lines, workbook,
};

impl Manifest {
    /// Calls `each` for every row that is not blank. The headings may grow as rows bring new ones.
    pub fn read(&self, each: EachRow<'_>) -> Result<Headings> {
        let mut start = Vec::new();
        open(&self.path)?
            .take(512)
            .read_to_end(&mut start)
            .map_err(unreadable(&self.path))?;
        let first = start.iter().find(|byte| byte.is_ascii_graphic());

        let headings = if start.starts_with(b"PK\x03\x04") {
            workbook::read(self, each)?
        } else if start.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err(self.invalid("it is an old or password-protected Office file; save it as .xlsx or CSV, with no password"));
        } else if first == Some(&b'[') && is_json_list(&start) {
            return Err(
                self.invalid("it is a JSON list; write one object a line, as `jq -c '.[]'` does")
            );
        } else if first == Some(&b'{') || json_lines::has_objects(self)? {
            json_lines::read(self, each)?
        } else {
            delimited::read(self, each)?
        };
        headings.check(self)?;
        Ok(headings)
    }
}

/// As opposed to a title or a heading in brackets.
fn is_json_list(start: &[u8]) -> bool {
    matches!(
        start.iter().filter(|byte| byte.is_ascii_graphic()).nth(1),
        None | Some(b'{' | b'[' | b']')
    )
}
