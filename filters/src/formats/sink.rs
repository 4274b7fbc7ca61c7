//! Gathers a file's text, and keeps it and its members within the limits.

use std::io::Read;

use crate::{Extraction, Settings, Status};

const MAX_MEMBERS: u32 = 100_000;
const MAX_FIELD_VALUES: usize = 500;
const FIELD_BYTES: usize = 1000;
const NEEDS_OCR: &str =
    "it has pictures of text, which Tesseract and Poppler must be installed to read";

pub(super) type Outcome = Result<(), Stop>;

/// Reads a file of any format, given its bytes, name and media type.
type ReadFile = fn(&[u8], &str, &str, &mut Sink<'_>) -> Outcome;

/// Why a file, or one member, was not read to its end.
pub(super) enum Stop {
    Encrypted,
    Unsupported(String),
    Failed(String),
    /// Ends the whole file, not only the member.
    Limit(String),
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(cause: E) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub(super) struct Sink<'a> {
    pub settings: &'a Settings,
    pub with_ocr: bool,
    pub needs_ocr: bool,
    read_file: ReadFile,
    text: String,
    fields: Vec<(String, String)>,
    depth: u32,
    members: u32,
    unpack_budget: u64,
    members_read: u32,
    /// The first part that could not be read, and whether it was encrypted.
    omission: Option<(String, bool)>,
}

impl<'a> Sink<'a> {
    pub fn new(settings: &'a Settings, with_ocr: bool, read_file: ReadFile) -> Self {
        Self {
            settings,
            with_ocr,
            needs_ocr: false,
            read_file,
            text: String::new(),
            fields: Vec::new(),
            depth: 0,
            members: 0,
            unpack_budget: settings.max_file_bytes(),
            members_read: 0,
            omission: None,
        }
    }

    pub fn is_member(&self) -> bool {
        self.depth > 0
    }

    /// Adds text, with a line break after it.
    pub fn line(&mut self, text: &str) -> Outcome {
        let max_bytes = self.settings.max_text_bytes();
        for line in text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
        {
            // One byte more than fits, so that going over the limit shows below.
            let room = max_bytes + 1 - self.text.len().min(max_bytes);
            let line = &line[..line.floor_char_boundary(room)];
            let cleaned = line
                .chars()
                .map(|c| if c.is_control() && c != '\t' { ' ' } else { c });
            self.text.extend(cleaned.chain(['\n']));
            if self.text.len() > max_bytes {
                self.text.truncate(self.text.floor_char_boundary(max_bytes));
                return Err(Stop::Limit(format!(
                    "its text is longer than filters.max_text_mb, {}",
                    self.settings.max_text_mb
                )));
            }
        }
        Ok(())
    }

    /// Only the outermost email's headers are the document's fields.
    pub fn field(&mut self, name: &str, value: &str) {
        let value = value[..value.floor_char_boundary(FIELD_BYTES)].trim();
        if !self.is_member() && !value.is_empty() && self.fields.len() < MAX_FIELD_VALUES {
            self.fields.push((name.to_owned(), value.to_owned()));
        }
    }

    /// Unpacks a member, counting it against what the whole file may expand to.
    pub fn unpack(&mut self, source: impl Read) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        source
            .take(self.unpack_budget + 1)
            .read_to_end(&mut bytes)?;
        let size = bytes.len() as u64;
        if size > self.unpack_budget {
            return Err(Stop::Limit(format!(
                "it expands to more than filters.max_file_mb, {}",
                self.settings.max_file_mb
            )));
        }
        self.unpack_budget -= size;
        Ok(bytes)
    }

    /// Reads one member. Its failure is noted, and does not cost the others their text.
    pub fn member(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.members += 1;
        if self.members > MAX_MEMBERS {
            return Err(Stop::Limit(format!(
                "it has more than {MAX_MEMBERS} members"
            )));
        }
        self.line(name)?;

        self.depth += 1;
        let outcome = if self.depth > self.settings.max_nesting {
            Err(Stop::Failed(format!(
                "it lies deeper than filters.max_nesting, {}",
                self.settings.max_nesting
            )))
        } else {
            read(self)
        };
        self.depth -= 1;

        match outcome {
            Ok(()) => self.members_read += 1,
            Err(Stop::Unsupported(_)) => {}
            Err(Stop::Encrypted) => {
                self.omission
                    .get_or_insert((format!("{name} is encrypted"), true));
            }
            Err(Stop::Failed(reason)) => self.omit(format!("{name} could not be read: {reason}")),
            Err(limit @ Stop::Limit(_)) => return Err(limit),
        }
        Ok(())
    }

    /// Reads a nested file of any format. Call it inside [`Self::member`], which limits the depth.
    pub fn read_nested(&mut self, bytes: &[u8], name: &str, media_type: &str) -> Outcome {
        (self.read_file)(bytes, name, media_type, self)
    }

    pub fn omit(&mut self, reason: String) {
        self.omission.get_or_insert((reason, false));
    }

    /// Whether members were encrypted and none could be read.
    pub fn found_only_encrypted_members(&self) -> bool {
        self.members_read == 0
            && self
                .omission
                .as_ref()
                .is_some_and(|(_, is_encrypted)| *is_encrypted)
    }

    pub fn finish(self, outcome: Outcome) -> Extraction {
        let has_text = self.text.contains(char::is_alphanumeric);
        let (status, reason) = match (outcome, self.omission) {
            (Err(Stop::Encrypted), _) => {
                (Status::Encrypted, Some("it needs a password".to_owned()))
            }
            (Err(Stop::Unsupported(kind)), _) => {
                (Status::Unsupported, Some(format!("no filter reads {kind}")))
            }
            (Err(Stop::Failed(reason)), _) => (Status::Failed, Some(reason)),
            (Ok(()), _) if self.needs_ocr => (Status::NeedsOcr, Some(NEEDS_OCR.to_owned())),
            (Err(Stop::Limit(reason)), _) | (Ok(()), Some((reason, _))) => {
                if has_text {
                    (Status::Truncated, Some(reason))
                } else {
                    (Status::Failed, Some(reason))
                }
            }
            (Ok(()), None) if has_text => (Status::Done, None),
            (Ok(()), None) => (Status::Empty, Some("it holds no words".to_owned())),
        };
        let reason = reason.map(|reason| {
            reason[..reason.floor_char_boundary(FIELD_BYTES / 2)].replace(char::is_control, " ")
        });
        Extraction {
            status,
            reason,
            text: if has_text { self.text } else { String::new() },
            fields: self.fields,
        }
    }
}
