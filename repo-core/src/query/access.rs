//! Access as terms of an entry, and as a filter over them.

use super::{
    Field, Filter, Searchable,
    field::SEPARATOR,
    terms::{self, Type},
};
use crate::{CaseIds, CaseKey, DocumentId};

// No field's terms begin so, and so no query can name these.
const CASE_GROUPS: &str = "%c";
const DOCUMENT_GROUPS: &str = "%d";

fn group_terms<'a>(level: &'a str, groups: &'a [String]) -> impl Iterator<Item = String> + 'a {
    groups
        .iter()
        .map(move |group| format!("{level}{SEPARATOR}{group}"))
}

impl Searchable {
    /// An entry that is open to all gets no terms.
    pub fn restrict(&mut self, case_groups: &[String], document_groups: &[String]) {
        for (level, groups) in [
            (CASE_GROUPS, case_groups),
            (DOCUMENT_GROUPS, document_groups),
        ] {
            for term in group_terms(level, groups) {
                self.add_term(&term);
            }
            if !groups.is_empty() {
                self.add_term(level);
            }
        }
    }
}

/// What the store says of cases and documents whose entries may be out of date.
pub(crate) struct AccessOverrides {
    case_ids: CaseIds,
    cases: Terms,
    documents: Terms,
}

#[derive(Default)]
struct Terms {
    hidden: Vec<String>,
    visible: Vec<String>,
}

impl Terms {
    fn add(&mut self, term: String, is_visible: bool) {
        if is_visible {
            self.visible.push(term);
        } else {
            self.hidden.push(term);
        }
    }
}

impl AccessOverrides {
    pub fn new(case_ids: CaseIds) -> Self {
        Self {
            case_ids,
            cases: Terms::default(),
            documents: Terms::default(),
        }
    }

    fn term(&self, field: &str, text: &str) -> String {
        let field = Field::built_in(field);
        terms::term(
            &field,
            Type::Text,
            &terms::text_key(&field, text, self.case_ids),
        )
    }

    pub fn case(&mut self, case: &CaseKey, is_visible: bool) {
        self.cases.add(self.term("case", case.as_str()), is_visible);
    }

    pub fn document(&mut self, id: DocumentId, is_visible: bool) {
        self.documents
            .add(self.term("id", &id.to_string()), is_visible);
    }

    /// What someone in these groups may see: `CaseAccess::sees_document`, said to an index. An override
    /// outranks the entry's own terms for that case or document. No override shows an entry that is
    /// under a hidden case: one that has since moved out still holds that case's values.
    pub fn filter(self, groups: &[String]) -> Filter {
        let none_of = |terms: Vec<String>| Filter::Not(Filter::Terms(terms).into());
        let barred_at = |level: &str, exceptions: Vec<String>| {
            let is_restricted = Filter::Terms(vec![level.to_owned()]);
            let ways_in = group_terms(level, groups).chain(exceptions).collect();
            Filter::And(vec![is_restricted, none_of(ways_in)])
        };
        let hidden = Filter::Or(vec![
            barred_at(CASE_GROUPS, self.cases.visible),
            barred_at(DOCUMENT_GROUPS, self.documents.visible),
            Filter::Terms(self.cases.hidden),
            Filter::Terms(self.documents.hidden),
        ]);
        Filter::Not(hidden.into())
    }
}
