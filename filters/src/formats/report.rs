//! What was used to read a file, what was not read, and the status that follows.

use std::collections::BTreeSet;

use super::outcome::{Outcome, Stop};
use crate::{Extraction, Status, Unread, programs::TESSERACT};

/// Any more are only counted.
const MAX_UNREAD_LISTED: usize = 200;
const NAME_BYTES: usize = 300;
/// The reason is kept in the document's record, which every listing reads.
const REASON_BYTES: usize = 500;

#[derive(Default)]
pub(super) struct Report {
    pub filters: BTreeSet<&'static str>,
    pub programs: BTreeSet<String>,
    missing_programs: BTreeSet<&'static str>,
    unread: Vec<Unread>,
    unread_count: usize,
    needs_ocr: bool,
    pub encrypted_parts: usize,
}

impl Report {
    /// Notes that a part was not read. The part with no name is the file itself.
    pub fn omit(&mut self, part: &str, stop: &Stop) {
        match stop {
            Stop::Encrypted => self.encrypted_parts += 1,
            Stop::NeedsOcr(_) => {
                self.needs_ocr = true;
                self.missing_programs.insert(TESSERACT.name);
            }
            Stop::Lacks(program) => {
                self.needs_ocr |= program.is_for_ocr;
                self.missing_programs.insert(program.name);
            }
            _ => {}
        }
        self.unread_count += 1;
        let unread = Unread {
            part: one_line(part, NAME_BYTES),
            reason: one_line(&stop.to_string(), REASON_BYTES),
        };
        // What ended the reading comes first, since it leaves the most out.
        if matches!(stop, Stop::Limit(_)) {
            self.unread.insert(0, unread);
        } else if self.unread.len() < MAX_UNREAD_LISTED {
            self.unread.push(unread);
        }
    }

    /// An extraction with everything but the text. `last_part` is where the reading ended.
    pub fn finish(mut self, outcome: Outcome, last_part: &str, has_text: bool) -> Extraction {
        if let Err(stop) = &outcome {
            if matches!(stop, Stop::Encrypted) {
                self.unread.clear();
                self.unread_count = 0;
            }
            self.omit(last_part, stop);
        }
        let status = match outcome {
            Err(Stop::Encrypted) => Status::Encrypted,
            _ if self.needs_ocr => Status::NeedsOcr,
            _ if has_text && self.unread.is_empty() => Status::Done,
            _ if has_text => Status::Truncated,
            Err(Stop::Unsupported(_) | Stop::Lacks(_)) => Status::Unsupported,
            _ if self.unread.is_empty() => Status::Empty,
            _ => Status::Failed,
        };
        let reason = match status {
            Status::Done => None,
            Status::Empty => Some("it holds no words".to_owned()),
            _ => Some(self.summary()),
        };
        let unlisted = self.unread_count - self.unread.len();
        if unlisted > 0 {
            self.unread.push(Unread {
                part: format!("{unlisted} more parts"),
                reason: "they are too many to list".to_owned(),
            });
        }
        Extraction {
            status,
            reason,
            text: String::new(),
            fields: Vec::new(),
            page_ends: Vec::new(),
            unread: self.unread,
            filters: self.filters.into_iter().map(str::to_owned).collect(),
            programs: self.programs.into_iter().collect(),
            missing_programs: self
                .missing_programs
                .into_iter()
                .map(str::to_owned)
                .collect(),
        }
    }

    /// As many of the unread parts as fit, and the number of the rest.
    fn summary(&self) -> String {
        let mut sentences: Vec<String> = Vec::new();
        let mut length = 0;
        for Unread { part, reason } in &self.unread {
            let sentence = if part.is_empty() {
                reason.clone()
            } else {
                format!("{part}: {reason}")
            };
            length += sentence.len();
            if length > REASON_BYTES && !sentences.is_empty() {
                break;
            }
            sentences.push(sentence);
        }
        let rest = self.unread_count - sentences.len();
        if rest > 0 {
            sentences.push(format!("and {rest} more"));
        }
        sentences.join("; ")
    }
}

fn one_line(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].replace(char::is_control, " ")
}
