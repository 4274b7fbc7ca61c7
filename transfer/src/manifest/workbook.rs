//! XLSX, a cell at a time.

use std::{fs::File, io::BufReader};

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxError};
use casestore_core::{Result, Scalar};

use super::{
    file::{HEADER_ROWS, Manifest, open},
    headings::{EachRow, Headings},
    known::Kind,
    merged_cells::MergedCells,
    number_format::IdFormat,
    row::{Cell, Row},
};

type Workbook = Xlsx<BufReader<File>>;

pub(super) fn read(manifest: &Manifest, each: EachRow<'_>) -> Result<Headings> {
    let mut workbook = Workbook::new(BufReader::new(open(&manifest.path)?))
        .map_err(|cause| unusable(manifest, &cause))?;
    let wanted = manifest
        .options
        .sheet
        .as_ref()
        .map(|name| name.to_lowercase());
    let is_wanted = |sheet: &&calamine::Sheet| match &wanted {
        Some(name) => *name == sheet.name.to_lowercase(),
        None => {
            sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet
        }
    };
    let sheets: Vec<_> = workbook
        .sheets_metadata()
        .iter()
        .filter(is_wanted)
        .map(|sheet| sheet.name.clone())
        .collect();
    if sheets.is_empty() {
        return Err(manifest.invalid(format_args!(
            "it has no such sheet; choose from {} with --sheet",
            workbook.sheet_names().join(", ")
        )));
    }

    let mut found = Vec::new();
    for sheet in sheets {
        let mut first = Vec::new();
        rows(manifest, &mut workbook, &sheet, &mut |row| {
            first.push(row);
            Ok(first.len() < HEADER_ROWS)
        })?;
        if let Some((index, headings, _)) = Headings::find(manifest, &first) {
            found.push((sheet, first[index].line, headings));
        }
    }
    if found.len() > 1 {
        let names: Vec<_> = found
            .iter()
            .map(|(sheet, ..)| format!("{sheet:?}"))
            .collect();
        return Err(manifest.invalid(format_args!(
            "the sheets {} each have a header; import one at a time with --sheet",
            names.join(" and ")
        )));
    }

    let (sheet, header_line, mut headings) = found.pop().ok_or_else(|| manifest.no_header())?;
    headings.is_workbook = true;
    headings.check(manifest)?;
    check_formulas(manifest, &mut workbook, &sheet, header_line)?;
    let mut merged = MergedCells::default();
    if manifest.kind != Kind::Documents {
        let ranges = workbook.merge_cells_by_sheet_name(&sheet);
        merged = MergedCells::new(
            &ranges.map_err(|cause| unusable(manifest, &cause))?,
            &headings,
            manifest.kind,
        );
    }
    rows(manifest, &mut workbook, &sheet, &mut |mut row| {
        if row.line > header_line {
            merged.fill(&mut row);
            each(&headings, row)
        } else {
            Ok(true)
        }
    })?;
    Ok(headings)
}

fn unusable(manifest: &Manifest, cause: &XlsxError) -> casestore_core::Error {
    manifest.invalid(format_args!(
        "it is not a readable XLSX workbook ({cause}); unpack an archive first, or save a spreadsheet as .xlsx or CSV"
    ))
}

/// A program that writes a formula may not calculate it, and then its cell would read as empty.
fn check_formulas(
    manifest: &Manifest,
    workbook: &mut Workbook,
    sheet: &str,
    header_line: u64,
) -> Result<()> {
    let mut cells = workbook
        .worksheet_cells_reader(sheet)
        .map_err(|cause| unusable(manifest, &cause))?;
    while let Some(cell) = cells
        .next_cell_with_formula_metadata()
        .map_err(|cause| unusable(manifest, &cause))?
    {
        let line = u64::from(cell.pos.0) + 1;
        if line > header_line && cell.formula.is_some() && cell.value == DataRef::Empty {
            return Err(manifest.invalid(format_args!(
                "row {line} has a formula that was never calculated; open the workbook in a spreadsheet and save it"
            )));
        }
    }
    Ok(())
}

fn rows(
    manifest: &Manifest,
    workbook: &mut Workbook,
    sheet: &str,
    each: &mut dyn FnMut(Row) -> Result<bool>,
) -> Result<()> {
    let mut cells = workbook
        .worksheet_cells_reader(sheet)
        .map_err(|cause| unusable(manifest, &cause))?;
    let mut row = Row::default();
    let mut previous = (0, 0);
    let id_format =
        |style: &calamine::Style| IdFormat::parse(&style.number_format.as_ref()?.format_code);
    let id_formats: Vec<_> = cells.styles().iter().map(id_format).collect();
    while let Some((cell, style)) = cells
        .next_cell_with_style_id()
        .map_err(|cause| unusable(manifest, &cause))?
    {
        let line = u64::from(cell.get_position().0) + 1;
        let column = cell.get_position().1 as usize;
        if line != row.line && !row.cells.is_empty() && !each(std::mem::take(&mut row))? {
            return Ok(());
        }
        if let DataRef::Error(error) = cell.get_value() {
            row.fault = Some(format!(
                "a cell holds the spreadsheet error {error}; correct it"
            ));
        }
        row.line = line;
        if let Some(cell) = value(cell.get_value())
            && !cell.text().trim().is_empty()
        {
            // Headings, merged cells and the rows' numbers all rely on this.
            if (line, column) <= previous {
                return Err(manifest.invalid(format_args!(
                    "row {line} has a cell that is out of order; open the workbook in a spreadsheet and save it"
                )));
            }
            previous = (line, column);
            let format = id_formats.get(style).and_then(Option::as_ref);
            row.cells.push((column, as_shown(cell, format)));
        }
    }
    if !row.cells.is_empty() {
        each(row)?;
    }
    Ok(())
}

/// A whole number with a format for IDs is the text that the workbook shows.
fn as_shown(cell: Cell, format: Option<&IdFormat>) -> Cell {
    let is_whole = cell.text().bytes().all(|byte| byte.is_ascii_digit());
    let shown = format
        .filter(|_| is_whole)
        .map(|format| format.show(cell.text()));
    match (shown.filter(|shown| shown != cell.text()), cell) {
        (Some(shown), Cell::Exact(number)) => Cell::Shown { shown, number },
        (_, cell) => cell,
    }
}

fn value(data: &DataRef<'_>) -> Option<Cell> {
    let exact = |text: String| Cell::Exact(Scalar::typed(&text).into());
    Some(match data {
        DataRef::Empty => return None,
        DataRef::Int(number) => exact(number.to_string()),
        // Excel shows 15 digits, and what lies past them is the noise of binary fractions.
        DataRef::Float(number) => {
            let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(*number);
            exact(rounded.to_string())
        }
        DataRef::Bool(flag) => exact(flag.to_string()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            Cell::Written(text.clone())
        }
        DataRef::SharedString(text) => Cell::Written((*text).to_owned()),
        DataRef::Error(error) => Cell::Written(error.to_string()),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            Cell::Written(format!(
                "{:02}:{:02}:{:02}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            ))
        }
        DataRef::DateTime(time) => Cell::Written(match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!(
                    "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
                )
            }
        }),
    })
}
