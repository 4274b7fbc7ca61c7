//! Making a [`Searchable`] of a document and its text.

use std::{hash::BuildHasher, ops::Range};

use foldhash::{HashSet, quality::RandomState};
use jiff::Timestamp;

use super::{
    Field, Languages, Moment, Searchable,
    field::{NATURAL_NAMES, NATURAL_NAMES_COLUMN},
    natural_key,
    searchable::{append, append_line},
    terms::{self, Type},
    text::{field_words, hyphens, word_forms},
};
use crate::{Case, CaseIds, Content, Document, Hold, Record, Scalar, Text, TextStatus};

impl Searchable {
    /// The document's built-in fields and attributes. [`Self::with_text`] adds its content.
    pub fn of(document: &Document, case_ids: CaseIds) -> Self {
        Self::with_attributes(document, case_ids, |_| true)
    }

    /// Like [`Self::of`], but with the text's status, and only the attributes that `wanted` accepts.
    pub fn of_record(record: &Record, case_ids: CaseIds, wanted: impl Fn(&Field) -> bool) -> Self {
        let mut builder = Builder::new(case_ids);
        builder.document(&record.document, None, wanted);
        builder.text_status(record);
        builder.finish()
    }

    /// Adds the extracted text and its fields. The text becomes one line, since a phrase may wrap
    /// from one of its lines to the next. Words that a line's end breaks are added again, both joined and hyphenated.
    #[must_use]
    pub fn with_text(self, text: &Text, case_ids: CaseIds) -> Self {
        let mut builder = Builder {
            searchable: self,
            case_ids,
        };
        for (name, value) in &text.fields {
            let field = Field::built_in(name);
            builder.scalar(&field, &Scalar::text(value));
            field_words::add(&mut builder.searchable, &field, value);
        }
        let mut seen = HashSet::default();
        let hasher = RandomState::default();
        let Searchable {
            text: lines,
            accented,
            values,
            terms,
            ..
        } = &mut builder.searchable;
        lines.reserve(text.text.len());
        let mut add_line = |line: &str| {
            append_line(lines, accented, line, |parts| {
                if seen.insert(hasher.hash_one(parts)) {
                    terms.push(append(values, parts));
                }
            });
        };
        add_line(&text.text);
        for line in hyphens::joined_passages(&text.text) {
            add_line(&line);
        }
        for word in hyphens::hyphenated_words(&text.text) {
            add_line(&word);
        }
        builder.finish()
    }

    pub(super) fn with_attributes(
        document: &Document,
        case_ids: CaseIds,
        wanted: impl Fn(&Field) -> bool,
    ) -> Self {
        let mut builder = Builder::new(case_ids);
        builder.document(document, None, wanted);
        builder.finish()
    }

    /// Adds the other forms of all its words. Without them, a query misses most forms of a word.
    pub fn add_word_forms(&mut self, languages: Languages) {
        word_forms::add(self, languages);
        field_words::add_forms(self, languages);
    }
}

pub(super) struct Builder {
    pub searchable: Searchable,
    case_ids: CaseIds,
}

impl Builder {
    pub fn new(case_ids: CaseIds) -> Self {
        let searchable = Searchable {
            values: String::with_capacity(1024),
            terms: Vec::with_capacity(40),
            columns: Vec::with_capacity(20),
            words: String::with_capacity(128),
            ..Searchable::default()
        };
        Self {
            searchable,
            case_ids,
        }
    }

