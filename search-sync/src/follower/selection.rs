//! What an index takes of a document.

use std::collections::HashMap;

use casestore_core::{
    Case, CaseIds, CaseKey, Record, Repository, Result, Text,
    query::{Field, Filter, Languages, Searchable},
};

use crate::{Generation, engine::Entry};

/// An index's definition, parsed.
pub(crate) struct Selection {
    filter: Filter,
    attributes: Option<Vec<Field>>,
    case_ids: CaseIds,
    languages: Languages,
}

impl Selection {
    pub fn of(generation: &Generation, repository: &Repository) -> Result<Self> {
        Ok(Self {
            filter: generation.filter(repository.case_ids())?,
            attributes: generation.attributes(),
            case_ids: repository.case_ids(),
            languages: generation.languages,
        })
    }

    pub fn takes(&self, record: &Record) -> bool {
        self.filter == Filter::EVERYTHING
            || self
                .filter
                .matches(&Searchable::of_record(record, self.case_ids, |_| true))
    }

    pub fn entry(
        &self,
        record: &Record,
        text: Option<&Text>,
        cases: &HashMap<CaseKey, Case>,
    ) -> Option<Entry> {
        let document = &record.document;
        let is_wanted = |field: &Field| {
            self.attributes
                .as_ref()
                .is_none_or(|wanted| wanted.contains(field))
        };
        let case = self.case_ids.key(&document.case);
        let body = self.takes(record).then(|| {
            let case = cases.get(&case);
            let mut body = Searchable::of_record_in(record, case, self.case_ids, is_wanted);
            if let Some(text) = text {
                body = body.with_text(text, self.case_ids);
            }
            body.add_word_forms(self.languages);
            let case_groups = case.map_or(&[][..], |case| &case.groups);
            body.restrict(case_groups, &document.groups);
            body
        });
        // A document that was left out from its first sequence on has no entry to erase.
        (body.is_some() || record.sequence() > 1).then(|| Entry {
            id: document.id,
            case,
            sequence: record.sequence(),
            body,
        })
    }
}
