//! CSV, TSV and Concordance DAT.
//!
//! The `csv` crate reads on past a quote that never closes, and so would swallow rows that an
//! import must account for. Here such a row is refused alone, and the next line starts a new one.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read},
};

use casestore_core::Result;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memchr2;

use super::{
    file::{HEADER_ROWS, Manifest, open, unreadable},
    headings::{EachRow, Headings},
    row::{Cell, Row},
};

const ROW_BYTES: usize = 4 * 1024 * 1024;
const CONCORDANCE: char = '\u{14}';
const SEPARATORS: [char; 6] = ['|', ';', ',', '\t', '¶', CONCORDANCE];
const SAMPLE_BYTES: usize = 1024 * 1024;

pub(super) fn read(manifest: &Manifest, each: EachRow<'_>) -> Result<Headings> {
    let encoding = encoding(manifest)?;
    let mut best: Option<((usize, usize), _, _, _)> = None;
    for separator in SEPARATORS {
        let mut records = Records {
            lines: Lines::new(manifest, encoding)?,
            separator,
        };
        let mut rows = std::iter::from_fn(|| records.next().transpose())
            .take(HEADER_ROWS)
            .collect::<Result<Vec<_>>>()?;
        if let Some((index, headings, score)) = Headings::find(manifest, &rows)
            && best
                .as_ref()
                .is_none_or(|(best, ..)| score > *best || (score == *best && separator == ','))
        {
            best = Some((score, headings, rows.split_off(index + 1), records));
        }
    }
    let (_, mut headings, first_rows, mut records) = best.ok_or_else(|| manifest.no_header())?;
    headings.has_semicolons = records.separator == ';';
    headings.check(manifest)?;

    for row in first_rows
        .into_iter()
        .map(Ok)
        .chain(std::iter::from_fn(|| records.next().transpose()))
    {
        let mut row = row?;
        if !headings.is_marked()
            && row
                .cells
                .iter()
                .any(|(_, cell)| cell.text().contains(char::REPLACEMENT_CHARACTER))
        {
            row.fault = Some(format!(
                "it has bytes that are not {} text; correct them, or name the file's encoding with --encoding",
                encoding.name()
            ));
        }
        if !each(&headings, row)? {
            break;
        }
    }
    Ok(headings)
}

/// A byte-order mark outranks this.
pub(super) fn encoding(manifest: &Manifest) -> Result<&'static Encoding> {
    if let Some(label) = &manifest.options.encoding {
        return Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            manifest.invalid(format_args!(
                "{label:?} is not an encoding; try utf-8, utf-16le or windows-1252"
            ))
        });
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut file = BufReader::new(open(&manifest.path)?);
    let mut line = Vec::new();
    let mut fed = 0;
    let mut is_concordance = false;
    while fed < SAMPLE_BYTES {
        let length = file
            .by_ref()
            .take(ROW_BYTES as u64)
            .read_until(b'\n', &mut line)
            .map_err(unreadable(&manifest.path))?;
        if length == 0 {
            break;
        }
        if !line.is_ascii() {
            detector.feed(&line, false);
            fed += line.len();
            is_concordance |= line.starts_with(b"\xFE");
        }
        line.clear();
    }
    // Concordance quotes every field with þ, which would mislead the detector.
    Ok(if is_concordance {
        WINDOWS_1252
    } else if fed == 0 {
        UTF_8
    } else {
        detector.guess(None, Utf8Detection::Allow)
    })
}

/// Numbered lines, however they end.
pub(super) struct Lines<'a> {
    manifest: &'a Manifest,
    text: Box<dyn BufRead + 'a>,
    number: u64,
    after_return: bool,
    put_back: VecDeque<(u64, String)>,
}