    pub fn finish(mut self) -> Searchable {
        let Searchable {
            values, columns, ..
        } = &mut self.searchable;
        let text = |span: &Range<usize>| &values[span.clone()];
        columns.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| text(&a.1).cmp(text(&b.1))));
        let is_same = |a: &(usize, Range<usize>), b: &(usize, Range<usize>)| {
            a.0 == b.0 && terms::identity(text(&a.1)) == terms::identity(text(&b.1))
        };

        // A list that repeats a value counts once in a facet, but each time in a sum.
        let mut repeated = Vec::new();
        for (place, run) in columns.chunk_by(is_same).enumerate() {
            if let [(_, first), _, ..] = run {
                repeated.extend(
                    terms::repeated(text(first), run.len() as u32).map(|value| (place, value)),
                );
            }
        }
        columns.dedup_by(|a, b| is_same(a, b));
        for (place, value) in repeated {
            columns[place].1 = append(values, &[&value]);
        }
        self.searchable
    }

    /// The groups, holds and retention of `case` cover the document, and so count as its own.
    pub fn document(
        &mut self,
        document: &Document,
        case: Option<&Case>,
        wanted: impl Fn(&Field) -> bool,
    ) {
        self.built_ins(document);
        let mut retention_end = document.retain_until;
        if let Some(case) = case {
            retention_end = document.retention_end(case).max(case.retention_end());
            self.protection(Field::built_in, &case.groups, &case.holds, None);
        }
        self.protection(
            Field::built_in,
            &document.groups,
            &document.holds,
            retention_end,
        );
        if let Some(checkout) = &document.checkout {
            self.text(&Field::built_in("checked_out_by"), &checkout.by);
            self.time(&Field::built_in("checked_out_until"), checkout.expires_at);
        }

        self.searchable.add_words(&document.name);
        for (name, value) in &document.attributes {
            let field = Field::attribute(name);
            if !wanted(&field) {
                continue;
            }
            for scalar in value.scalars() {
                self.scalar(&field, scalar);
                self.searchable.add_words(scalar.as_str());
            }
        }
    }

    pub fn text_status(&mut self, record: &Record) {
        if let Some(status) = record.text_status().map(TextStatus::name) {
            self.text(&Field::built_in("text"), status);
        }
    }

    pub fn protection(
        &mut self,
        field: impl Fn(&'static str) -> Field,
        groups: &[String],
        holds: &[Hold],
        retention_end: Option<Timestamp>,
    ) {
        for group in groups {
            self.text(&field("groups"), group);
        }
        for hold in holds {
            self.text(&field("hold"), hold.matter());
            self.term(&field("hold"), &hold.reason);
        }
        if let Some(end) = retention_end {
            self.time(&field("retain_until"), end);
        }
    }

    fn built_ins(&mut self, document: &Document) {
        let content = document.content.as_ref();
        let texts = [
            ("case", Some(document.case.as_str())),
            ("name", Some(document.name.as_str())),
            ("folder", document.folder.as_deref()),
            (
                "media_type",
                content.map(|content| content.media_type.as_str()),
            ),
            ("kind", content.map(Content::kind)),
            ("sha256", content.map(|content| content.sha256.as_str())),
            ("external_id", document.external_id.as_deref()),
            ("created_by", Some(document.created_by.as_str())),
            ("modified_by", Some(document.modified_by.as_str())),
            ("id", Some(&document.id.to_string())),
        ];
        for (name, text) in texts {
            if let Some(text) = text {
                self.text(&Field::built_in(name), text);
            }
        }
        for (name, number) in [
            ("size", content.map(|content| content.size)),
            ("version", Some(document.version)),
        ] {
            if let Some(literal) = number.map(|number| number.to_string()) {
                self.value(
                    &Field::built_in(name),
                    Type::Number,
                    &terms::number_key(&literal),
                    &literal,
                );
            }
        }
        self.time(&Field::built_in("created_at"), document.created_at);
        self.time(&Field::built_in("modified_at"), document.modified_at);

        let name = natural_key(&document.name);
        let value = append(
            &mut self.searchable.values,
            &[NATURAL_NAMES, "\u{1F}", &name],
        );
        self.searchable.columns.push((NATURAL_NAMES_COLUMN, value));
    }

    pub fn text(&mut self, field: &Field, text: &str) {
        let key = terms::text_key(field, text, self.case_ids);
        self.value(field, Type::Text, &key, text);
    }

    /// Text that a query can match, and that no facet or sort sees.
    pub fn term(&mut self, field: &Field, text: &str) {
        let key = terms::text_key(field, text, self.case_ids);
        self.searchable.add_field_term(field, Type::Text, &key);
    }

    pub fn time(&mut self, field: &Field, time: Timestamp) {
        self.value(
            field,
            Type::Date,
            &terms::date_key(terms::utc(time)),
            &time.to_string(),
        );
    }

    /// Every attribute is also text, so that `policy:123*` finds the number 12345.
    pub fn scalar(&mut self, field: &Field, scalar: &Scalar) {
        let spelling = scalar.as_str();
        let text_key = terms::text_key(field, spelling, self.case_ids);
        let (kind, key) = if scalar.is_number() {
            (Type::Number, terms::number_key(spelling))
        } else if !scalar.is_text() {
            (Type::Boolean, text_key.clone())
        } else if let Some((start, _)) = terms::iso_span(spelling) {
            self.zoned_dates(field, spelling);
            (Type::Date, terms::date_key(start))
        } else {
            return self.value(field, Type::Text, &text_key, spelling);
        };
        self.searchable.add_field_term(field, Type::Text, &text_key);
        self.value(field, kind, &key, spelling);
    }

    /// A query from another time zone than UTC moves an instant to another day, and leaves a written date alone.
    fn zoned_dates(&mut self, field: &Field, spelling: &str) {
        let Some(Moment { instant, written }) = Moment::parse(spelling) else {
            return;
        };
        for (kind, time) in [
            (Type::Instant, instant.map(terms::utc)),
            (Type::Written, written),
        ] {
            if let Some(time) = time {
                self.searchable
                    .add_field_term(field, kind, &terms::date_key(time));
            }
        }
    }

    fn value(&mut self, field: &Field, kind: Type, key: &str, spelling: &str) {
        let values = &mut self.searchable.values;
        let term = append(values, &terms::term_parts(field, kind, key));
        if let Some(number) = field.column_number() {
            // The column's value is the term and its ending, so the two share their bytes.
            let ending = append(values, &terms::column_ending(key, spelling));
            self.searchable
                .columns
                .push((number, term.start..ending.end));
        }
        self.searchable.terms.push(term);
    }
}
