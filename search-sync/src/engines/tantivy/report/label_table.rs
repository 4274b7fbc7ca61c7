//! The label of each of a field's values in one segment.

use tantivy::Result;

use crate::{
    engines::tantivy::values::Values,
    report::{Label, Labels},
};

/// With fewer values than this to label, reading each is quicker than a search for where their runs end.
const WORTH_SEARCHING: usize = 1000;

/// A table by place among the field's values, in which at least the `wanted` places are filled.
pub(super) fn of(
    values: &Values,
    wanted: impl Iterator<Item = usize>,
    at_most: usize,
    labels: &mut Labels,
) -> Result<Vec<Label>> {
    if !labels.are_in_runs() || at_most < WORTH_SEARCHING {
        return values.decode(wanted, |text| labels.of(text));
    }
    // Nearly every time differs, but a month's lie together, so only where each month ends is sought.
    let mut label_at = |place: usize| -> Result<Label> {
        Ok(labels.of(&values.text(values.ordinals.start + place as u64)?))
    };
    let mut table = Vec::with_capacity(values.len());
    while table.len() < values.len() {
        let label = label_at(table.len())?;
        let mut inside = table.len();
        let mut outside = values.len();
        while outside - inside > 1 {
            let middle = inside.midpoint(outside);
            if label_at(middle)? == label {
                inside = middle;
            } else {
                outside = middle;
            }
        }
        table.resize(outside, label);
    }
    Ok(table)
}