impl<'a> Lines<'a> {
    pub fn new(manifest: &'a Manifest, encoding: &'static Encoding) -> Result<Self> {
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding))
            .bom_override(true)
            .build(open(&manifest.path)?);
        Ok(Self {
            manifest,
            text: Box::new(BufReader::new(text)),
            number: 0,
            after_return: false,
            put_back: VecDeque::new(),
        })
    }

    pub fn next(&mut self) -> Result<Option<(u64, String)>> {
        if let Some(line) = self.put_back.pop_front() {
            return Ok(Some(line));
        }
        let mut line = Vec::new();
        loop {
            let buffer = self
                .text
                .fill_buf()
                .map_err(unreadable(&self.manifest.path))?;
            let start =
                usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            let end = memchr2(b'\r', b'\n', &buffer[start..]).map(|end| start + end);
            let length = buffer.len();
            line.extend_from_slice(&buffer[start..end.unwrap_or(length)]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            self.text.consume(end.map_or(length, |end| end + 1));
            if line.len() > ROW_BYTES {
                return Err(self.manifest.invalid(format_args!(
                    "line {} is longer than {ROW_BYTES} bytes; store long text as content",
                    self.number + 1
                )));
            }
            if end.is_some() || length == 0 {
                self.number += 1;
                if length == 0 && line.is_empty() {
                    return Ok(None);
                }
                let text = UTF_8.decode_without_bom_handling(&line).0;
                return Ok(Some((self.number, text.into_owned())));
            }
        }
    }
}

struct Records<'a> {
    lines: Lines<'a>,
    separator: char,
}

#[derive(Default)]
struct Fields {
    done: Vec<String>,
    /// A quoted field that has reached the end of a line.
    open: Option<String>,
}

impl Records<'_> {
    fn is_concordance(&self) -> bool {
        matches!(self.separator, CONCORDANCE | '¶')
    }

    fn next(&mut self) -> Result<Option<Row>> {
        while let Some((line, text)) = self.lines.next()? {
            let mut fields = Fields::default();
            let mut continuation = Vec::new();
            let mut bytes = 0;
            let mut is_valid = self.split(&text, &mut fields);
            while is_valid && fields.open.is_some() && bytes < ROW_BYTES {
                let Some(next) = self.lines.next()? else {
                    break;
                };
                is_valid = self.split(&next.1, &mut fields);
                bytes += next.1.len() + 1;
                continuation.push(next);
            }

            let mut fault = None;
            if !is_valid || fields.open.is_some() {
                for line in continuation.into_iter().rev() {
                    self.lines.put_back.push_front(line);
                }
                fields.done = text
                    .split(self.separator)
                    .map(|cell| cell.trim_matches(['"', 'þ']).to_owned())
                    .collect();
                fault = Some(
                    "a quotation mark is opened and never closed; check each of its cells"
                        .to_owned(),
                );
            }

            let filled = fields.done.into_iter().enumerate().filter(|(_, text)| {
                !text
                    .trim_matches(|c: char| c.is_whitespace() || c == '\u{1A}')
                    .is_empty()
            });
            let cell = |text: String| {
                Cell::Written(if self.is_concordance() {
                    text.replace('®', "\n")
                } else {
                    text
                })
            };
            let cells: Vec<_> = filled.map(|(column, text)| (column, cell(text))).collect();
            if !cells.is_empty() {
                return Ok(Some(Row { line, cells, fault }));
            }
        }
        Ok(None)
    }

    /// Adds a line's fields. False if it shows that a quote on an earlier line was never meant to reach it.
    fn split(&self, mut rest: &str, fields: &mut Fields) -> bool {
        let quote = if self.is_concordance() { 'þ' } else { '"' };
        loop {
            let whole = rest;
            let is_continued = fields.open.is_some();
            let opened = match fields.open.take() {
                Some(text) => Some((text + "\n", rest)),
                None => rest
                    .trim_start_matches(' ')
                    .strip_prefix(quote)
                    .map(|inside| (String::new(), inside)),
            };
            let mut closed = None;
            if let Some((mut text, mut inside)) = opened {
                loop {
                    let Some((before, after)) = inside.split_once(quote) else {
                        fields.open = Some(text + inside);
                        return true;
                    };
                    text.push_str(before);
                    let next = after.trim_start_matches(' ');
                    if next.is_empty() || next.starts_with(self.separator) {
                        closed = Some((text, next.strip_prefix(self.separator)));
                        break;
                    }
                    inside = match after.strip_prefix(quote) {
                        _ if self.is_concordance() => after,
                        Some(after) => after,
                        None if is_continued => return false,
                        // Such as `"5" pipe`, which was never a quoted field.
                        None => break,
                    };
                    text.push(quote);
                }
            }

            let (field, after) = match closed {
                Some(quoted) => quoted,
                None => match whole.split_once(self.separator) {
                    Some((field, after)) => (field.to_owned(), Some(after)),
                    None => (whole.to_owned(), None),
                },
            };
            fields.done.push(field);
            let Some(after) = after else { return true };
            rest = after;
        }
    }
}
