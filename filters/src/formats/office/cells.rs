//! The forms of a spreadsheet's numbers and dates that its parser leaves out: as Excel shows them, and as plain values.

use std::{
    collections::HashMap,
    io::{Cursor, Read},
};

use bytes::Buf;
use office_oxide::{
    Document,
    xls::{self, XlsDocument},
    xlsx::{self, XlsxDocument, date::is_date_format_string},
};
use ssfmt::{DateSystem, FormatOptions};

use crate::formats::{
    binary::{take, utf16},
    outcome::{Outcome, Stop},
    sink::Sink,
};

/// These two follow the reader's own settings, so both common orders are given.
const SHORT_DATE: u32 = 14;
const SHORT_DATE_AND_TIME: u32 = 22;

const RECORD_END: u16 = 0x000A;
const RECORD_DATE_SYSTEM: u16 = 0x0022;
const RECORD_PASSWORD: u16 = 0x002F;
const RECORD_STYLE: u16 = 0x00E0;
const RECORD_FORMAT: u16 = 0x041E;

pub(super) fn read_other_forms(document: &Document, bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    if let Some(workbook) = document.as_xlsx() {
        read_xlsx(workbook, sink)
    } else if let Some(workbook) = document.as_xls() {
        read_xls(workbook, bytes, sink)
    } else {
        Ok(())
    }
}

/// One row's further forms, each kind on a line of its own.
struct Row {
    options: FormatOptions,
    shown: Vec<String>,
    values: Vec<String>,
}

impl Row {
    fn new(is_1904: bool) -> Self {
        let date_system = if is_1904 {
            DateSystem::Date1904
        } else {
            DateSystem::Date1900
        };
        Self {
            options: FormatOptions {
                date_system,
                ..FormatOptions::default()
            },
            shown: Vec::new(),
            values: Vec::new(),
        }
    }

    /// `written` is the form that the text already has.
    fn add(&mut self, number: f64, format_id: u32, own_code: Option<&str>, written: &str) {
        let codes = match (own_code, format_id) {
            (Some(code), _) => vec![code],
            (None, 0) => return,
            (None, SHORT_DATE) => vec!["m/d/yyyy", "dd/mm/yyyy"],
            (None, SHORT_DATE_AND_TIME) => vec!["m/d/yyyy h:mm", "dd/mm/yyyy hh:mm"],
            (None, id) => Vec::from_iter(ssfmt::format_code_from_id(id)),
        };
        for code in &codes {
            let shown = ssfmt::format(number, code, &self.options).ok();
            self.shown
                .extend(shown.filter(|shown| shown.trim() != written.trim()));
        }
        // A date's value is the ISO form that is already written, not its serial number.
        let value = xlsx::numfmt::format_general(number);
        if value != written && !codes.iter().any(|code| is_date_format_string(code)) {
            self.values.push(value);
        }
    }

    fn write(self, sink: &mut Sink<'_>) -> Outcome {
        sink.line(&self.shown.join("\t"))?;
        sink.line(&self.values.join("\t"))
    }
}

fn read_xlsx(workbook: &XlsxDocument, sink: &mut Sink<'_>) -> Outcome {
    let Some(styles) = &workbook.styles else {
        return Ok(());
    };
    for cells in workbook.worksheets.iter().flat_map(|sheet| &sheet.rows) {
        let mut row = Row::new(workbook.workbook.date1904);
        for cell in &cells.cells {
            if let xlsx::CellValue::Number(number) = cell.value
                && let Some(style) = cell.style_index
                && let Some(format_id) = styles.number_format_id_for(style)
            {
                let code = styles.number_format_override_for(style);
                row.add(number, format_id, code, &workbook.format_cell_value(cell));
            }
        }
        row.write(sink)?;
    }
    Ok(())
}

fn read_xls(workbook: &XlsDocument, bytes: &[u8], sink: &mut Sink<'_>) -> Outcome {
    // A workbook from before Excel 97 keeps the one form that its parser gives.
    let formats = XlsFormats::read(bytes).unwrap_or_default();
    for sheet in &workbook.sheets {
        for (cells, styles) in sheet.rows.iter().zip(&sheet.xf) {
            let mut row = Row::new(formats.is_1904);
            for (cell, style) in cells.iter().zip(styles) {
                if let xls::CellValue::Number(number) = cell
                    && let Some(format_id) = formats.of_styles.get(usize::from(*style))
                {
                    let code = formats.codes.get(format_id).map(String::as_str);
                    let written = sheet.formats.display(cell, *style);
                    row.add(*number, (*format_id).into(), code, &written);
                }
            }
            row.write(sink)?;
        }
    }
    Ok(())
}

/// The number formats of an XLS, which its parser keeps to itself.
#[derive(Default)]
struct XlsFormats {
    codes: HashMap<u16, String>,
    of_styles: Vec<u16>,
    is_1904: bool,
}

impl XlsFormats {
    fn read(bytes: &[u8]) -> Result<Self, Stop> {
        let mut records = Vec::new();
        let mut file = cfb::CompoundFile::open(Cursor::new(bytes))?;
        file.open_stream("Workbook")?.read_to_end(&mut records)?;

        let mut formats = Self::default();
        let mut rest = records.as_slice();
        loop {
            let kind = rest.try_get_u16_le()?;
            let length = rest.try_get_u16_le()?;
            let mut data = take(&mut rest, length.into())?;
            match kind {
                RECORD_END | RECORD_PASSWORD => return Ok(formats),
                RECORD_DATE_SYSTEM => formats.is_1904 = data.try_get_u16_le()? == 1,
                RECORD_STYLE => {
                    let _font = data.try_get_u16_le()?;
                    formats.of_styles.push(data.try_get_u16_le()?);
                }
                RECORD_FORMAT => {
                    let id = data.try_get_u16_le()?;
                    let _characters = data.try_get_u16_le()?;
                    let code = match data.try_get_u8()? & 1 {
                        0 => data.iter().map(|byte| char::from(*byte)).collect(),
                        _ => utf16(data),
                    };
                    formats.codes.insert(id, code);
                }
                _ => {}
            }
        }
    }
}
