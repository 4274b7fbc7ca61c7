//! What every reader writes to. It follows the reading into a file's parts, and notes those that fail.

mod text;
mod unpacking;

use std::{
    collections::HashSet,
    io::{Cursor, Read},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

pub(super) use self::unpacking::IN_MEMORY_BYTES;
use super::{
    binary::Source,
    outcome::{Outcome, Stop},
    report::Report,
};
use crate::{Extraction, Settings, job::Job};

const MAX_MEMBERS: u32 = 100_000;
/// After this share of its time a filter begins no other part, so that what it has read is not lost.
const TIME_SHARE: f64 = 0.8;
/// OCR stops sooner, so that the parts which need none are still read.
const OCR_TIME_SHARE: f64 = 0.7;

/// Reads a file of any format, given its name and media type.
type ReadFile = fn(&mut dyn Source, &str, &str, &mut Sink<'_>) -> Outcome;

pub(super) struct Sink<'a> {
    pub settings: &'a Settings,
    job: &'a Job,
    pub report: Report,
    read_file: ReadFile,
    text: String,
    page_ends: Vec<usize>,
    fields: Vec<(String, String)>,
    known_fields: HashSet<(String, String)>,
    field_bytes: usize,
    /// The names of the parts that the reading is inside, from the outermost.
    path: Vec<String>,
    is_member: bool,
    depth: u32,
    members: u32,
    expanded_bytes: u64,
    started: Instant,
}

impl<'a> Sink<'a> {
    pub fn new(settings: &'a Settings, job: &'a Job, read_file: ReadFile) -> Self {
        Self {
            settings,
            job,
            report: Report::default(),
            read_file,
            text: String::new(),
            page_ends: Vec::new(),
            fields: Vec::new(),
            known_fields: HashSet::new(),
            field_bytes: 0,
            path: Vec::new(),
            is_member: false,
            depth: 0,
            members: 0,
            expanded_bytes: 0,
            started: Instant::now(),
        }
    }

    pub fn is_member(&self) -> bool {
        self.is_member
    }

    fn has_used_time(&self, share: f64) -> bool {
        self.started.elapsed() > self.job.timeout(self.settings).mul_f64(share)
    }

    /// Stops a part that only OCR can read, unless this pass has OCR and time for it. `what` says what the part is.
    pub fn require_ocr(&self, what: &'static str) -> Outcome {
        if !self.job.with_ocr {
            Err(Stop::NeedsOcr(what))
        } else if self.has_used_time(OCR_TIME_SHARE) {
            Err(Stop::Failed(self.job.timeout_reason(self.settings)))
        } else {
            Ok(())
        }
    }

    /// Reads a named part. Its failure is noted, and does not cost the others their text.
    pub fn part(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.path.push(name.to_owned());
        if self.has_used_time(TIME_SHARE) {
            return Err(Stop::Limit(self.job.timeout_reason(self.settings)));
        }
        match self.catching_panics(read) {
            Ok(()) => {}
            // The path stays, to say where the reading ended.
            Err(limit @ Stop::Limit(_)) => return Err(limit),
            Err(stop) => self.omit(stop),
        }
        self.path.pop();
        Ok(())
    }

    /// Reads a part that is a file, or a message, of its own.
    pub fn member(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.members += 1;
        if self.members > MAX_MEMBERS {
            return Err(Stop::Limit(format!(
                "the file has more than {MAX_MEMBERS} members"
            )));
        }
        let was_member = std::mem::replace(&mut self.is_member, true);
        let outcome = self.part(name, |sink| sink.deeper(read));
        self.is_member = was_member;
        outcome
    }

    /// Reads a member of any format, whose name people chose and may search for.
    pub fn attachment(&mut self, name: &str, bytes: &[u8]) -> Outcome {
        self.line(name)?;
        let part = if name.is_empty() {
            "an attachment"
        } else {
            name
        };
        self.member(part, |sink| sink.read_bytes(bytes, name))
    }

    pub fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth == self.settings.max_nesting {
            return Err(Stop::Failed(format!(
                "it lies deeper than filters.max_nesting, {}",
                self.settings.max_nesting
            )));
        }
        self.depth += 1;
        let outcome = self.catching_panics(read);
        self.depth -= 1;
        outcome
    }

    /// Reads a file of any format. Call it inside [`Self::member`] or [`Self::deeper`], which limit the depth.
    pub fn read_file(&mut self, file: &mut dyn Source, name: &str, media_type: &str) -> Outcome {
        (self.read_file)(file, name, media_type, self)
    }

    pub fn read_bytes(&mut self, bytes: &[u8], name: &str) -> Outcome {
        self.read_file(&mut Cursor::new(bytes), name, "")
    }

    pub fn read_packed(&mut self, packed: impl Read, name: &str) -> Outcome {
        let mut file = self.unpack(packed)?;
        self.read_file(&mut file, name, "")
    }

    /// Notes that something of the current part was not read.
    pub fn omit(&mut self, stop: Stop) {
        self.report.omit(&self.path.join(" > "), &stop);
    }

    pub fn catching_panics(&mut self, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        catch_unwind(AssertUnwindSafe(|| read(self)))
            .unwrap_or_else(|_| Err(Stop::failed("the filter crashed")))
    }

    pub fn finish(self, outcome: Outcome) -> Extraction {
        let has_text = self.text.contains(char::is_alphanumeric);
        let last_part = match self.path.join(" > ") {
            path if path.is_empty() => path,
            path => format!("{path}, and all after it"),
        };
        let mut extraction = self.report.finish(outcome, &last_part, has_text);
        extraction.fields = self.fields;
        if has_text {
            extraction.text = self.text;
            extraction.page_ends = self.page_ends;
        }
        extraction
    }
}
