//! The text, its pages and its fields, and the limits on their size.

use std::collections::HashSet;

use super::Sink;
use crate::formats::outcome::{Outcome, Stop};

const MAX_FIELD_VALUES: usize = 50_000;
const FIELD_BYTES: usize = 1000;

impl Sink<'_> {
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
        if text.is_empty() {
            return Ok(());
        }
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
}
