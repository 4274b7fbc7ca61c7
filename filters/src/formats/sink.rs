//! Gathers a file's text, and keeps it and its members within the limits.

use std::{
    collections::HashSet,
    io::{self, Cursor, Read, Seek, SeekFrom},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Instant,
};

use tempfile::SpooledTempFile;

use super::{
    binary::Source,
    outcome::{Outcome, Stop},
    report::Report,
};
use crate::{Extraction, Settings, job::Job};

const MAX_MEMBERS: u32 = 100_000;
const MAX_FIELD_VALUES: usize = 50_000;
const FIELD_BYTES: usize = 1000;
/// A larger member is unpacked to the disk.
pub(super) const IN_MEMORY_BYTES: usize = 8 << 20;
/// Any file may expand to this much, and a large one to a multiple of its size, within `max_file_mb`.
const ANY_EXPANSION_BYTES: u64 = 1 << 30;
const EXPANSION_RATIO: u64 = 100;
/// After this share of its time a filter begins no other part, so that what it has read is not lost.
const TIME_SHARE: f64 = 0.8;

/// Reads a file of any format, given its name and media type.
type ReadFile = fn(&mut dyn Source, &str, &str, &mut Sink<'_>) -> Outcome;

pub(super) struct Sink<'a> {
    pub settings: &'a Settings,
    pub job: &'a Job,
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

    /// Adds text, with a line break after it.
    pub fn line(&mut self, text: &str) -> Outcome {
        let max_bytes = self.settings.max_text_bytes();
        for line in text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
        {
            // One character more than fits, so that going over the limit shows below.
            let room = max_bytes + char::MAX_LEN_UTF8 - self.text.len().min(max_bytes);
            let line = &line[..line.floor_char_boundary(room)];
            let cleaned = line
                .chars()
                .map(|c| if c.is_control() && c != '\t' { ' ' } else { c });
            self.text.extend(cleaned.chain(['\n']));
            if self.text.len() > max_bytes {
                self.text.truncate(self.text.floor_char_boundary(max_bytes));
                return Err(self.too_much_text());
            }
        }
        Ok(())
    }

    pub fn too_much_text(&self) -> Stop {
        Stop::Limit(format!(
            "the text is longer than filters.max_text_mb, {}",
            self.settings.max_text_mb
        ))
    }

    /// A mark for [`Self::new_lines`].
    pub fn position(&self) -> usize {
        self.text.len()
    }

    /// Adds another rendering of the text since `position`, but for its lines that bring no new word.
    pub fn new_lines(&mut self, position: usize, text: &str) -> Outcome {
        let words = |text| str::split(text, |c: char| !c.is_alphanumeric());
        let known: HashSet<&str> = words(self.text.get(position..).unwrap_or_default()).collect();
        let new: Vec<&str> = text
            .lines()
            .filter(|line| words(line).any(|word| !word.is_empty() && !known.contains(word)))
            .collect();
        self.line(&new.join("\n"))
    }

    /// Only the document's own pages are numbered, not those of its members.
    pub fn end_page(&mut self) {
        if !self.is_member {
            self.page_ends.push(self.text.len());
        }
    }

    /// Adds text whose pages, if it has any, are separated by form feeds.
    pub fn pages(&mut self, text: &str) -> Outcome {
        if !text.contains('\u{C}') {
            return self.line(text);
        }
        for page in text.split_terminator('\u{C}') {
            let outcome = self.line(page);
            self.end_page();
            outcome?;
        }
        Ok(())
    }

    /// Adds a header's value to the document's fields, unless an earlier message had it too.
    pub fn field(&mut self, name: &str, value: &str) -> Outcome {
        let value = value[..value.floor_char_boundary(FIELD_BYTES)].trim();
        let field = (name.to_owned(), value.replace(char::is_control, " "));
        if value.is_empty() || !self.known_fields.insert(field.clone()) {
            return Ok(());
        }
        self.field_bytes += value.len();
        if self.field_bytes > self.settings.max_text_bytes() {
            return Err(self.too_much_text());
        }
        if self.fields.len() == MAX_FIELD_VALUES {
            return Err(Stop::Limit(format!(
                "the messages have more than {MAX_FIELD_VALUES} different headers"
            )));
        }
        self.fields.push(field);
        Ok(())
    }

    /// The whole of a file, for a parser that cannot stream.
    pub fn load(&self, file: &mut dyn Source) -> Result<Vec<u8>, Stop> {
        let size = file.seek(SeekFrom::End(0))?;
        if size > u64::from(self.settings.memory_mb / 2) << 20 {
            return Err(Stop::Failed(format!(
                "it is larger than half of filters.memory_mb, {}",
                self.settings.memory_mb
            )));
        }
        let mut bytes = Vec::with_capacity(size as usize);
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn max_expansion(&self) -> u64 {
        let by_size = ANY_EXPANSION_BYTES.max(self.job.size.saturating_mul(EXPANSION_RATIO));
        by_size.min(self.settings.max_file_bytes())
    }

    /// Counts bytes against what the whole file may expand to.
    pub fn expand(&mut self, bytes: u64) -> Outcome {
        self.expanded_bytes += bytes;
        if self.expanded_bytes <= self.max_expansion() {
            return Ok(());
        }
        Err(Stop::Limit(
            if self.max_expansion() == self.settings.max_file_bytes() {
                let setting = self.settings.max_file_mb;
                format!("the file expands to more than filters.max_file_mb, {setting}")
            } else {
                format!("the file expands to more than 1 GiB and {EXPANSION_RATIO} times its size")
            },
        ))
    }

    pub fn unpack(&mut self, packed: impl Read) -> Result<SpooledTempFile, Stop> {
        let mut file = SpooledTempFile::new(IN_MEMORY_BYTES);
        let room = self.max_expansion().saturating_sub(self.expanded_bytes);
        let copied = io::copy(&mut packed.take(room + 1), &mut file);
        self.expand(file.stream_position()?)?;
        // What comes before the damage in a torn archive can still be read.
        match copied {
            Err(cause) if file.stream_position()? > 0 => self.omit(cause.into()),
            copied => drop(copied?),
        }
        file.rewind()?;
        Ok(file)
    }

    pub fn unpack_to_memory(&mut self, packed: impl Read) -> Result<Vec<u8>, Stop> {
        let mut file = self.unpack(packed)?;
        self.load(&mut file)
    }

    /// Reads a named part. Its failure is noted, and does not cost the others their text.
    pub fn part(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.path.push(name.to_owned());
        if self.started.elapsed() > self.job.timeout(self.settings).mul_f64(TIME_SHARE) {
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
