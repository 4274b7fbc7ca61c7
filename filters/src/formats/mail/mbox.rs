//! mbox, read one message at a time.
//!
//! `mail_parser` has a splitter too, but it cuts a message at any line that begins with "From ", which
//! many programs do not escape.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    sync::LazyLock,
};

use regex::bytes::Regex;
use tempfile::SpooledTempFile;

use super::mime;
use crate::formats::{
    binary::Source,
    outcome::Outcome,
    sink::{IN_MEMORY_BYTES, Sink},
};

/// A longer line is taken in pieces.
const LINE_BYTES: u64 = 64 * 1024;

const BOM: &[u8] = "\u{FEFF}".as_bytes();

/// "From", a sender and a time, any of which but the first may be left out, and then a header.
static MESSAGE_START: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)\AFrom (\S*|.*\d:\d\d.*)[ \r]*\n>?[!-9;-~]+:").ok());

pub(in crate::formats) fn starts_with_message(bytes: &[u8]) -> bool {
    let pattern = MESSAGE_START.as_ref();
    pattern.is_some_and(|pattern| pattern.is_match(without_start(bytes)))
}

pub(in crate::formats) fn read(file: &mut dyn Source, sink: &mut Sink<'_>) -> Outcome {
    let mut lines = Lines {
        reader: BufReader::new(file),
        current: Vec::new(),
        next: Vec::new(),
    };
    let mut number = 0;
    loop {
        let mut message = SpooledTempFile::new(IN_MEMORY_BYTES);
        let mut is_blank = true;
        while lines.advance()? && !lines.is_at_message() {
            is_blank &= without_start(&lines.current).is_empty();
            if !is_blank {
                message.write_all(&lines.current)?;
            }
        }
        if !is_blank {
            number += 1;
            sink.member(&format!("message {number}"), |sink| {
                mime::read(&sink.load(&mut message)?, sink)
            })?;
        }
        if lines.next.is_empty() {
            return Ok(());
        }
    }
}

/// Without a byte order mark, and the white space, that come first.
fn without_start(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes).trim_ascii_start()
}

struct Lines<R> {
    reader: BufReader<R>,
    current: Vec<u8>,
    next: Vec<u8>,
}

impl<R: Read> Lines<R> {
    /// Moves on by a line, and says whether there was one.
    fn advance(&mut self) -> io::Result<bool> {
        std::mem::swap(&mut self.current, &mut self.next);
        self.next.clear();
        let mut line = (&mut self.reader).take(LINE_BYTES);
        line.read_until(b'\n', &mut self.next)?;
        Ok(!self.current.is_empty() || !self.next.is_empty())
    }

    fn is_at_message(&self) -> bool {
        self.current
            .strip_prefix(BOM)
            .unwrap_or(&self.current)
            .starts_with(b"From ")
            && starts_with_message(&[&self.current[..], &self.next].concat())
    }
}
