//! What the fuzz targets reach of this crate's private parsers. Each function panics if it finds a fault.

use std::collections::HashSet;

use casestore_core::{AttributeValue, CaseIds, Scalar};

use super::{options::Import, rows::Table};
use crate::cells;

/// Reads a manifest as an import does. One that passes the first pass gives one task for each row.
pub fn manifest(import: Import) {
    let path = import.path.clone();
    let Ok(table) = Table::scan(import, path, CaseIds::IgnoreCase) else {
        return;
    };
    table.column_readings();
    table.column_warnings();

    let mut rows = 0;
    let read = table.manifest.read(&mut |_, _| {
        rows += 1;
        Ok(true)
    });
    read.unwrap();

    let mut tasks = 0;
    let mut count = |_| {
        tasks += 1;
        true
    };
    let mut later = table.first_versions(&mut count).unwrap();
    while later.has_more() {
        later = table
            .next_versions(later, &HashSet::new(), &mut count)
            .unwrap();
    }
    assert_eq!(tasks, rows);
}

/// A value that an export writes in a cell is read back as it was.
pub fn cell(text: &str) {
    cells::marked_value(text);
    for scalar in [Scalar::text(text), Scalar::typed(text)] {
        let value = AttributeValue::from(scalar);
        let cell = cells::of_value(&value);
        let read = cells::marked_value(&cell).unwrap_or_else(|| Scalar::text(cell.trim()).into());
        assert_eq!(read, value, "{cell:?}");
    }
}
